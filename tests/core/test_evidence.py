import re

import numpy as np
import pytest

from tinybearing.analysis.evidence import evidence, fault_frequencies_hz
from tinybearing.bearings import bearing_orders
from tinybearing.decision import Decision, Reason
from tinybearing.machine import Machine
from tinybearing.recordings import ReadOptions, read_recording, resampled
from tinybearing.window import Window

RATE_HZ = 10_240
MACHINE = Machine.of(1796, bearing_orders("6205"))


def text(signal, verdict, machine=MACHINE, reason=Reason.NONE):
    window = Window(np.rint(signal / (np.abs(signal).max() or 1) * 32_000).astype(np.int16), 1.0)
    return evidence(window, RATE_HZ, machine, Decision(verdict, reason=reason)).text


def noise(seed=0, length=16_384):
    return np.random.default_rng(seed).normal(size=length)


def knocks(rate_hz, length=16_384):
    since_s = np.arange(length) / RATE_HZ % (1 / rate_hz)
    return np.exp(-900 * since_s) * np.sin(2 * np.pi * 3000 * since_s) + 0.1 * noise(length=length)


def slipping_knocks(rate_hz, length=16_384):
    return noise(length=length) * np.exp(-900 * (np.arange(length) / RATE_HZ % (1 / rate_hz)))


@pytest.mark.parametrize("fault", ["outer", "inner", "ball", "cage"])
@pytest.mark.parametrize(("speed_error", "length"), [(1, 16_384), (1.06, 10_240)])
def test_the_line_is_reported_where_it_is_and_not_where_it_is_expected(fault, speed_error, length):
    expected_hz = fault_frequencies_hz(MACHINE)[fault]
    found = re.fullmatch(
        rf"([\d.]+) Hz and [2-4] harmonics, \d\d dB over the floor; {fault}.* at {expected_hz:.1f} Hz",
        text(knocks(expected_hz * speed_error, length), fault),
    )
    assert float(found[1]) == pytest.approx(expected_hz * speed_error, abs=0.2)


@pytest.mark.parametrize("seed", range(10))
def test_noise_is_never_offered_as_evidence(seed):
    assert text(noise(seed), "outer") == "no clear line in this window; outer race expected at 107.3 Hz"
    assert text(noise(seed), "healthy") == "no line at a fault frequency stands 13 dB over the floor"


def test_a_line_that_speaks_against_healthy_is_shown():
    assert "outer race expected" in text(slipping_knocks(107.3), "healthy")


def test_knocks_that_fit_neither_a_fault_nor_the_shaft_cast_doubt_on_what_was_typed():
    assert re.fullmatch(
        r"7[56]\.\d Hz and [2-4] harmonics, .* at 2\.54 times .*: check the speed and the bearing, .*",
        text(slipping_knocks(76), "healthy"),
    )
    for shaft_multiple in (1, 2):
        assert "check" not in text(slipping_knocks(shaft_multiple * 1780 / 60), "healthy")


@pytest.mark.parametrize("length", [2048, 16_384])
def test_with_no_bearing_the_strongest_line_is_given(length):
    found = re.match(
        r"strongest envelope line at ([\d.]+) Hz", text(slipping_knocks(200, length), "outer", Machine())
    )
    assert float(found[1]) == pytest.approx(200, abs=5)


def test_a_window_that_was_not_judged_gives_its_reason():
    assert text(np.zeros(16_384), "sensor-fault", reason=Reason.FLAT) == Reason.FLAT.text


def test_a_real_outer_race_fault_shows_its_line(data_dir):
    recording = read_recording(data_dir / "originals/cwru/130.mat", ReadOptions(12_000, "X130_DE_time"))
    assert re.match(r"107\.\d Hz and 4 harmonics", text(resampled(recording, RATE_HZ)[:16_384], "outer"))
