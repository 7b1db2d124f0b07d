"""The turning shaft and the ringing structure, from which every simulated source is built."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tinybearing.window import SAMPLE_RATE_HZ

Signal = NDArray[np.float32]
Turns = NDArray[np.float64]
Response = NDArray[np.complex64]

NYQUIST_HZ = SAMPLE_RATE_HZ / 2
SINC_REACH = 6


def unit_rms(signal: NDArray[np.floating]) -> Signal:
    return (signal / (signal.std() + 1e-12)).astype(np.float32)


def cosine(turns: Turns) -> Signal:
    """Whole turns are dropped first, so that the quick float32 cosine stays exact enough."""
    return np.cos((turns - np.floor(turns)).astype(np.float32) * np.float32(2 * np.pi))


@dataclass(frozen=True)
class Rig:
    """One run of one machine. Each method draws afresh from `rng`."""

    rng: np.random.Generator
    shaft_hz: float
    time_s: NDArray[np.float64]
    shaft_turns: Turns
    housing: Response

    @classmethod
    def start(cls, rng: np.random.Generator, shaft_hz: float, sample_count: int) -> "Rig":
        time_s = np.arange(sample_count) / SAMPLE_RATE_HZ
        wander_depth = log_uniform(rng, 5e-5, 8e-3)
        wander = wander_depth * cosine(rng.uniform(0.05, 1.0) * time_s + rng.random()).astype(np.float64)
        shaft_turns = np.cumsum(1 + wander - wander.mean()) * shaft_hz / SAMPLE_RATE_HZ
        return cls(rng, shaft_hz, time_s, shaft_turns, resonances(rng, sample_count, modes=7, lowest_hz=60))

    def with_changing_speed(self, share: float) -> "Rig":
        """The shaft drifts or wobbles about the same mean speed, by up to this share of it either way."""
        change = cosine(self.log_uniform(0.05, 1.5) * self.time_s + self.rng.random()).astype(np.float64)
        change -= change.mean()
        extra_turns = np.cumsum(change) * share / np.abs(change).max() * self.shaft_hz / SAMPLE_RATE_HZ
        return replace(self, shaft_turns=self.shaft_turns + extra_turns)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def log_uniform(self, low: float, high: float) -> float:
        return log_uniform(self.rng, low, high)

    def noise(self) -> Signal:
        return self.rng.standard_normal(len(self.time_s), dtype=np.float32)

    def tone(self, turns: Turns) -> Signal:
        return cosine(turns + self.rng.random())

    def load_zone(self, turns: Turns, depth: float) -> Signal:
        """Stribeck's load on a point that passes through the loaded arc once a turn.

        A tilted or oval ring is pinched in two places, and has two arcs.
        """
        pinch = self.rng.uniform(0.3, 0.9) if self.chance(0.35) else 0.0
        squeeze = (1 - pinch) * self.tone(turns) + pinch * self.tone(2 * turns)
        load = np.maximum(0, 1 - (squeeze.max() - squeeze) / (2 * self.rng.uniform(0.2, 1.2)))
        return 1 - depth + depth * load * np.sqrt(load)

    def strikes(self, turns: Turns, jitter: float, spread: float) -> Signal:
        """An impulse at each whole turn. Timing errors add up, as slip does; `spread` varies the force."""
        count = int(turns[-1] - turns[0]) + 2
        steps = 1 + jitter * self.rng.standard_normal(count)
        due = turns[0] - self.rng.random() + np.cumsum(steps)
        instants = np.interp(due[(due > turns[0]) & (due < turns[-1])], turns, np.arange(len(turns)))
        forces = np.exp(spread * self.rng.standard_normal((len(instants), 1)))
        # A strike falls between samples. Rounding it to one would add a jitter of its own.
        taps = instants.astype(np.int64)[:, None] + np.arange(1 - SINC_REACH, 1 + SINC_REACH)
        offsets = taps - instants[:, None]
        shapes = forces * np.sinc(offsets) * np.sinc(offsets / SINC_REACH)
        return np.bincount(taps.ravel() % len(turns), shapes.ravel(), len(turns)).astype(np.float32)

    def roughen(self, impulses: Signal, length_s: float) -> Signal:
        """Each impulse becomes a burst of noise, as from a spall that has spread or a part that rubs."""
        decay = np.exp(-self.time_s[: int(5 * length_s * SAMPLE_RATE_HZ) + 1] / length_s).astype(np.float32)
        size = len(impulses)
        envelope = np.fft.irfft(np.fft.rfft(impulses) * np.fft.rfft(decay, size), size)
        return (envelope * self.noise()).astype(np.float32)

    def ring(self, force: Signal) -> Signal:
        """The force as the sensor feels it, at unit RMS.

        Most forces take the housing's own path, and so stand equally far above its noise in every
        band, give or take a tilt. The rest excite a few resonances of their own.
        """
        if self.chance(0.6):
            knots_db = self.rng.normal(0, self.rng.uniform(1, 9), 6)
            tilt_db = np.interp(np.linspace(0, 5, len(self.housing)), np.arange(6), knots_db)
            return filtered(force, self.housing * np.exp(tilt_db.astype(np.float32) / np.float32(8.686)))
        return filtered(force, resonances(self.rng, len(force), modes=3, lowest_hz=400))


def filtered(force: Signal, response: Response) -> Signal:
    return unit_rms(np.fft.irfft(np.fft.rfft(force) * response, len(force)))


def resonances(rng: np.random.Generator, sample_count: int, modes: int, lowest_hz: float) -> Response:
    frequency_hz = np.fft.rfftfreq(sample_count, 1 / SAMPLE_RATE_HZ).astype(np.float32)
    response = np.zeros(len(frequency_hz), np.complex64)
    band_hz = (lowest_hz, 1.1 * NYQUIST_HZ)
    for _ in range(modes):
        ratio = frequency_hz / (log_uniform(rng, *band_hz) if rng.random() < 0.35 else rng.uniform(*band_hz))
        damping = 1j * (ratio / log_uniform(rng, 2, 35))
        gain = log_uniform(rng, 0.1, 1) * (1 if rng.random() < 0.5 else -1)
        response += gain * damping / (1 - ratio * ratio + damping)
    return response


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
