import json

import numpy as np
import pytest

from tinybearing.simulator import simulate
from tinybearing.window import SAMPLE_RATE_HZ
from tinybearing_cli.diagnose import command
from tinybearing_compiler.errors import InputError

MACHINE = ["--rpm", "1796", "--bearing", "6205", "--rate", str(SAMPLE_RATE_HZ)]


@pytest.fixture
def save(tmp_path):
    def save(signal, name="recording"):
        path = tmp_path / f"{name}.npy"
        path.parent.mkdir(exist_ok=True)
        np.save(path, signal)
        return path

    return save


@pytest.fixture
def diagnose(capsys):
    def diagnose(*arguments, as_json=True):
        command.main([*map(str, arguments), *MACHINE, *["--json"] * as_json], standalone_mode=False)
        printed = capsys.readouterr().out
        return json.loads(printed) if as_json else printed

    return diagnose


def noise(rms_g, seconds=5):
    return np.random.default_rng(0).normal(0, rms_g, seconds * SAMPLE_RATE_HZ)


@pytest.mark.parametrize("seconds", [1, 5])
@pytest.mark.parametrize("label", ["healthy", "inner", "outer"])
def test_names_the_condition_even_from_one_window(diagnose, save, label, seconds):
    result = diagnose(save(simulate(label, seconds=seconds)))
    assert result["verdict"] == result["windows"][-1]["verdict"] == label
    assert result["windows"][0]["start_s"] == 0
    assert 0.5 < result["confidence"] <= 1


def test_a_fault_in_the_last_seconds_is_not_averaged_away(diagnose, save):
    path = save(np.concatenate([simulate("healthy", seconds=60), simulate("outer", seconds=10)]))
    text = diagnose(path, "--unit", "g", "--machine-class", "medium-rigid", as_json=False)
    assert text.startswith("verdict   outer")
    assert "outer race expected at 107.3 Hz" in text
    assert "mm/s rms (zone " in text
    assert "from 0.0 s: " in text


@pytest.mark.parametrize("model", ["default", "image-cwru", "spectrum-cwru"])
@pytest.mark.parametrize(
    ("signal", "unit", "verdict"),
    [
        (noise(0.003), ["--unit", "g"], "stopped"),
        (noise(0.003), [], "no-verdict"),
        (noise(0.5), ["--unit", "g"], "no-verdict"),
        (np.full(5 * SAMPLE_RATE_HZ, 1.5), [], "sensor-fault"),
        (simulate("healthy").clip(-0.03, 0.03), [], "sensor-fault"),
    ],
)
def test_what_cannot_be_judged_says_why(diagnose, save, model, signal, unit, verdict):
    result = diagnose(save(signal), *unit, "--model", model)
    assert result["verdict"] == verdict
    assert result["reason"]
    assert result["measured_rpm"] is None
    assert (result["levels"]["acceleration_rms_g"] is None) == (not unit)


def test_a_baseline_shows_a_change_that_has_no_signature(diagnose, save):
    *before, now = np.split(simulate("healthy", seconds=15), 3)
    baseline = ["--baseline", save(before[0], "first"), save(before[1], "second")]
    same = diagnose(save(now), *baseline)
    assert (same["verdict"], same["baseline_used"]) == ("healthy", True)
    rough = save(now + noise(0.1))
    assert diagnose(rough)["verdict"] == "healthy"
    assert diagnose(rough, *baseline)["verdict"] == "unknown"


def test_a_baseline_folder_gives_only_its_healthy_files(diagnose, save):
    before, now = np.split(simulate("healthy", seconds=10), 2)
    folder = save(before, "pump/new").parent
    rough = save(now + noise(0.1), "pump/rough")
    manifest = folder / "manifest.csv"
    manifest.write_text("file,label\nnew.npy,healthy\nrough.npy,cavitation\n")
    assert diagnose(rough, "--baseline", folder)["verdict"] == "unknown"
    manifest.write_text("file,label\nnew.npy,outer\nrough.npy,cavitation\n")
    with pytest.raises(InputError, match="no healthy recording"):
        diagnose(rough, "--baseline", folder)
    manifest.unlink()
    assert diagnose(rough, "--baseline", folder)["baseline_used"]


def test_a_report_never_replaces_a_recording(diagnose, save):
    path = save(noise(0.1))
    with pytest.raises(InputError, match="is not a page"):
        diagnose(path, "--report", path, "--overwrite")
    np.testing.assert_array_equal(np.load(path), noise(0.1))


def test_a_clear_fault_in_the_baseline_is_still_reported(diagnose, save, caplog):
    path = save(simulate("outer"))
    result = diagnose(path, "--baseline", path)
    assert (result["verdict"], result["baseline_used"]) == ("outer", False)
    assert "clear fault (outer)" in caplog.text


def test_a_folder_shows_when_the_fault_began_and_makes_a_report(diagnose, save, tmp_path):
    for day, label in enumerate(["healthy"] * 3 + ["outer"] * 3, start=1):
        folder = save(simulate(label, seconds=2, seed=day), f"pump/2024-03-0{day}").parent
    report = tmp_path / "trend.html"
    result = diagnose(folder, "--report", report)
    assert (result["verdict"], result["fault_began"]) == ("outer", "2024-03-04T00:00:00")
    assert [snapshot["verdict"] for snapshot in result["snapshots"]] == ["healthy"] * 3 + ["outer"] * 3
    assert "2024-03-04" in report.read_text(encoding="utf-8")
    with pytest.raises(InputError, match="overwrite"):
        diagnose(folder, "--report", report)


def test_a_fault_in_the_first_snapshot_may_be_older(diagnose, save):
    folder = save(simulate("outer", seconds=2), "pump/2024-03-01").parent
    assert "began     2024-03-01T00:00:00 or earlier" in diagnose(folder, as_json=False)


def test_a_folder_of_one_undated_recording_is_that_recording(diagnose, save):
    result = diagnose(save(simulate("outer", seconds=2), "datalog/sensor").parent)
    assert result["verdict"] == "outer"
    assert "snapshots" not in result


@pytest.mark.parametrize("model", ["default", "image-cwru"])
@pytest.mark.parametrize(
    ("number", "rate_hz", "verdict"),
    [(130, 12_000, "outer"), (105, 12_000, "inner"), (97, 48_000, "healthy")],
)
def test_cwrus_own_files(capsys, data_dir, model, number, rate_hz, verdict):
    path = data_dir / "originals" / "cwru" / f"{number}.mat"
    options = (
        f"--channel X{number:03}_DE_time --rate {rate_hz} --rpm 1796 --bearing 6205 --model {model} --json"
    )
    command.main([str(path), *options.split()], standalone_mode=False)
    assert json.loads(capsys.readouterr().out)["verdict"] == verdict
