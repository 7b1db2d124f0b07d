"""`host-monitor`: watch boards, or replay a recording to them, and verify what they compute."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tinybearing.machine import Machine
from tinybearing.protocol.settings import Sensor
from tinybearing_cli.options import (
    engine_option,
    json_option,
    machine_options,
    option_group,
    recording_options,
)
from tinybearing_cli.port_options import SENSOR_CHOICE, baud_option, no_port_given
from tinybearing_compiler.errors import InputError
from tinybearing_host.outputs.selection import Outputs, open_outputs

if TYPE_CHECKING:
    from tinybearing.recordings import ReadOptions

_PATH = click.Path(path_type=Path)

output_options = option_group(
    "outputs",
    Outputs,
    {
        "as_json": json_option,
        "web": click.option("--web", is_flag=True, help="Serve live plots to a browser on this computer."),
        "web_port": click.option(
            "--web-port",
            type=click.IntRange(0, 65535),
            metavar="N",
            help="The page's port; else any free one.",
        ),
        "log": click.option("--log", type=_PATH, metavar="FILE", help="Append results, as .csv or .jsonl."),
        "record": click.option(
            "--record", type=_PATH, metavar="FOLDER", help="Save the samples as WAV files, with a manifest."
        ),
        "label": click.option("--label", metavar="NAME", help="What is being recorded, such as healthy."),
        "mqtt": click.option(
            "--mqtt",
            metavar="URL",
            help="Publish to mqtt[s]://[USER@]HOST[:PORT][/PREFIX]. "
            "The password comes from TINYBEARING_MQTT_PASSWORD.",
        ),
        "mqtt_ca": click.option(
            "--mqtt-ca", type=_PATH, metavar="FILE", help="The broker's own CA certificate."
        ),
    },
)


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
    help="How long to try a lost link. Left out: for ever, unless --replay or --windows sets an end.",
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
    from tinybearing_host.monitor.fleet import monitor_all
    from tinybearing_host.monitor.plans import Watching, emulated_plan, port_plans

    recording = read_recording(replay, read_options) if replay else None
    watching = Watching(machine, recording, windows, verify, reconnect_s)
    with open_outputs(outputs, keep_page=bool(replay) and not windows) as handle, ExitStack() as stack:
        if emulate:
            from tinybearing_export.exporting import cached_export

            model = load_model(model_name or DEFAULT_MODEL)
            build = partial(cached_export, model, engine)
            plans = [stack.enter_context(emulated_plan(watching, model, build, sensor))]
        else:
            named = [(name or port, port) for name, _, port in (text.rpartition("=") for text in ports)]
            plans = port_plans(watching, named, baud, load_model(model_name) if model_name else None)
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
