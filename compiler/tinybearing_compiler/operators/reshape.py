"""Reshaping, and the ONNX operators that change only how a tensor is seen. None of them moves a byte."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tinybearing_compiler.graph import Layer, Tensor
from tinybearing_compiler.graph.onnx_lowering import OnnxLowering, onnx_rule
from tinybearing_compiler.graph.onnx_values import INTEGER_OFFSETS, OnnxNode, OnnxTensor
from tinybearing_compiler.graph.tensor import Int8Array, Shape
from tinybearing_compiler.graph.tflite_operation import TfliteBuiltin, TfliteConstant, TfliteOperation


@dataclass(frozen=True, eq=False, kw_only=True)
class Reshape(Layer):
    """The same bytes under another shape."""

    TFLITE_BUILTINS = (TfliteBuiltin("RESHAPE"), TfliteBuiltin("SQUEEZE"), TfliteBuiltin("EXPAND_DIMS"))

    def check(self) -> None:
        self.require(self.input.size == self.output.size, "it changes the number of elements")

    def run(self, *values: Int8Array) -> Int8Array:
        return values[0]

    def merged_with(self, producer: Layer | None) -> Layer:
        return replace(self, inputs=producer.inputs) if isinstance(producer, Reshape) else self

    def to_tflite(self) -> TfliteOperation:
        return TfliteOperation(
            "RESHAPE", (self.input, TfliteConstant.indices(self.output.shape)), self.output
        )


def reshaped(lowering: OnnxLowering, name: str, tensor: Tensor, shape: Shape) -> Tensor:
    return tensor if tensor.shape == shape else lowering.emit(Reshape, f"{name}/reshape", [tensor], shape)


@onnx_rule("Reshape", commutes_with_quantization=True, moves_axes=True)
def lower_reshape(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    value = lowering.tensor(node)
    shape = [size or value.shape[axis] for axis, size in enumerate(lowering.parameter(node, 1, "shape"))]
    return replace(value, indices=value.indices.reshape(shape))


@onnx_rule("Flatten", commutes_with_quantization=True, moves_axes=True)
def lower_flatten(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    value = lowering.tensor(node)
    rows = math.prod(value.shape[: node.attributes.get("axis", 1)])
    return replace(value, indices=value.indices.reshape(rows, -1))


@onnx_rule("Squeeze", commutes_with_quantization=True, moves_axes=True)
def lower_squeeze(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    value, axes = lowering.tensor(node), lowering.parameter(node, 1, "axes")
    return replace(value, indices=value.indices.squeeze(tuple(axes) if axes else None))


@onnx_rule("Unsqueeze", commutes_with_quantization=True, moves_axes=True)
def lower_unsqueeze(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    value = lowering.tensor(node)
    return replace(value, indices=np.expand_dims(value.indices, lowering.parameter(node, 1, "axes")))


@onnx_rule("Identity", "Dropout", commutes_with_quantization=True)
def lower_identity(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    return lowering.tensor(node)


@onnx_rule("Cast", commutes_with_quantization=True)
def lower_cast(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    value = lowering.tensor(node)
    if INTEGER_OFFSETS.get(node.attributes["to"], -1) != value.integer_offset:
        raise node.refusal("it can only cast a tensor to the type that it has")
    return value


@onnx_rule("Expand", commutes_with_quantization=True)
def lower_expand(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    """No element is stored twice, so only an operator that broadcasts can read the result."""
    value = lowering.tensor(node)
    shape = np.broadcast_shapes(value.shape, lowering.parameter(node, 1, "shape"))
    return replace(value, indices=np.broadcast_to(value.indices, shape))
