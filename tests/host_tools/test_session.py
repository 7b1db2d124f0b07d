"""Sessions with the real application on a fake board, over a pseudo-terminal."""

import errno
import itertools
import threading
from dataclasses import replace

import numpy as np
import pytest
import serial

from tests.firmware.fake_board.board import FakeBoard
from tests.firmware.fake_board.models import always_says, lively, with_last_layer
from tests.firmware.fake_board.wire import Wire
from tests.host_tools.sessions import RUNNING, judged, live_plan, of_kind, replay_plan, signal_windows
from tinybearing.decision import State
from tinybearing.pipeline import judge
from tinybearing.protocol.frames import HEADER, seal
from tinybearing.protocol.messages import PROTOCOL_VERSION, Configure, Reset, ResetCause
from tinybearing.protocol.settings import Settings
from tinybearing.simulator import EXAMPLE_MACHINE
from tinybearing_compiler.errors import JobError
from tinybearing_host.monitor.events import ConnectedEvent, FinishedEvent, GapEvent, NoticeEvent, WindowEvent
from tinybearing_host.monitor.fleet import monitor_all
from tinybearing_host.monitor.session import monitor


@pytest.fixture
def wire(tmp_path):
    board = FakeBoard(lively())
    board.play(RUNNING)
    with Wire(board, tmp_path / "tty") as wire:
        yield wire


def interrupted(plan, after_windows, interrupt):
    events = []
    for event in monitor(plan):
        events.append(event)
        if isinstance(event, WindowEvent) and event.index + 1 == after_windows:
            interrupt()
    return events


def test_a_board_never_met_hands_over_its_model_and_is_verified(wire):
    windows = signal_windows(12)
    events = list(monitor(replay_plan(wire, windows)))
    assert of_kind(events, ConnectedEvent)[0].board.model_hash == lively().hash
    state = State()
    for window, event in zip(windows, judged(events), strict=True):
        reference, state = judge(lively(), window, EXAMPLE_MACHINE, state)
        assert (event.verified, event.decision, event.levels) == (True, reference.decision, reference.levels)
    assert (events[-1].windows, events[-1].mismatches) == (12, 0)
    assert wire.board.get("fake_receive_overflows") == 0


def test_without_verifying_the_verdicts_are_the_same_and_none_claims_to_be_verified(wire):
    plan = replay_plan(wire, signal_windows(8))
    unchecked = judged(monitor(replace(plan, verify=False)))
    assert [event.decision for event in unchecked] == [event.decision for event in judged(monitor(plan))]
    assert not any(event.verified for event in unchecked)


@pytest.mark.parametrize("make_plan", [lambda wire: replay_plan(wire, signal_windows(4)), live_plan])
def test_another_network_is_a_mismatch_in_the_logits(wire, make_plan):
    wire.board.graph = with_last_layer(lively(), bias=lively().graph.layers[-1].bias + 5000)
    events = []
    with pytest.raises(JobError, match="first in the logits"):
        events.extend(monitor(replace(make_plan(wire), windows=4)))
    assert not any(event.verified for event in judged(events))
    assert events[-1].mismatches >= 2


def test_a_board_with_another_model_than_the_one_named_is_refused(wire):
    with pytest.raises(JobError, match=f"runs model {lively().hash}, not {always_says('outer').hash}"):
        list(monitor(replace(live_plan(wire), model=always_says("outer"))))


def test_a_host_that_attaches_late_verifies_live_windows_from_the_streamed_state(wire):
    wire.board.ask(Configure(Settings(EXAMPLE_MACHINE)))
    wire.board.play(RUNNING)
    wire.board.power_on()
    wire.board.run(30.05)
    events = judged(monitor(live_plan(wire, 10)))
    assert [event.verified for event in events] == [True] * 10
    assert events[0].start_s > 30
    streamed = np.concatenate([event.window.samples * event.window.scale for event in events])
    start = round(events[0].start_s * 10_240)
    assert np.abs(streamed - np.take(RUNNING, start + np.arange(len(streamed)), mode="wrap")).max() < 1e-3


def test_the_button_in_mid_session_costs_no_verification(wire):
    events = interrupted(live_plan(wire, 10), 4, wire.board.press_button)
    assert all(event.verified for event in judged(events))


def test_an_overrun_is_reported_as_a_gap(wire):
    events = interrupted(live_plan(wire, 12), 2, lambda: wire.board.stall(1))
    assert ["overrun" in gap.cause for gap in of_kind(events, GapEvent)] == [True]
    assert [event.reason for event in judged(events)].count("a gap in the samples") == 1
    assert all(event.verified for event in judged(events))


def test_an_erase_is_reported_as_a_gap(wire):
    def configure_until_an_erase():
        settings = (Settings(tachometer_pulses=number) for number in itertools.count(1))
        with wire.board.lock:
            while not wire.board.ask(Configure(next(settings))).counters.erases:
                pass

    events = interrupted(live_plan(wire, 6), 2, configure_until_an_erase)
    assert ["erased" in gap.cause for gap in of_kind(events, GapEvent)] == [True]


def test_a_missing_sensor_is_named(wire):
    wire.board.play([])
    events = list(monitor(live_plan(wire, 2)))
    assert "gives no samples" in of_kind(events, NoticeEvent)[0].message
    assert [(event.verdict, event.verified) for event in judged(events)] == [("sensor-fault", True)] * 2


def test_the_cause_of_a_crash_is_told_on_attaching(wire):
    wire.board.power_on(reset=Reset(0x8200, 0x3000_0000, 0x0800_1234, 0, ResetCause.FAULT))
    [notice] = of_kind(monitor(live_plan(wire, 1)), NoticeEvent)
    assert "processor fault (PC 0x08001234" in notice.message


@pytest.mark.parametrize("replaying", [False, True])
def test_a_reset_is_marked_and_the_session_goes_on(wire, replaying):
    plan = replay_plan(wire, signal_windows(8)) if replaying else live_plan(wire, 8)
    events = interrupted(plan, 3, lambda: wire.board.power_on(reset=Reset(cause=ResetCause.WATCHDOG)))
    assert [gap.cause for gap in of_kind(events, GapEvent)] == ["the board restarted"]
    assert "watchdog" in of_kind(events, NoticeEvent)[-1].message
    assert [event.verified for event in judged(events)] == [True] * 8


@pytest.mark.parametrize("replaying", [False, True])
def test_unplugging_is_marked_and_the_session_goes_on(wire, replaying):
    windows = signal_windows(8)
    events = []
    for event in monitor(replay_plan(wire, windows) if replaying else live_plan(wire, 8)):
        events.append(event)
        if isinstance(event, WindowEvent) and event.index == 2:
            wire.unplug()
        if isinstance(event, GapEvent) and "unplugged" in event.cause:
            wire.plug_in()
    assert len(of_kind(events, ConnectedEvent)) == 2
    assert [event.verified for event in judged(events)] == [True] * 8
    assert judged(events)[-1].link.reconnects == 1
    assert not replaying or [event.start_s for event in judged(events)] == [w.start_s for w in windows]


def test_a_link_that_stays_dead_ends_the_job_after_its_summary(wire):
    events = []
    with pytest.raises(JobError, match=r"does not exist.*gave up after 0.3 s"):
        for event in monitor(replace(live_plan(wire, 99), reconnect_s=0.3)):
            events.append(event)
            if isinstance(event, WindowEvent):
                wire.unplug()
    assert isinstance(events[-1], FinishedEvent)
    assert len(of_kind(events, GapEvent)) == 1


@pytest.mark.parametrize(
    ("answer", "baud", "message"),
    [
        (b"", 921_600, "no answer: check that the board is powered"),
        (b"\xf8\x80\0\xfe", 921_600, "only noise"),
        (b"\xf8\x80\0\xfe", 115_200, "at 115200 baud: the firmware runs at 921600"),
        (seal(HEADER.pack(PROTOCOL_VERSION, 1, 9)), 921_600, "only echoes"),
        (seal(HEADER.pack(1, 131, 0)), 921_600, "speaks protocol version 1, and this program version 2"),
    ],
)
def test_a_port_with_no_board_of_ours_says_what_it_heard(wire, answer, baud, message):
    wire.to_host = lambda _: answer
    plan = live_plan(wire)
    with pytest.raises(JobError, match=message):
        list(monitor(replace(plan, line=replace(plan.line, baud=baud, patience_s=1))))


def test_a_port_in_use_says_so(wire):
    with serial.Serial(wire.port, exclusive=True), pytest.raises(JobError, match="in use by another program"):
        list(monitor(live_plan(wire)))


def test_missing_permission_names_the_group(wire, monkeypatch):
    def deny(_):  # As pyserial does. File modes would not stop root, which CI may be.
        raise serial.SerialException(errno.EACCES, "Permission denied")

    monkeypatch.setattr(serial.Serial, "open", deny)
    with pytest.raises(JobError, match="dialout"):
        list(monitor(live_plan(wire)))


def test_one_dead_port_leaves_the_others_running(wire, tmp_path):
    with Wire(FakeBoard(always_says("outer")), tmp_path / "second") as second:
        dead = replace(
            live_plan(wire), device="dead", line=replace(live_plan(wire).line, port=str(tmp_path / "no"))
        )
        plans = [dead, live_plan(wire, 5), replace(replay_plan(second, signal_windows(6)), device="fan")]
        events = []
        with pytest.raises(JobError, match="does not exist"):
            events.extend(monitor_all(plans, threading.Event()))
    assert {event.device: event.windows for event in of_kind(events, FinishedEvent)} == {"pump": 5, "fan": 6}
    assert [notice.device for notice in of_kind(events, NoticeEvent)] == ["dead"]
