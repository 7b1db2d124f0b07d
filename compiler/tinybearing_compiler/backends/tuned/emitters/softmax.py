"""Softmax: a table of exponentials, and TFLite's reciprocal by Newton's method once a row."""

from collections.abc import Callable, Iterator

import numpy as np

from tinybearing_compiler.backends.tuned.assembler.line import Address, Value
from tinybearing_compiler.backends.tuned.assembler.routine import Routine
from tinybearing_compiler.backends.tuned.assembler.sweep import Axis, sweep
from tinybearing_compiler.backends.tuned.candidate import Call, Candidate
from tinybearing_compiler.backends.tuned.emitters.elementwise import extreme_bytes
from tinybearing_compiler.backends.tuned.job import Job, Limits
from tinybearing_compiler.backends.tuned.lookup import OutputWriter
from tinybearing_compiler.backends.tuned.requantize import high_product, saturate
from tinybearing_compiler.graph.fixed_exponential import NEWTON_STEPS
from tinybearing_compiler.graph.operators.softmax import SUM_INTEGER_BITS
from tinybearing_compiler.graph.tensor import INT8_MIN

_OUTPUT_FRACTION_BITS = 8
_NEWTON_FRACTION_BITS = 29


def candidates(job: Job, limits: Limits) -> Iterator[Candidate]:
    layer = job.layer
    length = layer.input.shape[-1]
    routine = Routine(f"{job.name}_rows")
    source, output = routine.argument(0), routine.argument(1)
    writer = OutputWriter(routine, job, limits, layer.output.size)
    exponentials = routine.table(f"{job.name}_exponentials", layer.exponentials.astype(np.int32)).base
    assert isinstance(exponentials, Value)

    def each_input(body: Callable[[Value], object]) -> None:
        def visit() -> None:
            body(routine.load("ldrsb", source))

        sweep(routine, [Axis(length, {source: 1, output: 1})], visit, min(limits.copies(128), 4))

    def row() -> None:
        largest = routine.constant(INT8_MIN)
        each_input(lambda value: extreme_bytes(routine, value, largest, into=largest))
        routine.compute("sxtb", largest, into=largest)

        def exponential(value: Value) -> Value:
            distance = routine.compute("sub", largest, value)
            return routine.read("ldr", Address(exponentials, routine.shift_left(distance, 2)))

        total = routine.constant(0)
        each_input(
            lambda value: routine.compute(
                "adc", total, routine.compute("lsrs", exponential(value), SUM_INTEGER_BITS), into=total
            )
        )
        leading_zeros = routine.compute("clz", total)
        doubled_reciprocal = routine.shift_left(
            _reciprocal(routine, routine.compute("lsl", total, leading_zeros)), 1
        )
        shift = routine.compute("rsb", leading_zeros, SUM_INTEGER_BITS + 31 - _OUTPUT_FRACTION_BITS)

        def share(value: Value) -> None:
            scaled = routine.compute(
                "lsrs", high_product(routine, exponential(value), doubled_reciprocal), shift
            )
            writer.write([saturate(routine, routine.compute("adc", scaled, INT8_MIN))], output, [0])

        each_input(share)

    sweep(routine, [Axis(layer.input.size // length, {source: length, output: length})], row)
    yield Candidate([Call(routine.finish(), "input0", "output")], lead_bytes=0)


def _reciprocal(routine: Routine, normalized: Value) -> Value:
    """The twin of `reciprocal_of_one_plus`, for 1 + x as an unsigned word."""

    def fixed(real: float) -> Value:
        return routine.constant(round(real * 2**_NEWTON_FRACTION_BITS))

    def doubled(value: Value) -> Value:
        return routine.compute("qadd", value, value)

    denominator = routine.compute("bic", normalized, 1)
    estimate = routine.compute("add", fixed(48 / 17), high_product(routine, fixed(-32 / 17), denominator))

    def refine() -> None:
        error = routine.compute("sub", fixed(1), high_product(routine, estimate, denominator))
        correction = high_product(routine, error, routine.shift_left(estimate, 1))
        routine.compute("add", estimate, doubled(doubled(correction)), into=estimate)

    routine.repeat(NEWTON_STEPS, refine)
    return doubled(estimate)
