"""Finds a shaft's speed in a recording that comes with none, where the spectrum leaves no doubt of it.

A shaft shows as a family of harmonics whose first shakes the machine. A damaged bearing has such a family
too, and a fault that was taken for the shaft would read as healthy. So beside strong knocks, only a shaft
that is slower than any bearing's strikes is believed. The thresholds are round figures, tried on the
recordings of docs/accuracy.md.
"""

import logging
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tinybearing.machine import LOWEST_STRIKE_ORDER, MILLI, Machine
from tinybearing.recordings import Recording
from tinybearing.recordings.windowing import resampled
from tinybearing.views.lines import MAX_SPEED_MILLIRPM, MIN_SPEED_MILLIRPM
from tinybearing.views.view import View
from tinybearing.window import SAMPLE_RATE_HZ
from tinybearing_compiler.errors import InputError

log = logging.getLogger(__name__)

SEARCHED_S = 4
# Spectra are padded to this many points, and a floor is the median over this many hertz.
POINTS = 1 << 17
FLOOR_HZ = 10
HARMONICS = np.arange(1, 9)
# Lines count from 9 dB over the floor, and for at most 20 dB more. The shaft's own must stand 15 dB high.
LINE_DB, LINE_CAP_DB, OWN_LINE_DB = 9, 20, 15
# It must be a line's top and not its skirt: this near to the highest level within this many hertz.
PEAK_DB, PEAK_HZ = 1, 0.5
# Its family needs this many dB in all, and this many times those of any speed outside the family.
MIN_SCORE_DB = 30
MIN_LEAD = 1.2
# It may be part of a family that is this many times slower, if the lines between its own have this share.
DIVISORS = np.arange(2, 7)
SLOWER_FAMILY_SHARE = 0.1
# In velocity, no line may stand further over the shaft's than this, and no slower line come as near to it.
VELOCITY_MARGIN_DB = 8
# Knocks are strong if their first three harmonics, so weighted, have this many dB.
KNOCK_WEIGHTS = (1.5, 1.0, 0.7)
STRONG_KNOCKS_DB = 30
ENVELOPE_BAND_HZ = (1000, 4600)
MAINS_HZ = (50, 60, 100)
MAINS_DRIFT_HZ = 0.15

_BIN_HZ = SAMPLE_RATE_HZ / POINTS
_PEAK_BINS = round(PEAK_HZ / _BIN_HZ)
_LOWEST_BIN, _HIGHEST_BIN = (
    round(speed / MILLI / 60 / _BIN_HZ) for speed in (MIN_SPEED_MILLIRPM, MAX_SPEED_MILLIRPM)
)


def completed_machine(view: View, recording: Recording, machine: Machine, last_rpm: float = 0) -> Machine:
    """With a missing speed taken from the recording, or else `last_rpm`. Asks for what is still lacking."""
    if view.needs_bearing and not machine.has_orders:
        wanted = "`rpm` and " * (not machine.speed_millirpm) + "one of `bearing`, `geometry` or `orders`"
        estimated = ", since this bearing's own geometry is not known" * machine.is_estimated
        raise InputError(f"this model reads a bearing's exact fault frequencies: give {wanted}{estimated}")
    if machine.speed_millirpm or not view.needs_speed:
        return machine
    if rpm := find_rpm(resampled(recording, SAMPLE_RATE_HZ, SEARCHED_S)):
        if abs(rpm - last_rpm) > rpm / 20:
            log.warning(
                "%s: taking %.0f rpm from its spectrum; if that is wrong, state the speed",
                recording.name,
                rpm,
            )
    elif not (rpm := last_rpm):
        raise InputError(f"{recording.name}: its spectrum leaves the shaft's speed in doubt: give `rpm`")
    return replace(machine, speed_millirpm=round(rpm * MILLI))


def find_rpm(signal: NDArray[np.floating]) -> float | None:
    """`signal` is at `SAMPLE_RATE_HZ`."""
    if len(signal) < SAMPLE_RATE_HZ or not signal.any():
        return None
    band = np.fft.rfft(signal)[slice(*(hz * len(signal) // SAMPLE_RATE_HZ for hz in ENVELOPE_BAND_HZ))]
    levels_db, own_db = _spectrum_db(signal)
    _, envelope_db = _spectrum_db(np.abs(np.fft.ifft(band, len(signal))))
    shafts, teeth = _families(_HIGHEST_BIN, len(HARMONICS))
    off_mains_hz = np.abs(np.subtract.outer(shafts * _BIN_HZ, MAINS_HZ)).min(axis=1)
    tops_db = sliding_window_view(levels_db, 2 * _PEAK_BINS + 1).max(axis=1)[teeth[:, 0] - _PEAK_BINS]
    is_peak = levels_db[teeth[:, 0]] >= tops_db - PEAK_DB
    is_line = is_peak & (own_db[teeth[:, 0]] >= OWN_LINE_DB) & (off_mains_hz > MAINS_DRIFT_HZ)
    heights_db = np.hstack([own_db[teeth], envelope_db[teeth[:, : len(KNOCK_WEIGHTS)]]])
    scores = np.clip(heights_db - LINE_DB, 0, LINE_CAP_DB).sum(axis=1)
    scores *= is_line & (shafts < _knock_bin(envelope_db) / LOWEST_STRIKE_ORDER)

    # Capped lines tie over their whole width, so their full heights break the tie.
    best = int(np.lexsort((heights_db.sum(axis=1), scores))[-1])
    ratios = shafts / shafts[best]
    in_family = np.abs(ratios / np.maximum(np.rint(ratios), 1) - 1) < 0.03
    if scores[best] < max(MIN_SCORE_DB, MIN_LEAD * (scores * ~in_family).max()):
        return None
    for divisor in DIVISORS[shafts[best] / DIVISORS > _LOWEST_BIN]:
        between = np.rint(shafts[best] / divisor * HARMONICS[HARMONICS % divisor > 0]).astype(np.intp)
        if np.clip(own_db[between] - LINE_DB, 0, LINE_CAP_DB).sum() >= SLOWER_FAMILY_SHARE * scores[best]:
            return None
    velocity_db = levels_db[teeth[:, 0]] - 20 * np.log10(shafts)
    margins_db = np.where(ratios < 0.9, -VELOCITY_MARGIN_DB, VELOCITY_MARGIN_DB)
    is_outdone = (is_line & (velocity_db > velocity_db[best] + margins_db)).any()
    return None if is_outdone else float(shafts[best] * _BIN_HZ * 60)


def _families(end_bin: int, harmonics: int) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Fundamentals in steps so fine that the last harmonic tries every bin, and their harmonics' bins."""
    fundamentals = np.arange(_LOWEST_BIN, end_bin, 1 / harmonics)
    return fundamentals, np.rint(np.outer(fundamentals, HARMONICS[:harmonics])).astype(np.intp)


def _knock_bin(envelope_db: NDArray[np.float64]) -> float:
    """The rate of the strongest knocks, or infinity if there are none that are strong."""
    rates, teeth = _families(len(envelope_db) // len(KNOCK_WEIGHTS) - 1, len(KNOCK_WEIGHTS))
    heights_db = np.maximum(envelope_db[teeth] - LINE_DB, 0)
    scores = heights_db @ KNOCK_WEIGHTS * (heights_db[:, 0] > 0)
    # The strongest may be a harmonic of slower ones.
    times = rates[scores.argmax()] / rates
    is_fundamental = (np.abs(times - np.rint(times)) < 0.01) & (times > 0.5) & (times < 3.5)
    return float(rates[is_fundamental & (scores >= STRONG_KNOCKS_DB)].min(initial=np.inf))


def _spectrum_db(signal: NDArray[np.floating]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """As far as the last harmonic of the fastest shaft: its levels, and their heights over the floor."""
    floor_bins = round(FLOOR_HZ / _BIN_HZ)
    count = (len(HARMONICS) * _HIGHEST_BIN // floor_bins + 1) * floor_bins
    spectrum = np.fft.rfft((signal - signal.mean()) * np.hanning(len(signal)), POINTS)[:count]
    levels_db = 20 * np.log10(np.abs(spectrum) + 1e-30)
    floors_db = np.median(levels_db.reshape(-1, floor_bins), axis=1)
    return levels_db, levels_db - np.interp(
        np.arange(count) / floor_bins - 0.5, np.arange(len(floors_db)), floors_db
    )
