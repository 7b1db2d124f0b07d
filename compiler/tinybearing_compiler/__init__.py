"""Compiles any int8 network to Cortex-M4 code."""
