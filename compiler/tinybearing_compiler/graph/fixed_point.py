"""TFLite's 32-bit fixed-point arithmetic, carried in int64 arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

INT32_MIN, INT32_MAX = -(2**31), 2**31 - 1

Wide = NDArray[np.int64]


def widen(values: ArrayLike) -> Wide:
    return np.asarray(values, np.int64)


def high_product(a: ArrayLike, b: ArrayLike) -> Wide:
    """`a * b / 2**31`, with halves rounded up."""
    return np.minimum((widen(a) * widen(b) + 2**30) >> 31, INT32_MAX)


def rounding_shift(values: ArrayLike, bits: ArrayLike) -> Wide:
    """`values / 2**bits`, with halves rounded away from zero."""
    wide, count = widen(values), widen(bits)
    half = (1 << count) >> 1
    return (wide + half - ((wide < 0) & (count > 0))) >> count


def saturating_shift_left(values: ArrayLike, bits: int) -> Wide:
    return np.clip(widen(values) << bits, INT32_MIN, INT32_MAX)


@dataclass(frozen=True, eq=False)
class Multiplier:
    """The factor `mantissa * 2**(shift - 31)`: one (0-d arrays), or one for each channel.

    The mantissa is under 2**31, and the shift at least -31.
    """

    mantissa: Wide
    shift: Wide

    @classmethod
    def of(cls, real: ArrayLike) -> "Multiplier":
        fraction, exponent = np.frexp(np.asarray(real, np.float64))
        mantissa = widen(np.floor(fraction * 2**31 + 0.5))
        carried = mantissa == 2**31
        mantissa, shift = mantissa >> carried, widen(exponent) + carried
        vanishes = shift < -31
        return cls(np.where(vanishes, 0, mantissa), np.where(vanishes, 0, shift))

    def apply(self, values: ArrayLike) -> Wide:
        """Rounds twice, as TFLite Micro and CMSIS-NN do, and wraps at 32 bits as they do."""
        raised = (widen(values) << np.maximum(self.shift, 0)).astype(np.int32)
        return rounding_shift(high_product(raised, self.mantissa), np.maximum(-self.shift, 0))
