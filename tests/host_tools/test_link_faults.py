"""Bytes dropped, flipped, repeated and delayed in both directions, over 1,000 windows."""

from dataclasses import replace

import pytest

from tests.firmware.fake_board.board import FakeBoard
from tests.firmware.fake_board.models import lively
from tests.firmware.fake_board.wire import Faults, Wire
from tests.host_tools.sessions import RUNNING, judged, live_plan, of_kind, replay_plan, signal_windows
from tinybearing.decision import State
from tinybearing.pipeline import judge
from tinybearing.protocol.frames import FrameReader, encode
from tinybearing.protocol.messages import Result
from tinybearing.simulator import EXAMPLE_MACHINE
from tinybearing_host.monitor.events import GapEvent
from tinybearing_host.monitor.session import monitor

WINDOWS = 1000
RESEND_S = 0.02


def lost_windows(events):
    return sum(
        int(gap.cause.split()[0]) for gap in of_kind(events, GapEvent) if "did not arrive" in gap.cause
    )


@pytest.fixture
def noisy_wire(tmp_path):
    board = FakeBoard(lively())
    with Wire(board, tmp_path / "tty") as wire:
        yield wire
    assert min(*wire.to_board.counts.values(), *wire.to_host.counts.values()) >= 5


@pytest.mark.parametrize(("verify", "count"), [(True, WINDOWS), (False, 200)])
def test_a_replay_through_faults_gives_every_window_its_right_verdict(noisy_wire, verify, count):
    noisy_wire.to_board = Faults(1, 15_000, 2 * RESEND_S)
    noisy_wire.to_host = Faults(2, 8000, 2 * RESEND_S)
    windows = signal_windows(count)
    events = judged(monitor(replace(replay_plan(noisy_wire, windows, RESEND_S), verify=verify)))
    assert len(events) == count
    state = State()
    for window, event in zip(windows, events, strict=True):
        reference, state = judge(lively(), window, EXAMPLE_MACHINE, state)
        assert (event.verified, event.decision, event.levels) == (
            verify,
            reference.decision,
            reference.levels,
        )
    assert events[-1].link.corrupt_frames > 50 and events[-1].link.resends > 50


def test_live_windows_through_faults_are_verified_only_when_whole_and_never_called_mismatches(noisy_wire):
    board = noisy_wire.board
    board.play(RUNNING)
    board.power_on()
    noisy_wire.to_board = Faults(3, 150, 2 * RESEND_S)
    noisy_wire.to_host = Faults(4, 50_000, 2 * RESEND_S)
    events = list(monitor(live_plan(noisy_wire, WINDOWS, RESEND_S)))

    # A twin on a clean line shows what the board really decided for each window.
    twin = FakeBoard(lively())
    twin.play(RUNNING)
    twin.power_on()
    noisy_wire.unplug()
    with Wire(twin, noisy_wire.port) as clean:
        count = round(judged(events)[-1].start_s / board.window_s) + 1
        truth = {event.start_s: event for event in judged(monitor(live_plan(clean, count)))}
    for event in judged(events):
        assert (event.decision, event.levels) == (truth[event.start_s].decision, truth[event.start_s].levels)

    marks = "".join("v" if event.verified else "-" for event in judged(events))
    assert events[-1].mismatches == 0
    assert len({event.start_s for event in judged(events)}) == WINDOWS
    assert WINDOWS / 2 < marks.count("v") < WINDOWS
    assert "-" * 20 not in marks
    # Whether a fault lands on a result depends on timing, but each result that was lost must be told.
    numbers = [round(event.start_s / board.window_s) for event in judged(events)]
    assert lost_windows(events) == numbers[-1] - numbers[0] + 1 - WINDOWS


def test_a_lost_result_is_told_as_a_gap(tmp_path):
    board, reader = FakeBoard(lively()), FrameReader()
    board.play(RUNNING)
    board.power_on()

    def lose_the_third_result(data):
        frames = reader.feed(data)
        kept = (f for f in frames if not (isinstance(f.message, Result) and f.message.window == 3))
        return b"".join(map(encode, kept))

    with Wire(board, tmp_path / "tty") as wire:
        wire.to_host = lose_the_third_result
        assert lost_windows(list(monitor(live_plan(wire, 5, RESEND_S)))) == 1
