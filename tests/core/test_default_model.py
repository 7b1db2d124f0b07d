"""What the orders view and the default model promise, on simulated machines."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tinybearing.analysis.diagnosis import judge_recording
from tinybearing.machine import FaultOrders, Machine
from tinybearing.model import load_model
from tinybearing.recordings import recording_from_array, windows
from tinybearing.simulator import EXAMPLE_MACHINE, LABELS, background, simulate
from tinybearing.simulator.rig import Rig
from tinybearing.views.orders import ORDERS
from tinybearing.window import SAMPLE_RATE_HZ

BEARING_6205 = EXAMPLE_MACHINE.orders
# Its race lines lie within 2% of the third and fifth shaft harmonics.
EIGHT_BALLS = FaultOrders(bpfo=3.0531, bpfi=4.9469, bsf=1.9938, ftf=0.3816)
MODEL = load_model("default")


def verdict(signal, machine):
    return judge_recording(MODEL, recording_from_array(signal, SAMPLE_RATE_HZ), machine).summary.verdict


def features(signal, machine):
    window = next(windows(recording_from_array(signal, SAMPLE_RATE_HZ), ORDERS))
    return ORDERS.features(ORDERS.spectrum(window.samples), machine)


def verdicts(label, machine, typed=None, seconds=5.0, seeds=6):
    signals = (simulate(label, machine, seconds, seed) for seed in range(seeds))
    return Counter(verdict(signal, typed or machine) for signal in signals)


@pytest.mark.parametrize("label", LABELS)
def test_each_label_is_named(label):
    assert verdicts(label, EXAMPLE_MACHINE)[label] >= 5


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
    assert found.shaft_millirpm / 1000 == pytest.approx(rpm, rel=0.01)


@settings(max_examples=20)
@given(st.sampled_from(["inner", "outer", "ball"]), st.floats(-3, 3), st.floats(-50, 50))
def test_gain_and_offset_do_not_change_the_fault(label, gain_decades, offset_rms):
    signal = simulate(label, seconds=1.6).astype(np.float64)
    assert verdict((signal + offset_rms * signal.std()) * 10**gain_decades, EXAMPLE_MACHINE) == label


@pytest.mark.parametrize("label", ["inner", "outer"])
def test_a_fault_is_told_from_the_shaft_harmonic_beside_it(label):
    assert verdicts(label, Machine.of(1790, EIGHT_BALLS))[label] >= 5


@pytest.mark.parametrize("source", background.SOURCES, ids=lambda source: source.__name__)
def test_a_loud_healthy_machine_raises_no_alarm(source):
    machine, found = Machine.of(1790, EIGHT_BALLS), Counter()
    for seed in range(12):
        rig = Rig.start(np.random.default_rng(seed), machine.rpm / 60, 5 * SAMPLE_RATE_HZ)
        signal = background.noise_floor(rig) + background.imbalance(rig) + 1.5 * source(rig)
        found[verdict(0.05 * signal, machine)] += 1
    assert found["healthy"] >= 10, found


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
