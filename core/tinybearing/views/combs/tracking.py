"""Order tracking with no tachometer: finds how the speed moves within a window, and undoes that.

A rate that drifts is a clear line in each fifth of a second, and a smear over the whole window. The phase of
such a line counts the shaft's turns. Envelopes that are resampled at even steps of that count have sharp
lines again. Two probes are searched for one: the sum of the plain envelopes, and the signal's own lowest
band.

The thresholds are round figures, tried on real recordings that were replayed with ramps and wobbles.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tinybearing.dsp import fft_q15, radix4
from tinybearing.dsp.logarithm import EIGHTHS_SHIFT, log2_power, log2_q8
from tinybearing.views.lines import eighths
from tinybearing.views.view import Tables, macros

PROBE_SAMPLES = 2048
SEGMENT_SAMPLES = 256
# The envelope probe's bytes are raised by this many bits, and the raw probe by this offset, for the FFT.
ENVELOPE_PROBE_SHIFT = 2
RAW_PROBE_OFFSET = 16_384
# Octaves from 20 to 640 Hz, by their first bin in a segment's spectrum.
BANDS = (4, 8, 16, 32, 64)

# In eighths of an octave of power. A band's line is worth following if it stands 9.5 dB over the floor in
# two segments of three, and the whole window has 2.5 dB less of it than a steady line would.
PROMINENT = 25
LOSS_TO_FOLLOW = 7
# Only the most prominent lines are tried, which bounds the time.
MAX_TRIALS = 4
# A band's sharpness is its highest line over the floor, or this 13 dB if that is more.
NOISE_PEAK = 35
# What `resample` takes from every line.
RESAMPLING_LOSS = 7
# A warp is kept if it sharpens the bands by 8 dB in all. Following mere noise gains less.
MIN_SHARPENING = 21
# The envelope is still smeared if most of its bands with a line of 10.5 dB lose 6.5 dB.
SMEARED_PROMINENT = 28
SMEARED_LOSS = 17

# The phase is read once in this many samples, through a triangle that passes about 6% either side.
KNOT_SAMPLES = 32
KNOTS = PROBE_SAMPLES // KNOT_SAMPLES
MIXED_SAMPLES = 4
TRIANGLE_WIDTH = 4267
TRIANGLE_EXTRA_BINS = 50
# The local oscillator's table fits the flash's data cache.
OSCILLATOR_BITS = 5
OSCILLATOR = fft_q15.twiddle_words(-2 * np.pi * np.arange(1 << OSCILLATOR_BITS) / (1 << OSCILLATOR_BITS))
# 5 Hz, in turns a sample: far below any band, and only keeps a division sound.
LOWEST_RATE_Q16 = 256
# A line whose rate moves by a quarter from one knot to the next has been lost.
MAX_STEP_Q8 = KNOT_SAMPLES * 256 // 4
# Past 12% between its fastest and slowest, the mean speed is no longer near enough to name a fault by.
UNSTEADY_SWING_Q8 = KNOT_SAMPLES * 256 * 12 // 100
# The swing is taken over this many knots at a time, which smooths the phase's noise.
SWING_KNOTS = 4

# Where each of `KNOTS` + 1 even steps of the shaft falls among a probe's samples, in Q8.
Warp = NDArray[np.int64]


class BandLine(NamedTuple):
    """A band's strongest line. `centre_bin` is in the whole window's bins, and the rest are in eighths."""

    prominence: int
    loss: int
    centre_bin: int
    floor: int


@dataclass(frozen=True)
class Tracking:
    """`warp` is None for a steady speed. `raw_logs` is the raw probe's spectrum, after any warp."""

    warp: Warp | None
    raw_logs: NDArray[np.int32]
    smeared: bool
    unsteady: bool


def track_speed(envelope_probe: NDArray[np.int16], raw_probe: NDArray[np.int16], count: int) -> Tracking:
    """`count` of each probe's samples are real."""
    probes = np.stack([envelope_probe << ENVELOPE_PROBE_SHIFT, (raw_probe >> 1) + RAW_PROBE_OFFSET])
    logs = _spectra(probes, count)
    lines = _band_lines(probes, logs, count)
    drifting = [
        (probe, line)
        for probe, bands in zip(probes, lines, strict=True)
        for line in bands
        if line.prominence >= PROMINENT and line.loss >= LOSS_TO_FOLLOW
    ]
    best, sharpest = None, _sharpness(logs, lines, count) + MIN_SHARPENING
    for probe, line in sorted(drifting, key=lambda found: -found[1].prominence)[:MAX_TRIALS]:
        if (warp := _follow(probe, count, line.centre_bin)) is not None:
            steadied = np.stack([resample(each, count, warp) for each in probes])
            steadied_logs = _spectra(steadied, count)
            if (sharpness := _sharpness(steadied_logs + RESAMPLING_LOSS, lines, count)) > sharpest:
                best, sharpest = (warp, steadied, steadied_logs), sharpness
    if best is None:
        return Tracking(None, logs[1], _is_smeared(lines[0]), unsteady=False)
    warp, steadied, logs = best
    spans = np.diff(warp[: count // KNOT_SAMPLES : SWING_KNOTS])
    unsteady = int(np.ptp(spans)) > SWING_KNOTS * UNSTEADY_SWING_Q8
    return Tracking(warp, logs[1], _is_smeared(_band_lines(steadied[:1], logs[:1], count)[0]), unsteady)


def resample(samples: NDArray[np.int16], count: int, warp: Warp) -> NDArray[np.int16]:
    """At even steps of the shaft, by straight lines between samples. The first `count` samples are real.

    The result is a quarter smaller, so that a stretch which is read more slowly cannot overflow an FFT.
    """
    per_knot = len(samples) // KNOTS
    steps = np.arange(per_knot) * np.diff(warp)[:, None]
    positions_q8 = (
        ((warp[:-1, None] * per_knot + steps) // KNOT_SAMPLES).ravel().clip(0, ((count - 1) << 8) - 1)
    )
    before, after = (samples[(positions_q8 >> 8) + step].astype(np.int64) for step in (0, 1))
    return (3 * ((before << 8) + (after - before) * (positions_q8 & 255)) >> 10).astype(np.int16)


def _spectra(samples: NDArray[np.int16], count: int) -> NDArray[np.int32]:
    return eighths(log2_power(fft_q15.real_fft(samples, count)))


def _window_gain(count: int) -> int:
    """How much higher a steady line stands in the whole window's spectrum than in a segment's."""
    halvings = len(radix4.stage_lengths(PROBE_SAMPLES // 2)) - len(radix4.stage_lengths(SEGMENT_SAMPLES // 2))
    return (int(log2_q8(count)) >> (EIGHTHS_SHIFT - 1)) - 16 * (SEGMENT_SAMPLES.bit_length() - 1 + halvings)


def _band_peak(logs: NDArray[np.int32], first: int) -> int:
    scale = PROBE_SAMPLES // SEGMENT_SAMPLES
    return int(logs[scale * first - scale // 2 : 2 * scale * first].max())


def _band_lines(probes: NDArray[np.int16], logs: NDArray[np.int32], count: int) -> list[list[BandLine]]:
    segment_count = count // SEGMENT_SAMPLES
    segments = probes[:, : segment_count * SEGMENT_SAMPLES].reshape(len(probes), segment_count, -1)
    lines: list[list[BandLine]] = [[] for _ in probes]
    for found, whole, short in zip(lines, logs, _spectra(segments, SEGMENT_SAMPLES), strict=True):
        for first in BANDS:
            band, around = short[:, first : 2 * first], short[:, max(first - 4, 2) : 2 * first + 8]
            peak = sorted(band.max(axis=1).tolist())[segment_count // 3]
            centre = first + sorted(band.argmax(axis=1).tolist())[segment_count // 2]
            floor = int(around.sum()) // around.size
            loss = peak + _window_gain(count) - _band_peak(whole, first)
            found.append(BandLine(peak - floor, loss, centre * PROBE_SAMPLES // SEGMENT_SAMPLES, floor))
    return lines


def _sharpness(logs: NDArray[np.int32], lines: list[list[BandLine]], count: int) -> int:
    """The window's floor is reckoned from the segments', since noise gains half as much as a line does."""
    return sum(
        max(_band_peak(whole, first) - line.floor, NOISE_PEAK + (_window_gain(count) - 16) // 2)
        for whole, bands in zip(logs, lines, strict=True)
        for first, line in zip(BANDS, bands, strict=True)
    )


def _is_smeared(bands: list[BandLine]) -> bool:
    losses = [line.loss for line in bands if line.prominence >= SMEARED_PROMINENT]
    return 2 * sum(loss >= SMEARED_LOSS for loss in losses) > len(losses)


def _follow(probe: NDArray[np.int16], count: int, centre_bin: int) -> Warp | None:
    """The warp that holds one line steady. The line is found twice, the second time from its mean rate."""
    knots = count // KNOT_SAMPLES
    centred = probe[:count].astype(np.int64) - int(probe[:count].sum(dtype=np.int32)) // count
    rate_q16 = centre_bin * 65_536 // PROBE_SAMPLES
    for _ in range(2):
        steps_q16 = _phase_steps_q16(centred[: knots * KNOT_SAMPLES], rate_q16)
        mean_step_q16 = int(steps_q16.sum()) // (knots - 1)
        rate_q16 = max(rate_q16 + mean_step_q16 // KNOT_SAMPLES, LOWEST_RATE_Q16)
    # A step's share of a turn over the turns a sample is how far the shaft gains on the clock, in samples.
    gains_q8 = ((steps_q16 - mean_step_q16) << 8) // rate_q16
    padded = np.concatenate([gains_q8[:1], gains_q8, gains_q8[-1:]])
    gains_q8 = (padded[:-2] + 2 * gains_q8 + padded[2:] + 2) >> 2
    if np.abs(gains_q8).max() > MAX_STEP_Q8:
        return None
    # The phases lie midway between knots, so each gain belongs to a knot, and the ends copy their neighbours.
    gains_q8 = gains_q8[np.clip(np.arange(KNOTS + 1) - 1, 0, knots - 2)]
    warp = np.zeros(KNOTS + 1, np.int64)
    for knot in range(KNOTS):
        nearest = min((int(warp[knot]) >> 8) // KNOT_SAMPLES, KNOTS - 1)
        past_q8 = min(
            int(warp[knot]) + (KNOT_SAMPLES << 7) - (nearest * KNOT_SAMPLES << 8), KNOT_SAMPLES << 8
        )
        here, there = gains_q8[nearest : nearest + 2].tolist()
        gain_q8 = here + (there - here) * past_q8 // (KNOT_SAMPLES << 8)
        warp[knot + 1] = warp[knot] + (KNOT_SAMPLES << 8) ** 2 // ((KNOT_SAMPLES << 8) + gain_q8)
    return warp


def _phase_steps_q16(centred: NDArray[np.int64], rate_q16: int) -> NDArray[np.int64]:
    """How far the line gains on `rate_q16` turns a sample, from each knot to the next, in turns."""
    phases = (np.arange(len(centred)) * rate_q16 >> 16 - OSCILLATOR_BITS) % len(OSCILLATOR)
    oscillator = np.stack([OSCILLATOR.astype(np.int16), OSCILLATOR >> 16])[:, phases]
    mixed = (centred * oscillator >> 12).reshape(2, -1, MIXED_SAMPLES).sum(axis=2)
    half = TRIANGLE_WIDTH // ((rate_q16 * PROBE_SAMPLES >> 16) + TRIANGLE_EXTRA_BINS)
    triangle = half - np.abs(np.arange(-half, half + 1))
    per_knot = KNOT_SAMPLES // MIXED_SAMPLES
    real, imaginary = (np.convolve(part, triangle)[half + per_knot // 2 :: per_knot] for part in mixed)
    knots = len(centred) // KNOT_SAMPLES
    return np.diff(_angles_q16(real[:knots], imaginary[:knots])).astype(np.int16).astype(np.int64)


def _angles_q16(real: NDArray[np.int64], imaginary: NDArray[np.int64]) -> NDArray[np.int64]:
    """In turns, within 5 degrees: the way round a diamond stands in for the way round the circle."""
    quarter_q16 = (np.abs(imaginary) << 14) // np.maximum(np.abs(real) + np.abs(imaginary), 1)
    half_q16 = np.where(real < 0, (1 << 15) - quarter_q16, quarter_q16)
    return np.where(imaginary < 0, -half_q16, half_q16)


def tracking_tables() -> Tables:
    return {
        **macros("TB_TRACKING", globals()),
        "TB_TRACKING_BANDS": len(BANDS),
        "tb_tracking_bands": np.array(BANDS, np.uint8),
        "tb_tracking_oscillator": OSCILLATOR,
    }
