"""What a network can read: each of the device's views, and the inputs that the studies compare them with.

Only a view can be deployed. The others are computed in floating point, from the `image` view's window.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tinybearing.machine import Machine
from tinybearing.views import VIEWS
from tinybearing.views.image import IMAGE, STEPS_PER_OCTAVE
from tinybearing.views.view import Features, View
from tinybearing.window import Window

SIDE = IMAGE.shape[0]
# The time-domain input's int8 steps to the signal's RMS, so it clips at 4 times that: a chosen figure.
STEPS_PER_RMS = 32
# The customary centre frequency of the Morlet wavelet, in radians to a standard deviation of time.
MORLET_OMEGA = 6.0
# The wavelets reach this far below the Nyquist frequency, to 40 Hz: a chosen figure.
CWT_OCTAVES = 7
# Keeps the logarithm finite. It lies far below the faintest magnitude that int8 can show.
MIN_RELATIVE_MAGNITUDE = 1e-6

FloatArray = NDArray[np.float64]


@dataclass(frozen=True)
class Encoding:
    """`view` gives the window's length and sample rate, and the shape of what `features` computes."""

    view: View
    features: Callable[[Window, Machine], Features]


def _from_view(view: View) -> Encoding:
    return Encoding(view, lambda window, machine: view.features(view.spectrum(window.samples), machine))


def _comparison(name: str, transform: Callable[[FloatArray], FloatArray], channels: int = 1) -> Encoding:
    """`transform` gives features in int8 steps, before they are rounded."""
    view = replace(IMAGE, name=name, shape=(SIDE, SIDE, channels))

    def features(window: Window, _machine: Machine) -> Features:
        values = np.rint(transform(window.samples.astype(np.float64))).clip(-128, 127)
        return Features(values.astype(np.int8).reshape(view.shape))

    return Encoding(view, features)


def _time_domain(signal: FloatArray) -> FloatArray:
    """The samples folded into rows, with each half of the window as a channel."""
    return (signal * STEPS_PER_RMS / signal.std()).reshape(-1, SIDE, SIDE).transpose(1, 2, 0)


def _stft(signal: FloatArray) -> FloatArray:
    """Hann frames that overlap by three quarters, with a bin for each row of the image, and no DC."""
    length = 2 * SIDE
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(signal, length // 2, "wrap"), length)
    spectra = np.fft.rfft(frames[: len(signal) : length // 4] * np.hanning(length))
    return _log_image(np.abs(spectra).T[1:])


def _cwt(signal: FloatArray) -> FloatArray:
    """Morlet wavelets of equal energy, spaced evenly in octaves up to the Nyquist frequency."""
    centres = 0.5 * np.logspace(-CWT_OCTAVES, 0, SIDE, base=2)[:, None]
    ratios = np.fft.rfftfreq(len(signal)) / centres
    wavelets = np.exp(-0.5 * (MORLET_OMEGA * (ratios - 1)) ** 2) / np.sqrt(centres)
    return _log_image(np.abs(np.fft.ifft(np.fft.rfft(signal) * wavelets)))


def _log_image(magnitudes: FloatArray) -> FloatArray:
    """Averaged over time into columns, and put on the `image` view's logarithmic scale."""
    cells = magnitudes[:, : magnitudes.shape[1] // SIDE * SIDE].reshape(SIDE, SIDE, -1).mean(axis=2)
    return 127 + STEPS_PER_OCTAVE * np.log2(np.maximum(cells / cells.max(), MIN_RELATIVE_MAGNITUDE))


ENCODINGS: dict[str, Encoding] = {
    **{name: _from_view(view) for name, view in VIEWS.items()},
    "time": _comparison("time", _time_domain, channels=IMAGE.window_samples // SIDE**2),
    "stft": _comparison("stft", _stft),
    "cwt": _comparison("cwt", _cwt),
}
