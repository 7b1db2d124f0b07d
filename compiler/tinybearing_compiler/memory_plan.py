"""Gives every buffer, and every kernel's scratch, an offset in one arena that is as small as it can find."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tinybearing_compiler.graph import Tensor
from tinybearing_compiler.schedule import LayerGroup, Schedule, ScheduledKernel

_ALIGNMENT_BYTES = 4
# Added at the arena's end: a kernel may load, and ignore, the rest of a word that starts in its input.
_SPARE_BYTES = 4
# How many different placements the search carries from one kernel to the next. A chosen figure that trades
# the arena's size against the time of planning.
_BEAM_WIDTH = 48

# The search grows the arena by at least 1/64 at a time, and stops bisecting within 1/256 of its size. Both
# are chosen round figures that bound the time of planning.
_LEAST_GROWTH_DIVISOR, _PRECISION_DIVISOR = 64, 256

Offsets = dict[Tensor, int]


@dataclass(frozen=True)
class LiveBuffers:
    """The buffers that are live while a group runs, and those of its inputs that its output could overlap."""

    buffers: tuple[Tensor, ...]
    overlappable: tuple[Tensor, ...]

    @property
    def total_bytes(self) -> int:
        return sum(whole_words(buffer.size) for buffer in self.buffers)


@dataclass(frozen=True)
class MemoryPlan:
    """`group_bytes` is the least RAM that each group needs, with the buffers that later groups still read."""

    arena_bytes: int
    offsets: Offsets
    scratch_offsets: tuple[int, ...]
    group_bytes: tuple[int, ...]


@dataclass(frozen=True)
class _Placement:
    """One kernel's output and scratch, the `offsets` of the buffers that outlive it, and what came before."""

    offsets: Offsets
    output_offset: int
    scratch_offset: int = 0
    previous: "_Placement | None" = None


def whole_words(size_bytes: int) -> int:
    return size_bytes + -size_bytes % _ALIGNMENT_BYTES


def live_buffers(groups: Sequence[LayerGroup], schedule: Schedule) -> list[LiveBuffers]:
    last_use = {buffer: index for index, group in enumerate(groups) for buffer in group.inputs}
    last_use[schedule.output] = len(groups)
    carried, result = [schedule.input], []
    for index, group in enumerate(groups):
        largest = max(buffer.size for buffer in group.inputs)
        dying = tuple(b for b in dict.fromkeys(group.inputs) if last_use[b] == index and b.size == largest)
        result.append(LiveBuffers((*carried, group.output), dying))
        carried = [buffer for buffer in result[-1].buffers if last_use.get(buffer, index) > index]
    return result


def overlap_saving(group: LayerGroup, overlappable: Sequence[Tensor], lead_bytes: int | None) -> int:
    """The bytes that the group's output shares with an input, where its kernel has this `lead_bytes`."""
    if lead_bytes is None or not overlappable:
        return 0
    return max(min(whole_words(group.output.size) - lead_bytes, whole_words(overlappable[0].size)), 0)


def plan_memory(kernels: Sequence[ScheduledKernel], schedule: Schedule) -> MemoryPlan:
    live = live_buffers([scheduled.group for scheduled in kernels], schedule)
    group_bytes = tuple(
        each.total_bytes
        + whole_words(scheduled.kernel.scratch_bytes)
        - overlap_saving(scheduled.group, each.overlappable, scheduled.kernel.lead_bytes)
        for scheduled, each in zip(kernels, live, strict=True)
    )
    # No arena is smaller than the most that one group needs. Grow from there until all fits, then bisect.
    too_small = max(group_bytes, default=whole_words(schedule.input.size)) - _ALIGNMENT_BYTES
    growth = _ALIGNMENT_BYTES
    while (placement := _search(kernels, live, schedule.input, too_small + growth)) is None:
        next_growth = whole_words(max(2 * growth, too_small // _LEAST_GROWTH_DIVISOR))
        too_small, growth = too_small + growth, next_growth
    arena_bytes = too_small + growth
    while arena_bytes - too_small > max(_ALIGNMENT_BYTES, arena_bytes // _PRECISION_DIVISOR):
        middle = whole_words((too_small + arena_bytes) // 2)
        if found := _search(kernels, live, schedule.input, middle):
            placement, arena_bytes = found, middle
        else:
            too_small = middle

    offsets: Offsets = {}
    scratch_offsets = []
    for scheduled in reversed(kernels):
        assert placement.previous is not None
        offsets[scheduled.group.output] = placement.output_offset
        scratch_offsets.append(placement.scratch_offset)
        placement = placement.previous
    offsets[schedule.input] = placement.output_offset
    return MemoryPlan(arena_bytes + _SPARE_BYTES, offsets, tuple(scratch_offsets[::-1]), group_bytes)


def _search(
    kernels: Sequence[ScheduledKernel], live: Sequence[LiveBuffers], first: Tensor, arena_bytes: int
) -> _Placement | None:
    """A beam search for a placement within `arena_bytes`. It favours those that leave the widest gap."""
    beam = [_Placement({first: offset}, offset) for offset in _free_offsets({}, first.size, arena_bytes)]
    for index, (scheduled, live_now) in enumerate(zip(kernels, live, strict=True)):
        output, scratch_bytes = scheduled.group.output, scheduled.kernel.scratch_bytes
        kept = set(live[index + 1].buffers) if index + 1 < len(kernels) else set()
        successors: dict[tuple[int, ...], _Placement] = {}
        for placement in beam:
            for offset in _output_offsets(scheduled, live_now, placement.offsets, arena_bytes):
                offsets = placement.offsets | {output: offset}
                scratch = (
                    next(_free_offsets(offsets, scratch_bytes, arena_bytes), None) if scratch_bytes else 0
                )
                if scratch is not None:
                    offsets = {buffer: at for buffer, at in offsets.items() if buffer in kept}
                    successors.setdefault(
                        tuple(offsets.values()), _Placement(offsets, offset, scratch, placement)
                    )
        beam = sorted(successors.values(), key=lambda each: -_widest_gap(each.offsets, arena_bytes))
        del beam[_BEAM_WIDTH:]
    return beam[0] if beam else None


def _output_offsets(
    scheduled: ScheduledKernel, live: LiveBuffers, offsets: Offsets, arena_bytes: int
) -> Iterator[int]:
    """The offsets worth trying for a kernel's output: over a dying input first, and then in free space."""
    size, lead = scheduled.group.output.size, scheduled.kernel.lead_bytes
    for buffer in live.overlappable if lead is not None else ():
        start = offsets[buffer] - (lead or 0)
        others = {other: at for other, at in offsets.items() if other is not buffer}
        for low, high in _gaps(others, arena_bytes):
            latest = min(start, high - whole_words(size))
            if not scheduled.kernel.lead_is_exact and low <= latest:
                yield from (latest, low)
            elif low <= latest == start:
                yield start
    yield from _free_offsets(offsets, size, arena_bytes)


def _free_offsets(offsets: Offsets, size_bytes: int, arena_bytes: int) -> Iterator[int]:
    """Both ends of every gap that is wide enough."""
    for low, high in _gaps(offsets, arena_bytes):
        if high - low >= size_bytes:
            yield from (high - whole_words(size_bytes), low)


def _widest_gap(offsets: Offsets, arena_bytes: int) -> int:
    return max((high - low for low, high in _gaps(offsets, arena_bytes)), default=0)


def _gaps(offsets: Offsets, arena_bytes: int) -> Iterator[tuple[int, int]]:
    low = 0
    for start, size in sorted((at, buffer.size) for buffer, at in offsets.items()):
        if start > low:
            yield low, start
        low = max(low, start + whole_words(size))
    if arena_bytes > low:
        yield low, arena_bytes
