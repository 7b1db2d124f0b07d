"""Keeps each bin's phase and drops its size, so that no tone or resonance outweighs the rest."""

import numpy as np
from numpy.typing import NDArray

UNIT = 1 << 14
# The table's steps leave each magnitude within this share of `UNIT`.
UNIT_TOLERANCE = 0.02

# By the top byte of a normalised bin's power, which is 0 for an empty bin and otherwise 16 to 128.
INVERSE_ROOT = np.minimum(np.rint(1024 / np.sqrt(np.arange(129) + 0.5)), 255).astype(np.uint8)


def whiten(bins: NDArray[np.int32]) -> NDArray[np.int16]:
    """The 2 x n bins at magnitude `UNIT`. An empty bin stays empty."""
    edges = bins ^ (bins << 1)
    spare_bits = 32 - np.frexp((edges[0] | edges[1] | 1).view(np.uint32))[1]
    normalised = (bins << spare_bits) >> 16
    power = (normalised * normalised).view(np.uint32)
    return ((normalised * INVERSE_ROOT.take((power[0] + power[1]) >> 24)) >> 8).astype(np.int16)
