"""From `host-monitor`'s options to what each session should do."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from tinybearing.machine import Machine
from tinybearing.model import Model
from tinybearing.protocol.settings import Sensor, Settings
from tinybearing.recordings import Recording, windows
from tinybearing.views import VIEWS
from tinybearing_cli.options import machine_for
from tinybearing_compiler.errors import InputError, JobError
from tinybearing_host.link import SerialLine
from tinybearing_host.monitor.events import BoardIdentity
from tinybearing_host.monitor.replay import Replay
from tinybearing_host.monitor.session import Plan


def emulator_line(port: str) -> SerialLine:
    """An emulator on a busy computer can stand still for a long time."""
    return SerialLine(port, resend_s=2.0, patience_s=120.0)


def port_plans(
    ports: Sequence[str], baud: int, model: Model | None, machine: Machine, recording: Recording | None
) -> list[Plan]:
    named = [(name or port, port) for name, _, port in (text.rpartition("=") for text in ports)]
    if any(len(set(column)) < len(named) for column in zip(*named, strict=True)):
        raise InputError("each --port needs a port and a name of its own")
    if recording:
        replay = partial(_replay, recording, machine)
        return [Plan(SerialLine(port, baud), name, model, replay=replay) for name, port in named]
    return [
        Plan(SerialLine(port, baud), name, model, inspect=partial(_same_machine, machine))
        for name, port in named
    ]


@contextmanager
def emulated_plan(
    model: Model, engine: str, machine: Machine, recording: Recording | None, sensor: Sensor | None
) -> Iterator[Plan]:
    from tinybearing_export.exporting import cached_export
    from tinybearing_host.emulator import Signal, emulate

    signal, replay, settings, count = None, None, None, None
    if recording:
        machine = machine_for(model.view, machine, recording)
        next(windows(recording, model.view))  # Refuses a short recording before the slow steps.
    if recording and sensor is None:
        replay = partial(_replay, recording, machine)
    else:
        settings = Settings(machine) if sensor is None else Settings(machine, sensor=sensor)
    if recording and sensor is not None:
        signal = Signal.of(sensor.name.lower(), recording)
        seconds = len(signal.samples_g) / signal.rate_hz
        count = max(1, int(seconds * model.view.sample_rate_hz / model.view.window_samples))
    with emulate(cached_export(model, engine) / "firmware.elf", signal) as board:
        line = emulator_line(board.port)
        yield Plan(line, "emulator", model, replay=replay, settings=settings, windows=count)


def _replay(recording: Recording, typed: Machine, board: BoardIdentity) -> Replay:
    """What is typed comes first, then what the recording stores, then the board's settings."""
    view = VIEWS.get(board.view)
    if not view or (view.sample_rate_hz, view.window_samples) != (board.sample_rate_hz, board.window_samples):
        raise JobError(f"the board's view, {board.view}, is from another release: run `tinybearing flash`")
    machine = board.settings.machine.updated_by(recording.machine).updated_by(typed)
    return Replay(windows(recording, view), machine_for(view, machine))


def _same_machine(typed: Machine, board: BoardIdentity) -> None:
    """Watching stores nothing, so a typed machine that the board does not use would mislead."""
    stored = board.settings.machine
    if stored.updated_by(typed) != stored:
        raise InputError(
            "the board is set for another speed or bearing: store these with `tinybearing configure`, "
            "or leave them out"
        )
