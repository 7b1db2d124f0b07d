"""Finds the ten combs that a fault is likeliest to be: near each expected frequency, and anywhere else.

A comb is a fundamental with its harmonics and sidebands. Each kind of defect has a range of orders: its slip
where the bearing is known, the plausible numbers of balls where only its size is, and else all that real
bearings have. Frequencies here are in quarters of a bin.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tinybearing.machine import ESTIMATED_CAGE_RANGE_Q16, ESTIMATED_MAX_BSF_Q16, LOWEST_STRIKE_ORDER, Machine
from tinybearing.views.lines import ENVELOPE_BINS, HIGHEST_STRIKE_BIN, nearest_bin, strike_orders_q16
from tinybearing.views.view import Tables, macros

OUTER, INNER, BALL, CAGE, STRAY = range(5)
# Each race and the balls get two combs, since the best is often a shaft harmonic beside the fault's own line.
KINDS = (OUTER, OUTER, INNER, INNER, BALL, BALL, CAGE, STRAY, STRAY, STRAY)

# For each kind, the teeth that its comb is scored on: half harmonics, shaft and cage sidebands, and a weight.
TEETH = np.array(
    [
        [(2, 0, 0, 4), (4, 0, 0, 3), (6, 0, 0, 2), (8, 0, 0, 1), *[(0, 0, 0, 0)] * 5],
        [
            (2, 0, 0, 4),
            (4, 0, 0, 3),
            (6, 0, 0, 1),
            *((2, side, 0, 1) for side in (-2, -1, 1, 2)),
            (4, -1, 0, 1),
            (4, 1, 0, 1),
        ],
        [
            (2, 0, 0, 4),
            (4, 0, 0, 3),
            (6, 0, 0, 1),
            (1, 0, 0, 1),
            *((half, 0, side, 1) for half in (2, 4) for side in (-1, 1)),
            (0, 0, 0, 0),
        ],
        [(2, 0, 0, 4), (4, 0, 0, 3), (6, 0, 0, 2), (8, 0, 0, 1), *[(0, 0, 0, 0)] * 5],
        [
            (2, 0, 0, 4),
            (4, 0, 0, 3),
            (6, 0, 0, 1),
            (8, 0, 0, 1),
            (2, -1, 0, 1),
            (2, 1, 0, 1),
            *[(0, 0, 0, 0)] * 3,
        ],
    ],
    np.int8,
)

# A bin counts for its highest line from 7.5 dB, and for the whitened voices' mean from 3 dB, which lifts a
# faint line that they all share. Both are capped, so that no one tone outvotes a comb.
HIGHEST_THRESHOLD, HIGHEST_CAP = 20, 48
SHARED_THRESHOLD, SHARED_CAP = 8, 32
# A range wider than this many bins is searched only where a fundamental stands this high, which is quicker.
NARROW_BINS = 100
WIDE_THRESHOLD = 8
# The ends of a range cost this much, so that an empty one gives its middle.
EDGE_COST = 8


def _q16(values: object) -> NDArray[np.int64]:
    return np.rint(np.array(values, float) * 2**16).astype(np.int64)


# The ends of each kind's range, over its nominal order. Races slip by up to 3%, and balls and cages by 5%.
SLIP_Q16 = _q16([(0.968, 1.032), (0.968, 1.032), (0.952, 1.048), (0.952, 1.048)])
# With only a size, a race's nominal order is that of balls which fill the pitch circle. They fill 0.56 to
# 0.61 of it in the sizes whose geometry is published, and a ball's size is itself a guess.
ESTIMATED_Q16 = _q16([(0.49, 0.72), (0.49, 0.72), (0.88, 1.12), (0.94, 1.06)])
PI_Q16 = int(_q16(np.pi))
# With no bearing: the orders of 6 to 25 rolling elements, and a middling cage.
ANY_ORDERS_Q16 = _q16([(LOWEST_STRIKE_ORDER, 12), (3.9, 15), (3.2, 10), (0.35, 0.46)])
ANY_CAGE_Q16 = int(_q16(0.395))
# Slower trains are shafts and belts. A fault lies above this order even if the typed speed is twice too high.
LOWEST_STRAY_Q16 = int(_q16(1.3))
LOWEST_STRAY_BIN = 12
# In Q16 bins: a second comb lies this far from the first, and either kind this far from a shaft harmonic.
APART_Q16 = int(_q16(0.9))
OFF_SHAFT_Q16 = int(_q16(0.45))
STRAY_OFF_SHAFT_Q16 = int(_q16(0.7))


class Comb(NamedTuple):
    """`low_q2` and `high_q2` are the ends of the range that it was found in."""

    kind: int
    frequency_q2: int
    low_q2: int
    high_q2: int


def heights(highest: NDArray[np.int8], white: NDArray[np.int8]) -> NDArray[np.int32]:
    """How much each bin counts towards a comb. The narrow voices have half the say in the mean."""
    first, second, third, fourth, fifth = white.astype(np.int32)
    shared = ((((first + fifth) >> 1) + third >> 1) + ((second + fourth) >> 1)) >> 1
    over = np.clip(highest.astype(np.int32) - HIGHEST_THRESHOLD, 0, HIGHEST_CAP)
    return over + np.clip(shared - SHARED_THRESHOLD, 0, SHARED_CAP)


def cage_order_q16(machine: Machine) -> int:
    return machine.ftf_q16 if machine.has_orders or machine.is_estimated else ANY_CAGE_Q16


def order_ranges_q16(machine: Machine) -> NDArray[np.int64]:
    """The lowest and highest order of each kind of defect."""
    if machine.has_orders:
        return strike_orders_q16(machine)[:, None] * SLIP_Q16 >> 16
    if not machine.is_estimated:
        return ANY_ORDERS_Q16
    most_balls_q16 = (PI_Q16 << 16) // ((1 << 16) - 2 * machine.ftf_q16)
    nominal_q16 = strike_orders_q16(machine)
    nominal_q16[:BALL] = np.array([machine.ftf_q16, (1 << 16) - machine.ftf_q16]) * most_balls_q16 >> 16
    return nominal_q16[:, None] * ESTIMATED_Q16 >> 16


def tooth_positions_q16(
    frequencies_q2: NDArray[np.int64], teeth: NDArray[np.int8], shaft_q16: int, cage_q16: int
) -> NDArray[np.int64]:
    halves, shaft_sides, cage_sides = teeth.T[:3].astype(np.int64)
    return (frequencies_q2[:, None] << 13) * halves + shaft_sides * shaft_q16 + cage_sides * cage_q16


def distance_q16(position_q16: NDArray[np.int64] | int, period_q16: int) -> NDArray[np.int64]:
    """To the nearest whole multiple of the period."""
    past_q16 = np.mod(position_q16, period_q16)
    return np.minimum(past_q16, period_q16 - past_q16)


def find_combs(counts: NDArray[np.int32], machine: Machine, shaft_q16: int) -> list[Comb]:
    """One for each of `KINDS`. `counts` are the bins' `heights`."""
    cage_q16 = cage_order_q16(machine) * shaft_q16 >> 16
    ranges_q2 = _ranges_q2(order_ranges_q16(machine), shaft_q16)
    combs = []
    for kind, (low_q2, high_q2) in enumerate(ranges_q2):
        found_q2, scores = _scored(counts, kind, low_q2, high_q2, shaft_q16, cage_q16)
        best_q2 = _best(found_q2, scores, (low_q2 + high_q2) // 2)
        combs.append(Comb(kind, best_q2, low_q2, high_q2))
        if kind != CAGE:
            if machine.is_estimated:
                # An estimate can be wrong, and so can the size, so the second comb may be any bearing's.
                low_q2, high_q2 = _ranges_q2(ANY_ORDERS_Q16, shaft_q16)[kind]
                found_q2, scores = _scored(counts, kind, low_q2, high_q2, shaft_q16, cage_q16)
            other = (np.abs(found_q2 - best_q2) << 14 > APART_Q16) & (
                distance_q16(found_q2 << 14, shaft_q16) > OFF_SHAFT_Q16
            )
            combs.append(Comb(kind, _best(found_q2[other], scores[other], best_q2), low_q2, high_q2))

    low_q2, high_q2 = max(LOWEST_STRAY_Q16 * shaft_q16 >> 30, 4 * LOWEST_STRAY_BIN), 4 * HIGHEST_STRIKE_BIN
    found_q2, scores = _scored(counts, STRAY, low_q2, high_q2, shaft_q16, cage_q16)
    free = np.ones(len(found_q2), bool)
    for first_q2, last_q2 in ranges_q2[:CAGE] if machine.has_orders else ():
        free &= (found_q2 < first_q2) | (found_q2 > last_q2)
    # The second is no shaft harmonic, which the first often is. None is a harmonic of one before it.
    off_shaft = distance_q16(found_q2 << 14, shaft_q16) > STRAY_OFF_SHAFT_Q16
    for allowed in (True, off_shaft, True):
        best_q2 = _best(found_q2[free & allowed], scores[free & allowed], high_q2)
        combs.append(Comb(STRAY, best_q2, low_q2, high_q2))
        free &= distance_q16(found_q2, best_q2) > 4 + (found_q2 >> 8)
    return combs


def _ranges_q2(orders_q16: NDArray[np.int64], shaft_q16: int) -> list[list[int]]:
    return (orders_q16 * shaft_q16 + (1 << 29) >> 30).clip(1, 4 * HIGHEST_STRIKE_BIN).tolist()


def _scored(
    counts: NDArray[np.int32], kind: int, low_q2: int, high_q2: int, shaft_q16: int, cage_q16: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The best fundamental within each bin of a range, and its comb's score."""
    bins = np.arange((low_q2 + 2) >> 2, ((high_q2 + 2) >> 2) + 1)
    if len(bins) > NARROW_BINS:
        bins = bins[counts[bins] >= WIDE_THRESHOLD]
    # A tie goes to the middle of the bin.
    tried_q2 = (4 * bins[:, None] + np.array([0, 1, -1, -2])).clip(low_q2, high_q2)
    positions_q16 = tooth_positions_q16(tried_q2.ravel(), TEETH[kind], shaft_q16, cage_q16)
    scores = (counts[nearest_bin(positions_q16, ENVELOPE_BINS)] @ TEETH[kind, :, 3].astype(np.int64)).reshape(
        -1, 4
    )
    found_q2 = tried_q2[np.arange(len(bins)), scores.argmax(axis=1)]
    edge_costs = EDGE_COST * np.abs(2 * found_q2 - low_q2 - high_q2) // (high_q2 - low_q2 + 1)
    return found_q2, scores.max(axis=1) - edge_costs * (kind != STRAY)


def _best(found_q2: NDArray[np.int64], scores: NDArray[np.int64], otherwise_q2: int) -> int:
    return int(found_q2[scores.argmax()]) if len(scores) else otherwise_q2


def search_tables() -> Tables:
    return {
        "tb_combs_teeth": TEETH,
        "tb_combs_slip_q16": SLIP_Q16.astype(np.int32),
        "tb_combs_estimated_q16": ESTIMATED_Q16.astype(np.int32),
        "tb_combs_any_orders_q16": ANY_ORDERS_Q16.astype(np.int32),
        "TB_COMBS_ESTIMATED_CAGE_LOW_Q16": ESTIMATED_CAGE_RANGE_Q16[0],
        "TB_COMBS_ESTIMATED_CAGE_HIGH_Q16": ESTIMATED_CAGE_RANGE_Q16[1],
        "TB_COMBS_ESTIMATED_MAX_BSF_Q16": ESTIMATED_MAX_BSF_Q16,
        "TB_COMBS_TEETH": TEETH.shape[1],
        "TB_COMBS_COUNT": len(KINDS),
        **macros("TB_COMBS", globals()),
    }
