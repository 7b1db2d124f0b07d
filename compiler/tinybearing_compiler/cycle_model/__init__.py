"""Compile code for a bare Cortex-M4, run it in an emulator, and price it as an STM32F407 would."""
