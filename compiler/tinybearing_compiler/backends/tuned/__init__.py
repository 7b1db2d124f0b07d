"""The tuned engine: Thumb-2 kernels generated for each layer's shape and constants."""

from collections.abc import Sequence
from dataclasses import replace

from tinybearing_compiler.backends.step import Schedule, Step, Work
from tinybearing_compiler.backends.tuned import choice, emitters
from tinybearing_compiler.backends.tuned.job import Job
from tinybearing_compiler.graph import Tensor


def steps(
    schedule: Schedule, for_size: bool, flash_budget_bytes: int, joins_layers: bool = True
) -> list[Step]:
    """Without `joins_layers` there is a step for each work of the schedule, for another engine to use."""
    jobs = [Job(work) for work in (_with_tables_folded(schedule) if joins_layers else schedule.works)]
    if for_size:
        picks = choice.smallest(jobs, schedule, flash_budget_bytes)
    else:
        picks = choice.fastest(jobs, schedule, flash_budget_bytes, joins_layers)
    return [Step(pick.work, pick.candidate.kernel()) for pick in picks]


def _with_tables_folded(schedule: Schedule) -> Sequence[Work]:
    """Each one-input layer joins the layer that makes its input, where nothing else reads that."""
    makers: dict[Tensor, int] = {}
    works: list[Work] = []
    for work in schedule.works:
        index = makers.get(work.inputs[0]) if work.inputs and work.layers[0].table is not None else None
        if (
            index is None
            or not schedule.is_private(work.inputs[0])
            or type(works[index].layers[0]) in emitters.MOVING
        ):
            index = len(works)
            works.append(work)
        else:
            works[index] = replace(works[index], layers=works[index].layers + work.layers, output=work.output)
        makers[work.output] = index
    return works
