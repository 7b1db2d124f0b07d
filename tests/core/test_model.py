"""Model files: stored samples, metadata, and files that are corrupt or too large."""

import json
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.compiler.onnx_models import NETWORKS, float_model, quantized
from tests.compiler.oracle import probing_inputs, tflite_micro_outputs
from tests.compiler.random_layers import networks
from tests.export.random_models import random_model
from tinybearing.model import (
    METADATA_KEY,
    load_model,
    model_from_tflite,
    parse_model_file,
    shipped_models,
)
from tinybearing_compiler.errors import InputError
from tinybearing_compiler.graph import reference
from tinybearing_compiler.graph.limits import MAX_MODEL_BYTES
from tinybearing_compiler.tflite_writer import write_tflite

SAMPLES = [Path(__file__).parent / "samples" / f"model-format-1.{suffix}" for suffix in ("onnx", "tflite")]
ODD_INTEGERS = st.integers(-3, 9) | st.sampled_from([255, 2**15, 2**20, 2**31 - 1, -(2**31), 2**62])


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_a_stored_model_still_opens_and_gives_the_same_logits(path):
    model = load_model(path)
    assert (model.info.view, model.info.labels) == ("spectrum", ("healthy", "inner", "outer"))
    assert reference.run(model.graph, (np.arange(1024) % 97 - 48).astype(np.int8)).tolist() == [
        [-16, -55, -69]
    ]


@pytest.mark.parametrize("name", shipped_models())
def test_a_shipped_model_and_its_tflite_are_the_same_model(name):
    model = load_model(name)
    handed_over = model_from_tflite(model.tflite)
    assert (handed_over.hash, handed_over.info) == (model.hash, model.info)
    inputs = probing_inputs(model.graph.input)
    for graph in (model.graph, handed_over.graph):
        outputs = [reference.run(graph, values) for values in inputs]
        np.testing.assert_array_equal(outputs, tflite_micro_outputs(model.tflite, inputs))


def test_the_default_models_tflite_takes_at_most_25_kb():
    assert len(load_model("default").tflite) <= 25_000


def test_the_hash_follows_weights_and_metadata():
    model = random_model()
    relabelled = replace(model, info=replace(model.info, labels=model.info.labels[::-1]))
    assert model.hash == random_model().hash
    assert len({model.hash, relabelled.hash, random_model(seed=1).hash}) == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "format 2.*upgrade"),
        ({"view": "cepstrum"}, "the view 'cepstrum'"),
        ({"view": "spectrum"}, "the model's input is"),
        ({"view_version": 99}, "version 99.*train it again"),
        ({"labels": ["a", "b"]}, "4 outputs but 2 labels"),
        ({"labels": ["a", "a", "b", "c"]}, "all different"),
        ({"labels": ["a", "b", "c", "two\nlines"]}, "printable"),
        ({"labels": ["a", "b", "c", ["d"]]}, "printable"),
        ({"labels": "abcd"}, "valid 'labels'"),
        ({"thresholds": {"alarm": float("nan")}}, "finite"),
        ({"provenance": {"notes": "x" * 2**18}}, "up to 256 KiB"),
    ],
)
def test_metadata_that_cannot_be_right_is_refused(change, message):
    model = random_model()
    metadata = json.dumps(json.loads(model.info.to_json()) | change).encode()
    with pytest.raises(InputError, match=message):
        model_from_tflite(write_tflite(model.graph, {METADATA_KEY: metadata}))


def test_a_network_with_no_metadata_cannot_diagnose():
    with pytest.raises(InputError, match="only `export` and `bench`"):
        model_from_tflite(write_tflite(random_model().graph, {}))


def test_a_missing_or_oversized_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="neither a file nor a shipped model"):
        load_model(tmp_path / "model.onnx")
    with (tmp_path / "model.onnx").open("wb") as file:
        file.truncate(100 * MAX_MODEL_BYTES)
    with pytest.raises(InputError, match="up to 64 MiB"):
        load_model(tmp_path / "model.onnx")


def test_a_small_file_that_asks_for_huge_tensors_is_refused(tmp_path):
    model = onnx.load(SAMPLES[0])
    model.graph.input[0].type.tensor_type.shape.dim[2].dim_value = 2**30
    with pytest.raises(InputError, match="16,777,216 elements"):
        parse_model_file(model.SerializeToString())


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_a_file_cut_short_is_never_taken_for_a_model(path, tmp_path):
    content = path.read_bytes()
    for length in range(0, len(content) - 16, 23):
        (tmp_path / "cut").write_bytes(content[:length])
        with pytest.raises(InputError):
            load_model(tmp_path / "cut")


def assert_refused_in_one_line_or_runs(content):
    try:
        graph = parse_model_file(content).graph
    except InputError as error:
        assert "\n" not in str(error)
        return
    values = np.zeros(graph.input.shape, np.int8)
    output = reference.run(graph, values)
    np.testing.assert_array_equal(
        reference.run(parse_model_file(write_tflite(graph, {})).graph, values), output
    )


def damaged(content, random):
    changed = bytearray(content)
    for place in random.integers(0, len(content), random.integers(1, 4)):
        changed[place] = random.choice([0, 1, 0x7F, 0xFF, changed[place] ^ 1, changed[place] ^ 4])
    return bytes(changed)


@settings(max_examples=60)
@given(
    networks().map(lambda graph: write_tflite(graph, {})) | st.sampled_from(SAMPLES).map(Path.read_bytes),
    st.integers(0),
)
def test_changed_bytes_give_a_refusal_or_a_graph_that_runs(content, seed):
    random = np.random.default_rng(seed)
    for _ in range(15):
        assert_refused_in_one_line_or_runs(damaged(content, random))


@pytest.fixture(scope="module")
def onnx_files(tmp_path_factory):
    folder, cases = tmp_path_factory.mktemp("onnx"), product(NETWORKS, ("qdq-int8", "qoperator-uint8"))
    return [
        quantized(float_model(*NETWORKS[name]), folder / f"{name}-{form}.onnx", form) for name, form in cases
    ]


@settings(max_examples=300)
@given(data=st.data())
def test_onnx_nodes_that_make_no_sense_give_a_refusal_or_a_graph_that_runs(onnx_files, data):
    model = onnx.load(data.draw(st.sampled_from(onnx_files)))
    nodes, constants = list(model.graph.node), list(model.graph.initializer)
    node, other = (nodes[data.draw(st.integers(0, len(nodes) - 1))] for _ in range(2))
    attributes = [attribute for each in nodes for attribute in each.attribute]
    attribute = attributes[data.draw(st.integers(0, len(attributes) - 1))]
    constant = constants[data.draw(st.integers(0, len(constants) - 1))]
    match data.draw(st.integers(0, 3)):
        case 0:
            node.op_type = other.op_type
        case 1:
            node.input[data.draw(st.integers(0, len(node.input) - 1))] = other.input[-1]
        case 2:
            attribute.i = data.draw(ODD_INTEGERS)
            attribute.ints[:] = data.draw(st.lists(ODD_INTEGERS, max_size=len(attribute.ints)))
        case _:
            values = onnx.numpy_helper.to_array(constant).copy()
            values.flat[0] = np.int64(data.draw(ODD_INTEGERS)).astype(values.dtype)
            constant.CopyFrom(onnx.numpy_helper.from_array(values, constant.name))
    assert_refused_in_one_line_or_runs(model.SerializeToString())
