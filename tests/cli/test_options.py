from types import SimpleNamespace

import click
import pytest

from tinybearing.bearings import bearing_orders
from tinybearing.machine import FaultOrders, Machine
from tinybearing.recordings import ReadOptions
from tinybearing_cli.options import machine_for, machine_options, recording_options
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
    assert "BPFO 3.5848, BPFI 5.4152, BSF 2.356" in capsys.readouterr().err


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


def test_what_is_typed_outranks_what_a_recording_stores():
    view, orders = SimpleNamespace(needs_machine=True), bearing_orders("6205")
    recording = SimpleNamespace(machine=Machine.of(1796, orders))
    assert machine_for(view, Machine.of(1480, None), recording) == Machine.of(1480, orders)
    with pytest.raises(InputError, match="give one of --bearing"):
        machine_for(view, Machine.of(1480, None))
