"""Inputs that invite a wrong verdict. Each is built on simulated signals, and again on CWRU's real ones."""

import re
from pathlib import Path

import numpy as np
import pytest
import soxr

import tinybearing
from tinybearing.datasets.manifest import read_manifest
from tinybearing.simulator import simulate
from tinybearing.window import SAMPLE_RATE_HZ

RATE_HZ = 12_000
SECONDS = 5
TIMES_S = np.arange(SECONDS * RATE_HZ) / RATE_HZ
CWRU = {"healthy": ("97_*DE*", 48_000), "outer": ("130_*", 12_000), "inner": ("169_*", 12_000)}


@pytest.fixture(params=["simulated", "cwru"])
def signal(request):
    """From a label to 5 s, or all that there is, of a 6205 at 1796 rpm, in g."""
    if request.param == "simulated":
        return lambda label: soxr.resample(
            simulate(label, seconds=SECONDS).astype(float), SAMPLE_RATE_HZ, RATE_HZ
        )
    folder = request.getfixturevalue("data_dir") / "cwru"

    def real(label):
        pattern, rate_hz = CWRU[label]
        return soxr.resample(np.load(next(folder.glob(pattern))).astype(float), rate_hz, RATE_HZ)[
            : len(TIMES_S)
        ]

    return real


def diagnose(samples, **given):
    return tinybearing.diagnose(
        samples, **{"rate_hz": RATE_HZ, "unit": "g", "rpm": 1796, "bearing": "6205"} | given
    )


def tone(frequency_hz, amplitude_g, noise_g=0.003):
    noise = np.random.default_rng(0).normal(0, noise_g, len(TIMES_S))
    return amplitude_g * np.sin(2 * np.pi * frequency_hz * TIMES_S) + noise


def test_the_signals_as_they_are_get_their_own_names(signal):
    assert [diagnose(signal(label)).verdict for label in CWRU] == list(CWRU)
    assert diagnose(signal("healthy")).severity == "none"
    assert diagnose(signal("outer")).severity in ("developed", "severe")


@pytest.mark.parametrize(
    "mistake",
    [{"rpm": 1620}, {"rpm": 1200}, {"rpm": 2960}, {"bearing": "6204"}],
    ids=str,
)
def test_a_plain_fault_that_is_described_wrongly_still_alarms(signal, mistake):
    found = diagnose(signal("outer"), **mistake)
    assert found.severity in ("developed", "severe")
    assert found.measured_rpm is None or found.measured_rpm == pytest.approx(1796, rel=0.01)


def test_unexplained_impacts_come_with_the_speed_and_the_order_that_would_explain_them(signal):
    found = diagnose(signal("outer"), bearing="6204")
    assert (found.verdict, found.severity) in {("unknown", "developed"), ("unknown", "severe")}
    rpm, order = re.search(r"outer race at (\d+) rpm.* BPFI is ([\d.]+)", found.evidence).groups()
    assert (float(rpm), float(order)) == pytest.approx((1796 * 3.585 / 3.081, 3.585), rel=0.015)


@pytest.mark.parametrize("bearing", [None, "6005", "6305", "6010"])
@pytest.mark.parametrize("label", CWRU)
def test_race_faults_are_named_without_the_bearings_geometry(signal, label, bearing):
    found = diagnose(signal(label), bearing=bearing)
    assert found.verdict == label
    assert ("geometry is estimated" in found.evidence) == bool(bearing)


@pytest.mark.parametrize("noise_share", [0, 0.1])
def test_a_slow_sensor_gets_no_verdict_whatever_the_files_rate(signal, noise_share):
    slow = soxr.resample(soxr.resample(signal("outer"), RATE_HZ, 1000), 1000, 48_000)
    slow += np.random.default_rng(0).normal(0, noise_share * slow.std(), len(slow))
    found = diagnose(slow, rate_hz=48_000)
    assert found.verdict == "no-verdict"
    assert "2 kHz" in found.reason


def with_changing_speed(samples, speed_at):
    """`speed_at` gives the speed's factor from the time in seconds, which is 0 at the middle."""
    fine = soxr.resample(samples[:38_400], RATE_HZ, 48_000)
    times_s = np.arange(int(len(fine) * 0.98)) / 48_000
    return np.interp(np.cumsum(speed_at(times_s - times_s[-1] / 2)), np.arange(len(fine)), fine)


def test_a_steep_ramp_does_not_hide_a_fault(signal):
    ramp = with_changing_speed(signal("inner"), lambda time_s: 1 + 0.1 * time_s / 1.6)
    assert diagnose(ramp, rate_hz=48_000).verdict in ("inner", "no-verdict")


@pytest.mark.parametrize("label", ["inner", "outer"])
@pytest.mark.parametrize(
    "speed_at", [lambda s: 1 + 0.02 * s, lambda s: 1 + 0.02 * np.sin(np.pi * s)], ids=["drift", "wobble"]
)
def test_a_speed_that_changes_by_a_few_percent_is_followed(signal, label, speed_at):
    assert diagnose(with_changing_speed(signal(label), speed_at), rate_hz=48_000).verdict == label


def test_a_stopped_machine_beside_a_running_one_is_stopped():
    assert diagnose(tone(24.7, 0.002)).verdict == "stopped"


@pytest.mark.parametrize("unit", ["g", None])
@pytest.mark.parametrize(
    "one_tone", [(4000, 0.03), (50.4, 0.1), (1000, 1, 0), (29.93, 0.1), (107.3, 1)], ids=str
)
def test_one_tone_is_no_bearing(one_tone, unit):
    assert diagnose(tone(*one_tone), unit=unit).verdict in ("no-verdict", "stopped")


@pytest.mark.parametrize("ending", ["clipped", "dead"])
def test_a_recording_that_ends_with_a_failed_sensor_is_not_healthy(signal, ending):
    good, outer = signal("healthy"), np.tile(signal("outer"), 2)[:76_800]
    end = np.clip(outer * 2.7 / outer.std(), -4, 4) if ending == "clipped" else 0 * outer
    assert diagnose(np.r_[good, good, end]).verdict != "healthy"


def rows_of(data_dir, dataset, label):
    rows = [row for row in read_manifest(data_dir / "more") if (row.dataset, row.label) == (dataset, label)]
    assert rows
    return rows


def diagnose_row(row, **given):
    return tinybearing.diagnose(row.read(), **given)


@pytest.mark.parametrize(("dataset", "label"), [("mfpt", "outer"), ("mfpt", "inner"), ("xjtu", "outer")])
def test_real_faults_with_little_slip_or_far_gone_are_named_and_alarm(data_dir, dataset, label):
    said = [diagnose_row(row) for row in rows_of(data_dir, dataset, label)]
    assert {one.verdict for one in said} == {label}
    assert sum(one.severity in ("developed", "severe") for one in said) >= 0.95 * len(said)


def test_quiet_good_machines_are_healthy(data_dir):
    assert {diagnose_row(row).verdict for row in rows_of(data_dir, "paderborn", "healthy")} == {"healthy"}


def test_a_gearbox_with_good_bearings_raises_no_alarm(data_dir):
    assert {diagnose_row(row).severity for row in rows_of(data_dir, "phm09", "healthy")} <= {
        "none",
        "suspected",
    }


def test_imbalance_against_a_balanced_baseline_is_no_bearing_fault(data_dir):
    rows = {row.path.name: row for row in read_manifest(data_dir)}
    heavy, balanced = (rows[f"3000_GoB_GS_{load}_WA_00lb_y.npy"] for load in ("HImL", "BaLo"))
    found = diagnose_row(heavy, baseline=balanced.read())
    assert found.baseline_used
    assert found.verdict == "healthy"


@pytest.mark.parametrize("label", CWRU)
def test_the_first_releases_default_model_still_gives_its_verdicts(signal, label):
    found = diagnose(signal(label), model=Path(__file__).parent / "samples" / "orders-model-format-1.onnx")
    assert found.verdict == label
    assert (found.severity in ("developed", "severe")) == (label != "healthy")
