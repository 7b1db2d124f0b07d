"""The geometry of a sliding window, and its division into bands of output rows."""

import math
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from tinybearing_compiler.graph import Conv, Depthwise, FullyConnected, Sliding
from tinybearing_compiler.graph.operators.pooling import Pool

# Each band is a call, and so costs flash.
_MAX_BANDS = 32


@dataclass(frozen=True)
class Extent:
    """One axis: `size` inputs behind `pad` places of padding. Taps before `first_tap` were dropped."""

    size: int
    outputs: int
    kernel: int = 1
    stride: int = 1
    dilation: int = 1
    pad: int = 0
    first_tap: int = 0

    @property
    def needed(self) -> int:
        """The places, padding included, that the windows cover."""
        return (self.outputs - 1) * self.stride + (self.kernel - 1) * self.dilation + 1

    @property
    def used(self) -> int:
        """The inputs among those places."""
        return min(self.size, self.needed - self.pad)

    @property
    def padded(self) -> bool:
        return self.used < self.needed

    def trimmed(self) -> "Extent":
        """Without the taps at either end that meet nothing but padding."""
        ahead = max(self.pad - (self.outputs - 1) * self.stride, 0)
        first = min(ahead // self.dilation, self.kernel - 1)
        stop = min(max((self.pad + self.size - 1) // self.dilation, first) + 1, self.kernel)
        extent = replace(self, kernel=stop - first, pad=self.pad - first * self.dilation, first_tap=first)
        return replace(extent, pad=min(extent.pad, extent.needed))

    def part(self, first_output: int, outputs: int) -> tuple[int, "Extent"]:
        """The first input that these outputs need, and the extent that starts there."""
        start = first_output * self.stride - self.pad
        first_input = min(max(start, 0), self.size)
        part = replace(self, outputs=outputs, size=self.size - first_input)
        part = replace(part, pad=min(max(-start, 0), part.needed))
        return first_input, replace(part, size=part.used)


@dataclass(frozen=True)
class Window:
    """An image one row high is `turned` into one column, which has the same bytes and splits into bands."""

    rows: Extent
    columns: Extent
    depth: int
    channels: int
    turned: bool = False

    @classmethod
    def of(cls, layer: Conv | Depthwise | FullyConnected | Pool) -> "Window":
        if isinstance(layer, FullyConnected):
            return cls(Extent(layer.rows, layer.rows), Extent(1, 1), layer.depth, layer.channels)
        image, output = layer.input.shape, layer.output.shape
        rows, columns = (_extent(layer.sliding, axis, image[1 + axis], output[1 + axis]) for axis in (0, 1))
        if rows.size == rows.needed == 1:
            return cls(columns, rows, image[3], output[3], turned=True)
        return cls(rows, columns, image[3], output[3])

    @property
    def padded(self) -> bool:
        return self.rows.padded or self.columns.padded

    @property
    def input_steps(self) -> tuple[int, int]:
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

    def flattened(self) -> "Window":
        """A window that takes each pixel once, and alone, needs no rows: it is one long column."""
        if any(e != Extent(e.size, e.size, first_tap=e.first_tap) for e in (self.rows, self.columns)):
            return self
        pixels = self.rows.size * self.columns.size
        return replace(self, rows=Extent(pixels, pixels), columns=Extent(1, 1))

    def kept_taps(self, weights: NDArray[Any]) -> NDArray[Any]:
        """The part of a kernel, whose axes 1 and 2 are height and width, that this window uses."""
        rows, columns = (slice(e.first_tap, e.first_tap + e.kernel) for e in (self.rows, self.columns))
        return (weights.swapaxes(1, 2) if self.turned else weights)[:, rows, columns]

    def bands(self, place_bytes: int, budget_bytes: int) -> list["Band"]:
        """As few bands as keep the rows that each covers, at `place_bytes` a row, within the budget."""
        rows = self.rows
        span = replace(rows, outputs=1).needed
        fitting = (budget_bytes // place_bytes - span) // rows.stride + 1
        # Bands much thinner than the kernel would save little, and each near an edge needs its own code.
        thinnest = max(span // (2 * rows.stride), 1)
        count = min(math.ceil(rows.outputs / max(fitting, thinnest)), _MAX_BANDS)
        height = math.ceil(rows.outputs / count)
        bands = []
        for first in range(0, rows.outputs, height):
            first_input, part = rows.part(first, min(height, rows.outputs - first))
            bands.append(Band(replace(self, rows=part), first_input, first))
        return bands


@dataclass(frozen=True)
class Band:
    window: Window
    first_input_row: int
    first_output_row: int

    @property
    def input_start(self) -> int:
        return self.first_input_row * self.window.input_row_bytes

    @property
    def output_start(self) -> int:
        return self.first_output_row * self.window.output_row_bytes

    @property
    def output_end(self) -> int:
        return self.output_start + self.window.output_bytes


def _extent(sliding: Sliding, axis: int, size: int, outputs: int) -> Extent:
    steps = (sliding.kernel[axis], sliding.stride[axis], sliding.dilation[axis])
    return Extent(size, outputs, *steps, pad=sliding.pad_before[axis]).trimmed()
