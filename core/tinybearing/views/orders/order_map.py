"""Reads the envelope spectra where each kind of defect would put its lines.

The map is voices x slips x channels. Along the slip axis every fault frequency is stretched by a few
per cent, so at one place on it all of a defect's harmonics and sidebands line up.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tinybearing.dsp.logarithm import FRACTION_BITS, log2_q8
from tinybearing.machine import Machine
from tinybearing.views.lines import ENVELOPE_BINS, WINDOW_SAMPLES, bins_q16, nearest_bin, strike_orders_q16
from tinybearing.views.orders.spectra import VOICES, LineSpectra
from tinybearing.views.view import Tables


class Family(IntEnum):
    OUTER = 0
    INNER = 1
    BALL = 2
    CAGE = 3


class OrderLine(NamedTuple):
    """At `half_harmonics / 2` times the family's rate, plus whole shaft and cage rates."""

    family: Family
    half_harmonics: int
    shaft_sideband: int = 0
    cage_sideband: int = 0


# The lines that a shaft harmonic most often imitates come first.
SUSPECT_LINES = (
    *(OrderLine(Family.OUTER, half) for half in (2, 4, 6)),
    *(OrderLine(Family.INNER, half) for half in (2, 4)),
    OrderLine(Family.BALL, 2),
)
LINES = (
    *SUSPECT_LINES,
    OrderLine(Family.OUTER, 8),
    *(OrderLine(Family.OUTER, half, side) for half in (2, 4) for side in (-1, 1)),
    *(OrderLine(Family.INNER, half, side) for half in (2, 4) for side in (-2, -1, 1, 2)),
    *(OrderLine(Family.INNER, 6, side) for side in (-1, 0, 1)),
    *(OrderLine(Family.BALL, half) for half in (1, 3, 4, 6)),
    *(OrderLine(Family.BALL, half, 0, side) for half in (2, 4) for side in (-1, 1)),
    *(OrderLine(Family.CAGE, half) for half in (2, 4, 6, 8)),
)
LINE_TABLE = np.array(LINES, np.int8)

SLIPS = 16
# By family. Balls and cages wander further from their kinematic speed than the race lines do.
SLIP_CELL_Q16 = np.rint(np.array([0.004, 0.004, 0.006, 0.006]) * 2**16).astype(np.int16)
# Dips in the noise say nothing.
LOWEST_LINE = -8

# A suspect line on a shaft harmonic reads this, and 16 less for each bin that it lies away.
ON_HARMONIC = 48
NEARNESS_SHIFT = 12
SHAFT_HARMONICS = 6

# Irregular knocks lift the foot of an envelope spectrum. These ranges of blocks (40 Hz each) are set
# against the reference range; each has a power of two of them.
FOOT_BLOCKS = np.array([(0, 1), (1, 2), (2, 4)], np.uint8)
REFERENCE_BLOCKS = (4, 12)
FOOT_GAIN = 4

# Speed, shortness and slip: noise peaks grow with the first two, and far slips are less likely.
CONTEXT_CHANNELS = 3
# The speed has sixteen steps an octave, from 0 at 300 rpm.
SPEED_SHIFT = FRACTION_BITS - 4
SPEED_OFFSET = 16 * 19
SHORTNESS_SHIFT = 7
SLIP_GAIN = 3
CHANNELS = len(LINES) + len(SUSPECT_LINES) + SHAFT_HARMONICS + len(FOOT_BLOCKS) + CONTEXT_CHANNELS
SHAPE = (len(VOICES), SLIPS, CHANNELS)


def order_map(
    lines: LineSpectra, machine: Machine, shaft_millirpm: int, sample_count: int
) -> NDArray[np.int8]:
    shaft_q16 = bins_q16(shaft_millirpm)
    edges_q16 = _cell_edges_q16(machine, shaft_q16)
    groups = (
        _peaks(lines, edges_q16),
        _nearness_to_shaft_harmonics(edges_q16[: len(SUSPECT_LINES)], shaft_q16)[None],
        _shaft_harmonics(lines, shaft_q16)[:, None],
        _feet(lines)[:, None],
        _context(shaft_q16, sample_count)[None],
    )
    whole = np.concatenate([np.broadcast_to(g, (*SHAPE[:2], g.shape[-1])) for g in groups], axis=-1)
    return np.clip(whole, -128, 127).astype(np.int8)


def _cell_edges_q16(machine: Machine, shaft_q16: int) -> NDArray[np.int64]:
    """LineSpectra x (`SLIPS` + 1), in bins. Slip stretches all but the shaft's sidebands."""
    rates_q16 = (strike_orders_q16(machine) * shaft_q16) >> 16
    family, half_harmonics, shaft_sideband, cage_sideband = LINE_TABLE.T.astype(np.int64)
    slipping_q16 = ((rates_q16[family] * half_harmonics) >> 1) + cage_sideband * rates_q16[Family.CAGE]
    cell_q16 = (np.abs(slipping_q16) * SLIP_CELL_Q16[family]) >> 16
    centre_q16 = slipping_q16 + shaft_sideband * shaft_q16
    return centre_q16[:, None] + cell_q16[:, None] * (np.arange(SLIPS + 1) - SLIPS // 2)


def _peaks(lines: LineSpectra, edges_q16: NDArray[np.int64]) -> NDArray[np.int8]:
    """The highest bin in each cell, both edges included."""
    edges = nearest_bin(edges_q16, ENVELOPE_BINS).T
    widest = int((edges[1:] - edges[:-1]).max())
    bins = np.minimum(edges[:-1] + np.arange(widest + 1)[:, None, None], edges[1:])
    return np.maximum(lines.envelopes.take(bins, axis=1).max(axis=1), LOWEST_LINE)


def _nearness_to_shaft_harmonics(edges_q16: NDArray[np.int64], shaft_q16: int) -> NDArray[np.int64]:
    past_q16 = ((edges_q16[:, :-1] + edges_q16[:, 1:]) >> 1) % shaft_q16
    distance_q16 = np.minimum(past_q16, shaft_q16 - past_q16)
    return np.maximum(ON_HARMONIC - (distance_q16 >> NEARNESS_SHIFT), 0).T


def _shaft_harmonics(lines: LineSpectra, shaft_q16: int) -> NDArray[np.int8]:
    bins = nearest_bin(shaft_q16 * np.arange(1, SHAFT_HARMONICS + 1), ENVELOPE_BINS - 1)
    return lines.envelopes.take(bins + np.array([[-1], [0], [1]]), axis=1).max(axis=1)


def _feet(lines: LineSpectra) -> NDArray[np.int64]:
    def level(first: int, end: int) -> NDArray[np.int64]:
        return FOOT_GAIN * lines.block_means[:, first:end].sum(axis=1) // (end - first)

    return np.stack([level(*blocks) - level(*REFERENCE_BLOCKS) for blocks in FOOT_BLOCKS.tolist()], axis=1)


def _context(shaft_q16: int, sample_count: int) -> NDArray[np.int64]:
    speed = (int(log2_q8(shaft_q16)) >> SPEED_SHIFT) - SPEED_OFFSET
    shortness = (WINDOW_SAMPLES - sample_count) >> SHORTNESS_SHIFT
    slip = SLIP_GAIN * np.abs(2 * np.arange(SLIPS) + 1 - SLIPS)
    return np.stack(np.broadcast_arrays(speed, shortness, slip), axis=1)


def map_tables() -> Tables:
    return {
        "TB_ORDERS_LINES": len(LINES),
        "TB_ORDERS_SUSPECT_LINES": len(SUSPECT_LINES),
        "TB_ORDERS_SLIPS": SLIPS,
        "TB_ORDERS_LOWEST_LINE": LOWEST_LINE,
        "TB_ORDERS_ON_HARMONIC": ON_HARMONIC,
        "TB_ORDERS_NEARNESS_SHIFT": NEARNESS_SHIFT,
        "TB_ORDERS_SHAFT_HARMONICS": SHAFT_HARMONICS,
        "TB_ORDERS_FEET": len(FOOT_BLOCKS),
        "TB_ORDERS_FOOT_GAIN": FOOT_GAIN,
        "TB_ORDERS_SPEED_SHIFT": SPEED_SHIFT,
        "TB_ORDERS_SPEED_OFFSET": SPEED_OFFSET,
        "TB_ORDERS_SHORTNESS_SHIFT": SHORTNESS_SHIFT,
        "TB_ORDERS_SLIP_GAIN": SLIP_GAIN,
        "tb_orders_lines": LINE_TABLE,
        "tb_orders_slip_cell_q16": SLIP_CELL_Q16,
        "tb_orders_foot_blocks": FOOT_BLOCKS,
        "tb_orders_reference_blocks": np.array(REFERENCE_BLOCKS, np.uint8),
    }
