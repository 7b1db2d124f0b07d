"""What an ONNX name stands for while a model is lowered."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinybearing_compiler.graph.tensor import Shape, Tensor

Order = tuple[int, ...]
Quantization = tuple[float, int]


@dataclass(frozen=True, eq=False)
class Known:
    """A constant. A dequantised one keeps `steps`, the scale of each element."""

    array: NDArray[Any]
    steps: NDArray[Any] | None = None

    @property
    def shape(self) -> Shape:
        return self.array.shape


@dataclass(frozen=True, eq=False)
class Value:
    """A computed tensor. `places` has its ONNX shape, and gives the place of each element in `tensor`.

    Reshapes and transposes only change `places`. Bytes move when a layer needs them in another order, so
    a channels-first model runs channels-last throughout. Where ONNX holds integers rather than real
    numbers, `integer_offset` is what they exceed ours by: 0 for int8, 128 for uint8.
    """

    tensor: Tensor
    places: NDArray[np.int32]
    integer_offset: int | None = None

    @classmethod
    def stored_in(
        cls, tensor: Tensor, shape: Shape, order: Order, integer_offset: int | None = None
    ) -> "Value":
        places = np.arange(tensor.size, dtype=np.int32).reshape([shape[axis] for axis in order])
        return cls(tensor, places.transpose(np.argsort(order)), integer_offset)

    @property
    def shape(self) -> Shape:
        return self.places.shape

    @property
    def rank(self) -> int:
        return self.places.ndim

    @property
    def unexpanded(self) -> "Value":
        """With size 1 again along each axis that an Expand only repeats."""
        once = tuple(slice(None if stride else 1) for stride in self.places.strides)
        return replace(self, places=self.places[(*once, ...)])

    def lies_in(self, order: Order) -> bool:
        return np.array_equal(self.places.transpose(order).ravel(), np.arange(self.places.size))

    @property
    def order(self) -> Order:
        """The order of axes, slowest first, that moves no bytes, or else ONNX's own."""
        strides = [
            int(self.places.take(-1, axis).flat[0]) // max(n - 1, 1) for axis, n in enumerate(self.shape)
        ]
        own = tuple(range(self.rank))
        by_stride = tuple(sorted(own, key=lambda axis: -(strides[axis] or self.places.size)))
        return next(
            (order for order in (channels_last(self.rank), own, by_stride) if self.lies_in(order)), own
        )


def channels_last(rank: int) -> Order:
    return (0, *range(2, rank), 1) if rank > 2 else tuple(range(rank))


def stored_shape(shape: Shape, order: Order) -> Shape:
    """Three axes are stored as four, which is how a 1-D convolution wants them."""
    return (1,) * (len(shape) == 3) + tuple(shape[axis] for axis in order)


def stored_axis(axis: int, order: Order) -> int:
    return order.index(range(len(order))[axis]) + (len(order) == 3)


def as_transpose(places: NDArray[np.int32]) -> tuple[Shape, Order] | None:
    """The shape and the transposition of it, with the fewest axes, that visit `places` in turn."""
    runs: list[tuple[int, int]] = []
    rest = places
    while rest.size > 1:
        off_line = np.flatnonzero(rest != np.arange(rest.size) * rest[1])
        length = int(off_line[0]) if off_line.size else rest.size
        runs.insert(0, (int(rest[1]), length))
        rest = rest[::length]
    stored = sorted(runs, reverse=True)
    shape, order = tuple(length for _, length in stored), tuple(map(stored.index, runs))
    if np.prod(shape) != places.size:
        return None
    visited = np.arange(places.size).reshape(shape).transpose(order).ravel()
    return (shape, order) if np.array_equal(visited, places) else None


def covering(low: float, high: float) -> Quantization:
    """The finest quantisation that holds this range, and zero."""
    low, high = min(low, 0.0), max(high, 0.0)
    scale = (high - low) / 255 or 1.0
    return scale, round(-128 - low / scale)
