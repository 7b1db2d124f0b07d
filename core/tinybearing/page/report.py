"""A diagnosis's page, as one file."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path

from tinybearing.analysis.diagnosis import RecordingJudgement, TimedDecision
from tinybearing.analysis.history import History
from tinybearing.analysis.reading import Moment, Reading, rating_of
from tinybearing.atomic_write import atomic_write
from tinybearing.levels import zone
from tinybearing.machine import Machine, MachineClass
from tinybearing.model import Model
from tinybearing.page.content import Headline, content_of, document
from tinybearing.pipeline import Judgement
from tinybearing_compiler.errors import InputError, JobError


def check_report_path(path: Path, overwrite: bool) -> None:
    if path.is_file() and path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path} exists and is not a page: name a FILE.html for the report")
    if path.exists() and not (overwrite and path.is_file()):
        raise InputError(f"{path} exists: name a new file, or pass `overwrite=True`")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")


class Report:
    """Gathers what the page shows. It keeps one window's samples for each verdict, and no more."""

    def __init__(self, name: str, model: Model, machine_class: MachineClass) -> None:
        self._name, self._model, self._machine_class = name, model, machine_class
        self._history = History()
        self._examples: dict[str, Reading] = {}
        self._alarm: str | None = None
        self._last_verdict: str | None = None

    def add(self, diagnosis: RecordingJudgement, machine: Machine, taken: datetime | None = None) -> None:
        """A recording is a point of the trend for each window; a dated snapshot is one point."""
        window, judgement = diagnosis.example
        example = self._reading(taken or window.start_s, judgement, machine)
        example = self._examples[diagnosis.summary.verdict] = replace(example, window=window)
        readings = [example] if taken else (self._reading(w.start_s, w, machine) for w in diagnosis.windows)
        # A snapshot is too short to raise an alarm, so a folder's history is that of its verdicts.
        verdict = diagnosis.summary.verdict
        if taken and verdict != self._last_verdict:
            self._history.note(
                taken, f"{verdict}: {example.evidence.text}", rating_of(verdict, example.labels)
            )
            self._last_verdict = verdict
        for reading in readings:
            self._history.add(reading)
            self._alarm = reading.decision.alarm

    def write(
        self, path: Path, verdict: str, severity: str, confidence: float, fault_began: datetime | None = None
    ) -> None:
        """The plots are of the latest recording that has this verdict."""
        shown = self._examples[verdict]
        known = confidence if shown.probabilities else None
        headline = Headline(
            self._name, verdict, severity, known, shown.evidence.text, self._alarm, fault_began
        )
        facts = {"model": f"{self._model.hash} ({self._model.view.name})"}
        page = document([content_of(headline, shown, self._history, facts)])
        try:
            atomic_write(path, page.encode())
        except OSError as error:
            raise JobError(f"cannot write {path}: {error.strerror}") from error

    def _reading(self, at: Moment, judged: Judgement | TimedDecision, machine: Machine) -> Reading:
        model, levels = self._model, judged.levels
        rate_hz, level_zone = model.view.sample_rate_hz, zone(levels, self._machine_class)
        return Reading(at, judged.decision, levels, model.info.labels, machine, None, rate_hz, level_zone)
