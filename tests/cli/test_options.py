import re

import click
import pytest

from tinybearing.machine import FaultOrders, Machine
from tinybearing.recordings import ReadOptions
from tinybearing_cli.options import machine_options, recording_options
from tinybearing_compiler.errors import InputError


def parse(line):
    @click.command()
    @machine_options
    @recording_options
    def command(machine, read_options):
        return machine, read_options

    return command.main(line.split(), standalone_mode=False)


def test_each_group_arrives_as_one_value():
    assert parse("--rpm 1480 --orders 3,5,2,0.4 --rate 12000 --channel x --unit V --sensitivity 100") == (
        Machine.of(1480, FaultOrders(3, 5, 2, 0.4)),
        ReadOptions(12_000, "x", "V", 100),
    )


@pytest.mark.parametrize("line", ["--bearing 6205-2RS", "--geometry 9,7.94004,39.0398,0"])
def test_derived_orders_are_shown(line, capsys):
    parse(line)
    shown = re.search(r"BPFO (.+), BPFI (.+), BSF (.+), FTF (.+)", capsys.readouterr().err).groups()
    assert list(map(float, shown)) == pytest.approx([3.5848, 5.4152, 2.3567, 0.3983], abs=1.5e-4)


@pytest.mark.parametrize(
    "line",
    [
        "--rpm 0",
        "--rpm nan",
        "--rpm 1e12",
        "--bearing 6205 --orders 3,5,2,0.4",
        "--orders 3,5",
        "--geometry 9.5,8,39",
    ],
)
def test_nonsense_is_bad_input(line):
    with pytest.raises(InputError):
        parse(line)
