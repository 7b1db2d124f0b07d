"""One board watched or replayed to, from the first greeting to the summary, as a stream of events."""

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime

from tinybearing.decision import Decision, Tally
from tinybearing.levels import Levels
from tinybearing.model import Model
from tinybearing.protocol.description import Description
from tinybearing.protocol.messages import (
    STAGES,
    Configure,
    Counters,
    Greeting,
    Leave,
    ResetCause,
    Result,
    Watch,
)
from tinybearing.protocol.settings import Settings
from tinybearing_compiler.errors import JobError
from tinybearing_host.link import BoardRestarted, FrameCounts, Link, SerialLine, Stopped, open_link
from tinybearing_host.link.handshake import describe_reset, fetch_model, greet
from tinybearing_host.link.ports import LinkDown
from tinybearing_host.link.regions import expect
from tinybearing_host.monitor.events import (
    BoardIdentity,
    ConnectedEvent,
    Event,
    FinishedEvent,
    GapEvent,
    LinkHealth,
    NoticeEvent,
    WindowEvent,
)
from tinybearing_host.monitor.live import live_windows
from tinybearing_host.monitor.parity import CheckedWindow
from tinybearing_host.monitor.replay import Replay


@dataclass(frozen=True)
class Plan:
    """With no `replay` the board's own sensor is watched. With no `model` the board is asked for its own.

    `inspect` may refuse the board by raising. `settings` are stored on it first. A lost link is
    tried for `reconnect_s`.
    """

    line: SerialLine
    device: str
    model: Model | None = None
    verify: bool = True
    replay: Callable[[BoardIdentity], Replay] | None = None
    inspect: Callable[[BoardIdentity], None] | None = None
    settings: Settings | None = None
    windows: int | None = None
    reconnect_s: float = float("inf")


def monitor(plan: Plan, stop: threading.Event | None = None) -> Iterator[Event]:
    """Ends with `FinishedEvent` once the handshake has passed, even where it then raises `JobError`."""
    return _Session(plan, stop or threading.Event()).events()


class _Session:
    def __init__(self, plan: Plan, stop: threading.Event) -> None:
        self._plan, self._stop = plan, stop
        self._model = plan.model
        self._counts = FrameCounts()
        self._replay: Replay | None = None
        self._tally: Tally | None = None
        self._first_board: BoardIdentity | None = None
        self._windows = self._mismatches = self._connections = 0
        self._first_mismatch = ""
        self._down_since: float | None = None
        self._announced_down = False

    def events(self) -> Iterator[Event]:
        failure = None
        try:
            yield from self._reconnecting()
        except Stopped:
            pass
        except JobError as error:
            failure = error
        if self._tally:
            summary = self._tally.summary()
            yield FinishedEvent(
                *self._stamp(), self._windows, self._mismatches, summary.verdict, summary.severity.text
            )
        if self._mismatches:
            raise JobError(
                f"{self._mismatches} of {self._windows} windows from {self._plan.device} differ from the "
                f"reference, first in the {self._first_mismatch}"
            )
        if failure:
            raise failure

    def _stamp(self) -> tuple[str, datetime]:
        return self._plan.device, datetime.now().astimezone()

    def _reconnecting(self) -> Iterator[Event]:
        while True:
            try:
                with open_link(self._plan.line, self._counts, self._stop) as link:
                    try:
                        yield from self._connected(link)
                        return
                    finally:
                        link.tell(Leave())
            except LinkDown as error:
                if not self._connections:
                    raise
                yield from self._interrupted(str(error))

    def _interrupted(self, cause: str) -> Iterator[Event]:
        self._down_since = self._down_since or time.monotonic()
        if not self._announced_down:
            self._announced_down = True
            yield GapEvent(*self._stamp(), cause)
        if time.monotonic() - self._down_since >= self._plan.reconnect_s:
            raise JobError(f"{cause}; gave up after {self._plan.reconnect_s:g} s")
        if self._stop.wait(self._plan.line.resend_s):
            raise Stopped

    def _connected(self, link: Link) -> Iterator[Event]:
        plan = self._plan
        greeting, description = greet(link)
        model = self._model_for(link, greeting, description)
        if plan.settings:
            link.ask(Watch(send_state=True))  # So that the first window with these settings is reported.
            greeting = expect(Greeting, link.ask(Configure(plan.settings)))
        board = self._admit(greeting, description)
        yield ConnectedEvent(*self._stamp(), board, replaying=self._replay is not None)
        if plan.verify and not model:
            yield NoticeEvent(
                *self._stamp(),
                "the board holds no copy of its model, so nothing is verified unless that is named",
            )
        if self._connections > 1:
            yield NoticeEvent(
                *self._stamp(), f"connected again; last reset by {describe_reset(greeting.reset)}"
            )
        else:
            yield from (NoticeEvent(*self._stamp(), message) for message in reset_notices(greeting))
        source = self._replay.checked_windows if self._replay else live_windows
        yield from self._follow(source(link, description, model), board, greeting.counters)

    def _model_for(self, link: Link, greeting: Greeting, description: Description) -> Model | None:
        if not self._model or self._model.hash != description.model_hash:
            if self._plan.model:
                raise JobError(
                    f"the board runs model {description.model_hash}, not {self._plan.model.hash}: "
                    "run `tinybearing flash MODEL`, or leave out `model`"
                )
            self._model = fetch_model(link, greeting, description) if self._plan.verify else None
        return self._model if self._plan.verify else None

    def _admit(self, greeting: Greeting, description: Description) -> BoardIdentity:
        board = BoardIdentity(
            f"{greeting.counters.build_id:08x}",
            description.model_hash,
            description.view,
            description.labels,
            description.sample_rate_hz,
            description.window_samples,
            greeting.clock_hz,
            greeting.settings,
        )
        first = self._first_board
        if first is None:
            if self._plan.inspect:
                self._plan.inspect(board)
            self._replay = self._plan.replay(board) if self._plan.replay else None
            self._first_board, self._tally = board, Tally(board.labels)
        elif board.labels != first.labels or (self._replay and board.model_hash != first.model_hash):
            raise JobError(f"the board came back with another model, {board.model_hash}: start again")
        self._connections += 1
        self._announced_down = False
        return board

    def _follow(
        self, checked_windows: Iterator[CheckedWindow], board: BoardIdentity, counters: Counters
    ) -> Iterator[Event]:
        last: Result | None = None
        for checked in checked_windows:
            if _restarted(counters, checked.result.counters):
                raise BoardRestarted
            result = checked.result
            missed = result.window - last.window - 1 if last and not self._replay else 0
            yield from (
                GapEvent(*self._stamp(), cause) for cause in gaps_between(counters, result.counters, missed)
            )
            if not self._replay:
                before = counters if last else Counters()
                yield from (
                    NoticeEvent(*self._stamp(), text) for text in notices_between(before, result.counters)
                )
            yield from self._judged(checked, board)
            if self._windows == self._plan.windows:
                return
            last, counters, self._down_since = result, result.counters, None

    def _judged(self, checked: CheckedWindow, board: BoardIdentity) -> Iterator[Event]:
        result, mismatch, counts = checked.result, checked.mismatch, self._counts
        try:
            decision = Decision.from_bytes(result.decision, board.labels)
        except ValueError as error:
            raise JobError(f"the board sent a decision that makes no sense: {error}") from error
        assert self._tally
        self._tally.add(decision)
        if mismatch:
            self._mismatches += 1
            self._first_mismatch = self._first_mismatch or mismatch.stage
            yield NoticeEvent(*self._stamp(), f"window {self._windows}, {mismatch.stage}: {mismatch.detail}")
        self._windows += 1
        yield WindowEvent(
            *self._stamp(),
            index=self._windows - 1,
            start_s=checked.start_s,
            verdict=decision.verdict,
            reason=decision.reason.text or None,
            confidence=decision.confidence,
            probabilities=decision.probabilities(board.labels),
            alarm=decision.alarm is not None,
            decision=decision,
            levels=Levels.from_bytes(result.levels),
            machine=result.inputs.machine,
            window=checked.window,
            verified=checked.compared and not mismatch,
            mismatch=mismatch.stage if mismatch else None,
            stage_ms={
                stage: 1000 * cycles / board.clock_hz
                for stage, cycles in zip(STAGES, result.stage_cycles, strict=True)
            },
            counters=result.counters,
            link=LinkHealth(counts.frames, counts.corrupt_frames, counts.resends, self._connections - 1),
        )


def _restarted(before: Counters, now: Counters) -> bool:
    """For when the greeting after a reset was lost."""
    return now.uptime_s < before.uptime_s or now.build_id != before.build_id


def gaps_between(before: Counters, now: Counters, missed_windows: int) -> Iterator[str]:
    if now.overruns > before.overruns:
        yield f"an overrun on the board lost {now.lost_samples - before.lost_samples} samples"
    if now.erases > before.erases:
        yield "sampling paused while the board erased a flash sector"
    elif missed_windows > 0:
        yield f"{missed_windows} window{'s' if missed_windows > 1 else ''} did not arrive"


def notices_between(before: Counters, now: Counters) -> Iterator[str]:
    if now.sensor_missing and not before.sensor_missing:
        yield "the sensor gives no samples: check its wiring, and which one `tinybearing configure` shows"
    if now.flash_failures > before.flash_failures:
        yield "the board could not write its flash, so its baseline will not outlast a reset"


def reset_notices(greeting: Greeting) -> Iterator[str]:
    if greeting.reset.cause in (ResetCause.WATCHDOG, ResetCause.FAULT):
        yield f"the board was reset {greeting.counters.uptime_s} s ago by {describe_reset(greeting.reset)}"
