"""`host-monitor` and `tinybearing configure` as users run them."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.firmware.fake_board.board import BLANK_FLASH, FakeBoard
from tests.firmware.fake_board.models import always_says, lively, with_last_layer
from tests.firmware.fake_board.wire import Wire
from tests.host_tools.renode_sessions import CWRU_FILES, cwru_path_and_options
from tests.host_tools.sessions import RUNNING
from tinybearing import JobError
from tinybearing_cli import configure, main, monitor
from tinybearing_host import watch
from tinybearing_host.monitor.events import WindowEvent

BIN = Path(sys.executable).parent
MACHINE = ["--rpm", "1796", "--bearing", "6205"]


@pytest.fixture
def run(capsys):
    def run(command, *arguments):
        with pytest.raises(SystemExit) as ended:
            main.run(command.command, "command", [str(argument) for argument in arguments])
        printed = capsys.readouterr()
        lines = printed.out.splitlines()
        return ended.value.code, list(map(json.loads, lines)) if "--json" in arguments else lines, printed.err

    return run


@pytest.fixture
def wire(tmp_path):
    board = FakeBoard(always_says("outer"))
    board.play(RUNNING)
    with Wire(board, tmp_path / "tty") as wire:
        yield wire


@pytest.fixture
def replay(tmp_path):
    np.save(tmp_path / "pump.npy", RUNNING)
    return ["--replay", tmp_path / "pump.npy", "--rate", "10240", "--unit", "g"]


def test_a_port_is_all_that_it_needs(run, wire):
    status, lines, _ = run(monitor, "--port", wire.port, "--windows", 3, "--json")
    assert status == 0
    assert [(line["window"], line["verified"]) for line in lines[:-1]] == [(0, True), (1, True), (2, True)]
    assert lines[-1].items() >= {"windows": 3, "mismatches": 0, "verdict": "outer"}.items()


def test_a_replay_stores_nothing_on_the_board(run, wire, replay):
    status, lines, _ = run(monitor, "--port", wire.port, *replay, *MACHINE, "--json")
    assert (status, lines[-1]["windows"], lines[-1]["verdict"]) == (0, 20, "outer")
    assert (wire.board.flash, wire.board.panel.alarm) == (BLANK_FLASH, False)


def test_a_mismatch_names_its_stage_and_exits_1(run, wire, replay):
    wire.board.graph = with_last_layer(lively())
    status, lines, errors = run(monitor, "--port", wire.port, *replay, "--windows", 2, "--json")
    assert (status, lines[0]["verified"], lines[-1]["mismatches"]) == (1, False, 2)
    assert "first in the logits" in errors


def test_several_ports_go_by_their_names(run, wire, tmp_path):
    with Wire(FakeBoard(lively()), tmp_path / "second") as second:
        status, lines, _ = run(
            monitor, f"--port=pump={wire.port}", "--port", second.port, "--windows", 1, "--json"
        )
    assert status == 0
    assert sorted(line["device"] for line in lines) == [second.port] * 2 + ["pump"] * 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_with_the_summary_and_a_whole_log(wire, tmp_path, number):
    log = tmp_path / "log.jsonl"
    command = [BIN / "host-monitor", "--port", wire.port, "--json", "--log", log]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        first = process.stdout.readline()
        process.send_signal(number)
        *windows, summary = map(json.loads, [first, *process.stdout])
    assert (process.returncode, summary["windows"]) == (0, len(windows))
    assert sum("verified" in json.loads(line) for line in log.read_text().splitlines()) >= len(windows)


@pytest.mark.parametrize(
    ("command", "arguments", "status", "message"),
    [
        (monitor, [], 2, "give --port PORT, or --emulate. Likely ports: /dev/ttyUSB7 (FT232R)"),
        (configure, [], 2, "Likely ports: /dev/ttyUSB7"),
        (monitor, ["--port", "a", "--emulate"], 2, "not both"),
        (monitor, ["--port", "a", "--sensor", "adc"], 2, "--sensor is for --emulate"),
        (monitor, ["--port", "x=a", "--port", "x=b"], 2, "a name of its own"),
        (monitor, ["--port", "no-such-port"], 1, "does not exist"),
        (configure, ["--port", __file__], 1, "cannot be opened as a serial port"),
        (configure, ["--port", "a", "--sensitivity", "nan"], 2, "--sensitivity"),
    ],
)
def test_bad_use_gets_a_message(run, monkeypatch, command, arguments, status, message):
    from serial.tools.list_ports_common import ListPortInfo

    adapter, built_in = ListPortInfo("/dev/ttyUSB7"), ListPortInfo("/dev/ttyS0")
    adapter.vid, adapter.description = 0x0403, "FT232R"
    monkeypatch.setattr("tinybearing_host.link.ports.comports", lambda: [built_in, adapter])
    result = run(command, *arguments)
    assert result[:2] == (status, [])
    assert message in result[2]


def test_configure_changes_only_what_is_given_and_the_board_keeps_it(run, wire):
    assert "not configured" in run(configure, "--port", wire.port)[1][0]
    run(configure, "--port", wire.port, *MACHINE, "--sensor", "adc", "--sensitivity", 80, "--range", 4)
    run(
        configure,
        "--port",
        wire.port,
        "--rpm",
        1480,
        "--axis",
        "x",
        "--machine-class",
        "large-rigid",
        "--relearn",
    )
    wire.board.power_on()
    _, [shown], _ = run(configure, "--port", wire.port, "--json")
    expected = {"rpm": 1480, "sensor": "adc", "axis": "x", "range_g": 4, "sensitivity_mv_per_g": 80}
    assert shown.items() >= (expected | {"machine_class": "large-rigid"}).items()
    assert shown["orders"]["bpfo"] == pytest.approx(3.585, abs=0.001)


def test_watching_refuses_a_machine_that_the_board_is_not_set_for(run, wire):
    status, _, errors = run(monitor, "--port", wire.port, *MACHINE, "--windows", 1)
    assert (status, wire.board.flash) == (2, BLANK_FLASH)
    assert "tinybearing configure" in errors
    run(configure, "--port", wire.port, *MACHINE)
    assert run(monitor, "--port", wire.port, *MACHINE, "--windows", 1)[0] == 0


def test_the_port_that_emulate_prints_takes_the_other_commands(run, replay):
    with subprocess.Popen([BIN / "tinybearing", "emulate"], stdout=subprocess.PIPE, text=True) as emulator:
        try:
            port = emulator.stdout.readline().strip()
            assert run(configure, "--port", port, *MACHINE)[0] == 0
            status, lines, _ = run(monitor, "--port", port, *replay, "--json")
        finally:
            emulator.terminate()
    assert (status, lines[-1]["mismatches"], lines[-1]["verdict"]) == (0, 0, "outer")
    assert all(line["verified"] for line in lines[:-1])


def test_emulate_feeds_a_recording_to_a_sensor(run, replay):
    status, lines, _ = run(monitor, "--emulate", "--sensor", "adc", *replay, *MACHINE, "--json")
    assert (status, lines[-1]["verdict"]) == (0, "outer")
    assert [line["verified"] for line in lines[:-1]] == [True, True]


@pytest.mark.parametrize("label", CWRU_FILES)
def test_emulate_names_the_fault_in_a_real_recording(run, data_dir, label):
    path, options = cwru_path_and_options(data_dir, label)
    recording = ["--replay", path, "--channel", options.channel, "--rate", options.rate_hz]
    status, lines, _ = run(monitor, "--emulate", *recording, *MACHINE, "--json")
    assert (status, lines[-1]["mismatches"], lines[-1]["verdict"]) == (0, 0, label)
    assert all(line["verified"] for line in lines[:-1])


def test_python_watches_a_board_with_one_call(wire):
    *events, finished = watch(wire.port, windows=2)
    windows = [event for event in events if isinstance(event, WindowEvent)]
    assert [(window.verdict, window.verified) for window in windows] == [("outer", True)] * 2
    assert (finished.windows, finished.mismatches) == (2, 0)
    with pytest.raises(JobError, match="does not exist"):
        next(watch("no-such-port"))
