"""Plans and signals for sessions with a fake board."""

from itertools import islice

from tests.firmware.fake_board.models import lively
from tinybearing.recordings import recording_from_array, windows
from tinybearing.simulator import EXAMPLE_MACHINE, simulate
from tinybearing_host.link import SerialLine
from tinybearing_host.monitor.events import WindowEvent
from tinybearing_host.monitor.replay import Replay
from tinybearing_host.monitor.session import Plan

RUNNING = simulate("outer", EXAMPLE_MACHINE, 4, 0)


def signal_windows(count):
    return list(islice(windows(recording_from_array(RUNNING, 10_240), lively().view, hop_samples=32), count))


def live_plan(wire, count=None, resend_s=0.1):
    return Plan(
        SerialLine(wire.port, resend_s=resend_s, patience_s=30), "pump", windows=count, reconnect_s=30
    )


def replay_plan(wire, replayed, resend_s=0.1):
    line = live_plan(wire, resend_s=resend_s).line
    return Plan(line, "pump", replay=lambda _: Replay(iter(replayed), EXAMPLE_MACHINE), reconnect_s=30)


def of_kind(events, kind):
    return [event for event in events if isinstance(event, kind)]


def judged(events):
    return of_kind(events, WindowEvent)
