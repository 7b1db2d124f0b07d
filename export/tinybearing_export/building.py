"""Builds one export in an empty folder."""

import json
from dataclasses import asdict
from pathlib import Path

from tinybearing.model import ModelFile
from tinybearing_compiler import compile_network, tflite_micro
from tinybearing_compiler.tflite_writer import write_tflite
from tinybearing_export.export_report import FORMAT_VERSION, REPORT_FILE
from tinybearing_export.firmware_build import write_firmware
from tinybearing_export.library import write_library
from tinybearing_export.memory_budget import network_target


def build_export(file: ModelFile, engine: str, optimize: str, board: str, folder: Path) -> None:
    graph, model = file.graph, file.model
    target = network_target(model, board)
    network = compile_network(file, folder, target, engine=engine, optimize=optimize)

    if not file.is_tflite:
        (folder / "model.onnx").write_bytes(file.content)
    tflite = model.tflite if model else write_tflite(graph, {})
    (folder / "model.tflite").write_bytes(tflite)
    for name, text in tflite_micro.files(graph, tflite).items():
        (folder / name).write_text(text, encoding="utf-8")

    firmware = None
    if model:
        firmware = write_firmware(model, network.cost.flash_bytes, folder, board)
        write_library(folder)

    report = {
        "format_version": FORMAT_VERSION,
        "model": model and {"hash": model.hash, "view": model.info.view, "labels": model.info.labels},
        "engine": engine,
        "optimize": optimize,
        "target": asdict(target),
        "input": asdict(network.input),
        "output": asdict(network.output),
        "macs": network.macs,
        "network": asdict(network.cost) | {"arena_bytes": network.arena_bytes},
        "firmware": firmware,
        "tflite": {
            "bytes": len(tflite),
            "operators": tflite_micro.operators(graph),
            "arena_bytes": tflite_micro.arena_bytes(graph),
        },
        "onnx_runtime": network.onnx_runtime and asdict(network.onnx_runtime),
        "layers": [asdict(layer) for layer in network.layers],
    }
    (folder / REPORT_FILE).write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")
