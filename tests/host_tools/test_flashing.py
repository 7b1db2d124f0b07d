"""The real OpenOCD, against a simulated debug port, and against no board at all."""

import subprocess

import pytest

from tests.host_tools.jtag_chip import Chip, attached
from tinybearing.boards import load_board
from tinybearing_compiler import toolchain
from tinybearing_compiler.errors import JobError
from tinybearing_host.flashing import explain_failure, flash

FLASH_BYTES = 768 * 1024
IMAGE = bytes(range(200))
UNTOUCHED = Chip().flash


@pytest.fixture
def image_hex(tmp_path):
    """Lies at the very end of the space that an image may take, in a folder whose name Tcl would run."""
    folder = tmp_path / "a $b [exit] {c"
    folder.mkdir()
    (folder / "image.bin").write_bytes(IMAGE)
    shift = f"--change-addresses={0x08000000 + FLASH_BYTES - len(IMAGE)}"
    objcopy = toolchain.program("arm-none-eabi-objcopy")
    subprocess.run([objcopy, "-Ibinary", "-Oihex", shift, "image.bin", "image.hex"], cwd=folder, check=True)
    return folder / "image.hex"


def test_it_writes_the_image_keeps_the_settings_and_restarts_the_board(image_hex):
    chip = Chip()
    with attached(chip) as adapter:
        flash(image_hex, adapter=adapter)
    assert chip.flash[:FLASH_BYTES].endswith(IMAGE)
    assert chip.flash[FLASH_BYTES:] == UNTOUCHED[FLASH_BYTES:]
    assert not chip.halted


def test_one_bad_byte_fails_the_verification(image_hex):
    with attached(Chip(stuck_byte=FLASH_BYTES - 9)) as adapter, pytest.raises(JobError, match="read back"):
        flash(image_hex, adapter=adapter)


@pytest.mark.parametrize(
    ("traits", "message"),
    [
        ({"device_id": 0x431, "flash_kilobytes": 512}, "no STM32F407"),
        ({"flash_kilobytes": 512}, "with 1 MB"),
        ({"write_protected": True}, "protected"),
    ],
)
def test_another_or_a_protected_chip_is_named_and_left_as_it_was(image_hex, traits, message):
    chip = Chip(**traits)
    with attached(chip) as adapter, pytest.raises(JobError, match=message):
        flash(image_hex, adapter=adapter)
    assert chip.flash == UNTOUCHED


def test_openocd_listens_on_no_port(image_hex, tmp_path):
    """It would say so as it starts."""
    log = tmp_path / "openocd.log"
    with attached(Chip()) as adapter, pytest.raises(JobError):  # The verification went to the log too.
        flash(image_hex, adapter=["-l", str(log), *adapter])
    assert "Verified OK" in log.read_text() and "Listening" not in log.read_text()


def test_an_unplugged_board_is_named(image_hex):
    """No ST-LINK has this serial number, so a developer's own board is safe from the test."""
    with pytest.raises(JobError, match=r"no ST-LINK found.*CN1"):
        flash(image_hex, adapter=["-f", load_board().openocd.config, "-c", "adapter serial absent"])


def test_a_missing_openocd_is_named_with_the_command_that_installs_it(image_hex, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(JobError, match="apt-get install openocd"):
        flash(image_hex)


@pytest.mark.parametrize(
    ("output", "advice"),
    [
        ("Error: libusb_open() failed with LIBUSB_ERROR_ACCESS\nError: open failed", "plugdev"),
        ("Error: init mode failed (unable to connect to the target)", "both jumpers on CN3"),
        ("Info : one\nError: something new\nError: and its consequence", "OpenOCD failed: something new"),
    ],
)
def test_failures_that_need_hardware_are_explained(output, advice):
    assert advice in explain_failure(output, load_board())
