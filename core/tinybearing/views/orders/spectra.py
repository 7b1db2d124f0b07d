"""Spectra as lines over their own floor, in eighths of an octave of power (0.376 dB)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tinybearing.dsp import fft_q15, logarithm, whitening
from tinybearing.dsp.spectrum import Spectrum
from tinybearing.dsp.voice import Voice, weighted_envelope
from tinybearing.views.lines import (
    ENVELOPE_BINS,
    ENVELOPE_FLOOR_BINS,
    RAW_BINS,
    VOICE_SHAPES,
    WINDOW_SAMPLES,
    eighths,
    over_floor,
)
from tinybearing.views.view import Tables

VOICES = tuple(Voice.of(*shape, WINDOW_SAMPLES // 2) for shape in VOICE_SHAPES)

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
    raw[:-1], _ = over_floor(eighths(logarithm.log2_q8(raw_power)), RAW_FLOOR_BINS)

    white = whitening.whiten(spectrum.bins)
    envelopes = np.zeros((len(VOICES), ENVELOPE_BINS + 1), np.int8)
    block_means = np.zeros((len(VOICES), ENVELOPE_BINS // ENVELOPE_FLOOR_BINS), np.int32)
    for row, voice in enumerate(VOICES):
        real_points = max(1, voice.points * spectrum.sample_count // WINDOW_SAMPLES)
        padding = (0, voice.points - voice.bin_count)
        band, weights = np.pad(white[:, voice.band], ((0, 0), padding)), np.pad(voice.white_weights, padding)
        bins = fft_q15.real_fft(weighted_envelope(band, weights), real_points)
        lines, means = over_floor(eighths(logarithm.log2_power(bins)), ENVELOPE_FLOOR_BINS)
        envelopes[row, : len(lines)] = lines
        block_means[row, : len(means)] = means
    return LineSpectra(envelopes, block_means, raw)


def lines_tables() -> Tables:
    return {
        "TB_ORDERS_RAW_FLOOR_BINS": RAW_FLOOR_BINS,
        "TB_ORDERS_RAW_POWER_SHIFT": RAW_POWER_SHIFT,
        "tb_orders_first_bins": np.array([voice.first_bin for voice in VOICES], np.uint16),
        "tb_orders_weights": np.concatenate([voice.interleaved_white_weights for voice in VOICES]),
    }
