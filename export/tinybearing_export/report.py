"""`report.json`, which says what an export made and what it costs, and the same for reading."""

from typing import Any

from tinybearing_compiler.cycle_model.flash_model import CLOCK_HZ
from tinybearing_compiler.graph import Tensor

REPORT_FILE = "report.json"
FORMAT_VERSION = 1

Report = dict[str, Any]

TENSOR_TEXT = "int8 {shape}, scale {scale:g}, zero point {zero_point}"
MEMORY_TEXT = "flash {flash_bytes:,} bytes, RAM {ram_bytes:,} bytes"
TFLITE_TEXT = "{bytes:,} bytes; in TFLite Micro, an arena of {arena_bytes:,} bytes is enough"
ONNX_TEXT = (
    "{tensors} tensors within a mean of {mean_steps:g} steps of ONNX Runtime's (limit {tolerance_steps:g})"
)


def described(tensor: Tensor) -> Report:
    return {"shape": list(tensor.shape), "scale": tensor.scale, "zero_point": tensor.zero_point}


def report_lines(report: Report) -> list[str]:
    model, firmware, agreement = report["model"], report["firmware"], report["onnx_runtime"]
    cycles = report["network"]["cycles"]
    rows = {
        "model": model and f"{model['hash']}, {model['view']} view: {', '.join(model['labels'])}",
        "input": TENSOR_TEXT.format(**report["input"]),
        "output": TENSOR_TEXT.format(**report["output"]),
        "ONNX": agreement and ONNX_TEXT.format(**agreement),
        ".tflite": TFLITE_TEXT.format(**report["tflite"]),
        "engine": f"{report['engine']}, {report['macs']:,} multiply-accumulates",
        "network": MEMORY_TEXT.format(**report["network"]),
        "cycles": f"{cycles:,} (modelled): {1000 * cycles / CLOCK_HZ:.2f} ms at {CLOCK_HZ // 10**6} MHz",
        "firmware": MEMORY_TEXT.format(**firmware) if firmware else "none: the model names no view or labels",
    }
    return [f"{name:<9} {text}" for name, text in rows.items() if text]
