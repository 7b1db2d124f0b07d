import subprocess
import sys

import click
import numpy as np
import pytest

from tinybearing_cli import main
from tinybearing_compiler.errors import InputError, JobError

HEAVY_MODULES = {"torch", "tensorflow", "scipy", "onnx", "onnxruntime", "matplotlib"}


def status_of(command, arguments):
    with pytest.raises(SystemExit) as ending:
        main.run(command, "tinybearing", arguments)
    return ending.value.code


@pytest.mark.parametrize("name", [*main.COMMANDS, "monitor"])
def test_help_shows_an_example_and_loads_nothing_heavy(name):
    script = (
        f"import sys, click; from tinybearing_cli.{name} import command;"
        "print(command.get_help(click.Context(command))); print(*sys.modules)"
    )
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "Example" in output
    assert not HEAVY_MODULES & set(output.splitlines()[-1].split())


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (InputError("no such channel"), 2, "no such channel"),
        (JobError("the link died"), 1, "the link died"),
        (OSError(28, "No space left on device"), 1, "No space left"),
        (ModuleNotFoundError(name="torch.nn"), 1, "'train' extra"),
        (ModuleNotFoundError(name="unicorn"), 1, f'"{sys.executable}" -m pip install ".[firmware]"'),
    ],
)
def test_a_failure_is_one_line_and_its_status(error, status, message, capsys):
    @click.command()
    def failing():
        raise error

    assert status_of(failing, []) == status
    captured = capsys.readouterr()
    assert not captured.out and captured.err.count("\n") == 1 and message in captured.err


def test_doctor_says_what_is_missing_and_how_to_get_it(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("TINYBEARING_CACHE", str(tmp_path))
    assert status_of(main.commands, ["doctor"]) == 0
    lines = {line.split()[1]: line for line in capsys.readouterr().out.splitlines()}
    assert lines["firmware"].startswith("ok")
    assert lines["openocd"].startswith("missing") and "apt-get install openocd" in lines["openocd"]
    assert "first use" in lines["Renode"]
    assert not list(tmp_path.iterdir())


def test_the_librarys_argument_names_are_shown_as_options(tmp_path, capsys):
    np.save(tmp_path / "a.npy", np.zeros((100, 2)))
    assert status_of(main.commands, ["diagnose", str(tmp_path / "a.npy")]) == 2
    assert "choose one with --channel, and give the sample rate with --rate HZ" in capsys.readouterr().err
