import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, signal, stats

from tinybearing.levels import Levels, measure_levels, overall, zone
from tinybearing.machine import MachineClass
from tinybearing.simulator import EXAMPLE_MACHINE, simulate
from tinybearing.views import VIEWS
from tinybearing.window import SAMPLE_RATE_HZ, Window, WindowFlags, scaled

SIZE = 16_384
TIMES = np.arange(5 * SIZE) / SAMPLE_RATE_HZ
MM_S2_PER_G = 9806.65


def tone(frequency_hz, amplitude_g=1.0):
    return amplitude_g * np.sin(2 * np.pi * frequency_hz * TIMES + 1)


def levels_of(signal_g, flags=WindowFlags.SCALE_IS_G, view=VIEWS["orders"]):
    scale = float(np.float32(np.abs(signal_g).max() / 30_000))
    window = Window(np.rint(signal_g / scale).astype(np.int16), scale, flags)
    return measure_levels(window, view.spectrum(window.samples), view)


def scipy_velocity_mm_s(signal_g):
    band = signal.butter(16, [10, 1000], "bandpass", fs=SAMPLE_RATE_HZ, output="sos")
    velocity = integrate.cumulative_simpson(signal_g - signal_g.mean(), dx=1 / SAMPLE_RATE_HZ, initial=0)
    return signal.sosfiltfilt(band, velocity * MM_S2_PER_G)


SIGNALS = {
    "a low tone": tone(14.7),
    "a shaft tone of 2 mg on gravity": 1 + tone(29.93, 0.002),
    "a tone near the top": tone(871),
    "a weak tone under a loud high one": tone(49.3, 0.02) + tone(3000.3, 5),
    "white noise": np.random.default_rng(0).normal(0, 0.3, len(TIMES)) + tone(33.3, 0.1),
    "an outer-race fault": simulate("outer", EXAMPLE_MACHINE, 8, seed=0).astype(np.float64),
}


@pytest.mark.parametrize("count", [SIZE, SAMPLE_RATE_HZ])
@pytest.mark.parametrize("name", SIGNALS)
def test_levels_are_within_five_percent_of_scipy(name, count):
    middle = slice(2 * SIZE, 2 * SIZE + count)
    signal_g = SIGNALS[name][middle]
    centred = signal_g - signal_g.mean()
    assert levels_of(signal_g).by_name() == pytest.approx(
        {
            "velocity_rms_mm_s": scipy_velocity_mm_s(SIGNALS[name])[middle].std(),
            "acceleration_rms_g": centred.std(),
            "acceleration_peak_g": np.abs(centred).max(),
            "crest_factor": np.abs(centred).max() / centred.std(),
            "kurtosis": stats.kurtosis(centred, fisher=False),
        },
        rel=0.05,
    )


@pytest.mark.parametrize("view_name", ["image", "spectrum"])
@pytest.mark.parametrize("name", [name for name in SIGNALS if name not in ("a low tone", "white noise")])
def test_short_windows_give_velocity_within_five_percent_away_from_the_10_hz_edge(name, view_name):
    view, middle = VIEWS[view_name], slice(SIZE, 4 * SIZE)
    levels = overall(
        [levels_of(part, view=view) for part in SIGNALS[name][middle].reshape(-1, view.window_samples)]
    )
    assert levels.velocity_rms_mm_s == pytest.approx(
        scipy_velocity_mm_s(SIGNALS[name])[middle].std(), rel=0.05
    )


def test_one_impulse_has_the_largest_kurtosis():
    impulse = np.zeros(SIZE)
    impulse[100] = 1
    assert levels_of(impulse).kurtosis == pytest.approx(SIZE, rel=0.01)


def test_an_unknown_unit_gives_shape_but_no_level():
    levels = levels_of(tone(100)[:SIZE], flags=WindowFlags.NONE)
    assert (levels.velocity_rms_mm_s, levels.acceleration_rms_g, levels.acceleration_peak_g) == (None,) * 3
    assert levels.crest_factor == pytest.approx(2**0.5, rel=0.01)
    assert zone(levels, MachineClass.MEDIUM_RIGID) is None


@pytest.mark.parametrize(
    ("machine_class", "zones"),
    [
        (MachineClass.MEDIUM_RIGID, "ABCDDD"),
        (MachineClass.MEDIUM_FLEXIBLE, "AABCDD"),
        (MachineClass.LARGE_RIGID, "AABCDD"),
        (MachineClass.LARGE_FLEXIBLE, "AAABCD"),
    ],
)
def test_zones(machine_class, zones):
    velocities_um_s = (1000, 2000, 3000, 5000, 8000, 12_000)
    assert "".join(zone(Levels(um_s, in_g=True), machine_class) for um_s in velocities_um_s) == zones


@given(st.integers(0, 2**56), st.integers(-30, 10), st.floats(2.0**-60, 2.0**20, width=32))
def test_integer_scaling_is_the_float_product(value, exponent, scale):
    assert scaled(value, exponent, scale) == pytest.approx(
        min(value * 2.0**exponent * scale, 2**32 - 1), abs=1
    )
