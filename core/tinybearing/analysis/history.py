"""A machine's trend and alarms, in memory that stays level however long it is watched."""

from collections import deque
from copy import copy
from dataclasses import dataclass

from tinybearing.analysis.reading import Moment, Reading, rating_of
from tinybearing.decision.verdict import HEALTHY, NO_VERDICT

# More points than a plot has pixels, and more entries than anyone reads.
TREND_POINTS = 2048
KEPT_CHANGES = 200

_RATING_ORDER = {"good": 0, "unsure": 1, "bad": 2}


@dataclass(frozen=True)
class TrendPoint:
    at: Moment
    verdict: str
    rating: str
    fault_probability: float | None = None
    velocity_rms_mm_s: float | None = None
    acceleration_rms_g: float | None = None


@dataclass(frozen=True)
class HistoryEntry:
    at: Moment
    text: str
    rating: str


class History:
    def __init__(self) -> None:
        self.trend: list[TrendPoint] = []
        self.changes: deque[HistoryEntry] = deque(maxlen=KEPT_CHANGES)
        self._per_point = 1
        self._in_last_point = 0
        self._alarm: str | None = None

    def add(self, reading: Reading) -> None:
        decision, levels = reading.decision, reading.levels
        rating = rating_of(decision.verdict, reading.labels)
        healthy = reading.probabilities.get(HEALTHY)
        fault_probability = None if healthy is None else 1 - healthy
        self._extend(
            TrendPoint(
                reading.at,
                decision.verdict,
                rating,
                fault_probability,
                levels.velocity_rms_mm_s,
                levels.acceleration_rms_g,
            )
        )
        if decision.alarm != self._alarm:
            if decision.alarm:
                evidence = f". {reading.evidence.text}" if reading.window else ""
                self.note(reading.at, f"Alarm: {decision.alarm}{evidence}", "bad")
            else:
                self.note(reading.at, "Alarm cleared", "good")
            self._alarm = decision.alarm

    def add_gap(self, at: Moment, cause: str) -> None:
        self._extend(TrendPoint(at, NO_VERDICT, "unsure"))
        self.note(at, f"Gap: {cause}")

    def note(self, at: Moment, text: str, rating: str = "unsure") -> None:
        """A full list drops its oldest gap or notice before any alarm, so a bad cable cannot hide one."""
        if len(self.changes) == KEPT_CHANGES:
            self.changes.remove(
                next((old for old in self.changes if old.rating == "unsure"), self.changes[0])
            )
        self.changes.append(HistoryEntry(at, text, rating))

    def snapshot(self) -> "History":
        """A copy that later readings leave alone."""
        kept = copy(self)
        kept.trend, kept.changes = self.trend.copy(), self.changes.copy()
        return kept

    def _extend(self, point: TrendPoint) -> None:
        """A full trend halves its detail. Each point is then the worst of those that it stands for."""
        if self.trend and self._in_last_point < self._per_point:
            self.trend[-1] = _worse(self.trend[-1], point)
            self._in_last_point += 1
            return
        if len(self.trend) == TREND_POINTS:
            self.trend = [_worse(*pair) for pair in zip(self.trend[::2], self.trend[1::2], strict=True)]
            self._per_point *= 2
        self.trend.append(point)
        self._in_last_point = 1


def _worse(first: TrendPoint, second: TrendPoint) -> TrendPoint:
    return max(first, second, key=lambda point: (_RATING_ORDER[point.rating], point.acceleration_rms_g or 0))
