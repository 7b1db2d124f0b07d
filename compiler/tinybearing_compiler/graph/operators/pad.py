"""Padding with one value."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tinybearing_compiler.graph.layer import Layer
from tinybearing_compiler.graph.operation import Constant, Operation
from tinybearing_compiler.graph.tensor import Int8Array, Shape


@dataclass(frozen=True, eq=False, kw_only=True)
class Pad(Layer):
    """`before` and `after` have an entry for each axis. `value` is the stored integer."""

    TFLITE_CODES = ("PAD", "PADV2")

    before: Shape
    after: Shape
    value: int

    def check(self) -> None:
        shape = self.input.shape
        self.require(
            0 < len(shape) == len(self.before) == len(self.after) and min(self.before + self.after) >= 0,
            "it needs two amounts for each axis, and none negative",
        )
        self.require_shape(tuple(map(sum, zip(self.before, shape, self.after, strict=True))))

    def run(self, *values: Int8Array) -> Int8Array:
        return np.pad(values[0], list(zip(self.before, self.after, strict=True)), constant_values=self.value)

    @classmethod
    def tflite_fields(cls, operation: Operation) -> dict[str, Any]:
        amounts = operation.integers(1)
        value = operation.integers(2)[0] if operation.has(2) else operation.output.zero_point
        return {"before": amounts[::2], "after": amounts[1::2], "value": value}

    def to_tflite(self) -> Operation:
        amounts = Constant.indices(list(zip(self.before, self.after, strict=True)))
        if self.value == self.output.zero_point:
            return Operation("PAD", (self.input, amounts), self.output)
        scales = np.array([self.output.scale], np.float32)
        value = Constant(np.array([self.value], np.int8), scales, self.output.zero_point)
        return Operation("PADV2", (self.input, amounts, value), self.output)
