"""Builds a view's front end on CMSIS-DSP. It takes full, loud windows only, which is all that is timed."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tinybearing.dsp import radix4
from tinybearing.dsp.voice import GAUSSIAN
from tinybearing.toolchain import firmware_dir
from tinybearing.views.orders.lines import VOICES
from tinybearing.views.view import View
from tinybearing_compiler import toolchain
from tinybearing_compiler.cycle_model.program import build_program
from tinybearing_export.bench.front_end.compiled import ENTRY, FOLDER, tuned_sources
from tinybearing_export.sources.tables import Constants, constant_files, view_files

# The fastest flags found: -O2 is within 1%, and -ffast-math is 4 to 10% slower.
FLAGS = ("-O3", "-fno-math-errno", "-DARM_MATH_LOOPUNROLL")

_ROUTINES = {
    "BasicMathFunctions": ("offset_q15", "shift_q15"),
    "CommonTables": ("common_tables", "const_structs"),
    "ComplexMathFunctions": ("cmplx_mag_f32", "cmplx_mag_squared_f32", "cmplx_mult_real_q15"),
    "StatisticsFunctions": ("accumulate_f32", "max_no_idx_q15", "mean_q15"),
    "SupportFunctions": ("fill_f32", "q15_to_float"),
    "TransformFunctions": (
        *("bitreversal", "bitreversal2", "cfft_f32", "cfft_init_f32", "cfft_radix8_f32"),
        *("cfft_q15", "cfft_init_q15", "cfft_radix4_q15"),
        *("rfft_fast_f32", "rfft_fast_init_f32", "rfft_q15", "rfft_init_q15"),
    ),
}


def baseline_program(view: View) -> Path:
    library = toolchain.cmsis_dsp_dir()
    routines = [
        library / "Source" / group / f"arm_{name}.c" for group, names in _ROUTINES.items() for name in names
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
    return build_program({**view_files(view), **_tables(view)}, [ENTRY], sources, include_dirs, FLAGS)


def _tables(view: View) -> dict[str, str]:
    points = view.window_samples // 2
    weights = [np.pad(voice.weights, (0, voice.points - voice.bin_count)) for voice in VOICES]
    constants: Constants = {
        "split_twiddles": _cosines_and_sines(radix4.split_angles(points)),
        "merge_twiddles": _cosines_and_sines(2 * np.pi * np.arange(points // 2) / points),
        "gaussian": GAUSSIAN.astype(np.float32),
        "voice_weights": np.concatenate(weights).astype(np.int16),
    }
    return constant_files("cmsis_tables", constants)


def _cosines_and_sines(angles: NDArray[np.float64]) -> NDArray[np.float32]:
    return np.stack([np.cos(angles), np.sin(angles)], axis=1).astype(np.float32)
