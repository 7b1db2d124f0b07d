"""Nested loops over strided arrays, unrolled from the inside out as far as a budget allows."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from tinybearing_compiler.backends.tuned.assembler.routine import Pointer, Routine


@dataclass(frozen=True)
class Axis:
    """`strides` gives the bytes by which each pointer moves from one element to the next.

    With a `tile`, the body handles that many elements at once, and fewer at the end.
    """

    count: int
    strides: Mapping[Pointer, int]
    tile: int = 0

    @property
    def visits(self) -> int:
        return math.ceil(self.count / (self.tile or 1))


def merged(axes: Iterable[Axis]) -> list[Axis]:
    """The same walk on fewer axes: none of one element, and neighbours joined where they are contiguous."""
    result: list[Axis] = []
    for axis in axes:
        whole = {pointer: stride * axis.count for pointer, stride in axis.strides.items()}
        if result and axis.count != 1 and result[-1].strides == whole:
            result[-1] = replace(axis, count=result[-1].count * axis.count)
        elif axis.count != 1:
            result.append(axis)
    return result


def sweep(
    routine: Routine,
    axes: Sequence[Axis],
    body: Callable[..., None],
    copies: int = 1,
    sizes: tuple[int, ...] = (),
) -> None:
    """Calls `body` with the current tile's size along each tiled axis. Pointers end where they began."""
    if not axes:
        body(*sizes)
        return
    axis, inner = axes[0], axes[1:]

    def visit(count: int) -> None:
        sweep(routine, inner, body, copies, (*sizes, count) if axis.tile else sizes)
        for pointer, stride in axis.strides.items():
            pointer.advance(count * stride)

    tile = axis.tile or 1
    whole_tiles, left_over = divmod(axis.count, tile)
    outer_copies = copies // max(math.prod(each.visits for each in inner), 1)
    routine.repeat(whole_tiles, lambda: visit(tile), outer_copies, axis.strides)
    if left_over:
        visit(left_over)
    for pointer, stride in axis.strides.items():
        pointer.advance(-axis.count * stride)


def strides_of(shape: Sequence[int]) -> list[int]:
    """The strides of a dense array of bytes."""
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
