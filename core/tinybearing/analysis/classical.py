"""The textbook method that a model has to beat: a comb of fault harmonics on the envelope spectrum."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from tinybearing.decision.verdict import HEALTHY
from tinybearing.machine import Machine
from tinybearing.recordings import Recording, windows
from tinybearing.views.view import View
from tinybearing.window import SAMPLE_RATE_HZ

# Round figures: a band above the shaft's tones, 3% of slip, and lines 12 dB over the floor.
ANALYSED_S = 5
RESONANCE_BAND_HZ = (2000, 4800)
FLOOR_BINS = 101
HARMONICS = np.arange(1, 4)
SLIPS = np.linspace(0.97, 1.03, 121)
ALARM_RATIO = 4.0
_FEWEST_POINTS = 16_384


def classical_verdict(recording: Recording, machine: Machine, view: View) -> str:
    """Names the fault whose first three harmonics stand, on average, four times over the floor."""
    opening = replace(view, sample_rate_hz=SAMPLE_RATE_HZ, window_samples=ANALYSED_S * SAMPLE_RATE_HZ)
    samples = next(windows(recording, opening)).samples.astype(np.float64)
    frequencies_hz, prominence = _envelope_prominence(samples)
    orders = machine.orders
    strengths = {}
    for fault, order in {"outer": orders.bpfo, "inner": orders.bpfi, "ball": 2 * orders.bsf}.items():
        teeth = np.rint(np.outer(SLIPS, HARMONICS) * order * machine.rpm / 60 / frequencies_hz[1])
        strengths[fault] = prominence.take(teeth.astype(int), mode="clip").mean(axis=1).max()
    fault = max(strengths, key=strengths.__getitem__)
    return fault if strengths[fault] >= np.log(ALARM_RATIO) else HEALTHY


def _envelope_prominence(samples: NDArray[np.float64]) -> tuple[NDArray[np.floating], NDArray[np.float64]]:
    """The log ratio of the envelope spectrum to its running median."""
    low_hz, high_hz = RESONANCE_BAND_HZ
    frequencies_hz = np.fft.fftfreq(len(samples), 1 / SAMPLE_RATE_HZ)
    in_band = (frequencies_hz >= low_hz) & (frequencies_hz <= high_hz)
    envelope = np.abs(np.fft.ifft(np.fft.fft(samples) * in_band))
    points = max(len(samples), _FEWEST_POINTS)
    tapered = (envelope - envelope.mean()) * np.hanning(len(envelope))
    amplitudes = np.log(np.abs(np.fft.rfft(tapered, points))[: points // 8] + 1e-12)
    return np.fft.rfftfreq(points, 1 / SAMPLE_RATE_HZ), amplitudes - median_filter(amplitudes, FLOOR_BINS)
