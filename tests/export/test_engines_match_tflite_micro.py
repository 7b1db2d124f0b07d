"""Both engines, compiled for the Cortex-M4 and run there, against the real TFLite Micro interpreter."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.export.oracle import probing_inputs, tflite_micro_outputs
from tests.export.random_layers import networks, single_layers
from tinybearing_compiler.backends import network_sources
from tinybearing_compiler.backends.compiled import CompiledNetwork
from tinybearing_compiler.graph import OPERATORS, Conv, Depthwise, FullyConnected
from tinybearing_compiler.graph.tflite_writer import write_tflite

# Every example is a compilation, so shrinking a failure would take many minutes.
compiling = settings(phases=[Phase.generate])


def assert_engines_match(graph, optimize="speed"):
    inputs = probing_inputs(graph.input)
    expected = tflite_micro_outputs(write_tflite(graph, {}), inputs)
    for engine in ("cmsis-nn", "tuned"):
        compiled = CompiledNetwork(network_sources(graph, engine, optimize))
        np.testing.assert_array_equal([compiled.run(values) for values in inputs], expected, err_msg=engine)
        assert compiled.first_wrong_step(inputs[0]) is None


@pytest.mark.parametrize("kind", OPERATORS)
@settings(compiling, max_examples=3)
@given(data=st.data())
def test_each_operator(kind, data):
    assert_engines_match(data.draw(single_layers(kind)))


@settings(compiling, max_examples=20)
@given(
    st.sampled_from([Conv, Depthwise, FullyConnected]).flatmap(single_layers),
    st.sampled_from(["speed", "size"]),
)
def test_layers_with_weights(graph, optimize):
    assert_engines_match(graph, optimize)


@settings(compiling, max_examples=12)
@given(networks())
def test_networks(graph):
    assert_engines_match(graph)


@pytest.mark.soak
@settings(compiling, max_examples=600)
@given(networks() | st.sampled_from(OPERATORS).flatmap(single_layers), st.sampled_from(["speed", "size"]))
def test_many_graphs(graph, optimize):
    assert_engines_match(graph, optimize)
