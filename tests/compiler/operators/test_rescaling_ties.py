"""Scales whose ratio is within a float32's rounding of a simple fraction.

Many sums then fall on a half, so the last bit of the multiplier shows in the output.
"""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.compiler.oracle import tflite_micro_outputs
from tinybearing_compiler.graph import Graph, Tensor, reference
from tinybearing_compiler.graph.layer import Activation
from tinybearing_compiler.operators import (
    Add,
    Conv,
    Depthwise,
    FullyConnected,
    HardSwish,
    LeakyRelu,
    Mean,
    Multiply,
    Relu,
    Relu6,
    Requantize,
)
from tinybearing_compiler.operators.sliding_window import SlidingWindow
from tinybearing_compiler.tflite_writer import write_tflite

SHAPE = (1, 16, 16, 1)
EVERY_INT8 = np.arange(-128, 128).astype(np.int8).reshape(SHAPE)
scales = st.floats(2**-7, 2, width=32)


def times_one(kind, source, factor_scale, output):
    """A layer of this kind that multiplies by an integer 1 at `factor_scale`."""
    if kind is Multiply:
        one = Tensor("one", SHAPE, float(factor_scale), 0, np.ones(SHAPE, np.int8))
        return Multiply(inputs=(source, one), output=output, activation=Activation.NONE)
    return kind(
        inputs=(source,),
        output=output,
        activation=Activation.NONE,
        weights=np.ones((1,) * kind.WEIGHT_RANK, np.int8),
        weight_scales=np.array([factor_scale]),
        bias=np.zeros(1, np.int32),
        **({} if kind is FullyConnected else {"window": SlidingWindow((1, 1), (1, 1), (1, 1))}),
    )


@pytest.mark.parametrize("kind", [FullyConnected, Conv, Depthwise, Multiply])
@settings(max_examples=60)
@given(scales, scales)
def test_the_multiplier_has_tflite_micros_last_bit(kind, input_scale, output_scale):
    source, output = Tensor("in", SHAPE, input_scale, 0), Tensor("out", SHAPE, output_scale, 0)
    layer = times_one(kind, source, np.float32(output_scale / input_scale / 8), output)
    assert_matches(layer, source, output)


RESCALING = {
    "requantize": lambda source, output: Requantize(inputs=(source,), output=output),
    "relu": lambda source, output: Relu(inputs=(source,), output=output),
    "leaky relu": lambda source, output: LeakyRelu(inputs=(source,), output=output, alpha=1 / 3),
    "hard swish": lambda source, output: HardSwish(inputs=(source,), output=output),
    "mean": lambda source, output: Mean(inputs=(source,), output=output, axes=(3,)),
    "add": lambda source, output: Add(inputs=(source, source), output=output, activation=Activation.NONE),
}


@pytest.mark.parametrize("kind", RESCALING)
@settings(max_examples=60)
@given(scales)
def test_so_has_that_of_a_layer_with_no_weights(kind, input_scale):
    source = Tensor("in", SHAPE, input_scale, 0)
    output = Tensor("out", SHAPE, float(np.float32(input_scale * 8 / 3)), 0)
    assert_matches(RESCALING[kind](source, output), source, output)


@settings(max_examples=60)
@given(st.floats(2**-7, 2**-3, width=32), st.integers(2**14, 2**15 - 1))
def test_hard_swish_rounds_its_short_multiplier_the_same_way(input_scale, mantissa):
    source = Tensor("in", SHAPE, input_scale, -20)
    output = Tensor("out", SHAPE, float(np.float32(input_scale * 2**14 / (mantissa + 0.5))), -120)
    assert_matches(HardSwish(inputs=(source,), output=output), source, output)


@pytest.mark.parametrize("fused", [False, True])
def test_a_ceiling_of_six_that_falls_on_a_half_step_rounds_the_same_way(fused):
    for steps in range(20, 250):
        source, output = (Tensor(name, SHAPE, float(np.float32(6 / (steps + 0.5))), -128) for name in "ab")
        doubled = Add(inputs=(source, source), output=output, activation=Activation.RELU6)
        assert_matches(doubled if fused else Relu6(inputs=(source,), output=output), source, output)


def assert_matches(layer, source, output):
    graph = Graph(source, (layer,), output)
    (expected,) = tflite_micro_outputs(write_tflite(graph, {}), [EVERY_INT8])
    np.testing.assert_array_equal(reference.run(graph, EVERY_INT8), expected)
