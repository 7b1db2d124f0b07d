"""The stand-alone monitor in Renode: from a sensor's model to the alarm, the display and a watching host."""

from dataclasses import replace

import pytest

from tests.firmware.display_reader import read_display
from tests.host_tools.renode_sessions import CWRU_MACHINE, booted, cwru_recording
from tests.host_tools.sessions import judged, of_kind
from tinybearing.levels import MachineClass
from tinybearing.protocol.settings import Sensor, Settings
from tinybearing.simulator import simulate
from tinybearing_host.emulator import Signal
from tinybearing_host.link.configuration import configure
from tinybearing_host.monitor.events import GapEvent
from tinybearing_host.monitor.session import monitor

SENSORS = pytest.mark.parametrize("sensor", Sensor, ids=lambda sensor: sensor.label)


@pytest.fixture(scope="module")
def shared_bench():
    with booted("default") as board_and_plan:
        yield board_and_plan


@pytest.fixture
def bench(shared_bench):
    """A new board with no sensor. Its counters run from reset, and pulling out the last test's sensor in the
    middle of a read loses samples, so the power is cycled after that."""
    board, _ = shared_bench
    board.unplug_sensors()
    board.load_settings_flash(b"\xff" * len(board.settings_flash))
    board.cycle_power()
    board.wait(0.1)
    return shared_bench


def check_outer_race_alarm(bench, sensor, samples_g, rate_hz):
    board, plan = bench
    settings = Settings(CWRU_MACHINE, sensor=sensor, machine_class=MachineClass.MEDIUM_RIGID)
    board.play(Signal(sensor.label, samples_g, rate_hz))
    events = judged(monitor(replace(plan, settings=settings, windows=5)))
    assert all(event.verified for event in events)
    assert [event.alarm for event in (events[0], events[-1])] == [False, True]
    assert (events[-1].verdict, events[-1].counters.lost_samples) == ("outer", 0)
    board.wait(0.1)
    assert board.alarm
    shown = read_display(board.picture)
    assert (shown.status.split(), shown.verdict) == (["alarm", events[-1].decision.severity.text], "outer")
    assert shown.detail.startswith("confidence")
    assert float(shown.level.split()[0]) == pytest.approx(events[-1].levels.velocity_rms_mm_s, rel=0.3)


@SENSORS
def test_a_real_outer_race_fault_raises_the_alarm_and_is_verified(bench, data_dir, sensor):
    recording = cwru_recording(data_dir, "outer")
    check_outer_race_alarm(bench, sensor, recording.samples(), recording.sample_rate_hz)


@SENSORS
def test_a_simulated_outer_race_fault_raises_the_alarm_and_is_verified(bench, sensor):
    check_outer_race_alarm(bench, sensor, simulate("outer", CWRU_MACHINE, 10, 0), 10_240)


def test_a_new_board_says_that_it_is_not_configured(bench):
    board, plan = bench
    board.play(Signal("iis3dwb", simulate("healthy", CWRU_MACHINE, 4, 0), 10_240))
    board.cycle_power()  # So that the firmware finds the sensor as it starts.
    board.wait(0.1)
    [event] = judged(monitor(replace(plan, windows=1)))
    assert (event.verdict, event.verified) == ("no-verdict", True)
    assert event.reason.startswith("not configured")
    board.wait(0.1)
    assert read_display(board.picture).detail.startswith("not configured")


@pytest.mark.soak
@SENSORS
def test_ten_minutes_lose_no_sample_outside_a_reported_erase(sensor):
    """Flash starts full of other bytes, so that storing the baseline must erase."""
    signal = Signal(sensor.label, simulate("healthy", CWRU_MACHINE, 16, 0), 10_240)
    with booted("default", signal=signal) as (board, plan):
        board.wait(0.5)
        board.load_settings_flash(bytes(len(board.settings_flash)))
        configure(plan.line, CWRU_MACHINE, {"sensor": sensor})
        stored = board.settings_flash
        used = len(stored.rstrip(b"\xff"))
        board.load_settings_flash(stored[:used].ljust(len(stored), b"\0"))
        board.reset()
        board.wait(0.5)
        started_s = board.seconds
        events = list(monitor(replace(plan, windows=375)))
        elapsed_s = board.seconds - started_s
    windows, status = judged(events), judged(events)[-1].counters
    assert all(window.verified for window in windows)
    assert (status.overruns, status.lost_samples, status.erases, status.learned_ranges) == (0, 0, 1, 1)
    assert ["erased" in gap.cause for gap in of_kind(events, GapEvent)] == [True]
    # Beside the ten minutes: the window under way when the host came, the erase, and asking the time.
    assert 600 <= elapsed_s < 600 + 1.6 + 2 + 2
