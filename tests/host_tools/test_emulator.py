import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from tests.firmware.probe_board import probed_board
from tinybearing.recordings import recording_from_array
from tinybearing_compiler.errors import InputError, JobError
from tinybearing_host.emulator import MAX_SIGNAL_S, Signal
from tinybearing_host.renode import start_renode

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="looks at processes through /proc")


@contextmanager
def emulate_command():
    """Yields `tinybearing emulate` once it has printed its port, and its Renode's folder in /proc."""
    program = Path(sys.executable).with_name("tinybearing")
    with subprocess.Popen(
        [program, "emulate"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            assert Path(run.stdout.readline().strip()).is_char_device()
            [renode] = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
            yield run, Path("/proc", renode)
        finally:
            run.kill()


def has_ended(process):
    try:
        return "zombie" in (process / "status").read_text()
    except OSError:
        return True


@linux_only
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_renode_holds_no_socket_and_ends_with_the_command(ending, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with emulate_command() as (run, renode):
        assert not any(str(path.readlink()).startswith("socket:") for path in (renode / "fd").iterdir())
        run.send_signal(ending)
        assert run.wait(60) == (0 if ending == signal.SIGTERM else -signal.SIGKILL)
        deadline = time.monotonic() + 60
        while not has_ended(renode) and time.monotonic() < deadline:
            time.sleep(0.1)
        assert has_ended(renode)
    assert ending == signal.SIGKILL or not list(tmp_path.iterdir())


@linux_only
def test_the_command_says_so_when_renode_dies():
    with emulate_command() as (run, renode):
        os.kill(int(renode.name), signal.SIGKILL)
        assert run.wait(60) == 1 and "error: Renode stopped" in run.stderr.read()


def test_odd_paths_work_a_bad_command_is_an_error_and_a_closed_port_stalls_nothing(tmp_path, monkeypatch):
    folder = tmp_path / """a b'c"d$e f#gü"""
    folder.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    with probed_board() as probe:
        with pytest.raises(JobError, match="refused"):
            probe.board.command("rcc NoSuchMethod")
        probe.send("c", 32768)
        probe.line.read(4)
        probe.line.close()
        probe.board.wait(2)
        probe.line.open()
        assert probe.word("m") > 2000


def test_the_one_folder_name_that_renode_cannot_take_is_named(tmp_path):
    with pytest.raises(JobError, match="TMPDIR"), start_renode(tmp_path / "a;b", 0):
        pass


@pytest.mark.parametrize(("seconds", "message"), [(0.01, "too short"), (MAX_SIGNAL_S + 1, "at most")])
def test_a_recording_that_a_sensor_cannot_play_is_refused(seconds, message):
    with pytest.raises(InputError, match=message):
        Signal.of("adc", recording_from_array(np.ones(int(seconds * 5000), np.float32), 5000))


def test_an_unknown_sensor_is_told_the_known_ones():
    with pytest.raises(InputError, match="may be iis3dwb, adc"):
        Signal("adxl", np.ones(10), 5000)
