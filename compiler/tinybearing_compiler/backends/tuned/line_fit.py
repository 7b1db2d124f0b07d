"""Replaces TFLite's two roundings by one multiply and one shift, where that gives the same bits.

Requantisation is a staircase of at most 255 steps. Any line whose floor climbs at the same sums is equal to
it. Such a line almost always exists after a ReLU, where the rounding of negative numbers does not show.
"""

from dataclasses import dataclass

import numpy as np

from tinybearing_compiler.graph.fixed_point import Multiplier, Wide

# With the 8 bits by which a sum may be raised, larger ones could overflow a word.
_MAX_SHIFT, _MAX_INTERCEPT = 14, 1 << 22
_WORD = 1 << 32
MAX_OFFSET = 1 << 21
# Most channels find an offset among the first few.
_SEARCHES = (1 << 10, 1 << 16, MAX_OFFSET)


@dataclass(frozen=True)
class Lines:
    """For each channel, output = ((((sum + offset) * slope) >> 32) + intercept) >> shift."""

    offsets: Wide
    slopes: Wide
    intercepts: Wide
    shift: int


def fit_lines(
    multiplier: Multiplier, lowest: Wide, highest: Wide, levels: Wide, zero_point: int
) -> Lines | None:
    """Lines that reach each of the output `levels` exactly where the reference does.

    `lowest` and `highest` bound each channel's sums, and lie within 2**30 of zero.
    """
    shifts = -multiplier.shift
    if shifts.min() < 1 or multiplier.mantissa.min() < 1:
        return None
    shift = min(int(shifts.min()) - 1, _MAX_SHIFT)
    fits = []
    for mantissa, right, low, high in zip(multiplier.mantissa, shifts, lowest, highest, strict=True):
        firsts = _first_sums(int(mantissa), int(right), levels - zero_point)
        slope = int(mantissa) >> int(right - 1 - shift)
        slopes = (slope, min(slope + 1, 2**31 - 1))
        attempts = (_fit(each, firsts, levels << (32 + shift), int(low), int(high)) for each in slopes)
        fit = next(filter(None, attempts), None)
        if fit is None:
            return None
        fits.append(fit)
    offsets, fitted_slopes, intercepts = np.array(fits, np.int64).T
    return (
        Lines(offsets, fitted_slopes, intercepts, shift)
        if np.abs(intercepts).max() < _MAX_INTERCEPT
        else None
    )


def _first_sums(mantissa: int, right_shift: int, steps: Wide) -> Wide:
    """The smallest sum that the reference scales to each of `steps` or more."""
    products = np.clip((steps << right_shift) - (1 << (right_shift - 1)) + (steps <= 0), -(2**31), 2**31)
    return -((2**30 - (products << 31)) // mantissa)


def _fit(slope: int, firsts: Wide, heights: Wide, low: int, high: int) -> tuple[int, int, int] | None:
    """The line must be at or above each height from its first sum on, and below it before."""
    reached, missed = firsts <= high, firsts > low
    floors = heights[reached] - np.maximum(firsts[reached], low) * slope
    ceilings = heights[missed] - np.minimum(firsts[missed] - 1, high) * slope
    start = int(floors.max()) if floors.size else int(ceilings.min(initial=0)) - _WORD
    stop = int(ceilings.min()) if ceilings.size else start + _WORD
    if start >= stop:
        return None
    # The intercept moves the line by whole words only. Moving the bias supplies the fraction.
    for count in _SEARCHES:
        hits = np.flatnonzero((np.arange(count) * slope - start) & (_WORD - 1) < stop - start)
        if hits.size:
            offset = int(hits[0])
            return offset, slope, -((offset * slope - start) // _WORD)
    return None
