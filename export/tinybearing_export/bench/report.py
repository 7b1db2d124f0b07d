"""What `tinybearing bench` finds, as JSON and as tables."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from tinybearing.model import ModelFile
from tinybearing_compiler.backends.network import describe
from tinybearing_compiler.cycle_model.flash_model import CLOCK_HZ
from tinybearing_export.bench.front_end import measure_front_end
from tinybearing_export.bench.networks import compare_engines
from tinybearing_export.bench.pipeline import measure_pipeline
from tinybearing_export.memory_budget import network_target

FORMAT_VERSION = 1

Report = dict[str, Any]

_NO_RATIO = "same"
_QUANTITIES = {"cycles": "cycles", "instructions": "instructions", "flash_bytes": "flash", "ram_bytes": "RAM"}


def bench(file: ModelFile, optimize: str = "speed") -> Report:
    comparison = compare_engines(file.graph, optimize, network_target(file.model).flash_bytes)
    report: Report = {
        "format_version": FORMAT_VERSION,
        "macs": file.graph.macs,
        "mismatches": list(comparison.mismatches),
        "optimize": optimize,
        "cmsis_nn_optimization": comparison.library_optimization,
        "network": {"cmsis-nn": asdict(comparison.library.cost), "tuned": asdict(comparison.tuned.cost)},
        "layers": [
            {
                "name": row.work.layers[0].name,
                "description": describe(row.work),
                "macs": sum(layer.macs for layer in row.work.layers),
                "in_cmsis_nn": row.is_in_library,
                "cmsis-nn": asdict(row.library),
                "tuned": asdict(row.tuned),
            }
            for row in comparison.rows
        ],
    }
    if file.model:
        pipeline = measure_pipeline(file.model, comparison.tuned_network)
        report["mismatches"] += pipeline.mismatches
        report |= {
            "front_end": {name: asdict(cost) for name, cost in measure_front_end(file.model.view).items()},
            "stage_cycles": pipeline.stage_cycles,
            "cpu_percent": pipeline.cpu_percent,
        }
    return report | {"bit_exact": not report["mismatches"]}


def speed_ratio(costs: Mapping[str, Any], peer: str = "cmsis-nn") -> float:
    return float(costs[peer]["cycles"] / costs["tuned"]["cycles"])


def milliseconds(cycles: int) -> float:
    return 1000 * cycles / CLOCK_HZ


def rendered(report: Report) -> Group:
    network = report["network"]
    layers = _table(
        "cmsis-nn", [(layer["description"], layer) for layer in report["layers"]], ("network", network)
    )
    cycles = network["tuned"]["cycles"]
    time = f"{milliseconds(cycles):.2f} ms at {CLOCK_HZ // 10**6} MHz"
    summary = f"network: {speed_ratio(network):.2f}x CMSIS-NN, {time}"
    if report["macs"]:
        summary += (
            f", {cycles / report['macs']:.2f} cycles for each of {report['macs']:,} multiply-accumulates"
        )
    parts: list[Table | Text] = [layers, Text(summary)]
    if not all(layer["in_cmsis_nn"] for layer in report["layers"]):
        parts.append(Text(f"{_NO_RATIO}: CMSIS-NN lacks this operator, so both sides run the tuned kernel."))
    if "front_end" in report:
        stages = ", ".join(f"{stage} {count:,}" for stage, count in report["stage_cycles"].items())
        parts += [
            _table("cmsis-dsp", [], ("front end", report["front_end"])),
            Text(f"samples to verdict: {report['cpu_percent']:.2f}% of the CPU; cycles a window: {stages}"),
        ]
    parts.append(Text(f"bit-exact: {'yes' if report['bit_exact'] else 'NO'}"))
    parts.append(
        Text("Cycles come from a model of the STM32F407, flash wait states included, not from a chip.")
    )
    return Group(*parts)


def _table(peer: str, rows: list[tuple[str, Report]], total: tuple[str, Report]) -> Table:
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
