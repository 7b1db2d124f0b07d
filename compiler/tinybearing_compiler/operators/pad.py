"""Padding with one value."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tinybearing_compiler.graph import Layer
from tinybearing_compiler.graph.onnx_lowering import OnnxLowering, onnx_rule
from tinybearing_compiler.graph.onnx_values import AxisOrder, OnnxNode, OnnxTensor, stored_shape
from tinybearing_compiler.graph.tensor import Int8Array, Shape
from tinybearing_compiler.graph.tflite_operation import TfliteBuiltin, TfliteConstant, TfliteOperation
from tinybearing_compiler.operators.transpose import arranged


@dataclass(frozen=True, eq=False, kw_only=True)
class Pad(Layer):
    """`before` and `after` have an amount for each axis. `value` is the stored integer that fills them."""

    TFLITE_BUILTINS = (TfliteBuiltin("PAD", version=2), TfliteBuiltin("PADV2", version=2))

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
    def tflite_fields(cls, operation: TfliteOperation) -> dict[str, Any]:
        amounts = operation.integers(1)
        value = operation.integers(2)[0] if operation.has(2) else operation.output.zero_point
        return {"before": amounts[::2], "after": amounts[1::2], "value": value}

    def to_tflite(self) -> TfliteOperation:
        amounts = TfliteConstant.indices(list(zip(self.before, self.after, strict=True)))
        if self.value == self.output.zero_point:
            return TfliteOperation("PAD", (self.input, amounts), self.output)
        scales = np.array([self.output.scale], np.float32)
        value = TfliteConstant(np.array([self.value], np.int8), scales, self.output.zero_point)
        return TfliteOperation("PADV2", (self.input, amounts, value), self.output)


@onnx_rule("Pad", commutes_with_quantization=True)
def lower_pad(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    value = lowering.tensor(node)
    if node.attributes.get("mode", "constant") != "constant":
        raise node.refusal(f"only constant padding is supported, not {node.attributes['mode']!r}")
    amounts = np.zeros((2, value.rank), np.int64)
    amounts[:, lowering.parameter(node, 3, "axes", slice(None))] = np.reshape(
        lowering.parameter(node, 1, "pads"), (2, -1)
    )
    fill, order = (lowering.parameter(node, 2, "value") or [0])[0], value.order
    source = arranged(lowering, node.name, value, order)
    shape = tuple((value.shape + amounts.sum(0)).tolist())
    output = lowering.emit(
        Pad,
        node.name,
        [source],
        stored_shape(shape, order),
        before=_stored_amounts(amounts[0].tolist(), order),
        after=_stored_amounts(amounts[1].tolist(), order),
        value=int(source.quantize(fill) if value.integer_offset is None else fill - value.integer_offset),
    )
    return OnnxTensor.stored_in(output, shape, order, value.integer_offset)


def _stored_amounts(amounts: Sequence[int], order: AxisOrder) -> Shape:
    """The amounts in the order of the stored axes, with 0 for an axis that `stored_shape` adds."""
    return tuple(size - 1 for size in stored_shape(tuple(amount + 1 for amount in amounts), order))
