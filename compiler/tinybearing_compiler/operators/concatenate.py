"""Concatenation. It copies the stored integers, with no rescaling."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tinybearing_compiler.graph import Layer
from tinybearing_compiler.graph.onnx_lowering import OnnxLowering, QOperator, onnx_rule
from tinybearing_compiler.graph.onnx_values import OnnxNode, OnnxTensor, stored_axis, stored_shape
from tinybearing_compiler.graph.tensor import Int8Array
from tinybearing_compiler.graph.tflite_operation import TfliteBuiltin, TfliteOperation
from tinybearing_compiler.operators.elementwise import aligned_operands, shared_quantization

# TFLite Micro's kernel refuses more inputs than this.
TFLITE_MICRO_MAX_INPUTS = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class Concatenate(Layer):
    """`axis` is not negative."""

    TFLITE_BUILTINS = (TfliteBuiltin("CONCATENATION", "ConcatenationOptions", version=2),)

    axis: int

    def check(self) -> None:
        shape, axis = self.output.shape, self.axis
        self.require(0 <= axis < len(shape), f"its output has no axis {axis}")
        for tensor in self.inputs:
            fitted = (*tensor.shape[:axis], shape[axis], *tensor.shape[axis + 1 :])
            self.require(len(tensor.shape) == len(shape) and fitted == shape, "its inputs do not line up")
            self.require(tensor.quantization == self.output.quantization, "it cannot change the scale")
        self.require(sum(t.shape[axis] for t in self.inputs) == shape[axis], "its inputs do not fill it")

    def run(self, *values: Int8Array) -> Int8Array:
        return np.concatenate(values, self.axis)

    @classmethod
    def from_tflite(cls, operation: TfliteOperation) -> list[Layer]:
        if operation.options["FusedActivationFunction"]:
            raise operation.refusal("TFLite Micro cannot fuse an activation into it")
        axis, rank = operation.options["Axis"], len(operation.output.shape)
        inputs = tuple(operation.tensor(index) for index in range(len(operation.inputs)))
        return [cls(inputs=inputs, output=operation.output, axis=axis + rank * (axis < 0))]

    @property
    def tflite_options(self) -> dict[str, Any]:
        return {"Axis": self.axis}

    def for_tflite_micro(self) -> list[Layer]:
        """Too many inputs are joined in stages."""
        first, rest = self.inputs[:TFLITE_MICRO_MAX_INPUTS], self.inputs[TFLITE_MICRO_MAX_INPUTS:]
        if not rest:
            return [self]
        shape, axis = self.output.shape, self.axis
        length = sum(tensor.shape[axis] for tensor in first)
        joined = replace(self.output, name="", shape=(*shape[:axis], length, *shape[axis + 1 :]))
        return [
            replace(self, inputs=first, output=joined),
            *replace(self, inputs=(joined, *rest)).for_tflite_micro(),
        ]


@onnx_rule(
    "Concat",
    commutes_with_quantization=True,
    qoperator=QOperator("QLinearConcat", slice(2, None), output_scale=0),
)
def lower_concat(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    operands = lowering.all_operands(node)
    tensors, order = aligned_operands(
        lowering, node.name, operands, shared_quantization(lowering, node, operands)
    )
    axis, shape = node.attributes["axis"], list(operands[0].shape)
    shape[axis] = sum(operand.shape[axis] for operand in operands)
    output_shape = stored_shape(tuple(shape), order)
    output = lowering.emit(Concatenate, node.name, tensors, output_shape, axis=stored_axis(axis, order))
    offset = next(operand.integer_offset for operand in operands if isinstance(operand, OnnxTensor))
    return OnnxTensor.stored_in(output, tuple(shape), order, offset)
