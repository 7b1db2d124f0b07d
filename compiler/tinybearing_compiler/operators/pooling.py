"""Pooling. It works on the stored integers, with no rescaling, and leaves the padding out."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from tinybearing_compiler.graph import Tensor
from tinybearing_compiler.graph.fixed_point import as_int64
from tinybearing_compiler.graph.layer import Clamped
from tinybearing_compiler.graph.onnx_lowering import OnnxLowering, QOperator, onnx_rule
from tinybearing_compiler.graph.onnx_values import OnnxConstant, OnnxNode, OnnxTensor
from tinybearing_compiler.graph.tensor import INT8_MIN, Int8Array, Shape, saturate
from tinybearing_compiler.graph.tflite_operation import TfliteBuiltin, TfliteOperation
from tinybearing_compiler.operators.arithmetic import Multiply
from tinybearing_compiler.operators.convolution import Depthwise
from tinybearing_compiler.operators.elementwise import constant_tensor
from tinybearing_compiler.operators.sliding_window import (
    SlidingWindow,
    Windowed,
    image_as_onnx,
    onnx_image,
    onnx_window,
    with_partial_windows,
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Pool(Clamped, Windowed):
    @property
    def operation_count(self) -> int:
        return self.output.size * self.window.tap_count

    def check(self) -> None:
        window = self.window
        window.check(self, self.input.shape[-1] if self.input.shape else 0)
        self.require(window.dilation == (1, 1), "pooling cannot be dilated")
        self.require(window.always_meets_image, "its padding is as wide as its window")

    @classmethod
    def tflite_fields(cls, operation: TfliteOperation) -> dict[str, Any]:
        kernel = (operation.options["FilterHeight"], operation.options["FilterWidth"])
        return super().tflite_fields(operation) | {"window": SlidingWindow.from_tflite(operation, kernel)}

    @property
    def tflite_options(self) -> dict[str, Any]:
        kernel = dict(zip(("FilterHeight", "FilterWidth"), self.window.kernel, strict=True))
        return super().tflite_options | self.window.tflite_options(self.input.shape) | kernel


@dataclass(frozen=True, eq=False, kw_only=True)
class MaxPool(Pool):
    TFLITE_BUILTINS = (TfliteBuiltin("MAX_POOL_2D", "Pool2DOptions", version=2),)

    @property
    def padding_value(self) -> int:
        return INT8_MIN

    def run(self, *values: Int8Array) -> Int8Array:
        return saturate(reduce(np.maximum, self.window.taps(values[0], INT8_MIN)), *self.output_range)


@dataclass(frozen=True, eq=False, kw_only=True)
class AveragePool(Pool):
    """The sum divided by the count of pixels inside the image, with halves rounded away from zero."""

    TFLITE_BUILTINS = (TfliteBuiltin("AVERAGE_POOL_2D", "Pool2DOptions", version=2),)

    def check(self) -> None:
        super().check()
        self.require(
            self.window.tflite_padding(self.input.shape) is not None,
            "TFLite can leave padding out of an average only where it is SAME padding",
        )

    def run(self, *values: Int8Array) -> Int8Array:
        accumulators = reduce(np.add, self.window.taps(as_int64(values[0]), 0))
        counts = reduce(np.add, self.window.taps(np.ones((*self.input.shape[:3], 1), np.int64), 0))
        return saturate(
            np.sign(accumulators) * ((np.abs(accumulators) + counts // 2) // counts), *self.output_range
        )

    @property
    def tflite_micro_scratch_bytes(self) -> int:
        """CMSIS-NN's int32 accumulator for each channel."""
        return 4 * self.output.shape[-1]


@onnx_rule("MaxPool", commutes_with_quantization=True, is_channels_first=True)
def lower_max_pool(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    value = lowering.tensor(node)
    image = onnx_image(lowering, node, value)
    _, window, shape = _windows(node, image)
    return image_as_onnx(lowering.emit(MaxPool, node.name, [image], shape, window=window), value)


@onnx_rule(
    "AveragePool",
    is_channels_first=True,
    qoperator=QOperator("QLinearAveragePool", slice(0, 3), output_scale=3),
)
def lower_average_pool(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    value = lowering.tensor(node)
    image = onnx_image(lowering, node, value)
    declared, window, shape = _windows(node, image)
    quantization = lowering.declared_quantization(node.outputs[0]) or image.quantization
    counts_padding = node.attributes.get("count_include_pad") and declared.padded
    fits_tflite = window.tflite_padding(image.shape) is not None and window.dilation == (1, 1)
    if fits_tflite and not counts_padding and quantization == image.quantization:
        return image_as_onnx(lowering.emit(AveragePool, node.name, [image], shape, window=window), value)

    # TFLite's average can neither rescale nor count padding. A depthwise layer of ones does both.
    output = lowering.emit(
        Depthwise,
        node.name,
        [image],
        shape,
        quantization,
        weights=np.ones((1, *window.kernel, shape[3]), np.int8),
        weight_scales=np.array([1 / window.tap_count], np.float32),
        bias=np.zeros(shape[3], np.int32),
        window=window,
    )
    counted = _tap_counts(window, image.shape, declared if counts_padding else declared.valid())
    if (counted < window.tap_count).any():
        correction = constant_tensor(node.name, OnnxConstant(window.tap_count / counted))
        output = lowering.emit(Multiply, f"{node.name}/edges", [output, correction])
    return image_as_onnx(output, value)


def _windows(node: OnnxNode, image: Tensor) -> tuple[SlidingWindow, SlidingWindow, Shape]:
    """The window as declared, the same with the padding that `ceil_mode` adds, and the output's shape."""
    declared = onnx_window(node, node.attributes["kernel_shape"], image.shape)
    window = with_partial_windows(declared, image.shape) if node.attributes.get("ceil_mode") else declared
    if not window.always_meets_image or min(window.output_size(image.shape)) < 1:
        raise node.refusal("its window does not fit its input and padding")
    return declared, window, (1, *window.output_size(image.shape), image.shape[3])


def _tap_counts(window: SlidingWindow, image: Shape, counted: SlidingWindow) -> np.ndarray:
    """For each output pixel, how many taps lie within the image or within the padding of `counted`."""
    by_axis = []
    for axis, outputs in enumerate(window.output_size(image)):
        positions = np.arange(window.padded_size(image)[axis]) - window.pad_before[axis]
        inside = (positions >= -counted.pad_before[axis]) & (
            positions < image[1 + axis] + counted.pad_after[axis]
        )
        windows = np.lib.stride_tricks.sliding_window_view(inside, window.span(axis))
        by_axis.append(windows[:: window.stride[axis], :: window.dilation[axis]][:outputs].sum(1))
    return np.outer(*by_axis)[np.newaxis, :, :, np.newaxis]
