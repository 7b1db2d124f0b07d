"""The integer reference, and the .tflite reader and writer, against the real TFLite Micro interpreter."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.compiler.oracle import probing_inputs, tflite_micro_outputs
from tests.compiler.random_layers import MAKERS, networks, scales, single_layers, tensor
from tinybearing_compiler.graph import Graph, Tensor, reference
from tinybearing_compiler.graph.layer import Lookup
from tinybearing_compiler.graph.tensor import EVERY_INT8
from tinybearing_compiler.importers import parse_network
from tinybearing_compiler.operators import OPERATORS, Concatenate
from tinybearing_compiler.tflite_writer import write_tflite


def assert_matches_tflite_micro(graph, inputs=None):
    content, inputs = write_tflite(graph, {}), inputs or probing_inputs(graph.input)
    read_back = parse_network(content).graph
    for values, expected in zip(inputs, tflite_micro_outputs(content, inputs), strict=True):
        np.testing.assert_array_equal(reference.run(graph, values), expected, strict=True)
        np.testing.assert_array_equal(reference.run(read_back, values), expected, strict=True)


def test_every_operator_has_a_strategy():
    assert set(MAKERS) == set(OPERATORS)


@pytest.mark.parametrize("kind", OPERATORS)
@settings(max_examples=25)
@given(data=st.data())
def test_each_operator_gives_tflite_micros_bits(kind, data):
    assert_matches_tflite_micro(data.draw(single_layers(kind)))


@settings(max_examples=50)
@given(networks())
def test_networks_give_tflite_micros_bits(graph):
    assert_matches_tflite_micro(graph)


@pytest.mark.parametrize("kind", [kind for kind in OPERATORS if issubclass(kind, Lookup)])
@settings(max_examples=60)
@given(data=st.data())
def test_every_entry_of_a_table_is_tflite_micros(kind, data):
    source = tensor(data.draw, (1, 256), octaves=8)
    layer = MAKERS[kind](data.draw, source, [])
    assert_matches_tflite_micro(Graph(source, (layer,), layer.output), [EVERY_INT8.reshape(1, 256)])


@settings(max_examples=20)
@given(scales(), st.integers(11, 25))
def test_a_long_concatenation_is_written_in_parts_that_tflite_micro_takes(scale, count):
    source, output = Tensor("in", (1, 2, 3), scale, 0), Tensor("out", (1, 2, 3 * count), scale, 0)
    layer = Concatenate(inputs=(source,) * count, output=output, axis=2)
    assert_matches_tflite_micro(Graph(source, (layer,), output))


@pytest.mark.soak
@settings(max_examples=5000)
@given(networks() | st.sampled_from(OPERATORS).flatmap(single_layers))
def test_many_graphs_give_tflite_micros_bits(graph):
    assert_matches_tflite_micro(graph)
