"""A shaft's speed, found in a recording that comes with none."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tinybearing
from tests.core.signals import noise
from tinybearing.analysis.speed import find_rpm
from tinybearing.machine import Machine
from tinybearing.simulator import EXAMPLE_MACHINE, simulate
from tinybearing.window import SAMPLE_RATE_HZ

TIMES_S = np.arange(4 * SAMPLE_RATE_HZ) / SAMPLE_RATE_HZ


def harmonics(rate_hz, count=5):
    return sum(np.sin(2 * np.pi * order * rate_hz * TIMES_S) / order for order in range(1, count + 1))


@settings(max_examples=25)
@given(st.floats(400, 5800).filter(lambda rpm: min(abs(rpm - 3000), abs(rpm - 3600)) > 30))
def test_a_family_of_harmonics_gives_its_speed(rpm):
    assert find_rpm(harmonics(rpm / 60) + 0.3 * noise(len(TIMES_S))) == pytest.approx(rpm, rel=0.005)


@pytest.mark.parametrize("label", ["healthy", "inner", "outer", "ball"])
@pytest.mark.parametrize("rpm", [600, 1480, 2950])
def test_a_fault_is_never_taken_for_the_shaft(label, rpm):
    machine = Machine.of(rpm, EXAMPLE_MACHINE.orders)
    found = [find_rpm(simulate(label, machine, 4, seed)) for seed in range(4)]
    assert any(found)
    assert all(one is None or one == pytest.approx(rpm, rel=0.01) for one in found)


@pytest.mark.parametrize("hum", [0, harmonics(50), harmonics(60)], ids=["noise", "50 Hz", "60 Hz"])
def test_with_no_shaft_to_see_the_speed_is_asked_for(hum):
    with pytest.raises(tinybearing.InputError, match="give `rpm`"):
        tinybearing.diagnose(noise(len(TIMES_S)) + hum, rate_hz=SAMPLE_RATE_HZ, bearing="6205")


def test_a_recording_alone_is_enough_and_says_what_it_took(caplog):
    found = tinybearing.diagnose(simulate("outer"), rate_hz=SAMPLE_RATE_HZ)
    assert (found.verdict, found.measured_rpm) == ("outer", pytest.approx(1796, rel=0.005))
    assert "rpm from its spectrum" in caplog.text
