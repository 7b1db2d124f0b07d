"""The verdict of a whole recording: its worst sustained one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tinybearing.decision.thresholds import RAISE_SPANS
from tinybearing.decision.verdict import (
    NO_VERDICT,
    PROBABILITY_ONE,
    SENSOR_FAULT,
    UNJUDGED,
    UNKNOWN,
    Decision,
    Reason,
    Severity,
    Status,
    is_fault,
)

# A chosen round figure: one knock in a long recording stays under it.
_BRIEF_FAULT_SHARE = 0.25


@dataclass(frozen=True)
class Summary:
    verdict: str
    confidence: float
    reason: Reason
    severity: Severity = Severity.NONE


@dataclass
class _Votes:
    """Decisions by verdict, in memory that does not grow with their number."""

    windows: Counter[str] = field(default_factory=Counter)
    confidence: Counter[str] = field(default_factory=Counter)
    reasons: Counter[tuple[str, Reason]] = field(default_factory=Counter)
    severities: Counter[tuple[str, Severity]] = field(default_factory=Counter)

    def add(self, decision: Decision) -> None:
        self.windows[decision.verdict] += 1
        self.confidence[decision.verdict] += decision.confidence_q15
        self.reasons[decision.verdict, decision.reason] += 1
        for severity in range(decision.severity + 1):
            self.severities[decision.verdict, Severity(severity)] += 1

    def commonest(self, verdicts: Sequence[str], lasting: int) -> Summary:
        """With the worst grade that half of its windows reach, or `lasting` of them."""
        verdict = max(verdicts, key=self.windows.__getitem__)
        count = self.windows[verdict]
        reason = max(Reason, key=lambda reason: self.reasons[verdict, reason])
        severity = max(
            grade for grade in Severity if self.severities[verdict, grade] >= min(count / 2, lasting)
        )
        return Summary(verdict, self.confidence[verdict] / count / PROBABILITY_ONE, reason, severity)


class Tally:
    """Takes a recording's decisions in order."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._labels = labels
        self._alarmed, self._settled, self._unjudged = _Votes(), _Votes(), _Votes()
        self._developed, self._last_judged, self._ending = _Votes(), _Votes(), _Votes()
        self._judged = 0
        self._span: int | None = None
        self._longest_sensor_fault = 0

    def add(self, decision: Decision) -> None:
        if decision.verdict in UNJUDGED:
            self._unjudged.add(decision)
            self._ending.add(decision)
            self._longest_sensor_fault = max(self._longest_sensor_fault, self._ending.windows[SENSOR_FAULT])
            return
        self._judged += 1
        self._last_judged, self._ending = _Votes(), _Votes()
        self._last_judged.add(decision)
        if decision.status & Status.SETTLED:
            self._settled.add(decision)
            self._span = self._span or self._judged
        if decision.severity >= Severity.DEVELOPED:
            (self._alarmed if decision.alarm else self._developed).add(decision)

    def summary(self) -> Summary:
        span = self._span or self._judged
        lasting = RAISE_SPANS * span or 1
        if self._alarmed.windows:
            return self._worst(self._alarmed, lasting)
        # In under 5 s nothing settles, and the last average covers the whole recording.
        votes = self._settled if self._settled.windows else self._last_judged
        faults = self._faults(votes)
        is_mostly_judged = self._judged > self._unjudged.windows.total()
        if 2 * sum(votes.windows[fault] for fault in faults) > votes.windows.total():
            worst = self._worst(votes, lasting)
            if is_mostly_judged or (self._span and worst.severity >= Severity.DEVELOPED):
                return worst
        if not is_mostly_judged:
            if not self._unjudged.windows:
                return Summary(NO_VERDICT, 0.0, Reason.TOO_SHORT)
            return self._unjudged.commonest(list(self._unjudged.windows), lasting)
        # A machine may stop in good health. But nothing is known of one whose sensor failed or fell silent.
        if self._ending.windows[SENSOR_FAULT] or self._longest_sensor_fault >= lasting:
            return self._unjudged.commonest([SENSOR_FAULT], lasting)
        if self._ending.reasons[NO_VERDICT, Reason.ONLY_NOISE] >= span:
            return self._ending.commonest([NO_VERDICT], lasting)
        # Too brief to alarm, but too much of the recording to pass over.
        if self._developed.windows.total() >= max(2, _BRIEF_FAULT_SHARE * self._judged):
            return replace(self._worst(self._developed, lasting), severity=Severity.SUSPECTED)
        return votes.commonest([verdict for verdict in votes.windows if verdict not in faults], lasting)

    def _faults(self, votes: _Votes) -> list[str]:
        return [verdict for verdict in votes.windows if is_fault(verdict, self._labels)]

    def _worst(self, votes: _Votes, lasting: int) -> Summary:
        """The commonest fault; but a named one that lasted says more than `unknown`."""
        faults = self._faults(votes)
        named = [fault for fault in faults if fault != UNKNOWN and votes.windows[fault] >= lasting]
        return votes.commonest(named or faults, lasting)
