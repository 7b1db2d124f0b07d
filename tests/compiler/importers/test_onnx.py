"""Quantised ONNX made elsewhere, against ONNX Runtime and TFLite Micro."""

from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest

from tests.compiler.onnx_models import FORMS, NETWORKS, float_model, quantized, real_inputs
from tests.compiler.oracle import probing_inputs, tflite_micro_outputs
from tests.compiler.targets import AMPLE_RAM
from tinybearing_compiler.backends import ENGINES
from tinybearing_compiler.code_generation import generate_code
from tinybearing_compiler.emulation import EmulatedNetwork
from tinybearing_compiler.errors import InputError, JobError
from tinybearing_compiler.graph import reference
from tinybearing_compiler.importers import read_network
from tinybearing_compiler.importers.onnx.runtime_check import check_against_onnx_runtime
from tinybearing_compiler.operators import Conv
from tinybearing_compiler.tflite_writer import write_tflite

END_TO_END_STEPS = 4


def onnx_runtime_outputs(path, inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    return [session.run(None, {"x": values})[0] for values in inputs]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", NETWORKS)
def test_a_lowered_model_agrees_with_both_runtimes(name, form, tmp_path):
    model = float_model(*NETWORKS[name])
    path = quantized(model, tmp_path / "model.onnx", form)
    graph, inputs = read_network(path).graph, real_inputs(model, 6)
    ours = [graph.input.quantize(x if name == "channels-last" else np.moveaxis(x, 1, -1)) for x in inputs]
    outputs = [reference.run(graph, values) for values in ours]

    np.testing.assert_array_equal(outputs, tflite_micro_outputs(write_tflite(graph, {}), ours), strict=True)
    expected = np.array(onnx_runtime_outputs(path, inputs))
    step = max(graph.output.scale, np.ptp(expected) / 255, (name == "rare-event") / 256)
    assert np.abs(graph.output.dequantize(np.array(outputs)) - expected).mean() < END_TO_END_STEPS * step
    assert check_against_onnx_runtime(path.read_bytes()).tensors > 1


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("name", NETWORKS)
def test_each_engine_runs_a_lowered_model(name, engine, tmp_path):
    graph = read_network(quantized(float_model(*NETWORKS[name]), tmp_path / "model.onnx")).graph
    compiled = EmulatedNetwork(generate_code(graph, AMPLE_RAM, engine))
    assert compiled.first_wrong_group(probing_inputs(graph.input)[0]) is None


@pytest.mark.parametrize("name", ["mobile-block", "signal", "branches", "channels-last"])
def test_a_channels_first_model_runs_with_no_transposes(name, tmp_path):
    graph = read_network(quantized(float_model(*NETWORKS[name]), tmp_path / "model.onnx")).graph
    assert "Transpose" not in [layer.kind for layer in graph.layers]


def test_the_check_against_onnx_runtime_names_a_layer_that_is_wrong(tmp_path, monkeypatch):
    path = quantized(float_model(*NETWORKS["signal"]), tmp_path / "model.onnx")
    run = Conv.run
    monkeypatch.setattr(Conv, "run", lambda self, x: run(replace(self, weights=self.weights[:, :, ::-1]), x))
    with pytest.raises(JobError, match=r"'node_a.* differs from ONNX Runtime"):
        check_against_onnx_runtime(path.read_bytes())


def test_an_operator_that_we_lack_is_named(tmp_path):
    model = float_model("1,2,8", "a = Conv(x, W[2,2,3])\nb = Erf(a)\ny = Conv(b, W[2,2,3])")
    with pytest.raises(InputError, match=r"layer 'node_b' \(Erf\): this operator is not supported"):
        read_network(quantized(model, tmp_path / "model.onnx"))


def test_a_float_model_is_told_to_be_quantised(tmp_path):
    onnx.save(float_model(*NETWORKS["signal"]), tmp_path / "model.onnx")
    with pytest.raises(InputError, match=r"layer 'node_a' \(Conv\).*not quantised"):
        read_network(tmp_path / "model.onnx")


def test_weights_in_another_file_are_never_read(tmp_path):
    model = onnx.load(quantized(float_model(*NETWORKS["signal"]), tmp_path / "model.onnx"))
    for tensor in model.graph.initializer:
        tensor.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor), tensor.name))
    onnx.save(model, tmp_path / "split.onnx", save_as_external_data=True, size_threshold=0)
    with pytest.raises(InputError, match="kept in another file"):
        read_network(tmp_path / "split.onnx")
