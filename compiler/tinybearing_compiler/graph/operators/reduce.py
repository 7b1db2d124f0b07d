"""Reductions over whole axes. The output may keep those axes, at size 1, or drop them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tinybearing_compiler.graph.fixed_point import Multiplier, widen
from tinybearing_compiler.graph.layer import Layer
from tinybearing_compiler.graph.operation import Constant, Operation
from tinybearing_compiler.graph.tensor import Int8Array, saturate
from tinybearing_compiler.graph.weighted import MAX_SHIFT


@dataclass(frozen=True, eq=False, kw_only=True)
class Reduction(Layer):
    """`axes` rise, and none is negative."""

    axes: tuple[int, ...]

    @property
    def count(self) -> int:
        return math.prod(self.input.shape[axis] for axis in self.axes)

    @property
    def keeps_axes(self) -> bool:
        return len(self.output.shape) == len(self.input.shape)

    def check(self) -> None:
        sizes = list(enumerate(self.input.shape))
        self.require(all(0 <= axis < len(sizes) for axis in self.axes), f"its input has no axes {self.axes}")
        kept = tuple(1 if axis in self.axes else size for axis, size in sizes)
        dropped = tuple(size for axis, size in sizes if axis not in self.axes)
        self.require_shape(kept if self.keeps_axes else dropped)

    @classmethod
    def tflite_fields(cls, operation: Operation) -> dict[str, Any]:
        rank = len(operation.tensor(0).shape)
        return {"axes": tuple(sorted({axis + rank * (axis < 0) for axis in operation.integers(1)}))}

    def to_tflite(self) -> Operation:
        inputs = (self.input, Constant.indices(self.axes))
        return Operation(self.TFLITE_CODES[0], inputs, self.output, {"KeepDims": self.keeps_axes})


@dataclass(frozen=True, eq=False, kw_only=True)
class Mean(Reduction):
    """output = multiplier * (sum - count * input zero point) + output zero point"""

    TFLITE_CODES = ("MEAN",)

    @cached_property
    def multiplier(self) -> Multiplier:
        """Includes the division by `count`, so its mantissa can be under 2**30."""
        ratio = Multiplier.of(self.input.scale / self.output.scale)
        headroom = min(self.count.bit_length() - 1, 31 + int(ratio.shift))
        return Multiplier((ratio.mantissa << headroom) // self.count, ratio.shift - headroom)

    def check(self) -> None:
        super().check()
        self.require(self.multiplier.shift <= MAX_SHIFT, "its output's scale is too small for its input")

    def run(self, *values: Int8Array) -> Int8Array:
        sums = widen(values[0]).sum(self.axes) - self.count * self.input.zero_point
        return saturate(self.multiplier.apply(sums) + self.output.zero_point)


@dataclass(frozen=True, eq=False, kw_only=True)
class ReduceMax(Reduction):
    TFLITE_CODES = ("REDUCE_MAX",)

    def check(self) -> None:
        super().check()
        self.require(self.input.quantization == self.output.quantization, "it cannot change the scale")

    def run(self, *values: Int8Array) -> Int8Array:
        return values[0].max(self.axes)
