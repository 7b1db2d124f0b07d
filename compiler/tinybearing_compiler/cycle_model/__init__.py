"""Compiles code for a bare Cortex-M4, runs it in an emulator, and counts the cycles that a chip takes."""
