"""The S-transform's magnitude, averaged into a square image of logarithms.

Row r is the voice at (r + 1/2) / rows of the Nyquist frequency, and column c is its mean over
the c-th stretch of the window. A voice's width grows with its frequency, so the upper rows overlap
almost wholly: only some are transformed, and a cubic through their logarithms gives those between.
"""

import math
from dataclasses import dataclass
from functools import cache
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from tinybearing.dsp import fft_q15, radix4
from tinybearing.dsp.logarithm import FRACTION_BITS, log2_q8
from tinybearing.dsp.spectrum import Spectrum
from tinybearing.dsp.voice import BLOCK_BINS, Voice, band_edges, envelope

# Transformed voices lie at most this many standard deviations apart, or on adjacent rows.
VOICE_SPACING_SIGMAS = 0.42
# A cell of the image is the mean of at least this many samples of its voice.
MIN_POINTS_PER_CELL = 8
# A cubic passes through four voices.
TAPS = 4
TAP_BITS = 14
# A block's energy is kept in 32 bits by dropping this many.
BLOCK_ENERGY_SHIFT = 30
# A weighted band's energy that fills 15 bits once its products have dropped 32.
ENERGY_LIMIT_BITS = 2 * (15 + 32) - BLOCK_ENERGY_SHIFT
MAX_GAIN_BITS = 16


@dataclass(frozen=True)
class ImagePlan:
    """Row r is `taps[r]` times the `TAPS` voices from `first_voice[r]` on."""

    side: int
    voices: tuple[Voice, ...]
    first_voice: NDArray[np.int32]
    taps: NDArray[np.int32]

    def tables(self) -> dict[str, int | NDArray[np.integer]]:
        """The constants of the C twin, by their C names."""
        voices = self.voices
        return {
            "TB_IMAGE_SIDE": self.side,
            "TB_IMAGE_VOICES": len(voices),
            "TB_IMAGE_MAX_POINTS": max(voice.points for voice in voices),
            "TB_IMAGE_TAP_BITS": TAP_BITS,
            "TB_IMAGE_BLOCK_ENERGY_SHIFT": BLOCK_ENERGY_SHIFT,
            "TB_IMAGE_ENERGY_LIMIT_BITS": ENERGY_LIMIT_BITS,
            "TB_IMAGE_MAX_GAIN_BITS": MAX_GAIN_BITS,
            "tb_image_centre_bins": np.array([voice.centre_bin for voice in voices], np.int16),
            "tb_image_steps": np.array([voice.step for voice in voices], np.int32),
            "tb_image_first_bins": np.array([voice.band.start for voice in voices], np.int16),
            "tb_image_end_bins": np.array([voice.band.stop for voice in voices], np.int16),
            "tb_image_points": np.array([voice.points for voice in voices], np.int16),
            "tb_image_scale_bits": np.array(
                [_scale_bits(voice.points, self.side) for voice in voices], np.int8
            ),
            "tb_image_first_voices": self.first_voice.astype(np.uint8),
            "tb_image_taps": self.taps.astype(np.int16),
        }


@cache
def plan_image(side: int, size: int) -> ImagePlan:
    """For a `side` x `side` image of a `size`-point spectrum."""
    rows = [side - 1]
    while rows[0] > 0:
        sigma_rows = (rows[0] + 0.5) / (2 * math.pi)
        rows.insert(0, rows[0] - max(1, int(VOICE_SPACING_SIGMAS * sigma_rows)))
    voices = tuple(_voice((2 * row + 1) * size // (4 * side), side, size // 2) for row in rows)
    first_voice = np.clip(np.searchsorted(rows, np.arange(side)) - TAPS // 2, 0, len(rows) - TAPS)
    taps = [_cubic_taps(rows[first : first + TAPS], row) for row, first in enumerate(first_voice)]
    return ImagePlan(side, voices, first_voice.astype(np.int32), np.array(taps, np.int32))


def log_image(spectrum: Spectrum, plan: ImagePlan) -> NDArray[np.int32]:
    """256 * log2 of each cell's mean magnitude, in units of `2**spectrum.exponent / spectrum.size`."""
    bins = spectrum.bins.astype(np.int64)
    block_energies = np.square(bins).reshape(2, -1, BLOCK_BINS).sum(axis=(0, 2))
    block_energies = (block_energies >> BLOCK_ENERGY_SHIFT) + 1
    voice_logs = np.concatenate(
        [
            _log_cells(bins, block_energies, list(voices), plan.side)
            for _, voices in groupby(plan.voices, key=lambda voice: voice.points)
        ]
    )
    neighbours = voice_logs[plan.first_voice[:, None] + np.arange(TAPS)]
    return np.einsum("rt,rtc->rc", plan.taps, neighbours) >> TAP_BITS


def _voice(centre_bin: int, side: int, spectrum_bins: int) -> Voice:
    sigma_bins = centre_bin / (2 * math.pi)
    first, end = band_edges(centre_bin, sigma_bins, spectrum_bins)
    needed = max(end - first, MIN_POINTS_PER_CELL * side)
    points = min(1 << (needed - 1).bit_length(), fft_q15.MAX_POINTS)
    return Voice.of(centre_bin, sigma_bins, points, spectrum_bins)


def _cubic_taps(known_rows: list[int], row: int) -> list[int]:
    """Lagrange's weights, made to sum to one exactly so that a change of gain shifts every row alike."""
    taps = [
        round(
            2**TAP_BITS * math.prod((row - other) / (known - other) for other in known_rows if other != known)
        )
        for known in known_rows
    ]
    taps[taps.index(max(taps))] += 2**TAP_BITS - sum(taps)
    return taps


@cache
def _block_weights_squared(voice: Voice) -> NDArray[np.int64]:
    return np.square(voice.weights.reshape(-1, BLOCK_BINS).max(axis=1), dtype=np.int64)


def _gain_bits(block_energies: NDArray[np.int64], voice: Voice) -> int:
    """The largest left shift of the weights with which this voice's own energy cannot overflow the FFT."""
    blocks = block_energies[voice.band.start // BLOCK_BINS : voice.band.stop // BLOCK_BINS]
    energy = int(blocks @ _block_weights_squared(voice)) * radix4.first_radix(voice.points)
    # An eighth more keeps the norm under `fft_q15.NORM_LIMIT`, not just under 2**15.
    spare_bits = ENERGY_LIMIT_BITS - (energy + energy // 8).bit_length()
    return min(spare_bits // 2, MAX_GAIN_BITS)


def _log_cells(
    bins: NDArray[np.int64], block_energies: NDArray[np.int64], voices: list[Voice], side: int
) -> NDArray[np.int32]:
    """The rows of some voices that have the same number of points."""
    points = voices[0].points
    gain_bits = [_gain_bits(block_energies, voice) for voice in voices]
    bands = np.zeros((2, len(voices), points), np.int32)
    for index, (voice, gain) in enumerate(zip(voices, gain_bits, strict=True)):
        # SMMULR.
        bands[:, index, : voice.bin_count] = (bins[:, voice.band] * (voice.weights << gain) + (1 << 31)) >> 32
    cells = envelope(bands).reshape(len(voices), side, -1)

    # Twice the trapezoid rule, whose samples are centred on the cell. The window is circular.
    edges = cells[..., 0].astype(np.int32)
    sums = 2 * cells.sum(axis=-1, dtype=np.int32) + np.roll(edges, -1, axis=-1) - edges
    scale_bits = _scale_bits(points, side) - np.array(gain_bits, np.int32)
    return log2_q8(sums + 1) + (scale_bits[:, None] << FRACTION_BITS)


def _scale_bits(points: int, side: int) -> int:
    """The bits by which a cell's sum lies below its mean magnitude, after the weights, FFT and summing."""
    return 32 - 15 + len(radix4.stage_lengths(points)) - (points // side).bit_length()
