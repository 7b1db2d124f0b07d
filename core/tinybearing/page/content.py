"""What the page shows of one machine, as plain data and as one HTML text that needs nothing else."""

import base64
import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from tinybearing.analysis.evidence import FAULT_PARTS, HARMONICS, envelope_spectra, fault_frequencies_hz
from tinybearing.analysis.history import History, TrendPoint
from tinybearing.analysis.reading import Moment, Reading, moment_text, rating_of
from tinybearing.bearings import describe_bearing
from tinybearing.dsp.logarithm import FRACTION_BITS
from tinybearing.dsp.s_transform import log_image, plan_image
from tinybearing.dsp.spectrum import real_spectrum
from tinybearing.window import Window, WindowFlags

_STRIP_SAMPLES = 1024
_STRIP_SIDE = 128
_WIDEST_ENVELOPE_HZ = 1000


@dataclass(frozen=True)
class Headline:
    name: str
    verdict: str
    severity: str
    confidence: float | None
    evidence: str
    alarm: str | None
    began: Moment | None = None


def content_of(
    headline: Headline, reading: Reading | None, history: History, facts: Mapping[str, str]
) -> dict[str, Any]:
    """`reading` is the window that the plots show."""
    labels = reading.labels if reading else ()
    shares = reading.probabilities if reading and headline.confidence is not None else {}
    began = headline.began
    return {
        **vars(headline),
        "rating": rating_of(headline.verdict, labels),
        "began": None if began is None else {"at": _axis_value(began), "text": moment_text(began)},
        "facts": list({**(_facts(reading) if reading else {}), **facts}.items()),
        "probabilities": [[label, share, rating_of(label, labels)] for label, share in shares.items()],
        "trend": _trend(history.trend),
        "changes": [
            [moment_text(change.at), change.text, change.rating] for change in reversed(history.changes)
        ],
        "signal": _signal(reading, reading.window) if reading and reading.window else None,
    }


def _facts(reading: Reading) -> dict[str, str]:
    levels, machine = reading.levels, reading.machine
    facts = {
        "window at": moment_text(reading.at),
        "levels": levels.describe(reading.zone),
    }
    if machine.speed_millirpm:
        facts["machine"] = f"{machine.rpm:g} rpm; {describe_bearing(machine)}"
    return facts


def _trend(points: list[TrendPoint]) -> dict[str, list[Any]]:
    return {
        "at": [_axis_value(point.at) for point in points],
        "verdict": [point.verdict for point in points],
        "rating": [point.rating for point in points],
        "fault": _rounded(point.fault_probability for point in points),
        "velocity": _rounded(point.velocity_rms_mm_s for point in points),
        "acceleration": _rounded(point.acceleration_rms_g for point in points),
    }


def _signal(reading: Reading, window: Window) -> dict[str, Any]:
    rate_hz = reading.sample_rate_hz
    spectra = envelope_spectra(window, rate_hz, reading.evidence.whitened)
    faults_hz = fault_frequencies_hz(reading.machine)
    widest_hz = 3.3 * max(faults_hz.values()) if faults_hz else _WIDEST_ENVELOPE_HZ
    shown_db = spectra.over_floor_db[:, : int(widest_hz / spectra.bin_hz)]
    return {
        "step_s": 1 / rate_hz,
        "unit": "g" if window.flags & WindowFlags.SCALE_IS_G else "as recorded",
        "waveform": _rounded(window.samples * window.scale),
        "strip": {
            "step_s": _STRIP_SAMPLES / _STRIP_SIDE / rate_hz,
            "step_hz": rate_hz / 2 / _STRIP_SIDE,
            "rows": _s_transform(window),
        },
        "bin_hz": spectra.bin_hz,
        "envelope_db": np.round(np.maximum(shown_db[reading.evidence.band], 0), 1).tolist(),
        "faults": [
            [FAULT_PARTS[fault], [hz * n for n in range(1, HARMONICS + 1) if hz * n < widest_hz]]
            for fault, hz in faults_hz.items()
        ],
    }


def _s_transform(window: Window) -> list[list[int]]:
    """The window's start, in percent of the highest magnitude: short enough to show each impact."""
    spectrum = real_spectrum(window.samples[:_STRIP_SAMPLES], _STRIP_SAMPLES)
    logs = log_image(spectrum, plan_image(_STRIP_SIDE, _STRIP_SAMPLES))
    return np.rint(100 * np.exp2((logs - logs.max()) / 2**FRACTION_BITS)).astype(int).tolist()


def _axis_value(at: Moment) -> str | float:
    return f"{at:%Y-%m-%d %H:%M:%S.%f}"[:-3] if isinstance(at, datetime) else round(at, 3)


def _rounded(values: Iterable[float | None]) -> list[float | None]:
    return [None if value is None or not np.isfinite(value) else float(f"{value:.4g}") for value in values]


def document(content: list[dict[str, Any]] | None) -> str:
    """With no content, the page asks its server for it. Only our own scripts may run in it."""
    from plotly.offline import get_plotlyjs  # Slow to import, and most diagnoses write no page.

    resources = files(__package__)
    scripts = {"plotly": get_plotlyjs(), "script": (resources / "page.js").read_text(encoding="utf-8")}
    hashes = (
        base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts.values()
    )
    return Template((resources / "page.html").read_text(encoding="utf-8")).substitute(
        scripts,
        allowed_scripts=" ".join(f"'sha256-{digest}'" for digest in hashes),
        style=(resources / "page.css").read_text(encoding="utf-8"),
        # No name can close the element that holds it.
        content=json.dumps(content).replace("<", "\\u003c"),
    )
