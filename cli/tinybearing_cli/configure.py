"""`tinybearing configure`: show or store a board's settings."""

import json
import math
from dataclasses import asdict
from typing import Any

import click

from tinybearing.bearings import describe_bearing
from tinybearing.machine import MILLI, Machine
from tinybearing.protocol.description import Description
from tinybearing.protocol.messages import Greeting
from tinybearing.protocol.settings import RANGES_G, Axis
from tinybearing_cli.options import json_option, machine_class_option, machine_options
from tinybearing_cli.port_options import SENSOR_CHOICE, baud_option, no_port_given


@click.command(
    epilog="""\b
Examples:
  tinybearing configure --port /dev/ttyUSB0
  tinybearing configure --port /dev/ttyUSB0 --rpm 1480 --bearing 6205 --machine-class medium-rigid
  tinybearing configure --port /dev/ttyUSB0 --sensor adc --sensitivity 80 --tachometer 1
  tinybearing configure --port /dev/ttyUSB0 --relearn"""
)
@click.option("--port", metavar="PORT", help="The board's serial port.")
@baud_option
@machine_options
@click.option("--sensor", type=SENSOR_CHOICE, help="The accelerometer.")
@click.option("--axis", type=click.Choice(Axis, case_sensitive=False), help="The IIS3DWB's axis.")
@click.option("--range", "range_g", type=click.Choice(RANGES_G), help="The IIS3DWB's full scale, in g.")
@click.option(
    "--sensitivity", type=click.FloatRange(0.1, 100_000), metavar="MV_PER_G", help="The analog sensor's."
)
@click.option(
    "--tachometer",
    "tachometer_pulses",
    type=click.IntRange(0, 1000),
    metavar="PULSES",
    help="Pulses a revolution; 0 uses --rpm instead.",
)
@machine_class_option
@click.option("--relearn", is_flag=True, help="Forget the baseline and the alarm, as the button does.")
@json_option
def command(
    port: str | None,
    baud: int,
    machine: Machine,
    sensitivity: float | None,
    relearn: bool,
    as_json: bool,
    **fields: Any,
) -> None:
    """Show a board's settings, after storing those that are given. The others stay as they are."""
    from tinybearing_host.link import SerialLine
    from tinybearing_host.link.configuration import configure

    if not port:
        raise no_port_given()
    if sensitivity is not None:
        if math.isnan(sensitivity):
            raise click.BadParameter("is not a number", param_hint="--sensitivity")
        fields["sensitivity_uv_per_g"] = round(sensitivity * MILLI)
    given = {name: value for name, value in fields.items() if value is not None}
    greeting, description = configure(SerialLine(port, baud), machine, given, relearn)
    if as_json:
        click.echo(json.dumps(_record(greeting, description)))
    else:
        for name, text in _lines(greeting, description).items():
            click.echo(f"{name:<15}{text}")


def _record(greeting: Greeting, description: Description) -> dict[str, Any]:
    settings, machine = greeting.settings, greeting.settings.machine
    return {
        "rpm": machine.rpm or None,
        "orders": asdict(machine.orders) if machine.has_orders else None,
        "geometry_estimated": machine.is_estimated,
        "tachometer_pulses": settings.tachometer_pulses,
        "sensor": settings.sensor.label,
        "axis": settings.axis.name.lower(),
        "range_g": settings.range_g,
        "sensitivity_mv_per_g": settings.sensitivity_uv_per_g / MILLI,
        "machine_class": settings.machine_class.text,
        "model": asdict(description),
        "status": asdict(greeting.counters),
        "reset": asdict(greeting.reset) | {"cause": greeting.reset.cause.name.lower()},
    }


def _lines(greeting: Greeting, description: Description) -> dict[str, str]:
    from tinybearing_host.link.handshake import describe_reset

    settings, machine, counters = greeting.settings, greeting.settings.machine, greeting.counters
    if settings.tachometer_pulses:
        speed = f"from the tachometer, {settings.tachometer_pulses} pulses a revolution"
    else:
        speed = f"{machine.rpm:g} rpm" if machine.rpm else "not configured: pass --rpm or --tachometer"
    if settings.sensor.spec.bus == "adc":
        mounting = f"{settings.sensitivity_uv_per_g / MILLI:g} mV/g"
    else:
        mounting = f"axis {settings.axis.name.lower()}, range {settings.range_g} g"
    return {
        "Speed": speed,
        "Bearing": describe_bearing(machine),
        "Sensor": f"{settings.sensor.label}, {mounting}" + ", not answering" * counters.sensor_missing,
        "Machine class": settings.machine_class.text,
        "Baseline": f"speed ranges learned: {counters.learned_ranges}",
        "Model": f"{description.model_hash}, {description.view} view: {', '.join(description.labels)}",
        "Firmware": f"build {counters.build_id:08x}",
        "Stack": f"{counters.stack_used_bytes} of {counters.stack_bytes} bytes used",
        "Last reset": f"{counters.uptime_s} s ago, by {describe_reset(greeting.reset)}",
        "Overruns": f"{counters.overruns}, which lost {counters.lost_samples} samples",
    }
