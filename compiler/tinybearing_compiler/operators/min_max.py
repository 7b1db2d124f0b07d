"""The element-wise maximum and minimum of two tensors."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from tinybearing_compiler.graph.onnx_lowering import OnnxLowering, onnx_rule
from tinybearing_compiler.graph.onnx_values import OnnxNode, OnnxTensor
from tinybearing_compiler.graph.tensor import Int8Array
from tinybearing_compiler.graph.tflite_operation import TfliteBuiltin
from tinybearing_compiler.operators.elementwise import Binary, aligned_operands, shared_quantization


@dataclass(frozen=True, eq=False, kw_only=True)
class Maximum(Binary):
    """Compares the stored integers, with no rescaling."""

    TFLITE_BUILTINS = (TfliteBuiltin("MAXIMUM", version=2),)

    def run(self, *values: Int8Array) -> Int8Array:
        return np.maximum(values[0], values[1])


@dataclass(frozen=True, eq=False, kw_only=True)
class Minimum(Binary):
    """Compares the stored integers, with no rescaling."""

    TFLITE_BUILTINS = (TfliteBuiltin("MINIMUM", version=2),)

    def run(self, *values: Int8Array) -> Int8Array:
        return np.minimum(values[0], values[1])


@onnx_rule("Max", commutes_with_quantization=True)
@onnx_rule("Min")
def lower_min_max(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    operands = lowering.all_operands(node)
    kind = Maximum if node.kind == "Max" else Minimum
    tensors, order = aligned_operands(
        lowering, node.name, operands, shared_quantization(lowering, node, operands)
    )
    output = reduce(
        lambda a, b: lowering.emit(kind, node.name, [a, b], np.broadcast_shapes(a.shape, b.shape)), tensors
    )
    return OnnxTensor.stored_in(output, np.broadcast_shapes(*(operand.shape for operand in operands)), order)
