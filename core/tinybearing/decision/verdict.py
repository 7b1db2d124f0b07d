"""What is said of one window."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, IntFlag
from typing import Annotated, Any

from tinybearing.model_info import MAX_LABELS
from tinybearing.protocol.layout import U8, U16, pack, size_of, unpack
from tinybearing.views.view import NO_SERIES, Series

HEALTHY = "healthy"
UNKNOWN = "unknown"
STOPPED = "stopped"
SENSOR_FAULT = "sensor-fault"
NO_VERDICT = "no-verdict"
BEARING_FAULTS = ("inner", "outer", "ball", "cage", "combined")
UNJUDGED = (STOPPED, SENSOR_FAULT, NO_VERDICT)
PROBABILITY_ONE = 1 << 15

# On the device a verdict is one byte: the index of a model's label, or one of these.
VERDICT_CODES = {UNKNOWN: 252, STOPPED: 253, SENSOR_FAULT: 254, NO_VERDICT: 255}
_VERDICT_NAMES = {code: name for name, code in VERDICT_CODES.items()}


class Reason(IntEnum):
    """Why a window was not judged, or why its fault has no name."""

    NONE = 0
    GAP = 1
    FLAT = 2
    CLIPPED = 3
    TOO_SHORT = 4
    NOT_CONFIGURED = 5
    NO_SPEED = 6
    UNRESOLVED = 7
    ONLY_NOISE = 8
    AT_REST = 9
    BELOW_BASELINE = 10
    CHANGED = 11
    NARROW_BAND = 12
    UNSTEADY = 13
    UNEXPLAINED = 14

    @property
    def text(self) -> str:
        return _REASON_TEXTS[self]


_REASON_TEXTS = {
    Reason.NONE: "",
    Reason.GAP: "a gap in the samples",
    Reason.FLAT: "the signal is flat",
    Reason.CLIPPED: "the signal is clipped or railed",
    Reason.TOO_SHORT: "too short to judge",
    Reason.NOT_CONFIGURED: "not configured: the bearing is not set",
    Reason.NO_SPEED: "not configured: the shaft speed is not known",
    Reason.UNRESOLVED: "too slow or too fast to resolve the fault frequencies",
    Reason.ONLY_NOISE: "noise or one tone: a stopped machine or a loose sensor",
    Reason.AT_REST: "no sign of running, and very quiet or no shaft speed",
    Reason.BELOW_BASELINE: "far quieter than the baseline",
    Reason.CHANGED: "a lasting change from the baseline, with no known signature",
    Reason.NARROW_BAND: "the signal does not reach 2 kHz, where bearings ring",
    Reason.UNSTEADY: "the speed changes too much",
    Reason.UNEXPLAINED: "impacts that this speed and bearing do not explain",
}


class Severity(IntEnum):
    """How sure a fault is, and how far gone. From `DEVELOPED` on it raises the alarm."""

    NONE = 0
    SUSPECTED = 1
    DEVELOPED = 2
    SEVERE = 3

    @property
    def text(self) -> str:
        return self.name.lower()


class Status(IntFlag):
    """`SETTLED`: the average spans its full 5 s. `COMPARED`: this speed has a baseline, and it was used.

    `LEARNING`: the window went into the baseline. `LEARNED`: it completed a speed range, so the
    baseline is worth storing now. `CLEAR_FAULT`: developed on its own evidence, whatever the baseline.
    """

    NONE = 0
    SETTLED = 1
    COMPARED = 2
    LEARNING = 4
    LEARNED = 8
    CLEAR_FAULT = 16
    ALARM = 32


@dataclass(frozen=True, slots=True)
class Decision:
    """The fields are the C `tb_decision_t`, which holds the two verdicts by their codes.

    `alarm` is the fault that the alarm stands for, or None while it is down. `series` is the fault's train of
    impacts, with its depth over the last 5 s, and `growth_db` how far it stands over the baseline.
    """

    verdict: Annotated[str, "B"]
    alarm: Annotated[str | None, "B"] = None
    reason: Reason = Reason.NONE
    status: Status = Status.NONE
    severity: Severity = Severity.NONE
    growth_db: U8 = 0
    confidence_q15: U16 = 0
    probabilities_q15: Annotated[tuple[int, ...], f"{MAX_LABELS}H"] = ()
    series: Series = NO_SERIES

    @property
    def confidence(self) -> float:
        return self.confidence_q15 / PROBABILITY_ONE

    def probabilities(self, labels: Sequence[str]) -> dict[str, float]:
        return {
            label: q15 / PROBABILITY_ONE for label, q15 in zip(labels, self.probabilities_q15, strict=True)
        }

    def to_bytes(self, labels: Sequence[str]) -> bytes:
        codes: dict[str, Any] = {
            "verdict": verdict_code(self.verdict, labels),
            "alarm": verdict_code(self.alarm or NO_VERDICT, labels),
        }
        return pack(replace(self, **codes))

    @classmethod
    def from_bytes(cls, data: bytes, labels: Sequence[str]) -> "Decision":
        """Raises ValueError for bytes that no device with these labels would send."""
        coded: Any = unpack(cls, data)
        return replace(
            coded,
            verdict=verdict_name(coded.verdict, labels),
            alarm=verdict_name(coded.alarm, labels) if coded.status & Status.ALARM else None,
            probabilities_q15=coded.probabilities_q15[: len(labels)],
        )


DECISION_BYTES = size_of(Decision)


def is_fault(verdict: str, labels: Sequence[str]) -> bool:
    """Without a `healthy` label, nothing says which of a model's own names are bad news."""
    if HEALTHY in labels:
        return verdict != HEALTHY and verdict not in UNJUDGED
    return verdict in (*BEARING_FAULTS, UNKNOWN)


def verdict_code(name: str, labels: Sequence[str]) -> int:
    return VERDICT_CODES[name] if name in VERDICT_CODES else labels.index(name)


def verdict_name(code: int, labels: Sequence[str]) -> str:
    if code < len(labels):
        return labels[code]
    if code not in _VERDICT_NAMES:
        raise ValueError(f"{code} is not a verdict of a model with {len(labels)} labels")
    return _VERDICT_NAMES[code]
