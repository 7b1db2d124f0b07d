"""Diagnoses what a user names: an array, a file or a folder of snapshots, against any baseline."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from datetime import datetime
from os import PathLike
from pathlib import Path

from tinybearing.analysis.diagnosis import RecordingJudgement, judge_recording, learn_baseline
from tinybearing.analysis.evidence import evidence
from tinybearing.analysis.result import Diagnosis, OverallLevels, RecordingVerdict, WindowVerdict
from tinybearing.analysis.speed import completed_machine
from tinybearing.analysis.trend import trend_of
from tinybearing.datasets.selection import entries_labelled, read_labelled
from tinybearing.decision.baseline import NO_BASELINE, Baseline
from tinybearing.decision.verdict import HEALTHY, UNJUDGED
from tinybearing.levels import overall, zone
from tinybearing.machine import Machine, MachineClass, settle_machine
from tinybearing.model import Model
from tinybearing.page.report import Report
from tinybearing.recordings import ReadOptions, Recording, read_recording
from tinybearing.recordings.reading import Source
from tinybearing.recordings.snapshots import dated_snapshots, is_series
from tinybearing_compiler.errors import InputError

log = logging.getLogger(__name__)


def diagnose_source(
    source: Source,
    typed: Machine,
    options: ReadOptions,
    model: Model,
    healthy: Sequence[Source] = (),
    machine_class: MachineClass = MachineClass.NONE,
) -> Diagnosis:
    """`healthy` are what the baseline is learned from. They are read with the same `options`."""
    path = Path(source) if isinstance(source, str | PathLike) else None
    parts: list[tuple[Source, datetime | None]] = [(source, None)]
    if path and is_series(path):
        parts = [(snapshot.path, snapshot.time) for snapshot in dated_snapshots(path)]
    report = Report(path.name if path else "the signal", model, machine_class)
    baseline, summaries, verdicts, windows = None, [], [], []
    machine = Machine()
    for part, taken in parts:
        recording = read_recording(part, options)
        machine = completed_machine(
            model.view, recording, settle_machine(typed, recording.machine), machine.rpm
        )
        baseline = baseline or _baseline(model, healthy, options, replace(recording, machine=machine))
        judged = judge_recording(model, recording, machine, baseline)
        report.add(judged, machine, taken)
        name = Path(part).name if isinstance(part, str | PathLike) else recording.name
        summaries.append(judged.summary)
        verdicts.append(_recording_verdict(name, taken, judged, model, machine, machine_class))
        windows.append(_window_verdicts(judged))

    if parts[0][1] is None:
        diagnosis = Diagnosis(**vars(verdicts[0]), windows=windows[0], _report=report)
    else:
        trend = trend_of(summaries, model.info.labels)
        diagnosis = Diagnosis(
            **vars(verdicts[trend.latest]),
            windows=windows[trend.latest],
            _report=report,
            fault_began=None if trend.onset is None else verdicts[trend.onset].time,
            snapshots=verdicts,
        )
    if healthy and not diagnosis.baseline_used:
        log.warning(
            "%s: judged without a baseline: none applies at this speed, or nothing was judged",
            path or diagnosis.file,
        )
    return diagnosis


def _baseline(model: Model, healthy: Sequence[Source], options: ReadOptions, subject: Recording) -> Baseline:
    def recordings() -> Iterator[Recording]:
        for source in healthy:
            if isinstance(source, str | PathLike):
                entries = entries_labelled(HEALTHY, Path(source), options)
                yield from (read_labelled(HEALTHY, entry, subject.machine) for entry in entries)
            else:
                yield replace(read_recording(source, options), machine=subject.machine)

    def comparable(recording: Recording) -> tuple[Recording, Machine]:
        if (recording.g_per_unit is None) != (subject.g_per_unit is None):
            raise InputError(f"only one of {recording.name} and {subject.name} states its unit: give `unit`")
        return recording, recording.machine

    return learn_baseline(model, map(comparable, recordings())) if healthy else NO_BASELINE


def _recording_verdict(
    name: str,
    taken: datetime | None,
    judged: RecordingJudgement,
    model: Model,
    machine: Machine,
    machine_class: MachineClass,
) -> RecordingVerdict:
    summary, (window, example) = judged.summary, judged.example
    usable = [one for one in judged.windows if one.decision.verdict not in UNJUDGED]
    levels = overall([one.levels for one in usable or judged.windows])
    shaft_millirpm = 0 if summary.verdict in UNJUDGED else example.features.signs.shaft_millirpm
    return RecordingVerdict(
        file=name,
        time=taken,
        verdict=summary.verdict,
        severity=summary.severity.text,
        confidence=round(summary.confidence, 4),
        reason=summary.reason.text or None,
        evidence=evidence(window, model.view.sample_rate_hz, machine, example.decision).text,
        measured_rpm=shaft_millirpm / 1000 or None,
        baseline_used=judged.compared,
        levels=OverallLevels(**asdict(levels), zone=zone(levels, machine_class)),
    )


def _window_verdicts(judged: RecordingJudgement) -> list[WindowVerdict]:
    return [
        WindowVerdict(
            start_s=round(one.start_s, 3),
            verdict=one.decision.verdict,
            severity=one.decision.severity.text,
            confidence=round(one.decision.confidence, 4),
            reason=one.decision.reason.text or None,
            alarm=one.decision.alarm,
        )
        for one in judged.windows
    ]
