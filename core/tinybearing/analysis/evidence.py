"""What a person would look for in a window's envelope spectrum, to check a verdict by.

This is floating point and plays no part in the verdict, so it is a second opinion.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tinybearing.decision.thresholds import DEEP_PERCENT
from tinybearing.decision.verdict import UNJUDGED, UNKNOWN, Decision, Reason
from tinybearing.machine import LOWEST_STRIKE_ORDER, Machine
from tinybearing.views.view import NO_SERIES
from tinybearing.window import Window

# Noise alone passes this in about one bin of a million.
LINE_DB = 13.0
HARMONICS = 5
FAULT_PARTS = {"outer": "outer race", "inner": "inner race", "ball": "ball", "cage": "cage"}

# A named fault is looked for as far off as a typed speed may be. Otherwise so wide a search
# would only turn up shaft harmonics.
_WIDE_SEARCH = 0.08
_NARROW_SEARCH = 0.015
_PEAK_SEARCH = 0.005
# How far from a whole order a shaft harmonic may lie: a share of it, up to a limit.
_SHAFT_SLIP = 0.03
_SHAFT_SLIP_ORDERS = 0.15
# Centre and width of each band, as shares of the sample rate.
_BANDS = ((0.38, 0.07), (0.26, 0.06), (0.14, 0.045), (0.06, 0.025))
# Below this an envelope shows only the level's drift.
_DRIFT_HZ = 4
_ENVELOPE_DECIMATION = 2
_FLOOR_BINS = 256


@dataclass(frozen=True)
class EnvelopeSpectra:
    """`over_floor_db` has a row for each band."""

    bin_hz: float
    over_floor_db: NDArray[np.float64]


@dataclass(frozen=True)
class HarmonicSeries:
    """The strongest series near one fault frequency. `harmonics` counts those above the first."""

    fault: str
    expected_hz: float
    found_hz: float
    over_floor_db: float
    harmonics: int
    band: int

    @property
    def is_series(self) -> bool:
        return self.over_floor_db >= LINE_DB and self.harmonics >= 2

    @property
    def found_text(self) -> str:
        harmonics = f" and {self.harmonics} harmonic{'s' * (self.harmonics > 1)}" if self.harmonics else ""
        return f"{self.found_hz:.1f} Hz{harmonics}, {self.over_floor_db:.0f} dB over the floor"

    def __str__(self) -> str:
        expected = f"{FAULT_PARTS[self.fault]} expected at {self.expected_hz:.1f} Hz"
        if self.over_floor_db < LINE_DB:
            return f"no clear line in this window; {expected}"
        return f"{self.found_text}; {expected}"


@dataclass(frozen=True)
class Evidence:
    """`band` and `whitened` say which envelope spectrum shows it best."""

    text: str
    band: int = 0
    whitened: bool = True


def fault_frequencies_hz(machine: Machine) -> dict[str, float]:
    if not machine.configured:
        return {}
    return {fault: order * machine.rpm / 60 for fault, order in machine.orders.strikes.items()}


def evidence(window: Window | None, sample_rate_hz: float, machine: Machine, decision: Decision) -> Evidence:
    if decision.verdict in UNJUDGED:
        return Evidence(decision.reason.text)
    if window is None:
        return Evidence("this window's samples did not reach the host")
    series = decision.series
    if expected_hz := fault_frequencies_hz(machine).get(decision.verdict):
        found = _shown_best(
            window,
            sample_rate_hz,
            lambda spectra: _best_line(spectra, decision.verdict, expected_hz, _WIDE_SEARCH),
        )
    elif decision.reason == Reason.UNEXPLAINED and series.depth_percent < DEEP_PERCENT:
        # No series of the decision's explains this verdict, as with impacts at the mains' rate.
        series, found = (
            NO_SERIES,
            _any_line(envelope_spectra(window, sample_rate_hz, whitened=False), machine),
        )
        found = replace(found, whitened=False)
    elif series.frequency_mhz and (decision.reason == Reason.UNEXPLAINED or not machine.has_orders):
        found = _found_by_search(window, sample_rate_hz, machine, decision)
    elif machine.configured:
        found = _any_fault(envelope_spectra(window, sample_rate_hz), machine, decision.verdict == "combined")
    else:
        found = _any_line(envelope_spectra(window, sample_rate_hz), machine)
    remarks = [
        decision.reason.text,
        found.text,
        # Only a view that gives the frequency measures the depth.
        series.frequency_mhz and f"modulation depth {series.depth_percent}%",
        decision.growth_db and decision.severity and f"{decision.growth_db} dB over the baseline",
        machine.is_estimated and "the bearing's geometry is estimated",
    ]
    return replace(found, text="; ".join(str(remark) for remark in remarks if remark))


def envelope_spectra(window: Window, sample_rate_hz: float, whitened: bool = True) -> EnvelopeSpectra:
    """Whitening stops steady tones from beating in the envelope, but also removes very regular impacts."""
    size = 1 << (2 * len(window.samples) - 1).bit_length() - 1
    spectrum = np.fft.rfft(window.samples - window.samples.mean(), size)[:-1]
    if whitened:
        spectrum /= np.maximum(np.abs(spectrum), 1e-9)
    frequencies = np.arange(len(spectrum)) / size
    bands = np.array([np.exp(-0.5 * ((frequencies - centre) / width) ** 2) for centre, width in _BANDS])
    envelopes = np.abs(np.fft.ifft(spectrum * bands))[:, : len(window.samples) // _ENVELOPE_DECIMATION]
    envelopes -= envelopes.mean(axis=1, keepdims=True)
    # Padded, so that a line between two bins is neither lost nor misplaced.
    power = np.abs(np.fft.rfft(envelopes, size)[:, : size // 4]) ** 2 + 1e-30
    stretches = power.reshape(len(power), -1, min(_FLOOR_BINS, power.shape[1]))
    middles = (np.arange(stretches.shape[1]) + 0.5) * stretches.shape[2]
    floors = [np.interp(np.arange(power.shape[1]), middles, row) for row in np.median(stretches, axis=2)]
    return EnvelopeSpectra(sample_rate_hz / _ENVELOPE_DECIMATION / size, 10 * np.log10(power / floors))


def _shown_best(
    window: Window,
    sample_rate_hz: float,
    find: Callable[[EnvelopeSpectra], HarmonicSeries],
    describe: Callable[[HarmonicSeries], str] = str,
) -> Evidence:
    """Unwhitened, many a healthy machine has a line, so there only a whole series counts."""
    line = find(envelope_spectra(window, sample_rate_hz))
    if not line.is_series and (plain := find(envelope_spectra(window, sample_rate_hz, False))).is_series:
        return Evidence(describe(plain), plain.band, whitened=False)
    return Evidence(describe(line), line.band)


def _found_by_search(window: Window, sample_rate_hz: float, machine: Machine, decision: Decision) -> Evidence:
    """Of impacts that lie where no fault was expected, or where none could be, for want of a bearing."""
    found_hz = decision.series.frequency_mhz / 1000

    def find(spectra: EnvelopeSpectra) -> HarmonicSeries:
        # Unexplained impacts may have been found by a harmonic.
        lines = (_best_line(spectra, "", found_hz / harmonic, _PEAK_SEARCH) for harmonic in (3, 2))
        slower = [
            line
            for line in lines
            if line.is_series and line.found_hz * 60 > LOWEST_STRIKE_ORDER * machine.rpm
        ]
        return (
            slower[0]
            if slower and decision.verdict == UNKNOWN
            else _best_line(spectra, "", found_hz, _PEAK_SEARCH)
        )

    return _shown_best(
        window, sample_rate_hz, find, lambda line: _explanations(line, machine, decision.verdict == UNKNOWN)
    )


def _explanations(line: HarmonicSeries, machine: Machine, is_unexplained: bool = True) -> str:
    """With the speeds, or the orders, under which a race would strike at this rate."""
    order, orders = line.found_hz * 60 / machine.rpm, machine.orders
    text = f"{line.found_text}, at {order:.2f} times the shaft's speed"
    if not machine.has_orders:
        return text + ": give the bearing's orders to place it" * is_unexplained
    outer_rpm, inner_rpm = (line.found_hz * 60 / race for race in (orders.bpfo, orders.bpfi))
    for race, rpm in (("outer", outer_rpm), ("inner", inner_rpm)):
        if abs(rpm / machine.rpm - 1) <= _SHAFT_SLIP:
            return f"{text}: the {race} race's frequency, but without its usual harmonics and sidebands"
    return (
        f"{text}: check the speed and the bearing, since that is the outer race at {outer_rpm:.0f} rpm, "
        f"the inner race at {inner_rpm:.0f} rpm, or a bearing whose BPFO or BPFI is {order:.2f}"
    )


def _any_fault(spectra: EnvelopeSpectra, machine: Machine, combined: bool) -> Evidence:
    search = _WIDE_SEARCH if combined else _NARROW_SEARCH
    lines = [_best_line(spectra, fault, hz, search) for fault, hz in fault_frequencies_hz(machine).items()]
    clear = sorted(
        (line for line in lines if line.over_floor_db >= LINE_DB), key=lambda line: -line.over_floor_db
    )
    if (
        not combined
        and not any(line.is_series for line in clear)
        and (stray := _stray_series(spectra, machine))
    ):
        return stray
    if not clear:
        return Evidence(f"no line at a fault frequency stands {LINE_DB:.0f} dB over the floor")
    if combined:
        return Evidence(". ".join(map(str, clear[:2])), clear[0].band)
    return Evidence(f"strongest line near a fault frequency: {clear[0]}", clear[0].band)


def _stray_series(spectra: EnvelopeSpectra, machine: Machine) -> Evidence | None:
    """Knocks at no multiple of the shaft's speed: how a fault looks under a wrong speed or bearing."""
    shaft_hz = machine.rpm / 60
    levels_db = spectra.over_floor_db.max(axis=0)
    frequencies_hz = np.arange(len(levels_db)) * spectra.bin_hz
    peak_hz = float(frequencies_hz[np.argmax(levels_db * (frequencies_hz > shaft_hz))])
    # The strongest line may be a harmonic, so the lowest fundamental that explains it is taken.
    lines = (_best_line(spectra, "", peak_hz / harmonic, _PEAK_SEARCH) for harmonic in (3, 2, 1))
    line = next((line for line in lines if line.is_series), None)
    if line is None:
        return None
    order = line.found_hz / shaft_hz
    if order < 1 or abs(order - round(order)) <= min(_SHAFT_SLIP * order, _SHAFT_SLIP_ORDERS):
        return None
    return Evidence(_explanations(line, machine), line.band)


def _any_line(spectra: EnvelopeSpectra, machine: Machine) -> Evidence:
    levels_db = spectra.over_floor_db.copy()
    levels_db[:, : round(_DRIFT_HZ / spectra.bin_hz)] = 0
    band, peak = np.unravel_index(np.argmax(levels_db), levels_db.shape)
    peak_hz = peak * spectra.bin_hz
    place = (
        f", at {peak_hz * 60 / machine.rpm:.2f} times the shaft's speed"
        if machine.rpm
        else "; speed and bearing are needed to place it"
    )
    return Evidence(
        f"strongest envelope line at {peak_hz:.1f} Hz, {levels_db[band, peak]:.0f} dB over the floor{place}",
        int(band),
    )


def _best_line(spectra: EnvelopeSpectra, fault: str, expected_hz: float, search: float) -> HarmonicSeries:
    """Tries fundamentals finely enough for the last harmonic to land on its bin."""
    steps = int(min(search * expected_hz / spectra.bin_hz * HARMONICS, 1000)) + 1
    fundamentals_hz = expected_hz * (1 + np.linspace(-search, search, 2 * steps + 1))
    bins = np.rint(np.outer(fundamentals_hz, np.arange(1, HARMONICS + 1)) / spectra.bin_hz).astype(np.intp)
    last = spectra.over_floor_db.shape[1] - 1
    levels_db = np.where(bins <= last, spectra.over_floor_db[:, np.minimum(bins, last)], 0.0)
    scores = levels_db[:, :, 0] + np.maximum(levels_db - LINE_DB / 2, 0).sum(axis=2)
    band, best = np.unravel_index(np.argmax(scores), scores.shape)
    first_db, *others_db = levels_db[band, best]
    harmonics = sum(level >= LINE_DB for level in others_db)
    return HarmonicSeries(
        fault, expected_hz, float(fundamentals_hz[best]), float(first_db), int(harmonics), int(band)
    )
