"""One stretch of samples as the device sees it: the unit of judging and of parity."""

import struct
from dataclasses import dataclass
from enum import IntFlag

import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE_HZ = 10_240


class WindowFlags(IntFlag):
    """What was seen of the raw signal, since resampling and scaling would hide it."""

    NONE = 0
    SCALE_IS_G = 1
    CLIPPED = 2
    FLAT = 4
    GAP = 8


@dataclass(frozen=True)
class Window:
    """`samples * scale` is the signal: in g with `SCALE_IS_G`, else in the recording's own unit.

    `scale` is exactly a float32, as it travels to the device. A short recording gives fewer
    samples than the view's `window_samples`; the spectrum pads them.
    """

    samples: NDArray[np.int16]
    scale: float
    flags: WindowFlags = WindowFlags.NONE
    start_s: float = 0.0


_MANTISSA_BITS = 23
_KEPT_BITS = 39
_UINT32_MAX = 2**32 - 1


def split_scale(scale: float) -> tuple[int, int]:
    """A 24-bit mantissa and a power of two. Zero passes for the smallest normal number."""
    (bits,) = struct.unpack("<I", struct.pack("<f", scale))
    one = 1 << _MANTISSA_BITS
    return bits % one + one, (bits >> _MANTISSA_BITS & 0xFF) - 127 - _MANTISSA_BITS


def scaled(value: int, exponent: int, scale: float) -> int:
    """`value * 2**exponent * scale`, rounded down, saturating at 32 bits."""
    mantissa, power = split_scale(scale)
    dropped = max(value.bit_length() - _KEPT_BITS, 0)
    product, shift = (value >> dropped) * mantissa, exponent + power + dropped
    return min(product << shift if shift > 0 else product >> -shift, _UINT32_MAX)
