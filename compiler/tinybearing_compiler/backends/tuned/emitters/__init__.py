"""One emitter for each family of operators. Each gives candidates for a job, and the cheapest is kept."""

from collections.abc import Callable, Iterable

from tinybearing_compiler import graph
from tinybearing_compiler.backends.tuned.candidate import Candidate
from tinybearing_compiler.backends.tuned.emitters import (
    add,
    copy,
    depthwise,
    elementwise,
    fused,
    matrix,
    reduce,
    softmax,
)
from tinybearing_compiler.backends.tuned.job import Job, Limits

Emitter = Callable[[Job, Limits], Iterable[Candidate]]

# These store their results one by one, so a table can be folded into them.
COMPUTING: dict[type[graph.Layer], Emitter] = {
    graph.Add: add.candidates,
    graph.AveragePool: reduce.pool,
    graph.Conv: matrix.candidates,
    graph.Depthwise: depthwise.candidates,
    graph.FullyConnected: matrix.candidates,
    graph.MaxPool: reduce.pool,
    graph.Maximum: elementwise.extreme,
    graph.Mean: reduce.over_axes,
    graph.Minimum: elementwise.extreme,
    graph.Multiply: elementwise.multiply,
    graph.ReduceMax: reduce.over_axes,
    graph.Softmax: softmax.candidates,
}
MOVING: dict[type[graph.Layer], Emitter] = {
    graph.Concatenate: copy.concatenate,
    graph.Pad: copy.pad,
    graph.Slice: copy.slice_,
    graph.Transpose: copy.transpose,
}


def candidates(job: Job, limits: Limits) -> list[Candidate]:
    if job.feeder:
        return list(fused.candidates(job, limits))
    emitter = elementwise.lookup if job.layer.table is not None else (COMPUTING | MOVING)[type(job.layer)]
    return list(emitter(job, limits))
