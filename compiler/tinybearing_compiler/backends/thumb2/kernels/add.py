"""Addition: one affine function of both inputs where that gives the same bits, else the reference's way."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product

from tinybearing_compiler.backends.thumb2.assembler.builder import FunctionBuilder
from tinybearing_compiler.backends.thumb2.assembler.instructions import VirtualRegister
from tinybearing_compiler.backends.thumb2.candidate import Candidate, kernel_for
from tinybearing_compiler.backends.thumb2.kernel_spec import Constraints, KernelSpec
from tinybearing_compiler.backends.thumb2.kernels.broadcast import (
    ElementOperator,
    broadcast_candidates,
    larger_first,
)
from tinybearing_compiler.backends.thumb2.requantization import (
    Requantizer,
    emit_rounded_product,
    emit_saturate,
    requantizer_for,
)
from tinybearing_compiler.graph.fixed_point import as_int64
from tinybearing_compiler.graph.tensor import EVERY_INT8
from tinybearing_compiler.operators import Add


@dataclass(frozen=True)
class _AffineForm:
    """output = (first input * its slope + second input * its slope + intercept) >> shift"""

    slopes: tuple[int, int]
    intercept: int
    shift: int


@kernel_for(Add)
def add(spec: KernelSpec, constraints: Constraints) -> Iterator[Candidate]:
    layer = spec.layer
    if form := _fit_affine(layer):
        return broadcast_candidates(spec, constraints, partial(_affine, layer, form))
    # Each input is within 2**8 of its zero point, and is at least halved after its shift.
    bound = 2**8 << Add.LEFT_SHIFT
    requantizer = requantizer_for(layer, -bound, bound)
    return broadcast_candidates(spec, constraints, partial(_as_reference, layer, requantizer))


def _fit_affine(layer: Add) -> _AffineForm | None:
    """The form that equals the reference on all 65,536 pairs of inputs, if one does."""
    expected = as_int64(layer.run(EVERY_INT8[:, None], EVERY_INT8))
    ratios = [tensor.scale / layer.output.scale for tensor in layer.inputs]
    largest = sum(ratio * (128 + abs(t.zero_point)) for ratio, t in zip(ratios, layer.inputs, strict=True))
    shift = 31 - int(largest + abs(layer.output.zero_point) + 2).bit_length()
    above, below = expected > layer.output_range[0], expected < layer.output_range[1]
    if shift < 1 or not above.any() or not below.any():
        return None
    # Rounding the slopes can break an exact half the wrong way, so their neighbours are tried too.
    for nudges in product((0, 1, -1), repeat=2):
        a, b = (round(ratio * 2**shift) + nudge for ratio, nudge in zip(ratios, nudges, strict=True))
        products = a * as_int64(EVERY_INT8)[:, None] + b * as_int64(EVERY_INT8)
        shortfalls = (expected << shift) - products
        intercept = int(shortfalls[above].max())
        if intercept < shortfalls[below].min() + 2**shift and abs(products + intercept).max() < 2**31:
            return _AffineForm((a, b), intercept, shift)
    return None


def _affine(layer: Add, form: _AffineForm, builder: FunctionBuilder) -> ElementOperator:
    large, small = (builder.constant(form.slopes[index]) for index in larger_first(layer))
    intercept = builder.constant(form.intercept)

    def bind(second: VirtualRegister) -> Callable[[VirtualRegister], VirtualRegister]:
        start = builder.compute("mla", second, small, intercept)
        return lambda first: emit_saturate(builder, builder.compute("mla", first, large, start), form.shift)

    return bind


def _as_reference(layer: Add, requantizer: Requantizer, builder: FunctionBuilder) -> ElementOperator:
    scale = requantizer.begin(builder)
    large, small = (_rescaler(builder, layer, index) for index in larger_first(layer))

    def bind(second: VirtualRegister) -> Callable[[VirtualRegister], VirtualRegister]:
        start = builder.add(small(second), requantizer.offsets[0])
        return lambda first: scale([builder.compute("add", large(first), start)], 0, 0)[0]

    return bind


def _rescaler(
    builder: FunctionBuilder, layer: Add, index: int
) -> Callable[[VirtualRegister], VirtualRegister]:
    """Brings an input to the scale that both share. The factor is at most a half."""
    offset, multiplier = -layer.inputs[index].zero_point, layer.input_multipliers[index]
    right = int(-multiplier.shift)
    if right == 0 and multiplier.mantissa == 2**30:
        return lambda value: builder.shift_left(builder.add(value, offset), Add.LEFT_SHIFT - 1)
    mantissa, half = builder.constant(int(multiplier.mantissa)), builder.constant((1 << right) >> 1)

    def rescale(value: VirtualRegister) -> VirtualRegister:
        doubled = builder.shift_left(builder.add(value, offset), Add.LEFT_SHIFT + 1)
        if right == 0:
            return builder.compute("smmulr", doubled, mantissa)
        return builder.shift_left(emit_rounded_product(builder, doubled, mantissa, half), -right)

    return rescale
