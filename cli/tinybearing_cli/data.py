"""`tinybearing data`."""

from collections.abc import Sequence
from pathlib import Path

import click


@click.command(
    epilog="""\b
Examples:
  tinybearing data cwru --out data
  tinybearing data paderborn --only K004.rar --only KA16.rar --out data
  tinybearing data hit_mfs --from ~/Downloads/Bearing-datasets --out data"""
)
@click.argument("name")
@click.option("--out", type=Path, metavar="DIR", required=True, help="Gets a folder NAME, and manifest.csv.")
@click.option(
    "--from",
    "downloads",
    type=Path,
    metavar="FOLDER",
    help="The publisher's files, if you have them already.",
)
@click.option(
    "--only", "patterns", multiple=True, metavar="PATTERN", help="Take only these of the publisher's files."
)
def command(name: str, out: Path, downloads: Path | None, patterns: Sequence[str]) -> None:
    """Fetch a public dataset, as float32 arrays and rows of a manifest.

    NAME is cwru, hit_mfs, uestc, ims2, paderborn, or any other that `bearing-datasets list` shows.
    Datasets with the same --out share one manifest.
    """
    from tinybearing.datasets.public import add_dataset

    added = add_dataset(name, out, downloads, patterns)
    click.echo(f"Added {added.recordings:,} recordings of {name} to {added.manifest}.")
    click.echo(f"Licence: {added.licence}\nCite: {added.citation}")
