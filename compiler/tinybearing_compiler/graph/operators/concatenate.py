"""Concatenation. It copies the stored integers, with no rescaling."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tinybearing_compiler.graph.layer import Layer
from tinybearing_compiler.graph.operation import Operation
from tinybearing_compiler.graph.tensor import Int8Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Concatenate(Layer):
    """`axis` is not negative."""

    TFLITE_CODES = ("CONCATENATION",)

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
    def from_tflite(cls, operation: Operation) -> Self:
        if operation.options["FusedActivationFunction"]:
            raise operation.refusal("TFLite Micro cannot fuse an activation into it")
        axis, rank = operation.options["Axis"], len(operation.output.shape)
        inputs = tuple(operation.tensor(index) for index in range(len(operation.inputs)))
        return cls(inputs=inputs, output=operation.output, axis=axis + rank * (axis < 0))

    def to_tflite(self) -> Operation:
        return Operation(self.TFLITE_CODES[0], self.inputs, self.output, {"Axis": self.axis})
