"""Generated C and C++, compiled on the host and asked what it holds."""

import subprocess

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.export.oracle import probing_inputs, tflite_micro_outputs
from tests.export.random_layers import networks
from tests.export.random_models import random_model
from tinybearing.model import load_model, shipped_models
from tinybearing_compiler import c_text, tflite_micro
from tinybearing_compiler.graph.tflite_writer import write_tflite
from tinybearing_export.sources import model as model_source

AWKWARD_TEXTS = [
    'say "hi"',
    "*/ int x; /*",
    "<script>",
    "=1+1",
    "back\\",
    "what??/",
    "Außenring 外圈",
    "%s%n",
    "é7",
]


def output_of(compiler, files, folder):
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    sources = [name for name in files if not name.endswith(".h")]
    subprocess.run([*compiler, "-Wall", "-Wextra", "-Werror", *sources, "-o", "main"], cwd=folder, check=True)
    return subprocess.run([folder / "main"], capture_output=True, check=True).stdout


def test_labels_and_layer_names_stay_text(tmp_path):
    comments = "\n".join(
        c_text.comment(text + ending) for text in AWKWARD_TEXTS for ending in ("", "\n#error")
    )
    main = f"""#include <stdio.h>
        #include "tb_model.h"
        {comments}
        int main(void) {{ for (int i = 0; i < TB_MODEL_LABEL_COUNT; i++) puts(tb_model_labels[i]); }}"""
    files = model_source.files(random_model(labels=AWKWARD_TEXTS)) | {"main.c": main}
    assert output_of(["gcc", "-std=c11"], files, tmp_path).decode().splitlines() == AWKWARD_TEXTS


def test_numbers_read_back_exactly(tmp_path):
    arrays = [np.array([-(2**31), 2**31 - 1], np.int32), np.array([1e-30, -0.1, 3.0], np.float32)]
    definitions = "\n".join(c_text.array(f"a{index}", values) for index, values in enumerate(arrays))
    main = "int main(void) { fwrite(a0, sizeof a0, 1, stdout); fwrite(a1, sizeof a1, 1, stdout); }"
    files = {"main.c": f"#include <stdint.h>\n#include <stdio.h>\n{definitions}\n{main}"}
    assert output_of(["gcc", "-std=c11"], files, tmp_path) == b"".join(values.tobytes() for values in arrays)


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
