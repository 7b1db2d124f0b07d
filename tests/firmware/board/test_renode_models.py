"""The models must refuse what the chip refuses, or the drivers' tests prove little."""

from contextlib import ExitStack

import pytest

from tests.firmware.probe_board import probed_board
from tinybearing.protocol.messages import ResetCause
from tinybearing.protocol.settings import Sensor, Settings
from tinybearing_compiler.errors import JobError

STORE = 0x080C0000
FLASH_KEY, FLASH_STATUS, FLASH_CONTROL = 0x40023C04, 0x40023C0C, 0x40023C10
APB1_CLOCKS, USART_DIVIDER, SPI1_CONTROL = 0x40023840, 0x40004408, 0x40013000
UNMODELLED_PERIPHERAL = 0x40005400
DMA2_FLAGS, DMA2_STREAM1 = 0x40026400, 0x40026428


@pytest.fixture(scope="module")
def bench():
    with ExitStack() as running:
        probe = running.enter_context(probed_board())
        yield probe
        errors_from(probe, (UNMODELLED_PERIPHERAL, 1))
        with pytest.raises(JobError, match="would fail on the real chip"):
            running.close()


@pytest.fixture
def probe(bench):
    bench.board.load_settings_flash(b"\xff" * 256 * 1024)
    bench.cycle_power()
    return bench


def read(probe, address):
    return probe.board.number(f"sysbus ReadDoubleWord {address}")


def errors_from(probe, *writes):
    earlier = len(probe.board.renode.logged_errors())
    probe.board.command(*(f"sysbus WriteDoubleWord {address} {value}" for address, value in writes))
    probe.board.wait(0.05)
    return " ".join(probe.board.renode.logged_errors()[earlier:])


@pytest.mark.parametrize("byte_mask", [0xFFFFFFFF, 0x00FF00FF, 0xFF000000])
def test_interrupted_code_gets_its_ge_flags_back(probe, byte_mask):
    """The signal processing sets them with SSUB16 and reads them with SEL; any interrupt may come between."""
    probe.start_sensor(Settings(sensor=Sensor.ADC))
    assert probe.word("g", byte_mask) == byte_mask
    assert probe.idle(0)["delivered"] > 0


def test_locked_flash_takes_no_write(probe):
    assert "locked" in errors_from(probe, (FLASH_CONTROL, 0x201), (STORE, 0))
    assert read(probe, STORE) == 0xFFFFFFFF and read(probe, FLASH_STATUS) != 0


def test_a_wrong_key_leaves_flash_locked(probe):
    assert "wrong key" in errors_from(probe, (FLASH_KEY, 0xCDEF89AB))
    assert read(probe, FLASH_CONTROL) >> 31


def test_programming_never_turns_a_zero_into_a_one(probe):
    assert probe.word("p", 0, 0, 0x0000FFFF)
    assert not probe.word("p", 0, 0, 0x00FF00FF)
    assert read(probe, STORE) == 0x000000FF
    assert "0 into a 1" in probe.board.renode.logged_errors()[-1]


def test_a_power_cut_tears_the_word_that_was_being_written(probe):
    probe.board.command("flashController CutPowerAfter 1")
    assert probe.word("p", 0, 0, 0)
    probe.send("p", 0, 4, 0)
    probe.await_boot()
    assert probe.last_reset().cause == ResetCause.POWER
    assert read(probe, STORE) == 0 and read(probe, STORE + 4) not in (0, 0xFFFFFFFF)


def test_dma_cannot_reach_ccm(probe):
    writes = (DMA2_STREAM1 + 4, 16), (DMA2_STREAM1 + 12, 0x10002000), (DMA2_STREAM1, 1)
    assert "CCM" in errors_from(probe, *writes)
    assert read(probe, DMA2_STREAM1) == 0 and read(probe, DMA2_FLAGS) & 1 << 9


@pytest.mark.parametrize("address", [0x20020000, 0x10010000, 0x0FFFFFFC, 0x08100000])
def test_a_write_past_a_memory_is_a_fault(probe, address):
    probe.send("W", address)
    probe.await_boot()
    assert probe.last_reset().cause == ResetCause.FAULT


@pytest.mark.parametrize(
    ("writes", "error"),
    [
        ([(UNMODELLED_PERIPHERAL, 1)], "non existing peripheral"),
        ([(APB1_CLOCKS, 0x20001), (0x4000042C, 100)], "clock off"),
        ([(USART_DIVIDER, 44)], "baud rate"),
        ([(SPI1_CONTROL, 0x354), (SPI1_CONTROL + 12, 0)], "10 MHz"),
        ([(0x40023C00, 4), (0x40023808, 0x9402)], "wait states"),
        ([(0x40003008, 1)], "locked"),
    ],
)
def test_a_misused_peripheral_is_reported(probe, writes, error):
    assert error in errors_from(probe, *writes)
