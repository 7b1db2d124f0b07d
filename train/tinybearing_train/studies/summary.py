"""The files that a finished study leaves: its table, and the figures of each case."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import fmean, stdev

from tinybearing.atomic_write import atomic_write
from tinybearing.datasets.manifest import Entry
from tinybearing.model import parse_model_file
from tinybearing.text import csv_line
from tinybearing_compiler.errors import InputError
from tinybearing_compiler.graph import Graph
from tinybearing_train.sources import load_examples
from tinybearing_train.sources.source import SourceContext
from tinybearing_train.studies.plots import plot_confusions, plot_curves, plot_embeddings, plot_inputs
from tinybearing_train.studies.runner import TrialKey
from tinybearing_train.studies.study import Method, Study
from tinybearing_train.studies.trial import TrialRecord

# Gives the Cortex-M4 cycles of one inference. It raises InputError for a graph that does not export.
CycleCounter = Callable[[Graph], int]

COST_HEADINGS = ("parameters", ".tflite, KB", "multiply-accumulates", "Cortex-M4 cycles")


def write_table(
    study: Study,
    records: Mapping[TrialKey, TrialRecord],
    seeds: int,
    count_cycles: CycleCounter,
    folder: Path,
) -> str:
    """Writes the table as CSV and as Markdown, and gives the Markdown."""
    rows = _table_rows(study, records, seeds, count_cycles)
    caption = f"{study.title}. Balanced accuracy in percent, over {seeds} seed{'s' * (seeds > 1)}."
    text = f"{caption}\n\n{_markdown(rows)}"
    atomic_write(folder / "table.md", text.encode())
    atomic_write(folder / "table.csv", "".join(map(csv_line, rows)).encode("utf-8-sig"))
    return text


def write_figures(
    study: Study, records: Mapping[TrialKey, TrialRecord], seeds: int, manifest: Sequence[Entry], folder: Path
) -> None:
    for case in study.cases:
        by_method = {
            name: [records[TrialKey(name, case.name, seed)] for seed in range(seeds)]
            for name in study.methods
        }
        stem, title = re.sub(r"\W+", "-", case.name), next(iter(case.fold(0).tests))
        plot_confusions(by_method, case.labels, title, folder / f"{stem}-confusion.png")
        plot_curves(by_method, title, folder / f"{stem}-curves.png")
        plot_embeddings(by_method, case.labels, title, folder / f"{stem}-embedding.png")
        if study.plots_inputs:
            inputs = {
                name: load_examples(
                    case.fold(0).data, SourceContext(method.encoding, case.labels, manifest, 0)
                )
                for name, method in study.methods.items()
            }
            plot_inputs(inputs, case.labels, folder / f"{stem}-inputs.png")


def _table_rows(
    study: Study, records: Mapping[TrialKey, TrialRecord], seeds: int, count_cycles: CycleCounter
) -> list[list[str]]:
    """The first row holds the headings. Accuracy is in percent: mean and standard deviation over seeds."""
    columns = [
        (case, test, heading) for case in study.cases for test, heading in enumerate(case.fold(0).tests)
    ]
    rows = [["method", *(heading for _, _, heading in columns), *(COST_HEADINGS if study.deploys else ())]]
    for name, method in study.methods.items():
        row = [name]
        for case, test, _ in columns:
            by_seed = [records[TrialKey(name, case.name, seed)] for seed in range(seeds)]
            row.append(_mean_and_std([100 * record.balanced_accuracy(test) for record in by_seed]))
        if study.deploys:
            row += _cost_cells(method, records[TrialKey(name, study.cases[0].name, 0)], count_cycles)
        rows.append(row)
    return rows


def _markdown(rows: Sequence[Sequence[str]]) -> str:
    with_rule = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "".join(f"| {' | '.join(row)} |\n" for row in with_rule)


def _mean_and_std(values: Sequence[float]) -> str:
    return f"{fmean(values):.1f} ± {stdev(values):.1f}" if len(values) > 1 else f"{values[0]:.1f}"


def _cost_cells(method: Method, record: TrialRecord, count_cycles: CycleCounter) -> list[str]:
    model = parse_model_file(record.model.tobytes()).model
    assert model is not None and method.student is not None
    network = method.student.build(model.view.shape, len(model.info.labels))
    parameters = sum(weights.numel() for weights in network.parameters())
    try:
        cycles = f"{count_cycles(model.graph):,}"
    except InputError as error:
        cycles = f"does not export: {error}"
    return [f"{parameters:,}", f"{len(model.tflite) / 1024:.0f}", f"{model.graph.macs:,}", cycles]
