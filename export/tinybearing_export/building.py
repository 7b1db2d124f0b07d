"""Builds one export in an empty folder."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import numpy as np

from tinybearing.model import Model, ModelFile
from tinybearing_compiler import tflite_micro
from tinybearing_compiler.backends import network_sources
from tinybearing_compiler.backends.compiled import CompiledNetwork, NetworkRun
from tinybearing_compiler.backends.fit import check_ram
from tinybearing_compiler.errors import JobError
from tinybearing_compiler.graph import Graph
from tinybearing_compiler.graph.tflite_writer import write_tflite
from tinybearing_export.firmware_build import write_firmware
from tinybearing_export.library import write_library
from tinybearing_export.memory_budget import network_target
from tinybearing_export.report import FORMAT_VERSION, REPORT_FILE, Report, described


def build_export(file: ModelFile, engine: str, optimize: str, folder: Path) -> None:
    graph, model = file.graph, file.model
    room = network_target(model)
    network = network_sources(graph, engine, optimize, room.flash_bytes)
    check_ram(network, room.ram_bytes)
    compiled = CompiledNetwork(network)
    compiled.check_flash(room.flash_bytes)
    agreement = None if file.is_tflite else _write_onnx(file.content, folder)
    run = _verified_run(graph, compiled)

    tflite = model.tflite if model else write_tflite(graph, {})
    (folder / "model.tflite").write_bytes(tflite)
    _write(folder, {**tflite_micro.files(graph, tflite), **network.files})
    report = {
        "format_version": FORMAT_VERSION,
        "model": model and {"hash": model.hash, "view": model.info.view, "labels": model.info.labels},
        "engine": engine,
        "optimize": optimize,
        "input": described(graph.input),
        "output": described(graph.output),
        "macs": graph.macs,
        "network": asdict(run.cost) | {"arena_bytes": network.arena_bytes},
        "firmware": model and _write_firmware(model, compiled, folder),
        "tflite": {
            "bytes": len(tflite),
            "operators": tflite_micro.operators(graph),
            "arena_bytes": tflite_micro.arena_bytes(graph),
        },
        "onnx_runtime": agreement,
        "layers": _layer_reports(run),
    }
    _write(folder, {REPORT_FILE: json.dumps(report, indent=2) + "\n"})


def _write_onnx(content: bytes, folder: Path) -> Report:
    from tinybearing_compiler.onnx_check import check_against_onnx_runtime

    (folder / "model.onnx").write_bytes(content)
    return asdict(check_against_onnx_runtime(content))


def _verified_run(graph: Graph, compiled: CompiledNetwork) -> NetworkRun:
    values = np.random.default_rng(0).integers(-128, 128, graph.input.shape, np.int8)
    if wrong := compiled.first_wrong_step(values):
        raise JobError(
            f"the {compiled.network.engine} engine's layer {wrong.layers[0].name!r} differs from the "
            "reference, so nothing was written: try the other --engine"
        )
    return compiled.measure(values)


def _write_firmware(model: Model, compiled: CompiledNetwork, folder: Path) -> Report:
    firmware = write_firmware(model, compiled.flash_bytes, folder)
    write_library(folder)
    return firmware


def _layer_reports(run: NetworkRun) -> list[Report]:
    return [
        {
            "name": step.work.layers[0].name,
            "operators": [layer.kind for layer in step.work.layers],
            "cycles": step.timing.cycles,
            "flash_bytes": step.flash_bytes,
            "ram_bytes": step.ram_bytes,
        }
        for step in run.steps
    ]


def _write(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
