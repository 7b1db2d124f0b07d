"""Operators that only move elements."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from tinybearing_compiler.graph import Concatenate, Pad, Slice
from tinybearing_compiler.graph.from_onnx.elementwise import aligned, shared_quantization
from tinybearing_compiler.graph.from_onnx.lowering import Lowering
from tinybearing_compiler.graph.from_onnx.nodes import INTEGER_OFFSETS, Node
from tinybearing_compiler.graph.from_onnx.values import Order, Value, stored_axis, stored_shape
from tinybearing_compiler.graph.tensor import Shape


def identity(lowering: Lowering, node: Node) -> Value:
    return lowering.value(node)


def cast(lowering: Lowering, node: Node) -> Value:
    value = lowering.value(node)
    if INTEGER_OFFSETS.get(node.attributes["to"], -1) != value.integer_offset:
        raise node.refusal("it can only cast a tensor to the type that it has")
    return value


def expand(lowering: Lowering, node: Node) -> Value:
    """Stores nothing twice, so only arithmetic, which broadcasts anyway, can read the result."""
    value = lowering.value(node)
    shape = np.broadcast_shapes(value.shape, lowering.setting(node, 1, "shape"))
    return replace(value, places=np.broadcast_to(value.places, shape))


def reshape(lowering: Lowering, node: Node) -> Value:
    value = lowering.value(node)
    shape = [size or value.shape[axis] for axis, size in enumerate(lowering.setting(node, 1, "shape"))]
    return replace(value, places=value.places.reshape(shape))


def flatten(lowering: Lowering, node: Node) -> Value:
    value = lowering.value(node)
    rows = math.prod(value.shape[: node.attributes.get("axis", 1)])
    return replace(value, places=value.places.reshape(rows, -1))


def squeeze(lowering: Lowering, node: Node) -> Value:
    value, axes = lowering.value(node), lowering.setting(node, 1, "axes")
    return replace(value, places=value.places.squeeze(tuple(axes) if axes else None))


def unsqueeze(lowering: Lowering, node: Node) -> Value:
    value = lowering.value(node)
    return replace(value, places=np.expand_dims(value.places, lowering.setting(node, 1, "axes")))


def transpose(lowering: Lowering, node: Node) -> Value:
    value = lowering.value(node)
    return replace(value, places=value.places.transpose(node.attributes.get("perm")))


def concat(lowering: Lowering, node: Node) -> Value:
    operands = [lowering.operand(node, index) for index in range(len(node.inputs))]
    tensors, order = aligned(lowering, node.name, operands, shared_quantization(lowering, node, operands))
    axis, shape = node.attributes["axis"], list(operands[0].shape)
    shape[axis] = sum(operand.shape[axis] for operand in operands)
    output_shape = stored_shape(tuple(shape), order)
    output = lowering.emit(Concatenate, node.name, tensors, output_shape, axis=stored_axis(axis, order))
    offset = next(operand.integer_offset for operand in operands if isinstance(operand, Value))
    return Value.stored_in(output, tuple(shape), order, offset)


def pad(lowering: Lowering, node: Node) -> Value:
    value = lowering.value(node)
    if node.attributes.get("mode", "constant") != "constant":
        raise node.refusal(f"only constant padding is supported, not {node.attributes['mode']!r}")
    amounts = np.zeros((2, value.rank), np.int64)
    amounts[:, lowering.setting(node, 3, "axes", slice(None))] = np.reshape(
        lowering.setting(node, 1, "pads"), (2, -1)
    )
    fill, order = (lowering.setting(node, 2, "value") or [0])[0], value.order
    source = lowering.arranged(node.name, value, order)
    shape = tuple((value.shape + amounts.sum(0)).tolist())
    output = lowering.emit(
        Pad,
        node.name,
        [source],
        stored_shape(shape, order),
        before=_stored_amounts(amounts[0].tolist(), order),
        after=_stored_amounts(amounts[1].tolist(), order),
        value=int(source.quantize(fill) if value.integer_offset is None else fill - value.integer_offset),
    )
    return Value.stored_in(output, shape, order, value.integer_offset)


def _stored_amounts(amounts: Sequence[int], order: Order) -> Shape:
    return tuple(size - 1 for size in stored_shape(tuple(amount + 1 for amount in amounts), order))


def slice_axes(lowering: Lowering, node: Node) -> Value:
    starts, ends = lowering.setting(node, 1, "starts"), lowering.setting(node, 2, "ends")
    axes = lowering.setting(node, 3, "axes", range(len(starts)))
    steps = lowering.setting(node, 4, "steps", [1] * len(starts))
    return _sliced(lowering, node, dict(zip(axes, map(slice, starts, ends, steps), strict=True)))


def gather(lowering: Lowering, node: Node) -> Value:
    index, axis = lowering.known(node, 1).array, node.attributes.get("axis", 0)
    if index.size != 1 or index.ndim > 1:
        raise node.refusal("it can take only one index")
    taken = _sliced(lowering, node, {axis: slice(index.item(), index.item() + 1 or None)})
    return taken if index.ndim else replace(taken, places=taken.places.squeeze(axis))


def split(lowering: Lowering, node: Node) -> list[Value]:
    axis, parts = node.attributes.get("axis", 0), len(node.outputs)
    sizes = lowering.setting(node, 1, "split", [math.ceil(lowering.value(node).shape[axis] / parts)] * parts)
    return [_sliced(lowering, node, {axis: slice(*ends)}) for ends in pairwise(accumulate(sizes, initial=0))]


def _sliced(lowering: Lowering, node: Node, slices: dict[int, slice]) -> Value:
    value = lowering.value(node)
    order, shape = value.order, list(value.shape)
    source = lowering.arranged(node.name, value, order)
    ranges = [range(size) for size in source.shape]
    for axis, kept in slices.items():
        ranges[stored_axis(axis, order)] = range(value.shape[axis])[kept]
        shape[axis] = len(ranges[stored_axis(axis, order)])
    output = lowering.emit(
        Slice, node.name, [source], stored_shape(tuple(shape), order), ranges=tuple(ranges)
    )
    return Value.stored_in(output, tuple(shape), order, value.integer_offset)
