"""`tinybearing train`."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from tinybearing_cli.options import json_option, model_out_option


@click.command(
    epilog="""\b
Examples:
  tinybearing train image-cwru --data data/manifest.csv --out image.onnx
  tinybearing train pumps.toml --data recordings/manifest.csv --out pumps.onnx"""
)
@click.argument("recipe_name", metavar="RECIPE")
@click.option(
    "--data",
    type=Path,
    multiple=True,
    metavar="MANIFEST",
    help="The recordings that the recipe selects from. Repeat it for several.",
)
@model_out_option
@json_option
def command(recipe_name: str, data: tuple[Path, ...], out: Path, as_json: bool) -> None:
    """Train a model from a TOML recipe, or from a shipped one by its name.

    After an interruption, the same command goes on from the last whole epoch.
    """
    from tinybearing.datasets.manifest import read_manifest
    from tinybearing_train.recipe import load_recipe
    from tinybearing_train.training import train

    recipe, entries = load_recipe(recipe_name), [entry for path in data for entry in read_manifest(path)]
    metrics = train(recipe, entries, out, show_progress=True)
    if as_json:
        click.echo(json.dumps({"model": str(out), **asdict(metrics)}))
        return
    kind = (
        "held-out windows" if metrics.held_out else "windows of signal that it trained on, which flatters it"
    )
    click.echo(f"Wrote {out}. Balanced accuracy on {metrics.windows} {kind}:")
    if metrics.teacher_accuracy is not None:
        click.echo(f"  teacher        {metrics.teacher_accuracy:.2%}")
    click.echo(f"  float student  {metrics.float_accuracy:.2%}")
    recalls = ", ".join(f"{label} {recall:.1%}" for label, recall in metrics.int8_recall.items())
    click.echo(f"  int8 student   {metrics.int8_accuracy:.2%} ({recalls})")
