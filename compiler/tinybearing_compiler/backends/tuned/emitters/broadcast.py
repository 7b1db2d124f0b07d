"""The loops around an operator on two tensors, which broadcast as NumPy's do."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from tinybearing_compiler.backends.tuned.assembler.line import Value
from tinybearing_compiler.backends.tuned.assembler.routine import Routine
from tinybearing_compiler.backends.tuned.assembler.sweep import Axis, merged, strides_of, sweep
from tinybearing_compiler.backends.tuned.candidate import Call, Candidate, feasible
from tinybearing_compiler.backends.tuned.job import Job, Limits
from tinybearing_compiler.backends.tuned.lookup import OutputWriter
from tinybearing_compiler.graph import Layer

# How many results wait in registers to be stored together, and about the code for each.
BATCHES = (8, 4, 2, 1)
ELEMENT_BYTES = 32

# Given the smaller input's element, gives the function from the larger input's element to the result.
# What depends on the smaller input alone is then computed once where it is broadcast.
Operator = Callable[[Value], Callable[[Value], Value]]


def larger_first(layer: Layer) -> list[int]:
    """The order in which an operator meets the layer's inputs."""
    return sorted(range(len(layer.inputs)), key=lambda index: -layer.inputs[index].size)


def candidates(job: Job, limits: Limits, make_operator: Callable[[Routine], Operator]) -> Iterator[Candidate]:
    layer, order = job.layer, larger_first(job.layer)
    shape = layer.output.shape
    strides = [
        _strides(tensor.shape, len(shape)) for tensor in (*(layer.inputs[i] for i in order), layer.output)
    ]
    in_place = any(tensor.data is None and tensor.size == layer.output.size for tensor in layer.inputs)

    def candidate(batch: int) -> Candidate:
        routine = Routine(f"{job.name}_apply")
        large, output, small = map(routine.argument, range(3))
        writer = OutputWriter(routine, job, limits, layer.output.size)
        operator = make_operator(routine)
        every_axis = [
            Axis(n, {large: a, small: b, output: c}) for n, a, b, c in zip(shape, *strides, strict=True)
        ]
        axes = merged(every_axis) or [Axis(1, {large: 0, small: 0, output: 0})]
        # The longest axis along which the smaller input stays still goes innermost.
        still = [axis for axis in axes if axis.strides[small] == 0 and axis.count >= batch // 2]
        inner = max(still, key=lambda axis: axis.count, default=axes[-1])
        steps, copies = inner.strides, limits.copies(2 * batch * ELEMENT_BYTES)

        def run() -> None:
            fixed = operator(routine.load("ldrsb", small)) if steps[small] == 0 else None

            def apply(count: int) -> None:
                results = []
                for index in range(count):
                    bound = fixed or operator(routine.load("ldrsb", small, index * steps[small]))
                    results.append(bound(routine.load("ldrsb", large, index * steps[large])))
                writer.write(results, output, [index * steps[output] for index in range(count)])

            sweep(routine, [replace(inner, tile=batch)], apply, copies)

        sweep(routine, [axis for axis in axes if axis is not inner], run, copies * batch // inner.count)
        call = Call(routine.finish(), job.arguments[order[0]], "output", job.arguments[order[1]])
        return Candidate([call], lead_bytes=0 if in_place else None, constants=job.constants)

    return feasible(BATCHES, candidate)


def _strides(shape: Sequence[int], rank: int) -> list[int]:
    full = [1] * (rank - len(shape)) + list(shape)
    return [stride if size > 1 else 0 for size, stride in zip(full, strides_of(full), strict=True)]
