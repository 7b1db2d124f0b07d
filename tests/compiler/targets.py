"""The chips that the tests compile for."""

from dataclasses import replace

from tinybearing_compiler.target import Target

CHIP = Target(
    "test chip", flash_bytes=1024 * 1024, ram_bytes=128 * 1024, clock_hz=168_000_000, flash_wait_states=5
)
# For networks that are run in the emulator whatever their arena.
AMPLE_RAM = replace(CHIP, ram_bytes=16 * 1024 * 1024)
