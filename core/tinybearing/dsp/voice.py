"""One voice of the S-transform: a Gaussian band of the spectrum, back in time, as a magnitude.

A voice is band-limited, so an inverse FFT as short as its band samples it exactly.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tinybearing.dsp import fft_q15, radix4, whitening

# Bands start and end on multiples of this many bins.
BLOCK_BINS = 16
# Beyond this many standard deviations a weight is under -62 dB, and a band may end.
REACH_SIGMAS = 3.8

GAUSSIAN_STEPS_PER_SIGMA = 256
GAUSSIAN_STEP_BITS = 16
GAUSSIAN_INDEX_BITS = 11
_SIGMAS = (np.arange(1 << GAUSSIAN_INDEX_BITS) + 0.5) / GAUSSIAN_STEPS_PER_SIGMA
GAUSSIAN = np.maximum(radix4.to_q15(np.exp(-0.5 * _SIGMAS**2)), 1)

# A 24-sided polygon stands in for the circle, within 0.6% and with no bias. Row 0 projects a value's
# (larger, smaller) part onto the first side in Q15, and each later row is the change at the next corner.
_SIDE_ANGLES = np.radians([7.5, 22.5, 37.5])
_SIDES = np.stack([np.cos(_SIDE_ANGLES), np.sin(_SIDE_ANGLES)], axis=1) / np.sinc(1 / 24)
POLYGON = np.diff(radix4.to_q15(_SIDES), axis=0, prepend=np.int32(0))


@dataclass(frozen=True)
class Voice:
    """Bins `first_bin` to `first_bin + bin_count - 1`, to be sampled at `points` instants of the window.

    `step` is how far one bin moves along `GAUSSIAN`, with `GAUSSIAN_STEP_BITS` of fraction.
    """

    centre_bin: int
    step: int
    first_bin: int
    bin_count: int
    points: int

    @classmethod
    def of(cls, centre_bin: int, sigma_bins: float, points: int, spectrum_bins: int) -> "Voice":
        """The band reaches as far as the Gaussian, the spectrum and `points` allow."""
        if points.bit_count() != 1 or not fft_q15.MIN_POINTS <= points <= fft_q15.MAX_POINTS:
            raise ValueError(f"a voice cannot have {points} points")
        first, end = band_edges(centre_bin, sigma_bins, spectrum_bins)
        while end - first > points:
            if centre_bin - first > end - centre_bin:
                first += BLOCK_BINS
            else:
                end -= BLOCK_BINS
        step = round(GAUSSIAN_STEPS_PER_SIGMA * 2**GAUSSIAN_STEP_BITS / sigma_bins)
        return cls(centre_bin, step, first, end - first, points)

    @property
    def band(self) -> slice:
        return slice(self.first_bin, self.first_bin + self.bin_count)

    @cached_property
    def weights(self) -> NDArray[np.int32]:
        """The Gaussian over the band, in Q15."""
        distance = np.abs(np.arange(self.band.start, self.band.stop) - self.centre_bin)
        return GAUSSIAN.take((distance * self.step) >> GAUSSIAN_STEP_BITS, mode="clip")

    @cached_property
    def white_weights(self) -> NDArray[np.int32]:
        """The Gaussian in Q16, as large as it can be with no whitened spectrum overflowing the FFT."""
        largest_bin = whitening.UNIT * (1 + whitening.UNIT_TOLERANCE)
        energy = int(np.square(self.weights, dtype=np.int64).sum()) * radix4.first_radix(self.points)
        gain = min(1.0, fft_q15.NORM_LIMIT * 2**16 / (largest_bin * math.sqrt(energy)))
        return np.rint(self.weights * gain).astype(np.int32)

    @property
    def interleaved_white_weights(self) -> NDArray[np.int16]:
        """As the C twin reads them: one for each point, taking the four quarters in turn."""
        padded = np.pad(self.white_weights, (0, self.points - self.bin_count))
        return padded.reshape(4, -1).T.astype(np.int16).ravel()


def band_edges(centre_bin: int, sigma_bins: float, spectrum_bins: int) -> tuple[int, int]:
    """The first bin that a Gaussian reaches, and the one after its last."""
    reach = REACH_SIGMAS * sigma_bins
    first = math.floor((centre_bin - reach) / BLOCK_BINS) * BLOCK_BINS
    end = math.ceil((centre_bin + reach) / BLOCK_BINS) * BLOCK_BINS
    return max(first, 0), min(end, spectrum_bins)


def weighted_envelope(band: NDArray[np.integer], weights: NDArray[np.int32]) -> NDArray[np.int16]:
    """The envelope of 2 x n bins of 16 bits, each times its weight in Q16."""
    return envelope((band * weights + (1 << 15)) >> 16)


def envelope(band: NDArray[np.int32]) -> NDArray[np.int16]:
    """The magnitude of a weighted band's inverse FFT, at the scale and within the limit of `fft_q15.fft`."""
    # Swapping the parts turns a forward transform into an inverse one, but for the phase.
    return magnitude(fft_q15.fft(band[::-1]))


def magnitude(values: NDArray[np.int32]) -> NDArray[np.int16]:
    parts = np.abs(values)
    larger, smaller = np.maximum(parts[0], parts[1]), np.minimum(parts[0], parts[1])
    side, corner, last_corner = (larger * weights[0] + smaller * weights[1] for weights in POLYGON)
    return ((side + np.maximum(corner + np.maximum(last_corner, 0), 0)) >> 15).astype(np.int16)
