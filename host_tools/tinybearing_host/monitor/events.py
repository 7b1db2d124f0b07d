"""What a monitoring session tells its consumers: the terminal, the web page, logs and MQTT."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from tinybearing.decision import Decision
from tinybearing.levels import Levels
from tinybearing.machine import Machine
from tinybearing.protocol.messages import Counters
from tinybearing.protocol.settings import Settings
from tinybearing.window import Window


@dataclass(frozen=True)
class BoardIdentity:
    """A board as it describes itself."""

    build_id: str
    model_hash: str
    view: str
    labels: tuple[str, ...]
    sample_rate_hz: int
    window_samples: int
    clock_hz: int
    settings: Settings


@dataclass(frozen=True)
class LinkHealth:
    """Counts since the session began, at the host's end of the line."""

    frames: int = 0
    corrupt_frames: int = 0
    resends: int = 0
    reconnects: int = 0


@dataclass(frozen=True)
class Event:
    """`device` is the port, or the name given to it. `time` is the host's clock, with its zone."""

    device: str
    time: datetime


@dataclass(frozen=True)
class ConnectedEvent(Event):
    """The first event of a session, and the first after each reconnection."""

    board: BoardIdentity
    replaying: bool


@dataclass(frozen=True)
class WindowEvent(Event):
    """One window, as the board judged it. `index` counts from 0 in this session.

    `verified` means that features, logits, decision, levels and state all equal the host's own.
    `mismatch` names the first stage that differs. With neither, the window could not be checked.
    `window` is None where its samples did not all arrive.
    """

    index: int
    start_s: float
    verdict: str
    reason: str | None
    confidence: float
    probabilities: Mapping[str, float]
    alarm: bool
    decision: Decision
    levels: Levels
    machine: Machine
    window: Window | None
    verified: bool
    mismatch: str | None
    stage_ms: Mapping[str, float]
    counters: Counters
    link: LinkHealth

    @property
    def severity(self) -> str:
        return self.decision.severity.text


@dataclass(frozen=True)
class GapEvent(Event):
    """Windows or samples are missing here: a lost link, a reset, an overrun or a flash erase."""

    cause: str


@dataclass(frozen=True)
class NoticeEvent(Event):
    """Something that the user should know, such as that the watchdog caused the last reset."""

    message: str


@dataclass(frozen=True)
class FinishedEvent(Event):
    """The last event of a session. `verdict` is its worst sustained one."""

    windows: int
    mismatches: int
    verdict: str
    severity: str = "none"
