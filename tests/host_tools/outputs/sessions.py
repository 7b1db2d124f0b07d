"""Events as a board's session gives them, made from simulated signals with no board."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

from tinybearing.decision import Decision, Severity, Status
from tinybearing.levels import MachineClass, measure_levels
from tinybearing.protocol import messages
from tinybearing.protocol.settings import Settings
from tinybearing.recordings import recording_from_array, windows
from tinybearing.simulator import EXAMPLE_MACHINE, simulate
from tinybearing.views import VIEWS
from tinybearing_host.monitor.events import (
    BoardIdentity,
    ConnectedEvent,
    FinishedEvent,
    GapEvent,
    LinkHealth,
    WindowEvent,
)
from tinybearing_host.outputs.device_state import DeviceState

ROOT = Path(__file__).parents[3]
LABELS = ("healthy", "inner", "outer", "ball")
VIEW = VIEWS["orders"]
START = datetime(2024, 3, 1, 14, 30, tzinfo=UTC)
HOSTILE = '=1+1,"</script><img src=x onerror=alert(1)>[/red]\x1b[2J/+/#'
DEVICE = "/dev/ttyUSB0"


@cache
def window_of(label):
    signal = simulate(label, EXAMPLE_MACHINE, 1.6, seed=1)
    [window] = windows(recording_from_array(signal, VIEW.sample_rate_hz), VIEW)
    return window, measure_levels(window, VIEW.spectrum(window.samples), VIEW)


def connected(device=DEVICE, labels=LABELS, replaying=False):
    settings = Settings(EXAMPLE_MACHINE, machine_class=MachineClass.MEDIUM_RIGID)
    board = BoardIdentity(
        "1a2b3c4d", "3f2a", "orders", labels, 10_240, VIEW.window_samples, 168_000_000, settings
    )
    return ConnectedEvent(device, START, board, replaying)


def judged(index, label="healthy", device=DEVICE, labels=LABELS, alarm=False, **changes):
    """`label` names the signal. The verdict is the entry of `labels` in its place."""
    window, levels = window_of(label)
    verdict = labels[LABELS.index(label)]
    shares = tuple(29_491 if name == verdict else 1092 for name in labels)
    decision = Decision(
        verdict,
        verdict if alarm else None,
        status=Status.SETTLED,
        severity=Severity.DEVELOPED if alarm else Severity.NONE,
        confidence_q15=29_491,
        probabilities_q15=shares,
    )
    event = WindowEvent(
        device=device,
        time=START + timedelta(seconds=1.6 * index),
        index=index,
        start_s=1.6 * index,
        verdict=verdict,
        reason=None,
        confidence=decision.confidence,
        probabilities=decision.probabilities(labels),
        alarm=alarm,
        decision=decision,
        levels=levels,
        machine=EXAMPLE_MACHINE,
        window=window,
        verified=True,
        mismatch=None,
        stage_ms={"spectrum": 7.1, "network": 3.9},
        counters=messages.Counters(),
        link=LinkHealth(frames=40 * index),
    )
    return replace(event, **changes)


def gap(index, device=DEVICE):
    return GapEvent(device, START + timedelta(seconds=1.6 * index), "the link was lost")


def session(device=DEVICE, labels=LABELS):
    """Two healthy windows, a gap, and two with an outer-race fault, the last of them in alarm."""
    return [
        connected(device, labels),
        *(judged(index, "healthy", device, labels) for index in (0, 1)),
        gap(2, device),
        *(judged(index, "outer", device, labels, alarm=index == 3) for index in (2, 3)),
        FinishedEvent(device, START + timedelta(seconds=7), 4, 0, labels[2]),
    ]


def hostile_session():
    return session(HOSTILE, ("healthy", "inner", HOSTILE, "ball"))


class Feeder:
    """Passes events to one output, as `open_outputs` does to all."""

    def __init__(self, output):
        self._output, self.devices = output, {}

    def __call__(self, events):
        for event in events:
            device = self.devices.setdefault(event.device, DeviceState(event.device))
            device.follow(event)
            self._output(event, device)
