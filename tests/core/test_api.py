"""`import tinybearing`, as a notebook uses it."""

import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

import tinybearing
from tinybearing.datasets.manifest import write_manifest
from tinybearing.recordings.tags import Tags
from tinybearing.simulator import EXAMPLE_MACHINE, simulate
from tinybearing.window import SAMPLE_RATE_HZ, WindowFlags
from tinybearing_cli.diagnose import command

ROOT = Path(__file__).resolve().parents[2]
MACHINE = {"rpm": 1796, "bearing": "6205"}
SIGNAL = {"rate_hz": SAMPLE_RATE_HZ, "unit": "g", **MACHINE}


def save_wav(path, signal, machine=None, label=""):
    """With a machine, the file carries it as the monitor's own recordings do."""
    with soundfile.SoundFile(path, "w", SAMPLE_RATE_HZ, 1, "FLOAT") as file:
        if machine:
            file.comment = Tags("g", machine, label, WindowFlags.NONE, "pump", "").to_comment()
        file.write(signal)
    return path


def test_importing_loads_nothing_heavy_and_diagnosing_no_pytorch():
    script = (
        "import sys, tinybearing; assert 'numpy' not in sys.modules;"
        "from tinybearing.simulator import simulate;"
        f"tinybearing.diagnose(simulate('outer'), **{SIGNAL}); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_result_has_what_the_command_prints(tmp_path, capsys):
    path = save_wav(tmp_path / "pump.wav", simulate("outer"))
    result = tinybearing.diagnose(path, unit="g", machine_class="medium-rigid", **MACHINE)
    arguments = [
        str(path),
        *["--rpm", "1796", "--bearing", "6205", "--unit", "g", "--machine-class", "medium-rigid"],
    ]
    command.main([*arguments, "--json"], standalone_mode=False)
    printed = json.loads(capsys.readouterr().out)
    assert printed == result.to_dict()
    assert printed["verdict"] == "outer"
    assert {key: getattr(result.levels, key) for key in printed["levels"]} == printed.pop("levels")
    assert [window.verdict for window in result.windows] == [one["verdict"] for one in printed.pop("windows")]
    assert {key: getattr(result, key) for key in printed} == printed
    command.main(arguments, standalone_mode=False)
    assert capsys.readouterr().out == f"{result}\n"


@pytest.mark.parametrize(
    ("arrange", "channel"),
    [
        (lambda signal: signal, None),
        (lambda signal: signal.tolist(), None),
        (lambda signal: signal[:, None], None),
        (lambda signal: np.stack([0 * signal, signal]), 2),
        (lambda signal: np.stack([0 * signal, signal], axis=1), "2"),
    ],
)
def test_an_array_reads_as_its_file_does(tmp_path, arrange, channel):
    signal = simulate("inner", seconds=2)
    from_file = tinybearing.diagnose(str(save_wav(tmp_path / "a.wav", signal)), **SIGNAL)
    from_array = tinybearing.diagnose(arrange(signal), channel=channel, **SIGNAL)
    assert from_array.to_dict() == from_file.to_dict() | {"file": "the signal"}


@pytest.mark.parametrize(
    "bearing", [{"bearing": 6205}, {"geometry": (9, 7.94, 39.04)}, {"orders": [3.585, 5.415, 2.357, 0.398]}]
)
def test_a_bearing_is_given_in_any_of_three_ways(bearing):
    assert tinybearing.diagnose(simulate("outer"), rate_hz=10_240, rpm=1796, **bearing).verdict == "outer"


@pytest.mark.parametrize(
    ("source", "change", "message"),
    [
        (np.ones(30_000), {"rate_hz": None}, "give it with `rate_hz`"),
        (np.ones((30_000, 3)), {}, "choose one with `channel`"),
        (np.ones((9, 9, 9)), {}, "shape"),
        (np.ones(30_000, complex), {}, "real numbers"),
        ([], {}, "no signal"),
        (None, {}, "real numbers"),
        (np.ones(100), {}, "too short"),
        ("no-such-file.wav", {}, "No such file"),
        (np.ones(30_000), {"unit": "furlong"}, "`unit` takes"),
        (np.ones(30_000), {"rpm": -1}, "`rpm` takes"),
        (np.ones(30_000), {"orders": (3, 5, 2, 0.4)}, "only one of"),
        (np.ones(30_000), {"machine_class": "huge"}, "`machine_class` takes"),
        (np.ones(30_000), {"sensitivity_mv_per_g": 100}, "in volts"),
    ],
)
def test_bad_input_names_an_argument_and_no_flag(source, change, message):
    with pytest.raises(tinybearing.InputError, match=message) as refusal:
        tinybearing.diagnose(source, **SIGNAL | change)
    assert "--" not in str(refusal.value)


def test_a_baseline_is_one_source_or_several(tmp_path):
    first, second, now = np.split(simulate("healthy", seconds=15), 3)
    for baseline in (first, first.tolist(), [first, save_wav(tmp_path / "b.wav", second)]):
        assert tinybearing.diagnose(now, baseline=baseline, **SIGNAL).baseline_used
    assert not tinybearing.diagnose(now, baseline=[], **SIGNAL).baseline_used


def test_a_baseline_folder_follows_its_manifest_for_files_rate_unit_and_speed(tmp_path):
    before, now = np.split(simulate("healthy", seconds=10), 2)
    rough = now + np.random.default_rng(0).normal(0, 0.1, len(now))
    np.save(tmp_path / "listed.npy", 1000 * before)
    np.save(tmp_path / "left-out.npy", rough)
    row = {"file": "listed.npy", "label": "healthy", "sample_rate_hz": SAMPLE_RATE_HZ, "unit": "mg"}
    write_manifest(tmp_path / "manifest.csv", [row])
    same = tinybearing.diagnose(now, baseline=tmp_path, **SIGNAL)
    assert (same.verdict, same.baseline_used) == ("healthy", True)
    assert tinybearing.diagnose(rough, baseline=tmp_path, **SIGNAL).verdict == "unknown"
    path = save_wav(tmp_path / "now.wav", now)
    assert tinybearing.diagnose(path, baseline=tmp_path, unit="g", **MACHINE).baseline_used
    write_manifest(tmp_path / "manifest.csv", [row | {"rpm": 900}])
    assert not tinybearing.diagnose(now, baseline=tmp_path, **SIGNAL).baseline_used


def test_a_recording_of_a_fault_is_refused_as_a_baseline(tmp_path):
    path = save_wav(tmp_path / "a.wav", simulate("healthy"), EXAMPLE_MACHINE, "Rub")
    with pytest.raises(tinybearing.InputError, match="recorded as rub, but is given as healthy"):
        tinybearing.diagnose(path, baseline=path)


def test_a_row_that_gives_only_a_speed_keeps_the_files_bearing(tmp_path):
    save_wav(tmp_path / "a.wav", simulate("outer"), replace(EXAMPLE_MACHINE, speed_millirpm=900_000))
    write_manifest(tmp_path / "manifest.csv", [{"file": "a.wav", "label": "outer", "rpm": 1796}])
    [row] = tinybearing.evaluate(tmp_path).recordings
    assert (row.verdict, row.classical) == ("outer", "outer")


def test_the_manuals_examples_run(tmp_path, monkeypatch, capsys):
    """Those that need no board, compiler or network of the user's, which have tests of their own."""
    monkeypatch.chdir(tmp_path)
    for name, label in {"pump": "outer", "new": "healthy"}.items():
        save_wav(tmp_path / f"{name}.wav", simulate(label))
    write_manifest(tmp_path / "manifest.csv", [{"file": "pump.wav", "label": "outer", **MACHINE}])
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(encoding="utf-8"), re.S)
    exec("\n".join(example for example in examples if "tinybearing_" not in example), {})
    assert capsys.readouterr().out.startswith("outer")
    assert "outer race" in (tmp_path / "pump.html").read_text(encoding="utf-8")


def test_an_open_recording_takes_no_second_set_of_options():
    recording = tinybearing.read_recording(simulate("outer"), rate_hz=SAMPLE_RATE_HZ)
    assert tinybearing.diagnose(recording, rpm=1796).verdict == "outer"
    with pytest.raises(tinybearing.InputError, match="open already"):
        tinybearing.diagnose(recording, rpm=1796, unit="g")
