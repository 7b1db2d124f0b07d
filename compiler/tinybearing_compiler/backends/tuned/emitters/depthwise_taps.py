"""Which instruction multiplies which taps of a depthwise kernel, and the words of weights that it needs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from tinybearing_compiler.backends.tuned.window import Extent

_HALVES = "bt"


@dataclass(frozen=True)
class Term:
    """One multiply-accumulate of one or two taps, the first of which is `tap` along its line."""

    tap: int
    mnemonic: str
    input_word: int
    weight_word: int


@dataclass(frozen=True)
class Taps:
    """Each of `words` names the weights in its bottom and top half, counted through the whole kernel."""

    along: Extent
    words: tuple[tuple[int, int], ...]

    @cached_property
    def _pairs(self) -> dict[tuple[int, int], int]:
        return {word: index for index, word in enumerate(self.words)}

    @cached_property
    def _homes(self) -> dict[int, tuple[int, int]]:
        return {
            weight: (index, half) for index, word in enumerate(self.words) for half, weight in enumerate(word)
        }

    def terms(self, line: int, output: int) -> Iterator[Term]:
        """What a line of the kernel adds to an output, counted from a block's first."""
        for tap, place, is_pair in _grouped(self.along, output):
            weight = line * self.along.kernel + tap
            if is_pair:
                yield Term(tap, "smlad", place // 2, self._pairs[weight, weight + 1])
            else:
                word, half = self._homes[weight]
                yield Term(tap, f"smla{_HALVES[place % 2]}{_HALVES[half]}", place // 2, word)


def taps_of(across: Extent, along: Extent) -> Taps:
    # Even and odd outputs pair their taps differently, and all others follow those two.
    outputs = range(min(along.outputs, 2))
    firsts = sorted({tap for output in outputs for tap, _, is_pair in _grouped(along, output) if is_pair})
    starts = range(0, across.kernel * along.kernel, along.kernel)
    pairs = [(start + tap, start + tap + 1) for start in starts for tap in firsts]
    alone = sorted(set(range(across.kernel * along.kernel)).difference(*pairs))
    return Taps(along, (*pairs, *zip(alone[::2], alone[1::2] + alone[-1:], strict=False)))


def _grouped(along: Extent, output: int) -> Iterator[tuple[int, int, bool]]:
    """Each tap that starts a term, its place in the line, and whether the next tap shares its word."""
    tap = 0
    while tap < along.kernel:
        place = output * along.stride + tap * along.dilation
        is_pair = along.dilation == 1 and place % 2 == 0 and tap + 1 < along.kernel
        yield tap, place, is_pair
        tap += 2 if is_pair else 1
