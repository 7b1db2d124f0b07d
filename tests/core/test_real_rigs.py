"""The decision on real recordings, with TINYBEARING_MODEL or the default. `pytest -s` prints figures."""

import os
from collections import Counter
from dataclasses import replace

import pytest

from tinybearing.analysis.diagnosis import judge_recording, learn_baseline
from tinybearing.datasets.manifest import read_manifest
from tinybearing.decision import Severity
from tinybearing.model import load_model


@pytest.fixture(scope="module")
def model():
    return load_model(os.environ.get("TINYBEARING_MODEL", "default"))


@pytest.fixture(scope="module")
def entries(data_dir):
    return read_manifest(data_dir / "manifest.csv")


def verdicts(model, learned_from, judged):
    baseline = learn_baseline(model, [(entry.read(), entry.machine) for entry in learned_from])
    assert any(known.complete for known in baseline.ranges)
    return [judge_recording(model, entry.read(), entry.machine, baseline).summary.verdict for entry in judged]


def hour(entry):
    return float(entry.columns["hours"])


@pytest.mark.parametrize("bearing", [1, 2, 3, 4])
def test_ims2_is_quiet_until_its_fault_begins_and_then_names_it(model, entries, bearing):
    life = [entry for entry in entries if entry.specimen == f"ims2_b{bearing}" and entry.label != "stopped"]
    said = verdicts(model, [entry for entry in life if hour(entry) < 12], life)
    by_hour = dict(zip(map(hour, life), said, strict=True))
    first_alarm = min(at for at, verdict in by_hour.items() if verdict != "healthy")
    last_other = max(at for at, verdict in by_hour.items() if verdict != "outer")
    print(f"\nbearing {bearing}: first alarm at {first_alarm} h, outer after {last_other} h, {Counter(said)}")
    assert first_alarm >= 85
    assert bearing != 1 or last_other < 95


def cwru_at_other_loads(model, entries):
    """Each sensor's recordings at one load, against its healthy ones at the other loads."""
    healthy, damaged = Counter(), Counter()
    for bearing, load in sorted({(e.columns["bearing"], e.columns["condition"]) for e in entries}):
        rows = [entry for entry in entries if entry.columns["bearing"] == bearing]
        judged = [entry for entry in rows if entry.columns["condition"] == load]
        others = [entry for entry in rows if entry.label == "healthy" and entry not in judged]
        for entry, verdict in zip(judged, verdicts(model, others, judged), strict=True):
            (healthy if entry.label == "healthy" else damaged)[verdict] += 1
    print(f"\nhealthy: {dict(healthy)}; damaged, of {damaged.total()}: {dict(damaged)}")
    assert set(healthy) == {"healthy"}
    assert damaged["healthy"] <= 0.02 * damaged.total()


def test_cwru_damage_stands_out_from_health_at_other_loads(model, entries):
    cwru_at_other_loads(model, [entry for entry in entries if entry.dataset == "cwru"])


def test_cwru_damage_stands_out_where_every_recording_has_the_same_rate(model, entries):
    cwru_at_other_loads(model, [e for e in entries if e.dataset == "cwru" and e.options.rate_hz == 48_000])


@pytest.mark.parametrize("bearing", ["6203", "6205"])
def test_another_rate_alone_is_no_change(model, entries, bearing):
    healthy = [
        e for e in entries if (e.dataset, e.label, e.columns["bearing"]) == ("cwru", "healthy", bearing)
    ]
    fast, slow = ([e for e in healthy if e.options.rate_hz == rate_hz] for rate_hz in (48_000, 12_000))
    assert verdicts(model, fast, slow) + verdicts(model, slow, fast) == ["healthy"] * 4


def test_a_rig_at_rest_is_stopped_and_without_its_unit_still_not_healthy(model, entries):
    for entry in [entry for entry in entries if entry.label == "stopped"]:
        typed = replace(entry.machine, speed_millirpm=2_000_000)
        assert judge_recording(model, entry.read(), entry.machine).summary.verdict == "stopped"
        assert judge_recording(model, entry.read(), typed).summary.verdict == "stopped"
        no_unit = judge_recording(model, replace(entry.read(), g_per_unit=None), typed).summary
        assert no_unit.verdict in ("no-verdict", "unknown") and no_unit.severity < Severity.DEVELOPED


@pytest.mark.soak
def test_no_running_rig_is_called_stopped_or_a_sensor_fault(model, entries):
    running = [entry for entry in entries if entry.label != "stopped"]
    said = Counter(judge_recording(model, entry.read(), entry.machine).summary.verdict for entry in running)
    print(f"\n{dict(said)}")
    assert not said["stopped"] and not said["sensor-fault"]
