"""The reference board's description, and what a mistake in one is told."""

import re
from pathlib import Path

import pytest

from tinybearing import boards
from tinybearing.boards import DEFAULT_BOARD, load_board
from tinybearing.toolchain import firmware_dir
from tinybearing_compiler.errors import InputError

PINS = {role: assigned.pin for role, assigned in load_board().pins.items()}

# What the DISC1 itself connects, as ChibiOS's board file for it lists.
ON_THE_BOARD = {
    "PA0": "BUTTON",
    "PD12": "GREEN_LED",
    "PD13": "ORANGE_LED",
    "PD14": "RED_LED",
    "PD15": "BLUE_LED",
    "PE3": "ONBOARD_MEMS_SELECT",
    "PB3": "DISPLAY_CLOCK",  # SWO, which the ST-LINK only listens to.
    **dict.fromkeys(["PA4", "PB6", "PB9", "PC7", "PC10", "PC12", "PD4"], "the audio codec"),
    **dict.fromkeys(["PA5", "PA6", "PA7", "PE0", "PE1"], "the on-board accelerometer"),
    **dict.fromkeys(["PB10", "PC3"], "the microphone"),
    **dict.fromkeys(["PA9", "PA10", "PA11", "PA12", "PC0", "PD5"], "USB"),
    **dict.fromkeys(["PA13", "PA14"], "the debugger"),
}


def test_no_pin_has_two_jobs_or_belongs_to_a_part_of_the_board():
    assert len(set(PINS.values())) == len(PINS) == 20
    assert {role: ON_THE_BOARD.get(pin, role) for role, pin in PINS.items()} == {role: role for role in PINS}


def test_the_manual_lists_the_firmwares_pins():
    manual = (Path(__file__).parents[3] / "docs/hardware.md").read_text()
    assert {role: pin for pin, role in re.findall(r"^\| (P\w+) \| `(\w+)` \|", manual, re.MULTILINE)} == PINS


def test_an_unknown_board_is_told_the_known_ones():
    with pytest.raises(InputError, match=f"no board named '../core'.*{DEFAULT_BOARD}"):
        load_board("../core")


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("[chip]", "[chip", "line"),
        ("sram_kb = 128", "", "memory.sram_kb is missing"),
        ("sram_kb = 128", "sram_kb = 128\nram_kb = 1", "memory.ram_kb is not a known key"),
        ("sram_kb = 128", 'sram_kb = "128"', "memory.sram_kb must be of type int"),
        ("[10, 11]", '[10, "11"]', "each of memory.settings_sectors must be of type int"),
        ("[10, 11]", "[11, 12]", "within the flash"),
        ("[10, 11]", "[3, 4]", "128 KB sectors"),
        ("[10, 11]", "[9, 11]", "neighbouring"),
        ("hse_mhz = 8", "hse_mhz = 50", "4 to 26"),
        ("core_mhz = 168", "core_mhz = 180", "84 or 168"),
        ("stm32f407.repl", "absent.repl", "renode.platform"),
        ('"PB13"', '"PB1"', "'PB1' cannot be SPI2_SCK"),
        ('"PE7"', '"PD12"', "PD12 is both ALARM and GREEN_LED"),
        ('"TIM2_CH2"', '"TIM9_CH1"', "unknown function"),
        ('pull = "down"', 'pull = "sideways"', "SENSOR_MISO.pull"),
        ("ALARM =", "SIREN =", "pins.ALARM is missing"),
        ("RED_LED =", '"RED_LED, x" =', "must be in capitals"),
        ('"PB15", function = "SPI2_MOSI"', '"PA7", function = "SPI1_MOSI"', "SENSOR_MOSI must be SPI2_MOSI"),
    ],
)
def test_a_mistake_in_a_description_is_one_line_that_names_the_file(
    right, wrong, message, tmp_path, monkeypatch
):
    description = (firmware_dir() / "boards" / DEFAULT_BOARD / "board.toml").read_text()
    (tmp_path / "renode").symlink_to(firmware_dir() / "renode")
    (tmp_path / "boards/mine").mkdir(parents=True)
    (tmp_path / "boards/mine/board.toml").write_text(description.replace(right, wrong))
    monkeypatch.setattr(boards, "firmware_dir", lambda: tmp_path)
    with pytest.raises(InputError, match=rf"^[^\n]*mine/board\.toml: [^\n]*{message}[^\n]*$"):
        load_board("mine")
