"""Holds the integer S-transform to the paper's equation, evaluated in floats in the time domain."""

import numpy as np
import pytest

from tests.core.signals import FULL_SCALE, bearing, impulse, noise, ratio_db, to_int16, tone
from tinybearing.datasets.manifest import read_manifest
from tinybearing.dsp.s_transform import log_image, plan_image
from tinybearing.machine import Machine
from tinybearing.recordings import windows
from tinybearing.views.image import IMAGE, IMAGE_128, STEPS_PER_OCTAVE

REQUIRED_DB = 40
# The integral is over the signal below the Nyquist frequency. Sampled this much faster, it has no aliases.
OVERSAMPLING = 2

SIGNALS = {
    "noise": noise,
    "outer": lambda count: bearing("outer", count),
    "healthy": lambda count: bearing("healthy", count),
    "impulse": lambda count: impulse(count, 1000),
    "impacts": lambda count: (np.arange(count) % 97 == 0) * 1.0,
    "chirp": lambda count: np.sin(np.pi * np.arange(count) ** 2 / (2 * count)),
    "low tone": lambda count: tone(count, 1 / 128),
    "middle tone": lambda count: tone(count, 1 / 8),
    "high tone": lambda count: tone(count, 0.47),
}

each_view = pytest.mark.parametrize("view", [IMAGE, IMAGE_128], ids=lambda view: view.name)


def float_image(samples, side):
    """S(tau, f) = integral of x(t) |f| / sqrt(2 pi) exp(-(tau - t)^2 f^2 / 2) exp(-i 2 pi f t) dt."""
    below_nyquist = np.fft.rfft(samples - samples.mean())[:-1]
    x = OVERSAMPLING * np.fft.irfft(below_nyquist, OVERSAMPLING * len(samples))
    t = np.arange(len(x)) / OVERSAMPLING
    lag = np.minimum(t, len(samples) - t)
    rows = []
    for f in (np.arange(side) + 0.5) / (2 * side):
        window = f / np.sqrt(2 * np.pi) * np.exp(-(lag**2) * f**2 / 2)
        shifted = x * np.exp(-2j * np.pi * f * t)
        magnitude = np.abs(np.fft.ifft(np.fft.fft(shifted) * np.fft.fft(window))) / OVERSAMPLING
        rows.append(((magnitude + np.roll(magnitude, -1)) / 2).reshape(side, -1).mean(axis=1))
    return np.array(rows)


def integer_image(view, samples):
    spectrum = view.spectrum(samples)
    logs_q8 = log_image(spectrum, plan_image(view.shape[0], spectrum.size))
    return 2.0 ** (logs_q8 / 256 + spectrum.exponent) / spectrum.size


def features(view, samples):
    return view.features(view.spectrum(samples), Machine()).values[..., 0].astype(int)


@each_view
@pytest.mark.parametrize("peak", [FULL_SCALE, FULL_SCALE / 1000], ids=["loud", "60 dB quieter"])
@pytest.mark.parametrize("name", SIGNALS)
def test_the_image_is_the_papers(view, peak, name):
    samples = to_int16(SIGNALS[name](view.window_samples), peak)
    assert ratio_db(integer_image(view, samples), float_image(samples, view.shape[0])) > REQUIRED_DB


@each_view
def test_the_image_is_the_papers_on_real_rigs(view, data_dir):
    entries = read_manifest(data_dir / "manifest.csv")
    for entry in {entry.dataset: entry for entry in entries}.values():
        samples = next(iter(windows(entry.read(), view))).samples
        truth = float_image(np.pad(samples, (0, view.window_samples - len(samples))), view.shape[0])
        assert ratio_db(integer_image(view, samples), truth) > REQUIRED_DB, entry.dataset


@each_view
def test_the_worst_signal_known_is_a_lone_impulse_beside_a_columns_edge(view):
    samples = to_int16(impulse(view.window_samples, 1021))
    assert ratio_db(integer_image(view, samples), float_image(samples, view.shape[0])) > 36


def test_rows_far_under_a_tone_stay_true():
    samples = to_int16(tone(8192, 1 / 32) + 0.002 * noise(8192))
    truth = float_image(samples, 64)
    assert truth[16:].max() < truth.max() / 300
    assert ratio_db(integer_image(IMAGE, samples)[16:], truth[16:]) > REQUIRED_DB


@each_view
def test_features_are_the_images_logarithm(view):
    samples = to_int16(bearing("inner", view.window_samples))
    truth = float_image(samples, view.shape[0])
    expected = np.maximum(127 + STEPS_PER_OCTAVE * np.log2(truth / truth.max()), -128)
    assert np.sqrt(np.mean((features(view, samples) - expected) ** 2)) < 1


@each_view
def test_gain_and_offset_leave_the_features_alone(view):
    samples = to_int16(bearing("outer", view.window_samples), peak=500)
    changed = features(view, samples * np.int16(37) - np.int16(9000))
    assert np.sqrt(np.mean((changed - features(view, samples)) ** 2)) < 0.5


def test_silence_is_dark():
    assert (features(IMAGE, np.full(8192, -5, np.int16)) == -128).all()
