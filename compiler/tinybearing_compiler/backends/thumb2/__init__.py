"""The `tuned` engine: Thumb-2 assembly, generated for each layer's own shape and constants."""

from collections.abc import Sequence
from dataclasses import replace

from tinybearing_compiler.backends import Backend
from tinybearing_compiler.backends.thumb2.kernel_spec import KernelSpec
from tinybearing_compiler.backends.thumb2.kernels import applies_table
from tinybearing_compiler.backends.thumb2.selection import select_fastest, select_smallest
from tinybearing_compiler.graph import Tensor
from tinybearing_compiler.schedule import LayerGroup, Schedule, ScheduledKernel
from tinybearing_compiler.target import Target


def select_kernels(
    schedule: Schedule, target: Target, optimize: str, fuses_layers: bool = True
) -> list[ScheduledKernel]:
    """Without `fuses_layers` each group of the schedule gets its own kernel, for another back end to use."""
    groups = _with_tables_fused(schedule) if fuses_layers else schedule.groups
    specs = [KernelSpec(group) for group in groups]
    if optimize == "size":
        selections = select_smallest(specs, schedule, target)
    else:
        selections = select_fastest(specs, schedule, target, fuses_layers)
    return [ScheduledKernel(each.group, each.candidate.kernel()) for each in selections]


def _with_tables_fused(schedule: Schedule) -> Sequence[LayerGroup]:
    """A layer that is a lookup table joins the group that writes its input, if nothing else reads that."""
    producers: dict[Tensor, int] = {}
    groups: list[LayerGroup] = []
    for group in schedule.groups:
        index = producers.get(group.inputs[0]) if group.layers[0].table is not None else None
        if (
            index is not None
            and schedule.has_one_reader(group.inputs[0])
            and applies_table(groups[index].layers[0])
        ):
            groups[index] = replace(
                groups[index], layers=groups[index].layers + group.layers, output=group.output
            )
        else:
            index = len(groups)
            groups.append(group)
        producers[group.output] = index
    return groups


BACKEND = Backend(select_kernels)
