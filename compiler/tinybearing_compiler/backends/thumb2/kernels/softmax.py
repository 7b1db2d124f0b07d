"""Softmax: a table of exponentials, and TFLite's reciprocal by Newton's method once a row."""

from collections.abc import Callable, Iterator

import numpy as np

from tinybearing_compiler.backends.thumb2.assembler.builder import FunctionBuilder
from tinybearing_compiler.backends.thumb2.assembler.instructions import Address, VirtualRegister
from tinybearing_compiler.backends.thumb2.assembler.loop_nest import LoopDimension, loop_nest
from tinybearing_compiler.backends.thumb2.candidate import Call, Candidate, kernel_for
from tinybearing_compiler.backends.thumb2.kernel_spec import Constraints, KernelSpec, OutputWriter
from tinybearing_compiler.backends.thumb2.kernels.elementwise import extreme_bytes
from tinybearing_compiler.backends.thumb2.requantization import emit_high_product, emit_saturate
from tinybearing_compiler.graph.fixed_point import NEWTON_STEPS
from tinybearing_compiler.graph.tensor import INT8_MIN
from tinybearing_compiler.operators import Softmax
from tinybearing_compiler.operators.softmax import SUM_INTEGER_BITS

# A probability has a scale of 1/256, and the reference's estimate of the reciprocal is in Q2.29.
_OUTPUT_FRACTION_BITS = 8
_NEWTON_FRACTION_BITS = 29

# For the three loops over a row: the unrolling budget that one element is charged, and the largest unroll
# factor. Both are chosen figures.
_ELEMENT_BUDGET_BYTES, _MAX_UNROLL = 128, 4


@kernel_for(Softmax)
def softmax(spec: KernelSpec, constraints: Constraints) -> Iterator[Candidate]:
    layer = spec.layer
    length = layer.input.shape[-1]
    builder = FunctionBuilder(f"{spec.name}_rows", constraints.flash_wait_states)
    source, output = builder.argument(0), builder.argument(1)
    writer = OutputWriter(builder, spec, constraints, layer.output.size)
    exponentials = builder.table(f"{spec.name}_exponentials", layer.exponentials.astype(np.int32)).base
    assert isinstance(exponentials, VirtualRegister)

    def each_input(body: Callable[[VirtualRegister], object]) -> None:
        def visit() -> None:
            body(builder.load("ldrsb", source))

        loop_nest(
            builder,
            [LoopDimension(length, {source: 1, output: 1})],
            visit,
            min(constraints.unroll(_ELEMENT_BUDGET_BYTES), _MAX_UNROLL),
        )

    def row() -> None:
        largest = builder.constant(INT8_MIN)
        each_input(lambda value: extreme_bytes(builder, value, largest, into=largest))
        builder.compute("sxtb", largest, into=largest)

        def exponential(value: VirtualRegister) -> VirtualRegister:
            distance = builder.compute("sub", largest, value)
            return builder.read("ldr", Address(exponentials, builder.shift_left(distance, 2)))

        total = builder.constant(0)
        each_input(
            lambda value: builder.compute(
                "adc", total, builder.compute("lsrs", exponential(value), SUM_INTEGER_BITS), into=total
            )
        )
        leading_zeros = builder.compute("clz", total)
        doubled_reciprocal = builder.shift_left(
            _reciprocal(builder, builder.compute("lsl", total, leading_zeros)), 1
        )
        shift = builder.compute("rsb", leading_zeros, SUM_INTEGER_BITS + 31 - _OUTPUT_FRACTION_BITS)

        def probability(value: VirtualRegister) -> None:
            scaled = builder.compute(
                "lsrs", emit_high_product(builder, exponential(value), doubled_reciprocal), shift
            )
            writer.write([emit_saturate(builder, builder.compute("adc", scaled, INT8_MIN))], output, [0])

        each_input(probability)

    loop_nest(builder, [LoopDimension(layer.input.size // length, {source: length, output: length})], row)
    yield Candidate([Call(builder.finish(), "input0", "output")], lead_bytes=0)


def _reciprocal(builder: FunctionBuilder, normalized: VirtualRegister) -> VirtualRegister:
    """The twin of `reciprocal_of_one_plus`, for 1 + x as an unsigned word."""

    def fixed(real: float) -> VirtualRegister:
        return builder.constant(round(real * 2**_NEWTON_FRACTION_BITS))

    def doubled(value: VirtualRegister) -> VirtualRegister:
        return builder.compute("qadd", value, value)

    denominator = builder.compute("bic", normalized, 1)
    estimate = builder.compute(
        "add", fixed(48 / 17), emit_high_product(builder, fixed(-32 / 17), denominator)
    )

    def refine() -> None:
        error = builder.compute("sub", fixed(1), emit_high_product(builder, estimate, denominator))
        correction = emit_high_product(builder, error, builder.shift_left(estimate, 1))
        builder.compute("add", estimate, doubled(doubled(correction)), into=estimate)

    builder.repeat(NEWTON_STEPS, refine)
    return doubled(estimate)
