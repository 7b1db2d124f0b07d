"""The matrix product behind convolutions and fully connected layers, a block of pixels at a time.

A block's patches are widened once into a tile of int16. The weights stay int8, two channels to a word: see
matrix_weights. One step of the inner loop multiplies two inputs of each pixel by each channel of a group.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np
from numpy.typing import NDArray

from tinybearing_compiler.backends.tuned.assembler.function import Function
from tinybearing_compiler.backends.tuned.assembler.line import STACK, Address, Value
from tinybearing_compiler.backends.tuned.assembler.routine import WORD_BYTES, Pointer, Routine
from tinybearing_compiler.backends.tuned.assembler.sweep import Axis, merged, sweep
from tinybearing_compiler.backends.tuned.candidate import Call, lead_bytes, past
from tinybearing_compiler.backends.tuned.emitters.copy import mover
from tinybearing_compiler.backends.tuned.emitters.matrix_weights import MIXED_BITS, Matrix
from tinybearing_compiler.backends.tuned.job import Job, Limits
from tinybearing_compiler.backends.tuned.lookup import OutputWriter
from tinybearing_compiler.backends.tuned.window import Window

_MAX_SUMS = 8
_MAX_STACK_TILE_BYTES = 1536
_MAX_WIDENING_COPIES = 16
_MAX_STEP_COPIES = 64


@dataclass(frozen=True)
class Blocking:
    """The sums held in registers: `pixels` of one row, or of one column if `downward`, by `channels`.

    A `direct` block is one pixel, whose patch is one run of bytes. It has no tile, and widens as it goes.
    """

    pixels: int
    channels: int
    downward: bool = False
    direct: bool = False

    @property
    def rows_and_columns(self) -> tuple[int, int]:
        return (self.pixels, 1) if self.downward else (1, self.pixels)


@dataclass(frozen=True)
class Product:
    """Compiles a layer for any unpadded window of it. Scratch holds the tile, then any copied weights."""

    job: Job
    matrix: Matrix
    blocking: Blocking
    limits: Limits
    copies_weights: bool = False

    @property
    def scratch_bytes(self) -> int:
        return self._copy_offset + self._table.nbytes * self.copies_weights

    def preparation(self, scratch: str) -> list[Call]:
        """What must run once before the functions."""
        if not self.copies_weights:
            return []
        size_bytes = self._table.nbytes
        copy = mover(f"{self.job.name}_fetch", [size_bytes], [1], [1], self.limits, reads_flash=True)
        reader = replace(copy, tables={self._symbol: self._table})
        return [Call(reader, self._symbol, past(scratch, self._copy_offset))]

    def lead_bytes(self, window: Window) -> int | None:
        if self.blocking.direct:
            return None
        window = window.flattened()
        high, wide = self.blocking.rows_and_columns
        rows, columns = np.ogrid[: window.rows.outputs : high, : window.columns.outputs : wide]
        last_rows = np.minimum(rows + high, window.rows.outputs) - 1
        column_stops = np.minimum(columns + wide, window.columns.outputs)
        return lead_bytes(
            rows * window.input_steps[0] + columns * window.input_steps[1],
            last_rows * window.output_row_bytes + column_stops * window.channels,
        )

    def function(self, window: Window) -> Function:
        routine = Routine(f"{self.job.name}_rows{window.rows.outputs}")
        tile = scratch = routine.argument(2)
        if self._uses_stack:
            # The stack pointer itself walks this gap, so the tile above is safe from interrupts throughout.
            routine.reserve(self.matrix.patch_bytes + WORD_BYTES)
            tile = routine.pointer(STACK, routine.reserve(self._tile_bytes))
        copy = routine.park(replace(scratch, ahead=self._copy_offset)) if self.copies_weights else None
        source, output = routine.park(routine.argument(0)), routine.park(routine.argument(1))
        writer = OutputWriter(routine, self.job, self.limits, window.output_bytes)

        window = window.flattened()
        (high, wide), (down, across) = self.blocking.rows_and_columns, window.input_steps
        rows = Axis(window.rows.outputs, {source: down, output: window.output_row_bytes}, high)
        columns = Axis(window.columns.outputs, {source: across, output: window.channels}, wide)
        pixel_strides = (rows if self.blocking.downward else columns).strides

        def block(block_rows: int, block_columns: int) -> None:
            pixels = block_rows * block_columns
            patches = routine.fetch(source)
            if not self.blocking.direct:
                self._widen(routine, window, patches, pixel_strides[source], tile, pixels)
            weights = routine.fetch(copy) if copy else routine.table(self._symbol, self._table)
            routine.settle(weights)

            def group(channels: int) -> None:
                sums = self._multiply(
                    routine, patches if self.blocking.direct else tile, weights, pixels, channels
                )
                offsets = [c + p * pixel_strides[output] for c in range(channels) for p in range(pixels)]
                writer.write(self._requantize(routine, weights, sums), output, offsets)

            groups = Axis(window.channels, {output: 1}, self.blocking.channels)
            sweep(routine, [groups], group, self.limits.copies(self._group_bytes(self.matrix.steps)))

        sweep(routine, [rows, columns], block)
        if not self.copies_weights:
            routine.expect_streaming(self._table.nbytes, rows.visits * columns.visits)
        return routine.finish()

    @property
    def _symbol(self) -> str:
        return f"{self.job.name}_weights"

    @cached_property
    def _table(self) -> NDArray[np.uint32]:
        return self.matrix.table(self.blocking.channels)

    @property
    def _tile_bytes(self) -> int:
        return 0 if self.blocking.direct else self.blocking.pixels * self.matrix.patch_bytes

    @property
    def _copy_offset(self) -> int:
        return 0 if self._uses_stack else self._tile_bytes

    @property
    def _uses_stack(self) -> bool:
        """There the tile needs no register for its address, which saves the fullest blocks a cycle a step."""
        is_full = self.blocking.pixels * self.blocking.channels == _MAX_SUMS and not self.blocking.direct
        return is_full and self._tile_bytes + self.matrix.patch_bytes <= _MAX_STACK_TILE_BYTES

    def _group_bytes(self, steps: int) -> int:
        """About the code for a group of channels with this many steps unrolled."""
        pixels, channels = self.blocking.pixels, self.blocking.channels
        loads, widenings = pixels + channels // 2, channels // (2 if self.matrix.mixed else 1)
        step_bytes = (2 if self._uses_stack else 3.5) * loads + 4 * (pixels * channels + widenings)
        output_bytes = 4 * (self.job.sums.requantizer.INSTRUCTIONS + 1.5 + (self.job.table is not None))
        return math.ceil(steps * step_bytes + pixels * channels * output_bytes + 14 * channels + 64)

    def _widen(
        self, routine: Routine, window: Window, source: Pointer, stride: int, tile: Pointer, pixels: int
    ) -> None:
        to = routine.on_stack(tile.ahead) if self._uses_stack else tile

        def widen(count: int = 1) -> None:
            if count == WORD_BYTES:
                word = routine.load("ldr", source)
                routine.store("str", routine.compute("sxtb16", word), to)
                routine.store("str", routine.compute("sxtb16", word, "ror #8"), to, WORD_BYTES)
            else:
                for index in range(count):
                    routine.store("strh", routine.load("ldrsb", source, index), to, 2 * index)

        rows, columns, run = window.rows, window.columns, self.matrix.run_length
        row_length = columns.kernel * window.depth
        runs = [
            Axis(pixels, {source: stride, to: self.matrix.patch_bytes}),
            Axis(rows.kernel, {source: rows.dilation * window.input_row_bytes, to: 2 * row_length}),
            Axis(row_length // run, {source: columns.dilation * window.depth, to: 2 * run}),
        ]
        along = Axis(run, {source: 1, to: 2}, WORD_BYTES if self.matrix.reads_words else 0)
        axes = merged([*runs, along]) if run % WORD_BYTES == 0 else [*merged(runs), along]
        copies = min(self.limits.copies(48), _MAX_WIDENING_COPIES)
        sweep(routine, axes, widen, copies if self.matrix.reads_words else 3 * copies)
        routine.fence()

    def _multiply(
        self, routine: Routine, tile: Pointer, weights: Pointer, pixels: int, channels: int
    ) -> list[list[Value]]:
        """The sums of each channel, by pixel."""
        bias = cache(partial(routine.load, "ldr", weights))
        sums: dict[tuple[int, int], Value] = {}
        # Four pixels' inputs can wait together only beside a single register of weights.
        has_room = pixels < 4 or (self._uses_stack and self.matrix.mixed)
        parts = [range(pixels)] if has_room else [range(2), range(2, 4)]
        # A pair's odd channel goes first, as its even one may then be widened over the word.
        order = [channel ^ 1 for channel in range(channels + channels % 2) if channel ^ 1 < channels]

        def step(inputs: Callable[[int], Value]) -> None:
            bias_words = 0 if sums else channels
            words = cache(lambda pair: routine.load("ldr", weights, WORD_BYTES * (bias_words + pair)))
            factors = cache(lambda channel: self._factor(routine, words(channel // 2), channel))
            for channel, pixel in ((c, p) for part in parts for c in order for p in part):
                total = sums.get((channel, pixel))
                start = total or bias(WORD_BYTES * channel)
                sums[channel, pixel] = routine.compute(
                    "smlad", factors(channel), inputs(pixel), start, into=total
                )
            weights.advance(WORD_BYTES * (bias_words + math.ceil(channels / 2)))

        def take_word() -> None:
            if self.blocking.direct:
                word = routine.load("ldr", tile)
                step(cache(lambda _: routine.compute("sxtb16", word)))
                step(cache(lambda _: routine.compute("sxtb16", word, "ror #8")))
            else:
                step(cache(lambda pixel: routine.load("ldr", tile, pixel * self.matrix.patch_bytes)))
            tile.advance(WORD_BYTES)

        steps_a_word = 2 if self.blocking.direct else 1
        words_in_all, home = self.matrix.steps // steps_a_word, tile.ahead
        sizes = {n: self._group_bytes(steps_a_word * (n + 1)) for n in range(_MAX_STEP_COPIES)}
        copies = max(
            (n for n, size_bytes in sizes.items() if size_bytes <= self.limits.loop_bytes), default=1
        )
        counter = Address(STACK, 0) if self._uses_stack else None
        take_word()
        routine.repeat(words_in_all - 1, take_word, copies, [weights], counter)
        tile.advance(-WORD_BYTES * words_in_all)
        routine.settle(tile, home)
        return [[sums[channel, pixel] for pixel in range(pixels)] for channel in range(channels)]

    def _factor(self, routine: Routine, word: Value, channel: int) -> Value:
        if channel % 2 == 0:
            return routine.compute("sxtb16", word)
        return word if self.matrix.mixed else routine.compute("sxtb16", word, "ror #8")

    def _requantize(self, routine: Routine, weights: Pointer, sums: list[list[Value]]) -> list[Value]:
        raised = [MIXED_BITS * (self.matrix.mixed and channel % 2) for channel in range(len(sums))]
        for channel in np.flatnonzero(raised):
            pairs = zip(sums[channel], sums[channel - 1], strict=True)
            sums[channel] = [routine.compute("sub", both, even) for both, even in pairs]
        requantizer = self.job.sums.requantizer
        scale, results = requantizer.begin(routine, weights), []
        for totals, bits in zip(sums, raised, strict=True):
            results += scale(totals, bits, 0)
            weights.advance(WORD_BYTES * len(requantizer.tabled))
        return results
