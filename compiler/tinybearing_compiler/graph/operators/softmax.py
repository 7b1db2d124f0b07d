"""Softmax over the last axis."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tinybearing_compiler.graph.fixed_exponential import exp_of_negative, reciprocal_of_one_plus
from tinybearing_compiler.graph.fixed_point import (
    INT32_MAX,
    Multiplier,
    Wide,
    high_product,
    rounding_shift,
    widen,
)
from tinybearing_compiler.graph.layer import Layer
from tinybearing_compiler.graph.operation import Operation
from tinybearing_compiler.graph.operators.sigmoids import PROBABILITY_QUANTIZATION
from tinybearing_compiler.graph.tensor import INT8_MIN, Int8Array, saturate

INTEGER_BITS = 5
SUM_INTEGER_BITS = 12


@dataclass(frozen=True, eq=False, kw_only=True)
class Softmax(Layer):
    TFLITE_CODES = ("SOFTMAX",)

    beta: float = 1.0

    @cached_property
    def multiplier(self) -> Multiplier:
        """Takes an input's distance under its row's largest to Q5.26."""
        return Multiplier.of(min(self.beta * self.input.scale * 2 ** (31 - INTEGER_BITS), INT32_MAX))

    @property
    def largest_distance(self) -> int:
        """An input further than this under its row's largest counts as zero."""
        return ((2**INTEGER_BITS - 1) << (31 - INTEGER_BITS)) >> int(self.multiplier.shift)

    @cached_property
    def exponentials(self) -> Wide:
        """In Q0.31, for each distance from 0 to 255."""
        distances = widen(np.arange(256))
        values = exp_of_negative(self.multiplier.apply(-distances), INTEGER_BITS)
        return np.where(distances <= self.largest_distance, values, 0)

    def check(self) -> None:
        shape = self.input.shape
        self.require_shape(shape)
        self.require(shape and shape[-1] < 2**SUM_INTEGER_BITS, "its rows must hold 1 to 4,095 values")
        self.require(self.beta > 0 and self.multiplier.shift > 0, "its input's scale is too small")
        self.require(
            self.output.quantization == PROBABILITY_QUANTIZATION,
            "its output needs a scale of 1/256 and a zero point of -128",
        )

    def run(self, *values: Int8Array) -> Int8Array:
        rows = widen(values[0])
        exponentials = self.exponentials[rows.max(-1, keepdims=True) - rows]
        total = rounding_shift(exponentials, SUM_INTEGER_BITS).sum(-1, keepdims=True)
        leading_zeros = 32 - widen(np.frexp(total)[1])
        reciprocal = reciprocal_of_one_plus((total << leading_zeros) - 2**31)
        shares = rounding_shift(high_product(reciprocal, exponentials), SUM_INTEGER_BITS - leading_zeros + 23)
        return saturate(shares + INT8_MIN)

    @classmethod
    def tflite_fields(cls, operation: Operation) -> dict[str, Any]:
        return {"beta": operation.options["Beta"]}

    def to_tflite(self) -> Operation:
        return Operation("SOFTMAX", self.inputs, self.output, {"Beta": self.beta})
