"""Spectra as lines over their own floor, in eighths of an octave of power (0.376 dB)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tinybearing.dsp import fft_q15, logarithm, whitening
from tinybearing.dsp.spectrum import Spectrum
from tinybearing.dsp.voice import Voice, white_envelope
from tinybearing.views.view import Tables

WINDOW_SAMPLES = 16_384
ENVELOPE_BINS = 2048
RAW_BINS = 1024

# Centres of 0.5, 1.4, 2.7, 4.0 and 4.5 kHz. Wide voices hear sharp impacts best. The top one is narrow,
# since an early defect often shows only at the very top of the band.
VOICES = tuple(
    Voice.of(centre_bin, sigma_bins, points, WINDOW_SAMPLES // 2)
    for centre_bin, sigma_bins, points in (
        (816, 328, 2048),
        (2288, 736, 4096),
        (4256, 950, 4096),
        (6384, 1016, 4096),
        (7200, 492, 2048),
    )
)

# Wide enough that a ball defect's smeared line does not become its own floor.
ENVELOPE_FLOOR_BINS = 64
RAW_FLOOR_BINS = 8
RAW_POWER_SHIFT = 29


@dataclass(frozen=True)
class LineSpectra:
    """`envelopes` is voices x (`ENVELOPE_BINS` + 1), and `raw` the signal's own first `RAW_BINS` + 1.

    The extra bin is 0, and stands for everything past the end, as do the bins past a narrow voice's.
    `block_means` is voices x blocks: each envelope spectrum's mean log power, by `ENVELOPE_FLOOR_BINS`.
    """

    envelopes: NDArray[np.int8]
    block_means: NDArray[np.int32]
    raw: NDArray[np.int8]


def find_lines(spectrum: Spectrum) -> LineSpectra:
    real, imaginary = spectrum.bins[:, :RAW_BINS].astype(np.int64)
    raw = np.zeros(RAW_BINS + 1, np.int8)
    raw_power = ((real * real + imaginary * imaginary) >> RAW_POWER_SHIFT) + 1
    raw[:-1], _ = _over_floor(logarithm.log2_q8(raw_power), RAW_FLOOR_BINS)

    white = whitening.whiten(spectrum)
    envelopes = np.zeros((len(VOICES), ENVELOPE_BINS + 1), np.int8)
    block_means = np.zeros((len(VOICES), ENVELOPE_BINS // ENVELOPE_FLOOR_BINS), np.int32)
    for row, voice in enumerate(VOICES):
        real_points = max(1, voice.points * spectrum.sample_count // WINDOW_SAMPLES)
        bins = fft_q15.real_fft(white_envelope(white, voice), real_points)
        lines, means = _over_floor(logarithm.log2_power(bins), ENVELOPE_FLOOR_BINS)
        envelopes[row, : len(lines)] = lines
        block_means[row, : len(means)] = means
    return LineSpectra(envelopes, block_means, raw)


def _over_floor(log2_q8: NDArray[np.int32], block_bins: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """A block's floor is its mean, smoothed with its neighbours'. Bin 0 is empty, so it copies bin 1."""
    eighths = log2_q8 >> logarithm.EIGHTHS_SHIFT
    eighths[0] = eighths[1]
    blocks = eighths.reshape(-1, block_bins)
    means = blocks.sum(axis=1, dtype=np.int32) // block_bins
    padded = np.concatenate([means[:1], means, means[-1:]])
    floor = (padded[:-2] + 2 * means + padded[2:]) >> 2
    return np.clip(blocks - floor[:, None], -128, 127).ravel(), means


def nearest_bin(position_q16: NDArray[np.int64], last_bin: int) -> NDArray[np.int64]:
    return np.minimum(np.maximum((position_q16 + (1 << 15)) >> 16, 0), last_bin)


def lines_tables() -> Tables:
    return {
        "TB_ORDERS_VOICES": len(VOICES),
        "TB_ORDERS_MAX_POINTS": max(voice.points for voice in VOICES),
        "TB_ORDERS_ENVELOPE_BINS": ENVELOPE_BINS,
        "TB_ORDERS_ENVELOPE_FLOOR_BINS": ENVELOPE_FLOOR_BINS,
        "TB_ORDERS_RAW_BINS": RAW_BINS,
        "TB_ORDERS_RAW_FLOOR_BINS": RAW_FLOOR_BINS,
        "TB_ORDERS_RAW_POWER_SHIFT": RAW_POWER_SHIFT,
        "tb_orders_first_bins": np.array([voice.first_bin for voice in VOICES], np.uint16),
        "tb_orders_points": np.array([voice.points for voice in VOICES], np.uint16),
        "tb_orders_weights": np.concatenate([voice.interleaved_white_weights for voice in VOICES]),
    }
