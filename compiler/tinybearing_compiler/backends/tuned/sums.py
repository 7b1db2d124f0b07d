"""What convolution, depthwise and fully connected kernels need to know about their sums."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tinybearing_compiler.backends.tuned.requantize import Requantizer, requantizer_for
from tinybearing_compiler.graph import Weighted
from tinybearing_compiler.graph.fixed_point import Wide, widen
from tinybearing_compiler.graph.tensor import INT8_MAX, INT8_MIN


@dataclass(frozen=True, eq=False)
class Sums:
    """`bias` includes the requantiser's offsets. `largest` bounds the magnitude of every finished sum."""

    bias: Wide
    input_zero_point: int
    largest: int
    requantizer: Requantizer

    def bias_for(self, weights: Wide) -> Wide:
        """The bias to start from where `weights`, a row for each channel, multiply the inputs as stored."""
        return self.bias - self.input_zero_point * weights.sum(axis=1)


def sums_of(layer: Weighted) -> Sums:
    weights = widen(np.moveaxis(layer.weights, layer.CHANNEL_AXIS, 0)).reshape(layer.channels, -1)
    zero_point, bias = layer.input.zero_point, widen(layer.bias)
    products = [weights * (extreme - zero_point) for extreme in (INT8_MIN, INT8_MAX)]
    lowest, highest = (bias + pick(*products).sum(axis=1) for pick in (np.minimum, np.maximum))
    requantizer = requantizer_for(layer, lowest, highest)
    largest = int(np.abs(np.stack([lowest, highest]) + requantizer.offsets).max())
    return Sums(bias + requantizer.offsets, zero_point, largest, requantizer)


def halfword_pairs(bottom: Wide, top: Wide) -> Wide:
    return (bottom & 0xFFFF) | (top << 16)


def as_words(parts: Iterable[Wide]) -> NDArray[np.uint32]:
    """The parts end to end, wrapped to 32 bits as the processor's sums are."""
    return np.concatenate([part.ravel() for part in parts]).astype(np.uint32)
