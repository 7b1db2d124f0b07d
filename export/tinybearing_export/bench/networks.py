"""Both engines on one graph: checked against the reference, then measured layer by layer."""

from dataclasses import dataclass

import numpy as np

from tinybearing_compiler.backends import CHIP_RAM_BYTES, FLASH_BUDGET_BYTES, network_sources
from tinybearing_compiler.backends.compiled import CompiledNetwork, NetworkRun, StepCost
from tinybearing_compiler.backends.fit import check_ram
from tinybearing_compiler.backends.network import Network
from tinybearing_compiler.backends.step import Work
from tinybearing_compiler.cycle_model.cost import Cost, Timing
from tinybearing_compiler.graph import Graph, reference
from tinybearing_compiler.graph.tensor import INT8_MAX, INT8_MIN, Int8Array

# The baseline is built both ways, and the faster counts.
LIBRARY_OPTIMIZATIONS = ("-O2", "-O3")
# Several times the chip's RAM, so that the baseline is measured even where only the tuned engine fits.
MAX_ARENA_BYTES = 1024 * 1024


@dataclass(frozen=True)
class Row:
    """A step of the tuned engine, beside the baseline's steps for the same layers.

    Without `is_in_library` the baseline runs tuned kernels too, so there is nothing to compare.
    """

    work: Work
    library: Cost
    tuned: Cost
    is_in_library: bool


@dataclass(frozen=True)
class Comparison:
    """`mismatches` says where each engine that is not bit-exact first goes wrong."""

    library_network: Network
    tuned_network: Network
    library: NetworkRun
    tuned: NetworkRun
    library_optimization: str
    mismatches: tuple[str, ...]

    @property
    def rows(self) -> list[Row]:
        by_layer = {step.work.layers[0]: step for step in self.library.steps}
        borrowed = {step.work.layers[0] for step in self.library_network.steps if step.is_borrowed}
        return [
            Row(
                step.work,
                _joined([by_layer[layer] for layer in step.work.layers]),
                _joined([step]),
                is_in_library=not borrowed.issuperset(step.work.layers),
            )
            for step in self.tuned.steps
        ]


def compare_engines(graph: Graph, optimize: str, flash_budget_bytes: int) -> Comparison:
    tuned_network = network_sources(graph, "tuned", optimize, flash_budget_bytes)
    check_ram(tuned_network, MAX_ARENA_BYTES)
    library_network = network_sources(graph, "cmsis-nn", optimize, flash_budget_bytes)
    noise, *_ = inputs = _trial_inputs(graph)

    tuned = CompiledNetwork(tuned_network)
    builds = {level: CompiledNetwork(library_network, level) for level in LIBRARY_OPTIMIZATIONS}
    library_runs = {level: build.measure(noise) for level, build in builds.items()}
    level = min(library_runs, key=lambda level: library_runs[level].cost.cycles)
    tuned_run = tuned.measure(noise)

    mismatches = []
    for build, run in ((builds[level], library_runs[level]), (tuned, tuned_run)):
        if wrong := next(filter(None, map(build.first_wrong_step, inputs)), None):
            mismatches.append(
                f"{build.network.engine} differs from the reference at layer {wrong.layers[0].name!r}"
            )
        elif not np.array_equal(run.output, reference.run(graph, noise)):
            mismatches.append(f"{build.network.engine} differs from the reference at the output")
    return Comparison(
        library_network, tuned_network, library_runs[level], tuned_run, level, tuple(mismatches)
    )


def _trial_inputs(graph: Graph) -> list[Int8Array]:
    """Noise over the whole range, quiet noise, and the two extremes at random."""
    noise = np.random.default_rng(0).integers(INT8_MIN, INT8_MAX + 1, graph.input.shape, np.int8)
    return [noise, noise // 8, np.where(noise < 0, INT8_MIN, INT8_MAX).astype(np.int8)]


def _joined(steps: list[StepCost]) -> Cost:
    timing = sum((step.timing for step in steps), Timing())
    flash_bytes, ram_bytes = sum(step.flash_bytes for step in steps), max(step.ram_bytes for step in steps)
    return Cost(timing.cycles, timing.instructions, flash_bytes, ram_bytes)


def modelled_cycles(graph: Graph) -> int:
    """One run of the tuned kernels. Raises InputError if the network does not fit beside our firmware."""
    network = network_sources(graph)
    check_ram(network, CHIP_RAM_BYTES)
    compiled = CompiledNetwork(network)
    compiled.check_flash(FLASH_BUDGET_BYTES)
    return compiled.measure(np.zeros(graph.input.shape, np.int8)).cost.cycles
