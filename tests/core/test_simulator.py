import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import hilbert

from tinybearing.recordings import read_recording
from tinybearing.simulator import EXAMPLE_MACHINE, simulate
from tinybearing.simulator.faults import DEFECTS, Bearing
from tinybearing.simulator.rig import Rig
from tinybearing.simulator.survey import LABEL_SHARES, random_run
from tinybearing.window import SAMPLE_RATE_HZ
from tinybearing_compiler.errors import InputError

ORDERS = EXAMPLE_MACHINE.orders
SHAFT_HZ = 30.0


def strongest_envelope_order(signal, around):
    spectrum = np.abs(np.fft.rfft(np.abs(hilbert(signal))))
    orders = np.fft.rfftfreq(len(signal), 1 / SAMPLE_RATE_HZ) / SHAFT_HZ
    near = np.abs(orders / around - 1) < 0.06
    return orders[near][spectrum[near].argmax()]


@pytest.mark.parametrize(
    ("defect", "slip", "order"),
    [
        ("outer", 1.0, ORDERS.bpfo),
        ("inner", 1.0, ORDERS.bpfi),
        ("ball", 1.0, 2 * ORDERS.bsf),
        ("cage", 1.0, ORDERS.ftf),
        ("outer", 0.97, 0.97 * ORDERS.bpfo),
        ("inner", 0.97, 9 - 0.97 * ORDERS.bpfo),
    ],
)
def test_a_defect_strikes_at_its_order_and_slip_moves_it(defect, slip, order):
    rigs = (Rig.start(np.random.default_rng(seed), SHAFT_HZ, 8 * SAMPLE_RATE_HZ) for seed in range(5))
    found = [strongest_envelope_order(DEFECTS[defect](rig, Bearing(ORDERS, slip)), order) for rig in rigs]
    assert np.median(found) == pytest.approx(order, rel=0.01)


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.integers(2048, 20_000))
def test_a_random_run_is_finite_repeatable_and_a_named_fault_is_typed_within_eight_per_cent(
    seed, sample_count
):
    run = random_run(seed, sample_count)
    assert run.signal.shape == (sample_count,)
    assert np.isfinite(run.signal).all() and run.signal.std() > 0
    assert run.label in LABEL_SHARES
    assert run.label in ("healthy", "unknown") or abs(run.true_rpm / run.machine.rpm - 1) <= 0.0801
    assert np.array_equal(run.signal, random_run(seed, sample_count).signal)


def test_an_unknown_label_is_refused():
    with pytest.raises(InputError, match="choose one of healthy"):
        simulate("rusty")


def test_the_demo_recording_is_saved_but_never_over_another(tmp_path):
    command = [sys.executable, "-m", "tinybearing.simulator", "outer", tmp_path / "outer.wav"]
    subprocess.run(command, check=True)
    assert read_recording(tmp_path / "outer.wav").sample_rate_hz == SAMPLE_RATE_HZ
    assert subprocess.run(command, capture_output=True).returncode == 2
