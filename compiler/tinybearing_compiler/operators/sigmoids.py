"""The logistic function and the hyperbolic tangent. Each ignores its output's scale, which TFLite fixes."""

from dataclasses import dataclass, replace

import numpy as np

from tinybearing_compiler.graph.fixed_point import (
    INT32_MAX,
    Int64Array,
    Multiplier,
    as_int64,
    exp_of_negative,
    one_minus_over_one_plus,
    reciprocal_of_one_plus,
    rounding_shift,
)
from tinybearing_compiler.graph.layer import Lookup
from tinybearing_compiler.graph.onnx_lowering import OnnxLowering, QOperator, onnx_rule
from tinybearing_compiler.graph.onnx_values import OnnxNode, OnnxTensor
from tinybearing_compiler.graph.tensor import INT8_MAX, INT8_MIN, Int8Array, saturate
from tinybearing_compiler.graph.tflite_operation import TfliteBuiltin

# The output quantisations that TFLite's int8 specification demands.
PROBABILITY_QUANTIZATION = (1 / 256, INT8_MIN)
TANH_QUANTIZATION = (1 / 128, 0)
# TFLite works these functions out from an input in Q4.27.
INTEGER_BITS = 4


@dataclass(frozen=True, eq=False, kw_only=True)
class Sigmoid(Lookup):
    def curve(self, x: Int64Array) -> Int64Array:
        """The output for an input in Q4.27."""
        raise NotImplementedError

    def function(self, values: Int8Array) -> Int8Array:
        multiplier = Multiplier.of(self.input.scale * 2 ** (31 - INTEGER_BITS))
        radius = ((2**INTEGER_BITS - 1) << (31 - INTEGER_BITS)) // 2.0 ** int(multiplier.shift)
        centred = as_int64(values) - self.input.zero_point
        inside = self.curve(multiplier.apply(centred))
        return saturate(np.select([centred <= -radius, centred >= radius], [INT8_MIN, INT8_MAX], inside))


@dataclass(frozen=True, eq=False, kw_only=True)
class Logistic(Sigmoid):
    TFLITE_BUILTINS = (TfliteBuiltin("LOGISTIC", version=2),)

    def check(self) -> None:
        super().check()
        self.require(self.output.zero_point == INT8_MIN, "its output's zero point must be -128")

    def curve(self, x: Int64Array) -> Int64Array:
        upper_half = reciprocal_of_one_plus(exp_of_negative(-np.abs(x), INTEGER_BITS))
        result = np.select([x > 0, x < 0], [upper_half, INT32_MAX - upper_half], 2**30)
        return rounding_shift(result, 23) + INT8_MIN


@dataclass(frozen=True, eq=False, kw_only=True)
class Tanh(Sigmoid):
    TFLITE_BUILTINS = (TfliteBuiltin("TANH", version=2),)

    def curve(self, x: Int64Array) -> Int64Array:
        # Read with one more integer bit, the same integer is 2x.
        magnitude = one_minus_over_one_plus(exp_of_negative(-np.abs(x), INTEGER_BITS + 1))
        return rounding_shift(np.sign(x) * magnitude, 24)


@onnx_rule("Sigmoid", qoperator=QOperator("QLinearSigmoid", slice(0, 3), output_scale=3))
@onnx_rule("Tanh")
def lower_sigmoid(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    value = lowering.tensor(node)
    kind, quantization = (
        (Tanh, TANH_QUANTIZATION) if node.kind == "Tanh" else (Logistic, PROBABILITY_QUANTIZATION)
    )
    return replace(value, tensor=lowering.emit(kind, node.name, [value.tensor], None, quantization))
