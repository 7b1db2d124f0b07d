"""The export's `board` folder: what follows from a board's description, and the table of sensor drivers."""

from tinybearing import stm32f4
from tinybearing.boards import Board, PinAssignment
from tinybearing.sensors import TICK_US
from tinybearing_compiler import c_text
from tinybearing_export.sources.sensors import driver_table

BOARD_DIR = "board"
HEADER = "tb_board_config.h"

# A chosen round figure. A test holds each shipped model's high-water mark under four fifths of it.
STACK_BYTES = 6 * 1024


def board_files(board: Board) -> dict[str, str]:
    """`name.txt` tells CMake which folder under firmware/boards/ to build."""
    return {
        "name.txt": f"{board.name}\n",
        "memory.ld": _memory_script(board),
        HEADER: _header(board),
        "tb_board_pins.c": _pin_table(board),
        "tb_sensor_drivers.c": driver_table(),
    }


def _memory_script(board: Board) -> str:
    """What stm32f4/sections.ld needs to know."""
    memory = board.memory
    regions = {
        "FLASH (rx)": (stm32f4.FLASH_START, memory.image_bytes),
        "STORE (r)": (memory.settings_start, memory.settings_bytes),
        "SRAM (rw)": (stm32f4.SRAM_START, memory.sram_bytes),
        "CCM (rw)": (stm32f4.CCM_START, memory.ccm_bytes),
    }
    lines = [
        c_text.BANNER,
        "MEMORY {",
        *(
            f"    {name} : ORIGIN = {start:#010x}, LENGTH = {size}"
            for name, (start, size) in regions.items()
            if size
        ),
        "}",
        f'REGION_ALIAS("SECOND_RAM", {"CCM" if memory.ccm_bytes else "SRAM"});',
        f"STACK_BYTES = {STACK_BYTES};",
    ]
    return "\n".join(lines) + "\n"


def _header(board: Board) -> str:
    constants = {
        "TB_TICK_US": TICK_US,
        "TB_BOARD_SUPPLY_MV": board.supply_mv,
        "TB_BOARD_HSE_HZ": board.clock.hse_hz,
        "TB_BOARD_HSE_BYPASS": board.clock.hse_bypass,
        "TB_BOARD_CORE_HZ": board.clock.core_hz,
        "TB_BOARD_FLASH_WAIT_STATES": board.clock.flash_wait_states,
        "TB_BOARD_STORE_FIRST_SECTOR": board.memory.settings_sectors[0],
        "TB_BOARD_STORE_SECTOR_BYTES": stm32f4.LARGE_SECTOR_BYTES,
        "TB_BOARD_SENSOR_SPI": board.sensor_spi,
        "TB_BOARD_DISPLAY_SPI": board.display_spi,
        "TB_BOARD_ADC_CHANNEL": board.adc_channel,
    }
    roles = "".join(f"    TB_PIN_{role},\n" for role in board.pins)
    return c_text.header(
        HEADER,
        *(c_text.define(name, value) for name, value in constants.items()),
        f"\ntypedef enum {{\n{roles}    TB_PIN_COUNT\n}} tb_pin_t;",
    )


def _pin_table(board: Board) -> str:
    rows = "".join(f"    [TB_PIN_{role}] = {_pin_config(pin)},\n" for role, pin in board.pins.items())
    return c_text.source(
        "stm32f4/chip.h", f"const tb_pin_config_t tb_pin_configs[TB_PIN_COUNT] = {{\n{rows}}};"
    )


def _pin_config(pin: PinAssignment) -> str:
    if pin.function in ("input", "output"):
        mode = pin.function.upper()
    else:
        mode = "ANALOG" if pin.function.startswith("ADC") else "ALTERNATE"
    return (
        f"{{GPIO{pin.port}, {pin.number}, TB_GPIO_{mode}, TB_GPIO_PULL_{pin.pull.upper()}, "
        f"{pin.alternate_function}, .active_low = {str(pin.active_low).lower()}}}"
    )
