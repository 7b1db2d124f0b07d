"""The tuned engine beside CMSIS-NN on one graph: checked against the reference, then timed layer by layer."""

import sys
from dataclasses import dataclass, replace

import numpy as np

from tinybearing.model import load_model
from tinybearing_compiler.code_generation import NetworkCode, generate_code
from tinybearing_compiler.cycle_model.cost import Cost, Timing
from tinybearing_compiler.emulation import EmulatedNetwork, GroupCost, NetworkProfile
from tinybearing_compiler.graph import Graph, reference
from tinybearing_compiler.graph.tensor import INT8_MAX, INT8_MIN, Int8Array
from tinybearing_compiler.schedule import LayerGroup
from tinybearing_compiler.target import Target
from tinybearing_export.memory_budget import network_target
from tinybearing_export.sources.tables import view_table_bytes

# The baseline is built with each, and the faster counts.
LIBRARY_FLAGS = ("-O2", "-O3")
# A network is measured even if it misses the target's RAM, up to this chosen round figure for the tuned
# engine's arena. The baseline's arena has no limit.
MAX_ARENA_BYTES = 1024 * 1024


@dataclass(frozen=True)
class LayerComparison:
    """A group of layers in the tuned engine, beside the sum of the same layers in the baseline.

    Without `is_in_library` the baseline runs tuned kernels too, so there is nothing to compare.
    """

    group: LayerGroup
    library: Cost
    tuned: Cost
    is_in_library: bool


@dataclass(frozen=True)
class EngineComparison:
    """`mismatches` says where each engine that is not bit-exact first goes wrong."""

    library_code: NetworkCode
    tuned_code: NetworkCode
    library: NetworkProfile
    tuned: NetworkProfile
    library_flag: str
    mismatches: tuple[str, ...]

    @property
    def layers(self) -> list[LayerComparison]:
        by_layer = {each.group.layers[0]: each for each in self.library.groups}
        fallbacks = {each.group.layers[0] for each in self.library_code.kernels if each.is_fallback}
        return [
            LayerComparison(
                each.group,
                _total([by_layer[layer] for layer in each.group.layers]),
                _total([each]),
                is_in_library=not fallbacks.issuperset(each.group.layers),
            )
            for each in self.tuned.groups
        ]


def compare_engines(graph: Graph, optimize: str, target: Target) -> EngineComparison:
    tuned_code = generate_code(graph, replace(target, ram_bytes=MAX_ARENA_BYTES), "tuned", optimize)
    library_code = generate_code(graph, replace(target, ram_bytes=sys.maxsize), "cmsis-nn", optimize)
    noise, *_ = inputs = _trial_inputs(graph)

    tuned = EmulatedNetwork(tuned_code)
    builds = {flag: EmulatedNetwork(library_code, flag) for flag in LIBRARY_FLAGS}
    library_runs = {flag: build.profile(noise) for flag, build in builds.items()}
    flag = min(library_runs, key=lambda flag: library_runs[flag].cost.cycles)
    tuned_run = tuned.profile(noise)

    mismatches = []
    for build, run in ((builds[flag], library_runs[flag]), (tuned, tuned_run)):
        if wrong := next(filter(None, map(build.first_wrong_group, inputs)), None):
            mismatches.append(
                f"{build.code.engine} differs from the reference at layer {wrong.layers[0].name!r}"
            )
        elif not np.array_equal(run.output, reference.run(graph, noise)):
            mismatches.append(f"{build.code.engine} differs from the reference at the output")
    return EngineComparison(library_code, tuned_code, library_runs[flag], tuned_run, flag, tuple(mismatches))


def _trial_inputs(graph: Graph) -> list[Int8Array]:
    """Noise over the whole range, quiet noise, and the two extremes at random."""
    noise = np.random.default_rng(0).integers(INT8_MIN, INT8_MAX + 1, graph.input.shape, np.int8)
    return [noise, noise // 8, np.where(noise < 0, INT8_MIN, INT8_MAX).astype(np.int8)]


def _total(groups: list[GroupCost]) -> Cost:
    timing = sum((each.timing for each in groups), Timing())
    flash_bytes, ram_bytes = sum(each.flash_bytes for each in groups), max(each.ram_bytes for each in groups)
    return Cost(timing.cycles, timing.instructions, flash_bytes, ram_bytes)


def modelled_cycles(graph: Graph) -> int:
    """One run of the tuned kernels. Raises InputError if the network does not fit beside our firmware.

    A graph names no view, so it may also have the flash that a view's tables would take.
    """
    model = load_model()
    flash_bytes = network_target(model).flash_bytes + view_table_bytes(model.view)
    emulated = EmulatedNetwork(generate_code(graph, replace(network_target(None), flash_bytes=flash_bytes)))
    emulated.require_flash_fit()
    return emulated.profile(np.zeros(graph.input.shape, np.int8)).cost.cycles
