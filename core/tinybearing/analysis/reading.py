"""One judged window, as every output shows it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from tinybearing.analysis.evidence import Evidence, evidence
from tinybearing.decision import Decision
from tinybearing.decision.verdict import HEALTHY, UNJUDGED, is_fault
from tinybearing.levels import Levels
from tinybearing.machine import Machine
from tinybearing.window import Window

# A date, or seconds from the start of a recording.
Moment = datetime | float


@dataclass(frozen=True)
class Reading:
    at: Moment
    decision: Decision
    levels: Levels
    labels: Sequence[str]
    machine: Machine
    window: Window | None
    sample_rate_hz: int
    zone: str | None = None

    @cached_property
    def evidence(self) -> Evidence:
        return evidence(self.window, self.sample_rate_hz, self.machine, self.decision)

    @property
    def probabilities(self) -> dict[str, float]:
        """Empty where the network was not asked."""
        return {} if self.decision.verdict in UNJUDGED else self.decision.probabilities(self.labels)

    @property
    def level_text(self) -> str:
        if self.levels.velocity_rms_mm_s is None:
            return "no level"
        zone = f" (zone {self.zone})" if self.zone else ""
        return f"{self.levels.velocity_rms_mm_s:.3g} mm/s{zone}, {self.levels.acceleration_rms_g:.3g} g rms"


def rating_of(verdict: str, labels: Sequence[str]) -> str:
    """How a verdict is coloured: `good`, `bad` or `unsure`."""
    return "good" if verdict == HEALTHY else "bad" if is_fault(verdict, labels) else "unsure"


def moment_text(at: Moment) -> str:
    return f"{at:%Y-%m-%d %H:%M:%S}" if isinstance(at, datetime) else f"{at:.1f} s"
