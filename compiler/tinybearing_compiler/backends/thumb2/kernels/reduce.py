"""Pooling, mean and maximum over axes. Each output reduces a window of inputs, four channels to a word."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from tinybearing_compiler.backends.thumb2.assembler.builder import WORD_BYTES, FunctionBuilder, Pointer
from tinybearing_compiler.backends.thumb2.assembler.function import AssemblyFunction
from tinybearing_compiler.backends.thumb2.assembler.instructions import VirtualRegister
from tinybearing_compiler.backends.thumb2.assembler.loop_nest import (
    LoopDimension,
    loop_nest,
    merged,
    strides_of,
)
from tinybearing_compiler.backends.thumb2.candidate import Call, Candidate, feasible, kernel_for
from tinybearing_compiler.backends.thumb2.geometry import RowBand, WindowGeometry
from tinybearing_compiler.backends.thumb2.kernel_spec import Constraints, KernelSpec, OutputWriter
from tinybearing_compiler.backends.thumb2.kernels.copy import on_padded_bands
from tinybearing_compiler.backends.thumb2.kernels.elementwise import extreme_bytes
from tinybearing_compiler.backends.thumb2.requantization import requantizer_for
from tinybearing_compiler.graph.tensor import INT8_MAX, INT8_MIN
from tinybearing_compiler.operators import AveragePool, MaxPool, Mean, ReduceMax

# The candidates for how many neighbouring channels are reduced at once.
_LANES = (8, 4, 1)
# The sum of this many int8 still fits a signed halfword.
_MAX_PACKED_SUM = 256
# Up to this count, the error of a 32-bit reciprocal cannot change a rounded average: 128 * taps * 2**-32
# stays under 1 / (2 * taps).
_MAX_RECIPROCAL_TAPS = 4095
# An estimate of the code for one tap, by which loops are unrolled.
_TAP_CODE_BYTES = 64

# Axes of the input, each as its count and its stride.
Strided = Sequence[tuple[int, int]]
Divide = Callable[[Sequence[VirtualRegister]], list[VirtualRegister]]


@kernel_for(Mean, ReduceMax)
def reduction(spec: KernelSpec, constraints: Constraints) -> Iterator[Candidate]:
    layer = spec.layer
    axes = list(zip(layer.input.shape, strides_of(layer.input.shape), strict=True))
    kept = [axis for index, axis in enumerate(axes) if index not in layer.axes]
    reduced = [axes[index] for index in layer.axes]

    def candidate(lanes: int) -> Candidate:
        function = _Reducer(spec, constraints, lanes).function("reduce", kept, reduced)
        return Candidate([Call(function, "input0", "output")], lead_bytes=0)

    return feasible(_LANES, candidate)


@kernel_for(AveragePool, MaxPool)
def pool(spec: KernelSpec, constraints: Constraints) -> Iterator[Candidate]:
    layer, geometry = spec.layer, WindowGeometry.of(spec.layer)
    has_counts, counts_symbol = geometry.padded and isinstance(layer, AveragePool), f"{spec.name}_counts"

    def counts_of(band: RowBand) -> str:
        return f"{counts_symbol} + {band.output_start // geometry.channels}"

    def candidate(lanes: int) -> Candidate:
        def function(part: WindowGeometry) -> AssemblyFunction:
            down, across = part.input_strides
            kept = [(part.rows.outputs, down), (part.columns.outputs, across), (part.depth, 1)]
            reduced = [(part.rows.kernel, part.input_row_bytes), (part.columns.kernel, part.depth)]
            return _Reducer(spec, constraints, lanes, has_counts).function(
                f"rows{part.rows.outputs}", kept, reduced
            )

        if not geometry.padded:
            return Candidate([Call(function(geometry), "input0", "output")], lead_bytes=0)
        if not has_counts:
            return on_padded_bands(spec, geometry, INT8_MIN, constraints, function)
        counts = reduce(np.add, layer.window.taps(np.ones((*layer.input.shape[:3], 1), np.uint32), 0))
        result = on_padded_bands(spec, geometry, 0, constraints, function, other=counts_of)
        return replace(result, constants={counts_symbol: counts})

    return feasible(_LANES, candidate)


@dataclass(frozen=True)
class _Reducer:
    """Reduces `lanes` neighbouring channels at once. With `has_counts`, a table has each pixel's divisor."""

    spec: KernelSpec
    constraints: Constraints
    lanes: int
    has_counts: bool = False

    def function(self, suffix: str, kept: Strided, reduced: Strided) -> AssemblyFunction:
        builder = FunctionBuilder(f"{self.spec.name}_{suffix}", self.constraints.flash_wait_states)
        source, output, counts = map(builder.argument, range(3))
        shape, taps = [count for count, _ in kept], math.prod(count for count, _ in reduced)
        writer = OutputWriter(builder, self.spec, self.constraints, math.prod(shape))
        tap_loops = merged(LoopDimension(count, {source: stride}) for count, stride in reduced)
        count_steps = [*strides_of(shape[:-1]), 0]
        outputs = merged(
            LoopDimension(
                count, {source: stride, output: step, counts: WORD_BYTES * count_step * self.has_counts}
            )
            for (count, stride), step, count_step in zip(kept, strides_of(shape), count_steps, strict=False)
        )
        if outputs and outputs[-1].strides == {source: 1, output: 1, counts: 0}:
            outputs[-1] = replace(outputs[-1], tile=self.lanes)
        is_maximum = isinstance(self.spec.layer, MaxPool | ReduceMax)
        divide = None if is_maximum else self._divider(builder, taps, counts)
        unroll = self.constraints.unroll(_TAP_CODE_BYTES)

        def reduce_lanes(count: int = 1) -> None:
            in_words = count - count % WORD_BYTES if is_maximum or taps <= _MAX_PACKED_SUM else 0
            widths = dict.fromkeys(range(0, in_words, WORD_BYTES), WORD_BYTES) | dict.fromkeys(
                range(in_words, count), 1
            )
            # Where the taps are fully unrolled, the first one initialises each accumulator.
            lanes_by_offset = {
                offset: _LaneAccumulator(builder, width, is_maximum, taps > unroll)
                for offset, width in widths.items()
            }

            def tap() -> None:
                for offset, total in lanes_by_offset.items():
                    total.accumulate(builder.load("ldrsb" if total.width == 1 else "ldr", source, offset))

            loop_nest(builder, tap_loops, tap, unroll)
            for offset, total in lanes_by_offset.items():
                if is_maximum and self.spec.table is None:
                    builder.store("strb" if total.width == 1 else "str", total.parts[0], output, offset)
                else:
                    values = total.unpacked()
                    writer.write(
                        divide(values) if divide else values, output, range(offset, offset + total.width)
                    )

        loop_nest(builder, outputs, reduce_lanes, unroll // (taps + (0 if is_maximum else self.lanes)))
        return builder.finish()

    def _divider(self, builder: FunctionBuilder, taps: int, counts: Pointer) -> Divide:
        """Gives what turns accumulators of stored inputs into outputs."""
        layer = self.spec.layer
        if isinstance(layer, Mean):
            start = -taps * layer.input.zero_point
            requantizer = requantizer_for(layer, start + taps * INT8_MIN, start + taps * INT8_MAX)
            scale, offset = requantizer.begin(builder), builder.constant(start + requantizer.offsets[0])
            return lambda accumulators: scale(
                [builder.compute("add", total, offset) for total in accumulators], 0, 0
            )
        if self.has_counts:
            return lambda accumulators: _quotients(builder, accumulators, builder.load("ldr", counts))
        if taps > _MAX_RECIPROCAL_TAPS:
            return lambda accumulators: _quotients(builder, accumulators, builder.constant(taps))
        # A reciprocal that is rounded up moves exact halves away from zero, and changes no other result.
        # For one or two taps it would not fit a signed word, so the accumulator is shifted instead.
        bits = 2 if taps <= 2 else 0
        reciprocal = builder.constant((2**32 >> bits) // taps + 1)
        return lambda accumulators: [
            builder.compute("smmulr", builder.shift_left(s, bits), reciprocal) for s in accumulators
        ]


class _LaneAccumulator:
    """The running maximum or sum of `width` channels. A word's even and odd bytes are summed apart."""

    def __init__(self, builder: FunctionBuilder, width: int, is_maximum: bool, is_initialized: bool) -> None:
        self._builder, self.width, self._is_maximum = builder, width, is_maximum
        self._is_split = width > 1 and not is_maximum
        start = 0x8080_8080 if is_maximum else 0
        self.parts = [builder.constant(start) for _ in range(1 + self._is_split)] if is_initialized else []

    def accumulate(self, value: VirtualRegister) -> None:
        builder, rotations = self._builder, ((), ("ror #8",))
        if not self.parts:
            self.parts = (
                [builder.compute("sxtb16", value, *r) for r in rotations] if self._is_split else [value]
            )
        elif self._is_maximum:
            extreme_bytes(builder, value, self.parts[0], into=self.parts[0])
        else:
            for part, rotation in zip(self.parts, rotations, strict=False):
                builder.compute("sxtab16" if self._is_split else "add", part, value, *rotation, into=part)

    def unpacked(self) -> list[VirtualRegister]:
        builder, lanes = self._builder, range(self.width)
        if self._is_maximum:
            return [builder.compute("sbfx", self.parts[0], 8 * lane, 8) for lane in lanes]
        if self._is_split:
            return [builder.compute("sbfx", self.parts[lane % 2], 16 * (lane // 2), 16) for lane in lanes]
        return self.parts


def _quotients(
    builder: FunctionBuilder, accumulators: Sequence[VirtualRegister], count: VirtualRegister
) -> list[VirtualRegister]:
    """Halves round away from zero."""
    half, quotients = builder.compute("lsr", count, 1), []
    for total in accumulators:
        signed_half = builder.compute("sub", builder.compute("eor", half, total, "asr #31"), total, "asr #31")
        quotients.append(builder.compute("sdiv", builder.compute("add", total, signed_half), count))
    return quotients
