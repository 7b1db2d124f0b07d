"""What a file format yields, and the one channel that is chosen from it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tinybearing.machine import Machine
from tinybearing.window import WindowFlags

BLOCK_SAMPLES = 1 << 16

Samples = NDArray[np.float64]


@dataclass(frozen=True)
class Gap:
    """Time that passed between two blocks with no samples in it."""

    seconds: float


Blocks = Callable[[], Iterator[Samples | Gap]]


@dataclass(frozen=True)
class Channel:
    """One signal in a file, with whatever the file says of it. `blocks` reads it afresh at each call.

    `aliases` are other names by which a user may choose it. `flags` hold for the whole signal.
    """

    name: str
    blocks: Blocks
    sample_rate_hz: float | None = None
    unit: str | None = None
    sample_count: int | None = None
    aliases: tuple[str, ...] = ()
    machine: Machine = field(default_factory=Machine)
    label: str = ""
    flags: WindowFlags = WindowFlags.NONE


@dataclass(frozen=True)
class Recording:
    """One signal at a known rate. `g_per_unit` is None when its unit is not known."""

    name: str
    blocks: Blocks
    sample_rate_hz: float
    g_per_unit: float | None
    machine: Machine = field(default_factory=Machine)
    label: str = ""
    flags: WindowFlags = WindowFlags.NONE

    def samples(self) -> Samples:
        """The whole signal in memory, in the file's own unit, with gaps closed up."""
        return np.concatenate([np.empty(0), *(b for b in self.blocks() if not isinstance(b, Gap))])
