"""What the combs view and the default model promise, on simulated machines."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tinybearing.analysis.diagnosis import judge_recording
from tinybearing.decision import Severity
from tinybearing.machine import FaultOrders, Machine
from tinybearing.model import load_model
from tinybearing.recordings import recording_from_array, windows
from tinybearing.simulator import EXAMPLE_MACHINE, LABELS, background, simulate
from tinybearing.simulator.rig import Rig
from tinybearing.views.combs import COMBS
from tinybearing.window import SAMPLE_RATE_HZ

BEARING_6205 = EXAMPLE_MACHINE.orders
# Its race lines lie within 2% of the third and fifth shaft harmonics.
EIGHT_BALLS = FaultOrders(bpfo=3.0531, bpfi=4.9469, bsf=1.9938, ftf=0.3816)
MODEL = load_model("default")


def verdict(signal, machine):
    return judge_recording(MODEL, recording_from_array(signal, SAMPLE_RATE_HZ), machine).summary.verdict


def features(signal, machine):
    window = next(windows(recording_from_array(signal, SAMPLE_RATE_HZ), COMBS))
    return COMBS.features(COMBS.spectrum(window.samples), machine)


def verdicts(label, machine, typed=None, seconds=5.0, seeds=6):
    signals = (simulate(label, machine, seconds, seed) for seed in range(seeds))
    return Counter(verdict(signal, typed or machine) for signal in signals)


@pytest.mark.parametrize("label", [label for label in LABELS if label != "combined"])
def test_each_label_is_named(label):
    assert verdicts(label, EXAMPLE_MACHINE)[label] >= 5


def test_two_damaged_races_are_called_combined_or_else_by_the_plainer_one():
    found = verdicts("combined", EXAMPLE_MACHINE, seeds=30)
    assert set(found) <= {"combined", "inner", "outer"} and found["combined"] >= 12


@pytest.mark.parametrize("rpm", [300, 700, 3000, 6000])
@pytest.mark.parametrize("label", ["healthy", "inner", "outer"])
def test_race_faults_are_named_over_the_whole_speed_range(label, rpm):
    assert verdicts(label, Machine.of(rpm, BEARING_6205))[label] >= 5


@pytest.mark.parametrize("label", ["healthy", "inner", "outer"])
def test_one_second_is_enough(label):
    assert verdicts(label, EXAMPLE_MACHINE, seconds=1.0)[label] >= 5


@pytest.mark.parametrize("error", [-0.08, 0.08])
@pytest.mark.parametrize("label", ["healthy", "inner", "outer"])
def test_a_wrongly_typed_speed_does_not_change_the_verdict(label, error):
    typed = Machine.of(EXAMPLE_MACHINE.rpm * (1 + error), BEARING_6205)
    assert verdicts(label, EXAMPLE_MACHINE, typed)[label] >= 5


@settings(max_examples=40)
@given(st.floats(900, 5500), st.floats(-0.08, 0.08), st.sampled_from(LABELS), st.integers(0, 99))
def test_the_true_shaft_speed_is_found(rpm, error, label, seed):
    signal = simulate(label, Machine.of(rpm, BEARING_6205), 1.6, seed)
    found = features(signal, Machine.of(rpm * (1 + error), BEARING_6205))
    assert found.signs.shaft_millirpm / 1000 == pytest.approx(rpm, rel=0.01)


@settings(max_examples=20)
@given(st.sampled_from(["inner", "outer", "ball"]), st.floats(-3, 3), st.floats(-50, 50))
def test_gain_and_offset_do_not_change_the_fault(label, gain_decades, offset_rms):
    signal = simulate(label, seconds=1.6).astype(np.float64)
    assert verdict((signal + offset_rms * signal.std()) * 10**gain_decades, EXAMPLE_MACHINE) == label


@pytest.mark.parametrize("label", ["inner", "outer"])
def test_a_fault_is_told_from_the_shaft_harmonic_beside_it(label):
    assert verdicts(label, Machine.of(1790, EIGHT_BALLS))[label] >= 5


def test_under_3_in_100_loud_healthy_machines_alarm_and_over_90_are_healthy():
    """20 machines for each source of vibration, with it louder than the noise. No source may alarm in
    over 4.
    """
    machine, alarms, verdicts = Machine.of(1790, EIGHT_BALLS), Counter(), Counter()
    for source, seed in product(background.SOURCES, range(20)):
        rig = Rig.start(np.random.default_rng(seed), machine.rpm / 60, 5 * SAMPLE_RATE_HZ)
        signal = background.noise_floor(rig) + background.imbalance(rig) + 1.5 * source(rig)
        said = judge_recording(MODEL, recording_from_array(0.05 * signal, SAMPLE_RATE_HZ), machine).summary
        alarms[source.__name__] += said.severity >= Severity.DEVELOPED
        verdicts[said.verdict] += 1
    assert alarms.total() < 0.03 * verdicts.total() and max(alarms.values()) <= 4, alarms
    assert verdicts["healthy"] > 0.9 * verdicts.total(), verdicts


@pytest.mark.parametrize(
    "machine",
    [
        Machine.of(120, BEARING_6205),
        Machine.of(9000, BEARING_6205),
        Machine.of(6000, FaultOrders(bpfo=13.9, bpfi=16.1, bsf=6.8, ftf=0.46)),
    ],
)
def test_frequencies_that_cannot_be_resolved_get_no_verdict(machine):
    assert verdict(simulate("healthy"), machine) == "no-verdict"


def test_its_tflite_is_half_the_size_that_the_paper_reports():
    assert len(MODEL.tflite) <= 25_000
