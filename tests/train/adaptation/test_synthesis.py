import numpy as np
import pytest
from scipy import signal as scipy_signal

from tinybearing.machine import Machine
from tinybearing.simulator import EXAMPLE_MACHINE, simulate
from tinybearing.views.orders import ORDERS
from tinybearing.views.spectrum import SPECTRUM
from tinybearing.window import SAMPLE_RATE_HZ
from tinybearing_train.adaptation.clips import Clip
from tinybearing_train.adaptation.from_scratch import AS_RECORDED
from tinybearing_train.adaptation.synthesis import (
    AugmentationRanges,
    Resynthesiser,
    measure_speed_ratio,
    recorded_segments,
)

TIME_S = np.arange(6 * SAMPLE_RATE_HZ) / SAMPLE_RATE_HZ


def test_tones_follow_the_speed_and_resonances_stay():
    rng = np.random.default_rng(0)
    ringing = scipy_signal.lfilter(
        *scipy_signal.iirpeak(3000, 8, SAMPLE_RATE_HZ), rng.standard_normal(len(TIME_S))
    )
    signal = ringing + 0.02 * np.sin(2 * np.pi * 200 * TIME_S)
    synthesiser = Resynthesiser(Clip("", "healthy", Machine.of(1200, None), signal.astype(np.float32)))
    segments = [synthesiser.draw(ORDERS, AugmentationRanges(1.8, 0, 0), rng) for _ in range(12)]
    assert (
        min(segment.machine.rpm for segment in segments)
        < 900
        < 1600
        < max(segment.machine.rpm for segment in segments)
    )
    for segment in segments:
        hz, power = scipy_signal.periodogram(segment.signal, SAMPLE_RATE_HZ)
        assert hz[power[hz < 500].argmax()] == pytest.approx(segment.machine.rpm / 6, abs=1)
        assert np.average(hz, weights=power * (abs(hz - 3000) < 1000)) == pytest.approx(3000, abs=60)


@pytest.mark.parametrize("tones_hz", [(357.3, 1036.7), (30, 60)])
def test_resynthesised_windows_leak_strong_tones_as_real_ones_do(tones_hz):
    """The second pair falls on the bins, as a shaft at 1800 rpm does."""
    rng = np.random.default_rng(0)
    tones = sum(np.sin(2 * np.pi * hz * TIME_S) for hz in tones_hz)
    noise = scipy_signal.lfilter(*scipy_signal.butter(4, 0.3), rng.standard_normal(len(TIME_S)))
    clip = Clip("", "healthy", Machine(), (tones + 0.3 * noise).astype(np.float32))
    synthesiser = Resynthesiser(clip)

    def bands(segments):
        values = [segment.features(SPECTRUM)[0].values.reshape(8, -1) for segment in segments]
        return np.mean(values, axis=(0, 2))

    resynthesised = bands(synthesiser.draw(SPECTRUM, AS_RECORDED, rng) for _ in range(60))
    assert resynthesised == pytest.approx(bands(recorded_segments(clip, SPECTRUM, 60)), abs=8)


def test_seeded_faults_get_the_shafts_true_speed():
    typed = Machine.of(EXAMPLE_MACHINE.rpm / 1.06, EXAMPLE_MACHINE.orders)
    assert measure_speed_ratio(Clip("", "healthy", typed, simulate("healthy"))) == pytest.approx(
        1.06, abs=0.005
    )
