"""The options that several commands share. A group reaches its command as one value."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tinybearing.bearings import (
    BEARINGS,
    ESTIMATED_BEARINGS,
    describe_bearing,
    describe_machine,
)
from tinybearing.machine import MACHINE_CLASSES, Machine
from tinybearing_compiler.backends import DEFAULT_ENGINE, ENGINES
from tinybearing_compiler.errors import InputError

if TYPE_CHECKING:
    from tinybearing.recordings import ReadOptions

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
machine_class_option = click.option(
    "--machine-class",
    type=click.Choice(list(MACHINE_CLASSES)),
    callback=lambda _context, _option, name: MACHINE_CLASSES.get(name),
    help="Group and support, for the ISO 20816-3 zone. Large is over 300 kW, and medium 15 to 300 kW.",
)
engine_option = click.option(
    "--engine",
    type=click.Choice(ENGINES),
    default=DEFAULT_ENGINE,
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


_OTHER_BEARINGS = ", ".join(size for size in BEARINGS if size not in ESTIMATED_BEARINGS)
_GEOMETRY_FORM = "BALLS,BALL_MM,PITCH_MM[,ANGLE_DEG]"
_ORDERS_FORM = "BPFO,BPFI,BSF,FTF"


def _numbers(text: str | None, option: str, form: str) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"{option} takes {form} with decimal points, not {text!r}") from None


def _machine(rpm: float | None, bearing: str | None, geometry: str | None, orders: str | None) -> Machine:
    machine = describe_machine(
        rpm,
        bearing,
        _numbers(geometry, "--geometry", _GEOMETRY_FORM),
        _numbers(orders, "--orders", _ORDERS_FORM),
    )
    if bearing or geometry:
        click.echo(f"Orders of this bearing: {describe_bearing(machine)}", err=True)
    return machine


machine_options = option_group(
    "machine",
    _machine,
    {
        "rpm": click.option(
            "--rpm",
            type=float,
            metavar="N",
            help="Shaft speed, in revolutions a minute. A nameplate's is near enough.",
        ),
        "bearing": click.option(
            "--bearing",
            metavar="NAME",
            help=f"A size of the 60, 62 or 63 series, or one of {_OTHER_BEARINGS}. "
            "Left out, the orders of any bearing are searched.",
        ),
        "geometry": click.option("--geometry", metavar=_GEOMETRY_FORM, help="For any other bearing."),
        "orders": click.option(
            "--orders", metavar=_ORDERS_FORM, help="Multiples of shaft speed. BSF is the ball's own spin."
        ),
    },
)


def _read_options(
    rate: float | None, channel: str | None, unit: str | None, sensitivity: float | None
) -> "ReadOptions":
    from tinybearing.recordings.reading import typed_options

    return typed_options(rate, channel, unit, sensitivity)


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
