"""`tinybearing evaluate`."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tinybearing_cli.options import json_option, model_option

if TYPE_CHECKING:
    from rich.table import Table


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

    from tinybearing import evaluate

    evaluation = evaluate(manifest, model=model_name, jobs=jobs, progress=True).to_dict()
    if as_json:
        click.echo(json.dumps(evaluation))
        return
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(_figures_table(evaluation["datasets"], evaluation["mean"]))
    console.print(_shares_table(evaluation["shares"]))
    for name, row in evaluation["datasets"].items():
        console.print(_confusion_table(name, row))


def _figures_table(datasets: Mapping[str, Any], mean: Mapping[str, Any]) -> "Table":
    from rich.table import Table

    from tinybearing.analysis.evaluation import MEAN_FIGURES

    def figure(scores: Mapping[str, Any] | None, key: str) -> str:
        return "-" if scores is None or scores[key] is None else format(scores[key], MEAN_FIGURES[key][1])

    headings = [heading for heading, _ in MEAN_FIGURES.values()]
    table = Table("dataset", *headings, title="model (classical envelope analysis)", box=None)
    for name, row in [*datasets.items(), ("mean", mean)]:
        if row.get("seen_in_training"):
            name, table.caption = f"{name} *", "* The model was trained on this dataset."
        table.add_row(
            name, *(f"{figure(row, key)} ({figure(row['classical'], key)})" for key in MEAN_FIGURES)
        )
    return table


def _shares_table(shares: Mapping[str, Any]) -> "Table":
    from rich.table import Table

    from tinybearing.analysis.evaluation import SHARE_HEADINGS

    table = Table("\nall recordings", "model", "classical", box=None)
    for key, heading in SHARE_HEADINGS.items():
        table.add_row(
            heading, *("-" if of[key] is None else f"{of[key]:.1%}" for of in (shares, shares["classical"]))
        )
    return table


def _confusion_table(name: str, scores: Mapping[str, Any]) -> "Table":
    from rich.table import Table

    confusion = scores["confusion"]
    verdicts = list(dict.fromkeys([*confusion, *(verdict for row in confusion.values() for verdict in row)]))
    table = Table(f"\n{name}", *verdicts, "recall", box=None)
    for label, row in confusion.items():
        recall = f"{scores['recall'][label]:.2f}" if label in scores["recall"] else "-"
        table.add_row(label, *(str(row.get(verdict, ".")) for verdict in verdicts), recall)
    return table
