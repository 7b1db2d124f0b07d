"""Turns 32-bit accumulators into int8, in the fewest instructions that give TFLite Micro's bits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from tinybearing_compiler.backends.thumb2.assembler.builder import WORD_BYTES, FunctionBuilder, Pointer
from tinybearing_compiler.backends.thumb2.assembler.instructions import VirtualRegister
from tinybearing_compiler.backends.thumb2.linear_fit import MAX_OFFSET, fit_linear
from tinybearing_compiler.graph.fixed_point import Int64Array, Multiplier, as_int64
from tinybearing_compiler.graph.layer import Clamped
from tinybearing_compiler.graph.tensor import INT8_MAX, INT8_MIN
from tinybearing_compiler.operators import Add, Mean, Multiply
from tinybearing_compiler.operators.weighted import Weighted

# Below this, an accumulator plus a linear fit's offset can be doubled within a signed word.
_MAX_DOUBLED_ACCUMULATOR = 2**30 - MAX_OFFSET
# Up to this right shift, the zero point shifted left by as much still fits a signed word.
_MAX_DOUBLED_SHIFT = 22

# Takes one channel's accumulators, how many bits they are already shifted left, and the byte offset of the
# channel's constants in the table. Gives the saturated results.
ScaleChannel = Callable[[Sequence[VirtualRegister], int, int], list[VirtualRegister]]


@dataclass(frozen=True, eq=False)
class Requantizer:
    """The kernel must add `offsets` to the accumulators, and keep the `per_channel` constants in a table.

    Each result takes about INSTRUCTIONS, and one fewer if its accumulator arrives shifted left by
    PRESHIFT_BITS.
    """

    INSTRUCTIONS: ClassVar[int]
    PRESHIFT_BITS: ClassVar[int] = 0

    offsets: Int64Array
    constants: tuple[Int64Array, ...]
    zero_point: int

    @cached_property
    def per_channel(self) -> list[Int64Array]:
        """The constants that differ between channels."""
        return [column for column in self.constants if np.ptp(column)]

    def begin(self, builder: FunctionBuilder, table: Pointer | None = None) -> ScaleChannel:
        """Loads the constants that all channels share into registers."""
        shared = [None if np.ptp(column) else builder.constant(column[0]) for column in self.constants]

        def scale(
            accumulators: Sequence[VirtualRegister], shift_bits: int, offset: int
        ) -> list[VirtualRegister]:
            constants = []
            for value in shared:
                if value is None:
                    assert table is not None
                    value = builder.load("ldr", table, offset)
                    offset += WORD_BYTES
                constants.append(value)
            return self._emit(builder, accumulators, shift_bits, *constants)

        return scale

    def _emit(
        self,
        builder: FunctionBuilder,
        accumulators: Sequence[VirtualRegister],
        shift_bits: int,
        *constants: VirtualRegister,
    ) -> list[VirtualRegister]:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class _LinearRequantizer(Requantizer):
    """One multiply-add and one saturating shift: see `linear_fit`."""

    INSTRUCTIONS = 2

    shift: int

    def _emit(
        self,
        builder: FunctionBuilder,
        accumulators: Sequence[VirtualRegister],
        shift_bits: int,
        *constants: VirtualRegister,
    ) -> list[VirtualRegister]:
        slope, intercept = constants[0], builder.shift_left(constants[1], shift_bits)
        heights = (builder.compute("smmla", each, slope, intercept) for each in accumulators)
        return [emit_saturate(builder, height, self.shift + shift_bits) for height in heights]


@dataclass(frozen=True, eq=False)
class _DoubledRequantizer(Requantizer):
    """Both of TFLite's roundings, for small accumulators and shifts.

    The accumulator is doubled, and the zero point is added before the shift. The second constant is the shift
    less one or, where all channels share `shift`, the finished rounding term.
    """

    INSTRUCTIONS = 5
    PRESHIFT_BITS = 1

    shift: int | None

    def _emit(
        self,
        builder: FunctionBuilder,
        accumulators: Sequence[VirtualRegister],
        shift_bits: int,
        *constants: VirtualRegister,
    ) -> list[VirtualRegister]:
        mantissa, rounding = constants
        if self.shift is None:
            rounding = builder.compute("lsl", builder.constant(2 * self.zero_point + 1), constants[1])
        results = []
        for each in accumulators:
            product = emit_rounded_product(
                builder, builder.shift_left(each, 1 - shift_bits), mantissa, rounding
            )
            if self.shift is None:
                product = builder.compute("asr", product, constants[1])
            results.append(emit_saturate(builder, product, self.shift or 1))
        return results


@dataclass(frozen=True, eq=False)
class _GeneralRequantizer(Requantizer):
    """The reference's own sequence, for any accumulator and any multiplier.

    The second constant has the right shift in its first byte, the left shift in its second, and its sign bit
    set where the right shift is not 0.
    """

    INSTRUCTIONS = 10

    shifts_left: bool

    def _emit(
        self,
        builder: FunctionBuilder,
        accumulators: Sequence[VirtualRegister],
        shift_bits: int,
        *constants: VirtualRegister,
    ) -> list[VirtualRegister]:
        doubled_mantissa, shifts = constants
        results = []
        for each in accumulators:
            value = builder.shift_left(each, -shift_bits)
            if self.shifts_left:
                value = builder.compute("lsl", value, builder.compute("lsr", shifts, 8))
            value = emit_high_product(builder, value, doubled_mantissa)
            value = builder.compute("sub", value, builder.compute("and", value, shifts), "lsr #31")
            builder.emit("cmn", value, 0)  # clears the carry, which a shift by 0 would leave as it is
            value = builder.compute("adc", builder.compute("asrs", value, shifts), self.zero_point)
            results.append(emit_saturate(builder, value))
        return results


def requantizer_for(
    layer: Weighted | Add | Multiply | Mean, lowest: ArrayLike, highest: ArrayLike
) -> Requantizer:
    """The cheapest requantiser for accumulators between `lowest` and `highest`.

    It saturates to an int8. A narrower clamp is left to the spec's table.
    """
    multiplier, zero_point = layer.multiplier, layer.output.zero_point
    output_range = layer.output_range if isinstance(layer, Clamped) else (INT8_MIN, INT8_MAX)
    mantissa, shift, low, high = map(
        np.atleast_1d,
        np.broadcast_arrays(multiplier.mantissa, multiplier.shift, as_int64(lowest), as_int64(highest)),
    )
    no_offsets = np.zeros_like(low)
    if not np.ptp(mantissa) and not np.ptp(shift):
        mantissa, shift, low, high = mantissa[:1], shift[:1], low.min(keepdims=True), high.max(keepdims=True)
    if max(-low.min(), high.max()) < _MAX_DOUBLED_ACCUMULATOR:
        levels = np.arange(output_range[0], output_range[1]) + 1
        if fit := fit_linear(Multiplier(mantissa, shift), low, high, levels, zero_point):
            return _LinearRequantizer(
                no_offsets + fit.offsets, (fit.slopes, fit.intercepts), zero_point, fit.shift
            )
        if shift.min() >= -_MAX_DOUBLED_SHIFT and shift.max() < 0:
            if np.ptp(shift):
                return _DoubledRequantizer(no_offsets, (mantissa, -shift - 1), zero_point, None)
            rounding = (2 * zero_point + 1) << (-shift - 1)
            return _DoubledRequantizer(no_offsets, (mantissa, rounding), zero_point, int(-shift[0]))
    shifts = np.where(shift < 0, 2**31 - shift, shift << 8)
    return _GeneralRequantizer(no_offsets, (2 * mantissa, shifts), zero_point, bool(shift.max() > 0))


def emit_saturate(builder: FunctionBuilder, value: VirtualRegister, shift: int = 0) -> VirtualRegister:
    return builder.compute("ssat", 8, value, *([f"asr #{shift}"] if shift else []))


def emit_rounded_product(
    builder: FunctionBuilder, doubled: VirtualRegister, mantissa: VirtualRegister, rounding: VirtualRegister
) -> VirtualRegister:
    """The reference's high product plus `rounding`, less one if negative: a shift then rounds away from 0."""
    return builder.compute("smmlar", doubled, mantissa, builder.compute("add", rounding, doubled, "asr #31"))


def emit_high_product(
    builder: FunctionBuilder, value: VirtualRegister, doubled_factor: VirtualRegister
) -> VirtualRegister:
    """`value * factor / 2**31`, rounded. The factor is not negative, but its double may set the sign bit."""
    carried = builder.compute("and", value, doubled_factor, "asr #31")
    return builder.compute("smmlar", value, doubled_factor, carried)


@dataclass(frozen=True, eq=False)
class Accumulation:
    """Where a weighted layer's accumulators start, and how they end.

    `bias` includes the requantiser's offsets. `largest` bounds the magnitude of every finished accumulator.
    """

    bias: Int64Array
    input_zero_point: int
    largest: int
    requantizer: Requantizer

    def bias_for(self, weights: Int64Array) -> Int64Array:
        """The bias with the input's zero point folded in. `weights` has a row for each channel."""
        return self.bias - self.input_zero_point * weights.sum(axis=1)


def accumulation_of(layer: Weighted) -> Accumulation:
    weights = as_int64(np.moveaxis(layer.weights, layer.CHANNEL_AXIS, 0)).reshape(layer.channels, -1)
    zero_point, bias = layer.input.zero_point, as_int64(layer.bias)
    products = [weights * (extreme - zero_point) for extreme in (INT8_MIN, INT8_MAX)]
    lowest, highest = (bias + extreme_of(*products).sum(axis=1) for extreme_of in (np.minimum, np.maximum))
    requantizer = requantizer_for(layer, lowest, highest)
    largest = int(np.abs(np.stack([lowest, highest]) + requantizer.offsets).max())
    return Accumulation(bias + requantizer.offsets, zero_point, largest, requantizer)
