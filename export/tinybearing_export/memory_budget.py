"""How much of a board's chip a network may take, alone or inside our firmware."""

from dataclasses import replace

from tinybearing.boards import DEFAULT_BOARD, load_board
from tinybearing.decision import STATE_BYTES
from tinybearing.model import Model
from tinybearing_compiler.target import Target
from tinybearing_export.sources.board import STACK_BYTES
from tinybearing_export.sources.tables import view_table_bytes

# What the firmware itself takes. A test holds each figure against the linker's.
# Its code and constants, without the view's tables: the linker's figure with the largest view, rounded up.
_FIRMWARE_FLASH_BYTES = 128 * 1024
# Its DMA buffers and small variables, which are always in SRAM: the linker's figure, rounded up.
_FIRMWARE_SRAM_BYTES = 11 * 1024
# Its queue of samples and its settings, which are in CCM where the chip has it: likewise.
_QUEUE_AND_SETTINGS_BYTES = 8320


def network_target(model: Model | None, board: str = DEFAULT_BOARD) -> Target:
    """Only a model gets firmware, so a network with none may have the whole flash and SRAM."""
    description = load_board(board)
    memory, clock = description.memory, description.clock
    chip = Target(
        description.chip.name, memory.flash_bytes, memory.sram_bytes, clock.core_hz, clock.flash_wait_states
    )
    if model is None:
        return chip
    firmware_sram_bytes = _FIRMWARE_SRAM_BYTES + (0 if memory.ccm_bytes else _second_ram_bytes(model))
    return replace(
        chip,
        flash_bytes=memory.image_bytes - _FIRMWARE_FLASH_BYTES - view_table_bytes(model.view),
        ram_bytes=memory.sram_bytes - firmware_sram_bytes,
    )


def _second_ram_bytes(model: Model) -> int:
    """The stack and the TB_SECOND_RAM variables: a window of int16, and the state."""
    return STACK_BYTES + _QUEUE_AND_SETTINGS_BYTES + 2 * model.view.window_samples + STATE_BYTES
