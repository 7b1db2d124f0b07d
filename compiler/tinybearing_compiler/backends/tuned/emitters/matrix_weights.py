"""The layout of a matrix product's weights in flash.

A word holds two inputs' weights for two channels: the even channel in bytes 0 and 2, the odd one in 1 and 3.
Widening both would take two instructions. But where each halfword is stored as 256 * odd + even, the word can
be multiplied as it is. That sums 256 times the odd channel plus the even one, and the even one's own sum is
subtracted at the end. Such `mixed` weights need the odd sum to fit in 24 bits.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tinybearing_compiler.backends.memory_plan import whole_words
from tinybearing_compiler.backends.tuned.assembler.routine import WORD_BYTES
from tinybearing_compiler.backends.tuned.job import Job
from tinybearing_compiler.backends.tuned.sums import as_words, halfword_pairs
from tinybearing_compiler.backends.tuned.window import Window
from tinybearing_compiler.graph.fixed_point import Wide, widen
from tinybearing_compiler.graph.tensor import INT8_MIN

MIXED_BITS = 8
# Mixing saves an instruction a step, and costs one for each odd output.
_DEPTH_WORTH_MIXING = 5


@dataclass(frozen=True, eq=False)
class Matrix:
    """A patch is made of runs of `run_length` neighbouring bytes.

    `words` has a row for each pair of channels and a column for each step; `constants` a row a channel.
    """

    run_length: int
    reads_words: bool
    mixed: bool
    bias: Wide
    words: Wide
    constants: Wide

    @property
    def steps(self) -> int:
        return self.words.shape[1]

    @property
    def patch_bytes(self) -> int:
        return WORD_BYTES * self.steps

    def table(self, group_channels: int) -> NDArray[np.uint32]:
        """For each group of channels: their biases, their words step by step, and their constants."""
        parts = []
        for first in range(0, len(self.bias), group_channels):
            stop = first + group_channels
            parts += [self.bias[first:stop], self.words[first // 2 : stop // 2].T, self.constants[first:stop]]
        return as_words(parts)


def run_length_of(window: Window) -> int:
    return window.depth * (window.columns.kernel if window.columns.dilation == 1 else 1)


def matrix_of(job: Job, window: Window, direct: bool) -> Matrix:
    """A `direct` product reads the last word of its one run whole, against weights of zero."""
    kernel = job.layer.weights
    weights = widen(window.kept_taps(kernel) if kernel.ndim == 4 else kernel).reshape(window.channels, -1)
    channels, depth = weights.shape
    bias = job.sums.bias_for(weights)

    run_length = run_length_of(window)
    if direct:
        run_length = depth = whole_words(depth)
        weights = np.pad(weights, ((0, 0), (0, depth - weights.shape[1])))
    # Words are stored whole into the tile, so every run must start at an even place in it.
    reads_words = run_length >= WORD_BYTES and (run_length % 2 == 0 or run_length == depth)
    if reads_words:
        order = np.arange(run_length)
        in_words = order[: run_length - run_length % WORD_BYTES].reshape(-1, WORD_BYTES)
        in_words[:] = in_words[:, [0, 2, 1, 3]]
        weights = weights.reshape(channels, -1, run_length)[:, :, order].reshape(channels, depth)

    weights = np.pad(weights, ((0, channels % 2), (0, depth % 2)))
    even, odd = weights[::2], weights[1::2]
    fits = job.sums.largest < 2 ** (31 - MIXED_BITS) and not np.any((odd == INT8_MIN) & (even < 0))
    mixed = fits and depth >= _DEPTH_WORTH_MIXING
    halfwords = (odd << MIXED_BITS) + (even if mixed else even & 0xFF)
    if mixed:
        bias[1::2] = (bias[1::2] << MIXED_BITS) + bias[: channels - 1 : 2]
    constants = widen(job.sums.requantizer.tabled).reshape(-1, channels).T
    words = halfword_pairs(halfwords[:, ::2], halfwords[:, 1::2])
    return Matrix(run_length, reads_words, mixed, bias, words, constants)
