"""The verdict of a whole recording: its worst sustained one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from tinybearing.decision.constants import PROBABILITY_ONE, RAISE_SPANS
from tinybearing.decision.rules import is_fault
from tinybearing.decision.verdict import NO_VERDICT, SENSOR_FAULT, UNJUDGED, UNKNOWN, Decision, Reason, Status


@dataclass(frozen=True)
class Summary:
    verdict: str
    confidence: float
    reason: Reason


@dataclass
class _Votes:
    """Decisions by verdict, in memory that does not grow with their number."""

    windows: Counter[str] = field(default_factory=Counter)
    confidence: Counter[str] = field(default_factory=Counter)
    reasons: Counter[tuple[str, Reason]] = field(default_factory=Counter)

    def add(self, decision: Decision) -> None:
        self.windows[decision.verdict] += 1
        self.confidence[decision.verdict] += decision.confidence_q15
        self.reasons[decision.verdict, decision.reason] += 1

    def commonest(self, verdicts: Sequence[str]) -> Summary:
        verdict = max(verdicts, key=self.windows.__getitem__)
        reason = max(Reason, key=lambda reason: self.reasons[verdict, reason])
        return Summary(verdict, self.confidence[verdict] / self.windows[verdict] / PROBABILITY_ONE, reason)


class Tally:
    """Takes a recording's decisions in order."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._labels = labels
        self._alarmed, self._settled, self._unjudged = _Votes(), _Votes(), _Votes()
        self._last_judged = _Votes()
        self._judged = 0
        self._span: int | None = None
        self._sensor_fault_run = self._longest_sensor_fault = 0

    def add(self, decision: Decision) -> None:
        self._sensor_fault_run = self._sensor_fault_run + 1 if decision.verdict == SENSOR_FAULT else 0
        self._longest_sensor_fault = max(self._longest_sensor_fault, self._sensor_fault_run)
        if decision.verdict in UNJUDGED:
            self._unjudged.add(decision)
            return
        self._judged += 1
        self._last_judged = _Votes()
        self._last_judged.add(decision)
        if decision.status & Status.SETTLED:
            self._settled.add(decision)
            self._span = self._span or self._judged
        if decision.alarm and is_fault(decision.verdict, self._labels):
            self._alarmed.add(decision)

    def summary(self) -> Summary:
        if self._alarmed.windows:
            return self._worst(self._alarmed)
        if self._unjudged.windows.total() >= self._judged:
            if not self._unjudged.windows:
                return Summary(NO_VERDICT, 0.0, Reason.TOO_SHORT)
            return self._unjudged.commonest(list(self._unjudged.windows))
        # In under 5 s nothing settles, and the last average covers the whole recording.
        votes = self._settled if self._settled.windows else self._last_judged
        faults = self._faults(votes)
        if 2 * sum(votes.windows[fault] for fault in faults) > votes.windows.total():
            return self._worst(votes)
        if self._span and self._longest_sensor_fault >= RAISE_SPANS * self._span:
            return self._unjudged.commonest([SENSOR_FAULT])
        return votes.commonest([verdict for verdict in votes.windows if verdict not in faults])

    def _faults(self, votes: _Votes) -> list[str]:
        return [verdict for verdict in votes.windows if is_fault(verdict, self._labels)]

    def _worst(self, votes: _Votes) -> Summary:
        """The commonest fault; but a named one that lasted says more than `unknown`."""
        faults = self._faults(votes)
        lasting = RAISE_SPANS * (self._span or self._judged)
        named = [fault for fault in faults if fault != UNKNOWN and votes.windows[fault] >= lasting]
        return votes.commonest(named or faults)
