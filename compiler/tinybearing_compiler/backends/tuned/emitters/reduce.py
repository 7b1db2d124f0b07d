"""Pooling, mean and maximum over axes: each output folds a window of inputs, four channels to a word."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from tinybearing_compiler.backends.tuned.assembler.function import Function
from tinybearing_compiler.backends.tuned.assembler.line import Value
from tinybearing_compiler.backends.tuned.assembler.routine import WORD_BYTES, Pointer, Routine
from tinybearing_compiler.backends.tuned.assembler.sweep import Axis, merged, strides_of, sweep
from tinybearing_compiler.backends.tuned.candidate import Call, Candidate, feasible
from tinybearing_compiler.backends.tuned.emitters.elementwise import extreme_bytes
from tinybearing_compiler.backends.tuned.emitters.padding import on_padded_bands
from tinybearing_compiler.backends.tuned.job import Job, Limits
from tinybearing_compiler.backends.tuned.lookup import OutputWriter
from tinybearing_compiler.backends.tuned.requantize import requantizer_for
from tinybearing_compiler.backends.tuned.window import Band, Window
from tinybearing_compiler.graph import AveragePool, MaxPool, Mean, ReduceMax
from tinybearing_compiler.graph.tensor import INT8_MAX, INT8_MIN

_LANES = (8, 4, 1)
# So many int8 add up within a halfword.
_MAX_PACKED_SUM = 256
_MAX_RECIPROCAL_TAPS = 4095
_TAP_BYTES = 64

# Axes of the input, each as its count and its stride.
Strided = Sequence[tuple[int, int]]
Divide = Callable[[Sequence[Value]], list[Value]]


def over_axes(job: Job, limits: Limits) -> Iterator[Candidate]:
    layer = job.layer
    axes = list(zip(layer.input.shape, strides_of(layer.input.shape), strict=True))
    kept = [axis for index, axis in enumerate(axes) if index not in layer.axes]
    folded = [axes[index] for index in layer.axes]

    def candidate(lanes: int) -> Candidate:
        function = _Reducer(job, limits, lanes).function("reduce", kept, folded)
        return Candidate([Call(function, "input0", "output")], lead_bytes=0)

    return feasible(_LANES, candidate)


def pool(job: Job, limits: Limits) -> Iterator[Candidate]:
    layer, window = job.layer, Window.of(job.layer)
    has_counts, counts_symbol = window.padded and isinstance(layer, AveragePool), f"{job.name}_counts"

    def counts_of(band: Band) -> str:
        return f"{counts_symbol} + {band.output_start // window.channels}"

    def candidate(lanes: int) -> Candidate:
        def function(part: Window) -> Function:
            down, across = part.input_steps
            kept = [(part.rows.outputs, down), (part.columns.outputs, across), (part.depth, 1)]
            folded = [(part.rows.kernel, part.input_row_bytes), (part.columns.kernel, part.depth)]
            return _Reducer(job, limits, lanes, has_counts).function(f"rows{part.rows.outputs}", kept, folded)

        if not window.padded:
            return Candidate([Call(function(window), "input0", "output")], lead_bytes=0)
        if not has_counts:
            return on_padded_bands(job, window, INT8_MIN, limits, function)
        counts = reduce(np.add, layer.sliding.taps(np.ones((*layer.input.shape[:3], 1), np.uint32), 0))
        result = on_padded_bands(job, window, 0, limits, function, other=counts_of)
        return replace(result, constants={counts_symbol: counts})

    return feasible(_LANES, candidate)


@dataclass(frozen=True)
class _Reducer:
    """Folds `lanes` neighbouring channels at once. With `has_counts`, each pixel's divisor is in a table."""

    job: Job
    limits: Limits
    lanes: int
    has_counts: bool = False

    def function(self, suffix: str, kept: Strided, folded: Strided) -> Function:
        routine = Routine(f"{self.job.name}_{suffix}")
        source, output, counts = map(routine.argument, range(3))
        shape, taps = [count for count, _ in kept], math.prod(count for count, _ in folded)
        writer = OutputWriter(routine, self.job, self.limits, math.prod(shape))
        window = merged(Axis(count, {source: stride}) for count, stride in folded)
        count_steps = [*strides_of(shape[:-1]), 0]
        outputs = merged(
            Axis(count, {source: stride, output: step, counts: WORD_BYTES * count_step * self.has_counts})
            for (count, stride), step, count_step in zip(kept, strides_of(shape), count_steps, strict=False)
        )
        if outputs and outputs[-1].strides == {source: 1, output: 1, counts: 0}:
            outputs[-1] = replace(outputs[-1], tile=self.lanes)
        is_maximum = isinstance(self.job.layer, MaxPool | ReduceMax)
        divide = None if is_maximum else self._divider(routine, taps, counts)
        copies = self.limits.copies(_TAP_BYTES)

        def fold_lanes(count: int = 1) -> None:
            in_words = count - count % WORD_BYTES if is_maximum or taps <= _MAX_PACKED_SUM else 0
            widths = dict.fromkeys(range(0, in_words, WORD_BYTES), WORD_BYTES) | dict.fromkeys(
                range(in_words, count), 1
            )
            # Without a loop, the first tap itself starts each total.
            totals = {
                offset: _Total(routine, width, is_maximum, taps > copies) for offset, width in widths.items()
            }

            def tap() -> None:
                for offset, total in totals.items():
                    total.take(routine.load("ldrsb" if total.width == 1 else "ldr", source, offset))

            sweep(routine, window, tap, copies)
            for offset, total in totals.items():
                if is_maximum and self.job.table is None:
                    routine.store("strb" if total.width == 1 else "str", total.parts[0], output, offset)
                else:
                    values = total.unpacked()
                    writer.write(
                        divide(values) if divide else values, output, range(offset, offset + total.width)
                    )

        sweep(routine, outputs, fold_lanes, copies // (taps + (0 if is_maximum else self.lanes)))
        return routine.finish()

    def _divider(self, routine: Routine, taps: int, counts: Pointer) -> Divide:
        """Turns sums of stored inputs into outputs."""
        layer = self.job.layer
        if isinstance(layer, Mean):
            start = -taps * layer.input.zero_point
            requantizer = requantizer_for(layer, start + taps * INT8_MIN, start + taps * INT8_MAX)
            scale, offset = requantizer.begin(routine), routine.constant(start + requantizer.offsets[0])
            return lambda sums: scale([routine.compute("add", total, offset) for total in sums], 0, 0)
        if self.has_counts:
            return lambda sums: _quotients(routine, sums, routine.load("ldr", counts))
        if taps > _MAX_RECIPROCAL_TAPS:
            return lambda sums: _quotients(routine, sums, routine.constant(taps))
        # A reciprocal a shade too large carries exact halves away from zero, and changes nothing else.
        bits = 2 if taps <= 2 else 0
        reciprocal = routine.constant((2**32 >> bits) // taps + 1)
        return lambda sums: [routine.compute("smmulr", routine.shift_left(s, bits), reciprocal) for s in sums]


class _Total:
    """The running maximum or sum of `width` channels. A word's even and odd bytes add up apart, in halves."""

    def __init__(self, routine: Routine, width: int, is_maximum: bool, is_preset: bool) -> None:
        self._routine, self.width, self._is_maximum = routine, width, is_maximum
        self._is_split = width > 1 and not is_maximum
        start = 0x8080_8080 if is_maximum else 0
        self.parts = [routine.constant(start) for _ in range(1 + self._is_split)] if is_preset else []

    def take(self, value: Value) -> None:
        routine, rotations = self._routine, ((), ("ror #8",))
        if not self.parts:
            self.parts = (
                [routine.compute("sxtb16", value, *r) for r in rotations] if self._is_split else [value]
            )
        elif self._is_maximum:
            extreme_bytes(routine, value, self.parts[0], into=self.parts[0])
        else:
            for part, rotation in zip(self.parts, rotations, strict=False):
                routine.compute("sxtab16" if self._is_split else "add", part, value, *rotation, into=part)

    def unpacked(self) -> list[Value]:
        routine, lanes = self._routine, range(self.width)
        if self._is_maximum:
            return [routine.compute("sbfx", self.parts[0], 8 * lane, 8) for lane in lanes]
        if self._is_split:
            return [routine.compute("sbfx", self.parts[lane % 2], 16 * (lane // 2), 16) for lane in lanes]
        return self.parts


def _quotients(routine: Routine, sums: Sequence[Value], count: Value) -> list[Value]:
    """Halves round away from zero."""
    half, quotients = routine.compute("lsr", count, 1), []
    for total in sums:
        signed_half = routine.compute("sub", routine.compute("eor", half, total, "asr #31"), total, "asr #31")
        quotients.append(routine.compute("sdiv", routine.compute("add", total, signed_half), count))
    return quotients
