"""The options of the commands that talk to a board."""

import click

from tinybearing.protocol.messages import BAUD
from tinybearing.protocol.settings import Sensor
from tinybearing_compiler.errors import InputError

baud_option = click.option(
    "--baud", type=click.IntRange(1), default=BAUD, show_default=True, metavar="N", help="The line's speed."
)
SENSOR_CHOICE = click.Choice(Sensor, case_sensitive=False)


def no_port_given(alternative: str = "") -> InputError:
    from tinybearing_host.link.ports import likely_ports

    ports = likely_ports()
    found = f"Likely ports: {'; '.join(ports)}" if ports else "No USB serial adapter is plugged in"
    return InputError(f"give --port PORT{alternative}. {found}.")
