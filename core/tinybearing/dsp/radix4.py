"""The decimation-in-time FFT's data flow, shared by its 16-bit and 32-bit forms.

Between stages the last axis holds short transforms end to end: that of samples 0, R, 2R...,
then that of samples 1, R + 1..., and so on. Each stage merges its four quarters.
"""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Int = TypeVar("Int", bound=np.signedinteger)

Q15_ONE = 1 << 15


def first_radix(points: int) -> int:
    """The first pass needs no twiddles, and leaves a power of four to merge."""
    return 4 if points.bit_length() % 2 else 2


def stage_lengths(points: int) -> list[int]:
    """The length of the transforms that each twiddled stage merges."""
    return [1 << bits for bits in range(first_radix(points) // 2, points.bit_length() - 2, 2)]


def stage_angles(length: int) -> NDArray[np.float64]:
    """How far clockwise a stage rotates each bin of its second, third and fourth quarter."""
    return 2 * np.pi * np.outer([1, 2, 3], np.arange(length)) / (4 * length)


def split_angles(points: int) -> NDArray[np.float64]:
    """The clockwise rotations that make `points` complex bins into the spectrum of twice as many reals."""
    return np.pi * (np.arange(points // 2 + 1) / points + 0.5)


def to_q15(values: NDArray[np.float64]) -> NDArray[np.int32]:
    return np.clip(np.rint(values * Q15_ONE), -Q15_ONE + 1, Q15_ONE - 1).astype(np.int32)


def legs(values: NDArray[Int], count: int) -> list[NDArray[Int]]:
    step = values.shape[-1] // count
    return [values[..., start : start + step] for start in range(0, count * step, step)]


def first_pass(values: NDArray[Int]) -> NDArray[Int]:
    """Exact transforms of 2 or 4 points, which multiply the energy by that number."""
    if first_radix(values.shape[-1]) == 2:
        a, b = legs(values, 2)
        return np.stack([a + b, a - b], axis=-1).reshape(values.shape)
    a, b, c, d = legs(values, 4)
    return butterflies(a, b, c, d, 1)


def butterflies(
    a: NDArray[Any], b: NDArray[Any], c: NDArray[Any], d: NDArray[Any], length: int
) -> NDArray[Any]:
    """Merges four legs, already rotated, of transforms of `length` bins."""
    return merge(a + c, a - c, b + d, b - d, length)


def merge(
    even_sum: NDArray[Int],
    even_difference: NDArray[Int],
    odd_sum: NDArray[Int],
    odd_difference: NDArray[Int],
    length: int,
) -> NDArray[Int]:
    """The second half of a radix-4 butterfly, on transforms of `length` bins."""
    quarters = np.empty((4, *even_sum.shape), even_sum.dtype)
    np.add(even_sum, odd_sum, out=quarters[0])
    np.subtract(even_sum, odd_sum, out=quarters[2])
    np.add(even_difference[0], odd_difference[1], out=quarters[1, 0])
    np.subtract(even_difference[1], odd_difference[0], out=quarters[1, 1])
    np.subtract(even_difference[0], odd_difference[1], out=quarters[3, 0])
    np.add(even_difference[1], odd_difference[0], out=quarters[3, 1])
    # Moving each short transform as one opaque item is several times faster than a strided copy.
    transforms = quarters.view(f"V{length * quarters.itemsize}").reshape(4, -1)
    return np.stack(list(transforms), axis=-1).view(quarters.dtype).reshape(*even_sum.shape[:-1], -1)


def mirrored(bins: NDArray[Int]) -> tuple[NDArray[Int], NDArray[Int]]:
    """Bins 1 to n/2, and their partners n - 1 down to n/2."""
    half = bins.shape[-1] // 2
    return bins[..., 1 : half + 1], bins[..., : half - 1 : -1]


def unmirrored(low: NDArray[Int], high: NDArray[Int]) -> NDArray[Int]:
    """The inverse of `mirrored`, with zero for bin 0. Bin n/2 comes from `high`."""
    return np.concatenate([np.zeros_like(low[..., :1]), low[..., :-1], high[..., ::-1]], axis=-1)
