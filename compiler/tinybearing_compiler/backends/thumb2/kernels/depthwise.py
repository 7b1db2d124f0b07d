"""Depthwise convolution, one channel at a time.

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

from tinybearing_compiler.backends.thumb2.assembler.builder import (
    WORD_BYTES,
    FunctionBuilder,
    Pointer,
    as_words,
    halfword_pairs,
)
from tinybearing_compiler.backends.thumb2.assembler.function import AssemblyFunction
from tinybearing_compiler.backends.thumb2.assembler.instructions import STACK, VirtualRegister
from tinybearing_compiler.backends.thumb2.assembler.loop_nest import LoopDimension, loop_nest, merged
from tinybearing_compiler.backends.thumb2.candidate import (
    Call,
    Candidate,
    feasible,
    kernel_for,
    lead_bytes,
    pointer_plus,
)
from tinybearing_compiler.backends.thumb2.geometry import AxisGeometry, RowBand, WindowGeometry
from tinybearing_compiler.backends.thumb2.kernel_spec import Constraints, KernelSpec, OutputWriter
from tinybearing_compiler.backends.thumb2.kernels.depthwise_taps import TapPairing, pair_taps
from tinybearing_compiler.graph.fixed_point import as_int64
from tinybearing_compiler.memory_plan import whole_words
from tinybearing_compiler.operators import Depthwise

# Every tap is unrolled, so their count needs a bound. At this chosen one a channel's plane takes 32 KB.
MAX_TAPS = 16_384
# The most outputs of a tile: what the 14 registers leave beside pointers, inputs and weights.
_MAX_ACCUMULATORS = 9
# A tile's code grows with its outputs times the kernel's taps. This chosen figure bounds that product.
_MAX_TILE_PRODUCTS = 600
# The weights for this many taps of a line stay in registers together: a chosen figure, one line of a 5x5
# kernel.
_TAPS_AT_ONCE = 5
# The most stack that one channel's widened weights may take. A chosen round figure.
_MAX_STACK_WEIGHT_BYTES = 1024

# The unrolling budget that one element is charged in the loops that pad and that gather a plane. These
# chosen figures are several times the true code, so that the loops leave most of the cache to the tiles.
_FILL_BUDGET_BYTES, _GATHER_BUDGET_BYTES = 64, 31
_MAX_FILL_UNROLL = 8

# The outputs that are accumulated together: lines of the plane, by outputs along each.
RegisterTile = tuple[int, int]


@dataclass(frozen=True)
class _ChannelPlane:
    """One channel of a band. Strides are the image's, in bytes, across the plane's lines and along them."""

    across: AxisGeometry
    along: AxisGeometry
    input_strides: tuple[int, ...]
    output_strides: tuple[int, ...]

    @property
    def pitch_bytes(self) -> int:
        return whole_words(2 * self.along.covered)

    @property
    def size_bytes(self) -> int:
        return self.across.covered * self.pitch_bytes


@dataclass(frozen=True)
class DepthwiseConvolution:
    """Compiles a layer for any band of its output. The plane's lines are columns if `downward`, else rows."""

    spec: KernelSpec
    geometry: WindowGeometry
    downward: bool
    constraints: Constraints

    def scratch_bytes(self, bands: Sequence[RowBand]) -> int:
        return self._plane(bands[0].geometry).size_bytes

    def functions(self, bands: Sequence[RowBand]) -> list[AssemblyFunction]:
        """The function for each band. Bands of one shape share it."""
        best = {}
        for index, shape in enumerate(dict.fromkeys(band.geometry for band in bands)):
            options = feasible(self._tiles(self._plane(shape)), partial(self._function, index, shape))
            best[shape] = min(
                options, key=lambda f: f.cycles if self.constraints.unroll_bytes else f.code_bytes
            )
        return [best[band.geometry] for band in bands]

    def _plane(self, geometry: WindowGeometry) -> _ChannelPlane:
        order = -1 if self.downward else 1
        across, along = (geometry.rows, geometry.columns)[::order]
        inputs = (geometry.input_row_bytes, geometry.depth)
        outputs = (geometry.output_row_bytes, geometry.channels)
        return _ChannelPlane(across, along, inputs[::order], outputs[::order])

    def _tiles(self, plane: _ChannelPlane) -> Iterator[RegisterTile]:
        """The tiles worth trying. Each must start on a word, so its length is even or the whole line's."""
        across, along = plane.across, plane.along
        most = min(_MAX_TILE_PRODUCTS // (across.kernel * along.kernel), _MAX_ACCUMULATORS)
        for length in (along.outputs, 8, 6, 4) if self.constraints.unroll_bytes else ():
            if length <= min(most, along.outputs):
                for accumulators in (most, min(most, 6), length):
                    yield max(min(accumulators // length, across.outputs), 1), length
        yield 1, min(2, along.outputs)

    @cached_property
    def _taps(self) -> TapPairing:
        plane = self._plane(self.geometry)
        return pair_taps(plane.across, plane.along)

    @property
    def _is_compact(self) -> bool:
        """Compact weights stay int8 in flash, and are widened onto the stack for each channel."""
        return (
            not self.constraints.unroll_bytes
            and WORD_BYTES * len(self._taps.words) <= _MAX_STACK_WEIGHT_BYTES
        )

    @property
    def _shift_bits(self) -> int:
        return 0 if self._is_compact else self.spec.accumulation.requantizer.PRESHIFT_BITS

    @property
    def _weights_offset(self) -> int:
        return WORD_BYTES * (1 + len(self.spec.accumulation.requantizer.per_channel))

    @cached_property
    def _table(self) -> NDArray[np.uint32]:
        """A row for each channel: its bias, its requantisation constants, and its weights."""
        kernel = as_int64(self.geometry.kept_taps(self.spec.layer.weights))[0]
        weights = kernel.transpose((2, 1, 0) if self.downward else (2, 0, 1)).reshape(
            self.geometry.channels, -1
        )
        bias = self.spec.accumulation.bias_for(weights) << self._shift_bits
        if self._is_compact:
            padded = np.pad(weights, ((0, 0), (0, -weights.shape[1] % WORD_BYTES)))
            words = as_int64(padded.astype(np.int8, order="C").view("<u4"))
        else:
            bottoms, tops = (weights[:, taps] << self._shift_bits for taps in np.array(self._taps.words).T)
            words = halfword_pairs(bottoms, tops)
        rows = np.column_stack([bias, *self.spec.accumulation.requantizer.per_channel, words])
        return as_words([rows]).reshape(rows.shape)

    def _function(self, index: int, geometry: WindowGeometry, tile: RegisterTile) -> AssemblyFunction:
        builder = FunctionBuilder(f"{self.spec.name}_band{index}", self.constraints.flash_wait_states)
        plane, requantizer = self._plane(geometry), self.spec.accumulation.requantizer
        source, output = builder.spill(builder.argument(0)), builder.spill(builder.argument(1))
        pixels = builder.argument(2)
        writer = OutputWriter(builder, self.spec, self.constraints, geometry.output_bytes)
        if geometry.padded:
            self._fill(builder, plane, pixels)
        table = builder.table(f"{self.spec.name}_weights", self._table)
        prepare_weights, load_word = self._weight_source(builder, table)
        across = {pixels: plane.across.stride * plane.pitch_bytes, output: plane.output_strides[0]}
        along = {pixels: plane.along.stride * 2, output: plane.output_strides[1]}
        tiles = [
            LoopDimension(plane.across.outputs, across, tile[0]),
            LoopDimension(plane.along.outputs, along, tile[1]),
        ]
        # An estimate: one for each tap, the requantisation, and three to look up and store the result.
        output_instructions = plane.across.kernel * plane.along.kernel + requantizer.INSTRUCTIONS + 3

        def convolve_tile(lines: int, length: int) -> None:
            positions = list(product(range(lines), range(length)))
            accumulators = self._accumulate(
                builder, plane, positions, pixels, load_word, builder.load("ldr", table)
            )
            results = requantizer.begin(builder, table)(accumulators, self._shift_bits, WORD_BYTES)
            writer.write(
                results, output, [int(np.dot(position, plane.output_strides)) for position in positions]
            )

        def output_channel() -> None:
            prepare_weights()
            # An instruction is 4 bytes. Counting 8 leaves half the cache to the gather and the partial tiles.
            loop_nest(
                builder,
                tiles,
                convolve_tile,
                self.constraints.unroll(8 * math.prod(tile) * output_instructions),
            )
            builder.fence()
            table.advance(self._table[0].nbytes)
            output.advance(1)

        def input_channel() -> None:
            self._gather(builder, plane, builder.reload(source), pixels)
            builder.repeat(geometry.channels // geometry.depth, output_channel)
            source.advance(1)

        builder.repeat(geometry.depth, input_channel, moving=[pixels])
        builder.expect_streaming(self._table.nbytes, 1)
        builder.expect_streaming(
            self._table[0].nbytes, geometry.channels * tiles[0].iterations * tiles[1].iterations
        )
        return builder.finish()

    def _fill(self, builder: FunctionBuilder, plane: _ChannelPlane, pixels: Pointer) -> None:
        padding = builder.constant((self.spec.layer.input.zero_point & 0xFFFF) * 0x1_0001)
        words = LoopDimension(plane.size_bytes // WORD_BYTES, {pixels: WORD_BYTES})
        loop_nest(
            builder,
            [words],
            lambda: builder.store("str", padding, pixels),
            min(self.constraints.unroll(_FILL_BUDGET_BYTES), _MAX_FILL_UNROLL),
        )

    def _gather(
        self, builder: FunctionBuilder, plane: _ChannelPlane, channel: Pointer, pixels: Pointer
    ) -> None:
        def widen_one() -> None:
            inside = plane.across.pad * plane.pitch_bytes + 2 * plane.along.pad
            builder.store("strh", builder.load("ldrsb", channel), pixels, inside)

        lines = LoopDimension(plane.across.used, {channel: plane.input_strides[0], pixels: plane.pitch_bytes})
        along = LoopDimension(plane.along.used, {channel: plane.input_strides[1], pixels: 2})
        loop_nest(
            builder, merged([lines, along]), widen_one, max(self.constraints.unroll(_GATHER_BUDGET_BYTES), 2)
        )
        builder.fence()

    def _weight_source(
        self, builder: FunctionBuilder, table: Pointer
    ) -> tuple[Callable[[], None], Callable[[int], VirtualRegister]]:
        """What to do at the start of each channel, and how then to load its words of weights."""
        if not self._is_compact:
            return lambda: None, lambda word: builder.load(
                "ldr", table, self._weights_offset + WORD_BYTES * word
            )
        widened = builder.pointer(STACK, builder.allocate_stack(WORD_BYTES * len(self._taps.words)))

        def widen_all() -> None:
            for position, tap in enumerate(chain.from_iterable(self._taps.words)):
                builder.store(
                    "strh", builder.load("ldrsb", table, self._weights_offset + tap), widened, 2 * position
                )
            builder.fence()

        return widen_all, lambda word: builder.load("ldr", widened, WORD_BYTES * word)

    def _accumulate(
        self,
        builder: FunctionBuilder,
        plane: _ChannelPlane,
        positions: Sequence[tuple[int, int]],
        pixels: Pointer,
        load_word: Callable[[int], VirtualRegister],
        bias: VirtualRegister,
    ) -> list[VirtualRegister]:
        """Takes a few taps at a time, and loads each word of inputs once for all the outputs that use it."""
        passes = defaultdict(list)
        for kernel_line, (line, output) in product(range(plane.across.kernel), positions):
            start = (line * plane.across.stride + kernel_line * plane.across.dilation) * plane.pitch_bytes
            for mac in self._taps.multiply_accumulates(kernel_line, output):
                use = (start + WORD_BYTES * mac.input_word, (line, output), mac)
                passes[kernel_line, mac.tap // _TAPS_AT_ONCE].append(use)
        accumulators: dict[tuple[int, int], VirtualRegister] = {}
        for uses in passes.values():
            weights, inputs = cache(load_word), cache(partial(builder.load, "ldr", pixels))
            for offset, position, mac in sorted(uses, key=lambda use: use[0]):
                total = accumulators.get(position)
                operands = (inputs(offset), weights(mac.weight_word), total or bias)
                accumulators[position] = builder.compute(mac.mnemonic, *operands, into=total)
        return [accumulators[position] for position in positions]


@kernel_for(Depthwise)
def depthwise(spec: KernelSpec, constraints: Constraints) -> Iterator[Candidate]:
    geometry = WindowGeometry.of(spec.layer)
    taps = geometry.rows.kernel * geometry.columns.kernel
    spec.layer.require(taps <= MAX_TAPS, f"its kernel has {taps:,} taps, and the limit is {MAX_TAPS:,}")
    bands = geometry.bands(2 * geometry.columns.covered, constraints.scratch_bytes)
    lead = None
    if geometry.channels == geometry.depth:
        # Channels run in turn, so an output may overwrite only inputs of its own channel.
        starts, ends = [band.input_start for band in bands], [band.output_end for band in bands]
        lead = lead_bytes(starts, ends, math.lcm(WORD_BYTES, geometry.channels))
    for convolution in orientations(spec, geometry, constraints):
        calls = [
            Call(
                function,
                pointer_plus("input0", band.input_start),
                pointer_plus("output", band.output_start),
                "scratch",
            )
            for band, function in zip(bands, convolution.functions(bands), strict=True)
        ]
        yield Candidate(calls, convolution.scratch_bytes(bands), lead)


def orientations(
    spec: KernelSpec, geometry: WindowGeometry, constraints: Constraints
) -> list[DepthwiseConvolution]:
    """The layer with its planes laid by rows, and by columns. Lines of one pixel have no taps to pair."""
    directions = [axis is geometry.rows for axis in (geometry.columns, geometry.rows) if axis.covered > 1]
    return [DepthwiseConvolution(spec, geometry, downward, constraints) for downward in directions or [False]]
