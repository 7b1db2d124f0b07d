"""The logistic function and the hyperbolic tangent. Each ignores its output's scale, which TFLite fixes."""

from dataclasses import dataclass

import numpy as np

from tinybearing_compiler.graph.fixed_exponential import (
    exp_of_negative,
    one_minus_over_one_plus,
    reciprocal_of_one_plus,
)
from tinybearing_compiler.graph.fixed_point import INT32_MAX, Multiplier, Wide, rounding_shift, widen
from tinybearing_compiler.graph.layer import Lookup
from tinybearing_compiler.graph.tensor import INT8_MAX, INT8_MIN, Int8Array, saturate

PROBABILITY_QUANTIZATION = (1 / 256, INT8_MIN)
TANH_QUANTIZATION = (1 / 128, 0)
INTEGER_BITS = 4


@dataclass(frozen=True, eq=False, kw_only=True)
class Sigmoid(Lookup):
    def curve(self, x: Wide) -> Wide:
        """The output for an input in Q4.27."""
        raise NotImplementedError

    def function(self, values: Int8Array) -> Int8Array:
        multiplier = Multiplier.of(self.input.scale * 2 ** (31 - INTEGER_BITS))
        radius = ((2**INTEGER_BITS - 1) << (31 - INTEGER_BITS)) // 2.0 ** int(multiplier.shift)
        centred = widen(values) - self.input.zero_point
        inside = self.curve(multiplier.apply(centred))
        return saturate(np.select([centred <= -radius, centred >= radius], [INT8_MIN, INT8_MAX], inside))


@dataclass(frozen=True, eq=False, kw_only=True)
class Logistic(Sigmoid):
    TFLITE_CODES = ("LOGISTIC",)

    def check(self) -> None:
        super().check()
        self.require(self.output.zero_point == INT8_MIN, "its output's zero point must be -128")

    def curve(self, x: Wide) -> Wide:
        upper_half = reciprocal_of_one_plus(exp_of_negative(-np.abs(x), INTEGER_BITS))
        result = np.select([x > 0, x < 0], [upper_half, INT32_MAX - upper_half], 2**30)
        return rounding_shift(result, 23) + INT8_MIN


@dataclass(frozen=True, eq=False, kw_only=True)
class Tanh(Sigmoid):
    TFLITE_CODES = ("TANH",)

    def curve(self, x: Wide) -> Wide:
        # Read with one more integer bit, the same integer is 2x.
        size = one_minus_over_one_plus(exp_of_negative(-np.abs(x), INTEGER_BITS + 1))
        return rounding_shift(np.sign(x) * size, 24)
