"""`tinybearing diagnose`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tinybearing.machine import Machine, MachineClass
from tinybearing_cli.file_lists import FileListCommand
from tinybearing_cli.options import (
    json_option,
    machine_class_option,
    machine_options,
    model_option,
    recording_options,
)

if TYPE_CHECKING:
    from tinybearing.recordings import ReadOptions


_PATH = click.Path(path_type=Path)


@click.command(
    cls=FileListCommand,
    list_options=("--baseline",),
    epilog="""\b
Examples:
  tinybearing diagnose pump.wav --rpm 1480 --bearing 6205
  tinybearing diagnose now.csv --unit g --rpm 1480 --bearing 6205 --baseline new-*.csv
  tinybearing diagnose snapshots/ --rpm 1480 --bearing 6205 --report trend.html""",
)
@click.argument("path", metavar="RECORDING", type=_PATH)
@machine_options
@recording_options
@model_option
@click.option(
    "--baseline",
    "baseline_paths",
    type=_PATH,
    multiple=True,
    metavar="FILE...",
    help="Recordings of this machine when it was healthy, or folders of them, read with the same options.",
)
@machine_class_option
@click.option("--report", "report_path", type=_PATH, metavar="FILE.html", help="Write the plots as one page.")
@click.option("--overwrite", is_flag=True, help="Let --report replace a file.")
@json_option
def command(
    path: Path,
    machine: Machine,
    read_options: "ReadOptions",
    model_name: str,
    baseline_paths: Sequence[Path],
    machine_class: MachineClass | None,
    report_path: Path | None,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Judge a recording as the device would, or each file in a folder of dated snapshots."""
    from tinybearing.analysis.sources import diagnose_source
    from tinybearing.model import load_model
    from tinybearing.page.report import check_report_path

    if report_path:
        check_report_path(report_path, overwrite)  # Before the work, which a bad path would waste.
    diagnosis = diagnose_source(
        path,
        machine,
        read_options,
        load_model(model_name),
        baseline_paths,
        machine_class or MachineClass.NONE,
    )
    click.echo(json.dumps(diagnosis.to_dict()) if as_json else str(diagnosis))
    if report_path:
        diagnosis.write_report(report_path, overwrite=overwrite)
