"""Nested loops over strided arrays, unrolled from the inside out as far as a budget allows."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from tinybearing_compiler.backends.thumb2.assembler.builder import FunctionBuilder, Pointer


@dataclass(frozen=True)
class LoopDimension:
    """`strides` gives the bytes by which each pointer moves from one element to the next.

    With a `tile`, the body handles that many elements at once, and fewer at the end.
    """

    count: int
    strides: Mapping[Pointer, int]
    tile: int = 0

    @property
    def iterations(self) -> int:
        return math.ceil(self.count / (self.tile or 1))


def merged(dimensions: Iterable[LoopDimension]) -> list[LoopDimension]:
    """The same loop nest with fewer dimensions: none of one element, and contiguous neighbours joined."""
    result: list[LoopDimension] = []
    for dimension in dimensions:
        whole = {pointer: stride * dimension.count for pointer, stride in dimension.strides.items()}
        if result and dimension.count != 1 and result[-1].strides == whole:
            result[-1] = replace(dimension, count=result[-1].count * dimension.count)
        elif dimension.count != 1:
            result.append(dimension)
    return result


def loop_nest(
    builder: FunctionBuilder,
    dimensions: Sequence[LoopDimension],
    body: Callable[..., None],
    unroll: int = 1,
    sizes: tuple[int, ...] = (),
) -> None:
    """Emits the loops, the outermost first. Pointers end where they began.

    `body` is called with the current tile's size along each tiled dimension.
    """
    if not dimensions:
        body(*sizes)
        return
    dimension, inner = dimensions[0], dimensions[1:]

    def visit(count: int) -> None:
        loop_nest(builder, inner, body, unroll, (*sizes, count) if dimension.tile else sizes)
        for pointer, stride in dimension.strides.items():
            pointer.advance(count * stride)

    tile = dimension.tile or 1
    whole_tiles, left_over = divmod(dimension.count, tile)
    outer_unroll = unroll // max(math.prod(each.iterations for each in inner), 1)
    builder.repeat(whole_tiles, lambda: visit(tile), outer_unroll, dimension.strides)
    if left_over:
        visit(left_over)
    for pointer, stride in dimension.strides.items():
        pointer.advance(-dimension.count * stride)


def strides_of(shape: Sequence[int]) -> list[int]:
    """The strides of a dense array of bytes."""
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
