"""`diagnose --report`: the page as one file."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path

from tinybearing.analysis.diagnosis import Diagnosis, JudgedWindow
from tinybearing.atomic_write import atomic_write
from tinybearing.decision import Summary
from tinybearing.levels import MachineClass, zone
from tinybearing.machine import Machine
from tinybearing.model import Model
from tinybearing.pipeline import Judgement
from tinybearing_compiler.errors import InputError, JobError
from tinybearing_host.outputs.history import History
from tinybearing_host.outputs.page.content import Headline, content_of
from tinybearing_host.outputs.page.document import document
from tinybearing_host.outputs.reading import Moment, Reading, tone_of


class Report:
    """Made before the diagnosis, so that a path that cannot be used costs no time."""

    def __init__(
        self, path: Path, model: Model, machine_class: MachineClass, overwrite: bool = False
    ) -> None:
        if path.is_file() and path.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{path} exists and is not a page: name a FILE.html for the report")
        if path.exists() and not (overwrite and path.is_file()):
            raise InputError(f"{path} exists: name a new file, or pass --overwrite")
        if not path.parent.is_dir():
            raise InputError(f"cannot write {path}: there is no folder {path.parent}")
        self._path, self._model, self._machine_class = path, model, machine_class
        self._history = History()
        self._examples: dict[str, Reading] = {}
        self._alarm: str | None = None
        self._last_verdict: str | None = None

    def add(self, diagnosis: Diagnosis, machine: Machine, taken: datetime | None = None) -> None:
        """A recording is a point of the trend for each window; a dated snapshot is one point."""
        window, judgement = diagnosis.example
        example = self._reading(taken or window.start_s, judgement, machine)
        example = self._examples[diagnosis.summary.verdict] = replace(example, window=window)
        readings = [example] if taken else (self._reading(w.start_s, w, machine) for w in diagnosis.windows)
        # A snapshot is too short to raise an alarm, so a folder's history is that of its verdicts.
        verdict = diagnosis.summary.verdict
        if taken and verdict != self._last_verdict:
            self._history.note(taken, f"{verdict}: {example.evidence.text}", tone_of(verdict, example.labels))
            self._last_verdict = verdict
        for reading in readings:
            self._history.add(reading)
            self._alarm = reading.decision.alarm

    def write(self, name: str, summary: Summary, fault_began: datetime | None = None) -> None:
        """The plots are of the latest recording that has the summary's verdict."""
        shown = self._examples[summary.verdict]
        confidence = summary.confidence if shown.probabilities else None
        headline = Headline(name, summary.verdict, confidence, shown.evidence.text, self._alarm, fault_began)
        facts = {"model": f"{self._model.hash} ({self._model.view.name})"}
        page = document([content_of(headline, shown, self._history, facts)])
        try:
            atomic_write(self._path, page.encode())
        except OSError as error:
            raise JobError(f"cannot write {self._path}: {error.strerror}") from error

    def _reading(self, at: Moment, judged: Judgement | JudgedWindow, machine: Machine) -> Reading:
        model, levels = self._model, judged.levels
        rate_hz, level_zone = model.view.sample_rate_hz, zone(levels, self._machine_class)
        return Reading(at, judged.decision, levels, model.info.labels, machine, None, rate_hz, level_zone)
