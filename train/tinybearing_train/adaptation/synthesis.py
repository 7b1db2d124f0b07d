"""Many windows from a few seconds of signal: the same machine at other speeds, and with faults seeded in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from tinybearing.bearings import BEARINGS
from tinybearing.decision.verdict import HEALTHY, UNKNOWN
from tinybearing.machine import Machine
from tinybearing.recordings import recording_from_array, windows
from tinybearing.simulator.faults import Bearing
from tinybearing.simulator.rig import NYQUIST_HZ, Rig, Signal, log_uniform
from tinybearing.simulator.survey import LABEL_SHARES, SPREAD_DB, with_defects
from tinybearing.views.combs import COMBS
from tinybearing.views.view import Features, View
from tinybearing.window import SAMPLE_RATE_HZ
from tinybearing_train.adaptation.clips import Clip

# The spectral envelope is the log spectrum smoothed over this width, which is chosen to be narrower than a
# housing's resonance, and wider than the gaps between a shaft's harmonics.
ENVELOPE_SMOOTHING_HZ = 120
# The random gain over frequency is a line through this many evenly spaced points.
COLOUR_KNOTS = 8
# An inverse FFT's ends join up, so its strong tones would not leak over the spectrum as a real window's
# do. So this many more samples are made, and trimmed from the two ends.
MARGIN_SAMPLES = 896
# The relative standard deviation of a seeded fault's frequencies from the geometry's, as slip would give.
SLIP_STD = 0.005
# A seeded fault's shaft speed is drawn from this range where the machine's is not known.
FALLBACK_RPM_RANGE = (600, 3600)
# Where only a bearing's size is known, a seeded fault's balls fill a share of the pitch circle in this range.
BALL_FILL_RANGE = (0.55, 0.65)
# A clip's measured shaft speed is the median over this many windows: the fewest that outvote one error.
SPEED_MEASUREMENTS = 3


@dataclass(frozen=True, eq=False)
class Segment:
    """A short signal at 10,240 Hz, and the machine's speed and bearing as its user would type them."""

    signal: Signal
    machine: Machine

    def features(self, view: View) -> list[Features]:
        """One for each of the view's windows that it holds."""
        recording = recording_from_array(self.signal, SAMPLE_RATE_HZ)
        return [
            view.features(view.spectrum(window.samples), self.machine) for window in windows(recording, view)
        ]


@dataclass(frozen=True)
class AugmentationRanges:
    """How far a resynthesised segment may differ from the recording."""

    # The speed is multiplied by a log-uniform factor, from the reciprocal of this to this.
    max_speed_factor: float
    # The standard deviations of a random gain at each knot, and of a linear tilt at the band's ends.
    colour_db: float
    tilt_db: float
    # Noise with the clip's own spectral envelope is added, at up to this many times the clip's RMS. That
    # buries the signal's lines and impacts, as if they were fainter.
    max_noise_ratio: float = 0.0


class Resynthesiser:
    """A source-filter model of one clip, which gives the same machine at other speeds.

    The filter is the spectral envelope: the housing's resonances, which keep their frequencies. The source
    is the excitation that is left when that is divided out, and only it is resampled to the new speed.
    """

    def __init__(self, clip: Clip) -> None:
        self.clip = clip
        size = fft.next_fast_len(len(clip.signal), real=True)
        spectrum = fft.rfft(clip.signal - clip.signal.mean(), size)
        # The floor, near float32's precision, only keeps the logarithm of an empty bin finite.
        log_magnitude = np.log(np.abs(spectrum) + 1e-7 * np.abs(spectrum).max())
        smoothing_bins = round(len(spectrum) * ENVELOPE_SMOOTHING_HZ / NYQUIST_HZ)
        self._log_envelope = ndimage.uniform_filter1d(log_magnitude, smoothing_bins, mode="mirror")
        self._excitation = fft.irfft(spectrum * np.exp(-self._log_envelope), size)[: len(clip.signal)]
        self._excitation_rms = float(self._excitation.std())

    def draw(self, view: View, ranges: AugmentationRanges, rng: np.random.Generator) -> Segment:
        """One of the view's windows, from a random place in the clip and at a random speed."""
        available = len(self._excitation)
        output_samples = min(view.window_samples + MARGIN_SAMPLES, available)
        input_samples = min(round(output_samples * ranges.max_speed_factor ** rng.uniform(-1, 1)), available)
        start = rng.integers(available - input_samples + 1)
        white_noise = rng.standard_normal(input_samples, np.float32)
        noise = white_noise * rng.uniform(0, ranges.max_noise_ratio) * self._excitation_rms
        spectrum = fft.rfft(self._excitation[start : start + input_samples] + noise)

        # The same bins, turned back into fewer or more samples, are the same signal faster or slower.
        bins = output_samples // 2 + 1
        if len(spectrum) < bins:
            # A slower signal leaves the top of the band empty, so the bins just under it are repeated there.
            spectrum = np.concatenate([spectrum, spectrum[2 * len(spectrum) - bins :]])
        gain_db = _interpolate(rng.normal(0, ranges.colour_db, COLOUR_KNOTS), bins)
        gain_db += rng.normal(0, ranges.tilt_db) * np.linspace(-1, 1, bins)
        gain = np.exp(_interpolate(self._log_envelope, bins) + gain_db * np.log(10) / 20)
        signal = fft.irfft(spectrum[:bins] * gain.astype(np.float32), output_samples)

        first = max(output_samples - view.window_samples, 0) // 2
        speed_millirpm = round(self.clip.machine.speed_millirpm * input_samples / output_samples)
        machine = replace(self.clip.machine, speed_millirpm=speed_millirpm)
        return Segment(signal[first : first + view.window_samples], machine)


def recorded_segments(clip: Clip, view: View, max_count: int) -> Iterator[Segment]:
    """The clip's own windows, unchanged: evenly spaced, and overlapping by three quarters at most."""
    last_start = max(len(clip.signal) - view.window_samples, 0)
    count = min(max_count, 1 + 4 * last_start // view.window_samples)
    for start in np.linspace(0, last_start, count).astype(int):
        yield Segment(clip.signal[start : start + view.window_samples], clip.machine)


def measure_speed_ratio(clip: Clip) -> float:
    """The shaft's measured speed over the typed one, or 1 if it cannot be measured."""
    if not (clip.machine.speed_millirpm and clip.machine.ftf_q16) or len(clip.signal) < COMBS.min_samples:
        return 1.0
    segments = recorded_segments(clip, COMBS, SPEED_MEASUREMENTS)
    measured = [segment.features(COMBS)[0].signs.shaft_millirpm for segment in segments]
    return (
        median(millirpm / clip.machine.speed_millirpm for millirpm in measured if millirpm)
        if any(measured)
        else 1.0
    )


def faults_to_seed(count: int, labels: Sequence[str]) -> list[str]:
    """About `count` names: the faults among `labels` that the simulator makes, in its proportions."""
    shares = {
        label: share
        for label, share in LABEL_SHARES.items()
        if label in labels and label not in (HEALTHY, UNKNOWN)
    }
    return [
        label for label, share in shares.items() for _ in range(round(count * share / sum(shares.values())))
    ]


def with_seeded_fault(
    healthy: Segment, speed_ratio: float, fault: str, level_db: float, rng: np.random.Generator
) -> Segment:
    """Adds a simulated fault, `level_db` over the noise floor in the bands where it shows best.

    `speed_ratio` is from `measure_speed_ratio`, so that the fault keeps time with the real shaft.
    Where the speed or the bearing is not known, a random one is used.
    """
    machine = healthy.machine
    orders = machine.orders if machine.ftf_q16 else list(BEARINGS.values())[rng.integers(len(BEARINGS))]
    if machine.is_estimated:
        balls = round(rng.uniform(*BALL_FILL_RANGE) * np.pi / (1 - 2 * orders.ftf))
        orders = orders.with_balls(balls)
    rpm = machine.rpm * speed_ratio or log_uniform(rng, *FALLBACK_RPM_RANGE)
    rig = Rig.start(rng, rpm / 60, len(healthy.signal))
    defects = ("inner", "outer") if fault == "combined" else (fault,)
    levels_db = {name: level_db + SPREAD_DB.get(name, 0) for name in defects}
    bearing = Bearing(orders, slip=rng.normal(1, SLIP_STD))
    return Segment(with_defects(rig, bearing, healthy.signal, levels_db), machine)


def _interpolate(values: NDArray[np.floating], count: int) -> NDArray[np.float64]:
    """Linearly, to `count` evenly spaced points from the first value to the last."""
    return np.interp(np.linspace(0, len(values) - 1, count), np.arange(len(values)), values)
