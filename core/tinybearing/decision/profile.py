"""A spectrum in brief: its level, overall and in third octaves, and the carpet of noise under its tones."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from tinybearing.decision.constants import (
    BANDS,
    CARPET_BLOCKS,
    CARPET_BLOCKS_PER_SAMPLE_RATE,
    CARPETS,
    LOG_ONE,
)
from tinybearing.dsp.logarithm import log2_q8
from tinybearing.dsp.spectrum import Spectrum
from tinybearing.window import split_scale

# Fractions of the sample rate: 21 to 4,200 Hz at 10,240 Hz. Above that lie the edges of recorders'
# and resamplers' filters, which say nothing of the machine.
BAND_EDGES_Q16 = np.rint(0.41 * 2.0 ** (16 + (np.arange(BANDS + 1) - BANDS) / 3)).astype(np.uint16)


@dataclass(frozen=True)
class Profile:
    """log2 of the mean square in the window's unit, in Q8."""

    level: int
    bands: tuple[int, ...]
    carpet: tuple[int, ...]


def bin_powers(spectrum: Spectrum) -> NDArray[np.int64]:
    real, imaginary = spectrum.bins.astype(np.int64)
    return real * real + imaginary * imaginary


@cache
def band_edges(size: int) -> tuple[int, ...]:
    """The bins that part the bands. Where bins are coarse, each band still gets one."""
    edges = [0]
    for edge_q16 in BAND_EDGES_Q16.tolist():
        edges.append(max(edge_q16 * size >> 16, edges[-1] + 1))
    return tuple(edges[1:])


def measure_profile(spectrum: Spectrum, scale: float) -> Profile:
    mantissa, power = split_scale(scale)
    scale_log, length_log = _log2(np.array([mantissa, spectrum.size // 2 * spectrum.sample_count])).tolist()
    offset = 2 * (scale_log + (power + spectrum.exponent) * LOG_ONE) - length_log

    def absolute(logs: NDArray[np.int64]) -> tuple[int, ...]:
        return tuple(clamp_int16(log + offset) for log in logs.tolist())

    powers = bin_powers(spectrum)
    bands = np.add.reduceat(powers, band_edges(spectrum.size))[:BANDS]
    block_bins = spectrum.size // CARPET_BLOCKS_PER_SAMPLE_RATE
    blocks = powers[1 : 1 + CARPETS * CARPET_BLOCKS * block_bins].reshape(CARPETS, CARPET_BLOCKS, block_bins)
    carpet = _log2(blocks.sum(axis=2)).sum(axis=1) // CARPET_BLOCKS
    (level,) = absolute(_log2(bands.sum(keepdims=True)))
    return Profile(level, absolute(_log2(bands)), absolute(carpet))


def clamp_int16(value: int) -> int:
    return min(max(value, -(2**15)), 2**15 - 1)


def _log2(values: NDArray[np.int64]) -> NDArray[np.int64]:
    """Of up to 63 bits. Zero counts as one."""
    shifts = np.frexp(values >> 32)[1].astype(np.int64)
    return log2_q8(np.maximum(values >> shifts, 1)) + shifts * LOG_ONE
