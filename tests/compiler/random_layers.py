"""Hypothesis strategies for graphs: any shapes, zero points, multipliers, padding and extreme weights."""

import math
from functools import partial

import numpy as np
from hypothesis import strategies as st

from tinybearing_compiler import operators
from tinybearing_compiler.graph import Graph, Tensor
from tinybearing_compiler.graph.layer import Activation
from tinybearing_compiler.operators.sigmoids import PROBABILITY_QUANTIZATION, TANH_QUANTIZATION
from tinybearing_compiler.operators.sliding_window import SlidingWindow

MAX_ELEMENTS = 6000

zero_points = st.sampled_from([-128, 0, 127]) | st.integers(-128, 127)
# Powers of two make the exact halves on which roundings differ.
mantissas = st.sampled_from([1.0, 1.5]) | st.floats(1, 2, exclude_max=True)
activations = st.sampled_from([Activation.NONE, Activation.NONE, Activation.RELU, *Activation])
channel_counts = st.sampled_from([4, 8, 1, 3, 16, 24]) | st.integers(1, 19)
randoms = st.integers(0, 2**32).map(np.random.default_rng)


@st.composite
def scales(draw, around=1 / 32, octaves=3):
    return around * draw(mantissas) * 2.0 ** draw(st.integers(-octaves, octaves))


def tensor(draw, shape, around=1 / 32, octaves=2):
    return Tensor("tensor", tuple(shape), draw(scales(around, octaves)), draw(zero_points))


def like(source, shape):
    return Tensor("tensor", tuple(shape), *source.quantization)


def int8_array(draw, shape, low=-128):
    random = draw(randoms)
    kinds = [random.integers(low, 128, shape)] * 3 + [random.choice([low, 127], shape), np.full(shape, low)]
    return draw(st.sampled_from(kinds)).astype(np.int8)


def sliding_window(draw, image, dilated, any_padding):
    def pair(strategy):
        first = draw(strategy)
        return first, draw(st.just(first) | strategy)

    kernel = pair(st.sampled_from([3, 1, 2, 5, 4, 7]))
    dilation = pair(st.sampled_from([1, 1, 1, 1, 2, 3])) if dilated else (1, 1)
    plain = SlidingWindow(kernel, pair(st.sampled_from([1, 2, 1, 3, 4])), dilation)
    before, after = (tuple(draw(st.integers(0, plain.span(axis) - 1)) for axis in (0, 1)) for _ in range(2))
    choices = [plain.same(image), plain] + [
        SlidingWindow(kernel, plain.stride, dilation, before, after)
    ] * any_padding
    return draw(st.sampled_from([choice for choice in choices if min(choice.output_size(image)) > 0]))


def weighted(draw, kind, source, weight_shape, shape, **fields):
    channels, random = shape[-1], draw(randoms)
    depth = math.prod(weight_shape) // channels
    output = tensor(draw, shape)
    # A gain of 1 spreads the outputs over their range; the others saturate them, or round them all away.
    gains = draw(st.sampled_from([1, 1, 1, 1, 2**-3, 2**4, 2**9, 2**-26])) / (128 * math.sqrt(depth))
    count = draw(st.sampled_from([channels, 1]))
    varied = random.choice([0.5, 1, 2], count) * (random.uniform(1, 2, count) if draw(st.booleans()) else 1)
    bias_limit = draw(st.sampled_from([2**12, 2**12, 1, 2**20]))
    return kind(
        inputs=(source,),
        output=output,
        weights=int8_array(draw, weight_shape, draw(st.sampled_from([-127, -128]))),
        weight_scales=(gains * varied * output.scale / source.scale).astype(np.float32),
        bias=random.integers(-bias_limit, bias_limit, channels).astype(np.int32),
        activation=draw(activations),
        **fields,
    )


def conv(draw, source, earlier):
    window, channels = sliding_window(draw, source.shape, True, True), draw(channel_counts)
    shape = (1, *window.output_size(source.shape), channels)
    return weighted(
        draw, operators.Conv, source, (channels, *window.kernel, source.shape[3]), shape, window=window
    )


def depthwise(draw, source, earlier):
    window = sliding_window(draw, source.shape, True, True)
    channels = source.shape[3] * draw(st.sampled_from([1, 1, 1, 1, 2, 3, 4]))
    shape = (1, *window.output_size(source.shape), channels)
    return weighted(draw, operators.Depthwise, source, (1, *window.kernel, channels), shape, window=window)


def fully_connected(draw, source, earlier):
    channels = draw(channel_counts)
    return weighted(
        draw, operators.FullyConnected, source, (channels, source.shape[3]), (*source.shape[:3], channels)
    )


def binary(kind, draw, source, earlier):
    rescales = kind in (operators.Add, operators.Multiply)
    partners = [
        other
        for other in earlier
        if all(a == b or 1 in (a, b) for a, b in zip(source.shape, other.shape, strict=True))
        and (rescales or other.quantization == source.quantization)
    ]
    if draw(st.booleans()):
        other = draw(st.sampled_from(partners))
    else:
        shape = tuple(draw(st.sampled_from([size, 1])) for size in source.shape[draw(st.integers(0, 3)) :])
        quantization = (tensor(draw, shape) if rescales else source).quantization
        other = Tensor("constant", shape, *quantization, int8_array(draw, shape))
    inputs, shape = (
        tuple(draw(st.permutations([source, other]))),
        np.broadcast_shapes(source.shape, other.shape),
    )
    if not rescales:
        return kind(inputs=inputs, output=like(source, shape))
    around = max(source.scale, other.scale) if kind is operators.Add else source.scale * other.scale * 64
    output = tensor(draw, shape, around, draw(st.sampled_from([1, 8])))
    return kind(inputs=inputs, output=output, activation=draw(activations))


def pool(kind, draw, source, earlier):
    window = sliding_window(draw, source.shape, False, kind is operators.MaxPool)
    output = like(source, (1, *window.output_size(source.shape), source.shape[3]))
    return kind(inputs=(source,), output=output, window=window, activation=draw(activations))


def reduction(kind, draw, source, earlier):
    axes = draw(st.sampled_from([(1, 2), (1, 2), (1,), (2,), (3,), (1, 3), (1, 2, 3)]))
    shape = [1 if axis in axes else size for axis, size in enumerate(source.shape)]
    rescales = kind is operators.Mean and draw(st.booleans())
    output = tensor(draw, shape, source.scale / 2, 4) if rescales else like(source, shape)
    return kind(inputs=(source,), output=output, axes=axes)


def lookup(kind, draw, source, earlier):
    return kind(inputs=(source,), output=tensor(draw, source.shape, source.scale))


def leaky_relu(draw, source, earlier):
    output, alpha = tensor(draw, source.shape, source.scale), draw(st.floats(0, 1, width=32))
    return operators.LeakyRelu(inputs=(source,), output=output, alpha=alpha)


def tanh(draw, source, earlier):
    return operators.Tanh(inputs=(source,), output=Tensor("tensor", source.shape, *TANH_QUANTIZATION))


def probabilities(kind, draw, source, earlier):
    return kind(inputs=(source,), output=Tensor("tensor", source.shape, *PROBABILITY_QUANTIZATION))


def concatenate(draw, source, earlier):
    axis = draw(st.sampled_from([3, 3, 2, 1]))
    shape = list(source.shape)
    shape[axis] = draw(st.integers(1, 5))
    constant = Tensor("constant", tuple(shape), *source.quantization, int8_array(draw, shape))
    alike = [
        other for other in earlier if (other.shape, other.quantization) == (source.shape, source.quantization)
    ]
    inputs = draw(
        st.permutations(
            [source, *draw(st.lists(st.sampled_from([*alike, constant]), min_size=1, max_size=3))]
        )
    )
    shape[axis] = sum(part.shape[axis] for part in inputs)
    return operators.Concatenate(inputs=tuple(inputs), output=like(source, shape), axis=axis)


def pad(draw, source, earlier):
    before, after = ((0, *(draw(st.integers(0, 2)) for _ in range(3))) for _ in range(2))
    output = like(source, (np.add(before, after) + source.shape).tolist())
    value = draw(st.sampled_from([source.zero_point, -128, 5]))
    return operators.Pad(inputs=(source,), output=output, before=before, after=after, value=value)


def reshape(draw, source, earlier):
    return operators.Reshape(
        inputs=(source,), output=like(source, (1, *draw(st.permutations(source.shape[1:]))))
    )


def transpose(draw, source, earlier):
    order = (0, *draw(st.permutations([3, 1, 2])))
    return operators.Transpose(
        inputs=(source,), output=like(source, [source.shape[a] for a in order]), order=order
    )


def strided_slice(draw, source, earlier):
    starts = [draw(st.integers(0, size // 2)) for size in source.shape]
    stops = [
        size - draw(st.integers(0, size - start - 1))
        for start, size in zip(starts, source.shape, strict=True)
    ]
    ranges = tuple(
        range(start, stop, draw(st.integers(1, 2))) for start, stop in zip(starts, stops, strict=True)
    )
    return operators.Slice(inputs=(source,), output=like(source, map(len, ranges)), ranges=ranges)


MAKERS = {
    operators.Conv: conv,
    operators.Depthwise: depthwise,
    operators.FullyConnected: fully_connected,
    **{
        kind: partial(binary, kind)
        for kind in (operators.Add, operators.Multiply, operators.Maximum, operators.Minimum)
    },
    **{kind: partial(pool, kind) for kind in (operators.AveragePool, operators.MaxPool)},
    **{kind: partial(reduction, kind) for kind in (operators.Mean, operators.ReduceMax)},
    **{
        kind: partial(lookup, kind)
        for kind in (operators.HardSwish, operators.Relu, operators.Relu6, operators.Requantize)
    },
    **{kind: partial(probabilities, kind) for kind in (operators.Logistic, operators.Softmax)},
    operators.LeakyRelu: leaky_relu,
    operators.Tanh: tanh,
    operators.Concatenate: concatenate,
    operators.Pad: pad,
    operators.Reshape: reshape,
    operators.Transpose: transpose,
    operators.Slice: strided_slice,
}


@st.composite
def graphs(draw, kinds):
    """A layer of each kind in `kinds`, a strategy for a list, in a chain with some skip connections."""
    sides = st.sampled_from([5, 8, 1, 2]) | st.integers(1, 13)
    first = tensor(draw, (1, draw(sides), draw(sides), draw(channel_counts)), octaves=6)
    tensors, layers = [first], []
    for kind in draw(kinds):
        if tensors[-1].size <= MAX_ELEMENTS and 2**-16 < tensors[-1].scale < 2**8:
            layers.append(MAKERS[kind](draw, tensors[-1], tensors))
            tensors.append(layers[-1].output)
    return Graph(first, tuple(layers), tensors[-1])


def single_layers(kind):
    return graphs(st.just([kind]))


def networks():
    common = [operators.Conv, operators.Depthwise, operators.Add, operators.Multiply, operators.HardSwish]
    return graphs(st.lists(st.sampled_from([*common * 3, *MAKERS]), min_size=2, max_size=6))
