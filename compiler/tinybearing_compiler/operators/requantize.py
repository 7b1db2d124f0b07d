"""A change of scale, and ONNX's QuantizeLinear and DequantizeLinear.

Most of those nodes emit nothing, because the layer before has looked ahead and taken their quantisation.
"""

from dataclasses import dataclass, replace

import numpy as np

from tinybearing_compiler.graph.fixed_point import MAX_SHIFT, Multiplier, as_int64
from tinybearing_compiler.graph.layer import Lookup
from tinybearing_compiler.graph.onnx_lowering import OnnxLowering, onnx_rule
from tinybearing_compiler.graph.onnx_values import OnnxNode, OnnxTensor
from tinybearing_compiler.graph.tensor import Int8Array, Quantization, saturate
from tinybearing_compiler.graph.tflite_operation import TfliteBuiltin
from tinybearing_compiler.operators.reshape import Reshape


@dataclass(frozen=True, eq=False, kw_only=True)
class Requantize(Lookup):
    TFLITE_BUILTINS = (TfliteBuiltin("QUANTIZE"),)

    @property
    def multiplier(self) -> Multiplier:
        return Multiplier.of(self.input.scale / self.output.scale)

    def check(self) -> None:
        super().check()
        self.require(self.multiplier.shift <= MAX_SHIFT, "its output's scale is too small for its input")

    def function(self, values: Int8Array) -> Int8Array:
        return saturate(
            self.multiplier.apply(as_int64(values) - self.input.zero_point) + self.output.zero_point
        )


def requantized(
    lowering: OnnxLowering, name: str, value: OnnxTensor, quantization: Quantization
) -> OnnxTensor:
    if value.tensor.quantization == (float(np.float32(quantization[0])), quantization[1]):
        return value
    return replace(value, tensor=lowering.emit(Requantize, name, [value.tensor], None, quantization))


@onnx_rule("QuantizeLinear")
def lower_quantize(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    quantization, offset = lowering.conversion(node)
    return replace(
        requantized(lowering, node.name, lowering.tensor(node), quantization), integer_offset=offset
    )


@onnx_rule("DequantizeLinear")
def lower_dequantize(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    value, (quantization, _) = lowering.tensor(node), lowering.conversion(node)
    if value.tensor.quantization == quantization:
        return replace(value, integer_offset=None)
    return OnnxTensor(lowering.emit(Reshape, node.name, [value.tensor], None, quantization), value.indices)
