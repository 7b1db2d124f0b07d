"""`host-monitor`: watch boards, or replay a recording to them, and verify what they compute."""

import math
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tinybearing.machine import Machine
from tinybearing.protocol.settings import Sensor
from tinybearing_cli.monitor_outputs import Outputs, open_outputs, output_options
from tinybearing_cli.options import engine_option, machine_options, recording_options
from tinybearing_cli.port_options import SENSOR_CHOICE, baud_option, no_port_given
from tinybearing_compiler.errors import InputError

if TYPE_CHECKING:
    from tinybearing.recordings import ReadOptions

BOUNDED_RECONNECT_S = 30


@click.command(
    epilog="""\b
Examples:
  host-monitor --port /dev/ttyUSB0
  host-monitor --port pump=/dev/ttyUSB0 --port fan=/dev/ttyUSB1 --log plant.csv --web
  host-monitor --port /dev/ttyUSB0 --replay pump.wav --rpm 1480 --bearing 6205
  host-monitor --emulate --replay pump.wav --rpm 1480 --bearing 6205 --sensor iis3dwb"""
)
@click.option("--port", "ports", multiple=True, metavar="[NAME=]PORT", help="A board; repeat for several.")
@baud_option
@click.option("--emulate", is_flag=True, help="Build the firmware and run it in Renode instead.")
@click.option("--model", "model_name", metavar="MODEL", help="What to emulate, or what a board must run.")
@engine_option
@machine_options
@click.option(
    "--replay",
    type=click.Path(path_type=Path),
    metavar="RECORDING",
    help="Have the board judge this. It changes no setting, baseline or alarm.",
)
@recording_options
@click.option("--sensor", type=SENSOR_CHOICE, help="With --emulate: feed the recording to this sensor.")
@click.option("--windows", type=click.IntRange(1), metavar="N", help="Stop after this many windows.")
@click.option("--verify/--no-verify", default=True, help="Check every window against the Python reference.")
@click.option(
    "--reconnect",
    "reconnect_s",
    type=click.FloatRange(0),
    metavar="SECONDS",
    help=f"How long to try a lost link: for ever, but {BOUNDED_RECONNECT_S} with --replay or --windows.",
)
@output_options
def command(
    ports: tuple[str, ...],
    baud: int,
    emulate: bool,
    model_name: str | None,
    engine: str,
    machine: Machine,
    replay: Path | None,
    read_options: "ReadOptions",
    sensor: Sensor | None,
    windows: int | None,
    verify: bool,
    reconnect_s: float | None,
    outputs: Outputs,
) -> None:
    """Show a board's verdicts, and check each one bit for bit against the Python reference."""
    if emulate and ports:
        raise InputError("give --port or --emulate, not both")
    if not emulate and not ports:
        raise no_port_given(", or --emulate")
    if sensor is not None and not emulate:
        raise InputError("--sensor is for --emulate; `tinybearing configure --sensor` chooses a board's")

    from tinybearing.model import DEFAULT_MODEL, load_model
    from tinybearing.recordings import read_recording
    from tinybearing_cli.monitor_plans import emulated_plan, port_plans
    from tinybearing_host.monitor.fleet import monitor_all

    recording = read_recording(replay, read_options) if replay else None
    if reconnect_s is None:
        reconnect_s = BOUNDED_RECONNECT_S if replay or windows or emulate else math.inf
    with open_outputs(outputs, keep_page=bool(replay) and not windows) as handle, ExitStack() as stack:
        if emulate:
            model = load_model(model_name or DEFAULT_MODEL)
            plans = [stack.enter_context(emulated_plan(model, engine, machine, recording, sensor))]
        else:
            plans = port_plans(
                ports, baud, load_model(model_name) if model_name else None, machine, recording
            )
        plans = [
            replace(plan, verify=verify, windows=windows or plan.windows, reconnect_s=reconnect_s)
            for plan in plans
        ]
        with _stop_on_signals() as stop:
            events = monitor_all(plans, stop)
            stack.callback(events.close)
            for event in events:
                handle(event)


@contextmanager
def _stop_on_signals() -> Iterator[threading.Event]:
    """Ctrl-C and a plain kill end the sessions in order, so that their summaries are shown and kept."""
    stop = threading.Event()
    previous = {
        number: signal.signal(number, lambda *_: stop.set()) for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
