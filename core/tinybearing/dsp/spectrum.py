"""A window's spectrum, in 32-bit block floating point."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from tinybearing.dsp import radix4

MIN_SIZE = 64
MAX_SIZE = 16_384
# The bins' Euclidean norm stays under 2**NORM_BITS, so the sum of two bins fits 32 bits.
NORM_BITS = 30


@dataclass(frozen=True)
class Spectrum:
    """`bins * 2**exponent` is the DFT of the samples, less their mean, padded with zeros to `size`.

    `bins` is 2 x size/2: real parts, then imaginary. Bin 0 is zero, and the Nyquist bin is left out.
    `sample_count` samples were real, and `energy` is the sum of their squares about the rounded mean,
    before any taper.
    """

    bins: NDArray[np.int32]
    exponent: int
    sample_count: int
    energy: int

    @property
    def size(self) -> int:
        return 2 * self.bins.shape[-1]


def real_spectrum(samples: NDArray[np.int16], size: int, taper_samples: int = 0) -> Spectrum:
    """`size` is a power of two from `MIN_SIZE` to `MAX_SIZE`, and at least the number of samples.

    The first and last `taper_samples` real samples fade, which keeps a strong tone out of distant bins.
    """
    count = len(samples)
    if size.bit_count() != 1 or not MIN_SIZE <= size <= MAX_SIZE or not 0 < count <= size:
        raise ValueError(f"cannot take a {size}-point spectrum of {count} samples")
    centred = np.zeros(size, np.int64)
    centred[:count] = samples
    centred[:count] -= (int(centred.sum()) + count // 2) // count
    energy = int(centred @ centred)
    fade = taper(taper_samples)[: count // 2]
    for end in centred[: len(fade)], centred[count - len(fade) : count][::-1]:
        end[:] = (end * fade + (1 << 14)) >> 15

    points = size // 2
    shift = (2 * NORM_BITS - (energy * radix4.first_radix(points)).bit_length()) // 2
    values = radix4.first_pass(np.stack([centred[0::2], centred[1::2]])) << shift
    lengths = radix4.stage_lengths(points)
    for length in lengths:
        values = _stage(values, length)
    return Spectrum(_split(values).astype(np.int32), len(lengths) - shift, count, energy)


@cache
def taper(length: int) -> NDArray[np.int32]:
    """A raised cosine that rises from 0 to 1 in Q15."""
    return radix4.to_q15(np.sin(np.linspace(0, np.pi / 2, 2 * length + 1)[1::2]) ** 2)


def twiddle_words(angles: NDArray[np.float64]) -> NDArray[np.int32]:
    """One word for each angle: its low half is the Q15 cosine, and the whole word is the Q31 sine.

    The M4 can subtract only a 32 x 32-bit product, so this saves it an instruction in each rotation.
    """
    low = radix4.to_q15(np.cos(angles)) & 0xFFFF
    return (radix4.to_q15(np.sin(angles) - low / 2**31) << 16) | low


def _cosine_and_sine(angles: NDArray[np.float64]) -> NDArray[np.int64]:
    words = twiddle_words(angles)
    return np.stack([words.astype(np.int16), words]).astype(np.int64)


@cache
def _stage_twiddles(points: int, length: int) -> NDArray[np.int64]:
    return np.tile(_cosine_and_sine(radix4.stage_angles(length)), points // (4 * length)).reshape(2, -1)


@cache
def _split_twiddles(points: int) -> NDArray[np.int64]:
    return _cosine_and_sine(radix4.split_angles(points)[1:])


def _rotate_and_halve(values: NDArray[np.int64], twiddles: NDArray[np.int64]) -> NDArray[np.int64]:
    """SMULWB, then SMMLA for the real part and SMMLS for the imaginary."""
    cosine, sine = twiddles
    rotated = (values * cosine) >> 16
    rotated[0] += (values[1] * sine) >> 32
    rotated[1] += -(values[0] * sine) >> 32
    return rotated


def _stage(values: NDArray[np.int64], length: int) -> NDArray[np.int64]:
    points = values.shape[-1]
    a = values[:, : points // 4] >> 1
    b, c, d = radix4.legs(_rotate_and_halve(values[:, points // 4 :], _stage_twiddles(points, length)), 3)
    return radix4.butterflies(a, b, c, d, length)


def _split(values: NDArray[np.int64]) -> NDArray[np.int64]:
    """From the transform of even + i * odd samples to the transform of the samples."""
    low, high = radix4.mirrored(values)
    conjugate = np.array([[1], [-1]])
    even = (low + high * conjugate) >> 1
    odd = _rotate_and_halve(low - high * conjugate, _split_twiddles(values.shape[-1]))
    return radix4.unmirrored(even + odd, (even - odd) * conjugate)
