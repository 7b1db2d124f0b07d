"""ReLU and the other piecewise-linear activations, where they are not fused into the layer before."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tinybearing_compiler.graph import Layer, Tensor
from tinybearing_compiler.graph.fixed_point import Multiplier, as_int64
from tinybearing_compiler.graph.layer import Lookup
from tinybearing_compiler.graph.onnx_lowering import CLAMPS, OnnxLowering, QOperator, onnx_rule
from tinybearing_compiler.graph.onnx_values import OnnxConstant, OnnxNode, OnnxOperand, OnnxTensor
from tinybearing_compiler.graph.tensor import Int8Array, quantization_covering, saturate
from tinybearing_compiler.graph.tflite_operation import TfliteBuiltin, TfliteOperation
from tinybearing_compiler.operators.arithmetic import Add, Multiply, emit_arithmetic
from tinybearing_compiler.operators.elementwise import constant_tensor
from tinybearing_compiler.operators.min_max import Maximum, Minimum
from tinybearing_compiler.operators.requantize import Requantize, requantized


@dataclass(frozen=True, eq=False, kw_only=True)
class Relu(Requantize):
    TFLITE_BUILTINS = (TfliteBuiltin("RELU", version=2),)

    def function(self, values: Int8Array) -> Int8Array:
        return saturate(super().function(values), low=self.output.zero_point)


@dataclass(frozen=True, eq=False, kw_only=True)
class LeakyRelu(Relu):
    TFLITE_BUILTINS = (TfliteBuiltin("LEAKY_RELU", "LeakyReluOptions", version=2),)

    alpha: float

    def check(self) -> None:
        super().check()
        self.require(abs(self.alpha) <= 1, "its slope must lie between -1 and 1")

    def function(self, values: Int8Array) -> Int8Array:
        slope = self.input.scale * float(np.float32(self.alpha)) / self.output.scale
        below = Multiplier.of(slope).apply(as_int64(values) - self.input.zero_point) + self.output.zero_point
        return np.where(values < self.input.zero_point, saturate(below), super().function(values))

    @classmethod
    def tflite_fields(cls, operation: TfliteOperation) -> dict[str, Any]:
        return {"alpha": operation.options["Alpha"]}

    @property
    def tflite_options(self) -> dict[str, Any]:
        return {"Alpha": self.alpha}


@dataclass(frozen=True, eq=False, kw_only=True)
class Relu6(Lookup):
    """TFLite Micro clamps at the input's scale and does not rescale, whatever the output's scale says."""

    TFLITE_BUILTINS = (TfliteBuiltin("RELU6", version=2),)

    def function(self, values: Int8Array) -> Int8Array:
        return saturate(values, self.input.zero_point, int(self.input.quantize(6.0)))


@onnx_rule(*CLAMPS, commutes_with_quantization=True)
def lower_clip(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    value, (low, high) = lowering.tensor(node), lowering.clamp_range(node)
    if value.integer_offset is not None:
        zero = value.integer_offset + value.tensor.zero_point
        low, high = (low - zero) * value.tensor.scale, (high - zero) * value.tensor.scale
    elif declared := lowering.declared_quantization(node.outputs[0]):
        value = requantized(lowering, node.name, value, declared)
    return _clamped(lowering, node.name, value, low, high)


@onnx_rule("LeakyRelu", qoperator=QOperator("QLinearLeakyRelu", slice(0, 3), output_scale=3))
def lower_leaky_relu(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    value, alpha = lowering.tensor(node), node.attributes.get("alpha", 0.01)
    low, high = lowering.real_range(value.tensor)
    quantization = lowering.declared_quantization(node.outputs[0]) or quantization_covering(
        low * alpha, max(high, low * alpha)
    )
    return replace(
        value, tensor=lowering.emit(LeakyRelu, node.name, [value.tensor], None, quantization, alpha=alpha)
    )


@onnx_rule("HardSigmoid")
def lower_hard_sigmoid(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    """TFLite has no such operator, so this is (x + beta / alpha) * alpha, clamped. Only the sum rounds."""
    alpha, beta = node.attributes.get("alpha", 0.2), node.attributes.get("beta", 0.5)
    scale, zero_point = lowering.declared_quantization(node.outputs[0]) or quantization_covering(0, 1)
    shift: list[OnnxOperand] = [lowering.tensor(node), OnnxConstant(np.array(beta / alpha))]
    shifted = emit_arithmetic(
        lowering, f"{node.name}/shift", Add, shift, quantization=(scale / alpha, zero_point)
    )
    ramp = emit_arithmetic(
        lowering, node.name, Multiply, [shifted, OnnxConstant(np.array(alpha))], "", (scale, zero_point)
    )
    return _clamped(lowering, node.name, ramp, 0, 1)


def _clamped(lowering: OnnxLowering, name: str, value: OnnxTensor, low: float, high: float) -> OnnxTensor:
    """Emits a clamp only at an end that saturation or a fused activation does not already enforce."""
    tensor = value.tensor
    least, greatest = lowering.integer_range(tensor)

    def limited(kind: type[Layer], limit: float) -> Tensor:
        constant = constant_tensor(name, OnnxConstant(np.array([limit])), tensor.quantization)
        return lowering.emit(kind, name, [tensor, constant])

    if tensor.quantize(low) > least:
        tensor = lowering.emit(Relu, name, [tensor]) if low == 0 else limited(Maximum, low)
    if tensor.quantize(high) < greatest:
        tensor = limited(Minimum, high)
    return replace(value, tensor=tensor)
