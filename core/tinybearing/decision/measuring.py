"""A spectrum in brief: its levels, and the signs that it shows of a running machine and a working sensor."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from tinybearing.decision import thresholds as t
from tinybearing.dsp.logarithm import log2_wide_q8
from tinybearing.dsp.spectrum import Spectrum
from tinybearing.protocol.layout import I16, U8, U16
from tinybearing.views.view import Signs
from tinybearing.window import WindowFlags, split_scale

# Fractions of the sample rate: 21 to 4,200 Hz at 10,240 Hz. Above that lie the edges of recorders'
# and resamplers' filters, which say nothing of the machine.
BAND_EDGES_Q16 = np.rint(0.41 * 2.0 ** (16 + (np.arange(t.BANDS + 1) - t.BANDS) / 3)).astype(np.uint16)
MAINS_MHZ = (50_000, 60_000)


@dataclass(frozen=True)
class Profile:
    """Levels are log2 of the mean square in the window's unit, in Q8: overall, in third octaves, and of the
    carpet of noise under the tones.

    `tones` counts those that are neither hum nor one another's harmonics, as far as matters; all above
    `MECHANICAL_TOP_HZ` count as one `high_tone`. `resonance` means that the carpet has one. `is_pure_tone`
    means that there is nothing else, `is_narrow` that the sensor is too slow, and `is_coarse` that the window
    is so short that it blurs tones.
    """

    level: I16
    bands: Annotated[tuple[int, ...], f"{t.BANDS}h"]
    carpet: Annotated[tuple[int, ...], f"{t.CARPETS}h"]
    tones: U8
    resonance: bool
    high_tone: bool
    is_pure_tone: bool
    is_narrow: Annotated[bool, "H"]
    is_coarse: Annotated[bool, "H"]


@dataclass(frozen=True)
class Observation:
    """All that the decision is told of a window. Constant samples have a kurtosis of 0."""

    profile: Profile
    signs: Signs
    kurtosis_q8: int
    sample_count: U16
    flags: Annotated[WindowFlags, "H"]
    logits: Annotated[tuple[int, ...], f"{t.MAX_LABELS}b"]


def clamp_int16(value: int) -> int:
    return min(max(value, -(2**15)), 2**15 - 1)


def is_near(speed: int, reference: int, percent: int) -> bool:
    return abs(speed - reference) * 100 <= reference * percent


@cache
def band_edges(size: int) -> tuple[int, ...]:
    """The bins that part the bands. Where bins are coarse, each band still gets one."""
    edges = [0]
    for edge_q16 in BAND_EDGES_Q16.tolist():
        edges.append(max(edge_q16 * size >> 16, edges[-1] + 1))
    return tuple(edges[1:])


def measure_profile(spectrum: Spectrum, scale: float, sample_rate_hz: int, speed_millirpm: int) -> Profile:
    mantissa, power = split_scale(scale)
    scale_log, length_log = log2_wide_q8(
        np.array([mantissa, spectrum.size // 2 * spectrum.sample_count])
    ).tolist()
    offset = 2 * (scale_log + (power + spectrum.exponent) * t.LOG_ONE) - length_log

    def absolute(logs: NDArray[np.int64]) -> tuple[int, ...]:
        return tuple(clamp_int16(log + offset) for log in logs.tolist())

    real, imaginary = spectrum.bins.astype(np.int64)
    powers = real * real + imaginary * imaginary
    bands = np.add.reduceat(powers, band_edges(spectrum.size))[: t.BANDS]
    total = bands.sum(keepdims=True)
    level = log2_wide_q8(total)
    block_bins = spectrum.size // t.CARPET_BLOCKS_PER_SAMPLE_RATE
    blocks = powers[1 : 1 + t.CARPETS * t.CARPET_BLOCKS * block_bins].reshape(2 * t.CARPETS, -1, block_bins)
    logs = log2_wide_q8(blocks.sum(axis=2))
    carpet = logs.reshape(t.CARPETS, -1).sum(axis=1) // t.CARPET_BLOCKS
    # Without its two highest blocks, a half slice has no tone's shape.
    halves = np.sort(logs)[:, :-2].sum(axis=1) // (logs.shape[1] - 2)

    tones, high_tone, strongest = _count_tones(
        powers, int(total[0]), spectrum, sample_rate_hz, speed_millirpm
    )
    is_alone = (
        tones + high_tone <= 1
        and strongest > 0
        and int(powers[strongest]) > int(total[0]) >> t.DOMINANT_TONE_BITS
    )
    is_coarse = sample_rate_hz > t.COARSE_RESOLUTION_HZ * spectrum.sample_count
    # A lone tone's skirts rise towards it, so then only the carpet above it counts.
    shaped = halves[min(strongest // blocks[0].size, len(halves) - 1) if is_alone else 0 :]
    rise = int((shaped - np.minimum.accumulate(shaped)).max())
    low, high = np.split(halves, 2)
    spread = np.ptp(high)
    drop = (
        t.WHITE_DEAF_DROP
        if spread <= t.WHITE_RANGE
        else t.FLAT_DEAF_DROP
        if spread <= t.FLAT_RANGE
        else t.DEAF_DROP
    )
    return Profile(
        absolute(level)[0],
        absolute(log2_wide_q8(bands)),
        absolute(carpet),
        tones=tones,
        resonance=rise >= (t.COARSE_RESONANCE_RISE if is_coarse else t.RESONANCE_RISE),
        high_tone=high_tone,
        is_pure_tone=is_alone and int(level[0] - halves.sum() // len(halves)) >= t.PURE_TONE_DROP,
        # The lowest half slice holds the skirts of the shaft's own tones.
        is_narrow=bool(low[1:].max() - high.max() >= drop),
        is_coarse=is_coarse,
    )


def _count_tones(
    powers: NDArray[np.int64], total: int, spectrum: Spectrum, sample_rate_hz: int, speed_millirpm: int
) -> tuple[int, bool, int]:
    """The tones below `MECHANICAL_TOP_HZ`, whether there is one above, and the bin of the strongest, or 0."""
    resolution_mhz = sample_rate_hz * 1000 // spectrum.sample_count
    # What passes for hum may then be an imbalance, which must not drown the shaft's other tones.
    at_mains_speed = any(_turns_at(speed_millirpm, mains_mhz) for mains_mhz in MAINS_MHZ)
    count, high_tone, strongest, hum_power, first_mhz = 0, False, 0, 0, 0
    for index, power in _tones(powers, band_edges(spectrum.size)[-1], total >> t.SPUR_BITS):
        frequency_mhz = index * sample_rate_hz * 1000 // spectrum.size
        strongest = index if not strongest or power > powers[strongest] else strongest
        is_overtone = _is_overtone(frequency_mhz, first_mhz, resolution_mhz, speed_millirpm)
        if frequency_mhz >= t.MECHANICAL_TOP_HZ * 1000:
            high_tone |= power > hum_power and not is_overtone
        elif _is_hum(frequency_mhz, resolution_mhz, speed_millirpm):
            hum_power = max(hum_power, power)
        elif at_mains_speed or power > hum_power >> t.TONE_RATIO_BITS:
            count += not is_overtone
            first_mhz = first_mhz or frequency_mhz
        if count > t.RUNNING_SIGNS:
            break
    return count, high_tone, strongest


def _tones(powers: NDArray[np.int64], top: int, faintest: int) -> Iterator[tuple[int, int]]:
    """Each side is tested alone, so that a slope or a filter's edge is no tone."""
    starts = np.arange(t.TONE_FIRST_BIN, top - t.TONE_BLOCK_BINS + 1, t.TONE_BLOCK_BINS)
    blocks = powers[t.TONE_FIRST_BIN : starts[-1] + t.TONE_BLOCK_BINS].reshape(len(starts), -1)
    peaks = starts + blocks.argmax(axis=1)
    heights = powers[peaks]
    steps = np.arange(1, t.TONE_NEIGHBOURS + 1)
    left, right = peaks[:, None] - steps, peaks[:, None] + steps
    floors = heights[:, None] >> t.TONE_RATIO_BITS
    under_left = ((powers[left] < floors) & (left > 0)).sum(axis=1)
    under_right = (powers[right] < floors).sum(axis=1)
    standing = (2 * under_left >= (left > 0).sum(axis=1)) & (2 * under_right >= t.TONE_NEIGHBOURS)
    # A tone at a block's edge is the peak of two blocks, and the top of only one.
    standing &= (heights > faintest) & (heights > powers[peaks - 1]) & (heights >= powers[peaks + 1])
    return zip(peaks[standing].tolist(), heights[standing].tolist(), strict=True)


def _is_overtone(frequency_mhz: int, first_mhz: int, resolution_mhz: int, speed_millirpm: int) -> bool:
    """One distorted tone has harmonics too. They show a machine only if the tone can be its shaft's."""
    if not first_mhz or is_near(first_mhz * 60, speed_millirpm, t.SHAFT_NEAR_TONE_PERCENT):
        return False
    harmonic = (frequency_mhz + first_mhz // 2) // first_mhz
    return abs(frequency_mhz - harmonic * first_mhz) <= min(
        (harmonic + 1) * resolution_mhz // 2, first_mhz // 8
    )


def _turns_at(speed_millirpm: int, rate_mhz: int) -> bool:
    return is_near(speed_millirpm, rate_mhz * 60, t.SHAFT_NEAR_MAINS_PERCENT)


def _is_hum(frequency_mhz: int, resolution_mhz: int, speed_millirpm: int) -> bool:
    tolerance_mhz = resolution_mhz * 3 // 5 + frequency_mhz * t.MAINS_DRIFT_PER_MILLE // 1000
    for mains_mhz in MAINS_MHZ:
        harmonic = max((frequency_mhz + mains_mhz // 2) // mains_mhz, 1)
        shaft_explains_it = harmonic % 2 == 0 and (
            _turns_at(speed_millirpm, mains_mhz) or _turns_at(speed_millirpm, frequency_mhz)
        )
        if abs(frequency_mhz - harmonic * mains_mhz) <= tolerance_mhz and not shaft_explains_it:
            return True
    return False
