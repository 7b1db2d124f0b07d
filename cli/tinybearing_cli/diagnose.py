"""`tinybearing diagnose`."""

import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tinybearing.machine import Machine
from tinybearing_cli.file_lists import FileListCommand
from tinybearing_cli.machine_class import machine_class_option
from tinybearing_cli.options import json_option, machine_for, machine_options, model_option, recording_options
from tinybearing_compiler.errors import InputError

if TYPE_CHECKING:
    from tinybearing.decision.state import Baseline
    from tinybearing.levels import MachineClass
    from tinybearing.model import Model
    from tinybearing.recordings import ReadOptions, Recording

log = logging.getLogger(__name__)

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
    machine_class: "MachineClass | None",
    report_path: Path | None,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Judge a recording as the device would, or each file in a folder of dated snapshots."""
    from tinybearing.analysis.diagnosis import diagnose
    from tinybearing.levels import MachineClass
    from tinybearing.model import load_model
    from tinybearing.recordings import read_recording
    from tinybearing.recordings.snapshots import dated_snapshots, is_series
    from tinybearing_cli.findings import Findings, lines_of

    model = load_model(model_name)
    iso_class = machine_class or MachineClass.NONE
    findings = Findings(model, iso_class)
    report = None
    if report_path:
        from tinybearing_host.outputs.page.report import Report

        report = Report(report_path, model, iso_class, overwrite)

    series = is_series(path)
    sources = [(item.path, item.time) for item in dated_snapshots(path)] if series else [(path, None)]
    baseline = None
    for source, taken in sources:
        recording = read_recording(source, read_options)
        recorded = machine_for(model.view, machine, recording)
        baseline = baseline or _baseline(model, baseline_paths, recording, recorded, read_options)
        diagnosis = diagnose(model, recording, recorded, baseline)
        findings.add(source.name, diagnosis, recorded, taken)
        if report:
            report.add(diagnosis, recorded, taken)

    summary, fault_began, result = findings.result()
    if baseline_paths and not result["baseline_used"]:
        log.warning("%s: judged without a baseline: none applies at this speed, or nothing was judged", path)
    click.echo(json.dumps(result) if as_json else "\n".join(lines_of(result)))
    if report:
        report.write(path.name, summary, fault_began)


def _baseline(
    model: "Model", paths: Sequence[Path], subject: "Recording", machine: Machine, options: "ReadOptions"
) -> "Baseline":
    from tinybearing.analysis.diagnosis import learn_baseline
    from tinybearing.decision.state import NO_BASELINE
    from tinybearing.recordings import read_recording

    def recordings() -> Iterator[tuple["Recording", Machine]]:
        for path in (file for given in paths for file in _healthy_files(given)):
            recording = read_recording(path, options)
            if (recording.g_per_unit is None) != (subject.g_per_unit is None):
                raise InputError(f"only one of {path} and {subject.name} states its unit: give --unit")
            speed_millirpm = recording.machine.speed_millirpm or machine.speed_millirpm
            yield recording, replace(machine, speed_millirpm=speed_millirpm)

    return learn_baseline(model, recordings()) if paths else NO_BASELINE


def _healthy_files(path: Path) -> list[Path]:
    """A file, or those of a folder that its manifest, if it has one, gives no other label."""
    from tinybearing.datasets.manifest import FOLDER_MANIFEST, read_manifest
    from tinybearing.decision.verdict import HEALTHY
    from tinybearing.recordings.snapshots import recordings_in

    if not path.is_dir():
        return [path]
    entries = read_manifest(path) if (path / FOLDER_MANIFEST).is_file() else []
    unsound = {entry.path.resolve() for entry in entries if entry.label not in (HEALTHY, "")}
    files = [file for file in recordings_in(path) if file.resolve() not in unsound]
    if not files:
        raise InputError(f"{path / FOLDER_MANIFEST} lists no healthy recording for --baseline")
    return files
