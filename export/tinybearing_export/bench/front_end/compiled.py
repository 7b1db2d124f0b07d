"""A view's front end, from samples to features, compiled for the Cortex-M4 and run in the emulator."""

import struct
from dataclasses import astuple
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tinybearing.machine import Machine
from tinybearing.toolchain import firmware_dir
from tinybearing.views.view import Features, View
from tinybearing_compiler.cycle_model.cost import Cost
from tinybearing_compiler.cycle_model.processor import Processor
from tinybearing_compiler.cycle_model.program import build_program
from tinybearing_export.sources.tables import view_files

FOLDER = Path(__file__).parent
ENTRY = "run_front_end"

# tb_machine_t and tb_features_t.
_MACHINE = struct.Struct("<5I")
_FEATURES = struct.Struct("<II?3x")


def tuned_sources() -> list[Path]:
    """The C of every view, as the firmware compiles it."""
    core = firmware_dir() / "core"
    return sorted([*(core / "dsp").glob("*.c"), *(core / "views").glob("*.c")])


def tuned_program(view: View) -> Path:
    sources = [FOLDER / "tuned.c", *tuned_sources()]
    return build_program(view_files(view), [ENTRY], sources, [firmware_dir() / "core"])


class CompiledFrontEnd:
    """Runs a program that implements harness.h."""

    def __init__(self, view: View, elf: Path) -> None:
        self.processor = Processor(elf)
        self._shape = view.shape
        self._samples_end = self.processor.allocate(2 * view.window_samples) + 2 * view.window_samples
        self._machine = self.processor.allocate(_MACHINE.size)
        self._features = self.processor.allocate(_FEATURES.size)

    def run(self, samples: NDArray[np.int16], machine: Machine) -> Features:
        self.processor.call(ENTRY, *self.load(samples, machine))
        return self._read_features()

    def measure(self, samples: NDArray[np.int16], machine: Machine) -> tuple[Features, Cost]:
        cost = self.processor.measure(ENTRY, *self.load(samples, machine)).cost
        return self._read_features(), cost

    def load(self, samples: NDArray[np.int16], machine: Machine) -> tuple[int, ...]:
        """Gives the call's arguments. The samples end where their memory does, so a read past them faults."""
        start = self._samples_end - samples.nbytes
        self.processor.write(start, samples.astype("<i2").tobytes())
        self.processor.write(self._machine, _MACHINE.pack(*astuple(machine)))
        return start, len(samples), self._machine, self._features

    def _read_features(self) -> Features:
        address, shaft_millirpm, resolved = _FEATURES.unpack(
            self.processor.read(self._features, _FEATURES.size)
        )
        values = np.frombuffer(self.processor.read(address, int(np.prod(self._shape))), np.int8)
        return Features(values.reshape(self._shape), resolved, shaft_millirpm)
