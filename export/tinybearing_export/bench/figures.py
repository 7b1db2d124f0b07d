"""Measures every shipped model and MLPerf Tiny, and rewrites the table in the page that it is given."""

import os
import re
import sys
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tinybearing.model import ModelFile, read_model_file, shipped_models
from tinybearing.views import VIEWS
from tinybearing_compiler.code_generation import generate_code
from tinybearing_compiler.emulation import EmulatedNetwork
from tinybearing_compiler.graph import Graph
from tinybearing_compiler.tflite_micro import ARENA_ALIGNMENT_BYTES, arena_bytes, planned_bytes
from tinybearing_compiler.tflite_writer import write_tflite
from tinybearing_export.bench.mlperf_tiny import ARCHITECTURES, mlperf_tiny_path
from tinybearing_export.bench.summary import BenchSummary, bench, front_end_summary, speed_ratio
from tinybearing_export.memory_budget import network_target

_TABLE = re.compile(r"(?<=<!-- figures -->\n).*?(?=<!-- end of figures -->)", re.DOTALL)

_STDERR = 2

# MLPerf Tiny v1.0, OctoML's entry: CMSIS-NN under microTVM, on the Cortex-M4 of a NUCLEO-L4R5ZI.
_PUBLISHED_CLOCK_HZ = 120_000_000
_PUBLISHED_INFERENCES_PER_S = {
    "keyword-spotting": 10.019,
    "visual-wake-words": 3.320,
    "resnet-8": 2.567,
    "autoencoder": 116.212,
}


def figures(name: str, file: ModelFile) -> dict[str, str]:
    """One column of the table."""
    summary = bench(file)
    library, tuned = summary["network"]["cmsis-nn"], summary["network"]["tuned"]
    target = network_target(file.model)
    small = EmulatedNetwork(generate_code(file.graph, target, optimize="size"))
    small_cost = small.profile(file.graph.input.quantize(0.0).repeat(file.graph.input.size)).cost
    compared_layers = [layer for layer in summary["layers"] if layer["in_cmsis_nn"]]
    least_bytes, tensor_bytes = least_arena_bytes(file.graph), planned_bytes(file.graph)
    column = {
        "multiply-accumulates": f"{summary['macs']:,}",
        "bit-exact": "yes" if summary["bit_exact"] else "**no**",
        "cycles, CMSIS-NN": f"{library['cycles']:,}",
        "cycles, tuned": f"{tuned['cycles']:,}",
        "**speed-up**": f"**{speed_ratio(summary['network']):.2f}x**",
        "least speed-up of a layer": f"{min(map(speed_ratio, compared_layers)):.2f}x",
        "cycles a multiply-accumulate": f"{tuned['cycles'] / summary['macs']:.2f}",
        f"ms at {target.clock_hz / 1e6:g} MHz": f"{1000 * tuned['cycles'] / target.clock_hz:.1f}",
        "flash, CMSIS-NN": f"{library['flash_bytes']:,}",
        "flash, tuned": f"{tuned['flash_bytes']:,}",
        "flash, `--optimize size`": f"{small_cost.flash_bytes:,}",
        "speed-up, `--optimize size`": f"{library['cycles'] / small_cost.cycles:.2f}x",
        "RAM, tuned": f"{tuned['ram_bytes']:,}",
        "TFLite Micro's arena": f"{least_bytes:,}",
        "**RAM over that arena**": f"**{tuned['ram_bytes'] / least_bytes:.2f}**",
        "the tensors in that arena": f"{tensor_bytes:,}",
        "RAM over those tensors": f"{tuned['ram_bytes'] / tensor_bytes:.2f}",
        "`.tflite` bytes": f"{len(file.model.tflite if file.model else file.content):,}",
    }
    return column | (
        _pipeline_figures(summary) if file.model else _published_figures(name, library["cycles"])
    )


def markdown(columns: dict[str, dict[str, str]]) -> str:
    titles = dict.fromkeys(title for column in columns.values() for title in column)
    rows = [["", *columns], ["---", *["---:"] * len(columns)]]
    rows += [[title, *(column.get(title, "") for column in columns.values())] for title in titles]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def rewrite_table(page: Path, columns: dict[str, dict[str, str]]) -> None:
    page.write_text(_TABLE.sub(lambda _: markdown(columns), page.read_text("utf-8")), "utf-8")


def least_arena_bytes(graph: Graph) -> int:
    """The smallest arena in which the real TFLite Micro interpreter loads the model, on this machine.

    It lies between the tensors alone and our safe estimate.
    """
    from tflite_micro.python.tflite_micro import runtime

    content = write_tflite(graph, {})

    def loads(size_bytes: int) -> bool:
        try:
            runtime.Interpreter.from_bytes(content, arena_size=size_bytes)
        except RuntimeError:
            return False
        return True

    sizes = range(planned_bytes(graph), arena_bytes(graph) + 1, ARENA_ALIGNMENT_BYTES)
    with _stderr_silenced():
        return sizes[bisect_left(sizes, True, key=loads)]


@contextmanager
def _stderr_silenced() -> Iterator[None]:
    """The interpreter's C++ prints each allocation that fails."""
    saved = os.dup(_STDERR)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), _STDERR)
        yield
    finally:
        os.dup2(saved, _STDERR)
        os.close(saved)


def _pipeline_figures(summary: BenchSummary) -> dict[str, str]:
    share = {"**CPU, samples to verdict**": f"**{summary['cpu_percent']:.2f}%**"}
    return _front_end_figures(summary["front_end"]) | share


def _front_end_figures(front_end: BenchSummary) -> dict[str, str]:
    return {
        "front end cycles, CMSIS-DSP": f"{front_end['cmsis-dsp']['cycles']:,}",
        "front end cycles, tuned": f"{front_end['tuned']['cycles']:,}",
        "**front end speed-up**": f"**{speed_ratio(front_end, 'cmsis-dsp'):.2f}x**",
    }


def _published_figures(name: str, modelled_cycles: int) -> dict[str, str]:
    cycles = _PUBLISHED_CLOCK_HZ / _PUBLISHED_INFERENCES_PER_S[name]
    return {
        "CMSIS-NN cycles on a real chip": f"{round(cycles, -3):,.0f}",
        "cycle model's error": f"{modelled_cycles / cycles - 1:+.0%}",
    }


def main(page: Path) -> None:
    paths: dict[str, str | Path] = {name: name for name in shipped_models()}
    paths |= {name: mlperf_tiny_path(name) for name in ARCHITECTURES}
    columns, unused_views = {}, dict(VIEWS)
    for name, path in paths.items():
        print(f"measuring {name}", file=sys.stderr)
        file = read_model_file(path)
        columns[name] = figures(name, file)
        if file.model:
            unused_views.pop(file.model.view.name, None)
    for name, view in unused_views.items():
        columns[f"{name} view"] = _front_end_figures(front_end_summary(view, network_target(None)))
    rewrite_table(page, columns)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
