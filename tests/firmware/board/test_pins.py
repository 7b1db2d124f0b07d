import re
from pathlib import Path

from tinybearing.toolchain import firmware_dir

PLAN = re.findall(
    r"\[TB_PIN_(\w+)\] = \{GPIO(\w), (\d+)",
    (firmware_dir() / "boards/stm32f407/pins.c").read_text(),
)
PINS = {role: f"P{port}{number}" for role, port, number in PLAN}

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
    assert len(set(PINS.values())) == len(PLAN) == 20
    assert {role: ON_THE_BOARD.get(pin, role) for role, pin in PINS.items()} == {role: role for role in PINS}


def test_the_manual_lists_the_firmwares_pins():
    manual = (Path(__file__).parents[3] / "docs/hardware.md").read_text()
    assert {role: pin for pin, role in re.findall(r"^\| (P\w+) \| `(\w+)` \|", manual, re.MULTILINE)} == PINS
