"""Operators that only move the stored integers."""

import math
from dataclasses import dataclass
from typing import Any

from tinybearing_compiler.graph.layer import Layer
from tinybearing_compiler.graph.operation import Constant, Operation
from tinybearing_compiler.graph.tensor import Int8Array, Shape


@dataclass(frozen=True, eq=False, kw_only=True)
class Reshape(Layer):
    """The same bytes under another shape."""

    TFLITE_CODES = ("RESHAPE", "SQUEEZE", "EXPAND_DIMS")

    def check(self) -> None:
        self.require(self.input.size == self.output.size, "it changes the number of elements")

    def run(self, *values: Int8Array) -> Int8Array:
        return values[0]

    def to_tflite(self) -> Operation:
        return Operation("RESHAPE", (self.input, Constant.indices(self.output.shape)), self.output)


@dataclass(frozen=True, eq=False, kw_only=True)
class Transpose(Layer):
    """The output's axis i is the input's axis `order[i]`."""

    TFLITE_CODES = ("TRANSPOSE",)

    order: tuple[int, ...]

    def check(self) -> None:
        self.require(sorted(self.order) == list(range(len(self.input.shape))), "it must name each axis once")
        self.require_shape(tuple(self.input.shape[axis] for axis in self.order))

    def run(self, *values: Int8Array) -> Int8Array:
        return values[0].transpose(self.order)

    @classmethod
    def tflite_fields(cls, operation: Operation) -> dict[str, Any]:
        return {"order": operation.integers(1)}

    def to_tflite(self) -> Operation:
        return Operation("TRANSPOSE", (self.input, Constant.indices(self.order)), self.output)


@dataclass(frozen=True, eq=False, kw_only=True)
class Slice(Layer):
    """`ranges` holds the rising indices kept of each input axis. The output may drop axes of size 1."""

    TFLITE_CODES = ("STRIDED_SLICE", "SLICE")

    ranges: tuple[range, ...]

    @property
    def kept_shape(self) -> Shape:
        return tuple(len(kept) for kept in self.ranges)

    def check(self) -> None:
        self.require(len(self.ranges) == len(self.input.shape), "it needs a range for each axis")
        for kept, size in zip(self.ranges, self.input.shape, strict=True):
            self.require(
                kept and kept.step > 0 and 0 <= kept[0] <= kept[-1] < size, "a range is empty or falls"
            )
        self.require(math.prod(self.kept_shape) == self.output.size, "its ranges do not match its output")

    def run(self, *values: Int8Array) -> Int8Array:
        return values[0][tuple(slice(kept.start, kept.stop, kept.step) for kept in self.ranges)]

    @classmethod
    def tflite_fields(cls, operation: Operation) -> dict[str, Any]:
        shape, options = operation.tensor(0).shape, operation.options
        if operation.code == "SLICE":
            spans = zip(operation.integers(1), operation.integers(2), shape, strict=True)
            return {"ranges": tuple(range(at, end if size < 0 else at + size) for at, size, end in spans)}
        if options["EllipsisMask"] or options["NewAxisMask"] or options["Offset"]:
            raise operation.refusal("an ellipsis, a new axis or an offset is not supported")
        ranges = [range(size) for size in shape]
        for axis, (start, stop, step) in enumerate(zip(*map(operation.integers, (1, 2, 3)), strict=True)):
            first = None if options["BeginMask"] >> axis & 1 else start
            if options["ShrinkAxisMask"] >> axis & 1:
                ranges[axis] = ranges[axis][first:][:1]
            else:
                ranges[axis] = ranges[axis][first : None if options["EndMask"] >> axis & 1 else stop : step]
        return {"ranges": tuple(ranges)}

    def to_tflite(self) -> Operation:
        bounds = zip(*((kept.start, kept[-1] + 1, kept.step) for kept in self.ranges), strict=True)
        dropped, left = 0, list(self.output.shape)
        for axis, size in enumerate(self.kept_shape):
            if left[:1] == [size]:
                del left[0]
            else:
                dropped |= 1 << axis
        starts, stops, steps = map(Constant.indices, bounds)
        return Operation(
            "STRIDED_SLICE", (self.input, starts, stops, steps), self.output, {"ShrinkAxisMask": dropped}
        )
