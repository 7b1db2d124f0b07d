"""The board's drivers in Renode, under probe/probe.c in place of the application."""

import struct
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import serial

from tests.export.random_models import random_model
from tests.firmware.display_reader import read_display
from tinybearing.boards import DEFAULT_BOARD, load_board
from tinybearing.protocol.layout import pack, unpack
from tinybearing.protocol.messages import Reset
from tinybearing.toolchain import firmware_dir
from tinybearing_compiler import toolchain
from tinybearing_compiler.cycle_model.program import CPU_FLAGS
from tinybearing_export.sources import decision, font, protocol, sensors
from tinybearing_export.sources.board import board_files
from tinybearing_host.emulator import emulate

PROBE_SOURCE = Path(__file__).parent / "probe/probe.c"
UNJUDGED, HEALTHY, FAULT, SENSOR_FAULT = range(4)
TIMEOUT_S = 120


def driver_files(board=DEFAULT_BOARD):
    """The generated sources that the drivers and the chip's code need."""
    model = random_model("spectrum")
    files = protocol.files(model) | font.files(model) | sensors.files(model) | decision.constant_files()
    return files | board_files(load_board(board))


@cache
def _build_folder():
    return tempfile.TemporaryDirectory()


@cache
def probe_elf(board):
    firmware, folder = firmware_dir(), Path(_build_folder().name, board)
    folder.mkdir()
    for name, text in driver_files(board).items():
        (folder / name).write_text(text)
    source_dirs = [folder, firmware / "drivers", firmware / "stm32f4", firmware / "boards" / board]
    sources = [*(path for parent in source_dirs for path in parent.glob("*.c")), PROBE_SOURCE]
    options = ["-std=c11", "-O2", "-Wall", "-Wextra", "-Werror", "-nostartfiles", "-Wl,--gc-sections"]
    options += [f"-T{folder / 'memory.ld'}", f"-T{firmware / 'stm32f4/sections.ld'}"]
    options += [
        *(f"-I{path}" for path in (folder, firmware, firmware / "core")),
        f"-isystem{toolchain.cmsis_core_dir()}",
    ]
    subprocess.run(
        [toolchain.arm_gcc(), *CPU_FLAGS, *options, *sources, "-o", folder / "probe.elf"], check=True
    )
    return folder / "probe.elf"


class Probe:
    def __init__(self, board, line):
        self.board = board
        self.line = line

    def send(self, letter, *arguments, data=b""):
        self.line.write(struct.pack("<c3I", letter.encode(), *[*arguments, 0, 0, 0][:3]) + data)

    def receive(self):
        (count,) = struct.unpack("<I", self.line.read(4))
        return self.line.read(count)

    def ask(self, letter, *arguments, data=b""):
        self.send(letter, *arguments, data=data)
        return self.receive()

    def word(self, letter, *arguments):
        return int.from_bytes(self.ask(letter, *arguments), "little")

    def await_boot(self):
        assert self.receive() == bytes(4)

    def cycle_power(self):
        self.board.cycle_power()
        self.await_boot()

    def last_reset(self):
        return unpack(Reset, self.ask("r"))

    def start_sensor(self, settings):
        """Returns g per count."""
        return struct.unpack("<f", self.ask("a", data=pack(settings)))[0]

    def idle(self, seconds):
        """Returns what the sensor has delivered since it was started."""
        names = ("delivered", "clipped_blocks", "moving_blocks", "overruns", "lost")
        return dict(zip(names, struct.unpack("<5I", self.ask("i", round(seconds * 1000))), strict=True))

    def show(self, verdict, detail="", condition=UNJUDGED, confidence=0, um_s=None, zone="\0", **lights):
        """Returns what the display then reads."""
        flags = (um_s is not None, ord(zone), lights.get("learning", False), lights.get("alarm", False))
        fields = struct.unpack("<2I", bytes([condition, confidence, *flags, 0, 0]))
        self.ask("d", *fields, um_s or 0, data=struct.pack("64s64s", verdict.encode(), detail.encode()))
        return read_display(self.board.picture)

    def samples(self, count):
        return np.frombuffer(self.ask("c", count), "<i2")


@contextmanager
def probed_board(board=DEFAULT_BOARD):
    with (
        emulate(probe_elf(board), real_time=False, board=board) as emulated,
        serial.Serial(emulated.port, timeout=TIMEOUT_S) as line,
    ):
        emulated.wait(0.1)
        line.reset_input_buffer()
        yield Probe(emulated, line)
