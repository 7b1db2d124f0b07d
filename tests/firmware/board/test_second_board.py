"""A throwaway board that differs from the reference one in all that a description can say."""

import json
import shutil

import numpy as np
import pytest

from tests.export.test_firmware_build import spare_bytes
from tests.firmware.display_reader import read_display
from tests.firmware.probe_board import probed_board
from tests.host_tools.jtag_chip import Chip, attached
from tests.host_tools.renode_sessions import CWRU_MACHINE
from tests.host_tools.sessions import judged
from tinybearing import toolchain
from tinybearing.boards import DEFAULT_BOARD, board_names
from tinybearing.machine import Machine
from tinybearing.model import load_model
from tinybearing.protocol.messages import ResetCause
from tinybearing.protocol.settings import Sensor, Settings
from tinybearing.simulator import simulate
from tinybearing_compiler.errors import JobError
from tinybearing_compiler.target import Target
from tinybearing_export.exporting import cached_export
from tinybearing_export.firmware_build import OverflowedRegion, build_firmware, write_firmware
from tinybearing_export.memory_budget import network_target
from tinybearing_host.emulator import Signal, emulate
from tinybearing_host.flashing import flash
from tinybearing_host.link.configuration import configure
from tinybearing_host.monitor.plans import emulator_line
from tinybearing_host.monitor.session import Plan, monitor

BOARD, MODEL = "throwaway", "spectrum-cwru"
DESCRIPTION = """
supply_mv = 3300
chip = { name = "STM32F401", device_id = 0x433 }
memory = { flash_kb = 512, sram_kb = 96, ccm_kb = 0, settings_sectors = [6, 7] }
clock = { hse_mhz = 25, hse_bypass = true, core_mhz = 84, flash_wait_states = 2 }
openocd = { config = "board/st_nucleo_f4.cfg", usb_socket = "USB socket", jumpers = "its jumpers" }
renode = { platform = "renode/stm32f407.repl" }

[pins]
SERIAL_TX = { pin = "PD5", function = "USART2_TX" }
SERIAL_RX = { pin = "PD6", function = "USART2_RX" }
SENSOR_SELECT = { pin = "PA4", function = "output", active_low = true }
SENSOR_CLOCK = { pin = "PA5", function = "SPI1_SCK" }
SENSOR_MISO = { pin = "PA6", function = "SPI1_MISO", pull = "down" }
SENSOR_MOSI = { pin = "PA7", function = "SPI1_MOSI" }
ANALOG_SENSOR = { pin = "PB0", function = "ADC1_IN8" }
TACHOMETER = { pin = "PB3", function = "TIM2_CH2" }
DISPLAY_CLOCK = { pin = "PB10", function = "SPI2_SCK" }
DISPLAY_MOSI = { pin = "PC3", function = "SPI2_MOSI" }
DISPLAY_SELECT = { pin = "PC6", function = "output", active_low = true }
DISPLAY_DATA = { pin = "PB5", function = "output" }
DISPLAY_RESET = { pin = "PA8", function = "output" }
ALARM = { pin = "PC8", function = "output" }
BUTTON = { pin = "PC13", function = "input", active_low = true }
WHITE_LED = { pin = "PC9", function = "output", active_low = true }
"""
LEDS = """
#include "drivers/bus.h"
#include "drivers/panel.h"

void tb_leds_show(const tb_panel_t *panel) {
    tb_pin_write(TB_PIN_WHITE_LED, panel->alarm);
}
"""


@pytest.fixture(scope="module")
def reference_export(tmp_path_factory):
    """Adds the board to a copy of the firmware's sources, which lies in the package as in a wheel."""
    export, package = cached_export(MODEL), tmp_path_factory.mktemp("tinybearing")
    folder = shutil.copytree(toolchain.firmware_dir(), package / "firmware") / "boards" / BOARD
    folder.mkdir()
    (folder / "board.toml").write_text(DESCRIPTION)
    (folder / "leds.c").write_text(LEDS)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(toolchain, "__file__", str(package / "toolchain.py"))
        assert {BOARD, DEFAULT_BOARD} <= set(board_names())
        yield export


@pytest.fixture(scope="module")
def export(reference_export, tmp_path_factory):
    folder = shutil.copytree(reference_export, tmp_path_factory.mktemp("export") / BOARD)
    report = json.loads((folder / "report.json").read_bytes())
    report["firmware"] = write_firmware(load_model(MODEL), report["network"]["flash_bytes"], folder, BOARD)
    (folder / "report.json").write_text(json.dumps(report))
    return folder


@pytest.fixture(scope="module")
def shared_probe(reference_export):
    with probed_board(board=BOARD) as probe:
        yield probe


@pytest.fixture
def probe(shared_probe):
    shared_probe.cycle_power()
    return shared_probe


def test_a_second_folder_leaves_the_reference_boards_firmware_as_it_was(reference_export, export, tmp_path):
    rebuilt = build_firmware(shutil.copytree(export, tmp_path / "export")).elf.with_suffix(".bin")
    assert rebuilt.read_bytes() == (reference_export / "firmware.bin").read_bytes()


def test_its_memory_budget_is_what_its_linker_leaves(export):
    assert network_target(None, BOARD) == Target("STM32F401", 512 * 1024, 96 * 1024, 84_000_000, 2)
    spare_flash_bytes, spare_sram_bytes = spare_bytes(export, MODEL, BOARD)
    assert spare_flash_bytes >= 0 and 0 <= spare_sram_bytes < 1024


def test_a_firmware_that_is_too_large_for_it_is_refused_by_its_chips_name(reference_export, tmp_path):
    folder = shutil.copytree(reference_export, tmp_path / "export")
    (folder / "tb_ballast.c").write_text(
        'char ballast[60000];\n__attribute__((section(".vectors"))) char *const tb_ballast = ballast;\n'
    )
    with pytest.raises(OverflowedRegion, match="STM32F401: SRAM is"):
        build_firmware(folder, BOARD)


def test_it_boots_judges_its_sensor_bit_for_bit_and_keeps_its_settings(export):
    settings = Settings(CWRU_MACHINE, range_g=8)
    signal = Signal("iis3dwb", simulate("outer", CWRU_MACHINE, 4, 0), 10_240)
    with emulate(export / "firmware.elf", signal, board=BOARD) as board:
        plan = Plan(emulator_line(board.port), "emulator", settings=settings, windows=3)
        events = judged(monitor(plan))
        assert [event.verified for event in events] == [True] * 3 and events[-1].counters.lost_samples == 0
        assert read_display(board.picture).level.endswith("mm/s")
        board.cycle_power()
        board.wait(0.1)
        greeting, _ = configure(plan.line, Machine(), {})
    assert (greeting.settings, greeting.clock_hz) == (settings, 84_000_000)


@pytest.mark.parametrize("sensor", Sensor, ids=lambda sensor: sensor.label)
def test_its_sensors_and_tachometer_read_true(probe, sensor):
    probe.board.play(Signal(sensor.label, np.sin(2 * np.pi * np.arange(48_000) / 48), 48_000))
    probe.board.pulse_tachometer(30)
    g_per_count = probe.start_sensor(Settings(sensor=sensor, tachometer_pulses=1))
    probe.idle(0.3)
    samples_g = probe.samples(2048) * g_per_count
    assert np.abs(np.fft.rfft(samples_g))[200] / 1024 == pytest.approx(1, rel=0.005)  # 1 kHz
    assert probe.word("t") == pytest.approx(1_800_000, rel=1e-3)


def test_its_own_led_and_active_low_button_work(probe):
    assert probe.board.number("portC HighPins") >> 8 == 0b10
    assert not probe.word("b")
    assert probe.show("outer", alarm=True).verdict == "outer"
    assert probe.board.number("portC HighPins") >> 8 == 0b01
    assert probe.board.alarm and probe.board.leds == {"white"}
    probe.board.press_button()
    assert probe.word("b")


def test_it_erases_its_own_settings_sector(probe):
    assert probe.word("p", 1, 0, 0) and probe.board.number("sysbus ReadDoubleWord 0x08060000") == 0
    assert probe.word("x", 1) and set(probe.board.settings_flash) == {0xFF}


def test_a_stack_overflow_is_a_fault_with_no_ccm_too(probe):
    probe.send("k", 7)
    probe.await_boot()
    assert probe.last_reset().cause == ResetCause.FAULT


def test_flashing_asks_for_its_chip(reference_export, tmp_path):
    image = tmp_path / "image.hex"
    image.write_text(":020000040800F2\n:0400000001020304F2\n:00000001FF\n")
    with attached(Chip()) as adapter, pytest.raises(JobError, match="no STM32F401 with 512 KB"):
        flash(image, BOARD, adapter)
    chip = Chip(device_id=0x433, flash_kilobytes=512)
    with attached(chip) as adapter:
        flash(image, BOARD, adapter)
    assert chip.flash.startswith(bytes([1, 2, 3, 4]))
