"""An export's report, which says what it made and what that costs: its file, and its lines for a console."""

from typing import Any

REPORT_FILE = "report.json"
FORMAT_VERSION = 1

# What `report.json` holds.
ExportReport = dict[str, Any]

TENSOR_TEXT = "int8 {shape}, scale {scale:g}, zero point {zero_point}"
MEMORY_TEXT = "flash {flash_bytes:,} bytes, RAM {ram_bytes:,} bytes"
TFLITE_TEXT = "{bytes:,} bytes; in TFLite Micro, an arena of {arena_bytes:,} bytes is enough"
ONNX_TEXT = (
    "{tensors} tensors within a mean of {mean_steps:g} steps of ONNX Runtime's (limit {tolerance_steps:g})"
)


def report_lines(report: ExportReport) -> list[str]:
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
        "cycles": f"{cycles:,} (modelled): {duration_text(cycles, report['target']['clock_hz'])}",
        "firmware": MEMORY_TEXT.format(**firmware) if firmware else "none: the model names no view or labels",
    }
    return [f"{name:<9} {text}" for name, text in rows.items() if text]


def duration_text(cycles: int, clock_hz: int) -> str:
    return f"{1000 * cycles / clock_hz:.2f} ms at {clock_hz / 1e6:g} MHz"
