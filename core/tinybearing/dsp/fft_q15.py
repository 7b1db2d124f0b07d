"""FFTs of 16-bit values, which the M4 adds and multiplies two at a time. Batch axes go before the last."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from tinybearing.dsp import radix4

MIN_POINTS = 32
MAX_POINTS = 4096
# The largest Euclidean norm of a transform's output. The rest of 16 bits is room for rounding errors.
NORM_LIMIT = 31_500


def fft(values: NDArray[np.int32]) -> NDArray[np.int32]:
    """The DFT of 2 x ... x n values, halved once for each of `radix4.stage_lengths(n)`.

    The input's energy times `radix4.first_radix(n)` must not pass `NORM_LIMIT` squared.
    """
    return _twiddled_stages(radix4.first_pass(values))


def real_fft(samples: NDArray[np.int16], count: int | None = None) -> NDArray[np.int32]:
    """Bins 0 to n/2 - 1 of ... x n samples, as 2 x ... x n/2, at about the samples' own level.

    Only the first `count` samples are used, less their mean. They must not be negative, and their
    norm must fit 16 bits, as that of a voice's envelope does.
    """
    count = count or samples.shape[-1]
    used = samples[..., :count].astype(np.int32)
    centred = np.zeros(samples.shape, np.int32)
    centred[..., :count] = used - used.sum(axis=-1, keepdims=True, dtype=np.int32) // count
    pairs = np.stack([centred[..., 0::2], centred[..., 1::2]])
    return _split(_twiddled_stages(_halving_first_pass(pairs)))


def twiddle_words(angles: NDArray[np.float64]) -> NDArray[np.int32]:
    """One word for each angle: the Q15 cosine in its low half, and the sine in its high half."""
    cosine, sine = _cosine_and_sine(angles)
    return (sine << 16) | (cosine & 0xFFFF)


def _cosine_and_sine(angles: NDArray[np.float64]) -> NDArray[np.int32]:
    return radix4.to_q15(np.stack([np.cos(angles), np.sin(angles)]))


@cache
def _stage_twiddles(points: int, length: int) -> NDArray[np.int32]:
    return np.tile(_cosine_and_sine(radix4.stage_angles(length)), points // (4 * length)).reshape(2, -1)


@cache
def _split_twiddles(points: int) -> NDArray[np.int32]:
    return _cosine_and_sine(radix4.split_angles(points)[1:])


def _rotate(values: NDArray[np.int32], twiddles: NDArray[np.int32], shift: int) -> NDArray[np.int32]:
    """SMLAD and SMLSDX. A shift of 15 keeps the size, and 16 halves it."""
    cosine, sine = twiddles
    rotated = values * cosine
    rotated[0] += values[1] * sine
    rotated[1] -= values[0] * sine
    rotated += 1 << (shift - 1)
    rotated >>= shift
    return rotated


def _halving_first_pass(values: NDArray[np.int32]) -> NDArray[np.int32]:
    if radix4.first_radix(values.shape[-1]) == 2:
        return radix4.first_pass(values) >> 1
    a, b, c, d = radix4.legs(values, 4)
    return radix4.merge((a + c) >> 1, (a - c) >> 1, (b + d) >> 1, (b - d) >> 1, 1)


def _twiddled_stages(values: NDArray[np.int32]) -> NDArray[np.int32]:
    points = values.shape[-1]
    for length in radix4.stage_lengths(points):
        a = values[..., : points // 4] >> 1
        b, c, d = radix4.legs(_rotate(values[..., points // 4 :], _stage_twiddles(points, length), 16), 3)
        values = radix4.butterflies(a, b, c, d, length)
    return values


def _split(values: NDArray[np.int32]) -> NDArray[np.int32]:
    """From the transform of even + i * odd samples to the transform of the samples."""
    low, high = radix4.mirrored(values)
    total, difference = (low + high) >> 1, (low - high) >> 1
    even = np.stack([total[0], difference[1]])
    odd = _rotate(np.stack([difference[0], total[1]]), _split_twiddles(values.shape[-1]), 15)
    upper = even - odd
    upper[1] *= -1
    return radix4.unmirrored(even + odd, upper)
