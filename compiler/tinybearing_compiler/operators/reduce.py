"""Reductions over whole axes. The output may keep those axes, at size 1, or drop them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from tinybearing_compiler.graph import Layer
from tinybearing_compiler.graph.fixed_point import MAX_SHIFT, Multiplier, as_int64
from tinybearing_compiler.graph.onnx_lowering import OnnxLowering, QOperator, onnx_rule
from tinybearing_compiler.graph.onnx_values import OnnxNode, OnnxTensor, stored_axis
from tinybearing_compiler.graph.tensor import Int8Array, Quantization, saturate
from tinybearing_compiler.graph.tflite_operation import TfliteBuiltin, TfliteConstant, TfliteOperation
from tinybearing_compiler.operators.transpose import arranged


@dataclass(frozen=True, eq=False, kw_only=True)
class Reduction(Layer):
    """`axes` are in ascending order, and none is negative."""

    axes: tuple[int, ...]

    @property
    def count(self) -> int:
        """The inputs that go into each output."""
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
    def tflite_fields(cls, operation: TfliteOperation) -> dict[str, Any]:
        rank = len(operation.tensor(0).shape)
        return {"axes": tuple(sorted({axis + rank * (axis < 0) for axis in operation.integers(1)}))}

    def to_tflite(self) -> TfliteOperation:
        inputs = (self.input, TfliteConstant.indices(self.axes))
        return TfliteOperation(self.tflite_code, inputs, self.output, {"KeepDims": self.keeps_axes})

    @property
    def tflite_micro_scratch_bytes(self) -> int:
        """An int32 accumulator for each output."""
        return 4 * self.output.size


@dataclass(frozen=True, eq=False, kw_only=True)
class Mean(Reduction):
    """output = multiplier * (sum - count * input zero point) + output zero point"""

    TFLITE_BUILTINS = (TfliteBuiltin("MEAN", "ReducerOptions", version=2),)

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
        accumulators = as_int64(values[0]).sum(self.axes) - self.count * self.input.zero_point
        return saturate(self.multiplier.apply(accumulators) + self.output.zero_point)


@dataclass(frozen=True, eq=False, kw_only=True)
class ReduceMax(Reduction):
    TFLITE_BUILTINS = (TfliteBuiltin("REDUCE_MAX", "ReducerOptions", version=2),)

    def check(self) -> None:
        super().check()
        self.require(self.input.quantization == self.output.quantization, "it cannot change the scale")

    def run(self, *values: Int8Array) -> Int8Array:
        return values[0].max(self.axes)


@onnx_rule("ReduceMean")
@onnx_rule(
    "GlobalAveragePool",
    is_channels_first=True,
    qoperator=QOperator("QLinearGlobalAveragePool", slice(0, 3), output_scale=3),
)
def lower_mean(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    return _reduced(lowering, node, Mean, lowering.declared_quantization(node.outputs[0]))


@onnx_rule("ReduceMax", commutes_with_quantization=True)
@onnx_rule("GlobalMaxPool", commutes_with_quantization=True, is_channels_first=True)
def lower_reduce_max(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    return _reduced(lowering, node, ReduceMax, None)


def _reduced(
    lowering: OnnxLowering, node: OnnxNode, kind: type[Reduction], quantization: Quantization | None
) -> OnnxTensor:
    value = lowering.tensor(node)
    every_axis, order = range(value.rank), value.order
    named = every_axis[2:] if node.kind.startswith("Global") else lowering.parameter(node, 1, "axes")
    if not named and node.attributes.get("noop_with_empty_axes"):
        return value
    axes = tuple({every_axis[axis] for axis in named or every_axis})
    source = arranged(lowering, node.name, value, order)
    stored_axes = tuple(sorted(stored_axis(axis, order) for axis in axes))
    shape = tuple(1 if axis in stored_axes else size for axis, size in enumerate(source.shape))
    output = lowering.emit(kind, node.name, [source], shape, quantization, axes=stored_axes)
    kept = tuple(1 if axis in axes else size for axis, size in enumerate(value.shape))
    result = OnnxTensor.stored_in(output, kept, order, value.integer_offset)
    return (
        result
        if node.attributes.get("keepdims", 1)
        else replace(result, indices=result.indices.squeeze(axes))
    )
