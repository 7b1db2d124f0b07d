"""Transposition. One in an ONNX model is put off until a layer needs its input in another order."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinybearing_compiler.errors import InputError
from tinybearing_compiler.graph import Layer, Tensor
from tinybearing_compiler.graph.onnx_lowering import OnnxLowering, onnx_rule
from tinybearing_compiler.graph.onnx_values import AxisOrder, OnnxNode, OnnxTensor, stored_shape
from tinybearing_compiler.graph.tensor import Int8Array, Shape
from tinybearing_compiler.graph.tflite_operation import TfliteBuiltin, TfliteConstant, TfliteOperation
from tinybearing_compiler.operators.reshape import reshaped


@dataclass(frozen=True, eq=False, kw_only=True)
class Transpose(Layer):
    """The output's axis i is the input's axis `order[i]`."""

    TFLITE_BUILTINS = (TfliteBuiltin("TRANSPOSE", version=2),)

    order: tuple[int, ...]

    def check(self) -> None:
        self.require(sorted(self.order) == list(range(len(self.input.shape))), "it must name each axis once")
        self.require_shape(tuple(self.input.shape[axis] for axis in self.order))

    def run(self, *values: Int8Array) -> Int8Array:
        return values[0].transpose(self.order)

    @classmethod
    def tflite_fields(cls, operation: TfliteOperation) -> dict[str, Any]:
        return {"order": operation.integers(1)}

    def to_tflite(self) -> TfliteOperation:
        return TfliteOperation("TRANSPOSE", (self.input, TfliteConstant.indices(self.order)), self.output)


@onnx_rule("Transpose", commutes_with_quantization=True, moves_axes=True)
def lower_transpose(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    value = lowering.tensor(node)
    return replace(value, indices=value.indices.transpose(node.attributes.get("perm")))


def arranged(
    lowering: OnnxLowering, name: str, value: OnnxTensor, order: AxisOrder, shape: Shape | None = None
) -> Tensor:
    """The ONNX tensor with its axes stored in this order. It emits a Transpose only if they are not yet."""
    tensor = value.tensor
    if not value.is_stored_in(order):
        found = _as_transpose(value.indices.transpose(order).ravel())
        if found is None:
            raise InputError(f"layer {name!r}: no one transpose does the reshapes and transposes before it")
        sizes, axes = found
        source = reshaped(lowering, name, tensor, sizes)
        moved_shape = tuple(sizes[axis] for axis in axes)
        tensor = lowering.emit(Transpose, f"{name}/transpose", [source], moved_shape, order=axes)
    return reshaped(lowering, name, tensor, stored_shape(value.shape, order) if shape is None else shape)


def _as_transpose(indices: NDArray[np.int32]) -> tuple[Shape, AxisOrder] | None:
    """The shape of fewest axes, and the transposition of it, that visit `indices` in turn, if any do."""
    runs: list[tuple[int, int]] = []
    rest = indices
    while rest.size > 1:
        off_stride = np.flatnonzero(rest != np.arange(rest.size) * rest[1])
        length = int(off_stride[0]) if off_stride.size else rest.size
        runs.insert(0, (int(rest[1]), length))
        rest = rest[::length]
    stored = sorted(runs, reverse=True)
    shape, order = tuple(length for _, length in stored), tuple(map(stored.index, runs))
    if np.prod(shape) != indices.size:
        return None
    visited = np.arange(indices.size).reshape(shape).transpose(order).ravel()
    return (shape, order) if np.array_equal(visited, indices) else None
