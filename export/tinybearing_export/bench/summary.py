"""What `tinybearing bench` finds, as JSON and as tables."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from tinybearing.model import ModelFile
from tinybearing.views.view import View
from tinybearing_compiler.backends import DEFAULT_OPTIMIZATION
from tinybearing_compiler.code_generation import describe
from tinybearing_compiler.target import Target
from tinybearing_export.bench.front_end import measure_front_end
from tinybearing_export.bench.networks import compare_engines
from tinybearing_export.bench.pipeline import measure_pipeline
from tinybearing_export.export_report import duration_text
from tinybearing_export.memory_budget import network_target

FORMAT_VERSION = 1

BenchSummary = dict[str, Any]

_NO_RATIO = "same"
_QUANTITIES = {"cycles": "cycles", "instructions": "instructions", "flash_bytes": "flash", "ram_bytes": "RAM"}


def bench(file: ModelFile, optimize: str = DEFAULT_OPTIMIZATION) -> BenchSummary:
    target = network_target(file.model)
    comparison = compare_engines(file.graph, optimize, target)
    summary: BenchSummary = {
        "format_version": FORMAT_VERSION,
        "macs": file.graph.macs,
        "mismatches": list(comparison.mismatches),
        "optimize": optimize,
        "target": asdict(target),
        "cmsis_nn_optimization": comparison.library_flag,
        "network": {"cmsis-nn": asdict(comparison.library.cost), "tuned": asdict(comparison.tuned.cost)},
        "layers": [
            {
                "name": row.group.layers[0].name,
                "description": describe(row.group),
                "macs": sum(layer.macs for layer in row.group.layers),
                "in_cmsis_nn": row.is_in_library,
                "cmsis-nn": asdict(row.library),
                "tuned": asdict(row.tuned),
            }
            for row in comparison.layers
        ],
    }
    if file.model:
        pipeline = measure_pipeline(file.model, comparison.tuned_code)
        summary["mismatches"] += pipeline.mismatches
        summary |= {
            "front_end": front_end_summary(file.model.view, target),
            "stage_cycles": pipeline.stage_cycles,
            "cpu_percent": pipeline.cpu_percent,
        }
    return summary | {"bit_exact": not summary["mismatches"]}


def front_end_summary(view: View, target: Target) -> BenchSummary:
    return {name: asdict(cost) for name, cost in measure_front_end(view, target).items()}


def speed_ratio(costs: Mapping[str, Any], peer: str = "cmsis-nn") -> float:
    return float(costs[peer]["cycles"] / costs["tuned"]["cycles"])


def rendered(summary: BenchSummary) -> Group:
    network, target = summary["network"], summary["target"]
    layers = _table(
        "cmsis-nn", [(layer["description"], layer) for layer in summary["layers"]], ("network", network)
    )
    cycles = network["tuned"]["cycles"]
    time = duration_text(cycles, target["clock_hz"])
    headline = f"network: {speed_ratio(network):.2f}x CMSIS-NN, {time}"
    if summary["macs"]:
        headline += (
            f", {cycles / summary['macs']:.2f} cycles for each of {summary['macs']:,} multiply-accumulates"
        )
    parts: list[Table | Text] = [layers, Text(headline)]
    if not all(layer["in_cmsis_nn"] for layer in summary["layers"]):
        parts.append(Text(f"{_NO_RATIO}: CMSIS-NN lacks this operator, so both sides run the tuned kernel."))
    if "front_end" in summary:
        stages = ", ".join(f"{stage} {count:,}" for stage, count in summary["stage_cycles"].items())
        parts += [
            _table("cmsis-dsp", [], ("front end", summary["front_end"])),
            Text(f"samples to verdict: {summary['cpu_percent']:.2f}% of the CPU; cycles a window: {stages}"),
        ]
    parts.append(Text(f"bit-exact: {'yes' if summary['bit_exact'] else 'NO'}"))
    parts.append(
        Text(
            f"Cycles come from a model of the {target['name']}, flash wait states included, not from a chip."
        )
    )
    return Group(*parts)


def _table(peer: str, rows: list[tuple[str, BenchSummary]], total: tuple[str, BenchSummary]) -> Table:
    table = Table("", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("ratio", justify="right")
    for title in _QUANTITIES.values():
        for engine in (peer, "tuned"):
            table.add_column(f"{title}\n{engine}", justify="right")
    for title, costs in [*rows, total]:
        numbers = [f"{costs[engine][key]:,}" for key in _QUANTITIES for engine in (peer, "tuned")]
        ratio = f"{speed_ratio(costs, peer):.2f}x" if costs.get("in_cmsis_nn", True) else _NO_RATIO
        table.add_row(title, ratio, *numbers)
    return table
