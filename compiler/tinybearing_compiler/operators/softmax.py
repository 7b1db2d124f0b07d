"""Softmax over the last axis."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tinybearing_compiler.graph import Layer
from tinybearing_compiler.graph.fixed_point import (
    INT32_MAX,
    Int64Array,
    Multiplier,
    as_int64,
    exp_of_negative,
    high_product,
    reciprocal_of_one_plus,
    rounding_shift,
)
from tinybearing_compiler.graph.onnx_lowering import OnnxLowering, QOperator, onnx_rule
from tinybearing_compiler.graph.onnx_values import OnnxNode, OnnxTensor
from tinybearing_compiler.graph.tensor import INT8_MIN, Int8Array, saturate
from tinybearing_compiler.graph.tflite_operation import TfliteBuiltin, TfliteOperation
from tinybearing_compiler.operators.sigmoids import PROBABILITY_QUANTIZATION
from tinybearing_compiler.operators.transpose import arranged

# As in TFLite, an input's distance below its row's maximum is in Q5.26, and a row's sum in Q12.19.
INTEGER_BITS = 5
SUM_INTEGER_BITS = 12

# Before this opset, ONNX's Softmax runs over its `axis` and all later axes together.
FIRST_OPSET_WITH_ONE_SOFTMAX_AXIS = 13


@dataclass(frozen=True, eq=False, kw_only=True)
class Softmax(Layer):
    TFLITE_BUILTINS = (TfliteBuiltin("SOFTMAX", "SoftmaxOptions", version=2),)

    beta: float = 1.0

    @cached_property
    def multiplier(self) -> Multiplier:
        """Takes an input's distance below its row's maximum to Q5.26."""
        return Multiplier.of(min(self.beta * self.input.scale * 2 ** (31 - INTEGER_BITS), INT32_MAX))

    @property
    def largest_distance(self) -> int:
        """An input further than this below its row's maximum has an exponential of zero."""
        return ((2**INTEGER_BITS - 1) << (31 - INTEGER_BITS)) >> int(self.multiplier.shift)

    @cached_property
    def exponentials(self) -> Int64Array:
        """In Q0.31, for each distance from 0 to 255."""
        distances = as_int64(np.arange(256))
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
        rows = as_int64(values[0])
        exponentials = self.exponentials[rows.max(-1, keepdims=True) - rows]
        total = rounding_shift(exponentials, SUM_INTEGER_BITS).sum(-1, keepdims=True)
        leading_zeros = 32 - as_int64(np.frexp(total)[1])
        reciprocal = reciprocal_of_one_plus((total << leading_zeros) - 2**31)
        probabilities = rounding_shift(
            high_product(reciprocal, exponentials), SUM_INTEGER_BITS - leading_zeros + 23
        )
        return saturate(probabilities + INT8_MIN)

    @classmethod
    def tflite_fields(cls, operation: TfliteOperation) -> dict[str, Any]:
        return {"beta": operation.options["Beta"]}

    @property
    def tflite_options(self) -> dict[str, Any]:
        return {"Beta": self.beta}


@onnx_rule("Softmax", qoperator=QOperator("QLinearSoftmax", slice(0, 3), output_scale=3))
def lower_softmax(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    value = lowering.tensor(node)
    one_axis = node.attributes.get("opset", lowering.opset) >= FIRST_OPSET_WITH_ONE_SOFTMAX_AXIS
    first = range(value.rank)[node.attributes.get("axis", -1 if one_axis else 1)]
    axes = range(first, first + 1 if one_axis else value.rank)
    order = (*(axis for axis in value.order if axis not in axes), *axes)
    length = int(np.prod([value.shape[axis] for axis in axes]))
    rows = arranged(lowering, node.name, value, order, (value.indices.size // length, length))
    output = lowering.emit(Softmax, node.name, [rows], None, PROBABILITY_QUANTIZATION)
    return OnnxTensor.stored_in(output, value.shape, order)
