"""Convolutions. A 1-D convolution is a 2-D one with a height of 1."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from tinybearing_compiler.errors import InputError
from tinybearing_compiler.graph.limits import MAX_TENSOR_ELEMENTS
from tinybearing_compiler.graph.onnx_lowering import OnnxLowering, QOperator, onnx_rule
from tinybearing_compiler.graph.onnx_values import OnnxNode, OnnxTensor, channels_last
from tinybearing_compiler.graph.tensor import Int8Array
from tinybearing_compiler.graph.tflite_operation import TfliteBuiltin, TfliteOperation
from tinybearing_compiler.operators.sliding_window import (
    SlidingWindow,
    Windowed,
    image_as_onnx,
    onnx_image,
    onnx_window,
)
from tinybearing_compiler.operators.weighted import Weighted, emit_weighted, onnx_weights


@dataclass(frozen=True, eq=False, kw_only=True)
class Convolution(Weighted, Windowed):
    WEIGHT_RANK = 4

    @property
    def padding_value(self) -> int:
        return self.input.zero_point

    def check(self) -> None:
        super().check()
        self.require(self.weights.shape[1:3] == self.window.kernel, "its weights do not match its kernel")
        self.window.check(self, self.channels)

    @classmethod
    def tflite_fields(cls, operation: TfliteOperation) -> dict[str, Any]:
        fields = super().tflite_fields(operation)
        return fields | {"window": SlidingWindow.from_tflite(operation, fields["weights"].shape[1:3])}

    @property
    def tflite_options(self) -> dict[str, Any]:
        dilation = dict(zip(("DilationHFactor", "DilationWFactor"), self.window.dilation, strict=True))
        return super().tflite_options | self.window.tflite_options(self.input.shape) | dilation


@dataclass(frozen=True, eq=False, kw_only=True)
class Conv(Convolution):
    """`weights` is (output channels, height, width, input channels)."""

    TFLITE_BUILTINS = (TfliteBuiltin("CONV_2D", "Conv2DOptions", version=3),)

    def check(self) -> None:
        super().check()
        self.require(self.weights.shape[3] == self.input.shape[3], "its weights do not match its input")

    def run(self, *values: Int8Array) -> Int8Array:
        depth = self.input.shape[3]
        by_tap = self.weights.reshape(self.channels, -1, depth).transpose(1, 2, 0).astype(np.float64)
        accumulators = np.zeros((self.output.size // self.channels, self.channels))
        for pixels, weights in zip(self.window.taps(self.centred(values[0]), 0), by_tap, strict=True):
            accumulators += pixels.reshape(-1, depth) @ weights
        return self.requantize(accumulators)

    @classmethod
    def tflite_fields(cls, operation: TfliteOperation) -> dict[str, Any]:
        fields = super().tflite_fields(operation)
        weights = ungrouped(fields["weights"], operation.tensor(0).shape[3], operation.output.name)
        return fields | {"weights": weights}

    @property
    def tflite_micro_scratch_bytes(self) -> int:
        """CMSIS-NN's two im2col columns of int16, rounded up to the arena's alignment of 16 bytes."""
        return 16 * math.ceil(4 * self.weights[0].size / 16)


@dataclass(frozen=True, eq=False, kw_only=True)
class Depthwise(Convolution):
    """`weights` is (1, height, width, output channels). Output c reads input `c // depth_multiplier`."""

    TFLITE_BUILTINS = (TfliteBuiltin("DEPTHWISE_CONV_2D", "DepthwiseConv2DOptions", version=3),)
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
        accumulators = np.zeros((*self.output.shape[:3], *by_tap.shape[1:]))
        for pixels, weights in zip(self.window.taps(self.centred(values[0]), 0), by_tap, strict=True):
            accumulators += pixels[..., np.newaxis] * weights
        return self.requantize(accumulators.reshape(self.output.shape))

    @property
    def tflite_options(self) -> dict[str, Any]:
        return super().tflite_options | {"DepthMultiplier": self.depth_multiplier}

    @property
    def tflite_micro_scratch_bytes(self) -> int:
        """CMSIS-NN's one im2col column of int16."""
        return 2 * self.weights.size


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


@onnx_rule(
    "Conv", is_channels_first=True, qoperator=QOperator("QLinearConv", slice(0, 6), output_scale=6, bias=8)
)
def lower_conv(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    value = lowering.tensor(node)
    image = onnx_image(lowering, node, value)
    weights, scales = onnx_weights(lowering, node, channel_axis=0)
    window = onnx_window(node, weights.shape[2:], image.shape)
    weights = weights.transpose(channels_last(weights.ndim)).reshape(len(weights), *window.kernel, -1)
    shape = (1, *window.output_size(image.shape), len(weights))
    kind: type[Weighted] = Depthwise if weights.shape[3] == 1 < image.shape[3] else Conv
    weights = weights.swapaxes(0, 3) if kind is Depthwise else ungrouped(weights, image.shape[3], node.name)
    bias_shape = (1, shape[3]) + (1,) * (value.rank - 2)
    output = emit_weighted(lowering, node, kind, image, shape, weights, scales, bias_shape, window=window)
    return image_as_onnx(output, value)
