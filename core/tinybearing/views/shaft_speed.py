"""Finds the true shaft speed near the typed one, from its harmonics and from any fault's."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tinybearing.machine import Machine
from tinybearing.views.lines import ENVELOPE_BINS, RAW_BINS, bins_q16, nearest_bin, strike_orders_q16
from tinybearing.views.view import Tables, macros

# Candidates lie a thousandth of the typed speed apart.
STEPS_PER_UNIT = 1000
SEARCH_STEPS = 90
SLIP_STEPS = 30

# A line counts from a little over the noise, and only so far, so that no one tone outvotes a comb.
RAW_THRESHOLD = 12
ENVELOPE_THRESHOLD = 18
LINE_CAP = 64

RAW_WEIGHTS = np.array([6, 4, 3, 3, 2, 2, 2, 2, 1, 1], np.uint8)
ENVELOPE_WEIGHTS = np.array([4, 4, 3, 3, 2, 2], np.uint8)
FAULT_WEIGHTS = np.array([4, 4, 4], np.uint8)

# What a step costs a candidate: of slip, and away from the typed speed, up to `TYPED_TRUST_STEPS`.
SLIP_STEP_COST = 4
TYPED_STEP_COST = 2
TYPED_TRUST_STEPS = 40

# A speed is measured if it has a line of its own, and this many in all among its first harmonics, in the
# signal's spectrum and its envelopes'. Noise reaches either height in about one bin of a thousand.
CONFIRMING_LINES = 3
CONFIRMING_HARMONICS = 8
CONFIRMING_RAW_LINE = 29
CONFIRMING_ENVELOPE_LINE = 33
CONFIRMING_REACH_Q16 = 1 << 14
# A best speed further out than this is only the nearest to one that lies past the end of the search.
INSIDE_STEPS = SEARCH_STEPS - 2


def find_speed_millirpm(raw_lines: NDArray[np.int8], highest: NDArray[np.int8], machine: Machine) -> int:
    """A fault's comb settles the speed only to within slip; the shaft's own harmonics then place it.

    `highest` has the highest of the envelope spectra's lines in each bin. Both end in a bin of 0.
    """
    raw = np.clip(raw_lines.astype(np.int32) - RAW_THRESHOLD, 0, LINE_CAP)
    envelope = np.clip(highest.astype(np.int32) - ENVELOPE_THRESHOLD, 0, LINE_CAP)
    typed_q16 = bins_q16(machine.speed_millirpm)
    steps = np.arange(-SEARCH_STEPS - SLIP_STEPS, SEARCH_STEPS + SLIP_STEPS + 1)
    searched = steps[SLIP_STEPS:-SLIP_STEPS]

    def comb(
        heights: NDArray[np.int32], last_bin: int, first_q16: int, weights: NDArray[np.uint8], at: np.ndarray
    ) -> NDArray[np.int64]:
        fundamentals_q16 = first_q16 + at * (first_q16 // STEPS_PER_UNIT)
        harmonics_q16 = fundamentals_q16[:, None] * np.arange(1, len(weights) + 1)
        return np.matmul(heights[nearest_bin(harmonics_q16, last_bin)], weights, dtype=np.int64)

    shaft = comb(raw, RAW_BINS, typed_q16, RAW_WEIGHTS, searched)
    shaft += comb(envelope, ENVELOPE_BINS, typed_q16, ENVELOPE_WEIGHTS, searched)
    strikes_q16 = (strike_orders_q16(machine)[:3] * typed_q16) >> 16
    fault = np.max(
        [comb(envelope, ENVELOPE_BINS, first, FAULT_WEIGHTS, steps) for first in strikes_q16], axis=0
    )
    slip_cost = SLIP_STEP_COST * np.abs(np.arange(-SLIP_STEPS, SLIP_STEPS + 1))
    slipped_fault = (sliding_window_view(fault, len(slip_cost)) - slip_cost).max(axis=1)
    score = shaft + slipped_fault - TYPED_STEP_COST * np.minimum(np.abs(searched), TYPED_TRUST_STEPS)
    # A line is several steps wide, so the best score is often a plateau: take its middle.
    first_best = int(score.argmax())
    plateau = int(np.append(score[first_best:] != score[first_best], True).argmax())
    best_step = int(searched[first_best + plateau // 2])
    return machine.speed_millirpm + best_step * (machine.speed_millirpm // STEPS_PER_UNIT)


def has_own_lines(raw_lines: NDArray[np.int8], highest: NDArray[np.int8], shaft_millirpm: int) -> bool:
    """Whether the shaft's own lines confirm a speed. The search always ends somewhere, even in silence."""
    positions_q16 = bins_q16(shaft_millirpm) * np.arange(1, CONFIRMING_HARMONICS + 1)
    either_side_q16 = positions_q16[:, None] + np.array([-1, 1]) * CONFIRMING_REACH_Q16
    raw = raw_lines[nearest_bin(either_side_q16, RAW_BINS)].max(axis=1) >= CONFIRMING_RAW_LINE
    envelope = highest[nearest_bin(either_side_q16, ENVELOPE_BINS)].max(axis=1) >= CONFIRMING_ENVELOPE_LINE
    lines = raw.astype(int) + envelope
    return bool(lines[0] and lines.sum() >= CONFIRMING_LINES)


def measured_millirpm(found_millirpm: int, typed_millirpm: int, is_confirmed: bool) -> int:
    """0 unless the speed that was found may be called measured. `is_confirmed` is from `has_own_lines`."""
    is_inside = abs(found_millirpm - typed_millirpm) <= INSIDE_STEPS * (typed_millirpm // STEPS_PER_UNIT)
    return found_millirpm if is_confirmed and is_inside else 0


def speed_tables() -> Tables:
    return {
        **macros("TB_SPEED", globals()),
        "tb_speed_raw_weights": RAW_WEIGHTS,
        "tb_speed_envelope_weights": ENVELOPE_WEIGHTS,
        "tb_speed_fault_weights": FAULT_WEIGHTS,
    }
