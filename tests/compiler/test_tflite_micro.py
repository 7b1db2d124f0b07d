"""The arrays and the arena that an application which runs TFLite Micro itself is given."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.compiler.host_programs import output_of
from tests.compiler.oracle import probing_inputs, tflite_micro_outputs
from tests.compiler.random_layers import networks
from tests.export.random_models import random_model
from tinybearing.model import load_model, shipped_models
from tinybearing_compiler import tflite_micro
from tinybearing_compiler.tflite_writer import write_tflite


def test_the_tflite_micro_arrays_hold_the_file_aligned_and_register_its_operators(tmp_path):
    model = random_model()
    main = """#include <cstdio>
        #include "model_data.h"
        struct Resolver {
            int added = 0;
            int AddConv2D() { return !++added; }
            int AddDepthwiseConv2D() { return !++added; }
            int AddFullyConnected() { return !++added; }
        } resolver;
        int main() {
            fwrite(model_data, 1, model_data_len, stdout);
            return !model_add_operators(resolver) || resolver.added != MODEL_OPERATOR_COUNT
                || reinterpret_cast<uintptr_t>(model_data) % 16;
        }"""
    files = tflite_micro.files(model.graph, model.tflite) | {"main.cc": main}
    assert output_of(["g++", "-std=c++11"], files, tmp_path) == model.tflite


@settings(max_examples=100)
@given(networks() | st.sampled_from(shipped_models()).map(lambda name: load_model(name).graph))
def test_tflite_micro_runs_in_the_stated_arena(graph):
    content, inputs = write_tflite(graph, {}), probing_inputs(graph.input)[:1]
    outputs = tflite_micro_outputs(content, inputs, tflite_micro.arena_bytes(graph))
    np.testing.assert_array_equal(outputs, tflite_micro_outputs(content, inputs))


def test_the_arrays_of_two_prefixes_link_into_one_program(tmp_path):
    graphs = {"tb": random_model().graph, "kws": random_model(seed=1).graph}
    contents = {prefix: write_tflite(graph, {}) for prefix, graph in graphs.items()}
    files = {
        "main.cc": """#include <cstdio>
        #include "model_data.h"
        #include "kws_model_data.h"
        int main() {
            fwrite(model_data, 1, model_data_len, stdout);
            fwrite(kws_model_data, 1, kws_model_data_len, stdout);
            return KWS_MODEL_ARENA_BYTES != MODEL_ARENA_BYTES || KWS_MODEL_OPERATOR_COUNT != 3;
        }"""
    }
    for prefix, graph in graphs.items():
        files |= tflite_micro.files(graph, contents[prefix], prefix)
    assert output_of(["g++", "-std=c++11"], files, tmp_path) == b"".join(contents.values())
