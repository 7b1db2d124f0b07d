"""Tables, multiplication, maximum and minimum."""

from collections.abc import Callable, Iterator
from itertools import product

from tinybearing_compiler.backends.tuned.assembler.line import Value
from tinybearing_compiler.backends.tuned.assembler.routine import Routine
from tinybearing_compiler.backends.tuned.assembler.sweep import Axis, sweep
from tinybearing_compiler.backends.tuned.candidate import Call, Candidate, feasible
from tinybearing_compiler.backends.tuned.emitters import broadcast
from tinybearing_compiler.backends.tuned.job import Job, Limits
from tinybearing_compiler.backends.tuned.lookup import OutputWriter
from tinybearing_compiler.backends.tuned.requantize import requantizer_for
from tinybearing_compiler.graph import Maximum
from tinybearing_compiler.graph.tensor import INT8_MAX, INT8_MIN


def lookup(job: Job, limits: Limits) -> Iterator[Candidate]:
    size = job.layer.output.size

    def candidate(batch: int) -> Candidate:
        routine = Routine(f"{job.name}_apply")
        source, output = routine.argument(0), routine.argument(1)
        writer = OutputWriter(routine, job, limits, size)

        def apply(count: int) -> None:
            writer.write([routine.load("ldrsb", source, i) for i in range(count)], output, range(count))

        copies = limits.copies(batch * broadcast.ELEMENT_BYTES)
        sweep(routine, [Axis(size, {source: 1, output: 1}, batch)], apply, copies)
        return Candidate([Call(routine.finish(), "input0", "output")], lead_bytes=0)

    return feasible(broadcast.BATCHES, candidate)


def multiply(job: Job, limits: Limits) -> Iterator[Candidate]:
    large, small = (job.layer.inputs[index].zero_point for index in broadcast.larger_first(job.layer))
    corners = [(a - large) * (b - small) for a, b in product((INT8_MIN, INT8_MAX), repeat=2)]
    requantizer = requantizer_for(job.layer, min(corners), max(corners))
    raised_bits = requantizer.FREE_BITS

    def operator(routine: Routine) -> broadcast.Operator:
        scale = requantizer.begin(routine)
        input_offset = routine.constant(-large)
        sum_offset = routine.constant(requantizer.offsets[0] << raised_bits)

        def bind(second: Value) -> Callable[[Value], Value]:
            factor = routine.shift_left(routine.add(second, -small), raised_bits)
            start = routine.compute("mla", factor, input_offset, sum_offset)
            return lambda first: scale([routine.compute("mla", first, factor, start)], raised_bits, 0)[0]

        return bind

    return broadcast.candidates(job, limits, operator)


def extreme(job: Job, limits: Limits) -> Iterator[Candidate]:
    def operator(routine: Routine) -> broadcast.Operator:
        def pick(first: Value, second: Value) -> Value:
            chosen = extreme_bytes(routine, first, second, largest=isinstance(job.layer, Maximum))
            return chosen if job.table is None else routine.compute("sxtb", chosen)

        return lambda second: lambda first: pick(first, second)

    return broadcast.candidates(job, limits, operator)


def extreme_bytes(
    routine: Routine, a: Value, b: Value, largest: bool = True, into: Value | None = None
) -> Value:
    """The larger, or the smaller, of each of four pairs of signed bytes."""
    routine.compute("ssub8", a, b)
    return routine.compute("sel", *((a, b) if largest else (b, a)), into=into)
