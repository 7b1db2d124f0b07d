"""The two entry points. A command's module is imported only when it is called, so help is instant."""

import io
import logging
import re
import sys
from importlib import import_module
from typing import NoReturn

import click

from tinybearing_compiler.errors import InputError, JobError

COMMANDS = {
    "diagnose": "Judge a recording, with no board.",
    "evaluate": "Score a model on a manifest of labelled recordings.",
    "train": "Train a model from a recipe.",
    "adapt": "Make a model for one machine from its own recordings.",
    "export": "Turn a model into .tflite, C sources and firmware.",
    "bench": "Count cycles, flash and RAM beside CMSIS-NN and CMSIS-DSP.",
    "study": "Rerun one of the papers' tables.",
    "data": "Fetch a public dataset, as arrays and a manifest.",
    "flash": "Write the firmware to a board through its ST-LINK.",
    "configure": "Show or store a board's settings.",
    "emulate": "Boot the firmware in Renode and print its serial port.",
    "doctor": "Say what is installed, and how to get the rest.",
}

EXIT_JOB_FAILED = 1
EXIT_BAD_INPUT = 2

_SAME_NAME = """rpm bearing geometry orders channel unit machine_class model jobs out port replay record label
    sensor mqtt mqtt_ca web_port engine optimize view trust_healthy"""
# The library's messages name a Python argument in backticks. Here each becomes the option that sets it.
OPTIONS = {
    "`rate_hz`": "--rate HZ",
    "`sensitivity_mv_per_g`": "--sensitivity",
    "`downloads`": "--from",
    "`manifest`": "--data MANIFEST",
    "`overwrite=True`": "--overwrite",
    "`verify=False`": "--no-verify",
    **{f"`{name}`": f"--{name.replace('_', '-')}" for name in _SAME_NAME.split()},
}


def with_options(message: str) -> str:
    return re.sub("`[^`]+`", lambda name: OPTIONS.get(name[0], name[0]), message)


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(with_options(record.getMessage()), file=sys.stderr, flush=True)


class LazyCommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _command(cmd_name) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(
    cls=LazyCommands,
    epilog="""\b
Examples:
  tinybearing diagnose pump.wav --rpm 1480 --bearing 6205
  tinybearing export --out build/export
  host-monitor --port /dev/ttyUSB0""",
)
@click.version_option(package_name="tinybearing")
def commands() -> None:
    """Turn a Cortex-M4 board and an accelerometer into a bearing-fault monitor."""


def tinybearing() -> None:
    run(commands, "tinybearing")


def host_monitor() -> None:
    run(_command("monitor"), "host-monitor")


def run(command: click.Command, name: str, arguments: list[str] | None = None) -> None:
    """Runs a command, and turns each expected failure into one line and its exit status."""
    # A label that the output's code page lacks must not end a long run.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.lastResort = _Warnings(logging.WARNING)
    try:
        command.main(arguments, prog_name=name, help_option_names=["-h", "--help"])
    except InputError as error:
        _fail(str(error), EXIT_BAD_INPUT)
    except (JobError, OSError) as error:
        _fail(str(error), EXIT_JOB_FAILED)
    except ModuleNotFoundError as error:
        from tinybearing_cli.extras import install_hint

        hint = install_hint(error.name or "")
        if hint is None:
            raise
        _fail(hint, EXIT_JOB_FAILED)


def _command(module_name: str) -> click.Command:
    command: click.Command = import_module(f"tinybearing_cli.{module_name}").command
    return command


def _fail(message: str, status: int) -> NoReturn:
    click.echo(f"error: {with_options(message)}", err=True)
    sys.exit(status)
