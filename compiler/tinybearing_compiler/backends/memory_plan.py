"""Gives every buffer, and every step's scratch, an offset in one arena."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tinybearing_compiler.backends.step import Schedule, Step, Work
from tinybearing_compiler.graph import Tensor

_ALIGNMENT_BYTES = 4
# A kernel may read, and ignore, the rest of a word that starts in its input's last bytes.
_SPARE_BYTES = 4
# How many different layouts the search carries from one step to the next.
_BEAM_WIDTH = 48

Layout = dict[Tensor, int]


@dataclass(frozen=True)
class Alive:
    """The buffers that exist during a step, and the inputs that its output could overlap."""

    buffers: tuple[Tensor, ...]
    overlappable: tuple[Tensor, ...]

    @property
    def total(self) -> int:
        return sum(whole_words(buffer.size) for buffer in self.buffers)


@dataclass(frozen=True)
class MemoryPlan:
    """`step_bytes` is the least that each step needs, with all that waits for later steps."""

    arena_bytes: int
    offsets: Layout
    scratch_offsets: tuple[int, ...]
    step_bytes: tuple[int, ...]


@dataclass(frozen=True)
class _Path:
    """A layout of the live buffers, and how the steps so far led to it."""

    layout: Layout
    output_offset: int
    scratch_offset: int = 0
    before: "_Path | None" = None


def whole_words(size_bytes: int) -> int:
    return size_bytes + -size_bytes % _ALIGNMENT_BYTES


def alive_bytes(works: Sequence[Work], schedule: Schedule) -> list[Alive]:
    last_use = {buffer: index for index, work in enumerate(works) for buffer in work.inputs}
    last_use[schedule.output] = len(works)
    waiting, result = [schedule.input], []
    for index, work in enumerate(works):
        largest = max(buffer.size for buffer in work.inputs)
        ending = tuple(b for b in dict.fromkeys(work.inputs) if last_use[b] == index and b.size == largest)
        result.append(Alive((*waiting, work.output), ending))
        waiting = [buffer for buffer in result[-1].buffers if last_use.get(buffer, index) > index]
    return result


def overlap_saving(work: Work, overlappable: Sequence[Tensor], lead_bytes: int | None) -> int:
    if lead_bytes is None or not overlappable:
        return 0
    return max(min(whole_words(work.output.size) - lead_bytes, whole_words(overlappable[0].size)), 0)


def plan_memory(steps: Sequence[Step], schedule: Schedule) -> MemoryPlan:
    alive = alive_bytes([step.work for step in steps], schedule)
    needs = tuple(
        each.total
        + whole_words(step.kernel.scratch_bytes)
        - overlap_saving(step.work, each.overlappable, step.kernel.lead_bytes)
        for step, each in zip(steps, alive, strict=True)
    )
    # No arena is smaller than the largest need. Grow from there until a layout is found, then bisect.
    too_small = max(needs, default=whole_words(schedule.input.size)) - _ALIGNMENT_BYTES
    growth = _ALIGNMENT_BYTES
    while (path := _search(steps, alive, schedule.input, too_small + growth)) is None:
        too_small, growth = too_small + growth, whole_words(max(2 * growth, too_small // 64))
    arena_bytes = too_small + growth
    while arena_bytes - too_small > max(_ALIGNMENT_BYTES, arena_bytes // 256):
        middle = whole_words((too_small + arena_bytes) // 2)
        if found := _search(steps, alive, schedule.input, middle):
            path, arena_bytes = found, middle
        else:
            too_small = middle

    offsets, scratch_offsets = {}, []
    for step in reversed(steps):
        assert path.before is not None
        offsets[step.work.output] = path.output_offset
        scratch_offsets.append(path.scratch_offset)
        path = path.before
    offsets[schedule.input] = path.output_offset
    return MemoryPlan(arena_bytes + _SPARE_BYTES, offsets, tuple(scratch_offsets[::-1]), needs)


def _search(steps: Sequence[Step], alive: Sequence[Alive], first: Tensor, arena_bytes: int) -> _Path | None:
    paths = [_Path({first: offset}, offset) for offset in _free_offsets({}, first.size, arena_bytes)]
    for index, (step, during) in enumerate(zip(steps, alive, strict=True)):
        output, scratch_bytes = step.work.output, step.kernel.scratch_bytes
        kept = set(alive[index + 1].buffers) if index + 1 < len(steps) else set()
        following: dict[tuple[int, ...], _Path] = {}
        for path in paths:
            for offset in _output_offsets(step, during, path.layout, arena_bytes):
                layout = path.layout | {output: offset}
                scratch = (
                    next(_free_offsets(layout, scratch_bytes, arena_bytes), None) if scratch_bytes else 0
                )
                if scratch is not None:
                    layout = {buffer: place for buffer, place in layout.items() if buffer in kept}
                    following.setdefault(tuple(layout.values()), _Path(layout, offset, scratch, path))
        paths = sorted(following.values(), key=lambda path: -_widest_gap(path.layout, arena_bytes))[
            :_BEAM_WIDTH
        ]
    return paths[0] if paths else None


def _output_offsets(step: Step, alive: Alive, layout: Layout, arena_bytes: int) -> Iterator[int]:
    size, lead = step.work.output.size, step.kernel.lead_bytes
    for buffer in alive.overlappable if lead is not None else ():
        start = layout[buffer] - (lead or 0)
        others = {other: place for other, place in layout.items() if other is not buffer}
        for low, high in _gaps(others, arena_bytes):
            latest = min(start, high - whole_words(size))
            if not step.kernel.lead_is_exact and low <= latest:
                yield from (latest, low)
            elif low <= latest == start:
                yield start
    yield from _free_offsets(layout, size, arena_bytes)


def _free_offsets(layout: Layout, size_bytes: int, arena_bytes: int) -> Iterator[int]:
    """Both ends of every gap that is wide enough."""
    for low, high in _gaps(layout, arena_bytes):
        if high - low >= size_bytes:
            yield from (high - whole_words(size_bytes), low)


def _widest_gap(layout: Layout, arena_bytes: int) -> int:
    return max((high - low for low, high in _gaps(layout, arena_bytes)), default=0)


def _gaps(layout: Layout, arena_bytes: int) -> Iterator[tuple[int, int]]:
    low = 0
    for start, size in sorted((place, buffer.size) for buffer, place in layout.items()):
        if start > low:
            yield low, start
        low = max(low, start + whole_words(size))
    if arena_bytes > low:
        yield low, arena_bytes
