"""What is known of each watched board, kept up from a session's events."""

from collections.abc import Callable
from dataclasses import dataclass, field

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
from tinybearing_host.outputs.history import History
from tinybearing_host.outputs.reading import Moment, Reading


@dataclass
class DeviceState:
    """`gap` is the cause of a gap that no window has followed yet; `reading` is then out of date."""

    name: str
    board: BoardIdentity | None = None
    replaying: bool = False
    judged: WindowEvent | None = None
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
        if not (self.judged and self.board):
            return {}
        link, status = self.judged.link, self.judged.counters
        stages = ", ".join(f"{stage} {ms:.1f}" for stage, ms in self.judged.stage_ms.items())
        return {
            "parity": f"{parity_text(self.judged)}; {self.verified:,} verified and {self.mismatches:,} "
            f"mismatched of {self.judged.index + 1:,}",
            "link": f"{link.frames:,} frames, {link.corrupt_frames:,} corrupt, {link.resends:,} resent, "
            f"{link.reconnects:,} reconnections; {status.overruns:,} overruns on the board",
            "stages": f"{stages} ms",
            "board": f"model {self.board.model_hash} ({self.board.view}), build {self.board.build_id}",
        }

    def _take(self, event: WindowEvent) -> None:
        assert self.board, "a session begins with ConnectedEvent"
        self.judged, self.gap = event, None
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
            return self.judged.start_s if self.judged else 0.0
        return event.time


# Called with each event, after its device has followed it.
Output = Callable[[Event, DeviceState], None]


def parity_text(judged: WindowEvent) -> str:
    if judged.mismatch:
        return f"MISMATCH in {judged.mismatch}"
    return "verified" if judged.verified else "not checked"
