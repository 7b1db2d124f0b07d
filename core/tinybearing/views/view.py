"""What every view of the signal provides."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from tinybearing.dsp.spectrum import Spectrum, real_spectrum
from tinybearing.machine import Machine
from tinybearing.protocol.layout import U16

# Every network reads its features as `values * INPUT_SCALE`, with a zero point of 0.
INPUT_SCALE = 1 / 64

Tables = Mapping[str, int | NDArray[np.integer]]


# What strikes, in the order of `Signs.series`. The last is any train of impacts, at any frequency.
STRIKE_KINDS = ("outer", "inner", "ball", "cage", "unknown")
# The first kinds whose own line a baseline follows, and in how many voices.
FOLLOWED_KINDS = 3
FOLLOWED_VOICES = 5


@dataclass(frozen=True, slots=True)
class Series:
    """Impacts that repeat. `depth_percent` is how far they swing a voice's envelope, as a share of its mean.

    `lines` counts those of their first five harmonics that stand clear of the noise.
    """

    frequency_mhz: int = 0
    depth_percent: U16 = 0
    lines: U16 = 0


NO_SERIES = Series()


@dataclass(frozen=True)
class Signs:
    """What a view tells the decision, beside the network's input. The fields are the C `tb_signs_t`.

    `shaft_millirpm` is 0 unless the shaft's own lines confirm it. `line_heights` has the whitened line of
    each followed kind in each voice, in eighths of an octave over its floor. `series` has the deepest of each
    kind, which for `unknown` is any train of mechanical impacts. `resolved` is false where the window cannot
    show this machine's fault frequencies. `modulated` means that the noise swells and fades at some steady
    rate that is not the mains'. `smeared` means that such a rate drifts in a way that could not be followed,
    and `unsteady` that the speed changes too much to judge.
    """

    shaft_millirpm: int = 0
    series: Annotated[tuple[Series, ...], len(STRIKE_KINDS)] = (NO_SERIES,) * len(STRIKE_KINDS)
    line_heights: Annotated[tuple[int, ...], f"{FOLLOWED_KINDS * FOLLOWED_VOICES}b"] = (0,) * (
        FOLLOWED_KINDS * FOLLOWED_VOICES
    )
    resolved: bool = True
    modulated: bool = False
    smeared: bool = False
    unsteady: Annotated[bool, "H"] = False


@dataclass(frozen=True)
class Features:
    """A network's input, height x width x channels."""

    values: NDArray[np.int8]
    signs: Signs = Signs()


@dataclass(frozen=True)
class View:
    """`version` rises whenever `features` would give other bits, since models are trained on them.

    `tables` gives the constants that the view's C twin needs, by their C names.
    `taper_samples` fade at each end of the window before its FFT.
    """

    name: str
    version: int
    sample_rate_hz: int
    window_samples: int
    min_samples: int
    shape: tuple[int, int, int]
    features: Callable[[Spectrum, Machine], Features]
    tables: Callable[[], Tables]
    taper_samples: int = 0
    needs_speed: bool = False
    needs_bearing: bool = False

    @property
    def family(self) -> str:
        """Views that differ only in size, as `image` and `image-128` do, share their C files."""
        return self.name.partition("-")[0]

    def missing_from(self, machine: Machine) -> str:
        """`rpm`, `bearing`, both or nothing: what this view has to be told, and has not been."""
        lacks = {
            "rpm": self.needs_speed and not machine.speed_millirpm,
            "bearing": self.needs_bearing and not machine.has_orders,
        }
        return " and ".join(name for name, is_lacking in lacks.items() if is_lacking)

    def spectrum(self, samples: NDArray[np.int16]) -> Spectrum:
        """What `features` takes, from one window's samples."""
        return real_spectrum(samples, self.window_samples, self.taper_samples)


def macros(prefix: str, module: Mapping[str, object]) -> Tables:
    """A module's upper-case integers by their C names, so that none has to be listed twice."""
    return {
        f"{prefix}_{name}": value
        for name, value in module.items()
        if name.isupper() and isinstance(value, int) and name[0] != "_"
    }
