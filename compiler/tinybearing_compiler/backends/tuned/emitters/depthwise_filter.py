"""The depthwise kernel, one channel at a time.

A channel is gathered into a plane of int16 that already holds the padding. Neighbours along the plane's lines
then share a word, so two taps take one instruction. As a channel is read whole before any of it is written,
the layer can work in place.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import chain, product

import numpy as np
from numpy.typing import NDArray

from tinybearing_compiler.backends.memory_plan import whole_words
from tinybearing_compiler.backends.tuned.assembler.function import Function
from tinybearing_compiler.backends.tuned.assembler.line import STACK, Value
from tinybearing_compiler.backends.tuned.assembler.routine import WORD_BYTES, Pointer, Routine
from tinybearing_compiler.backends.tuned.assembler.sweep import Axis, merged, sweep
from tinybearing_compiler.backends.tuned.candidate import feasible
from tinybearing_compiler.backends.tuned.emitters.depthwise_taps import Taps, taps_of
from tinybearing_compiler.backends.tuned.job import Job, Limits
from tinybearing_compiler.backends.tuned.lookup import OutputWriter
from tinybearing_compiler.backends.tuned.sums import as_words, halfword_pairs
from tinybearing_compiler.backends.tuned.window import Band, Extent, Window
from tinybearing_compiler.graph.fixed_point import widen

_MAX_BLOCK_SUMS = 9
# A block's code grows with its sums times the kernel's taps, and this bounds their product.
_MAX_BLOCK_PRODUCTS = 600
# The weights for this many taps of a line stay in registers together.
_TAPS_AT_ONCE = 5
_MAX_STACK_WEIGHT_BYTES = 1024

# Lines of the output, by outputs along each.
Block = tuple[int, int]


@dataclass(frozen=True)
class _Plane:
    """One channel of a band. Strides are those of the image, across the plane's lines and along them."""

    across: Extent
    along: Extent
    input_strides: tuple[int, ...]
    output_strides: tuple[int, ...]

    @property
    def pitch_bytes(self) -> int:
        return whole_words(2 * self.along.needed)

    @property
    def size_bytes(self) -> int:
        return self.across.needed * self.pitch_bytes


@dataclass(frozen=True)
class Filter:
    """Compiles a layer for any band of its window. The plane's lines are columns if `downward`."""

    job: Job
    window: Window
    downward: bool
    limits: Limits

    def scratch_bytes(self, bands: Sequence[Band]) -> int:
        return self._plane(bands[0].window).size_bytes

    def functions(self, bands: Sequence[Band]) -> list[Function]:
        """The function for each band. Bands of one shape share it."""
        best = {}
        for index, shape in enumerate(dict.fromkeys(band.window for band in bands)):
            options = feasible(self._blocks(self._plane(shape)), partial(self._function, index, shape))
            best[shape] = min(options, key=lambda f: f.cycles if self.limits.loop_bytes else f.code_bytes)
        return [best[band.window] for band in bands]

    def _plane(self, window: Window) -> _Plane:
        order = -1 if self.downward else 1
        across, along = (window.rows, window.columns)[::order]
        inputs, outputs = (window.input_row_bytes, window.depth), (window.output_row_bytes, window.channels)
        return _Plane(across, along, inputs[::order], outputs[::order])

    def _blocks(self, plane: _Plane) -> Iterator[Block]:
        """Each block must start on a word, so its length is even or the whole line's."""
        across, along = plane.across, plane.along
        most = min(_MAX_BLOCK_PRODUCTS // (across.kernel * along.kernel), _MAX_BLOCK_SUMS)
        for length in (along.outputs, 8, 6, 4) if self.limits.loop_bytes else ():
            if length <= min(most, along.outputs):
                for sums in (most, min(most, 6), length):
                    yield max(min(sums // length, across.outputs), 1), length
        yield 1, min(2, along.outputs)

    @cached_property
    def _taps(self) -> Taps:
        plane = self._plane(self.window)
        return taps_of(plane.across, plane.along)

    @property
    def _is_compact(self) -> bool:
        """Compact weights stay int8 in flash, and are widened onto the stack for each channel."""
        return not self.limits.loop_bytes and WORD_BYTES * len(self._taps.words) <= _MAX_STACK_WEIGHT_BYTES

    @property
    def _raised_bits(self) -> int:
        return 0 if self._is_compact else self.job.sums.requantizer.FREE_BITS

    @property
    def _weights_offset(self) -> int:
        return WORD_BYTES * (1 + len(self.job.sums.requantizer.tabled))

    @cached_property
    def _table(self) -> NDArray[np.uint32]:
        """A row for each channel: its bias, its constants, and its weights."""
        kernel = widen(self.window.kept_taps(self.job.layer.weights))[0]
        weights = kernel.transpose((2, 1, 0) if self.downward else (2, 0, 1)).reshape(
            self.window.channels, -1
        )
        bias = self.job.sums.bias_for(weights) << self._raised_bits
        if self._is_compact:
            padded = np.pad(weights, ((0, 0), (0, -weights.shape[1] % WORD_BYTES)))
            words = widen(padded.astype(np.int8, order="C").view("<u4"))
        else:
            bottoms, tops = (weights[:, taps] << self._raised_bits for taps in np.array(self._taps.words).T)
            words = halfword_pairs(bottoms, tops)
        rows = np.column_stack([bias, *self.job.sums.requantizer.tabled, words])
        return as_words([rows]).reshape(rows.shape)

    def _function(self, index: int, window: Window, block: Block) -> Function:
        routine, plane, requantizer = (
            Routine(f"{self.job.name}_band{index}"),
            self._plane(window),
            self.job.sums.requantizer,
        )
        source, output = routine.park(routine.argument(0)), routine.park(routine.argument(1))
        pixels = routine.argument(2)
        writer = OutputWriter(routine, self.job, self.limits, window.output_bytes)
        if window.padded:
            self._fill(routine, plane, pixels)
        table = routine.table(f"{self.job.name}_weights", self._table)
        prepare_weights, load_word = self._weight_source(routine, table)
        across = {pixels: plane.across.stride * plane.pitch_bytes, output: plane.output_strides[0]}
        along = {pixels: plane.along.stride * 2, output: plane.output_strides[1]}
        blocks = [Axis(plane.across.outputs, across, block[0]), Axis(plane.along.outputs, along, block[1])]
        output_instructions = plane.across.kernel * plane.along.kernel + requantizer.INSTRUCTIONS + 3

        def filter_block(lines: int, length: int) -> None:
            places = list(product(range(lines), range(length)))
            sums = self._sums(routine, plane, places, pixels, load_word, routine.load("ldr", table))
            results = requantizer.begin(routine, table)(sums, self._raised_bits, WORD_BYTES)
            writer.write(results, output, [int(np.dot(place, plane.output_strides)) for place in places])

        def output_channel() -> None:
            prepare_weights()
            # Half the cache is left for the gathering and for the blocks at the ends.
            sweep(
                routine, blocks, filter_block, self.limits.copies(8 * math.prod(block) * output_instructions)
            )
            routine.fence()
            table.advance(self._table[0].nbytes)
            output.advance(1)

        def input_channel() -> None:
            self._gather(routine, plane, routine.fetch(source), pixels)
            routine.repeat(window.channels // window.depth, output_channel)
            source.advance(1)

        routine.repeat(window.depth, input_channel, moving=[pixels])
        routine.expect_streaming(self._table.nbytes, 1)
        routine.expect_streaming(self._table[0].nbytes, window.channels * blocks[0].visits * blocks[1].visits)
        return routine.finish()

    def _fill(self, routine: Routine, plane: _Plane, pixels: Pointer) -> None:
        padding = routine.constant((self.job.layer.input.zero_point & 0xFFFF) * 0x1_0001)
        words = Axis(plane.size_bytes // WORD_BYTES, {pixels: WORD_BYTES})
        sweep(routine, [words], lambda: routine.store("str", padding, pixels), min(self.limits.copies(64), 8))

    def _gather(self, routine: Routine, plane: _Plane, channel: Pointer, pixels: Pointer) -> None:
        def widen_one() -> None:
            inside = plane.across.pad * plane.pitch_bytes + 2 * plane.along.pad
            routine.store("strh", routine.load("ldrsb", channel), pixels, inside)

        lines = Axis(plane.across.used, {channel: plane.input_strides[0], pixels: plane.pitch_bytes})
        along = Axis(plane.along.used, {channel: plane.input_strides[1], pixels: 2})
        sweep(routine, merged([lines, along]), widen_one, max(self.limits.copies(31), 2))
        routine.fence()

    def _weight_source(
        self, routine: Routine, table: Pointer
    ) -> tuple[Callable[[], None], Callable[[int], Value]]:
        """What to do at the start of each channel, and how then to load its words of weights."""
        if not self._is_compact:
            return lambda: None, lambda word: routine.load(
                "ldr", table, self._weights_offset + WORD_BYTES * word
            )
        widened = routine.pointer(STACK, routine.reserve(WORD_BYTES * len(self._taps.words)))

        def widen_all() -> None:
            for place, tap in enumerate(chain.from_iterable(self._taps.words)):
                routine.store(
                    "strh", routine.load("ldrsb", table, self._weights_offset + tap), widened, 2 * place
                )
            routine.fence()

        return widen_all, lambda word: routine.load("ldr", widened, WORD_BYTES * word)

    def _sums(
        self,
        routine: Routine,
        plane: _Plane,
        places: Sequence[tuple[int, int]],
        pixels: Pointer,
        load_word: Callable[[int], Value],
        bias: Value,
    ) -> list[Value]:
        """Takes the kernel a few taps at a time, and loads each word of inputs once for all that use it."""
        passes = defaultdict(list)
        for kernel_line, (line, output) in product(range(plane.across.kernel), places):
            start = (line * plane.across.stride + kernel_line * plane.across.dilation) * plane.pitch_bytes
            for term in self._taps.terms(kernel_line, output):
                use = (start + WORD_BYTES * term.input_word, (line, output), term)
                passes[kernel_line, term.tap // _TAPS_AT_ONCE].append(use)
        sums: dict[tuple[int, int], Value] = {}
        for uses in passes.values():
            weights, inputs = cache(load_word), cache(partial(routine.load, "ldr", pixels))
            for offset, place, term in sorted(uses, key=lambda use: use[0]):
                total = sums.get(place)
                operands = (inputs(offset), weights(term.weight_word), total or bias)
                sums[place] = routine.compute(term.mnemonic, *operands, into=total)
        return [sums[place] for place in places]
