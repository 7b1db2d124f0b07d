"""Compiles an int8 graph to sources for the Cortex-M4, by either engine. Both give the same bits."""

from collections.abc import Callable
from functools import cache, partial

from tinybearing_compiler.backends import cmsis_nn, tuned
from tinybearing_compiler.backends.fit import check_constants
from tinybearing_compiler.backends.memory_plan import plan_memory
from tinybearing_compiler.backends.network import Network
from tinybearing_compiler.backends.step import Schedule, Step, schedule_of
from tinybearing_compiler.graph import Graph

ENGINES = ("tuned", "cmsis-nn")

# A network on its own may have all of the STM32F407's flash, and the larger of its two RAMs.
CHIP_FLASH_BYTES = 1024 * 1024
CHIP_RAM_BYTES = 128 * 1024
# What the settings and our firmware leave of that flash, for a network and its view's tables.
FLASH_BUDGET_BYTES = 650 * 1024


def network_sources(
    graph: Graph, engine: str = "tuned", optimize: str = "speed", flash_budget_bytes: int = FLASH_BUDGET_BYTES
) -> Network:
    """`optimize` is speed or size. For speed, layers give up as much of it as the flash budget demands."""
    check_constants(graph, flash_budget_bytes)
    schedule = schedule_of(graph)
    tuned_steps = partial(tuned.steps, schedule, optimize == "size", flash_budget_bytes)
    steps = tuned_steps() if engine == "tuned" else _library_steps(schedule, tuned_steps)
    return Network(graph, engine, schedule, steps, plan_memory(steps, schedule))


def _library_steps(schedule: Schedule, tuned_steps: Callable[..., list[Step]]) -> list[Step]:
    """An operator that the library lacks gets the tuned engine's kernel."""
    borrowed = cache(partial(tuned_steps, joins_layers=False))
    kernels = [cmsis_nn.kernel(work.layers[0], work.name) for work in schedule.works]
    return [
        Step(work, kernel or borrowed()[index].kernel, is_borrowed=kernel is None)
        for index, (work, kernel) in enumerate(zip(schedule.works, kernels, strict=True))
    ]
