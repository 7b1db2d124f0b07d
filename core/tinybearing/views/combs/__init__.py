"""The `combs` view: the harmonic series in the envelopes of plain and whitened S-transform voices.

It keeps what a defect does on any machine, and drops what one machine sounds like. It needs the shaft's speed
within 9%, and as much or as little of the bearing as is known.
"""

import numpy as np
from numpy.typing import NDArray

from tinybearing.dsp.spectrum import Spectrum
from tinybearing.machine import Machine
from tinybearing.views.combs import description, search, tracking, voices
from tinybearing.views.combs.description import (
    FLAVOUR_CHANNELS,
    HARMONICS,
    READ_LINES,
    SHAPE,
    Setting,
    Spectra,
)
from tinybearing.views.combs.search import OFF_SHAFT_Q16, STRAY, Comb, distance_q16
from tinybearing.views.lines import (
    CLEAR_LINE,
    DEPTH_PERCENT,
    MILLIHERTZ_PER_BIN,
    MIN_SAMPLES,
    RAW_BINS,
    TAPER_SAMPLES,
    WINDOW_SAMPLES,
    bins_q16,
    can_search,
    shared_tables,
)
from tinybearing.views.shaft_speed import find_speed_millirpm, has_own_lines, measured_millirpm, speed_tables
from tinybearing.views.view import FOLLOWED_KINDS, NO_SERIES, Features, Series, Signs, Tables, View, macros
from tinybearing.window import SAMPLE_RATE_HZ

# A raw line's floor is the mean of this many bins, which never span two blocks of unlike gain.
RAW_FLOOR_BINS = 16
# Noise stands 15 dB over its floor in about one bin of 50 million.
MODULATION_LINE = 40
# A comb this near to a harmonic of the mains may be a rectifier's buzz on a loose wire.
MAINS_REACH_Q16 = 1 << 16
# Impacts ring at kilohertz, and electrical pickup is white. So a line that is clear in every whitened voice,
# and within 0.75 dB of its highest in the lowest voice, is pickup.
WHITE_TOLERANCE = 2


def features(spectrum: Spectrum, machine: Machine) -> Features:
    count = spectrum.sample_count
    if not can_search(machine, count):
        return Features(np.zeros(SHAPE, np.int8), Signs(resolved=False))
    spectra, highest, tracked = analyse(spectrum)
    searched = machine if machine.has_orders else Machine(machine.speed_millirpm)
    shaft_millirpm = find_speed_millirpm(spectra.raw, highest, searched)
    shaft_q16 = bins_q16(shaft_millirpm)
    setting = Setting(
        shaft_q16=shaft_q16,
        cage_q16=search.cage_order_q16(machine) * shaft_q16 >> 16,
        sample_count=count,
        speed_error=abs(shaft_millirpm - machine.speed_millirpm) // (machine.speed_millirpm // 500),
        speed_is_confirmed=has_own_lines(spectra.raw, highest, shaft_millirpm),
        speed_is_tracked=tracked.warp is not None,
        has_orders=machine.has_orders,
    )
    combs = search.find_combs(spectra.counts, machine, shaft_q16)
    values = description.describe(spectra, combs, setting)
    signs = Signs(
        measured_millirpm(shaft_millirpm, machine.speed_millirpm, setting.speed_is_confirmed),
        _deepest_series(values, combs),
        line_heights=_line_heights(values, combs, setting),
        modulated=_is_modulated(values, combs),
        smeared=tracked.smeared,
        unsteady=tracked.unsteady,
    )
    return Features(values, signs)


def analyse(spectrum: Spectrum) -> tuple[Spectra, NDArray[np.int8], tracking.Tracking]:
    """All that needs no knowledge of the machine. The array has each bin's highest envelope line."""
    count, blocks = spectrum.sample_count, voices.block_spectrum(spectrum)
    plain_envelopes = voices.plain_envelopes(blocks)
    probes = voices.envelope_probe(plain_envelopes, count), voices.raw_probe(blocks)
    tracked = tracking.track_speed(*probes, count * tracking.PROBE_SAMPLES // WINDOW_SAMPLES)
    plain = voices.envelope_lines(plain_envelopes, count, tracked.warp)
    white = voices.envelope_lines(voices.white_envelopes(blocks), count, tracked.warp)
    dead = ~description.live_voices(blocks.carpet)
    for envelopes in plain, white:
        envelopes.lines[dead], envelopes.means[dead], envelopes.depth_offsets[dead] = 0, 0, -128

    raw_logs = tracked.raw_logs.reshape(-1, RAW_FLOOR_BINS)
    raw = np.zeros(RAW_BINS + 1, np.int8)
    raw[:-1] = (raw_logs - raw_logs.sum(axis=1, keepdims=True) // RAW_FLOOR_BINS).clip(-128, 127).ravel()
    highest = np.maximum(plain.lines, white.lines).max(axis=0)
    return Spectra(white, plain, raw, search.heights(highest, white.lines), blocks.carpet), highest, tracked


def _deepest_series(values: NDArray[np.int8], combs: list[Comb]) -> tuple[Series, ...]:
    """Of each kind of defect; and last, of all the combs that can be mechanical impacts."""
    both = np.maximum(values[..., :FLAVOUR_CHANNELS], values[..., FLAVOUR_CHANNELS : 2 * FLAVOUR_CHANNELS])
    depths = DEPTH_PERCENT[np.sort(both[..., len(READ_LINES)], axis=0)[-2:] >> 1].T.tolist()
    line_counts = (both[..., :HARMONICS].max(axis=0) >= CLEAR_LINE).sum(axis=1).tolist()
    deepest = [NO_SERIES] * (STRAY + 1)

    def offer(kind: int, index: int, depth_percent: int) -> None:
        if depth_percent > deepest[kind].depth_percent:
            frequency_mhz = combs[index].frequency_q2 * MILLIHERTZ_PER_BIN >> 2
            deepest[kind] = Series(frequency_mhz, depth_percent, line_counts[index])

    for index, (comb, white) in enumerate(zip(combs, values[..., 0].T.tolist(), strict=True)):
        second_percent, first_percent = depths[index]
        if comb.kind != STRAY:
            offer(comb.kind, index, first_percent)
        is_white = min(white) >= CLEAR_LINE and white[0] >= max(white) - WHITE_TOLERANCE
        if not (is_white or (comb.kind == STRAY and _is_on_mains(comb))):
            # Tones beat in one plain voice alone. Impacts show in a whitened voice, or else span two.
            offer(STRAY, index, first_percent if max(white) >= CLEAR_LINE else second_percent)
    return tuple(deepest)


def _line_heights(values: NDArray[np.int8], combs: list[Comb], setting: Setting) -> tuple[int, ...]:
    """Only a known bearing has lines that stay in one place, and a shaft harmonic is none of them."""
    heights = np.zeros((FOLLOWED_KINDS, len(values)), int)
    for index, comb in enumerate(combs[: 2 * FOLLOWED_KINDS] if setting.has_orders else ()):
        if distance_q16(comb.frequency_q2 << 14, setting.shaft_q16) > OFF_SHAFT_Q16:
            heights[comb.kind] = np.maximum(heights[comb.kind], values[:, index, 0])
    return tuple(heights.ravel().tolist())


def _is_modulated(values: NDArray[np.int8], combs: list[Comb]) -> bool:
    heights = values[:, :, 0].max(axis=0).tolist()
    return any(
        height >= MODULATION_LINE and not _is_on_mains(comb)
        for comb, height in zip(combs, heights, strict=True)
    )


def _is_on_mains(comb: Comb) -> bool:
    mains_q16 = description.MAINS_50_HZ_Q16, description.MAINS_60_HZ_Q16
    return any(distance_q16(comb.frequency_q2 << 14, one) <= MAINS_REACH_Q16 for one in mains_q16)


def tables() -> Tables:
    return {
        **shared_tables(),
        **speed_tables(),
        **voices.voice_tables(),
        **tracking.tracking_tables(),
        **search.search_tables(),
        **description.description_tables(),
        **macros("TB_COMBS", globals()),
    }


COMBS = View(
    name="combs",
    version=1,
    sample_rate_hz=SAMPLE_RATE_HZ,
    window_samples=WINDOW_SAMPLES,
    min_samples=MIN_SAMPLES,
    shape=SHAPE,
    features=features,
    tables=tables,
    taper_samples=TAPER_SAMPLES,
    needs_speed=True,
)
