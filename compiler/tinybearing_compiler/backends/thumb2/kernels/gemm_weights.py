"""The layout of a matrix product's weights in flash.

A word holds two inputs' weights for two channels: the even channel in bytes 0 and 2, the odd one in 1 and 3.
Widening both would take two instructions. But where each halfword is stored as 256 * odd + even, the word can
be multiplied as it is. That accumulates 256 times the odd channel plus the even one, and the even one's own
accumulator is subtracted at the end. Such `mixed` weights need the odd accumulator to fit in 24 bits.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tinybearing_compiler.backends.thumb2.assembler.builder import WORD_BYTES, as_words, halfword_pairs
from tinybearing_compiler.backends.thumb2.geometry import WindowGeometry
from tinybearing_compiler.backends.thumb2.kernel_spec import KernelSpec
from tinybearing_compiler.graph.fixed_point import Int64Array, as_int64
from tinybearing_compiler.graph.tensor import INT8_MIN
from tinybearing_compiler.memory_plan import whole_words

MIXED_BITS = 8
# Mixing saves an instruction for each step of two inputs, and costs one for each odd output. Below this
# chosen depth it is not used.
_DEPTH_WORTH_MIXING = 5


@dataclass(frozen=True, eq=False)
class PackedWeights:
    """A patch is made of runs of `run_length` contiguous bytes, which are loaded as words if `reads_words`.

    `words` has a row for each pair of channels, and a column for each step of the inner loop. `constants` has
    a row of requantisation constants for each channel.
    """

    run_length: int
    reads_words: bool
    mixed: bool
    bias: Int64Array
    words: Int64Array
    constants: Int64Array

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


def run_length_of(geometry: WindowGeometry) -> int:
    return geometry.depth * (geometry.columns.kernel if geometry.columns.dilation == 1 else 1)


def pack_weights(spec: KernelSpec, geometry: WindowGeometry, direct: bool) -> PackedWeights:
    """A `direct` tile loads the last word of its patch whole, so its weights are padded with zeros."""
    kernel = spec.layer.weights
    weights = as_int64(geometry.kept_taps(kernel) if kernel.ndim == 4 else kernel).reshape(
        geometry.channels, -1
    )
    channels, depth = weights.shape
    bias = spec.accumulation.bias_for(weights)

    run_length = run_length_of(geometry)
    if direct:
        run_length = depth = whole_words(depth)
        weights = np.pad(weights, ((0, 0), (0, depth - weights.shape[1])))
    # Pairs of int16 are stored as words, so every run must start at an even index of the im2col buffer.
    reads_words = run_length >= WORD_BYTES and (run_length % 2 == 0 or run_length == depth)
    if reads_words:
        order = np.arange(run_length)
        in_words = order[: run_length - run_length % WORD_BYTES].reshape(-1, WORD_BYTES)
        # SXTB16 widens bytes 0 and 2 into one word, and bytes 1 and 3 into the next.
        in_words[:] = in_words[:, [0, 2, 1, 3]]
        weights = weights.reshape(channels, -1, run_length)[:, :, order].reshape(channels, depth)

    weights = np.pad(weights, ((0, channels % 2), (0, depth % 2)))
    even, odd = weights[::2], weights[1::2]
    fits = spec.accumulation.largest < 2 ** (31 - MIXED_BITS) and not np.any((odd == INT8_MIN) & (even < 0))
    mixed = fits and depth >= _DEPTH_WORTH_MIXING
    halfwords = (odd << MIXED_BITS) + (even if mixed else even & 0xFF)
    if mixed:
        bias[1::2] = (bias[1::2] << MIXED_BITS) + bias[: channels - 1 : 2]
    constants = as_int64(spec.accumulation.requantizer.per_channel).reshape(-1, channels).T
    words = halfword_pairs(halfwords[:, ::2], halfwords[:, 1::2])
    return PackedWeights(run_length, reads_words, mixed, bias, words, constants)
