"""Times a view's front end, from samples to features, beside the same result from CMSIS-DSP."""

import struct
from dataclasses import astuple
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tinybearing.dsp import radix4
from tinybearing.dsp.voice import GAUSSIAN
from tinybearing.machine import Machine
from tinybearing.protocol.layout import size_of, unpack
from tinybearing.simulator import EXAMPLE_MACHINE, simulate
from tinybearing.toolchain import firmware_dir
from tinybearing.views.combs import COMBS, voices
from tinybearing.views.orders.spectra import VOICES
from tinybearing.views.view import Features, Signs, View
from tinybearing.window import SAMPLE_RATE_HZ
from tinybearing_compiler import toolchain
from tinybearing_compiler.cycle_model.cost import Cost
from tinybearing_compiler.cycle_model.processor import Processor
from tinybearing_compiler.cycle_model.program import build_program
from tinybearing_compiler.errors import JobError
from tinybearing_compiler.target import Target
from tinybearing_export.sources.tables import Constants, constant_files, view_files

FOLDER = Path(__file__).parent
ENTRY = "run_front_end"
# tb_machine_t and tb_features_t.
_MACHINE = struct.Struct("<5I")
_FEATURES = struct.Struct(f"<I{size_of(Signs)}s")

# The baseline rounds in other places, so its int8 features may differ from ours by this root mean square. A
# chosen figure.
BASELINE_TOLERANCE_STEPS = 1.5
# The library's Q15 FFT divides by its length, which leaves the plain voices of the `combs` view few bits.
COMBS_TOLERANCE_STEPS = 5.0
# The fastest flags found: -O2 is within 1%, and -ffast-math is 4 to 10% slower.
BASELINE_FLAGS = ("-O3", "-fno-math-errno", "-DARM_MATH_LOOPUNROLL")
_CMSIS_DSP_ROUTINES = {
    "BasicMathFunctions": ("offset_q15", "shift_q15"),
    "CommonTables": ("common_tables", "const_structs"),
    "ComplexMathFunctions": ("cmplx_mag_f32", "cmplx_mag_squared_f32", "cmplx_mult_real_q15"),
    "StatisticsFunctions": ("accumulate_f32", "max_no_idx_q15", "mean_q15", "power_f32"),
    "SupportFunctions": ("fill_f32", "q15_to_float"),
    "TransformFunctions": (
        *("bitreversal", "bitreversal2", "cfft_f32", "cfft_init_f32", "cfft_radix8_f32"),
        *("cfft_q15", "cfft_init_q15", "cfft_radix4_q15"),
        *("rfft_fast_f32", "rfft_fast_init_f32", "rfft_q15", "rfft_init_q15"),
    ),
}


def measure_front_end(view: View, target: Target) -> dict[str, Cost]:
    """Runs both on one simulated window, and checks what each gives against the Python definition."""
    samples = _example_window(view)
    expected = view.features(view.spectrum(samples), EXAMPLE_MACHINE)
    programs = {
        "cmsis-dsp": (baseline_program, COMBS_TOLERANCE_STEPS if view is COMBS else BASELINE_TOLERANCE_STEPS),
        "tuned": (tuned_program, 0.0),
    }
    costs = {}
    for name, (program, tolerance_steps) in programs.items():
        features, costs[name] = CompiledFrontEnd(view, program(view)).measure(
            samples, EXAMPLE_MACHINE, target
        )
        if (error_steps := _difference_steps(view, features, expected)) > tolerance_steps:
            raise JobError(f"the {name} front end of the {view.name} view is {error_steps:.2f} steps off")
    return costs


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

    def measure(self, samples: NDArray[np.int16], machine: Machine, target: Target) -> tuple[Features, Cost]:
        arguments = self.load(samples, machine)
        cost = self.processor.measure(ENTRY, *arguments, flash_wait_states=target.flash_wait_states).cost
        return self._read_features(), cost

    def load(self, samples: NDArray[np.int16], machine: Machine) -> tuple[int, ...]:
        """Gives the call's arguments. The samples end where their memory does, so a read past them faults."""
        start = self._samples_end - samples.nbytes
        self.processor.write(start, samples.astype("<i2").tobytes())
        self.processor.write(self._machine, _MACHINE.pack(*astuple(machine)))
        return start, len(samples), self._machine, self._features

    def _read_features(self) -> Features:
        address, signs = _FEATURES.unpack(self.processor.read(self._features, _FEATURES.size))
        values = np.frombuffer(self.processor.read(address, int(np.prod(self._shape))), np.int8)
        return Features(values.reshape(self._shape), unpack(Signs, signs))


def baseline_program(view: View) -> Path:
    """The front end on CMSIS-DSP. It takes only full, loud windows, which are all that is timed."""
    library = toolchain.cmsis_dsp_dir()
    routines = [
        library / "Source" / group / f"arm_{name}.c"
        for group, names in _CMSIS_DSP_ROUTINES.items()
        for name in names
    ]
    sources = [
        FOLDER / "cmsis_spectrum.c",
        FOLDER / f"cmsis_view_{view.family}.c",
        *tuned_sources(),
        *routines,
    ]
    include_dirs = [
        firmware_dir() / "core",
        toolchain.cmsis_core_dir(),
        library / "Include",
        library / "PrivateInclude",
    ]
    return build_program(
        {**view_files(view), **_baseline_tables(view)}, [ENTRY], sources, include_dirs, BASELINE_FLAGS
    )


def _baseline_tables(view: View) -> dict[str, str]:
    points = view.window_samples // 2
    weights = [
        np.pad(voice.weights, (0, voice.points - voice.bin_count))
        for voice in (voices.VOICES if view is COMBS else VOICES)
    ]
    constants: Constants = {
        "split_twiddles": _cosines_and_sines(radix4.split_angles(points)),
        "merge_twiddles": _cosines_and_sines(2 * np.pi * np.arange(points // 2) / points),
        "gaussian": GAUSSIAN.astype(np.float32),
        "voice_weights": np.concatenate(weights).astype(np.int16),
    }
    return constant_files("cmsis_tables", constants)


def _cosines_and_sines(angles: NDArray[np.float64]) -> NDArray[np.float32]:
    return np.stack([np.cos(angles), np.sin(angles)], axis=1).astype(np.float32)


def _example_window(view: View) -> NDArray[np.int16]:
    """A faulty bearing's signal, scaled to nearly fill 16 bits."""
    signal = simulate("outer", EXAMPLE_MACHINE, view.window_samples / SAMPLE_RATE_HZ + 1, seed=1)
    window = signal[: view.window_samples]
    return np.rint(window * (30_000 / np.abs(window).max())).astype(np.int16)


def _difference_steps(view: View, features: Features, expected: Features) -> float:
    """Where the `combs` view finds only noise, any rounding moves its combs. So only the fault's counts."""
    differences = features.values.astype(np.int32) - expected.values
    return float(np.sqrt(np.mean(np.square(differences[:, 0] if view is COMBS else differences))))
