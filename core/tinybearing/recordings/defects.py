"""Faults of the measurement itself, which show only in the samples as they were recorded."""

import numpy as np

from tinybearing.recordings.recording import Samples

# A few clipped peaks leave the fault's rhythm intact; this share of them does not.
CLIPPED_SHARE = 0.01
# A working sensor's own noise moves its converter many times within this.
FLAT_SECONDS = 0.1

# Round figures: the fewest equal extremes that are no accident, a 12-bit histogram, and how many of the
# values next to an extreme it must outnumber.
_MIN_CLIPPED_SAMPLES = 8
_HISTOGRAM_LEVELS = 4096
_NEIGHBOUR_LEVELS = 4


def has_flat_stretch(samples: Samples, sample_rate_hz: float) -> bool:
    """Whether the signal stands still in any slice of `FLAT_SECONDS`."""
    length = min(len(samples), round(FLAT_SECONDS * sample_rate_hz))
    slices = samples[: len(samples) // length * length].reshape(-1, length)
    return bool(np.any(slices.min(axis=1) == slices.max(axis=1)))


def clipped_count(samples: Samples) -> int:
    """How many samples sit on a rail, with no knowledge of the recorder's range.

    A rail is an extreme value that is more common than the next few values together. That is true
    neither of coarsely quantised noise nor of the crests of a pure tone.
    """
    low, high = samples.min(), samples.max()
    at_rails = np.count_nonzero(samples == low), np.count_nonzero(samples == high)
    if low == high or max(at_rails) < _MIN_CLIPPED_SAMPLES:
        return 0
    counts = np.bincount(np.rint((samples - low) / (high - low) * _HISTOGRAM_LEVELS).astype(np.intp))
    between = counts[counts > 0][1:-1]
    if 0 < len(between) < 2 * _NEIGHBOUR_LEVELS:
        return 0  # A machine at rest, moving the converter by a few steps.
    neighbours = between[:_NEIGHBOUR_LEVELS].sum(), between[-_NEIGHBOUR_LEVELS:].sum()
    return sum(
        int(count)
        for count, beside in zip(at_rails, neighbours, strict=True)
        if count >= _MIN_CLIPPED_SAMPLES and count > beside
    )
