import numpy as np
import pytest
from scipy import signal

from tests.core.signals import noise, to_int16, tone
from tinybearing.decision.measuring import measure_profile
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


def profile_of(values, rpm=1796, count=SIZE, size=SIZE):
    samples = to_int16(values[:count])
    return measure_profile(real_spectrum(samples, size), 1.0, SAMPLE_RATE_HZ, rpm * 1000)


def signs_in(*arguments, **options):
    profile = profile_of(*arguments, **options)
    return profile.tones + profile.high_tone + profile.resonance


@pytest.mark.parametrize(("count", "size"), [(SIZE, SIZE), (SAMPLE_RATE_HZ, SIZE), (2048, 2048)])
@pytest.mark.parametrize("colour", COLOURS)
def test_noise_shows_no_machine(colour, count, size):
    found = {signs_in(COLOURS[colour](noise(SIZE, seed)), count=count, size=size) for seed in range(30)}
    assert max(found) <= (size == SIZE)


def test_a_shaft_line_is_found_15_db_under_the_noise():
    assert signs_in(noise(SIZE) + 0.25 * tones(29.93)) == 1


@pytest.mark.parametrize("mains_hz", [50, 50.1, 59.9])
@pytest.mark.parametrize("rpm", [1796, 2950, 2970, 3000, 3540, 3580, 3600, 6000])
def test_hum_and_a_power_supply_are_not_a_machine(mains_hz, rpm):
    pickup = tones(mains_hz, 3 * mains_hz, 7 * mains_hz) + 0.3 * tones(3333)
    assert signs_in(noise(SIZE) + pickup, rpm) == 0


@pytest.mark.parametrize("rpm", range(300, 6001, 300))
def test_a_shaft_at_any_round_speed_is_not_hum(rpm):
    assert signs_in(noise(SIZE) + tones(rpm / 60, rpm / 30), rpm) >= 1


def test_a_two_pole_motor_is_heard_beside_the_hum():
    assert signs_in(noise(SIZE) + 3 * tones(50) + tones(2950 / 60, 2950 / 30), 2950) >= 1


def test_a_heavy_imbalance_at_mains_speed_does_not_drown_the_other_lines():
    assert signs_in(noise(SIZE) + 30 * tones(50) + tones(100), 3000) >= 1


def test_a_gear_tone_alone_is_one_sign():
    assert signs_in(noise(SIZE) + tones(2345)) == 1


def test_a_resonance_is_a_sign_in_a_window_of_any_length():
    ringing = signal.lfilter(*signal.butter(1, [0.5, 0.6], "bandpass"), noise(SIZE))
    assert signs_in(ringing, count=2048, size=2048) == 1
    assert signs_in(ringing) == 1


@pytest.mark.parametrize(("amplitude", "count"), [(30_000, SIZE), (300, SIZE), (30_000, SAMPLE_RATE_HZ)])
def test_the_profile_is_the_mean_square_whatever_the_scale_and_length(amplitude, count):
    samples = np.rint(amplitude * tones(1000.3)[:count]).astype(np.int16)
    profile = measure_profile(real_spectrum(samples, SIZE), 0.1 / amplitude, SAMPLE_RATE_HZ, 0)
    assert 2 ** (profile.level / LOG_ONE) == pytest.approx(0.1**2 / 2, rel=0.06)
    assert profile.level - max(profile.bands) < LOG_ONE // 16


@pytest.mark.parametrize("frequency_hz", [24.7, 50.4, 333.3, 1000, 4000])
@pytest.mark.parametrize("noise_db", [-10, -30, -50, -70])
def test_one_tone_is_one_sign_even_if_it_is_distorted(frequency_hz, noise_db):
    distortion = sum(tones(n * frequency_hz) / 100 for n in (2, 3) if n * frequency_hz < 5000)
    profile = profile_of(10 ** (noise_db / 20) * noise(SIZE) + tones(frequency_hz) + distortion)
    assert profile.is_pure_tone or profile.tones + profile.high_tone + profile.resonance <= 1


@pytest.mark.parametrize(("corner_hz", "is_narrow"), [(400, True), (1000, True), (1200, True), (3000, False)])
@pytest.mark.parametrize("recorder_noise", [0, 0.02])
def test_the_sensors_band_is_read_from_the_signal(corner_hz, is_narrow, recorder_noise):
    sensed = signal.sosfilt(signal.butter(8, corner_hz, fs=SAMPLE_RATE_HZ, output="sos"), noise(SIZE))
    assert profile_of(sensed + recorder_noise * noise(SIZE, 1)).is_narrow == is_narrow
