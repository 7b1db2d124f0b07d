"""Every engine, compiled for the Cortex-M4 and run there, against the real TFLite Micro interpreter."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.compiler.oracle import probing_inputs, tflite_micro_outputs
from tests.compiler.random_layers import networks, single_layers
from tests.compiler.targets import AMPLE_RAM
from tinybearing_compiler.backends import ENGINES, OPTIMIZATIONS
from tinybearing_compiler.code_generation import generate_code
from tinybearing_compiler.emulation import EmulatedNetwork
from tinybearing_compiler.operators import OPERATORS, Conv, Depthwise, FullyConnected
from tinybearing_compiler.tflite_writer import write_tflite

# Every example is a compilation, so shrinking a failure would take many minutes.
compiling = settings(phases=[Phase.generate])


def assert_engines_match(graph, optimize="speed", target=AMPLE_RAM):
    inputs = probing_inputs(graph.input)
    expected = tflite_micro_outputs(write_tflite(graph, {}), inputs)
    for engine in ENGINES:
        compiled = EmulatedNetwork(generate_code(graph, target, engine, optimize))
        np.testing.assert_array_equal([compiled.run(values) for values in inputs], expected, err_msg=engine)
        assert compiled.first_wrong_group(inputs[0]) is None


@pytest.mark.parametrize("kind", OPERATORS)
@settings(compiling, max_examples=3)
@given(data=st.data())
def test_each_operator(kind, data):
    assert_engines_match(data.draw(single_layers(kind)))


@settings(compiling, max_examples=20)
@given(
    st.sampled_from([Conv, Depthwise, FullyConnected]).flatmap(single_layers),
    st.sampled_from(OPTIMIZATIONS),
)
def test_layers_with_weights(graph, optimize):
    assert_engines_match(graph, optimize)


@settings(compiling, max_examples=12)
@given(networks())
def test_networks(graph):
    assert_engines_match(graph)


@settings(compiling, max_examples=8)
@given(networks(), st.sampled_from([0, 2, 7]))
def test_networks_for_other_wait_states(graph, wait_states):
    assert_engines_match(graph, target=replace(AMPLE_RAM, flash_wait_states=wait_states))


@pytest.mark.soak
@settings(compiling, max_examples=600)
@given(networks() | st.sampled_from(OPERATORS).flatmap(single_layers), st.sampled_from(OPTIMIZATIONS))
def test_many_graphs(graph, optimize):
    assert_engines_match(graph, optimize)
