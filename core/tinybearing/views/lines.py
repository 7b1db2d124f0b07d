"""What the views of fault orders share: their window, and spectra as lines over their own floor.

A line's height is in eighths of an octave of power, which is 0.376 dB. A position is in bins of 0.625 Hz.
"""

import numpy as np
from numpy.typing import NDArray

from tinybearing.dsp import logarithm
from tinybearing.machine import Machine
from tinybearing.views.view import Tables, macros
from tinybearing.window import SAMPLE_RATE_HZ

WINDOW_SAMPLES = 16_384
MIN_SAMPLES = SAMPLE_RATE_HZ
TAPER_SAMPLES = 256
# Envelope spectra reach 1,280 Hz, and the signal's own lines are read to 640 Hz.
ENVELOPE_BINS = 2048
RAW_BINS = 1024
# A floor is the mean of this many bins: wide enough that a ball defect's smeared line is not its own floor.
ENVELOPE_FLOOR_BINS = 64
# Each voice's centre and standard deviation in bins, and its length: 0.5, 1.4, 2.7, 4.0 and 4.5 kHz. Wide
# voices hear sharp impacts best. The top one is narrow, since an early defect often shows only up there.
VOICE_SHAPES = ((816, 328, 2048), (2288, 736, 4096), (4256, 950, 4096), (6384, 1016, 4096), (7200, 492, 2048))

# Noise stands this 13 dB over its floor in about one bin of 70,000.
CLEAR_LINE = 35
# A depth of modulation is kept in sixteenths of an octave, from 0 at 6% to 63 at 96%.
DEPTH_OFFSET = 64
DEPTH_PERCENT = np.rint(100 * 2 ** (np.arange(-DEPTH_OFFSET, 0) / 16)).astype(np.uint8)

MILLIHERTZ_PER_BIN = 1000 * SAMPLE_RATE_HZ // WINDOW_SAMPLES
BINS_PER_MILLIRPM_Q32 = round(2**32 * WINDOW_SAMPLES / (SAMPLE_RATE_HZ * 60_000))
# 300 to 6,000 rpm, with room for a tachometer's reading of either end.
MIN_SPEED_MILLIRPM = 275_000
MAX_SPEED_MILLIRPM = 6_500_000
# Both race lines must lie in the envelope spectrum, clear of its first bins and of its end.
LOWEST_RACE_BIN = 12
HIGHEST_STRIKE_BIN = ENVELOPE_BINS - 64


def bins_q16(speed_millirpm: int) -> int:
    return (speed_millirpm * BINS_PER_MILLIRPM_Q32) >> 16


def strike_orders_q16(machine: Machine) -> NDArray[np.int64]:
    """How often a turn each kind of defect strikes: outer, inner, ball, cage."""
    return np.array([machine.bpfo_q16, machine.bpfi_q16, 2 * machine.bsf_q16, machine.ftf_q16], np.int64)


def can_resolve_speed(machine: Machine, sample_count: int) -> bool:
    return sample_count >= MIN_SAMPLES and MIN_SPEED_MILLIRPM <= machine.speed_millirpm <= MAX_SPEED_MILLIRPM


def can_resolve(machine: Machine, sample_count: int) -> bool:
    """Whether the window shows all of a known bearing's fault frequencies."""
    if not (machine.configured and can_resolve_speed(machine, sample_count)):
        return False
    strike_bins = (strike_orders_q16(machine) * bins_q16(machine.speed_millirpm)) >> 32
    return bool(strike_bins[:2].min() >= LOWEST_RACE_BIN and strike_bins.max() < HIGHEST_STRIKE_BIN)


def can_search(machine: Machine, sample_count: int) -> bool:
    """As `can_resolve` for a known bearing. With no orders to show, the speed alone decides."""
    return (can_resolve if machine.has_orders else can_resolve_speed)(machine, sample_count)


def nearest_bin(position_q16: NDArray[np.int64], last_bin: int) -> NDArray[np.int64]:
    return np.minimum(np.maximum((position_q16 + (1 << 15)) >> 16, 0), last_bin)


def eighths(log2_q8: NDArray[np.int32]) -> NDArray[np.int32]:
    """A spectrum's logarithms as bytes. Bin 0 is empty, so it copies bin 1."""
    logs = log2_q8 >> logarithm.EIGHTHS_SHIFT
    logs[..., 0] = logs[..., 1]
    return logs


def smoothed(means: NDArray[np.int32]) -> NDArray[np.int32]:
    """Each block's floor: its mean, with half as much of each neighbour's."""
    padded = np.concatenate([means[..., :1], means, means[..., -1:]], axis=-1)
    return (padded[..., :-2] + 2 * means + padded[..., 2:]) >> 2


def over_floor(logs: NDArray[np.int32], block_bins: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The lines of a spectrum in `eighths`, and each block's mean."""
    blocks = logs.reshape(*logs.shape[:-1], -1, block_bins)
    means = blocks.sum(axis=-1, dtype=np.int32) // block_bins
    return np.clip(blocks - smoothed(means)[..., None], -128, 127).reshape(logs.shape), means


def shared_tables() -> Tables:
    return {
        **macros("TB_LINES", globals()),
        "tb_lines_depth_percent": DEPTH_PERCENT,
        "TB_LINES_VOICES": len(VOICE_SHAPES),
        "TB_LINES_MAX_POINTS": max(points for _, _, points in VOICE_SHAPES),
        "tb_lines_points": np.array([points for _, _, points in VOICE_SHAPES], np.uint16),
    }
