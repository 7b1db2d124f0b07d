"""Replaces TFLite's two roundings by one multiply and one shift, where that gives the same bits.

As a function of the accumulator, requantisation is a staircase of at most 255 steps. Any line whose floor
rises at the same accumulators is equal to it. Such a line almost always exists after a ReLU, which hides the
rounding of negative numbers.
"""

from dataclasses import dataclass

import numpy as np

from tinybearing_compiler.graph.fixed_point import Int64Array, Multiplier

# An accumulator may arrive shifted 8 bits left. A larger shift or intercept could then overflow a word.
_MAX_SHIFT, _MAX_INTERCEPT = 14, 1 << 22
_WORD = 1 << 32
# The largest offset that is tried for a channel's bias. A chosen figure that bounds the time of the search.
MAX_OFFSET = 1 << 21
# Most channels find an offset among the first few, so the search widens in stages.
_OFFSET_SEARCH_SIZES = (1 << 10, 1 << 16, MAX_OFFSET)


@dataclass(frozen=True)
class LinearFit:
    """For each channel, output = ((((accumulator + offset) * slope) >> 32) + intercept) >> shift."""

    offsets: Int64Array
    slopes: Int64Array
    intercepts: Int64Array
    shift: int


def fit_linear(
    multiplier: Multiplier, lowest: Int64Array, highest: Int64Array, levels: Int64Array, zero_point: int
) -> LinearFit | None:
    """A line for each channel that reaches each of the output `levels` exactly where the reference does.

    `lowest` and `highest` bound each channel's accumulator, and lie within 2**30 of zero.
    """
    shifts = -multiplier.shift
    if shifts.min() < 1 or multiplier.mantissa.min() < 1:
        return None
    shift = min(int(shifts.min()) - 1, _MAX_SHIFT)
    fits = []
    for mantissa, right, low, high in zip(multiplier.mantissa, shifts, lowest, highest, strict=True):
        thresholds = _thresholds(int(mantissa), int(right), levels - zero_point)
        slope = int(mantissa) >> int(right - 1 - shift)
        slopes = (slope, min(slope + 1, 2**31 - 1))
        attempts = (_fit(each, thresholds, levels << (32 + shift), int(low), int(high)) for each in slopes)
        fit = next(filter(None, attempts), None)
        if fit is None:
            return None
        fits.append(fit)
    offsets, fitted_slopes, intercepts = np.array(fits, np.int64).T
    return (
        LinearFit(offsets, fitted_slopes, intercepts, shift)
        if np.abs(intercepts).max() < _MAX_INTERCEPT
        else None
    )


def _thresholds(mantissa: int, right_shift: int, levels: Int64Array) -> Int64Array:
    """The smallest accumulator that the reference scales to each of `levels` or more."""
    halves_below = (levels << right_shift) - (1 << (right_shift - 1))
    products = np.clip(halves_below + (levels <= 0), -(2**31), 2**31)
    return -((2**30 - (products << 31)) // mantissa)


def _fit(
    slope: int, thresholds: Int64Array, heights: Int64Array, low: int, high: int
) -> tuple[int, int, int] | None:
    """The offset, slope and intercept of a line that first reaches each height at its threshold."""
    reached, missed = thresholds <= high, thresholds > low
    floors = heights[reached] - np.maximum(thresholds[reached], low) * slope
    ceilings = heights[missed] - np.minimum(thresholds[missed] - 1, high) * slope
    start = int(floors.max()) if floors.size else int(ceilings.min(initial=0)) - _WORD
    stop = int(ceilings.min()) if ceilings.size else start + _WORD
    if start >= stop:
        return None
    # The intercept moves the line only by multiples of 2**32. An offset to the bias supplies the remainder.
    for count in _OFFSET_SEARCH_SIZES:
        hits = np.flatnonzero((np.arange(count) * slope - start) & (_WORD - 1) < stop - start)
        if hits.size:
            offset = int(hits[0])
            return offset, slope, -((offset * slope - start) // _WORD)
    return None
