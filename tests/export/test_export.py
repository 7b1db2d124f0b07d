"""`tinybearing export`, from the command to the files that it leaves."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import tinybearing_compiler
from tests.compiler.built_graphs import saved
from tests.compiler.oracle import probing_inputs, tflite_micro_outputs
from tests.export.random_models import random_model, random_network
from tinybearing.model import load_model
from tinybearing_compiler.backends import ENGINES
from tinybearing_compiler.errors import InputError, JobError
from tinybearing_compiler.graph import Graph, Tensor, reference
from tinybearing_compiler.operators import Conv, FullyConnected, Mean
from tinybearing_compiler.operators.sliding_window import SlidingWindow
from tinybearing_export import building, exporting
from tinybearing_export.exporting import cached_export, export
from tinybearing_export.memory_budget import network_target

SAMPLE = Path(__file__).parents[1] / "core/samples/model-format-1.onnx"
NETWORK_FILES = {
    "model.tflite",
    "model_data.cc",
    "model_data.h",
    "tb_network.c",
    "tb_network.cmake",
    "tb_network.h",
    "report.json",
}


def command(*arguments):
    program = Path(sys.executable).with_name("tinybearing")
    return subprocess.run(
        [program, "export", *map(str, arguments)], capture_output=True, text=True, check=False
    )


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def weighted(kind, source, name, shape, weight_shape, **fields):
    weights = np.random.default_rng(0).integers(-127, 128, weight_shape, np.int8)
    scaling = {"weight_scales": np.full(1, 1e-3, np.float32), "bias": np.zeros(shape[-1], np.int32)}
    return kind(inputs=(source,), output=Tensor(name, shape, 1 / 16, 0), weights=weights, **scaling, **fields)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_model_becomes_every_promised_file(engine, tmp_path):
    result = command(SAMPLE, "--engine", engine, "--out", tmp_path)
    assert result.returncode == 0, result.stderr
    names = {path.name for path in tmp_path.iterdir()}
    assert names >= NETWORK_FILES | {"model.onnx", "firmware.elf", "firmware.bin", "firmware.hex", "library"}
    report, model = json.loads((tmp_path / "report.json").read_text()), load_model(SAMPLE)
    assert load_model(tmp_path / "model.tflite").hash == report["model"]["hash"] == model.hash
    assert model.tflite in (tmp_path / "firmware.bin").read_bytes()
    assert (b"arm_convolve" in (tmp_path / "firmware.elf").read_bytes()) == (engine == "cmsis-nn")
    for figure in (
        report["firmware"]["flash_bytes"],
        report["firmware"]["ram_bytes"],
        report["network"]["cycles"],
    ):
        assert f"{figure:,}" in result.stdout


def test_a_plain_network_gets_sources_but_no_firmware(tmp_path):
    graph = random_network((9, 9, 2), 5)
    result = command(saved(graph, tmp_path / "net.tflite"), "--out", tmp_path / "out", "--json")
    report = json.loads(result.stdout)
    assert report["firmware"] is None
    assert {path.name for path in (tmp_path / "out").iterdir()} >= NETWORK_FILES
    content, inputs = (tmp_path / "out/model.tflite").read_bytes(), probing_inputs(graph.input)
    outputs = tflite_micro_outputs(content, inputs, report["tflite"]["arena_bytes"])
    np.testing.assert_array_equal(outputs, [reference.run(graph, values) for values in inputs])


def test_a_corrupt_model_gets_one_line_and_leaves_nothing(tmp_path):
    (tmp_path / "cut.onnx").write_bytes(SAMPLE.read_bytes()[:999])
    result = command(tmp_path / "cut.onnx", "--out", tmp_path / "out")
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)
    assert not (tmp_path / "out").exists()


def test_too_many_weights_are_refused_with_the_layer_and_the_bytes_over(tmp_path):
    layer = weighted(FullyConnected, Tensor("in", (1, 2048), 1, 0), "enormous", (1, 1024), (1024, 2048))
    path = saved(Graph(layer.input, (layer,), layer.output), tmp_path / "big.tflite")
    with pytest.raises(
        InputError,
        match=f"flash.* {layer.constant_bytes - network_target(None).flash_bytes:,} more.*'enormous'",
    ):
        export(path, out=tmp_path / "out")


@pytest.mark.parametrize("channels", [30, 40], ids=["beside-the-firmware", "at-all"])
def test_too_large_an_arena_is_refused_with_the_layer_and_the_bytes_over(channels, tmp_path):
    model = random_model("image")
    source = model.graph.input
    wide = weighted(
        Conv, source, "wide", (1, 64, 64, channels), (channels, 1, 1, 1), window=SlidingWindow((1, 1))
    )
    mean = Mean(inputs=(wide.output,), output=Tensor("mean", (1, channels), 1, 0), axes=(1, 2))
    last = weighted(FullyConnected, mean.output, "logits", (1, 4), (4, channels))
    over = source.size + wide.output.size - network_target(model).ram_bytes
    with pytest.raises(InputError, match=r"RAM, [\d,]+ more than is free; layer 'wide'") as raised:
        export(replace(model, graph=Graph(source, (wide, mean, last), last.output)), "cmsis-nn", tmp_path)
    told = int(re.search(r"([\d,]+) more", str(raised.value))[1].replace(",", ""))
    assert told == pytest.approx(over, abs=64)


def test_an_engine_that_differs_from_the_reference_leaves_the_last_export_whole(tmp_path, monkeypatch):
    export(saved(random_network((6, 6, 1), 3), tmp_path / "good.tflite"), out=tmp_path / "out")
    before = contents(tmp_path / "out")
    monkeypatch.setattr(FullyConnected, "run", lambda self, values: np.full(self.output.shape, 77, np.int8))
    with pytest.raises(JobError, match="layer 'logits' differs from the reference"):
        export(saved(random_network((6, 6, 1), 7), tmp_path / "bad.tflite"), out=tmp_path / "out")
    assert contents(tmp_path / "out") == before


def test_the_cache_is_keyed_by_content_and_keeps_only_the_latest(tmp_path, monkeypatch):
    monkeypatch.setenv("TINYBEARING_CACHE", str(tmp_path))
    monkeypatch.setattr(exporting, "KEPT_EXPORTS", 2)
    built = []
    monkeypatch.setattr(
        building, "build_export", lambda file, engine, optimize, board, folder: built.append(optimize)
    )
    path = saved(random_network((6, 6, 1), 3), tmp_path / "net.tflite")
    first = cached_export(path)
    assert (cached_export(path), built) == (first, ["speed"])
    others = {cached_export(path, optimize="size"), cached_export(saved(random_network((6, 6, 1), 4), path))}
    assert len(others - {first}) == 2
    assert all(folder.exists() for folder in others)
    assert not first.exists()


def test_a_change_to_the_compiler_is_not_served_from_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TINYBEARING_CACHE", str(tmp_path))
    monkeypatch.setattr(building, "build_export", lambda *_: None)
    compiler = shutil.copytree(Path(tinybearing_compiler.__file__).parent, tmp_path / "compiler")
    monkeypatch.setattr(tinybearing_compiler, "__file__", str(compiler / "__init__.py"))
    before = cached_export("default")
    (compiler / "backends/thumb2/kernels/new.py").touch()
    assert cached_export("default") != before


@pytest.mark.parametrize("argument", [{"engine": "cmsis"}, {"optimize": "fast"}])
def test_a_mistyped_name_is_refused_with_the_right_ones(argument, tmp_path):
    with pytest.raises(InputError, match=r"must be one of (tuned, cmsis-nn|speed, size), not"):
        export(out=tmp_path / "out", **argument)
    assert not (tmp_path / "out").exists()
