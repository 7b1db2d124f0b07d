"""Overall vibration levels, and the ISO 20816-3 zone. firmware/core/levels.c is the twin of this."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Annotated

import numpy as np

from tinybearing.dsp.spectrum import Spectrum
from tinybearing.machine import MachineClass
from tinybearing.protocol.layout import pack, size_of, unpack
from tinybearing.views.view import View
from tinybearing.window import Window, WindowFlags, scaled

# The band in which ISO 20816-3 measures velocity.
VELOCITY_LOW_HZ = 10
VELOCITY_HIGH_HZ = 1000
# The velocity of 1 g at 1 Hz.
UM_S_PER_G_AT_1_HZ = round(9_806_650 / (2 * math.pi))
# The fraction bits of a bin's weight, which is the first bin's frequency over its own.
VELOCITY_WEIGHT_BITS = 20
# For the kurtosis, squares are cut until their sum has this many bits, so that their own squares fit 64.
LEVELS_ENERGY_BITS = 27

_MICRO = 1_000_000


# Where zones B, C and D begin.
ZONE_LIMITS_UM_S = {
    MachineClass.LARGE_RIGID: (2300, 4500, 7100),
    MachineClass.LARGE_FLEXIBLE: (3500, 7100, 11_000),
    MachineClass.MEDIUM_RIGID: (1400, 2800, 4500),
    MachineClass.MEDIUM_FLEXIBLE: (2300, 4500, 7100),
}


def _root_mean_square(values: Iterable[float]) -> float:
    return math.sqrt(fmean(value**2 for value in values))


@dataclass(frozen=True)
class Figure:
    """One of the device's integers as people see it: an attribute, a JSON key, a log's column and words.

    `field` counts `steps` to the figure's unit. `combine` gives it over several equal windows.
    """

    field: str
    steps: int
    text: str
    combine: Callable[[Iterable[int]], float]
    needs_unit: bool = True

    def __get__(self, levels: "Levels", _owner: type) -> float | None:
        if levels is None or (self.needs_unit and not levels.in_g):
            return None
        return getattr(levels, self.field) / self.steps


@dataclass(frozen=True, slots=True)
class Levels:
    """The fields are the C `tb_levels_t`. Those with a unit are 0 unless `in_g`. All are 0 if flat."""

    velocity_rms_um_s: int = 0
    acceleration_rms_ug: int = 0
    acceleration_peak_ug: int = 0
    crest_factor_q8: int = 0
    kurtosis_q8: int = 0
    in_g: Annotated[bool, "I"] = False

    velocity_rms_mm_s = Figure("velocity_rms_um_s", 1000, "{:.3g} mm/s rms", _root_mean_square)
    acceleration_rms_g = Figure("acceleration_rms_ug", _MICRO, "{:.3g} g rms", _root_mean_square)
    acceleration_peak_g = Figure("acceleration_peak_ug", _MICRO, "{:.3g} g peak", max)
    crest_factor = Figure("crest_factor_q8", 256, "crest factor {:.1f}", fmean, needs_unit=False)
    kurtosis = Figure("kurtosis_q8", 256, "kurtosis {:.1f}", fmean, needs_unit=False)

    def by_name(self) -> dict[str, float | None]:
        return {name: getattr(self, name) for name in FIGURES}

    def describe(self, zone: str | None = None) -> str:
        known = {name: value for name, value in self.by_name().items() if value is not None}
        texts = {name: FIGURES[name].text.format(value) for name, value in known.items()}
        if zone:
            texts["velocity_rms_mm_s"] += f" (zone {zone})"
        return ", ".join(texts.values()) + ("" if self.in_g else "; the rest need a known unit")

    def to_bytes(self) -> bytes:
        return pack(self)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Levels":
        """Raises ValueError for bytes of another length."""
        return unpack(cls, data)


FIGURES = {name: figure for name, figure in vars(Levels).items() if isinstance(figure, Figure)}
LEVELS_BYTES = size_of(Levels)


def overall(windows: Sequence[Levels]) -> Levels:
    """The levels of equal windows taken together."""
    combined = {
        figure.field: round(figure.combine(getattr(levels, figure.field) for levels in windows))
        for figure in FIGURES.values()
    }
    return Levels(**combined, in_g=all(levels.in_g for levels in windows))


def zone(levels: Levels, machine_class: MachineClass) -> str | None:
    if not levels.in_g or machine_class not in ZONE_LIMITS_UM_S:
        return None
    return "ABCD"[sum(levels.velocity_rms_um_s > limit for limit in ZONE_LIMITS_UM_S[machine_class])]


def measure_levels(window: Window, spectrum: Spectrum, view: View) -> Levels:
    in_g = bool(window.flags & WindowFlags.SCALE_IS_G)
    count = len(window.samples)
    centred = window.samples.astype(np.int64)
    centred -= (int(centred.sum()) + count // 2) // count
    squares = centred * centred
    energy, peak = spectrum.energy, math.isqrt(int(squares.max()))
    if not energy:
        return Levels(in_g=in_g)

    rms_q8 = math.isqrt((energy << 16) // count)
    shift = max(energy.bit_length() - LEVELS_ENERGY_BITS, 0)
    squares >>= shift
    kurtosis_q8 = (int(squares @ squares) << 8) // (energy >> shift) * count // (energy >> shift)
    crest_q8 = (peak << 16) // rms_q8
    if not in_g:
        return Levels(crest_factor_q8=crest_q8, kurtosis_q8=kurtosis_q8)
    return Levels(
        velocity_rms_um_s=scaled(_velocity(spectrum, view), spectrum.exponent, window.scale),
        acceleration_rms_ug=scaled(rms_q8 * _MICRO, -8, window.scale),
        acceleration_peak_ug=scaled(peak * _MICRO, 0, window.scale),
        crest_factor_q8=crest_q8,
        kurtosis_q8=kurtosis_q8,
        in_g=True,
    )


def _velocity(spectrum: Spectrum, view: View) -> int:
    """RMS in um/s, were a step of the bins 1 g: each bin over its frequency, summed by Parseval's theorem."""
    size, sample_rate_hz = spectrum.size, view.sample_rate_hz
    first = -(-VELOCITY_LOW_HZ * size // sample_rate_hz)
    stop = VELOCITY_HIGH_HZ * size // sample_rate_hz + 1
    below, bins, above = (spectrum.bins[:, first + step : stop + step] for step in (-1, 0, 1))
    # A window's cut ends leak into the lowest bins, which weigh most. With no taper, three taps make Hann's.
    # A raised cosine keeps three eighths of the power of the samples that it covers.
    if view.taper_samples:
        count = max(spectrum.sample_count - 2 * view.taper_samples * 5 // 8, 1)
    else:
        bins, count = (bins >> 1) - (below >> 2) - (above >> 2), max(spectrum.sample_count * 3 // 8, 1)
    weighted = bins * ((first << VELOCITY_WEIGHT_BITS) // np.arange(first, stop))
    weighted >>= VELOCITY_WEIGHT_BITS
    norm = math.isqrt(int((weighted * weighted).sum()))
    first_bin_um_s_q8 = (UM_S_PER_G_AT_1_HZ * size << 8) // (sample_rate_hz * first)
    return norm * first_bin_um_s_q8 // math.isqrt(size * count << 15)
