"""What is known of each watched board, kept up from a session's events."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tinybearing.analysis.history import History
from tinybearing.analysis.reading import Moment, Reading
from tinybearing.decision.verdict import NO_VERDICT
from tinybearing.levels import zone
from tinybearing_host.monitor.events import (
    BoardIdentity,
    ConnectedEvent,
    Event,
    GapEvent,
    NoticeEvent,
    WindowEvent,
)


@dataclass
class DeviceState:
    """`gap` is the cause of a gap that no window has followed yet; `reading` is then out of date."""

    name: str
    board: BoardIdentity | None = None
    replaying: bool = False
    last_window: WindowEvent | None = None
    reading: Reading | None = None
    gap: str | None = None
    verified: int = 0
    mismatches: int = 0
    history: History = field(default_factory=History)

    def follow(self, event: Event) -> None:
        match event:
            case ConnectedEvent():
                self.board, self.replaying = event.board, event.replaying
            case WindowEvent():
                self._take(event)
            case GapEvent():
                self.gap = event.cause
                self.history.add_gap(self._moment(event), event.cause)
            case NoticeEvent():
                self.history.note(self._moment(event), event.message)

    @property
    def verdict(self) -> str:
        return self.reading.decision.verdict if self.reading and not self.gap else NO_VERDICT

    @property
    def alarm(self) -> str | None:
        """A gap leaves it as it was."""
        return self.reading.decision.alarm if self.reading else None

    @property
    def evidence(self) -> str:
        return self.gap or (self.reading.evidence.text if self.reading else "waiting for the first window")

    def facts(self) -> dict[str, str]:
        """The state of the board and its link, for people."""
        if not (self.last_window and self.board):
            return {}
        link, counters = self.last_window.link, self.last_window.counters
        stages = ", ".join(f"{stage} {ms:.1f}" for stage, ms in self.last_window.stage_ms.items())
        return {
            "parity": f"{parity_text(self.last_window)}; {self.verified:,} verified and {self.mismatches:,} "
            f"mismatched of {self.last_window.index + 1:,}",
            "link": f"{link.frames:,} frames, {link.corrupt_frames:,} corrupt, {link.resends:,} resent, "
            f"{link.reconnects:,} reconnections; {counters.overruns:,} overruns on the board",
            "stages": f"{stages} ms",
            "board": f"model {self.board.model_hash} ({self.board.view}), build {self.board.build_id}",
        }

    def _take(self, event: WindowEvent) -> None:
        assert self.board, "a session begins with ConnectedEvent"
        self.last_window, self.gap = event, None
        self.verified += event.verified
        self.mismatches += event.mismatch is not None
        self.reading = Reading(
            self._moment(event),
            event.decision,
            event.levels,
            self.board.labels,
            event.machine,
            event.window,
            self.board.sample_rate_hz,
            zone(event.levels, self.board.settings.machine_class),
        )
        self.history.add(self.reading)

    def _moment(self, event: Event) -> Moment:
        if self.replaying:
            return self.last_window.start_s if self.last_window else 0.0
        return event.time


# Called with each event, after its device has followed it.
Output = Callable[[Event, DeviceState], None]


def parity_text(event: WindowEvent) -> str:
    if event.mismatch:
        return f"MISMATCH in {event.mismatch}"
    return "verified" if event.verified else "not checked"
