"""Strided slices, and the ONNX operators that are read as those: Split, and Gather of one index."""

import math
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any

from tinybearing_compiler.graph import Layer
from tinybearing_compiler.graph.onnx_lowering import OnnxLowering, onnx_rule
from tinybearing_compiler.graph.onnx_values import OnnxNode, OnnxTensor, stored_axis, stored_shape
from tinybearing_compiler.graph.tensor import Int8Array, Shape
from tinybearing_compiler.graph.tflite_operation import TfliteBuiltin, TfliteConstant, TfliteOperation
from tinybearing_compiler.operators.transpose import arranged


@dataclass(frozen=True, eq=False, kw_only=True)
class Slice(Layer):
    """`ranges` holds the ascending indices that are kept of each axis. The output may drop axes of size 1."""

    TFLITE_BUILTINS = (
        TfliteBuiltin("STRIDED_SLICE", "StridedSliceOptions", version=2),
        TfliteBuiltin("SLICE"),
    )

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
    def tflite_fields(cls, operation: TfliteOperation) -> dict[str, Any]:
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

    def to_tflite(self) -> TfliteOperation:
        bounds = zip(*((kept.start, kept[-1] + 1, kept.step) for kept in self.ranges), strict=True)
        dropped, left = 0, list(self.output.shape)
        for axis, size in enumerate(self.kept_shape):
            if left[:1] == [size]:
                del left[0]
            else:
                dropped |= 1 << axis
        starts, stops, steps = map(TfliteConstant.indices, bounds)
        return TfliteOperation(
            "STRIDED_SLICE", (self.input, starts, stops, steps), self.output, {"ShrinkAxisMask": dropped}
        )


@onnx_rule("Slice", commutes_with_quantization=True)
def lower_slice(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    starts, ends = lowering.parameter(node, 1, "starts"), lowering.parameter(node, 2, "ends")
    axes = lowering.parameter(node, 3, "axes", range(len(starts)))
    steps = lowering.parameter(node, 4, "steps", [1] * len(starts))
    return _sliced(lowering, node, dict(zip(axes, map(slice, starts, ends, steps), strict=True)))


@onnx_rule("Gather", commutes_with_quantization=True)
def lower_gather(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    index, axis = lowering.constant(node, 1).array, node.attributes.get("axis", 0)
    if index.size != 1 or index.ndim > 1:
        raise node.refusal("it can take only one index")
    taken = _sliced(lowering, node, {axis: slice(index.item(), index.item() + 1 or None)})
    return taken if index.ndim else replace(taken, indices=taken.indices.squeeze(axis))


@onnx_rule("Split")
def lower_split(lowering: OnnxLowering, node: OnnxNode) -> list[OnnxTensor]:
    axis, parts = node.attributes.get("axis", 0), len(node.outputs)
    sizes = lowering.parameter(
        node, 1, "split", [math.ceil(lowering.tensor(node).shape[axis] / parts)] * parts
    )
    return [_sliced(lowering, node, {axis: slice(*ends)}) for ends in pairwise(accumulate(sizes, initial=0))]


def _sliced(lowering: OnnxLowering, node: OnnxNode, slices: dict[int, slice]) -> OnnxTensor:
    value = lowering.tensor(node)
    order, shape = value.order, list(value.shape)
    source = arranged(lowering, node.name, value, order)
    ranges = [range(size) for size in source.shape]
    for axis, kept in slices.items():
        ranges[stored_axis(axis, order)] = range(value.shape[axis])[kept]
        shape[axis] = len(ranges[stored_axis(axis, order)])
    output = lowering.emit(
        Slice, node.name, [source], stored_shape(tuple(shape), order), ranges=tuple(ranges)
    )
    return OnnxTensor.stored_in(output, tuple(shape), order, value.integer_offset)
