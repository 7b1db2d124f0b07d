"""Addition: one plane through the inputs where that gives the reference's bits, else its three rescalings."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product

from tinybearing_compiler.backends.tuned.assembler.line import Value
from tinybearing_compiler.backends.tuned.assembler.routine import Routine
from tinybearing_compiler.backends.tuned.candidate import Candidate
from tinybearing_compiler.backends.tuned.emitters import broadcast
from tinybearing_compiler.backends.tuned.job import Job, Limits
from tinybearing_compiler.backends.tuned.requantize import (
    Requantizer,
    requantizer_for,
    rounded_product,
    saturate,
)
from tinybearing_compiler.graph import Add
from tinybearing_compiler.graph.fixed_point import widen
from tinybearing_compiler.graph.layer import EVERY_INT8


@dataclass(frozen=True)
class _Plane:
    """output = (inputs times slopes + intercept) >> shift"""

    slopes: tuple[int, int]
    intercept: int
    shift: int


def candidates(job: Job, limits: Limits) -> Iterator[Candidate]:
    layer = job.layer
    if plane := _fit_plane(layer):
        return broadcast.candidates(job, limits, partial(_on_plane, layer, plane))
    bound = 2**8 << Add.LEFT_SHIFT
    requantizer = requantizer_for(layer, -bound, bound)
    return broadcast.candidates(job, limits, partial(_step_by_step, layer, requantizer))


def _fit_plane(layer: Add) -> _Plane | None:
    """Checked against the reference on all 65,536 pairs of inputs."""
    expected = widen(layer.run(EVERY_INT8[:, None], EVERY_INT8))
    ratios = [tensor.scale / layer.output.scale for tensor in layer.inputs]
    largest = sum(ratio * (128 + abs(t.zero_point)) for ratio, t in zip(ratios, layer.inputs, strict=True))
    shift = 31 - int(largest + abs(layer.output.zero_point) + 2).bit_length()
    above, below = expected > layer.output_range[0], expected < layer.output_range[1]
    if shift < 1 or not above.any() or not below.any():
        return None
    for nudges in product((0, 1, -1), repeat=2):
        a, b = (round(ratio * 2**shift) + nudge for ratio, nudge in zip(ratios, nudges, strict=True))
        products = a * widen(EVERY_INT8)[:, None] + b * widen(EVERY_INT8)
        shortfalls = (expected << shift) - products
        intercept = int(shortfalls[above].max())
        if intercept < shortfalls[below].min() + 2**shift and abs(products + intercept).max() < 2**31:
            return _Plane((a, b), intercept, shift)
    return None


def _on_plane(layer: Add, plane: _Plane, routine: Routine) -> broadcast.Operator:
    large, small = (routine.constant(plane.slopes[index]) for index in broadcast.larger_first(layer))
    intercept = routine.constant(plane.intercept)

    def bind(second: Value) -> Callable[[Value], Value]:
        start = routine.compute("mla", second, small, intercept)
        return lambda first: saturate(routine, routine.compute("mla", first, large, start), plane.shift)

    return bind


def _step_by_step(layer: Add, requantizer: Requantizer, routine: Routine) -> broadcast.Operator:
    scale = requantizer.begin(routine)
    large, small = (_rescaler(routine, layer, index) for index in broadcast.larger_first(layer))

    def bind(second: Value) -> Callable[[Value], Value]:
        start = routine.add(small(second), requantizer.offsets[0])
        return lambda first: scale([routine.compute("add", large(first), start)], 0, 0)[0]

    return bind


def _rescaler(routine: Routine, layer: Add, index: int) -> Callable[[Value], Value]:
    """Brings an input to the scale that both share. The factor is at most a half."""
    offset, multiplier = -layer.inputs[index].zero_point, layer.input_multipliers[index]
    right = int(-multiplier.shift)
    if right == 0 and multiplier.mantissa == 2**30:
        return lambda value: routine.shift_left(routine.add(value, offset), Add.LEFT_SHIFT - 1)
    mantissa, half = routine.constant(int(multiplier.mantissa)), routine.constant((1 << right) >> 1)

    def rescale(value: Value) -> Value:
        doubled = routine.shift_left(routine.add(value, offset), Add.LEFT_SHIFT + 1)
        if right == 0:
            return routine.compute("smmulr", doubled, mantissa)
        return routine.shift_left(rounded_product(routine, doubled, mantissa, half), -right)

    return rescale
