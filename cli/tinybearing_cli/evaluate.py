"""`tinybearing evaluate`."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tinybearing_cli.options import json_option, model_option

if TYPE_CHECKING:
    from rich.table import Table

_FIGURES = {
    "balanced_accuracy": ("balanced", ".2f"),
    "balanced_accuracy_without_ball": ("without ball", ".2f"),
    "false_alarm_rate": ("false alarms", ".1%"),
}


@click.command(
    epilog="""\b
Examples:
  tinybearing evaluate recordings/manifest.csv
  tinybearing evaluate recordings/manifest.csv --model pump.onnx --json"""
)
@click.argument("manifest", type=click.Path(path_type=Path))
@model_option
@click.option("--jobs", type=click.IntRange(min=1), help="Processes to use.  [default: one for each core]")
@json_option
def command(manifest: Path, model_name: str, jobs: int | None, as_json: bool) -> None:
    """Score a model on a manifest of labelled recordings, beside classical envelope analysis."""
    from rich.console import Console
    from rich.progress import track

    from tinybearing.analysis.evaluation import judge_entries, labelled_entries, results_by_dataset
    from tinybearing.datasets.manifest import read_manifest
    from tinybearing.model import load_model

    model = load_model(model_name)
    entries = labelled_entries(model, read_manifest(manifest))
    judging = judge_entries(model, entries, jobs or os.cpu_count() or 1)
    progress = Console(stderr=True)
    outcomes = list(
        track(
            judging,
            "Judging",
            len(entries),
            console=progress,
            transient=True,
            disable=not progress.is_terminal,
        )
    )
    datasets = {
        name: asdict(result.model)
        | {
            "classical": result.classical and asdict(result.classical),
            "seen_in_training": result.seen_in_training,
        }
        for name, result in results_by_dataset(model, outcomes).items()
    }
    mean = _mean(datasets) | {"classical": _mean({name: row["classical"] for name, row in datasets.items()})}
    if as_json:
        recordings = [
            {
                "file": str(row.entry.path),
                "label": row.entry.label,
                "verdict": row.verdict,
                "classical": row.classical,
            }
            for row in outcomes
        ]
        click.echo(json.dumps({"datasets": datasets, "mean": mean, "recordings": recordings}))
        return
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(_figures_table(datasets, mean))
    for name, row in datasets.items():
        console.print(_confusion_table(name, row))


def _mean(datasets: Mapping[str, Any]) -> dict[str, Any]:
    from tinybearing.analysis.evaluation.scores import mean_of_known

    return {key: mean_of_known(row[key] for row in datasets.values() if row) for key in _FIGURES}


def _figures_table(datasets: Mapping[str, Any], mean: Mapping[str, Any]) -> "Table":
    from rich.table import Table

    headings = [heading for heading, _ in _FIGURES.values()]
    table = Table("dataset", *headings, title="model (classical envelope analysis)", box=None)
    for name, row in [*datasets.items(), ("mean", mean)]:
        if row.get("seen_in_training"):
            name, table.caption = f"{name} *", "* The model was trained on this dataset."
        table.add_row(name, *(f"{_figure(row, key)} ({_figure(row['classical'], key)})" for key in _FIGURES))
    return table


def _figure(scores: Mapping[str, Any] | None, key: str) -> str:
    return "-" if scores is None or scores[key] is None else format(scores[key], _FIGURES[key][1])


def _confusion_table(name: str, scores: Mapping[str, Any]) -> "Table":
    from rich.table import Table

    confusion = scores["confusion"]
    verdicts = list(dict.fromkeys([*confusion, *(verdict for row in confusion.values() for verdict in row)]))
    table = Table(f"\n{name}", *verdicts, "recall", box=None)
    for label, row in confusion.items():
        recall = f"{scores['recall'][label]:.2f}" if label in scores["recall"] else "-"
        table.add_row(label, *(str(row.get(verdict, ".")) for verdict in verdicts), recall)
    return table
