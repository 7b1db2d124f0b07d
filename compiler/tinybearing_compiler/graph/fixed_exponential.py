"""The exponential and reciprocal behind TFLite's int8 logistic, tanh and softmax, rounded alike."""

import math

import numpy as np

from tinybearing_compiler.graph.fixed_point import (
    INT32_MAX,
    Wide,
    high_product,
    rounding_shift,
    saturating_shift_left,
)

NEWTON_STEPS = 3


def _fixed(real: float, fraction_bits: int = 31) -> int:
    return round(real * 2**fraction_bits)


def exp_of_negative(values: Wide, integer_bits: int) -> Wide:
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


def _exp_of_last_quarter(values: Wide) -> Wide:
    """Four terms of Taylor's series around -1/8, for x in [-1/4, 0)."""
    x = values + _fixed(1 / 8)
    square = high_product(x, x)
    cube, fourth = high_product(square, x), high_product(square, square)
    higher_terms = rounding_shift(high_product(rounding_shift(fourth, 2) + cube, _fixed(1 / 3)) + square, 1)
    centre = _fixed(math.exp(-1 / 8))
    return centre + high_product(centre, x + higher_terms)


def reciprocal_of_one_plus(values: Wide) -> Wide:
    """1 / (1 + x) for x in [0, 1), both in Q0.31."""
    return saturating_shift_left(_two_over_one_plus(values), 1)


def one_minus_over_one_plus(values: Wide) -> Wide:
    """(1 - x) / (1 + x) for x in [0, 1), both in Q0.31."""
    return saturating_shift_left(_two_over_one_plus(values) - _fixed(1, 29), 2)


def _two_over_one_plus(values: Wide) -> Wide:
    """In Q2.29, by Newton's method."""
    half_denominator = (values + INT32_MAX + 1) >> 1
    estimate = _fixed(48 / 17, 29) + high_product(half_denominator, _fixed(-32 / 17, 29))
    for _ in range(NEWTON_STEPS):
        error = _fixed(1, 29) - high_product(half_denominator, estimate)
        estimate = estimate + saturating_shift_left(high_product(estimate, error), 2)
    return estimate
