"""The folder that a finished study leaves: its table, and the figures of each case."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from tinybearing.atomic_write import atomic_write
from tinybearing.datasets.manifest import Entry
from tinybearing.spreadsheet import csv_line
from tinybearing_train.sources import gather
from tinybearing_train.sources.source import Request
from tinybearing_train.studies.plots import plot_confusions, plot_curves, plot_embeddings, plot_inputs
from tinybearing_train.studies.result import Result
from tinybearing_train.studies.runner import Cell
from tinybearing_train.studies.study import Study
from tinybearing_train.studies.table import CycleCounter, markdown, table_rows


def write_report(
    study: Study,
    results: Mapping[Cell, Result],
    manifest: Sequence[Entry],
    seeds: int,
    count_cycles: CycleCounter,
    folder: Path,
) -> str:
    """Gives the table as Markdown."""
    rows = table_rows(study, results, seeds, count_cycles)
    caption = f"{study.title}. Balanced accuracy in percent, over {seeds} seed{'s' * (seeds > 1)}."
    text = f"{caption}\n\n{markdown(rows)}"
    atomic_write(folder / "table.md", text.encode())
    atomic_write(folder / "table.csv", "".join(map(csv_line, rows)).encode("utf-8-sig"))
    for case in study.cases:
        runs = {
            name: [results[Cell(name, case.name, seed)] for seed in range(seeds)] for name in study.methods
        }
        stem, title = re.sub(r"\W+", "-", case.name), next(iter(case.fold(0).tests))
        plot_confusions(runs, case.labels, title, folder / f"{stem}-confusion.png")
        plot_curves(runs, title, folder / f"{stem}-curves.png")
        plot_embeddings(runs, case.labels, title, folder / f"{stem}-embedding.png")
        if study.pictures:
            inputs = {
                name: gather(case.fold(0).data, Request(method.encoding, case.labels, manifest, 0))
                for name, method in study.methods.items()
            }
            plot_inputs(inputs, case.labels, folder / f"{stem}-inputs.png")
    return text
