"""`--log` and `--record`."""

import csv
import json
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.host_tools.outputs.sessions import (
    HOSTILE,
    ROOT,
    VIEW,
    Feeder,
    connected,
    hostile_session,
    judged,
    session,
    window_of,
)
from tinybearing.datasets.manifest import read_manifest
from tinybearing.recordings import read_recording, windows
from tinybearing.recordings.snapshots import dated_snapshots
from tinybearing.simulator import EXAMPLE_MACHINE
from tinybearing.window import WindowFlags
from tinybearing_compiler.errors import InputError
from tinybearing_host.outputs.log import log_file
from tinybearing_host.outputs.recorder import recording_folder
from tinybearing_host.outputs.selection import Outputs, open_outputs

SAMPLES = Path(__file__).with_name("samples")


def feed(opened, events):
    with opened as output:
        Feeder(output)(events)


def logged(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file) if path.suffix == ".csv" else map(json.loads, file))


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl"])
def test_a_log_marks_gaps_and_a_second_run_appends(tmp_path, name):
    for _ in range(2):
        feed(log_file(tmp_path / name), session())
    records = logged(tmp_path / name)
    kinds = ["connected", "window", "window", "gap", "window", "window", "finished"]
    assert [record["event"] for record in records] == 2 * kinds
    assert [record["verdict"] for record in records[2:6]] == ["healthy", "no-verdict", "outer", "outer"]
    assert records[5]["alarm"] == "outer"
    assert "outer race expected at 107.3 Hz" in records[5]["evidence"]
    assert float(records[5]["velocity_rms_mm_s"]) == pytest.approx(
        window_of("outer")[1].velocity_rms_mm_s, 1e-3
    )


@pytest.mark.parametrize("name", ["log-1.csv", "log-1.jsonl"])
def test_a_log_of_version_1_goes_on_with_the_same_fields(tmp_path, name):
    path = Path(shutil.copy(SAMPLES / name, tmp_path))
    feed(log_file(path), session()[:2])
    _, old, _, new = logged(path)
    assert path.read_bytes().startswith((SAMPLES / name).read_bytes())
    assert old.keys() <= new.keys()
    assert new["version"] == old["version"]


@pytest.mark.parametrize("name", ["notes.csv", "notes.jsonl"])
def test_another_file_is_never_added_to(tmp_path, name):
    (tmp_path / name).write_text("time,x\n0,1\n")
    with pytest.raises(InputError, match="name a new file"):
        feed(log_file(tmp_path / name), session())
    assert (tmp_path / name).read_text() == "time,x\n0,1\n"


def test_a_line_torn_by_a_power_cut_does_not_spoil_the_next(tmp_path):
    (tmp_path / "log.jsonl").write_text('{"version": 1, "ti')
    feed(log_file(tmp_path / "log.jsonl"), session()[:1])
    assert json.loads((tmp_path / "log.jsonl").read_text().splitlines()[1])["event"] == "connected"


def test_hostile_names_stay_text_in_csv_and_in_file_names(tmp_path):
    feed(log_file(tmp_path / "log.csv"), hostile_session())
    feed(recording_folder(tmp_path / "kept", "=cmd|' /c calc'!a1"), hostile_session())
    records = logged(tmp_path / "log.csv")
    assert records[-1]["device"] == records[-1]["verdict"] == f"'{HOSTILE}"
    for record in records + logged(tmp_path / "kept" / "manifest.csv"):
        assert not any(cell.startswith(tuple("=+-@")) for cell in record.values())
    entry = read_manifest(tmp_path / "kept")[0]
    assert (entry.label, entry.read().label, entry.path.parent) == (
        *2 * ["=cmd|' /c calc'!a1"],
        tmp_path / "kept",
    )


def test_a_recording_reads_back_with_no_options_and_a_gap_starts_a_new_file(tmp_path):
    feed(recording_folder(tmp_path, "outer"), session())
    entries = read_manifest(tmp_path)
    assert [entry.path for entry in entries] == [snapshot.path for snapshot in dated_snapshots(tmp_path)]
    for entry, label in zip(entries, ["healthy", "outer"], strict=True):
        recording = read_recording(entry.path)
        assert entry.machine == recording.machine == EXAMPLE_MACHINE
        assert entry.label == recording.label == "outer"
        original = window_of(label)[0]
        for window in windows(recording, VIEW):
            assert (window.flags, window.scale) == (original.flags, pytest.approx(original.scale, 1e-4))
            np.testing.assert_allclose(window.samples, original.samples, atol=1)
        assert len(recording.samples()) == 2 * VIEW.window_samples


def test_recording_again_overwrites_nothing(tmp_path):
    feed(recording_folder(tmp_path), session())
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    feed(recording_folder(tmp_path), session())
    assert all(path.read_bytes().startswith(content) for path, content in before.items())
    assert len({entry.path for entry in read_manifest(tmp_path)}) == 4


def test_clipping_found_on_the_board_is_kept_and_is_not_offered_for_training(tmp_path):
    clipped = replace(window_of("healthy")[0], flags=WindowFlags.SCALE_IS_G | WindowFlags.CLIPPED)
    feed(recording_folder(tmp_path), [connected(), judged(0), judged(1, window=clipped), judged(2)])
    flags = [next(windows(read_recording(path), VIEW)).flags for path in sorted(tmp_path.glob("*.wav"))]
    assert [WindowFlags.CLIPPED in each for each in flags] == [False, True, False]
    assert len(read_manifest(tmp_path)) == 2


def test_a_replay_s_overlapping_last_window_is_not_stored_twice(tmp_path):
    feed(recording_folder(tmp_path), [connected(replaying=True), judged(0), judged(1, start_s=0.4)])
    assert len(read_recording(tmp_path).samples()) == 2 * VIEW.sample_rate_hz


def test_a_recording_of_version_1_opens_and_a_later_one_is_refused(tmp_path):
    recording = read_recording(SAMPLES / "recording-1.wav")
    assert (recording.sample_rate_hz, recording.g_per_unit, recording.label) == (10_240, 1, "outer")
    assert (recording.machine.rpm, recording.machine.orders.bpfo) == pytest.approx((1796, 3.5848), 1e-4)
    assert recording.samples().tolist() == [step / 64 for step in range(-32, 32)]
    later = (SAMPLES / "recording-1.wav").read_bytes().replace(b'_recording": 1', b'_recording": 9')
    (tmp_path / "later.wav").write_bytes(later)
    with pytest.raises(InputError, match=r"version 9.*upgrade"):
        read_recording(tmp_path / "later.wav")


def monitor_for_ever(folder, record, size_limit_bytes):
    """Runs in a child process. A limit on file size fails writes part way, as a full disk does."""
    import resource

    resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit_bytes, size_limit_bytes))
    outputs = Outputs(as_json=True, log=Path(folder, "log.jsonl"), record=Path(folder) if record else None)
    with open_outputs(outputs) as handle:
        handle(connected())
        for index in range(300):
            handle(judged(index))
        signal.pause()


def start_monitor(folder, record=True, size_limit_bytes=2**30):
    script = (
        "from tests.host_tools.outputs.test_keeping import monitor_for_ever; "
        f"monitor_for_ever({str(folder)!r}, {record}, {size_limit_bytes})"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", script], cwd=ROOT, **pipes)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_whatever_was_shown_survives_a_kill(tmp_path, how):
    with start_monitor(tmp_path) as child:
        shown = [child.stdout.readline() for _ in range(5)]
        child.send_signal(how)
        shown += child.communicate()[0].splitlines()
    assert len(logged(tmp_path / "log.jsonl")) > len(shown)
    assert len(read_manifest(tmp_path)[0].read().samples()) >= len(shown) * VIEW.window_samples


@pytest.mark.parametrize(("record", "size_limit_bytes"), [(True, 150_000), (False, 2000)])
def test_a_full_disk_stops_the_monitor_and_leaves_whole_files(tmp_path, record, size_limit_bytes):
    shown, errors = start_monitor(tmp_path, record, size_limit_bytes).communicate(timeout=120)
    assert "JobError: cannot write" in errors
    assert len(logged(tmp_path / "log.jsonl")) > len(shown.splitlines()) == 2
    if record:
        assert len(read_recording(tmp_path).samples()) == 2 * VIEW.window_samples


def test_a_csv_log_keeps_the_columns_that_it_has(tmp_path):
    (tmp_path / "log.csv").write_text("version,time,device,event,kurtosis,verdict\n")
    feed(log_file(tmp_path / "log.csv"), session()[:2])
    *_, last = logged(tmp_path / "log.csv")
    assert (len(last), last["event"], last["verdict"]) == (6, "window", "healthy")
