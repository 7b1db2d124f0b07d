"""Reads a board's description, firmware/boards/NAME/board.toml, whose keys docs/hardware.md explains.

The linker's memories, the pin table, the Renode platform, flashing and the memory budget all follow from it.
"""

import re
import tomllib
from dataclasses import dataclass, is_dataclass
from typing import Any, get_args, get_origin, get_type_hints

from tinybearing import stm32f4
from tinybearing.toolchain import firmware_dir
from tinybearing_compiler.errors import InputError

DEFAULT_BOARD = "stm32f407-disc1"
DESCRIPTION_FILE = "board.toml"


@dataclass(frozen=True)
class ChipIdentity:
    """`device_id` is the DEV_ID field of the chip's DBGMCU_IDCODE register."""

    name: str
    device_id: int


@dataclass(frozen=True)
class MemoryLayout:
    """The firmware's image may take all of the flash that lies before the settings' sectors."""

    flash_kb: int
    sram_kb: int
    ccm_kb: int
    settings_sectors: list[int]

    @property
    def flash_bytes(self) -> int:
        return self.flash_kb * 1024

    @property
    def sram_bytes(self) -> int:
        return self.sram_kb * 1024

    @property
    def ccm_bytes(self) -> int:
        return self.ccm_kb * 1024

    @property
    def image_bytes(self) -> int:
        return stm32f4.large_sector_offset(self.settings_sectors[0])

    @property
    def settings_start(self) -> int:
        return stm32f4.FLASH_START + self.image_bytes

    @property
    def settings_bytes(self) -> int:
        return len(self.settings_sectors) * stm32f4.LARGE_SECTOR_BYTES


@dataclass(frozen=True)
class ClockTree:
    """The HSE is the chip's external clock: a crystal, or with `hse_bypass` a signal from another part."""

    hse_mhz: int
    hse_bypass: bool
    core_mhz: int
    flash_wait_states: int

    @property
    def hse_hz(self) -> int:
        return self.hse_mhz * 10**6

    @property
    def core_hz(self) -> int:
        return self.core_mhz * 10**6


@dataclass(frozen=True)
class OpenOcdSetup:
    """`usb_socket` and `jumpers` are phrases for the advice that a failure to flash gives."""

    config: str
    usb_socket: str
    jumpers: str


@dataclass(frozen=True)
class RenodeSetup:
    """`platform` is a path under firmware/."""

    platform: str


@dataclass(frozen=True)
class PinAssignment:
    """`pin` is such as "PA2", and `function` is one of `stm32f4.PIN_FUNCTIONS`."""

    pin: str
    function: str
    pull: str = "none"
    active_low: bool = False

    @property
    def port(self) -> str:
        return self.pin[1]

    @property
    def number(self) -> int:
        return int(self.pin[2:])

    @property
    def alternate_function(self) -> int:
        return stm32f4.PIN_FUNCTIONS[self.function][1]


@dataclass(frozen=True)
class Board:
    """`name` is that of its folder. `pins` are by role, such as "ALARM"."""

    name: str
    supply_mv: int
    chip: ChipIdentity
    memory: MemoryLayout
    clock: ClockTree
    openocd: OpenOcdSetup
    renode: RenodeSetup
    pins: dict[str, PinAssignment]

    @property
    def sensor_spi(self) -> int:
        return 1 if self.pins["SENSOR_CLOCK"].function == "SPI1_SCK" else 2

    @property
    def display_spi(self) -> int:
        """Of SPI1 and SPI2, the one that the sensor leaves free."""
        return 3 - self.sensor_spi

    @property
    def adc_channel(self) -> int:
        return int(self.pins["ANALOG_SENSOR"].function.removeprefix("ADC1_IN"))


# The roles that the shared code uses, and a pattern for each one's function. The rest are the board's own.
_REQUIRED_PINS = {
    "SERIAL_TX": "USART2_TX",
    "SERIAL_RX": "USART2_RX",
    "SENSOR_SELECT": "output",
    "SENSOR_CLOCK": "SPI{sensor}_SCK",
    "SENSOR_MISO": "SPI{sensor}_MISO",
    "SENSOR_MOSI": "SPI{sensor}_MOSI",
    "ANALOG_SENSOR": "ADC1_IN.*",
    "TACHOMETER": "TIM2_CH2",
    "DISPLAY_CLOCK": "SPI{display}_SCK",
    "DISPLAY_MOSI": "SPI{display}_MOSI",
    "DISPLAY_SELECT": "output",
    "DISPLAY_DATA": "output",
    "DISPLAY_RESET": "output",
    "ALARM": "output",
    "BUTTON": "input",
}


def board_names() -> list[str]:
    return sorted(path.parent.name for path in (firmware_dir() / "boards").glob(f"*/{DESCRIPTION_FILE}"))


def load_board(name: str = DEFAULT_BOARD) -> Board:
    if name not in board_names():
        raise InputError(f"there is no board named {name!r}: `board` may be {', '.join(board_names())}")
    path = firmware_dir() / "boards" / name / DESCRIPTION_FILE
    try:
        board = _parse(Board, tomllib.loads(path.read_text(encoding="utf-8")) | {"name": name}, "")
        _check_chip(board)
        _check_pins(board)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error
    return board


def _parse(kind: Any, value: Any, key: str) -> Any:
    """`value` as a `kind`, or ValueError naming the key. A dataclass is made from a table of its fields."""
    toml_type = dict if is_dataclass(kind) else get_origin(kind) or kind
    _require(type(value) is toml_type, f"{key} must be of type {toml_type.__name__}")
    if toml_type is list:
        return [_parse(get_args(kind)[0], item, f"each of {key}") for item in value]
    if toml_type is not dict:
        return value
    prefix = key and f"{key}."
    kinds = get_type_hints(kind) if is_dataclass(kind) else dict.fromkeys(value, get_args(kind)[1])
    for name in kinds | value:
        _require(name in kinds, f"{prefix}{name} is not a known key")
        _require(name in value or hasattr(kind, name), f"{prefix}{name} is missing")
    return kind(**{name: _parse(kinds[name], item, prefix + name) for name, item in value.items()})


def _check_chip(board: Board) -> None:
    memory, clock, sectors = board.memory, board.clock, board.memory.settings_sectors
    _require(
        len(sectors) == 2
        and stm32f4.FIRST_LARGE_SECTOR <= sectors[0] == sectors[1] - 1
        and memory.image_bytes + memory.settings_bytes <= memory.flash_bytes,
        "memory.settings_sectors must be two neighbouring 128 KB sectors within the flash",
    )
    _require(clock.hse_mhz in stm32f4.HSE_RANGE_MHZ, "clock.hse_mhz must be 4 to 26")
    _require(clock.core_mhz in stm32f4.CORE_CLOCKS_MHZ, "clock.core_mhz must be 84 or 168")
    _require((firmware_dir() / board.renode.platform).is_file(), "renode.platform is no file under firmware/")


def _check_pins(board: Board) -> None:
    roles: dict[str, str] = {}
    for role, assigned in board.pins.items():
        pin, function = assigned.pin, assigned.function
        _require(bool(re.fullmatch("[A-Z0-9_]+", role)), f"the pin's name {role!r} must be in capitals")
        _require(function in stm32f4.PIN_FUNCTIONS, f"pins.{role} has an unknown function, {function!r}")
        _require(pin in stm32f4.PIN_FUNCTIONS[function][0], f"pins.{role}: {pin!r} cannot be {function}")
        _require(assigned.pull in ("none", "up", "down"), f"pins.{role}.pull must be none, up or down")
        _require(roles.setdefault(pin, role) == role, f"{pin} is both {roles[pin]} and {role}")
    for role in _REQUIRED_PINS:
        _require(role in board.pins, f"pins.{role} is missing")
    for role, template in _REQUIRED_PINS.items():
        pattern = template.format(sensor=board.sensor_spi, display=board.display_spi)
        _require(bool(re.fullmatch(pattern, board.pins[role].function)), f"pins.{role} must be {pattern}")


def _require(condition: bool, rule: str) -> None:
    if not condition:
        raise ValueError(rule)
