"""The geometry of a sliding window, and its division into bands of output rows."""

import math
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from tinybearing_compiler.operators import Conv, Depthwise, FullyConnected
from tinybearing_compiler.operators.pooling import Pool
from tinybearing_compiler.operators.sliding_window import SlidingWindow

# Each band is a call, and so costs flash. A chosen round figure.
_MAX_BANDS = 32


@dataclass(frozen=True)
class AxisGeometry:
    """One axis of an image: `size` inputs after `pad` positions of padding.

    The kernel's taps before `first_tap` meet only padding, and have been dropped.
    """

    size: int
    outputs: int
    kernel: int = 1
    stride: int = 1
    dilation: int = 1
    pad: int = 0
    first_tap: int = 0

    @property
    def covered(self) -> int:
        """How many positions the windows cover, padding included."""
        return (self.outputs - 1) * self.stride + (self.kernel - 1) * self.dilation + 1

    @property
    def used(self) -> int:
        """How many of those positions are inputs."""
        return min(self.size, self.covered - self.pad)

    @property
    def padded(self) -> bool:
        return self.used < self.covered

    def trimmed(self) -> "AxisGeometry":
        """Without the taps at either end that meet nothing but padding."""
        unreached = max(self.pad - (self.outputs - 1) * self.stride, 0)
        first = min(unreached // self.dilation, self.kernel - 1)
        stop = min(max((self.pad + self.size - 1) // self.dilation, first) + 1, self.kernel)
        trimmed = replace(self, kernel=stop - first, pad=self.pad - first * self.dilation, first_tap=first)
        return replace(trimmed, pad=min(trimmed.pad, trimmed.covered))

    def part(self, first_output: int, outputs: int) -> tuple[int, "AxisGeometry"]:
        """The first input that these outputs need, and the geometry that starts there."""
        start = first_output * self.stride - self.pad
        first_input = min(max(start, 0), self.size)
        part = replace(self, outputs=outputs, size=self.size - first_input)
        part = replace(part, pad=min(max(-start, 0), part.covered))
        return first_input, replace(part, size=part.used)


@dataclass(frozen=True)
class WindowGeometry:
    """`depth` and `channels` count the input's channels and the output's.

    An image one row high `is_transposed` into one column, which has the same bytes and can be split into
    bands.
    """

    rows: AxisGeometry
    columns: AxisGeometry
    depth: int
    channels: int
    is_transposed: bool = False

    @classmethod
    def of(cls, layer: Conv | Depthwise | FullyConnected | Pool) -> "WindowGeometry":
        if isinstance(layer, FullyConnected):
            return cls(AxisGeometry(layer.rows, layer.rows), AxisGeometry(1, 1), layer.depth, layer.channels)
        image, output = layer.input.shape, layer.output.shape
        rows, columns = (
            _axis_geometry(layer.window, axis, image[1 + axis], output[1 + axis]) for axis in (0, 1)
        )
        if rows.size == rows.covered == 1:
            return cls(columns, rows, image[3], output[3], is_transposed=True)
        return cls(rows, columns, image[3], output[3])

    @property
    def padded(self) -> bool:
        return self.rows.padded or self.columns.padded

    @property
    def input_strides(self) -> tuple[int, int]:
        """The bytes from a window to the one below it, and to the one beside it."""
        return self.rows.stride * self.input_row_bytes, self.columns.stride * self.depth

    @property
    def input_row_bytes(self) -> int:
        return self.columns.size * self.depth

    @property
    def output_row_bytes(self) -> int:
        return self.columns.outputs * self.channels

    @property
    def output_bytes(self) -> int:
        return self.rows.outputs * self.output_row_bytes

    def flattened(self) -> "WindowGeometry":
        """The same as one long column if each pixel is a window of its own, and otherwise unchanged."""
        if any(
            axis != AxisGeometry(axis.size, axis.size, first_tap=axis.first_tap)
            for axis in (self.rows, self.columns)
        ):
            return self
        pixels = self.rows.size * self.columns.size
        return replace(self, rows=AxisGeometry(pixels, pixels), columns=AxisGeometry(1, 1))

    def kept_taps(self, weights: NDArray[Any]) -> NDArray[Any]:
        """The weights, whose axes 1 and 2 are height and width, without the taps that have been dropped."""
        rows, columns = (
            slice(axis.first_tap, axis.first_tap + axis.kernel) for axis in (self.rows, self.columns)
        )
        return (weights.swapaxes(1, 2) if self.is_transposed else weights)[:, rows, columns]

    def bands(self, row_bytes: int, budget_bytes: int) -> list["RowBand"]:
        """As few bands as keep the input rows that each covers, at `row_bytes` a row, within the budget."""
        rows = self.rows
        span = replace(rows, outputs=1).covered
        fitting = (budget_bytes // row_bytes - span) // rows.stride + 1
        # Bands much thinner than the kernel would save little, and each near an edge needs its own code.
        thinnest = max(span // (2 * rows.stride), 1)
        count = min(math.ceil(rows.outputs / max(fitting, thinnest)), _MAX_BANDS)
        height = math.ceil(rows.outputs / count)
        bands = []
        for first in range(0, rows.outputs, height):
            first_input, part = rows.part(first, min(height, rows.outputs - first))
            bands.append(RowBand(replace(self, rows=part), first_input, first))
        return bands


@dataclass(frozen=True)
class RowBand:
    """Some consecutive rows of the output, as a geometry of their own. Starts and ends are byte offsets."""

    geometry: WindowGeometry
    first_input_row: int
    first_output_row: int

    @property
    def input_start(self) -> int:
        return self.first_input_row * self.geometry.input_row_bytes

    @property
    def output_start(self) -> int:
        return self.first_output_row * self.geometry.output_row_bytes

    @property
    def output_end(self) -> int:
        return self.output_start + self.geometry.output_bytes


def _axis_geometry(window: SlidingWindow, axis: int, size: int, outputs: int) -> AxisGeometry:
    sizes = (window.kernel[axis], window.stride[axis], window.dilation[axis])
    return AxisGeometry(size, outputs, *sizes, pad=window.pad_before[axis]).trimmed()
