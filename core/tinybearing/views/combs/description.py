"""Describes each comb in each voice, as an analyst would read it: voices x combs x channels.

Heights are in eighths of an octave over the floor. The other channels are scaled to about the same range, by
round figures.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tinybearing.dsp.logarithm import EIGHTHS_SHIFT, log2_q8
from tinybearing.views.combs.search import KINDS, STRAY, Comb, distance_q16, tooth_positions_q16
from tinybearing.views.combs.voices import BLOCK_BINS, VOICES, EnvelopeLines
from tinybearing.views.lines import (
    DEPTH_OFFSET,
    ENVELOPE_BINS,
    ENVELOPE_FLOOR_BINS,
    WINDOW_SAMPLES,
    bins_q16,
    nearest_bin,
    smoothed,
)
from tinybearing.views.view import Tables, macros

HARMONICS = 5
# Half harmonics, shaft sideband and cage sideband of each line that is read. The harmonics come first.
READ_LINES = np.array(
    [
        *((2 * harmonic, 0, 0) for harmonic in range(1, HARMONICS + 1)),
        *((half, side, 0) for half in (2, 4) for side in (-2, -1, 1, 2)),
        *((6, side, 0) for side in (-1, 1)),
        *((half, 0, side) for half in (2, 4) for side in (-1, 1)),
        (1, 0, 0),
    ],
    np.int8,
)
# A line is the highest bin within 0.3 of a bin and 0.2% of where it is due. Dips in the noise say nothing.
REACH_Q16 = 19_661
REACH_SHIFT = 9
LOWEST_LINE = -8
# The first two harmonics are read further: for their depth, for the shaft harmonic that lies nearest, and for
# the mean height within 1.6% and 2 bins, where a ball's smeared line shows.
CLOSE_HARMONICS = 2
BROAD_SHIFT = 6
BROAD_EXTRA_Q16 = 2 << 16
SHAFT_HARMONICS = 3
# Irregular knocks lift the foot of an envelope spectrum. These ranges of 40 Hz blocks are set against the
# last.
FOOT_BLOCKS = np.array([(0, 1), (1, 2), (2, 4), (4, 12)], np.uint8)
# In a forest of lines one may lie anywhere by chance: those over 10.5 dB are counted, up to this order.
FOREST_LINE = 28
FOREST_ORDERS = 16
# A comb with lines between its own is part of a slower one, such as a shaft's. For each ratio of the two
# fundamentals from 2 to 9, these are the slower comb's lines that are read. The last four share a channel.
RIVAL_LINES = np.array(
    [
        (1, 3, 5, 7),
        (1, 2, 4, 5),
        (1, 3, 5, 7),
        (1, 2, 3, 4),
        (1, 5, 7, 11),
        (1, 2, 3, 4),
        (1, 3, 5, 7),
        (1, 2, 4, 5),
    ],
    np.uint8,
)
RIVAL_CHANNELS = 5
# Nearness to a harmonic of the shaft or of the mains is this much, less 32 for each bin between.
ON_HARMONIC = 64
NEARNESS_SHIFT = 11
MAINS_50_HZ_Q16, MAINS_60_HZ_Q16 = bins_q16(3_000_000), bins_q16(3_600_000)
# A voice is dead, and reads 0, if the carpet from its centre upwards lies 60 dB under the highest.
DEAD_DROP = 160
# The carpet is read from 160 Hz to 4.5 kHz, below the edges of recorders' filters.
FIRST_CARPET_BLOCK, END_CARPET_BLOCK = 2, 56
CENTRE_BLOCKS = np.array(
    [min(voice.centre_bin // BLOCK_BINS, END_CARPET_BLOCK - 1) for voice in VOICES], np.uint8
)
COLOUR_BLOCKS = 4

FLAVOUR_CHANNELS = len(READ_LINES) + 3 * CLOSE_HARMONICS + SHAFT_HARMONICS + len(FOOT_BLOCKS) - 1 + 2
CHANNELS = 100
SHAPE = (len(VOICES), len(KINDS), CHANNELS)


@dataclass(frozen=True)
class Spectra:
    """`raw` are the signal's own lines, `counts` the bins' heights, and `carpet` the signal's by block."""

    white: EnvelopeLines
    plain: EnvelopeLines
    raw: NDArray[np.int8]
    counts: NDArray[np.int32]
    carpet: NDArray[np.int64]


@dataclass(frozen=True)
class Setting:
    """What holds for every comb. `speed_error` is how far the shaft lies from the typed speed, in 0.2%."""

    shaft_q16: int
    cage_q16: int
    sample_count: int
    speed_error: int
    speed_is_confirmed: bool
    speed_is_tracked: bool
    has_orders: bool


def live_voices(carpet: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Past a sensor's band lies only rounding noise, and the leakage of the window's ends."""
    limit = carpet[FIRST_CARPET_BLOCK:END_CARPET_BLOCK].max() - DEAD_DROP
    return np.array([carpet[block:END_CARPET_BLOCK].max() > limit for block in CENTRE_BLOCKS.tolist()])


def describe(spectra: Spectra, combs: list[Comb], setting: Setting) -> NDArray[np.int8]:
    frequencies_q2 = np.array([comb.frequency_q2 for comb in combs])
    positions_q16 = tooth_positions_q16(frequencies_q2, READ_LINES, setting.shaft_q16, setting.cage_q16)
    groups = (
        *_flavour(spectra.white, positions_q16, setting.shaft_q16),
        *_flavour(spectra.plain, positions_q16, setting.shaft_q16),
        _colour(spectra.carpet)[:, None],
        peaks(spectra.raw, positions_q16[:, :SHAFT_HARMONICS]),
        _rivals(spectra.counts, frequencies_q2),
        _nearness(positions_q16[:, :SHAFT_HARMONICS], setting.shaft_q16),
        np.maximum(*(_nearness(positions_q16[:, :1], mains) for mains in (MAINS_50_HZ_Q16, MAINS_60_HZ_Q16))),
        np.array([_place(comb, setting.shaft_q16) for comb in combs]),
        peaks(spectra.raw, setting.shaft_q16 * np.arange(1, SHAFT_HARMONICS + 1)),
        _context(setting),
    )
    values, first = np.empty(SHAPE, np.int64), 0
    for group in groups:
        values[..., first : first + group.shape[-1]] = group
        first += group.shape[-1]
    assert first == CHANNELS
    return values.clip(-128, 127).astype(np.int8)


def peaks(lines: NDArray[np.int8], positions_q16: NDArray[np.int64]) -> NDArray[np.int8]:
    """Of each spectrum in `lines`, whose last bin stands for all past its end."""
    reach_q16 = REACH_Q16 + (np.abs(positions_q16) >> REACH_SHIFT)
    first, last = (nearest_bin(positions_q16 + side * reach_q16, lines.shape[-1] - 1) for side in (-1, 1))
    bins = np.minimum(first[..., None] + np.arange((last - first).max() + 1), last[..., None])
    return np.maximum(lines.take(bins, axis=-1).max(axis=-1), LOWEST_LINE)


def _flavour(
    envelopes: EnvelopeLines, positions_q16: NDArray[np.int64], shaft_q16: int
) -> list[NDArray[np.integer]]:
    lines, close_q16 = envelopes.lines, positions_q16[:, :CLOSE_HARMONICS]
    heights = peaks(lines, positions_q16)
    blocks = nearest_bin(close_q16, ENVELOPE_BINS - 1) // ENVELOPE_FLOOR_BINS
    floors = smoothed(envelopes.means)[:, blocks] + envelopes.depth_offsets[:, None, None]
    depths = 2 * np.maximum(heights[..., :CLOSE_HARMONICS] + floors + DEPTH_OFFSET, 0)

    nearest_q16 = np.maximum((close_q16 + shaft_q16 // 2) // shaft_q16, 1) * shaft_q16
    neighbours = np.maximum(lines[:, nearest_bin(nearest_q16, ENVELOPE_BINS)], LOWEST_LINE)

    reach_q16 = BROAD_EXTRA_Q16 + (close_q16 >> BROAD_SHIFT)
    first, end = (nearest_bin(close_q16 + side * reach_q16, ENVELOPE_BINS) for side in (-1, 1))
    sums = np.zeros((len(lines), end.max() + 1), np.int32)
    np.cumsum(np.maximum(lines[:, : end.max()], 0), axis=1, out=sums[:, 1:])
    broad = 4 * (sums[:, end] - sums[:, first]) // np.maximum(end - first, 1)

    levels = np.stack(
        [4 * envelopes.means[:, a:b].sum(axis=1) // (b - a) for a, b in FOOT_BLOCKS.tolist()], axis=1
    )
    forest = lines[:, : min(FOREST_ORDERS * shaft_q16 >> 16, ENVELOPE_BINS) // 4 * 4]
    crowding = 3 * (log2_q8(1 + (forest > FOREST_LINE).sum(axis=1)) >> 6)
    of_voice = [
        peaks(lines, shaft_q16 * np.arange(1, SHAFT_HARMONICS + 1)),
        levels[:, :-1] - levels[:, -1:],
        np.stack([forest.max(axis=1), crowding], axis=1),
    ]
    return [heights, depths, neighbours, broad, *(group[:, None] for group in of_voice)]


def _colour(carpet: NDArray[np.int64]) -> NDArray[np.int64]:
    """Each voice's carpet over the lowest and under the highest: impacts ring, and interference is white."""
    used = carpet[FIRST_CARPET_BLOCK:END_CARPET_BLOCK]
    quads = used[: len(used) // 4 * 4].reshape(-1, 4).sum(axis=1) >> 2
    levels = np.array(
        [
            carpet[block - COLOUR_BLOCKS : min(block + COLOUR_BLOCKS, END_CARPET_BLOCK)].max()
            for block in CENTRE_BLOCKS.tolist()
        ]
    )
    return np.stack(
        [levels - quads.min(), 32 + (levels - used.max() >> 1), 16 * np.arange(len(VOICES)) - 32], axis=1
    )


def _rivals(counts: NDArray[np.int32], frequencies_q2: NDArray[np.int64]) -> NDArray[np.int64]:
    slower_q16 = (frequencies_q2[:, None] << 14) // np.arange(2, 2 + len(RIVAL_LINES))
    scores = (
        counts[nearest_bin(slower_q16[..., None] * RIVAL_LINES.astype(np.int64), ENVELOPE_BINS)].sum(axis=2)
        >> 1
    )
    return np.column_stack([scores[:, : RIVAL_CHANNELS - 1], scores[:, RIVAL_CHANNELS - 1 :].max(axis=1)])


def _nearness(positions_q16: NDArray[np.int64], period_q16: int) -> NDArray[np.int64]:
    return np.maximum(ON_HARMONIC - (distance_q16(positions_q16, period_q16) >> NEARNESS_SHIFT), 0)


def _place(comb: Comb, shaft_q16: int) -> list[int]:
    """How far from the middle of its range it lies, how wide that is, its order, and its kind."""
    width_q2, sum_q2 = comb.high_q2 - comb.low_q2 + 1, comb.high_q2 + comb.low_q2
    width, total, frequency, shaft = log2_q8([width_q2, sum_q2, comb.frequency_q2 << 14, shaft_q16]).tolist()
    off_centre = 0 if comb.kind == STRAY else 48 * abs(2 * comb.frequency_q2 - sum_q2) // width_q2
    kinds = (64 * (comb.kind == kind) for kind in range(STRAY + 1))
    return [off_centre, 80 + (width - total >> 4), (3 * (frequency - shaft) >> EIGHTHS_SHIFT) - 32, *kinds]


def _context(setting: Setting) -> NDArray[np.int64]:
    """Noise peaks grow with the speed and with a short window."""
    speed = (int(log2_q8(setting.shaft_q16)) >> 4) - 16 * 19
    shortness = (WINDOW_SAMPLES - setting.sample_count) >> 7
    flags = setting.speed_is_confirmed, setting.speed_is_tracked, setting.has_orders
    return np.array([speed, shortness, setting.speed_error, *(48 * flag for flag in flags)])


def description_tables() -> Tables:
    return {
        "tb_combs_read_lines": READ_LINES,
        "tb_combs_foot_blocks": FOOT_BLOCKS,
        "tb_combs_rival_lines": RIVAL_LINES,
        "tb_combs_centre_blocks": CENTRE_BLOCKS,
        "TB_COMBS_READ_LINES": len(READ_LINES),
        "TB_COMBS_FEET": len(FOOT_BLOCKS) - 1,
        "TB_COMBS_RIVALS": len(RIVAL_LINES),
        **macros("TB_COMBS", globals()),
    }
