"""The product as a stranger gets it: installed into a clean environment, away from the checkout."""

import json
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tinybearing.toolchain import RENODE_FOLDER_NAME, find_renode
from tinybearing_compiler import toolchain

CHECKOUT = Path(__file__).resolve().parents[1]
MACHINE = ("--rpm", "1796", "--bearing", "6205", "--unit", "g")


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


def succeed(*command, cwd):
    finished = run(*command, cwd=cwd)
    assert finished.returncode == 0, finished.stderr[-4000:]
    return finished.stdout


def wheel_url(folder):
    succeed(sys.executable, "-m", "pip", "wheel", "--no-deps", CHECKOUT, cwd=folder)
    return next(folder.glob("*.whl")).as_uri()


def git_url(_folder):
    # Older pips refuse a named requirement whose URL has no host.
    return CHECKOUT.as_uri().replace("file://", "git+file://localhost")


@pytest.fixture
def nothing_built(tmp_path, monkeypatch):
    """A cache with the downloads alone, so that the install must build from its own sources."""
    toolchain.cmsis_core_dir(), find_renode()
    cache = tmp_path / "cache"
    cache.mkdir()
    for name in (toolchain.CMSIS_NN.folder_name, RENODE_FOLDER_NAME):
        (cache / name).symlink_to(toolchain.cache_dir() / name)
    monkeypatch.setenv("TINYBEARING_CACHE", str(cache))


@pytest.mark.usefixtures("nothing_built")
@pytest.mark.parametrize("source", [wheel_url, pytest.param(git_url, marks=pytest.mark.soak)])
def test_an_install_diagnoses_exports_and_emulates(source, tmp_path):
    url, programs = source(tmp_path), tmp_path / "env/bin"
    venv.create(tmp_path / "env", with_pip=True)
    install = (programs / "pip", "install", "--no-compile", "--constraint", CHECKOUT / "constraints.txt")
    tinybearing = programs / "tinybearing"

    succeed(*install, f"tinybearing @ {url}", cwd=tmp_path)
    succeed(programs / "python", "-m", "tinybearing.simulator", "outer", "pump.wav", cwd=tmp_path)
    diagnosed = succeed(
        tinybearing, "diagnose", "pump.wav", *MACHINE, "--json", "--report", "r.html", cwd=tmp_path
    )
    assert json.loads(diagnosed)["verdict"] == "outer"
    for extra, arguments in (("firmware", ["export"]), ("train", ["train", "default", "--out", "m.onnx"])):
        refused = run(tinybearing, *arguments, cwd=tmp_path)
        assert refused.returncode == 1 and f"'{extra}' extra" in refused.stderr, refused.stderr

    succeed(*install, f"tinybearing[firmware] @ {url}", cwd=tmp_path)
    succeed(tinybearing, "export", "--out", "export", cwd=tmp_path)
    assert (tmp_path / "export/firmware.bin").stat().st_size > 50_000
    monitored = succeed(
        programs / "host-monitor", "--emulate", "--replay", "pump.wav", *MACHINE, "--json", cwd=tmp_path
    )
    last = json.loads(monitored.splitlines()[-1])
    assert (last["windows"], last["mismatches"], last["verdict"]) == (5, 0, "outer")
