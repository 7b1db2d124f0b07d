"""Turns 32-bit sums into int8, in the fewest instructions that give TFLite Micro's bits for the layer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from tinybearing_compiler.backends.tuned.assembler.line import Value
from tinybearing_compiler.backends.tuned.assembler.routine import WORD_BYTES, Pointer, Routine
from tinybearing_compiler.backends.tuned.line_fit import MAX_OFFSET, fit_lines
from tinybearing_compiler.graph import Add, Clamped, Mean, Multiply, Weighted
from tinybearing_compiler.graph.fixed_point import Multiplier, Wide, widen
from tinybearing_compiler.graph.tensor import INT8_MAX, INT8_MIN

_ROOMY_SUM = 2**30 - MAX_OFFSET
_ROOMY_SHIFT = 22

# Takes one channel's sums, the bits by which they are raised, and the offset of its constants in the table.
Scale = Callable[[Sequence[Value], int, int], list[Value]]


@dataclass(frozen=True, eq=False)
class Requantizer:
    """`offsets` must be added to the sums. Of `constants`, those that differ between channels go in a table.

    Sums that arrive raised by FREE_BITS save an instruction.
    """

    INSTRUCTIONS: ClassVar[int]
    FREE_BITS: ClassVar[int] = 0

    offsets: Wide
    constants: tuple[Wide, ...]
    zero_point: int

    @cached_property
    def tabled(self) -> list[Wide]:
        return [column for column in self.constants if np.ptp(column)]

    def begin(self, routine: Routine, table: Pointer | None = None) -> Scale:
        """Loads what all channels share. The result scales one channel's sums and saturates them."""
        shared = [None if np.ptp(column) else routine.constant(column[0]) for column in self.constants]

        def scale(sums: Sequence[Value], raised_bits: int, offset: int) -> list[Value]:
            constants = []
            for value in shared:
                if value is None:
                    assert table is not None
                    value = routine.load("ldr", table, offset)
                    offset += WORD_BYTES
                constants.append(value)
            return self._emit(routine, sums, raised_bits, *constants)

        return scale

    def _emit(
        self, routine: Routine, sums: Sequence[Value], raised_bits: int, *constants: Value
    ) -> list[Value]:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class _Line(Requantizer):
    """A fitted line: see line_fit."""

    INSTRUCTIONS = 2

    shift: int

    def _emit(
        self, routine: Routine, sums: Sequence[Value], raised_bits: int, *constants: Value
    ) -> list[Value]:
        slope, intercept = constants[0], routine.shift_left(constants[1], raised_bits)
        heights = (routine.compute("smmla", each, slope, intercept) for each in sums)
        return [saturate(routine, height, self.shift + raised_bits) for height in heights]


@dataclass(frozen=True, eq=False)
class _Roomy(Requantizer):
    """Both roundings, where the sums can be doubled and the zero point added before the shift.

    The second constant is the shift less one, or the finished rounding term where `shift` is shared.
    """

    INSTRUCTIONS = 5
    FREE_BITS = 1

    shift: int | None

    def _emit(
        self, routine: Routine, sums: Sequence[Value], raised_bits: int, *constants: Value
    ) -> list[Value]:
        mantissa, rounding = constants
        if self.shift is None:
            rounding = routine.compute("lsl", routine.constant(2 * self.zero_point + 1), constants[1])
        results = []
        for each in sums:
            product = rounded_product(routine, routine.shift_left(each, 1 - raised_bits), mantissa, rounding)
            if self.shift is None:
                product = routine.compute("asr", product, constants[1])
            results.append(saturate(routine, product, self.shift or 1))
        return results


@dataclass(frozen=True, eq=False)
class _General(Requantizer):
    """The reference step by step, for any sum and any multiplier.

    The second constant has the right shift in its first byte, the left shift in its second, and its sign bit
    set where the right shift is not 0.
    """

    INSTRUCTIONS = 10

    shifts_left: bool

    def _emit(
        self, routine: Routine, sums: Sequence[Value], raised_bits: int, *constants: Value
    ) -> list[Value]:
        doubled_mantissa, shifts = constants
        results = []
        for each in sums:
            value = routine.shift_left(each, -raised_bits)
            if self.shifts_left:
                value = routine.compute("lsl", value, routine.compute("lsr", shifts, 8))
            value = high_product(routine, value, doubled_mantissa)
            value = routine.compute("sub", value, routine.compute("and", value, shifts), "lsr #31")
            routine.perform("cmn", value, 0)  # clears the carry, which a shift by 0 would leave as it is
            value = routine.compute("adc", routine.compute("asrs", value, shifts), self.zero_point)
            results.append(saturate(routine, value))
        return results


def requantizer_for(
    layer: Weighted | Add | Multiply | Mean, lowest: ArrayLike, highest: ArrayLike
) -> Requantizer:
    """For sums between `lowest` and `highest`. Clamping to a range narrower than an int8's is left to do."""
    multiplier, zero_point = layer.multiplier, layer.output.zero_point
    output_range = layer.output_range if isinstance(layer, Clamped) else (INT8_MIN, INT8_MAX)
    mantissa, shift, low, high = map(
        np.atleast_1d,
        np.broadcast_arrays(multiplier.mantissa, multiplier.shift, widen(lowest), widen(highest)),
    )
    no_offsets = np.zeros_like(low)
    if not np.ptp(mantissa) and not np.ptp(shift):
        mantissa, shift, low, high = mantissa[:1], shift[:1], low.min(keepdims=True), high.max(keepdims=True)
    if max(-low.min(), high.max()) < _ROOMY_SUM:
        levels = np.arange(output_range[0], output_range[1]) + 1
        if lines := fit_lines(Multiplier(mantissa, shift), low, high, levels, zero_point):
            return _Line(
                no_offsets + lines.offsets, (lines.slopes, lines.intercepts), zero_point, lines.shift
            )
        if shift.min() >= -_ROOMY_SHIFT and shift.max() < 0:
            if np.ptp(shift):
                return _Roomy(no_offsets, (mantissa, -shift - 1), zero_point, None)
            rounding = (2 * zero_point + 1) << (-shift - 1)
            return _Roomy(no_offsets, (mantissa, rounding), zero_point, int(-shift[0]))
    shifts = np.where(shift < 0, 2**31 - shift, shift << 8)
    return _General(no_offsets, (2 * mantissa, shifts), zero_point, bool(shift.max() > 0))


def saturate(routine: Routine, value: Value, shift: int = 0) -> Value:
    return routine.compute("ssat", 8, value, *([f"asr #{shift}"] if shift else []))


def rounded_product(routine: Routine, doubled: Value, mantissa: Value, rounding: Value) -> Value:
    """The reference's high product plus `rounding`, less one if negative: a shift then rounds away from 0."""
    return routine.compute("smmlar", doubled, mantissa, routine.compute("add", rounding, doubled, "asr #31"))


def high_product(routine: Routine, value: Value, doubled_factor: Value) -> Value:
    """`value * factor / 2**31` rounded, for a factor that is not negative, though its double may look so."""
    carried = routine.compute("and", value, doubled_factor, "asr #31")
    return routine.compute("smmlar", value, doubled_factor, carried)
