"""`tb_tables.h` and `.c`: the front end's sizes, twiddles and other constants, for one view."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from tinybearing.dsp import fft_q15, logarithm, radix4, spectrum, voice, whitening
from tinybearing.model import Model
from tinybearing.views.view import View
from tinybearing_compiler import c_text
from tinybearing_export.sources.structs import signs_files

Constants = Mapping[str, int | str | NDArray[np.integer | np.float32]]

# The F407 reads flash in lines of this size.
_LINE_BYTES = 16


def files(model: Model) -> dict[str, str]:
    return view_files(model.view)


def view_files(view: View) -> dict[str, str]:
    return signs_files() | constant_files(
        "tb_tables", {**_view(view), **_spectrum(view), **_kernels(), **view.tables()}
    )


def view_table_bytes(view: View) -> int:
    """The flash that depends on the view."""
    constants = {**_spectrum(view), **view.tables()}
    return sum(value.nbytes for value in constants.values() if isinstance(value, np.ndarray))


def constant_files(stem: str, constants: Constants) -> dict[str, str]:
    """A header and its source, in which arrays are constant data and the rest are macros."""
    arrays = {name: value for name, value in constants.items() if isinstance(value, np.ndarray)}
    lines = (
        c_text.declaration(name, value) if isinstance(value, np.ndarray) else c_text.define(name, value)
        for name, value in constants.items()
    )
    definitions = (c_text.array(name, values, align_bytes=_LINE_BYTES) for name, values in arrays.items())
    header = f"{stem}.h"
    return {header: c_text.header(header, *lines), f"{stem}.c": c_text.source(header, *definitions)}


def _view(view: View) -> Constants:
    return {
        f"TB_VIEW_{view.family.upper()}": 1,
        "TB_VIEW_HEADER": f"{view.family}.h",
        "TB_SAMPLE_RATE_HZ": view.sample_rate_hz,
        "TB_WINDOW_SAMPLES": view.window_samples,
        "TB_FEATURE_BYTES": int(np.prod(view.shape)),
    }


def _spectrum(view: View) -> Constants:
    points = view.window_samples // 2
    taper = {"tb_taper": spectrum.taper(view.taper_samples).astype(np.int16)} if view.taper_samples else {}
    return {
        "TB_SPECTRUM_NORM_BITS": spectrum.NORM_BITS,
        "TB_TAPER_SAMPLES": view.taper_samples,
        **taper,
        "tb_stage_twiddles_q31": spectrum.twiddle_words(_stage_angles(radix4.stage_lengths(points))),
        "tb_split_twiddles_q31": spectrum.twiddle_words(radix4.split_angles(points)[1:]),
    }


def _kernels() -> Constants:
    """Every view gets these, and the linker drops the arrays that it does not use."""
    every_length = sorted(
        radix4.stage_lengths(fft_q15.MAX_POINTS) + radix4.stage_lengths(fft_q15.MAX_POINTS // 2)
    )
    side, corner, last_corner = voice.POLYGON.astype("<i2").view("<u4").ravel().tolist()
    return {
        "TB_LOG2_FRACTION_BITS": logarithm.FRACTION_BITS,
        "TB_LOG2_MANTISSA_BITS": logarithm.MANTISSA_BITS,
        "TB_LOG2_EIGHTHS_SHIFT": logarithm.EIGHTHS_SHIFT,
        "tb_mantissa_log2": logarithm.MANTISSA_LOG2,
        "tb_top_octave_eighths": (logarithm.MANTISSA_LOG2 >> logarithm.EIGHTHS_SHIFT) + 31 * 8,
        "TB_Q15_MAX_POINTS": fft_q15.MAX_POINTS,
        "tb_stage_twiddles_q15": fft_q15.twiddle_words(_stage_angles(every_length)),
        "tb_split_twiddles_q15": fft_q15.twiddle_words(radix4.split_angles(fft_q15.MAX_POINTS // 2)),
        "tb_inverse_root": whitening.INVERSE_ROOT,
        "TB_VOICE_BLOCK_BINS": voice.BLOCK_BINS,
        "TB_GAUSSIAN_STEP_BITS": voice.GAUSSIAN_STEP_BITS,
        "TB_GAUSSIAN_INDEX_BITS": voice.GAUSSIAN_INDEX_BITS,
        "tb_gaussian": voice.GAUSSIAN.astype(np.int16),
        "TB_POLYGON_SIDE": side,
        "TB_POLYGON_CORNER": corner,
        "TB_POLYGON_LAST_CORNER": last_corner,
    }


def _stage_angles(lengths: list[int]) -> NDArray[np.float64]:
    return np.concatenate([radix4.stage_angles(length).T for length in lengths])
