"""Base-2 logarithms from a count of leading zeros and one small table."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

FRACTION_BITS = 8
MANTISSA_BITS = 7
# In eighths of an octave, any logarithm fits a byte.
EIGHTHS_SHIFT = FRACTION_BITS - 3

# No larger than the F407's flash data cache, which holds 128 bytes.
_STEPS = 1 << MANTISSA_BITS
MANTISSA_LOG2 = np.rint(np.log2(1 + (np.arange(_STEPS) + 0.5) / _STEPS) * 2**FRACTION_BITS).astype(np.uint8)


def log2_q8(values: ArrayLike) -> NDArray[np.int32]:
    """256 * log2 of integers from 1 to 2**32 - 1, within 2."""
    # A double holds such an integer exactly: its top bits are the leading one's place and what follows it.
    top = (np.asarray(values, np.float64).view(np.int64) >> (52 - MANTISSA_BITS)).astype(np.int32)
    return (((top >> MANTISSA_BITS) - 1023) << FRACTION_BITS) + MANTISSA_LOG2.take(top & (_STEPS - 1))


def log2_power(bins: NDArray[np.int32]) -> NDArray[np.int32]:
    """256 * log2(1 + power) of 16-bit complex bins."""
    return log2_q8(bins[0] * bins[0] + bins[1] * bins[1] + 1)


def log2_wide_q8(values: NDArray[np.int64]) -> NDArray[np.int64]:
    """`log2_q8` of up to 63 bits. Zero counts as one."""
    shifts = np.frexp(values >> 32)[1].astype(np.int64)
    return log2_q8(np.maximum(values >> shifts, 1)) + (shifts << FRACTION_BITS)
