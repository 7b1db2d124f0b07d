"""The matrix product (GEMM) behind convolutions and fully connected layers, a tile of pixels at a time.

The patches of a tile's pixels are widened once into an im2col buffer of int16. The weights stay int8, two
channels to a word: see `gemm_weights`. One step of the inner loop multiplies two inputs of each pixel by each
channel of a group.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np
from numpy.typing import NDArray

from tinybearing_compiler.backends.thumb2.assembler.builder import WORD_BYTES, FunctionBuilder, Pointer
from tinybearing_compiler.backends.thumb2.assembler.function import AssemblyFunction
from tinybearing_compiler.backends.thumb2.assembler.instructions import STACK, Address, VirtualRegister
from tinybearing_compiler.backends.thumb2.assembler.loop_nest import LoopDimension, loop_nest, merged
from tinybearing_compiler.backends.thumb2.candidate import (
    Call,
    Candidate,
    feasible,
    kernel_for,
    lead_bytes,
    pointer_plus,
)
from tinybearing_compiler.backends.thumb2.geometry import WindowGeometry
from tinybearing_compiler.backends.thumb2.kernel_spec import Constraints, KernelSpec, OutputWriter
from tinybearing_compiler.backends.thumb2.kernels.copy import copy_function, on_padded_bands
from tinybearing_compiler.backends.thumb2.kernels.gemm_weights import (
    MIXED_BITS,
    PackedWeights,
    pack_weights,
    run_length_of,
)
from tinybearing_compiler.operators import Conv, FullyConnected

# What the 14 registers leave beside pointers, inputs and weights.
_MAX_ACCUMULATORS = 8
# The most stack that the im2col buffer may take. A chosen figure, which keeps a kernel's stack under 2 KB.
_MAX_STACK_IM2COL_BYTES = 1536
# Chosen round bounds on the unrolling of the im2col loop and of the inner loop.
_MAX_WIDENING_UNROLL = 16
_MAX_DEPTH_UNROLL = 64

# The unrolling budget that one word is charged in the im2col loop. This chosen figure is about three times
# the true code, so that the loop leaves most of the cache to the multiplication.
_WIDENING_BUDGET_BYTES = 48

# The tiles that are tried for speed and for size, as pixels by channels.
_FAST_TILES = ((4, 2), (3, 2), (2, 4), (1, 8))
_SMALL_TILES = ((4, 2), (2, 2), (1, 6), (1, 2))
# Less unrolling can be faster, where it brings one more loop within the instruction cache. These chosen
# fractions of the budget are tried too.
_UNROLL_FRACTIONS = (0.9, 0.75, 0.5)
# A load reaches 4,095 bytes. This bound on the offset of a tile's last patch leaves the rest to unrolling.
_MAX_IM2COL_OFFSET = 3800
# From this many passes over the weights, a copy of them in RAM is tried, and the forecast decides. A chosen
# figure.
_PASSES_WORTH_A_COPY = 4


@dataclass(frozen=True)
class GemmTile:
    """The accumulators held in registers: `pixels` of one row, or of one column if `downward`, by `channels`.

    A `direct` tile is one pixel whose patch is contiguous. It needs no im2col buffer, and widens as it goes.
    """

    pixels: int
    channels: int
    downward: bool = False
    direct: bool = False

    @property
    def rows_and_columns(self) -> tuple[int, int]:
        return (self.pixels, 1) if self.downward else (1, self.pixels)


@dataclass(frozen=True)
class Gemm:
    """Compiles a layer for any unpadded geometry. Scratch holds the im2col buffer, then any RAM weights."""

    spec: KernelSpec
    packed: PackedWeights
    tile: GemmTile
    constraints: Constraints
    weights_in_ram: bool = False

    @property
    def scratch_bytes(self) -> int:
        return self._ram_weights_offset + self._table.nbytes * self.weights_in_ram

    def set_up_calls(self, scratch: str) -> list[Call]:
        """What must run once before any `function`: the copy of the weights into RAM."""
        if not self.weights_in_ram:
            return []
        size_bytes = self._table.nbytes
        copy = copy_function(
            f"{self.spec.name}_fetch", [size_bytes], [1], [1], self.constraints, reads_flash=True
        )
        reader = replace(copy, tables={self._symbol: self._table})
        return [Call(reader, self._symbol, pointer_plus(scratch, self._ram_weights_offset))]

    def lead_bytes(self, geometry: WindowGeometry) -> int | None:
        if self.tile.direct:
            return None
        geometry = geometry.flattened()
        tile_rows, tile_columns = self.tile.rows_and_columns
        rows, columns = np.ogrid[
            : geometry.rows.outputs : tile_rows, : geometry.columns.outputs : tile_columns
        ]
        last_rows = np.minimum(rows + tile_rows, geometry.rows.outputs) - 1
        column_stops = np.minimum(columns + tile_columns, geometry.columns.outputs)
        return lead_bytes(
            rows * geometry.input_strides[0] + columns * geometry.input_strides[1],
            last_rows * geometry.output_row_bytes + column_stops * geometry.channels,
        )

    def function(self, geometry: WindowGeometry) -> AssemblyFunction:
        builder = FunctionBuilder(
            f"{self.spec.name}_rows{geometry.rows.outputs}", self.constraints.flash_wait_states
        )
        im2col = scratch = builder.argument(2)
        if self._uses_stack:
            # The stack pointer itself advances through this gap as the inner loop runs. It never passes the
            # start of the im2col buffer above, so an interrupt cannot overwrite that.
            builder.allocate_stack(self.packed.patch_bytes + WORD_BYTES)
            im2col = builder.pointer(STACK, builder.allocate_stack(self._im2col_bytes))
        ram_weights = (
            builder.spill(replace(scratch, displacement=self._ram_weights_offset))
            if self.weights_in_ram
            else None
        )
        source, output = builder.spill(builder.argument(0)), builder.spill(builder.argument(1))
        writer = OutputWriter(builder, self.spec, self.constraints, geometry.output_bytes)

        geometry = geometry.flattened()
        (tile_rows, tile_columns), (down, across) = self.tile.rows_and_columns, geometry.input_strides
        rows = LoopDimension(
            geometry.rows.outputs, {source: down, output: geometry.output_row_bytes}, tile_rows
        )
        columns = LoopDimension(
            geometry.columns.outputs, {source: across, output: geometry.channels}, tile_columns
        )
        pixel_strides = (rows if self.tile.downward else columns).strides

        def multiply_tile(row_count: int, column_count: int) -> None:
            pixels = row_count * column_count
            patches = builder.reload(source)
            if not self.tile.direct:
                self._im2col(builder, geometry, patches, pixel_strides[source], im2col, pixels)
            weights = builder.reload(ram_weights) if ram_weights else builder.table(self._symbol, self._table)
            builder.rebase(weights)

            def multiply_group(channels: int) -> None:
                accumulators = self._multiply(
                    builder, patches if self.tile.direct else im2col, weights, pixels, channels
                )
                offsets = [c + p * pixel_strides[output] for c in range(channels) for p in range(pixels)]
                writer.write(self._requantize(builder, weights, accumulators), output, offsets)

            groups = LoopDimension(geometry.channels, {output: 1}, self.tile.channels)
            loop_nest(
                builder,
                [groups],
                multiply_group,
                self.constraints.unroll(self._group_bytes(self.packed.steps)),
            )

        loop_nest(builder, [rows, columns], multiply_tile)
        if not self.weights_in_ram:
            builder.expect_streaming(self._table.nbytes, rows.iterations * columns.iterations)
        return builder.finish()

    @property
    def _symbol(self) -> str:
        return f"{self.spec.name}_weights"

    @cached_property
    def _table(self) -> NDArray[np.uint32]:
        return self.packed.table(self.tile.channels)

    @property
    def _im2col_bytes(self) -> int:
        return 0 if self.tile.direct else self.tile.pixels * self.packed.patch_bytes

    @property
    def _ram_weights_offset(self) -> int:
        return 0 if self._uses_stack else self._im2col_bytes

    @property
    def _uses_stack(self) -> bool:
        """Whether the im2col buffer lies on the stack, where its address takes no register.

        That saves a tile with the most accumulators one cycle in each step of the inner loop.
        """
        is_full = self.tile.pixels * self.tile.channels == _MAX_ACCUMULATORS and not self.tile.direct
        return is_full and self._im2col_bytes + self.packed.patch_bytes <= _MAX_STACK_IM2COL_BYTES

    def _group_bytes(self, steps: int) -> int:
        """An estimate of the code for one group of channels, with this many inner steps unrolled."""
        pixels, channels = self.tile.pixels, self.tile.channels
        loads, widenings = pixels + channels // 2, channels // (2 if self.packed.mixed else 1)
        # A load from the stack has a 16-bit encoding, and most other instructions take 4 bytes.
        step_bytes = (2 if self._uses_stack else 3.5) * loads + 4 * (pixels * channels + widenings)
        output_bytes = 4 * (
            self.spec.accumulation.requantizer.INSTRUCTIONS + 1.5 + (self.spec.table is not None)
        )
        # The last two terms allow for loading each channel's constants, and for the loops' own code.
        return math.ceil(steps * step_bytes + pixels * channels * output_bytes + 14 * channels + 64)

    def _im2col(
        self,
        builder: FunctionBuilder,
        geometry: WindowGeometry,
        source: Pointer,
        stride: int,
        im2col: Pointer,
        pixels: int,
    ) -> None:
        destination = builder.stack_pointer(im2col.displacement) if self._uses_stack else im2col

        def widen(count: int = 1) -> None:
            if count == WORD_BYTES:
                word = builder.load("ldr", source)
                builder.store("str", builder.compute("sxtb16", word), destination)
                builder.store("str", builder.compute("sxtb16", word, "ror #8"), destination, WORD_BYTES)
            else:
                for index in range(count):
                    builder.store("strh", builder.load("ldrsb", source, index), destination, 2 * index)

        rows, columns, run = geometry.rows, geometry.columns, self.packed.run_length
        row_length = columns.kernel * geometry.depth
        runs = [
            LoopDimension(pixels, {source: stride, destination: self.packed.patch_bytes}),
            LoopDimension(
                rows.kernel, {source: rows.dilation * geometry.input_row_bytes, destination: 2 * row_length}
            ),
            LoopDimension(
                row_length // run, {source: columns.dilation * geometry.depth, destination: 2 * run}
            ),
        ]
        along = LoopDimension(run, {source: 1, destination: 2}, WORD_BYTES if self.packed.reads_words else 0)
        axes = merged([*runs, along]) if run % WORD_BYTES == 0 else [*merged(runs), along]
        unroll = min(self.constraints.unroll(_WIDENING_BUDGET_BYTES), _MAX_WIDENING_UNROLL)
        loop_nest(builder, axes, widen, unroll if self.packed.reads_words else 3 * unroll)
        builder.fence()

    def _multiply(
        self, builder: FunctionBuilder, im2col: Pointer, weights: Pointer, pixels: int, channels: int
    ) -> list[list[VirtualRegister]]:
        """Emits the inner loop. Gives each channel's accumulators, by pixel."""
        bias = cache(partial(builder.load, "ldr", weights))
        accumulators: dict[tuple[int, int], VirtualRegister] = {}
        # Four pixels' inputs fit in registers together only where the weights take just one.
        inputs_fit_registers = pixels < 4 or (self._uses_stack and self.packed.mixed)
        parts = [range(pixels)] if inputs_fit_registers else [range(2), range(2, 4)]
        # A pair's odd channel goes first, so that the even one can be widened into the word's own register.
        order = [channel ^ 1 for channel in range(channels + channels % 2) if channel ^ 1 < channels]

        def step(inputs: Callable[[int], VirtualRegister]) -> None:
            bias_words = 0 if accumulators else channels
            words = cache(lambda pair: builder.load("ldr", weights, WORD_BYTES * (bias_words + pair)))
            operands = cache(lambda channel: self._weight_operand(builder, words(channel // 2), channel))
            for channel, pixel in ((c, p) for part in parts for c in order for p in part):
                total = accumulators.get((channel, pixel))
                start = total or bias(WORD_BYTES * channel)
                accumulators[channel, pixel] = builder.compute(
                    "smlad", operands(channel), inputs(pixel), start, into=total
                )
            weights.advance(WORD_BYTES * (bias_words + math.ceil(channels / 2)))

        def multiply_word() -> None:
            if self.tile.direct:
                word = builder.load("ldr", im2col)
                step(cache(lambda _: builder.compute("sxtb16", word)))
                step(cache(lambda _: builder.compute("sxtb16", word, "ror #8")))
            else:
                step(cache(lambda pixel: builder.load("ldr", im2col, pixel * self.packed.patch_bytes)))
            im2col.advance(WORD_BYTES)

        steps_per_word = 2 if self.tile.direct else 1
        word_count, start_displacement = self.packed.steps // steps_per_word, im2col.displacement
        sizes = {n: self._group_bytes(steps_per_word * (n + 1)) for n in range(_MAX_DEPTH_UNROLL)}
        unroll = max(
            (n for n, size_bytes in sizes.items() if size_bytes <= self.constraints.unroll_bytes), default=1
        )
        counter = Address(STACK, 0) if self._uses_stack else None
        multiply_word()
        builder.repeat(word_count - 1, multiply_word, unroll, [weights], counter)
        im2col.advance(-WORD_BYTES * word_count)
        builder.rebase(im2col, start_displacement)
        return [[accumulators[channel, pixel] for pixel in range(pixels)] for channel in range(channels)]

    def _weight_operand(
        self, builder: FunctionBuilder, word: VirtualRegister, channel: int
    ) -> VirtualRegister:
        if channel % 2 == 0:
            return builder.compute("sxtb16", word)
        return word if self.packed.mixed else builder.compute("sxtb16", word, "ror #8")

    def _requantize(
        self, builder: FunctionBuilder, weights: Pointer, accumulators: list[list[VirtualRegister]]
    ) -> list[VirtualRegister]:
        shifts = [MIXED_BITS * (self.packed.mixed and channel % 2) for channel in range(len(accumulators))]
        for channel in np.flatnonzero(shifts):
            pairs = zip(accumulators[channel], accumulators[channel - 1], strict=True)
            accumulators[channel] = [builder.compute("sub", both, even) for both, even in pairs]
        requantizer = self.spec.accumulation.requantizer
        scale, results = requantizer.begin(builder, weights), []
        for of_channel, bits in zip(accumulators, shifts, strict=True):
            results += scale(of_channel, bits, 0)
            weights.advance(WORD_BYTES * len(requantizer.per_channel))
        return results


@kernel_for(Conv, FullyConnected)
def matrix_product(spec: KernelSpec, constraints: Constraints) -> Iterator[Candidate]:
    geometry = WindowGeometry.of(spec.layer)

    def candidate(gemm: Gemm) -> Candidate:
        if geometry.padded:
            padding = spec.layer.input.zero_point
            result = on_padded_bands(spec, geometry, padding, constraints, gemm.function, gemm.scratch_bytes)
        else:
            call = Call(gemm.function(geometry), "input0", "output", "scratch")
            result = Candidate([call], gemm.scratch_bytes, gemm.lead_bytes(geometry), lead_is_exact=False)
        return replace(result, calls=[*gemm.set_up_calls("scratch"), *result.calls])

    return gemm_candidates(spec, geometry, constraints, candidate)


def gemm_candidates(
    spec: KernelSpec, geometry: WindowGeometry, constraints: Constraints, build: Callable[[Gemm], Candidate]
) -> Iterator[Candidate]:
    """Tries each tile, then varies the fastest in its unrolling and in where its weights lie."""
    packed = cache(partial(pack_weights, spec, WindowGeometry.of(spec.layer)))
    gemms = [Gemm(spec, packed(each.direct), each, constraints) for each in _tiles(geometry, constraints)]
    tried = dict(feasible(gemms, lambda gemm: (gemm, build(gemm))))
    if constraints.unroll_bytes:

        def fastest() -> Gemm:
            return min(tried, key=lambda gemm: tried[gemm].cycles)

        # The tile with the most pixels reads the weights least often, and loses only by overflowing the
        # instruction cache. So it is tried with less unrolling too.
        for gemm in dict.fromkeys([max(tried, key=lambda each: each.tile.pixels), fastest()]):
            budgets = [
                replace(constraints, unroll_bytes=int(fraction * constraints.unroll_bytes))
                for fraction in _UNROLL_FRACTIONS
            ]
            variants = [replace(gemm, constraints=budget) for budget in budgets]
            tried.update(feasible(variants, lambda variant: (variant, build(variant))))
        best = fastest()
        if geometry.output_bytes >= _PASSES_WORTH_A_COPY * best.tile.pixels * geometry.channels:
            yield from feasible([replace(best, weights_in_ram=True)], build)
    yield from tried.values()


def _tiles(geometry: WindowGeometry, constraints: Constraints) -> Iterator[GemmTile]:
    flat, depth = geometry.flattened(), geometry.rows.kernel * geometry.columns.kernel * geometry.depth
    for pixels, most_channels in _FAST_TILES if constraints.unroll_bytes else _SMALL_TILES:
        channels = min(most_channels, geometry.channels + geometry.channels % 2)
        if pixels == 1:
            yield GemmTile(1, channels)
            yield GemmTile(1, channels, direct=run_length_of(geometry) == depth)
        elif (pixels - 1) * 2 * depth <= _MAX_IM2COL_OFFSET:
            for downward, axis in ((False, flat.columns), (True, flat.rows)):
                if pixels <= axis.outputs:
                    yield GemmTile(pixels, channels, downward)
