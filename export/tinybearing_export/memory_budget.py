"""How much of a board's chip a network may take, alone or inside our firmware."""

from dataclasses import replace

from tinybearing.model import Model
from tinybearing_compiler.target import Target
from tinybearing_export.sources.tables import view_table_bytes

_CHIP = Target("STM32F407", 1024 * 1024, 128 * 1024, 168_000_000, 5)
# What the settings and our firmware leave of the flash, for a network and its view's tables.
_FLASH_BUDGET_BYTES = 650 * 1024
# The firmware's DMA buffers and variables. Its stack and samples lie in the chip's other RAM.
_FIRMWARE_SRAM_BYTES = 11 * 1024


def network_target(model: Model | None) -> Target:
    """Only a model gets firmware. A test holds these figures to the linker's."""
    if model is None:
        return _CHIP
    return replace(
        _CHIP,
        flash_bytes=_FLASH_BUDGET_BYTES - view_table_bytes(model.view),
        ram_bytes=_CHIP.ram_bytes - _FIRMWARE_SRAM_BYTES,
    )
