"""Pooling, and reductions over whole axes."""

from dataclasses import replace

import numpy as np

from tinybearing_compiler.graph import (
    AveragePool,
    Depthwise,
    MaxPool,
    Mean,
    Multiply,
    ReduceMax,
    Sliding,
    Tensor,
)
from tinybearing_compiler.graph.from_onnx.elementwise import constant_tensor
from tinybearing_compiler.graph.from_onnx.lowering import Lowering
from tinybearing_compiler.graph.from_onnx.nodes import Node
from tinybearing_compiler.graph.from_onnx.values import Known, Quantization, Value, stored_axis
from tinybearing_compiler.graph.from_onnx.windows import (
    image_of,
    sliding_of,
    value_of_image,
    with_partial_windows,
)
from tinybearing_compiler.graph.operators.reduce import Reduction
from tinybearing_compiler.graph.tensor import Shape


def max_pool(lowering: Lowering, node: Node) -> Value:
    value = lowering.value(node)
    image = image_of(lowering, node, value)
    _, sliding, shape = _windows(node, image)
    return value_of_image(lowering.emit(MaxPool, node.name, [image], shape, sliding=sliding), value)


def average_pool(lowering: Lowering, node: Node) -> Value:
    value = lowering.value(node)
    image = image_of(lowering, node, value)
    stated, sliding, shape = _windows(node, image)
    quantization = lowering.stated_quantization(node.outputs[0]) or image.quantization
    counts_padding = node.attributes.get("count_include_pad") and stated.padded
    fits_tflite = sliding.tflite_padding(image.shape) is not None and sliding.dilation == (1, 1)
    if fits_tflite and not counts_padding and quantization == image.quantization:
        return value_of_image(lowering.emit(AveragePool, node.name, [image], shape, sliding=sliding), value)

    # TFLite's average can neither rescale nor count padding. A depthwise layer of ones does both.
    output = lowering.emit(
        Depthwise,
        node.name,
        [image],
        shape,
        quantization,
        weights=np.ones((1, *sliding.kernel, shape[3]), np.int8),
        weight_scales=np.array([1 / sliding.tap_count], np.float32),
        bias=np.zeros(shape[3], np.int32),
        sliding=sliding,
    )
    counted = _counts(sliding, image.shape, stated if counts_padding else stated.valid())
    if (counted < sliding.tap_count).any():
        correction = constant_tensor(node.name, Known(sliding.tap_count / counted))
        output = lowering.emit(Multiply, f"{node.name}/edges", [output, correction])
    return value_of_image(output, value)


def _windows(node: Node, image: Tensor) -> tuple[Sliding, Sliding, Shape]:
    """The window as stated, the same with what `ceil_mode` adds, and the output's shape."""
    stated = sliding_of(node, node.attributes["kernel_shape"], image.shape)
    sliding = with_partial_windows(stated, image.shape) if node.attributes.get("ceil_mode") else stated
    if not sliding.always_meets_image or min(sliding.output_size(image.shape)) < 1:
        raise node.refusal("its window does not fit its input and padding")
    return stated, sliding, (1, *sliding.output_size(image.shape), image.shape[3])


def _counts(sliding: Sliding, image: Shape, counted: Sliding) -> np.ndarray:
    """How many taps of each window lie within the image and `counted`'s padding."""
    along = []
    for axis, outputs in enumerate(sliding.output_size(image)):
        places = np.arange(sliding.padded_size(image)[axis]) - sliding.pad_before[axis]
        inside = (places >= -counted.pad_before[axis]) & (places < image[1 + axis] + counted.pad_after[axis])
        windows = np.lib.stride_tricks.sliding_window_view(inside, sliding.span(axis))
        along.append(windows[:: sliding.stride[axis], :: sliding.dilation[axis]][:outputs].sum(1))
    return np.outer(*along)[np.newaxis, :, :, np.newaxis]


def mean(lowering: Lowering, node: Node) -> Value:
    return _reduced(lowering, node, Mean, lowering.stated_quantization(node.outputs[0]))


def reduce_max(lowering: Lowering, node: Node) -> Value:
    return _reduced(lowering, node, ReduceMax, None)


def _reduced(
    lowering: Lowering, node: Node, kind: type[Reduction], quantization: Quantization | None
) -> Value:
    value = lowering.value(node)
    every_axis, order = range(value.rank), value.order
    named = every_axis[2:] if node.kind.startswith("Global") else lowering.setting(node, 1, "axes")
    if not named and node.attributes.get("noop_with_empty_axes"):
        return value
    axes = tuple({every_axis[axis] for axis in named or every_axis})
    source = lowering.arranged(node.name, value, order)
    stored_axes = tuple(sorted(stored_axis(axis, order) for axis in axes))
    shape = tuple(1 if axis in stored_axes else size for axis, size in enumerate(source.shape))
    output = lowering.emit(kind, node.name, [source], shape, quantization, axes=stored_axes)
    kept = tuple(1 if axis in axes else size for axis, size in enumerate(value.shape))
    result = Value.stored_in(output, kept, order, value.integer_offset)
    return (
        result if node.attributes.get("keepdims", 1) else replace(result, places=result.places.squeeze(axes))
    )
