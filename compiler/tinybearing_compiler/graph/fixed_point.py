"""TFLite's 32-bit fixed-point arithmetic, carried in int64 arrays.

It holds the rescaling that most operators end in, and the exponential and reciprocal behind the logistic
function, tanh and softmax. Each rounds exactly as TFLite Micro's does.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

INT32_MIN, INT32_MAX = -(2**31), 2**31 - 1

# The largest left shift of a Multiplier that TFLite's 32-bit arithmetic can apply.
MAX_SHIFT = 30
# Iterations of Newton's method in the reciprocal, as in TFLite, whose bits it must give.
NEWTON_STEPS = 3

Int64Array = NDArray[np.int64]


def as_int64(values: ArrayLike) -> Int64Array:
    return np.asarray(values, np.int64)


def high_product(a: ArrayLike, b: ArrayLike) -> Int64Array:
    """`a * b / 2**31`, with halves rounded up."""
    return np.minimum((as_int64(a) * as_int64(b) + 2**30) >> 31, INT32_MAX)


def rounding_shift(values: ArrayLike, bits: ArrayLike) -> Int64Array:
    """`values / 2**bits`, with halves rounded away from zero."""
    wide, count = as_int64(values), as_int64(bits)
    half = (1 << count) >> 1
    return (wide + half - ((wide < 0) & (count > 0))) >> count


def saturating_shift_left(values: ArrayLike, bits: int) -> Int64Array:
    return np.clip(as_int64(values) << bits, INT32_MIN, INT32_MAX)


@dataclass(frozen=True, eq=False)
class Multiplier:
    """The factor `mantissa * 2**(shift - 31)`: one for a tensor (0-d arrays), or one for each channel.

    The mantissa is under 2**31, and the shift at least -31.
    """

    mantissa: Int64Array
    shift: Int64Array

    @classmethod
    def of(cls, real: ArrayLike) -> "Multiplier":
        fraction, exponent = np.frexp(np.asarray(real, np.float64))
        mantissa = as_int64(np.floor(fraction * 2**31 + 0.5))
        carried = mantissa == 2**31
        mantissa, shift = mantissa >> carried, as_int64(exponent) + carried
        underflows = shift < -31
        return cls(np.where(underflows, 0, mantissa), np.where(underflows, 0, shift))

    def apply(self, values: ArrayLike) -> Int64Array:
        """Rounds twice, as TFLite Micro and CMSIS-NN do, and wraps at 32 bits as they do."""
        shifted = (as_int64(values) << np.maximum(self.shift, 0)).astype(np.int32)
        return rounding_shift(high_product(shifted, self.mantissa), np.maximum(-self.shift, 0))


def _fixed(real: float, fraction_bits: int = 31) -> int:
    return round(real * 2**fraction_bits)


def exp_of_negative(values: Int64Array, integer_bits: int) -> Int64Array:
    """e**x in Q0.31, for x <= 0 with `integer_bits` bits before the point."""
    fraction_bits = 31 - integer_bits
    quarter = 1 << (fraction_bits - 2)
    last_quarter = (values & (quarter - 1)) - quarter
    result = _exp_of_last_quarter(saturating_shift_left(last_quarter, integer_bits))
    whole_quarters = last_quarter - values
    for power in range(-2, integer_bits):
        present = (whole_quarters >> (fraction_bits + power)) & 1
        result = np.where(present, high_product(result, _fixed(math.exp(-(2.0**power)))), result)
    return np.where(values == 0, INT32_MAX, result)


def _exp_of_last_quarter(values: Int64Array) -> Int64Array:
    """Four terms of Taylor's series around -1/8, for x in [-1/4, 0)."""
    x = values + _fixed(1 / 8)
    square = high_product(x, x)
    cube, fourth = high_product(square, x), high_product(square, square)
    higher_terms = rounding_shift(high_product(rounding_shift(fourth, 2) + cube, _fixed(1 / 3)) + square, 1)
    centre = _fixed(math.exp(-1 / 8))
    return centre + high_product(centre, x + higher_terms)


def reciprocal_of_one_plus(values: Int64Array) -> Int64Array:
    """1 / (1 + x) for x in [0, 1), both in Q0.31."""
    return saturating_shift_left(_two_over_one_plus(values), 1)


def one_minus_over_one_plus(values: Int64Array) -> Int64Array:
    """(1 - x) / (1 + x) for x in [0, 1), both in Q0.31."""
    return saturating_shift_left(_two_over_one_plus(values) - _fixed(1, 29), 2)


def _two_over_one_plus(values: Int64Array) -> Int64Array:
    """2 / (1 + x) in Q2.29, by Newton's method."""
    half_denominator = (values + INT32_MAX + 1) >> 1
    estimate = _fixed(48 / 17, 29) + high_product(half_denominator, _fixed(-32 / 17, 29))
    for _ in range(NEWTON_STEPS):
        error = _fixed(1, 29) - high_product(half_denominator, estimate)
        estimate = estimate + saturating_shift_left(high_product(estimate, error), 2)
    return estimate
