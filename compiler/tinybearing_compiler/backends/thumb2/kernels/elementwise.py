"""Lookup tables, multiplication, maximum and minimum."""

from collections.abc import Callable, Iterator
from itertools import product

from tinybearing_compiler.backends.thumb2.assembler.builder import FunctionBuilder
from tinybearing_compiler.backends.thumb2.assembler.instructions import VirtualRegister
from tinybearing_compiler.backends.thumb2.assembler.loop_nest import LoopDimension, loop_nest
from tinybearing_compiler.backends.thumb2.candidate import Call, Candidate, feasible, kernel_for
from tinybearing_compiler.backends.thumb2.kernel_spec import Constraints, KernelSpec, OutputWriter
from tinybearing_compiler.backends.thumb2.kernels.broadcast import (
    BATCH_SIZES,
    ELEMENT_CODE_BYTES,
    ElementOperator,
    broadcast_candidates,
    larger_first,
)
from tinybearing_compiler.backends.thumb2.requantization import requantizer_for
from tinybearing_compiler.graph.tensor import INT8_MAX, INT8_MIN
from tinybearing_compiler.operators import Maximum, Minimum, Multiply


def lookup(spec: KernelSpec, constraints: Constraints) -> Iterator[Candidate]:
    size = spec.layer.output.size

    def candidate(batch: int) -> Candidate:
        builder = FunctionBuilder(f"{spec.name}_apply", constraints.flash_wait_states)
        source, output = builder.argument(0), builder.argument(1)
        writer = OutputWriter(builder, spec, constraints, size)

        def apply(count: int) -> None:
            writer.write([builder.load("ldrsb", source, i) for i in range(count)], output, range(count))

        unroll = constraints.unroll(batch * ELEMENT_CODE_BYTES)
        loop_nest(builder, [LoopDimension(size, {source: 1, output: 1}, batch)], apply, unroll)
        return Candidate([Call(builder.finish(), "input0", "output")], lead_bytes=0)

    return feasible(BATCH_SIZES, candidate)


@kernel_for(Multiply)
def multiply(spec: KernelSpec, constraints: Constraints) -> Iterator[Candidate]:
    large, small = (spec.layer.inputs[index].zero_point for index in larger_first(spec.layer))
    corners = [(a - large) * (b - small) for a, b in product((INT8_MIN, INT8_MAX), repeat=2)]
    requantizer = requantizer_for(spec.layer, min(corners), max(corners))
    shift_bits = requantizer.PRESHIFT_BITS

    def operator(builder: FunctionBuilder) -> ElementOperator:
        scale = requantizer.begin(builder)
        input_offset = builder.constant(-large)
        sum_offset = builder.constant(requantizer.offsets[0] << shift_bits)

        def bind(second: VirtualRegister) -> Callable[[VirtualRegister], VirtualRegister]:
            factor = builder.shift_left(builder.add(second, -small), shift_bits)
            start = builder.compute("mla", factor, input_offset, sum_offset)
            return lambda first: scale([builder.compute("mla", first, factor, start)], shift_bits, 0)[0]

        return bind

    return broadcast_candidates(spec, constraints, operator)


@kernel_for(Maximum, Minimum)
def min_max(spec: KernelSpec, constraints: Constraints) -> Iterator[Candidate]:
    def operator(builder: FunctionBuilder) -> ElementOperator:
        def choose(first: VirtualRegister, second: VirtualRegister) -> VirtualRegister:
            chosen = extreme_bytes(builder, first, second, largest=isinstance(spec.layer, Maximum))
            return chosen if spec.table is None else builder.compute("sxtb", chosen)

        return lambda second: lambda first: choose(first, second)

    return broadcast_candidates(spec, constraints, operator)


def extreme_bytes(
    builder: FunctionBuilder,
    a: VirtualRegister,
    b: VirtualRegister,
    largest: bool = True,
    into: VirtualRegister | None = None,
) -> VirtualRegister:
    """The larger, or the smaller, of each of four pairs of signed bytes."""
    builder.compute("ssub8", a, b)
    return builder.compute("sel", *((a, b) if largest else (b, a)), into=into)
