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
from tinybearing.protocol.layout import pack, unpack
from tinybearing.protocol.messages import Reset
from tinybearing.toolchain import firmware_dir
from tinybearing_compiler import toolchain
from tinybearing_compiler.cycle_model.program import CPU_FLAGS
from tinybearing_export.sources import decision, font, protocol, sensor_filters
from tinybearing_host.emulator import emulate

BOARDS = firmware_dir() / "boards"
TIMEOUT_S = 120


@cache
def _build_folder():
    return tempfile.TemporaryDirectory()


@cache
def probe_elf():
    folder = Path(_build_folder().name)
    model = random_model("spectrum")
    files = protocol.files(model) | font.files(model) | sensor_filters.files(model)
    for name, text in (files | decision.constant_files()).items():
        (folder / name).write_text(text)
    includes = [folder, *BOARDS.iterdir(), firmware_dir() / "core", toolchain.cmsis_core_dir()]
    sources = [*BOARDS.glob("*/*.c"), *folder.glob("*.c"), Path(__file__).parent / "probe/probe.c"]
    options = ["-std=c11", "-O2", "-Wall", "-Wextra", "-Werror", "-nostartfiles", "-Wl,--gc-sections"]
    options += [f"-T{BOARDS / 'stm32f407/stm32f407.ld'}", *(f"-isystem{path}" for path in includes)]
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

    def samples(self, count):
        return np.frombuffer(self.ask("c", count), "<i2")


@contextmanager
def probed_board(real_time=False):
    with (
        emulate(probe_elf(), real_time=real_time) as board,
        serial.Serial(board.port, timeout=TIMEOUT_S) as line,
    ):
        board.wait(0.1)
        line.reset_input_buffer()
        yield Probe(board, line)
