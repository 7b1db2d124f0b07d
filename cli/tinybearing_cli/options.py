"""The options that several commands share. A group reaches its command as one value."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tinybearing.bearings import (
    BEARINGS,
    RPM_RANGE,
    Geometry,
    bearing_orders,
    checked_orders,
    describe_orders,
)
from tinybearing.machine import FaultOrders, Machine
from tinybearing_compiler.errors import InputError

if TYPE_CHECKING:
    from tinybearing.recordings import ReadOptions, Recording
    from tinybearing.views.view import View

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

_MODEL_HELP = "A model file, or a shipped model: default, image-cwru, spectrum-cwru."

model_option = click.option("--model", "model_name", default="default", metavar="MODEL", help=_MODEL_HELP)
model_argument = click.argument("model_name", default="default", metavar="[MODEL]")
model_out_option = click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="MODEL",
    required=True,
    help="The .onnx file to write.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
engine_option = click.option(
    "--engine",
    type=click.Choice(["tuned", "cmsis-nn"]),
    default="tuned",
    show_default=True,
    help="The kernels that run the network.",
)


def option_group(name: str, build: Callable[..., Any], options: dict[str, Decorator]) -> Decorator:
    """Adds `options` to a command, and passes it `build` of their values as the argument `name`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def grouped(*arguments: Any, **values: Any) -> Any:
            group = build(**{key: values.pop(key) for key in options})
            return command(*arguments, **values, **{name: group})

        decorated: Command = grouped
        for option in reversed(options.values()):
            decorated = option(decorated)
        return decorated

    return decorate


def _numbers(text: str, option: str, form: str, counts: Sequence[int]) -> list[float]:
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        numbers = []
    if len(numbers) not in counts:
        raise InputError(f"{option} takes {form} with decimal points, not {text!r}")
    return numbers


_GEOMETRY_FORM = "BALLS,BALL_MM,PITCH_MM[,ANGLE_DEG]"
_ORDERS_FORM = "BPFO,BPFI,BSF,FTF"


def _fault_orders(bearing: str | None, geometry: str | None, orders: str | None) -> FaultOrders | None:
    if sum(given is not None for given in (bearing, geometry, orders)) > 1:
        raise InputError("give only one of --bearing, --geometry and --orders")
    if orders is not None:
        return checked_orders(*_numbers(orders, "--orders", _ORDERS_FORM, [4]))
    if geometry is not None:
        balls, *sizes = _numbers(geometry, "--geometry", _GEOMETRY_FORM, [3, 4])
        if not balls.is_integer():
            raise InputError(f"--geometry begins with the number of balls, not {balls:g}")
        derived = Geometry(int(balls), *sizes).orders
    elif bearing is not None:
        derived = bearing_orders(bearing)
    else:
        return None
    click.echo(f"Orders of this bearing: {describe_orders(derived)}", err=True)
    return derived


def _machine(rpm: float | None, bearing: str | None, geometry: str | None, orders: str | None) -> Machine:
    if rpm is not None and not RPM_RANGE[0] <= rpm <= RPM_RANGE[1]:
        raise InputError(f"--rpm takes {RPM_RANGE[0]} to {RPM_RANGE[1]:,} revolutions a minute, not {rpm:g}")
    return Machine.of(rpm, _fault_orders(bearing, geometry, orders))


machine_options = option_group(
    "machine",
    _machine,
    {
        "rpm": click.option("--rpm", type=float, metavar="N", help="Shaft speed, in revolutions a minute."),
        "bearing": click.option("--bearing", metavar="NAME", help=f"One of {', '.join(BEARINGS)}."),
        "geometry": click.option("--geometry", metavar=_GEOMETRY_FORM, help="For any other bearing."),
        "orders": click.option(
            "--orders", metavar=_ORDERS_FORM, help="Multiples of shaft speed. BSF is the ball's own spin."
        ),
    },
)


def _read_options(
    rate: float | None, channel: str | None, unit: str | None, sensitivity: float | None
) -> "ReadOptions":
    from tinybearing.recordings import ReadOptions

    return ReadOptions(rate, channel, unit, sensitivity)


recording_options = option_group(
    "read_options",
    _read_options,
    {
        "rate": click.option("--rate", type=float, metavar="HZ", help="Sample rate, if the file has none."),
        "channel": click.option("--channel", metavar="NAME", help="Which signal, if the file has several."),
        "unit": click.option(
            "--unit", type=click.Choice(["g", "mg", "m/s2", "V"]), help="The samples' unit; levels need it."
        ),
        "sensitivity": click.option("--sensitivity", type=float, metavar="MV_PER_G", help="With --unit V."),
    },
)


def machine_for(view: "View", machine: Machine, recording: "Recording | None" = None) -> Machine:
    """What was typed, completed by what the recording stores, and enough for `view`."""
    if recording is not None:
        machine = recording.machine.updated_by(machine)
    if view.needs_machine and not machine.configured:
        wanted = {
            "--rpm": machine.speed_millirpm,
            "one of --bearing, --geometry or --orders": machine.bpfo_q16,
        }
        missing = " and ".join(option for option, given in wanted.items() if not given)
        raise InputError(f"this model reads a bearing's fault frequencies: give {missing}")
    return machine
