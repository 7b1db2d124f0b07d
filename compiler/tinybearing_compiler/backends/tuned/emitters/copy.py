"""Operators that only move bytes. Runs move as words, which the Cortex-M4 allows at any alignment."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tinybearing_compiler.backends.memory_plan import whole_words
from tinybearing_compiler.backends.tuned.assembler.function import Function
from tinybearing_compiler.backends.tuned.assembler.routine import WORD_BYTES, Pointer, Routine
from tinybearing_compiler.backends.tuned.assembler.sweep import Axis, merged, strides_of, sweep
from tinybearing_compiler.backends.tuned.candidate import Call, Candidate, past
from tinybearing_compiler.backends.tuned.job import Job, Limits

# Further unrolling would save under a tenth of the time.
_MAX_COPIES = 16
_PIECES = {4: [("", 0)], 3: [("h", 0), ("b", 2)], 2: [("h", 0)], 1: [("b", 0)]}


def concatenate(job: Job, limits: Limits) -> Iterator[Candidate]:
    strides = strides_of(job.layer.output.shape)
    calls, start = [], 0
    for index, (tensor, argument) in enumerate(zip(job.layer.inputs, job.arguments, strict=True)):
        function = mover(f"{job.name}_part{index}", tensor.shape, strides_of(tensor.shape), strides, limits)
        calls.append(Call(function, argument, past("output", start)))
        start += tensor.shape[job.layer.axis] * strides[job.layer.axis]
    yield Candidate(calls, constants=job.constants)


def transpose(job: Job, limits: Limits) -> Iterator[Candidate]:
    shape, strides = job.layer.output.shape, strides_of(job.layer.input.shape)
    function = mover(
        f"{job.name}_move", shape, [strides[a] for a in job.layer.order], strides_of(shape), limits
    )
    yield Candidate([Call(function, "input0", "output")])


def slice_(job: Job, limits: Limits) -> Iterator[Candidate]:
    pairs = list(zip(job.layer.ranges, strides_of(job.layer.input.shape), strict=True))
    shape, strides = job.layer.kept_shape, [kept.step * stride for kept, stride in pairs]
    source = past("input0", sum(kept.start * stride for kept, stride in pairs))
    function = mover(f"{job.name}_move", shape, strides, strides_of(shape), limits)
    yield Candidate([Call(function, source, "output")], lead_bytes=0)


def pad(job: Job, limits: Limits) -> Iterator[Candidate]:
    layer = job.layer
    shape = layer.input.shape
    function = padder(
        f"{job.name}_pad", shape, strides_of(shape), layer.before, layer.after, layer.value, limits
    )
    lead = whole_words(layer.output.size - layer.input.size)
    yield Candidate([Call(function, "input0", "output")], lead_bytes=lead)


def mover(
    name: str,
    shape: Sequence[int],
    source_strides: Sequence[int],
    strides: Sequence[int],
    limits: Limits,
    reads_flash: bool = False,
) -> Function:
    """Copies in the order of the axes, so the destination may overlap the source from before it."""
    routine = Routine(name)
    source, destination = routine.argument(0), routine.argument(1)
    axes = zip(shape, source_strides, strides, strict=True)
    _move(routine, [Axis(n, {source: a, destination: b}) for n, a, b in axes], source, destination, limits)
    routine.expect_streaming(math.prod(shape) * reads_flash, 1)
    return routine.finish()


def padder(
    name: str,
    shape: Sequence[int],
    source_strides: Sequence[int],
    before: Sequence[int],
    after: Sequence[int],
    value: int,
    limits: Limits,
) -> Function:
    """Writes a dense, padded copy from its first byte to its last."""
    routine = Routine(name)
    source, destination = routine.argument(0), routine.argument(1)
    strides = strides_of([sum(sizes) for sizes in zip(before, shape, after, strict=True)])
    filling = routine.constant((value & 0xFF) * 0x0101_0101)
    axes = [
        Axis(n, {source: a, destination: b}) for n, a, b in zip(shape, source_strides, strides, strict=True)
    ]

    def fill(size_bytes: int) -> None:
        def store(count: int) -> None:
            for suffix, offset in _PIECES[count]:
                routine.store(f"str{suffix}", filling, destination, offset)

        sweep(routine, [Axis(size_bytes, {destination: 1}, WORD_BYTES)], store, _copies(limits))
        destination.advance(size_bytes)

    def write(axis: int) -> None:
        def write_inner() -> None:
            write(axis + 1)
            source.advance(source_strides[axis])

        fill(before[axis] * strides[axis])
        if any(before[axis + 1 :]) or any(after[axis + 1 :]):
            routine.repeat(shape[axis], write_inner, moving=(source, destination))
            source.advance(-shape[axis] * source_strides[axis])
        else:
            _move(routine, axes[axis:], source, destination, limits)
            destination.advance(math.prod(shape[axis:]))
        fill(after[axis] * strides[axis])

    write(0)
    return routine.finish()


def _move(
    routine: Routine, axes: Sequence[Axis], source: Pointer, destination: Pointer, limits: Limits
) -> None:
    def move(count: int = 1) -> None:
        for suffix, offset in _PIECES[count]:
            routine.store(f"str{suffix}", routine.load(f"ldr{suffix}", source, offset), destination, offset)

    walk = merged(axes)
    if walk and set(walk[-1].strides.values()) == {1}:
        walk[-1] = replace(walk[-1], tile=WORD_BYTES)
    sweep(routine, walk, move, _copies(limits))


def _copies(limits: Limits) -> int:
    return _MAX_COPIES if limits.loop_bytes else _MAX_COPIES // 2
