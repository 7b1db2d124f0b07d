"""Holds the whitened voices of the `orders` view, and their spectra, to floats."""

import numpy as np
import pytest

from tests.core.signals import extreme_windows, noise, ratio_db, to_int16, tone
from tinybearing.dsp import fft_q15, radix4, whitening
from tinybearing.dsp.voice import GAUSSIAN_STEP_BITS, GAUSSIAN_STEPS_PER_SIGMA, magnitude, weighted_envelope
from tinybearing.views.orders import ORDERS
from tinybearing.views.orders.spectra import VOICES

COUNT = ORDERS.window_samples

each_voice = pytest.mark.parametrize("voice", VOICES, ids=lambda voice: str(voice.centre_bin))


def as_complex(values):
    return values[0] + 1j * values[1]


def float_envelope(samples, voice):
    fade = np.sin(np.pi / 2 * (np.arange(ORDERS.taper_samples) + 0.5) / ORDERS.taper_samples) ** 2
    taper = np.concatenate([fade, np.ones(COUNT - 2 * len(fade)), fade[::-1]])
    bins = np.fft.rfft((samples - samples.mean()) * taper)[voice.band]
    sigmas = (np.arange(COUNT)[voice.band] - voice.centre_bin) * voice.step
    sigmas = sigmas / (GAUSSIAN_STEPS_PER_SIGMA << GAUSSIAN_STEP_BITS)
    return np.abs(np.fft.ifft(np.exp(1j * np.angle(bins) - sigmas**2 / 2), voice.points))


def integer_envelope(samples, voice):
    return weighted_envelope(
        whitening.whiten(ORDERS.spectrum(samples).bins)[:, voice.band], voice.white_weights
    )


@each_voice
@pytest.mark.parametrize("tone_hz", [29.9, 1437.3, 4410.0])
def test_a_voice_stays_true_beside_a_strong_tone(voice, tone_hz):
    bursts = noise(COUNT) * (1 + tone(COUNT, 0.0105)) / 100
    samples = to_int16(tone(COUNT, tone_hz / ORDERS.sample_rate_hz) + bursts)
    bins = np.abs(np.fft.rfft(samples))
    assert np.median(bins[voice.band]) < bins.max() * 10 ** (-64 / 20)
    envelope, truth = integer_envelope(samples, voice), float_envelope(samples, voice)
    assert ratio_db(envelope / envelope.mean(), truth / truth.mean()) > 35


@each_voice
@pytest.mark.parametrize("signal", ["rail to rail impulse", "one count", "square", "nyquist"])
def test_no_voice_outgrows_16_bits(voice, signal):
    """Whitened, an impulse puts all of a voice's energy into one instant."""
    envelope = integer_envelope(extreme_windows(COUNT)[signal], voice)
    assert envelope.min() >= 0
    assert np.linalg.norm(envelope.astype(float)) < 2**15


def test_whitening_keeps_the_phase_and_drops_the_size():
    spectrum = ORDERS.spectrum(to_int16(np.cumsum(noise(COUNT))))
    white, bins = as_complex(whitening.whiten(spectrum.bins))[1:], as_complex(spectrum.bins)[1:]
    assert np.abs(np.abs(white) / whitening.UNIT - 1).max() < whitening.UNIT_TOLERANCE
    assert np.abs(np.angle(white / bins)).max() < 1e-3


def test_the_polygon_is_close_to_the_circle_and_unbiased():
    circle = 30_000 * np.exp(2j * np.pi * np.arange(3600) / 3600)
    errors = magnitude(np.rint([circle.real, circle.imag]).astype(np.int32)) / 30_000 - 1
    assert np.abs(errors).max() < 0.006
    assert abs(errors.mean()) < 1e-4


@pytest.mark.parametrize("points", [2**bits for bits in range(5, 13)])
def test_the_16_bit_fft_is_the_dft(points):
    values = noise(2 * points).reshape(2, points)
    values *= fft_q15.NORM_LIMIT / np.linalg.norm(values) / np.sqrt(radix4.first_radix(points))
    values = values.astype(np.int32)
    truth = np.fft.fft(as_complex(values)) / 2 ** len(radix4.stage_lengths(points))
    assert ratio_db(as_complex(fft_q15.fft(values)), truth) > 46


@each_voice
@pytest.mark.parametrize("real_share", [1, 0.625])
def test_a_noise_like_envelope_keeps_its_spectrum(voice, real_share):
    envelope = integer_envelope(to_int16(noise(COUNT)), voice)
    used = envelope[: int(real_share * voice.points)]
    truth = np.fft.rfft(used - used.sum() // len(used), voice.points)[1:-1]
    halvings = 1 + len(radix4.stage_lengths(voice.points // 2))
    assert ratio_db(as_complex(fft_q15.real_fft(envelope, len(used)))[1:], truth / 2**halvings) > 35
