"""What a diagnosis says. Each field is declared here once, and is an attribute and a JSON key alike."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, is_dataclass
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import Any

from tinybearing.levels import Levels
from tinybearing.page.report import Report, check_report_path
from tinybearing.text import printable

# The text lists this many changes of verdict, which fit one screen.
_LISTED_STRETCHES = 20
_SEVERITY_TEXTS = {
    "suspected": "suspected: faint or doubtful, so no alarm; look again",
    "developed": "developed: a board raises its alarm for this",
    "severe": "severe: a board raises its alarm for this",
}


@dataclass(frozen=True, slots=True)
class OverallLevels(Levels):
    """A recording's levels, and their ISO 20816-3 zone if its machine class was given."""

    zone: str | None = None


@dataclass(frozen=True, slots=True)
class WindowVerdict:
    """`alarm` is the fault that the alarm stood for after this window, if it was raised."""

    start_s: float
    verdict: str
    severity: str
    confidence: float
    reason: str | None
    alarm: str | None


@dataclass(frozen=True)
class RecordingVerdict:
    """`time` is the date in a snapshot's name. `reason` says why a verdict is no label of the model's."""

    file: str
    time: datetime | None
    verdict: str
    severity: str
    confidence: float
    reason: str | None
    evidence: str
    measured_rpm: float | None
    baseline_used: bool
    levels: OverallLevels


@dataclass(frozen=True)
class Diagnosis(RecordingVerdict):
    """Of a recording; or of a folder, whose own fields are those of the latest snapshot with its verdict."""

    windows: list[WindowVerdict] = field(repr=False)
    _report: Report = field(repr=False, compare=False)
    fault_began: datetime | None = None
    snapshots: list[RecordingVerdict] = field(default_factory=list, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """What the command prints as JSON. Only a folder's has `fault_began` and `snapshots`."""
        left_out = () if self.snapshots else ("fault_began", "snapshots")
        return {name: value for name, value in _plain(self).items() if name not in left_out}

    def write_report(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Writes the plots as one self-contained page. Only an `.html` file is ever replaced."""
        check_report_path(Path(path), overwrite)
        self._report.write(Path(path), self.verdict, self.severity, self.confidence, self.fault_began)

    def __str__(self) -> str:
        facts = {
            "verdict": f"{self.verdict} ({self.reason or f'{self.confidence:.0%} confidence'})",
            "severity": _SEVERITY_TEXTS.get(self.severity),
            "evidence": self.evidence.removeprefix(self.reason or "").removeprefix("; "),
            "levels": self.levels.describe(self.levels.zone),
            "shaft": self.measured_rpm and f"{self.measured_rpm:.0f} rpm, measured",
            "began": self._onset_text(),
        }
        lines = [printable(f"{name:<9} {text}") for name, text in facts.items() if text]
        return "\n".join([*lines, *self._stretch_lines()])

    def _onset_text(self) -> str | None:
        if self.fault_began is None:
            return None
        is_first = self.fault_began == self.snapshots[0].time
        return self.fault_began.isoformat() + " or earlier: the first snapshot shows it" * is_first

    def _stretch_lines(self) -> Iterator[str]:
        parts = [(_plain(snapshot.time), snapshot.verdict) for snapshot in self.snapshots]
        parts = parts or [(f"{window.start_s:.1f} s", window.verdict) for window in self.windows]
        yield f"{'snapshots' if self.snapshots else 'windows':<9} {len(parts)}"
        stretches = [list(group) for _, group in groupby(parts, lambda part: part[1])]
        for (start, verdict), *rest in stretches[:_LISTED_STRETCHES] if len(stretches) > 1 else ():
            yield f"  from {start}: {1 + len(rest)} {verdict}"
        if len(stretches) > _LISTED_STRETCHES:
            yield f"  and {len(stretches) - _LISTED_STRETCHES} more changes: the JSON lists them all"


def _plain(value: Any) -> Any:
    if isinstance(value, OverallLevels):
        return value.by_name() | {"zone": value.zone}
    if is_dataclass(value):
        public = (one.name for one in fields(value) if not one.name.startswith("_"))
        return {name: _plain(getattr(value, name)) for name in public}
    if isinstance(value, list):
        return list(map(_plain, value))
    return value.isoformat() if isinstance(value, datetime) else value
