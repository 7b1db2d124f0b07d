"""Finding and opening serial ports, with a next step for each way that it fails."""

import errno

import serial
from serial.tools.list_ports import comports

from tinybearing_compiler.errors import InputError, JobError

POLL_S = 0.05
_IN_USE = "is in use by another program: close that one first"
_CAUSES = {
    errno.ENOENT: "does not exist: is the adapter plugged in? `host-monitor` alone lists the ports",
    errno.EACCES: "may not be opened by this user: on Linux, join the group `dialout` and log in again",
    errno.EBUSY: _IN_USE,
    errno.EAGAIN: _IN_USE,
}


class LinkDown(JobError):
    """The board cannot be reached now, though it may be again."""


def likely_ports() -> list[str]:
    """USB serial adapters, each with what it calls itself."""
    return [f"{port.device} ({port.description})" for port in sorted(comports()) if port.vid is not None]


def open_port(name: str, baud: int, write_timeout_s: float) -> serial.Serial:
    try:
        return serial.Serial(name, baud, timeout=POLL_S, write_timeout=write_timeout_s, exclusive=True)
    except serial.SerialException as error:
        cause = _CAUSES.get(error.errno or 0, f"cannot be opened as a serial port: {error}")
        raise LinkDown(f"{name} {cause}") from error
    except (ValueError, OverflowError) as error:
        raise InputError(f"{name} cannot run at {baud} baud: {error}") from error
