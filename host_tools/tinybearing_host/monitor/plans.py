"""From what a user asks of the monitor to what each board's session should do."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tinybearing.analysis.speed import completed_machine
from tinybearing.machine import Machine, settle_machine
from tinybearing.model import Model
from tinybearing.protocol.settings import Sensor, Settings
from tinybearing.recordings import Recording, windows
from tinybearing.views import VIEWS
from tinybearing_compiler.errors import InputError, JobError
from tinybearing_host.link import SerialLine
from tinybearing_host.monitor.events import BoardIdentity
from tinybearing_host.monitor.replay import Replay
from tinybearing_host.monitor.session import Plan

# A run that has an end tries a lost link for this long, which covers a reset or a replugged adapter.
BOUNDED_RECONNECT_S = 30


@dataclass(frozen=True)
class Watching:
    """What holds for every board: the typed machine, any recording to replay, and when to stop."""

    typed: Machine
    recording: Recording | None = None
    windows: int | None = None
    verify: bool = True
    reconnect_s: float | None = None

    def plan(self, line: SerialLine, name: str, model: Model | None, has_end: bool = False) -> Plan:
        reconnect_s = self.reconnect_s
        if reconnect_s is None:
            reconnect_s = BOUNDED_RECONNECT_S if has_end or self.recording or self.windows else math.inf
        replay = partial(_replay, self.recording, self.typed) if self.recording else None
        return Plan(line, name, model, self.verify, replay, windows=self.windows, reconnect_s=reconnect_s)


def emulator_line(port: str) -> SerialLine:
    """An emulator on a busy computer can stand still for a long time."""
    return SerialLine(port, resend_s=2.0, patience_s=120.0)


def port_plans(
    watching: Watching, names_and_ports: Sequence[tuple[str, str]], baud: int, model: Model | None
) -> list[Plan]:
    if any(len(set(column)) < len(column) for column in zip(*names_and_ports, strict=True)):
        raise InputError("each `port` needs a port and a name of its own")
    inspect = None if watching.recording else partial(_same_machine, watching.typed)
    return [
        replace(watching.plan(SerialLine(port, baud), name, model), inspect=inspect)
        for name, port in names_and_ports
    ]


@contextmanager
def emulated_plan(
    watching: Watching, model: Model, build: Callable[[], Path], sensor: Sensor | None
) -> Iterator[Plan]:
    """`build` gives the folder of the model's export. A `sensor` is shaken with the recording, in a loop."""
    from tinybearing_host.emulator import Signal, emulate

    recording, machine, signal = watching.recording, watching.typed, None
    if recording:
        next(windows(recording, model.view))  # Refuses a short recording before the slow steps.
        machine = completed_machine(model.view, recording, settle_machine(machine, recording.machine))
        watching = replace(watching, typed=machine)
    if recording and sensor is not None:
        signal = Signal.of(sensor.name.lower(), recording)
        seconds = len(signal.samples_g) / signal.rate_hz
        once_through = max(1, int(seconds * model.view.sample_rate_hz / model.view.window_samples))
        watching = replace(watching, recording=None, windows=watching.windows or once_through)
    settings = Settings(machine) if sensor is None else Settings(machine, sensor=sensor)
    with emulate(build() / "firmware.elf", signal) as board:
        plan = watching.plan(emulator_line(board.port), "emulator", model, has_end=True)
        yield plan if watching.recording else replace(plan, settings=settings)


def _replay(recording: Recording, typed: Machine, board: BoardIdentity) -> Replay:
    view = VIEWS.get(board.view)
    if not view or (view.sample_rate_hz, view.window_samples) != (board.sample_rate_hz, board.window_samples):
        raise JobError(f"the board's view, {board.view}, is from another release: run `tinybearing flash`")
    machine = settle_machine(typed, recording.machine, board.settings.machine)
    return Replay(windows(recording, view), completed_machine(view, recording, machine))


def _same_machine(typed: Machine, board: BoardIdentity) -> None:
    """Watching stores nothing, so a typed machine that the board does not use would mislead."""
    stored = board.settings.machine
    if settle_machine(typed, Machine(), stored) != stored:
        raise InputError(
            "the board is set for another speed or bearing: store these with `tinybearing configure`, "
            "or leave them out"
        )
