"""A study's table, as rows of text."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean, stdev

from tinybearing.model import parse_model_file
from tinybearing_compiler.errors import InputError
from tinybearing_compiler.graph import Graph
from tinybearing_train.studies.result import Result
from tinybearing_train.studies.runner import Cell
from tinybearing_train.studies.study import Method, Study

# Cortex-M4 cycles of one inference. It raises InputError for a graph that does not export.
CycleCounter = Callable[[Graph], int]

COST_HEADINGS = ("parameters", ".tflite, KB", "multiply-accumulates", "Cortex-M4 cycles")


def table_rows(
    study: Study, results: Mapping[Cell, Result], seeds: int, count_cycles: CycleCounter
) -> list[list[str]]:
    """The first row holds the headings. Accuracy is in percent: mean and standard deviation over seeds."""
    columns = [(case, test) for case in study.cases for test in enumerate(case.fold(0).tests)]
    rows = [["method", *(heading for _, (_, heading) in columns), *(COST_HEADINGS if study.deploys else ())]]
    for name, method in study.methods.items():
        row = [name]
        for case, (test, _) in columns:
            row.append(
                _spread([100 * results[Cell(name, case.name, seed)].accuracy(test) for seed in range(seeds)])
            )
        if study.deploys:
            row += _costs(method, results[Cell(name, study.cases[0].name, 0)], count_cycles)
        rows.append(row)
    return rows


def markdown(rows: Sequence[Sequence[str]]) -> str:
    ruled = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "".join(f"| {' | '.join(row)} |\n" for row in ruled)


def _spread(values: Sequence[float]) -> str:
    return f"{fmean(values):.1f} ± {stdev(values):.1f}" if len(values) > 1 else f"{values[0]:.1f}"


def _costs(method: Method, result: Result, count_cycles: CycleCounter) -> list[str]:
    model = parse_model_file(result.model.tobytes()).model
    assert model is not None and method.student is not None
    network = method.student.build(model.view.shape, len(model.info.labels))
    parameters = sum(weights.numel() for weights in network.parameters())
    try:
        cycles = f"{count_cycles(model.graph):,}"
    except InputError as refusal:
        cycles = f"does not export: {refusal}"
    return [f"{parameters:,}", f"{len(model.tflite) / 1024:.0f}", f"{model.graph.macs:,}", cycles]
