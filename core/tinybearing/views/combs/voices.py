"""Five S-transform voices, each plain and whitened, and the lines of their envelope spectra.

A plain voice is what an analyst demodulates: it keeps a fault that strikes with no slip, whose spectrum is
all lines, and its envelope has a true depth. But any two tones beat in it. A whitened voice keeps each bin's
phase alone, so no tone or resonance outweighs the rest, and it shows faint impacts under loud gears.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tinybearing.dsp import fft_q15, radix4, whitening
from tinybearing.dsp.logarithm import EIGHTHS_SHIFT, log2_power, log2_q8, log2_wide_q8
from tinybearing.dsp.spectrum import Spectrum
from tinybearing.dsp.voice import Voice, weighted_envelope
from tinybearing.views.combs.tracking import PROBE_SAMPLES, Warp, resample
from tinybearing.views.lines import (
    ENVELOPE_BINS,
    ENVELOPE_FLOOR_BINS,
    RAW_BINS,
    VOICE_SHAPES,
    WINDOW_SAMPLES,
    eighths,
    over_floor,
)
from tinybearing.views.view import Tables, macros

SPECTRUM_BINS = WINDOW_SAMPLES // 2
# The spectrum is kept in 16 bits, with a shift for each block of 80 Hz that leaves its energy this many bits.
BLOCK_BINS = 128
BLOCK_ENERGY_BITS = 29
# A block's carpet is the mean log energy of parts this wide, so that one tone hardly lifts it.
CARPET_PART_BINS = 16
# A block's energy is weighed in 32 bits by dropping this many.
ENERGY_SHIFT = 30
# The shaft's own tones lie below 160 Hz, and would drown the lowest plain voice.
FIRST_PLAIN_BLOCK = 2
# Below 15 Hz the signal's own spectrum is mostly the sensor's drift.
FIRST_RAW_BIN = 24
# Each plain envelope adds this to the probe's mean, so that five fit a byte with room for their peaks.
PROBE_MEAN = 16

FIRST_BINS = (0, 256, 2176, 4096, 6144)
VOICES = tuple(
    replace(Voice.of(*shape, SPECTRUM_BINS), first_bin=first_bin, bin_count=shape[2])
    for shape, first_bin in zip(VOICE_SHAPES, FIRST_BINS, strict=True)
)
_PLAIN_BLOCKS = np.arange(SPECTRUM_BINS // BLOCK_BINS) >= FIRST_PLAIN_BLOCK
_BLOCKS = [slice(voice.band.start // BLOCK_BINS, voice.band.stop // BLOCK_BINS) for voice in VOICES]
# Each voice's largest weight in each of its blocks, or 0 where a plain voice leaves the block out.
_PEAK_WEIGHTS = [
    voice.white_weights.reshape(-1, BLOCK_BINS).max(axis=1).astype(np.int64) * _PLAIN_BLOCKS[blocks]
    for voice, blocks in zip(VOICES, _BLOCKS, strict=True)
]
# Eight blocks at this weight stay within the FFT's limit.
RAW_WEIGHT = 21_000
_RAW_WEIGHTS = np.repeat(
    np.array([0, RAW_WEIGHT, 0], np.int32), [FIRST_RAW_BIN, RAW_BINS - FIRST_RAW_BIN, RAW_BINS]
)


@dataclass(frozen=True)
class BlockSpectrum:
    """`bins << shifts` is the spectrum, block by block. `carpet` is in eighths of an octave of power."""

    bins: NDArray[np.int32]
    shifts: NDArray[np.int64]
    energies: NDArray[np.int64]
    carpet: NDArray[np.int64]
    sample_count: int


@dataclass(frozen=True)
class EnvelopeLines:
    """`lines` is voices x (`ENVELOPE_BINS` + 1), with zeros past a voice's end. `means` has its blocks'
    means.

    A block's floor plus the voice's `depth_offset` is the depth of modulation of a line of no height, as
    8 * log2 of its square.
    """

    lines: NDArray[np.int8]
    means: NDArray[np.int32]
    depth_offsets: NDArray[np.int32]


def block_spectrum(spectrum: Spectrum) -> BlockSpectrum:
    real, imaginary = bins = spectrum.bins.astype(np.int64)
    parts = (real * real + imaginary * imaginary).reshape(-1, CARPET_PART_BINS).sum(axis=1)
    parts = parts.reshape(-1, BLOCK_BINS // CARPET_PART_BINS)
    energies = parts.sum(axis=1)
    shifts = np.array(
        [max(energy.bit_length() - BLOCK_ENERGY_BITS + 1, 0) // 2 for energy in energies.tolist()]
    )
    halves = ((1 << shifts) >> 1)[:, None]
    packed = (bins.reshape(2, -1, BLOCK_BINS) + halves) >> shifts[:, None]
    carpet = log2_wide_q8(parts).sum(axis=1) // parts.shape[1] >> EIGHTHS_SHIFT
    energies = (energies >> ENERGY_SHIFT) + 1
    return BlockSpectrum(
        packed.reshape(2, -1).astype(np.int32), shifts, energies, carpet, spectrum.sample_count
    )


def plain_envelopes(spectrum: BlockSpectrum) -> list[NDArray[np.int16]]:
    return [
        weighted_envelope(spectrum.bins[:, voice.band], _plain_weights(spectrum, index))
        for index, voice in enumerate(VOICES)
    ]


def white_envelopes(spectrum: BlockSpectrum) -> list[NDArray[np.int16]]:
    white = whitening.whiten(spectrum.bins << 16)
    return [weighted_envelope(white[:, voice.band], voice.white_weights) for voice in VOICES]


def _plain_weights(spectrum: BlockSpectrum, index: int) -> NDArray[np.int32]:
    """The voice's Gaussian, shifted block by block to undo the blocks' own shifts and to fill the FFT."""
    voice, blocks, peaks = VOICES[index], _BLOCKS[index], _PEAK_WEIGHTS[index]
    energy = int(spectrum.energies[blocks] @ (peaks * peaks)) * radix4.first_radix(voice.points)
    # An eighth more keeps the norm under `fft_q15.NORM_LIMIT`, not just under 2**15.
    gain_bits = 16 - ((energy + energy // 8).bit_length() + 1) // 2
    shifts = spectrum.shifts[blocks]
    gain_bits = min(gain_bits, int((15 - np.frexp(peaks)[1] - shifts)[peaks > 0].min()))
    multipliers = np.where(peaks > 0, (1 << 32) >> np.clip(16 - gain_bits - shifts, 2, 33), 0)
    return (
        ((voice.white_weights.reshape(-1, BLOCK_BINS) * multipliers[:, None]) >> 16).ravel().astype(np.int32)
    )


def envelope_probe(envelopes: list[NDArray[np.int16]], sample_count: int) -> NDArray[np.int16]:
    """The sum of the envelopes, each over its own mean, as `PROBE_SAMPLES` bytes."""
    probe = np.zeros(PROBE_SAMPLES, np.int32)
    for envelope in envelopes:
        gain_q15 = (PROBE_MEAN << 15) // max(_mean(envelope, sample_count), PROBE_MEAN + 1)
        paired = envelope.reshape(PROBE_SAMPLES, -1).astype(np.int32)
        probe += ((paired[:, 0] + paired[:, -1]) * gain_q15) >> 16
    return np.minimum(probe, 255).astype(np.int16)


def raw_probe(spectrum: BlockSpectrum) -> NDArray[np.int16]:
    """The signal itself below 640 Hz, with each block equally loud, as `PROBE_SAMPLES` about a mean of 0."""
    band = (spectrum.bins[:, :PROBE_SAMPLES] * _RAW_WEIGHTS + (1 << 15)) >> 16
    return fft_q15.fft(band[::-1])[1].astype(np.int16)


def envelope_lines(envelopes: list[NDArray[np.int16]], sample_count: int, warp: Warp | None) -> EnvelopeLines:
    lines = np.zeros((len(VOICES), ENVELOPE_BINS + 1), np.int8)
    means = np.zeros((len(VOICES), ENVELOPE_BINS // ENVELOPE_FLOOR_BINS), np.int32)
    depth_offsets = np.zeros(len(VOICES), np.int32)
    for row, envelope in enumerate(envelopes):
        count = len(envelope) * sample_count // WINDOW_SAMPLES
        steady = envelope if warp is None else resample(envelope, count, warp)
        heights, block_means = over_floor(
            eighths(log2_power(fft_q15.real_fft(steady, count))), ENVELOPE_FLOOR_BINS
        )
        lines[row, : len(heights)] = heights
        means[row, : len(block_means)] = block_means
        means[row, len(block_means) :] = block_means[-1]
        # A swing of the whole mean gives a bin of half the envelope's sum, less the FFT's halvings.
        halvings = len(radix4.stage_lengths(len(envelope) // 2)) + 2
        total = max(_mean(steady, sample_count), 1) * count
        depth_offsets[row] = 16 * halvings - (int(log2_q8(total)) >> (EIGHTHS_SHIFT - 1))
    return EnvelopeLines(lines, means, depth_offsets)


def _mean(envelope: NDArray[np.int16], sample_count: int) -> int:
    count = len(envelope) * sample_count // WINDOW_SAMPLES
    return int(envelope[:count].sum(dtype=np.int32)) // count


def voice_tables() -> Tables:
    return {
        **macros("TB_COMBS", globals()),
        "tb_combs_first_bins": np.array(FIRST_BINS, np.uint16),
        "tb_combs_weights": np.concatenate([voice.interleaved_white_weights for voice in VOICES]),
        "tb_combs_peak_weights": np.concatenate(_PEAK_WEIGHTS).astype(np.int16),
        "tb_combs_raw_weights": _RAW_WEIGHTS.reshape(4, -1).T.astype(np.int16).ravel(),
    }
