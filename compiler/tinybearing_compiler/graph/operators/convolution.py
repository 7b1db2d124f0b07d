"""Convolutions. A 1-D one has a height of 1. Padding stands for the input's zero point."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tinybearing_compiler.errors import InputError
from tinybearing_compiler.graph.limits import MAX_TENSOR_ELEMENTS
from tinybearing_compiler.graph.operation import Operation
from tinybearing_compiler.graph.sliding import Sliding
from tinybearing_compiler.graph.tensor import Int8Array
from tinybearing_compiler.graph.weighted import Weighted


@dataclass(frozen=True, eq=False, kw_only=True)
class Convolution(Weighted):
    WEIGHT_RANK = 4

    sliding: Sliding

    def check(self) -> None:
        super().check()
        self.require(self.weights.shape[1:3] == self.sliding.kernel, "its weights do not match its kernel")
        self.sliding.check(self, self.channels)

    @classmethod
    def tflite_fields(cls, operation: Operation) -> dict[str, Any]:
        fields = super().tflite_fields(operation)
        return fields | {"sliding": Sliding.from_tflite(operation, fields["weights"].shape[1:3])}

    @property
    def tflite_options(self) -> dict[str, Any]:
        dilation = dict(zip(("DilationHFactor", "DilationWFactor"), self.sliding.dilation, strict=True))
        return super().tflite_options | self.sliding.tflite_options(self.input.shape) | dilation


@dataclass(frozen=True, eq=False, kw_only=True)
class Conv(Convolution):
    """`weights` is (output channels, height, width, input channels)."""

    TFLITE_CODES = ("CONV_2D",)

    def check(self) -> None:
        super().check()
        self.require(self.weights.shape[3] == self.input.shape[3], "its weights do not match its input")

    def run(self, *values: Int8Array) -> Int8Array:
        depth = self.input.shape[3]
        by_tap = self.weights.reshape(self.channels, -1, depth).transpose(1, 2, 0).astype(np.float64)
        sums = np.zeros((self.output.size // self.channels, self.channels))
        for pixels, weights in zip(self.sliding.taps(self.centred(values[0]), 0), by_tap, strict=True):
            sums += pixels.reshape(-1, depth) @ weights
        return self.requantize(sums)

    @classmethod
    def tflite_fields(cls, operation: Operation) -> dict[str, Any]:
        fields = super().tflite_fields(operation)
        weights = ungrouped(fields["weights"], operation.tensor(0).shape[3], operation.output.name)
        return fields | {"weights": weights}


@dataclass(frozen=True, eq=False, kw_only=True)
class Depthwise(Convolution):
    """`weights` is (1, height, width, output channels). Output channel c reads `c // depth_multiplier`."""

    TFLITE_CODES = ("DEPTHWISE_CONV_2D",)
    CHANNEL_AXIS = 3

    @property
    def depth_multiplier(self) -> int:
        return self.channels // self.input.shape[3]

    def check(self) -> None:
        super().check()
        self.require(
            len(self.weights) == 1 and self.channels % self.input.shape[3] == 0,
            "its weights do not match its input",
        )

    def run(self, *values: Int8Array) -> Int8Array:
        by_tap = self.weights.reshape(-1, self.input.shape[3], self.depth_multiplier).astype(np.float64)
        sums = np.zeros((*self.output.shape[:3], *by_tap.shape[1:]))
        for pixels, weights in zip(self.sliding.taps(self.centred(values[0]), 0), by_tap, strict=True):
            sums += pixels[..., np.newaxis] * weights
        return self.requantize(sums.reshape(self.output.shape))

    @property
    def tflite_options(self) -> dict[str, Any]:
        return super().tflite_options | {"DepthMultiplier": self.depth_multiplier}


def ungrouped(weights: Int8Array, input_channels: int, layer_name: str) -> Int8Array:
    """A grouped convolution's weights as a plain one's, with zeros between the groups."""
    channels, height, width, group_depth = weights.shape
    groups = input_channels // max(group_depth, 1)
    if groups < 2 or channels % groups:
        return weights
    if weights.size * groups > MAX_TENSOR_ELEMENTS:
        raise InputError(f"layer {layer_name!r} has too many weights once its {groups} groups are joined")
    spread = np.zeros((channels, height, width, groups, group_depth), weights.dtype)
    spread[np.arange(channels), :, :, np.arange(channels) // (channels // groups)] = weights
    return spread.reshape(channels, height, width, -1)
