"""The main loop and the request handlers, on the fake board."""

import ctypes
import zlib
from dataclasses import replace

import numpy as np
import pytest

from tests.firmware.fake_board.board import BLANK_FLASH, CONDITIONS, FakeBoard
from tests.firmware.fake_board.models import always_says
from tinybearing.decision import STATE_BYTES, Decision, State
from tinybearing.machine import Machine
from tinybearing.protocol.frames import HEADER, FrameReader, seal
from tinybearing.protocol.messages import (
    HOST_TIMEOUT_MS,
    PROTOCOL_VERSION,
    Configure,
    Done,
    Leave,
    Read,
    Refusal,
    RefusalCause,
    Region,
    Relearn,
    Reset,
    ResetCause,
    Result,
    RunWindow,
    Watch,
    Write,
)
from tinybearing.protocol.settings import Settings
from tinybearing.simulator import EXAMPLE_MACHINE, simulate
from tinybearing.window import WindowFlags

RUNNING = simulate("healthy", EXAMPLE_MACHINE, 4, 0)
SETTINGS = Settings(EXAMPLE_MACHINE)


def running_board(label="healthy", settings=SETTINGS):
    board = FakeBoard(always_says(label))
    board.play(RUNNING)
    board.ask(Configure(settings))
    return board


def watch(board, seconds):
    messages = []
    for _ in range(seconds):
        board.ask(Watch(False))
        messages += board.run(1)
    return [message for message in messages if isinstance(message, Result)]


def decision(board, result):
    return Decision.from_bytes(result.decision, board.model.info.labels)


def learn(board):
    for _ in range(100):
        board.run(10)
        if board.greeting.counters.learned_ranges:
            return
    pytest.fail("no baseline was learned")


def test_alone_it_raises_the_alarm_and_sends_nothing():
    board = running_board("outer")
    assert not board.panel.alarm
    assert board.run(20) == []
    panel = board.panel
    assert (panel.verdict, CONDITIONS[panel.condition], panel.alarm) == (b"outer", "fault", True)
    assert panel.has_level and panel.velocity_rms_um_s > 0 and panel.confidence_percent > 90


@pytest.mark.parametrize("cause", ResetCause)
def test_an_alarm_outlasts_a_hang_or_a_fault_and_no_other_reset(cause):
    board = running_board("outer")
    board.run(20)
    board.play([])
    for _ in range(2):
        board.power_on(reset=Reset(cause=cause))
        assert board.panel.alarm == (cause in (ResetCause.WATCHDOG, ResetCause.FAULT))
    raised = board.panel.alarm
    board.run(5)
    assert board.panel.alarm == raised


@pytest.mark.parametrize(
    "end_it",
    [
        lambda board: board.ask(Relearn()),
        lambda board: board.ask(Configure(replace(SETTINGS, sensitivity_uv_per_g=5000))),
        lambda board: board.alarm_backup.__setitem__(0, b"\xff"),
    ],
    ids=["relearning", "another-sensor", "damaged-memory"],
)
def test_a_hang_does_not_bring_back_an_alarm_that_has_ended(end_it):
    board = running_board("outer")
    board.run(20)
    end_it(board)
    board.power_on(reset=Reset(cause=ResetCause.WATCHDOG))
    assert not board.panel.alarm


def test_consecutive_windows_hold_every_sample_once():
    board = FakeBoard(always_says("healthy"))
    size = board.model.view.window_samples
    ramp = np.arange(30_001, dtype="<i2")
    board.play(ramp / 2048)
    board.power_on()
    results = watch(board, 3)
    assert len(results) > 3
    for result in results:
        expected = np.take(ramp, np.arange(size) + (result.window - 1) * size, mode="wrap")
        assert result.inputs.samples_crc == zlib.crc32(expected.tobytes())


def test_a_short_delay_loses_nothing():
    board = running_board()
    watch(board, 1)
    board.stall(0.35)
    results = watch(board, 2)
    assert results[-1].counters.overruns == 0
    assert not any(result.inputs.flags & WindowFlags.GAP for result in results)


def test_an_overrun_is_counted_and_its_window_gets_no_verdict():
    board = running_board()
    watch(board, 1)
    board.stall(1)
    results = watch(board, 3)
    [gapped] = [result for result in results if result.inputs.flags & WindowFlags.GAP]
    assert decision(board, gapped).verdict == "no-verdict"
    assert results[-1].counters.overruns == 1
    assert results[-1].counters.lost_samples == pytest.approx(10_240 - 31 * 128, abs=128)


@pytest.mark.parametrize("fault", ["absent", "flat", "clipped"])
def test_a_bad_sensor_is_a_sensor_fault_and_leaves_the_alarm_raised(fault):
    board = running_board("outer")
    board.run(20)
    board.play({"absent": [], "flat": [0.5], "clipped": RUNNING}[fault])
    board.set("fake_clipped", fault == "clipped", ctypes.c_bool)
    board.run(60)
    assert (board.panel.verdict, CONDITIONS[board.panel.condition]) == (b"sensor-fault", "sensor-fault")
    assert board.panel.alarm
    assert board.greeting.counters.sensor_missing == (fault == "absent")


def test_a_sensor_plugged_in_later_is_found():
    board = FakeBoard(always_says("healthy"))
    board.run(5)
    board.play(RUNNING)
    board.run(5)
    assert CONDITIONS[board.panel.condition] == "healthy"
    assert not board.greeting.counters.sensor_missing


def test_the_tachometer_overrides_the_stored_speed():
    board = running_board(settings=replace(SETTINGS, tachometer_pulses=2))
    board.set("fake_shaft_millirpm", 1_234_000)
    assert watch(board, 2)[-1].inputs.machine == replace(EXAMPLE_MACHINE, speed_millirpm=1_234_000)


def test_the_baseline_outlasts_a_reset_and_a_new_speed_but_not_a_new_bearing():
    board = running_board()
    learn(board)
    board.power_on()
    assert board.greeting.counters.learned_ranges == 1
    faster = replace(EXAMPLE_MACHINE, speed_millirpm=2_000_000)
    assert board.ask(Configure(Settings(faster))).counters.learned_ranges == 1
    assert board.ask(Configure(Settings(replace(faster, bpfo_q16=300_000)))).counters.learned_ranges == 0
    board.power_on()
    assert board.greeting.counters.learned_ranges == 0


def test_another_model_keeps_the_settings_but_not_the_baseline():
    board = running_board()
    learn(board)
    greeting = FakeBoard(always_says("outer"), board.flash).greeting
    assert (greeting.settings, greeting.counters.learned_ranges) == (SETTINGS, 0)


@pytest.mark.parametrize("relearn", [FakeBoard.press_button, lambda board: board.ask(Relearn())])
def test_the_button_and_the_host_both_restart_learning_for_good(relearn):
    board = running_board()
    learn(board)
    relearn(board)
    board.run(0)
    assert board.greeting.counters.learned_ranges == 0
    board.power_on()
    assert board.greeting.counters.learned_ranges == 0
    board.run(10)
    assert board.panel.learning


def test_a_steady_machine_stops_writing_to_flash():
    board = running_board()
    learn(board)
    learned = board.flash
    board.run(120)
    assert board.flash == learned


def replay_once(board, state=State()):  # noqa: B008
    samples = (RUNNING[:512] * 4096).astype("<i2").tobytes()
    assert board.ask(Write(0, Region.SAMPLES, samples)) == Done()
    return board.ask(
        RunWindow(EXAMPLE_MACHINE, 512, 1 / 4096, zlib.crc32(samples), zlib.crc32(state.to_bytes()), 1)
    )


@pytest.mark.parametrize("leave", [lambda board: board.ask(Leave()), lambda board: board.run(10.1)])
def test_a_replay_touches_nothing_live_and_monitoring_resumes(leave):
    board = running_board("outer")
    board.run(20)
    before = board.flash, bytes(board.panel)
    assert isinstance(replay_once(board), Result)
    board.run(5)
    assert (board.flash, bytes(board.panel)) == before
    starts = board.get("fake_sensor_starts")
    leave(board)
    assert board.get("fake_sensor_starts") == starts + 1
    first = watch(board, 1)[0]
    assert decision(board, first).alarm == "outer"
    assert first.counters.overruns == 0


def test_judging_is_refused_unless_samples_and_state_are_what_the_host_means():
    board = running_board()
    assert replay_once(board, State(idle=3)) == Refusal(RefusalCause.STALE_STATE)
    assert board.ask(RunWindow(Machine(), 512, 1.0, 123, 0, 0)) == Refusal(RefusalCause.STALE_SAMPLES)


def test_reports_stop_when_the_host_falls_silent():
    board = running_board()
    board.ask(Watch(False))
    assert board.run(HOST_TIMEOUT_MS / 1000 + 0.1)
    assert board.run(2) == []


@pytest.mark.parametrize(
    "request_",
    [
        Read(0, Region.SAMPLES),
        Read(2**32 - 1, Region.MODEL),
        Write(0, Region.MODEL, b"x"),
        Write(STATE_BYTES, Region.STATE, b"x"),
        Write(2**32 - 1, Region.SAMPLES, b"xy"),
        RunWindow(Machine(), 0, 1.0, 0, 0, 0),
        RunWindow(Machine(), 2**31, 1.0, 0, 0, 0),
        RunWindow(Machine(), 8, float("nan"), 0, 0, 0),
        Configure(Settings(range_g=3)),
        Configure(Settings(sensor=9)),
        Configure(Settings(sensitivity_uv_per_g=0)),
    ],
)
def test_a_bad_request_is_refused_and_stores_nothing(request_):
    board = FakeBoard(always_says("healthy"))
    assert board.ask(request_) == Refusal(RefusalCause.BAD_REQUEST)
    assert board.flash == BLANK_FLASH


@pytest.mark.parametrize(
    ("version", "message_type", "payload", "answers"),
    [
        (PROTOCOL_VERSION + 1, 1, b"", [Refusal(RefusalCause.OTHER_VERSION)]),
        (PROTOCOL_VERSION, 99, b"", [Refusal(RefusalCause.UNKNOWN_REQUEST)]),
        (PROTOCOL_VERSION, 1, b"extra", [Refusal(RefusalCause.BAD_REQUEST)]),
        (PROTOCOL_VERSION, 131, b"\0", []),
    ],
)
def test_frames_that_are_no_request(version, message_type, payload, answers):
    board = FakeBoard(always_says("healthy"))
    board.run(0)
    sent = board.exchange(seal(HEADER.pack(version, message_type, 5) + payload))
    assert [frame.message for frame in FrameReader().feed(sent)] == answers
