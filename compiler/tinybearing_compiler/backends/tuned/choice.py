"""Picks a candidate for every job: the fastest that keeps the network's RAM low and its flash in budget."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

from tinybearing_compiler.backends.memory_plan import alive_bytes, overlap_saving
from tinybearing_compiler.backends.step import Schedule, Work
from tinybearing_compiler.backends.tuned import emitters
from tinybearing_compiler.backends.tuned.assembler.function import CACHED_CODE_BYTES
from tinybearing_compiler.backends.tuned.candidate import Candidate
from tinybearing_compiler.backends.tuned.emitters.fused import can_fuse
from tinybearing_compiler.backends.tuned.job import Job, Limits

FAST, MODERATE, SMALL = Limits(CACHED_CODE_BYTES), Limits(CACHED_CODE_BYTES // 2), Limits(0)

# The RAM aimed at, as a share of what the layers need one after another with nothing overlapping.
_RAM_GOAL = 0.55
# Below this, speed is worth more than RAM: a step may take that plain need, and a usual stack besides.
_SMALL_RAM_BYTES, _USUAL_STACK_BYTES = 7 * 1024, 512
# The most by which a step may slow down, to save RAM and to save flash.
_RAM_SLOWDOWN, _FLASH_SLOWDOWN = 1.35, 1.3
# Where the goal is out of reach, RAM within this factor of the least is as good as the least.
_RAM_TOLERANCE = 1.06
# For speed, this many bytes of flash are worth a cycle: code that runs once is not unrolled for nothing.
_BYTES_WORTH_A_CYCLE = 8


@dataclass(frozen=True, eq=False)
class Pick:
    job: Job
    limits: Limits
    candidate: Candidate

    @property
    def work(self) -> Work:
        feeder, work = self.job.feeder, self.job.work
        if feeder is None:
            return work
        return replace(feeder.work, layers=feeder.work.layers + work.layers, output=work.output)


def fastest(jobs: Sequence[Job], schedule: Schedule, flash_budget_bytes: int, fuses: bool) -> list[Pick]:
    picks = _within_flash(_RamSaver(jobs, schedule, FAST, fuses).picks(), flash_budget_bytes)
    return (
        picks if _flash_bytes(picks) <= flash_budget_bytes else smallest(jobs, schedule, flash_budget_bytes)
    )


def smallest(jobs: Sequence[Job], schedule: Schedule, flash_budget_bytes: int) -> list[Pick]:
    return _within_flash(_RamSaver(jobs, schedule, SMALL, fuses=False).picks(), flash_budget_bytes)


def _options(job: Job, limits: Limits) -> list[Pick]:
    return [Pick(job, limits, candidate) for candidate in emitters.candidates(job, limits)]


def _preferred(options: Sequence[Pick]) -> Pick:
    if options[0].limits.loop_bytes:
        return min(options, key=lambda p: p.candidate.cycles + p.candidate.flash_bytes / _BYTES_WORTH_A_CYCLE)
    most_cycles = _FLASH_SLOWDOWN * min(pick.candidate.cycles for pick in options)
    brisk = [pick for pick in options if pick.candidate.cycles <= most_cycles]
    return min(brisk, key=lambda pick: pick.candidate.flash_bytes)


def _flash_bytes(picks: Sequence[Pick]) -> int:
    return sum(pick.candidate.flash_bytes for pick in picks)


def _within_flash(picks: list[Pick], budget_bytes: int) -> list[Pick]:
    """Gives up unrolling and widened weights where a byte saved costs the fewest cycles."""
    excess = _flash_bytes(picks) - budget_bytes
    trades = []
    for index, pick in enumerate(picks if excess > 0 else ()):
        for limits in (MODERATE, SMALL):
            options = _options(pick.job, replace(pick.limits, loop_bytes=limits.loop_bytes))
            no_larger = [each for each in options if each.candidate.ram_bytes <= pick.candidate.ram_bytes]
            for other in no_larger or options:
                saved = pick.candidate.flash_bytes - other.candidate.flash_bytes
                if saved > 0:
                    trades.append(((other.candidate.cycles - pick.candidate.cycles) / saved, index, other))
    for _, index, other in sorted(trades, key=lambda trade: trade[0]):
        saved = picks[index].candidate.flash_bytes - other.candidate.flash_bytes
        if excess > 0 and saved > 0:
            picks[index], excess = other, excess - saved
    return picks


class _RamSaver:
    """Bands and fusion cost time and flash, so only the steps that would set the peak get them.

    A fused pick goes by the index of its feeder.
    """

    def __init__(self, jobs: Sequence[Job], schedule: Schedule, limits: Limits, fuses: bool) -> None:
        self._jobs, self._limits, self._options = jobs, limits, cache(_options)
        self._alive = alive_bytes([job.work for job in jobs], schedule)
        self._plain_peak = max((each.total for each in alive_bytes(schedule.works, schedule)), default=0)
        self._fusions = {
            index: replace(job, feeder=feeder)
            for index, (feeder, job) in enumerate(pairwise(jobs if fuses else ()))
            if job.work.inputs == (feeder.work.output,)
            and schedule.is_private(feeder.work.output)
            and can_fuse(feeder, job)
        }

    def picks(self) -> list[Pick]:
        goal = max(_RAM_GOAL * self._plain_peak, min(self._plain_peak + _USUAL_STACK_BYTES, _SMALL_RAM_BYTES))
        # Where some step cannot reach the goal, the others need not go below that step.
        reached = max((self._ram_bytes(pick, index) for index, pick in self._choose(goal).items()), default=0)
        return list(self._choose(max(goal, reached)).values())

    def _choose(self, goal: float) -> dict[int, Pick]:
        picks = {}
        for index, job in enumerate(self._jobs):
            usual = _preferred(self._options(job, self._limits))
            picks[index] = self._thriftier(job, index, [usual], goal) or usual
        for index, job in self._fusions.items():
            if fused := self._thriftier(job, index, [picks[index], picks[index + 1]], goal):
                picks[index] = fused
                del picks[index + 1]
        return picks

    def _ram_bytes(self, pick: Pick, index: int) -> int:
        work, alive = pick.work, self._alive[index]
        tensors = alive.total - self._jobs[index].work.output.size + work.output.size
        return (
            tensors
            - overlap_saving(work, alive.overlappable, pick.candidate.lead_bytes)
            + pick.candidate.ram_bytes
        )

    def _thriftier(self, job: Job, index: int, usual: Sequence[Pick], goal: float) -> Pick | None:
        """A pick that needs less RAM than the `usual` ones that it would replace, if they miss the goal."""
        usual_bytes = max(self._ram_bytes(pick, index + offset) for offset, pick in enumerate(usual))
        if usual_bytes <= goal:
            return None
        most_cycles = _RAM_SLOWDOWN * sum(pick.candidate.cycles for pick in usual)
        found: list[Pick] = []
        limits, call_count = self._limits, 0
        while True:
            tried = self._options(job, limits)
            affordable = [pick for pick in tried if pick.candidate.cycles <= most_cycles]
            if reaching := [pick for pick in affordable if self._ram_bytes(pick, index) <= goal]:
                return _preferred(reaching)
            found += affordable
            leanest = min((pick.candidate for pick in tried), key=lambda candidate: candidate.scratch_bytes)
            if not affordable or leanest.scratch_bytes == 0 or len(leanest.calls) == call_count:
                break
            scratch_bytes = min(leanest.scratch_bytes, limits.scratch_bytes) // 2
            limits, call_count = replace(limits, scratch_bytes=scratch_bytes), len(leanest.calls)
        enough = _RAM_TOLERANCE * min((self._ram_bytes(pick, index) for pick in found), default=usual_bytes)
        if usual_bytes <= enough:
            return None
        return _preferred([pick for pick in found if self._ram_bytes(pick, index) <= enough])
