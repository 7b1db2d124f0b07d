"""`tinybearing study`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from tinybearing_compiler.graph import Graph


@click.command(
    epilog="""\b
Studies of the S-transform paper: six-way, noise, transforms, deployment.
Studies of KD-ResNet-DA: baselines, ablations, alpha.

\b
Examples:
  tinybearing study six-way --data data/manifest.csv --jobs 4
  tinybearing study alpha --data data/manifest.csv --scheduler tcp://127.0.0.1:8786"""
)
@click.argument("name")
@click.option("--data", type=Path, metavar="MANIFEST", required=True, help="The recordings to study.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    default="build/studies",
    show_default=True,
    help="The table and figures go to DIR/NAME, and finished runs to DIR/runs.",
)
@click.option("--quick", is_flag=True, help="Only show that it runs: one case, a few steps.")
@click.option("--full", is_flag=True, help="The paper's network size and schedule, and 5 seeds.")
@click.option("--seeds", type=click.IntRange(1, 100), help="How many runs of each cell.  [default: 3]")
@click.option("--jobs", type=click.IntRange(1, 256), default=1, show_default=True, help="Local processes.")
@click.option("--scheduler", metavar="ADDRESS", help="Hand the runs to this Dask cluster instead.")
def command(
    name: str,
    data: Path,
    out: Path,
    quick: bool,
    full: bool,
    seeds: int | None,
    jobs: int,
    scheduler: str | None,
) -> None:
    """Rerun one of the papers' tables, with confusion matrices, curves and embeddings.

    After an interruption, the same command does only the runs that are missing.
    """
    if quick and full:
        raise click.UsageError("choose one of --quick and --full")
    from tinybearing.datasets.manifest import read_manifest
    from tinybearing_train.studies import run_study
    from tinybearing_train.studies.study import StudySize

    size = StudySize.QUICK if quick else StudySize.FULL if full else StudySize.SHORT
    manifest = read_manifest(data)
    table, folder = run_study(name, size, manifest, out, _cycles, seeds=seeds, jobs=jobs, scheduler=scheduler)
    click.echo(table)
    click.echo(f"The table and figures are in {folder}", err=True)


def _cycles(graph: "Graph") -> int:
    """Training and export do not import each other, so they are joined here."""
    from tinybearing_export.bench.networks import modelled_cycles

    return modelled_cycles(graph)
