"""Which instruction multiplies which taps of a depthwise kernel, and the words of weights that it needs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from tinybearing_compiler.backends.thumb2.geometry import AxisGeometry

_HALVES = "bt"


@dataclass(frozen=True)
class MultiplyAccumulate:
    """One instruction, for one tap or two. The first is `tap` along its line of the kernel."""

    tap: int
    mnemonic: str
    input_word: int
    weight_word: int


@dataclass(frozen=True)
class TapPairing:
    """Each of `words` gives the weights in its bottom and top half, as indices into the whole kernel."""

    along: AxisGeometry
    words: tuple[tuple[int, int], ...]

    @cached_property
    def _pairs(self) -> dict[tuple[int, int], int]:
        return {word: index for index, word in enumerate(self.words)}

    @cached_property
    def _locations(self) -> dict[int, tuple[int, int]]:
        return {
            weight: (index, half) for index, word in enumerate(self.words) for half, weight in enumerate(word)
        }

    def multiply_accumulates(self, line: int, output: int) -> Iterator[MultiplyAccumulate]:
        """The instructions that add one line of the kernel to an output, counted from its tile's first."""
        for tap, position, is_pair in _grouped(self.along, output):
            weight = line * self.along.kernel + tap
            if is_pair:
                yield MultiplyAccumulate(tap, "smlad", position // 2, self._pairs[weight, weight + 1])
            else:
                word, half = self._locations[weight]
                yield MultiplyAccumulate(
                    tap, f"smla{_HALVES[position % 2]}{_HALVES[half]}", position // 2, word
                )


def pair_taps(across: AxisGeometry, along: AxisGeometry) -> TapPairing:
    # Even and odd outputs pair their taps differently, and all others follow those two.
    outputs = range(min(along.outputs, 2))
    firsts = sorted({tap for output in outputs for tap, _, is_pair in _grouped(along, output) if is_pair})
    starts = range(0, across.kernel * along.kernel, along.kernel)
    pairs = [(start + tap, start + tap + 1) for start in starts for tap in firsts]
    alone = sorted(set(range(across.kernel * along.kernel)).difference(*pairs))
    return TapPairing(along, (*pairs, *zip(alone[::2], alone[1::2] + alone[-1:], strict=False)))


def _grouped(along: AxisGeometry, output: int) -> Iterator[tuple[int, int, bool]]:
    """Each instruction's first tap, its position in the plane's line, and whether it takes the next too."""
    tap = 0
    while tap < along.kernel:
        position = output * along.stride + tap * along.dilation
        is_pair = along.dilation == 1 and position % 2 == 0 and tap + 1 < along.kernel
        yield tap, position, is_pair
        tap += 2 if is_pair else 1
