"""Writes firmware to a board with OpenOCD."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tinybearing.boards import DEFAULT_BOARD, Board, load_board
from tinybearing_compiler import toolchain
from tinybearing_compiler.errors import JobError

# A chosen round figure, for an OpenOCD that has hung.
TIMEOUT_S = 300

# `program` erases only the sectors that the image covers, and the settings lie beyond any image.
# The chip is identified first, so that another board left on the desk keeps its own firmware. On every
# STM32F4, the two addresses hold the device's identifier and its flash size in KB.
_SCRIPT = """
gdb_port disabled
tcl_port disabled
telnet_port disabled
init
reset halt
if {{([mrw 0xE0042000] & 0xFFF) != {board.chip.device_id} || [mrh 0x1FFF7A22] != {board.memory.flash_kb}}} {{
    reset run
    error "wrong chip"
}}
program firmware.hex verify reset exit
"""

# What OpenOCD prints, and what it means. The first match wins.
_CAUSES = {
    "LIBUSB_ERROR_ACCESS": "no permission to use the ST-LINK: join the plugdev group, then plug it in again",
    "LIBUSB_ERROR_BUSY|claim interface failed": "the ST-LINK is in use: close the debugger that has it",
    "Error: open failed": "no ST-LINK found: plug in the board's {usb_socket}, with a data cable",
    "init mode failed|voltage may be too low": "the ST-LINK cannot reach the chip: fit {jumpers}",
    "wrong chip": (
        "the board that is plugged in has no {chip} with {flash_size} of flash, so it was left as it is"
    ),
    "Security Bit Set|protected": (
        "the chip's flash is protected: OpenOCD's `stm32f2x unlock 0` opens it, but may erase the settings"
    ),
    "Verify Failed": "the flash does not read back as written: check the cable and the supply, and try again",
}


def flash(firmware_hex: Path, board: str = DEFAULT_BOARD, adapter: Sequence[str] | None = None) -> None:
    """Programs, verifies and restarts the board.

    `adapter` is OpenOCD's options for reaching the chip, in place of the board's own file.
    """
    description = load_board(board)
    adapter = adapter or ("-f", description.openocd.config)
    openocd = toolchain.program("openocd")
    with tempfile.TemporaryDirectory() as folder:  # So that no path of the user's is read as Tcl.
        shutil.copyfile(firmware_hex, Path(folder, "firmware.hex"))
        Path(folder, "flash.cfg").write_text(_SCRIPT.format(board=description))
        try:
            result = subprocess.run(
                [openocd, *adapter, "-f", "flash.cfg"],
                cwd=folder,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
                timeout=TIMEOUT_S,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise JobError(f"OpenOCD did not finish in {TIMEOUT_S} s: plug the board in again") from None
    if result.returncode != 0 or "** Verified OK **" not in result.stdout:
        raise JobError(explain_failure(result.stdout, description))


def explain_failure(openocd_output: str, board: Board) -> str:
    flash_kb = board.memory.flash_kb
    facts = {
        "chip": board.chip.name,
        "flash_size": f"{flash_kb} KB" if flash_kb % 1024 else f"{flash_kb // 1024} MB",
        "usb_socket": board.openocd.usb_socket,
        "jumpers": board.openocd.jumpers,
    }
    for pattern, cause in _CAUSES.items():
        if re.search(pattern, openocd_output):
            return cause.format(**facts)
    errors = re.findall(r"Error: (.+)", openocd_output)
    return f"OpenOCD failed: {errors[0] if errors else 'it gave no reason'}"
