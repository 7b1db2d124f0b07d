"""Selects a candidate for every kernel: the fastest that keeps RAM low and flash within the target's.

Each threshold here is a chosen figure, not a measured optimum.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

from tinybearing_compiler.backends.thumb2.assembler.function import CACHED_CODE_BYTES
from tinybearing_compiler.backends.thumb2.candidate import Candidate
from tinybearing_compiler.backends.thumb2.kernel_spec import Constraints, KernelSpec
from tinybearing_compiler.backends.thumb2.kernels import candidates_for
from tinybearing_compiler.backends.thumb2.kernels.fused import can_fuse
from tinybearing_compiler.memory_plan import live_buffers, overlap_saving
from tinybearing_compiler.schedule import LayerGroup, Schedule
from tinybearing_compiler.target import Target

# The RAM goal, as a fraction of the peak that the tensors would reach if no output overlapped an input.
_RAM_GOAL_FRACTION = 0.55
# A small network keeps its speed: its goal is no less than that whole peak plus a typical kernel's stack, up
# to _SMALL_RAM_BYTES.
_SMALL_RAM_BYTES, _TYPICAL_STACK_BYTES = 7 * 1024, 512

# The factor by which a kernel's cycles may grow so that it meets the RAM goal.
_MAX_SLOWDOWN_FOR_RAM = 1.35
# When optimising for size: the factor by which a kernel may be slower than its fastest small candidate.
_MAX_SLOWDOWN_FOR_FLASH = 1.3
# Where no candidate meets the goal, the fastest wins of those within this factor of the least RAM.
_RAM_TOLERANCE = 1.06
# When optimising for speed, this many bytes of flash count as one cycle, so that code which runs once is not
# unrolled for almost no gain.
_FLASH_BYTES_PER_CYCLE = 8


@dataclass(frozen=True, eq=False)
class Selection:
    """The candidate chosen for a spec, and the constraints that it was generated under."""

    spec: KernelSpec
    constraints: Constraints
    candidate: Candidate

    @property
    def group(self) -> LayerGroup:
        """The spec's layers, after those of any producer that is fused into it."""
        producer, group = self.spec.producer, self.spec.group
        if producer is None:
            return group
        return replace(producer.group, layers=producer.group.layers + group.layers, output=group.output)


def select_fastest(
    specs: Sequence[KernelSpec], schedule: Schedule, target: Target, fuses: bool
) -> list[Selection]:
    """Unrolls loops as far as the instruction cache holds them, unless the flash cannot hold the result."""
    constraints = Constraints(target.flash_wait_states, unroll_bytes=CACHED_CODE_BYTES)
    selections = _within_flash(
        _RamSelector(specs, schedule, constraints, fuses).selections(), target.flash_bytes
    )
    fits = _flash_bytes(selections) <= target.flash_bytes
    return selections if fits else select_smallest(specs, schedule, target)


def select_smallest(specs: Sequence[KernelSpec], schedule: Schedule, target: Target) -> list[Selection]:
    constraints = Constraints(target.flash_wait_states, unroll_bytes=0)
    return _within_flash(
        _RamSelector(specs, schedule, constraints, fuses=False).selections(), target.flash_bytes
    )


def _options(spec: KernelSpec, constraints: Constraints) -> list[Selection]:
    return [Selection(spec, constraints, candidate) for candidate in candidates_for(spec, constraints)]


def _preferred(options: Sequence[Selection]) -> Selection:
    """The fastest option or, under constraints that ask for small code, the smallest that is fast enough."""
    if options[0].constraints.unroll_bytes:
        return min(
            options,
            key=lambda each: each.candidate.cycles + each.candidate.flash_bytes / _FLASH_BYTES_PER_CYCLE,
        )
    most_cycles = _MAX_SLOWDOWN_FOR_FLASH * min(selection.candidate.cycles for selection in options)
    fast_enough = [selection for selection in options if selection.candidate.cycles <= most_cycles]
    return min(fast_enough, key=lambda selection: selection.candidate.flash_bytes)


def _flash_bytes(selections: Sequence[Selection]) -> int:
    return sum(selection.candidate.flash_bytes for selection in selections)


def _within_flash(selections: list[Selection], budget_bytes: int) -> list[Selection]:
    """While the flash is over budget, gives up unrolling where a byte saved costs the fewest cycles."""
    excess_bytes = _flash_bytes(selections) - budget_bytes
    trades = []
    for index, selection in enumerate(selections if excess_bytes > 0 else ()):
        current = selection.candidate
        for unroll_bytes in (CACHED_CODE_BYTES // 2, 0):
            options = _options(selection.spec, replace(selection.constraints, unroll_bytes=unroll_bytes))
            no_more_ram = [each for each in options if each.candidate.ram_bytes <= current.ram_bytes]
            for other in no_more_ram or options:
                saved_bytes = current.flash_bytes - other.candidate.flash_bytes
                if saved_bytes > 0:
                    trades.append(((other.candidate.cycles - current.cycles) / saved_bytes, index, other))
    for _, index, other in sorted(trades, key=lambda trade: trade[0]):
        saved_bytes = selections[index].candidate.flash_bytes - other.candidate.flash_bytes
        if excess_bytes > 0 and saved_bytes > 0:
            selections[index], excess_bytes = other, excess_bytes - saved_bytes
    return selections


class _RamSelector:
    """Banding and fusion save RAM but cost cycles and flash, so only kernels above the RAM goal get them.

    Selections are kept by the index of their spec. A fused pair has its producer's index.
    """

    def __init__(
        self, specs: Sequence[KernelSpec], schedule: Schedule, constraints: Constraints, fuses: bool
    ) -> None:
        self._specs, self._constraints, self._options = specs, constraints, cache(_options)
        self._live = live_buffers([spec.group for spec in specs], schedule)
        self._unoverlapped_peak_bytes = max(
            (each.total_bytes for each in live_buffers(schedule.groups, schedule)), default=0
        )
        self._fusions = {
            index: replace(spec, producer=producer)
            for index, (producer, spec) in enumerate(pairwise(specs if fuses else ()))
            if spec.group.inputs == (producer.group.output,)
            and schedule.has_one_reader(producer.group.output)
            and can_fuse(producer, spec)
        }

    def selections(self) -> list[Selection]:
        peak_bytes = self._unoverlapped_peak_bytes
        goal_bytes = max(
            _RAM_GOAL_FRACTION * peak_bytes, min(peak_bytes + _TYPICAL_STACK_BYTES, _SMALL_RAM_BYTES)
        )
        # The kernel that needs the most RAM sets the arena's size. If it misses the goal, the others gain
        # nothing by going below it, so they are chosen again with its need as their goal.
        first_pass = self._choose(goal_bytes)
        reached_bytes = max((self._ram_bytes(each, index) for index, each in first_pass.items()), default=0)
        return list(self._choose(max(goal_bytes, reached_bytes)).values())

    def _choose(self, goal_bytes: float) -> dict[int, Selection]:
        selections = {}
        for index, spec in enumerate(self._specs):
            preferred = _preferred(self._options(spec, self._constraints))
            selections[index] = self._with_less_ram(spec, index, [preferred], goal_bytes) or preferred
        for index, spec in self._fusions.items():
            apart = [selections[index], selections[index + 1]]
            if fused := self._with_less_ram(spec, index, apart, goal_bytes):
                selections[index] = fused
                del selections[index + 1]
        return selections

    def _ram_bytes(self, selection: Selection, index: int) -> int:
        """The live tensors, scratch and stack while this selection runs."""
        group, live = selection.group, self._live[index]
        tensor_bytes = live.total_bytes - self._specs[index].group.output.size + group.output.size
        return (
            tensor_bytes
            - overlap_saving(group, live.overlappable, selection.candidate.lead_bytes)
            + selection.candidate.ram_bytes
        )

    def _with_less_ram(
        self, spec: KernelSpec, index: int, preferred: Sequence[Selection], goal_bytes: float
    ) -> Selection | None:
        """A selection with less RAM to replace the `preferred` ones, if they miss the goal and one exists.

        It halves the scratch, and so the bands, until the goal is met or the slowdown grows too large.
        """
        preferred_bytes = max(self._ram_bytes(each, index + offset) for offset, each in enumerate(preferred))
        if preferred_bytes <= goal_bytes:
            return None
        most_cycles = _MAX_SLOWDOWN_FOR_RAM * sum(each.candidate.cycles for each in preferred)
        found: list[Selection] = []
        constraints, call_count = self._constraints, 0
        while True:
            tried = self._options(spec, constraints)
            fast_enough = [each for each in tried if each.candidate.cycles <= most_cycles]
            if within_goal := [each for each in fast_enough if self._ram_bytes(each, index) <= goal_bytes]:
                return _preferred(within_goal)
            found += fast_enough
            leanest = min((each.candidate for each in tried), key=lambda candidate: candidate.scratch_bytes)
            # The same count of calls as last time means that the bands can get no thinner.
            if not fast_enough or leanest.scratch_bytes == 0 or len(leanest.calls) == call_count:
                break
            scratch_bytes = min(leanest.scratch_bytes, constraints.scratch_bytes) // 2
            constraints, call_count = replace(constraints, scratch_bytes=scratch_bytes), len(leanest.calls)
        least_bytes = min((self._ram_bytes(each, index) for each in found), default=preferred_bytes)
        tolerated_bytes = _RAM_TOLERANCE * least_bytes
        if preferred_bytes <= tolerated_bytes:
            return None
        return _preferred([each for each in found if self._ram_bytes(each, index) <= tolerated_bytes])
