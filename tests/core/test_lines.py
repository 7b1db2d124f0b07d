import numpy as np
import pytest
from scipy import signal
from tinybearing.decision.lines import Lines, find_lines
from tinybearing.decision.profile import measure_profile

from tests.core.signals import noise, to_int16, tone
from tinybearing.decision.thresholds import LOG_ONE
from tinybearing.dsp.spectrum import real_spectrum
from tinybearing.window import SAMPLE_RATE_HZ

SIZE = 16_384
COLOURS = {
    "white": lambda white: white,
    "brown": np.cumsum,
    "low-passed": lambda white: signal.lfilter(*signal.butter(8, 0.2), white),
    "a few counts": lambda white: np.rint(white / 2),
}


def tones(*frequencies_hz):
    return sum(tone(SIZE, frequency_hz / SAMPLE_RATE_HZ) for frequency_hz in frequencies_hz)


def lines_in(values, rpm=1796, count=SIZE, size=SIZE):
    samples = to_int16(values[:count])
    return find_lines(real_spectrum(samples, size), SAMPLE_RATE_HZ, rpm * 1000)


@pytest.mark.parametrize(("count", "size"), [(SIZE, SIZE), (SAMPLE_RATE_HZ, SIZE), (2048, 2048)])
@pytest.mark.parametrize("colour", COLOURS)
def test_noise_has_no_lines(colour, count, size):
    found = {lines_in(COLOURS[colour](noise(SIZE, seed)), count=count, size=size) for seed in range(30)}
    assert found == {Lines.NONE}


def test_a_shaft_line_is_found_15_db_under_the_noise():
    assert lines_in(noise(SIZE) + 0.25 * tones(29.93)) == Lines.MECHANICAL


@pytest.mark.parametrize("mains_hz", [50, 50.1, 59.9])
@pytest.mark.parametrize("rpm", [1796, 2950, 2970, 3000, 3540, 3580, 3600, 6000])
def test_hum_and_a_power_supply_are_not_a_machine(mains_hz, rpm):
    pickup = tones(mains_hz, 3 * mains_hz, 7 * mains_hz) + 0.3 * tones(3333)
    assert lines_in(noise(SIZE) + pickup, rpm) == Lines.HUM


@pytest.mark.parametrize("rpm", range(300, 6001, 300))
def test_a_shaft_at_any_round_speed_is_not_hum(rpm):
    assert lines_in(noise(SIZE) + tones(rpm / 60, rpm / 30), rpm) == Lines.MECHANICAL


def test_a_two_pole_motor_is_heard_beside_the_hum():
    assert lines_in(noise(SIZE) + 3 * tones(50) + tones(2950 / 60, 2950 / 30), 2950) == Lines.MECHANICAL


def test_a_heavy_imbalance_at_mains_speed_does_not_drown_the_other_lines():
    assert lines_in(noise(SIZE) + 30 * tones(50) + tones(100), 3000) == Lines.MECHANICAL


def test_a_gear_tone_alone_is_a_high_line():
    assert lines_in(noise(SIZE) + tones(2345)) == Lines.HIGH


def test_a_resonance_counts_only_where_the_window_is_too_short_for_lines():
    ringing = signal.lfilter(*signal.butter(1, [0.5, 0.6], "bandpass"), noise(SIZE))
    assert lines_in(ringing, count=2048, size=2048) == Lines.MECHANICAL
    assert lines_in(ringing) == Lines.NONE


@pytest.mark.parametrize(("amplitude", "count"), [(30_000, SIZE), (300, SIZE), (30_000, SAMPLE_RATE_HZ)])
def test_the_profile_is_the_mean_square_whatever_the_scale_and_length(amplitude, count):
    samples = np.rint(amplitude * tones(1000.3)[:count]).astype(np.int16)
    profile = measure_profile(real_spectrum(samples, SIZE), scale=0.1 / amplitude)
    assert 2 ** (profile.level / LOG_ONE) == pytest.approx(0.1**2 / 2, rel=0.06)
    assert profile.level - max(profile.bands) < LOG_ONE // 16
