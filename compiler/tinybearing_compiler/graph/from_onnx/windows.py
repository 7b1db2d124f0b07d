"""ONNX's channels-first sliding windows, in one or two dimensions, as the graph's."""

from collections.abc import Sequence
from dataclasses import replace

from tinybearing_compiler.graph import Sliding, Tensor
from tinybearing_compiler.graph.from_onnx.lowering import Lowering
from tinybearing_compiler.graph.from_onnx.nodes import Node
from tinybearing_compiler.graph.from_onnx.values import Value, channels_last
from tinybearing_compiler.graph.sliding import Pair
from tinybearing_compiler.graph.tensor import Shape


def image_of(lowering: Lowering, node: Node, value: Value) -> Tensor:
    if value.rank not in (3, 4) or value.shape[0] != 1:
        raise node.refusal(f"its input is {value.shape}, not a batch of one signal or image")
    return lowering.arranged(node.name, value, channels_last(value.rank))


def value_of_image(image: Tensor, source: Value) -> Value:
    shape = (1, image.shape[3], *image.shape[5 - source.rank : 3])
    return Value.stored_in(image, shape, channels_last(source.rank), source.integer_offset)


def sliding_of(node: Node, kernel: Sequence[int], image: Shape) -> Sliding:
    attributes, pads = node.attributes, node.attributes.get("pads", ())
    sliding = Sliding(
        _pair(kernel, 1),
        _pair(attributes.get("strides", ()), 1),
        _pair(attributes.get("dilations", ()), 1),
        _pair(pads[: len(pads) // 2], 0),
        _pair(pads[len(pads) // 2 :], 0),
    )
    same = sliding.same(image)
    return {
        "NOTSET": sliding,
        "VALID": sliding.valid(),
        "SAME_UPPER": same,
        "SAME_LOWER": replace(same, pad_before=same.pad_after, pad_after=same.pad_before),
    }[attributes.get("auto_pad") or "NOTSET"]


def with_partial_windows(sliding: Sliding, image: Shape) -> Sliding:
    """`ceil_mode`: one more window on each axis, where it would start inside the image."""
    after = list(sliding.pad_after)
    for axis, count in enumerate(sliding.output_size(image)):
        start, padded = count * sliding.stride[axis], sliding.padded_size(image)[axis]
        some_left_over = (padded - sliding.span(axis)) % sliding.stride[axis]
        if some_left_over and start < padded - after[axis]:
            after[axis] += start + sliding.span(axis) - padded
    return replace(sliding, pad_after=_pair(after, 0))


def _pair(values: Sequence[int], default: int) -> Pair:
    height, width = (default,) * (2 - len(values)) + tuple(values)
    return height, width
