"""Conv, Gemm and MatMul."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinybearing_compiler.graph import Conv, Depthwise, FullyConnected, Tensor, Weighted
from tinybearing_compiler.graph.fixed_point import INT32_MAX, INT32_MIN
from tinybearing_compiler.graph.from_onnx.lowering import Lowering
from tinybearing_compiler.graph.from_onnx.nodes import Node
from tinybearing_compiler.graph.from_onnx.quantization import NOT_QUANTISED
from tinybearing_compiler.graph.from_onnx.values import Known, Value, channels_last
from tinybearing_compiler.graph.from_onnx.windows import image_of, sliding_of, value_of_image
from tinybearing_compiler.graph.operators.convolution import ungrouped
from tinybearing_compiler.graph.tensor import INT8_MAX, INT8_MIN, Int8Array, Shape


def conv(lowering: Lowering, node: Node) -> Value:
    value = lowering.value(node)
    image = image_of(lowering, node, value)
    weights, scales = _weights(lowering, node, channel_axis=0)
    sliding = sliding_of(node, weights.shape[2:], image.shape)
    weights = weights.transpose(channels_last(weights.ndim)).reshape(len(weights), *sliding.kernel, -1)
    shape = (1, *sliding.output_size(image.shape), len(weights))
    kind: type[Weighted] = Depthwise if weights.shape[3] == 1 < image.shape[3] else Conv
    weights = weights.swapaxes(0, 3) if kind is Depthwise else ungrouped(weights, image.shape[3], node.name)
    bias_shape = (1, shape[3]) + (1,) * (value.rank - 2)
    output = _emit(lowering, node, kind, image, shape, weights, scales, bias_shape, sliding=sliding)
    return value_of_image(output, value)


def gemm(lowering: Lowering, node: Node) -> Value:
    value = lowering.value(node)
    weights, scales = _weights(lowering, node, channel_axis=0 if node.attributes.get("transB") else -1)
    if node.attributes.get("transA") or weights.ndim != 2 or weights.shape[1] != value.shape[-1]:
        raise node.refusal("it must multiply its input, as it stands, by a matching constant matrix")
    scales = scales * np.float32(node.attributes.get("alpha", 1))
    channels, depth = weights.shape
    order = tuple(range(value.rank))
    if value.places.size == depth:
        # Reordering the weights once saves transposing a flattened image on every run.
        weights = weights[:, np.argsort(value.places.ravel())]
        value = Value.stored_in(value.tensor, value.shape, order)
    rows = lowering.arranged(node.name, value, order, (value.places.size // depth, depth))
    bias_shape = (1,) * (value.rank - 1) + (channels,)
    output = _emit(
        lowering, node, FullyConnected, rows, (rows.shape[0], channels), weights, scales, bias_shape
    )
    return Value.stored_in(output, (*value.shape[:-1], channels), order)


def _weights(lowering: Lowering, node: Node, channel_axis: int) -> tuple[Int8Array, NDArray[np.float32]]:
    """Symmetric int8 weights, output channels first, and their one scale or one for each channel."""
    stored = lowering.known(node, 1)
    if stored.steps is None:
        raise node.refusal(f"its weights are not quantised: {NOT_QUANTISED}")
    real, steps = (np.moveaxis(array, channel_axis, 0) for array in (stored.array, stored.steps))
    rest = tuple(range(1, real.ndim))
    scales = steps.min(rest, keepdims=True).astype(np.float32)
    integers = np.rint(real / scales)
    # TFLite has no zero point for weights, so a channel that needs one is quantised afresh.
    overflows = (integers.max(rest, keepdims=True) > INT8_MAX) | (
        integers.min(rest, keepdims=True) < INT8_MIN
    )
    scales = np.where(overflows, np.abs(real).max(rest, keepdims=True) / INT8_MAX, scales).astype(np.float32)
    distinct = scales.ravel() if np.ptp(scales) else scales.ravel()[:1]
    return np.rint(real / scales).astype(np.int8), distinct


def _emit(
    lowering: Lowering,
    node: Node,
    kind: type[Weighted],
    source: Tensor,
    shape: Shape,
    weights: Int8Array,
    scales: NDArray[np.float32],
    bias_shape: Shape,
    **fields: Any,
) -> Tensor:
    step = source.scale * scales.astype(np.float64)
    bias = np.zeros(shape[-1])
    if node.has(2):
        stored = lowering.known(node, 2).array.ravel()
        counts_steps = stored.dtype == np.int32
        bias += stored * (
            _stated_step(lowering, node, source) if counts_steps else node.attributes.get("beta", 1)
        )
    result, added = _added_bias(lowering, node.outputs[0], bias_shape)
    quantization = lowering.stated_quantization(result)
    if quantization is None:
        raise node.refusal(f"its output is not quantised: {NOT_QUANTISED}")
    return lowering.emit(
        kind,
        node.name,
        [source],
        shape,
        quantization,
        weights=np.ascontiguousarray(weights),
        weight_scales=scales,
        bias=np.clip(np.rint((bias + added) / step), INT32_MIN, INT32_MAX).astype(np.int32),
        activation=lowering.fused_activation(result),
        **fields,
    )


def _stated_step(lowering: Lowering, node: Node, source: Tensor) -> NDArray[np.float64]:
    """A QOperator's bias counts in units of the input's scale times the stored weights' own."""
    steps = np.asarray(lowering.known(node, 1).steps, np.float64)
    by_channel = steps if node.kind == "Conv" or node.attributes.get("transB") else steps.T
    return source.scale * node.attributes.get("alpha", 1) * by_channel.reshape(len(by_channel), -1)[:, 0]


def _added_bias(lowering: Lowering, name: str, bias_shape: Shape) -> tuple[str, NDArray[Any]]:
    """Takes over the work of an Add that puts a constant on the unquantised result."""
    reader = lowering.only_reader(name)
    if reader and reader.kind == "Add":
        other = lowering.named.get(reader.inputs[reader.inputs[0] == name])
        if (
            isinstance(other, Known)
            and (1,) * (len(bias_shape) - len(other.shape)) + other.shape == bias_shape
        ):
            lowering.absorbed[reader] = name
            return reader.outputs[0], other.array.ravel()
    return name, np.zeros(1)
