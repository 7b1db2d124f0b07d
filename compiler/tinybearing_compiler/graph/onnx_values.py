"""ONNX's nodes and tensors as plain values, so that no operator's rule needs the `onnx` library."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinybearing_compiler.errors import InputError
from tinybearing_compiler.graph.tensor import Shape, Tensor, layer_refusal

# ONNX's axes in the order in which a tensor stores them, slowest first.
AxisOrder = tuple[int, ...]

# The element types that a computed tensor may have, by their numbers in ONNX's TensorProto.DataType.
ONNX_FLOAT, ONNX_UINT8, ONNX_INT8 = 1, 2, 3
# The `integer_offset` of an OnnxTensor of each of those types.
INTEGER_OFFSETS: dict[int, int | None] = {ONNX_FLOAT: None, ONNX_INT8: 0, ONNX_UINT8: 128}


@dataclass(frozen=True, eq=False)
class OnnxNode:
    """`kind` is ONNX's `op_type`. An input that is left out has the empty string as its name."""

    name: str
    kind: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: Mapping[str, Any] = field(default_factory=dict)

    def has(self, index: int) -> bool:
        return index < len(self.inputs) and bool(self.inputs[index])

    def refusal(self, reason: str) -> InputError:
        return layer_refusal(self.name, self.kind, reason)


@dataclass(frozen=True, eq=False)
class OnnxConstant:
    """A tensor that does not depend on the input. A dequantised one has each element's scale in `scales`."""

    array: NDArray[Any]
    scales: NDArray[Any] | None = None

    @property
    def shape(self) -> Shape:
        return self.array.shape


@dataclass(frozen=True, eq=False)
class OnnxTensor:
    """A computed tensor. `indices` has its ONNX shape, and gives each element's flat index in `tensor`.

    Reshapes and transposes change only `indices`. Bytes move when a layer needs them in another order, so a
    channels-first model runs channels-last throughout. Where ONNX holds integers rather than real numbers,
    `integer_offset` is what they exceed ours by: 0 for int8, 128 for uint8.
    """

    tensor: Tensor
    indices: NDArray[np.int32]
    integer_offset: int | None = None

    @classmethod
    def stored_in(
        cls, tensor: Tensor, shape: Shape, order: AxisOrder, integer_offset: int | None = None
    ) -> "OnnxTensor":
        """The ONNX tensor of this `shape` that `tensor` holds with its axes in this `order`."""
        indices = np.arange(tensor.size, dtype=np.int32).reshape([shape[axis] for axis in order])
        return cls(tensor, indices.transpose(np.argsort(order)), integer_offset)

    @property
    def shape(self) -> Shape:
        return self.indices.shape

    @property
    def rank(self) -> int:
        return self.indices.ndim

    @property
    def unexpanded(self) -> "OnnxTensor":
        """With size 1 again along each axis that an Expand only repeats."""
        once = tuple(slice(None if stride else 1) for stride in self.indices.strides)
        return replace(self, indices=self.indices[(*once, ...)])

    def is_stored_in(self, order: AxisOrder) -> bool:
        return np.array_equal(self.indices.transpose(order).ravel(), np.arange(self.indices.size))

    @property
    def order(self) -> AxisOrder:
        """The order of axes in which the tensor is already stored, or ONNX's own if there is none."""
        strides = [
            int(self.indices.take(-1, axis).flat[0]) // max(n - 1, 1) for axis, n in enumerate(self.shape)
        ]
        own = tuple(range(self.rank))
        by_stride = tuple(sorted(own, key=lambda axis: -(strides[axis] or self.indices.size)))
        return next(
            (order for order in (channels_last(self.rank), own, by_stride) if self.is_stored_in(order)), own
        )


OnnxOperand = OnnxConstant | OnnxTensor


def channels_last(rank: int) -> AxisOrder:
    return (0, *range(2, rank), 1) if rank > 2 else tuple(range(rank))


def stored_shape(shape: Shape, order: AxisOrder) -> Shape:
    """The graph's shape for an ONNX shape. Three axes are stored as four, as a 1-D convolution needs."""
    return (1,) * (len(shape) == 3) + tuple(shape[axis] for axis in order)


def stored_axis(axis: int, order: AxisOrder) -> int:
    """The graph's axis for an ONNX axis, which may be negative."""
    return order.index(range(len(order))[axis]) + (len(order) == 3)
