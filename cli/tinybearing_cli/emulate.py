"""tinybearing emulate"""

import signal
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tinybearing.sensors import DEFAULT_SENSOR, Sensor
from tinybearing_cli.options import engine_option, model_argument, recording_options
from tinybearing_compiler.errors import JobError

if TYPE_CHECKING:
    from tinybearing.recordings import ReadOptions


@click.command(
    epilog="""\b
Examples:
  tinybearing emulate
  tinybearing emulate --replay pump.wav --unit g"""
)
@model_argument
@engine_option
@click.option(
    "--replay",
    type=click.Path(path_type=Path),
    metavar="RECORDING",
    help="Shake the sensor with this, in a loop.",
)
@click.option(
    "--sensor",
    type=click.Choice([sensor.label for sensor in Sensor]),
    default=DEFAULT_SENSOR.label,
    show_default=True,
    help="The sensor that --replay fits. Choose it on the board with `tinybearing configure`.",
)
@recording_options
def command(
    model_name: str, engine: str, replay: Path | None, sensor: str, read_options: "ReadOptions"
) -> None:
    """Boot the firmware on an emulated board, print its serial port, and run until Ctrl-C.

    The board is new each time: its settings end with it.
    """
    from tinybearing.model import load_model
    from tinybearing.recordings import read_recording
    from tinybearing_export.exporting import cached_export
    from tinybearing_host.emulator import Signal, emulate

    vibration = Signal.of(sensor, read_recording(replay, read_options)) if replay else None
    elf = cached_export(load_model(model_name), engine) / "firmware.elf"
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, signal.default_int_handler)
    with emulate(elf, vibration) as board, suppress(KeyboardInterrupt):
        click.echo(board.port)
        click.echo(f"Try `host-monitor --port {board.port}`. Ctrl-C stops the board.", err=True)
        board.renode.wait()
        raise JobError("Renode stopped by itself")
