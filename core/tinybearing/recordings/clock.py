"""A column of times or of sample numbers: the rate that it gives, and the gaps that it shows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tinybearing.recordings.limits import FOOTER_LINES
from tinybearing.recordings.recording import Gap, Samples
from tinybearing.recordings.units import SECONDS_PER_UNIT, split_unit, usual_spelling

_TIME_NAME = re.compile(r"t|times?|time[ _]?stamps?|zeit|temps|tiempo|date[ _]?time", re.IGNORECASE)
_RATE_NAME = re.compile(r"(fs|sr|odr|rate|samp(le|ling)?[ _]?(rate|freq|frequency))([ _]?hz)?", re.IGNORECASE)
# Noise rises this many times running about once in 400,000 tries, so a column that does is a clock.
_MIN_STEPS = 8


@dataclass(frozen=True)
class Clock:
    """`tick_s` is the column's unit, or None where it counts samples or its unit is unclear."""

    column: int
    step_ticks: float
    tick_s: float | None
    sample_rate_hz: float | None

    def split_at_gaps(self, blocks: Iterable[tuple[Samples, Samples]]) -> Iterator[Samples | Gap]:
        """From blocks of (times, samples). Rows with no time share the step of the times around them."""
        last_time, last_row = np.empty(0), np.empty(0, int)
        for times, samples in _without_untimed_ends(blocks):
            timed = np.flatnonzero(np.isfinite(times))
            known, rows = np.concatenate([last_time, times[timed]]), np.concatenate([last_row, timed])
            spans = np.diff(rows)
            steps = np.diff(known) / spans
            start = 0
            for index in np.flatnonzero(_are_gaps(steps)).tolist():
                stop = rows[index + 1]
                yield samples[start:stop]
                lost_ticks = float((steps[index] - self.step_ticks) * spans[index])
                yield Gap(max(lost_ticks, 0.0) * (self.tick_s or 0.0))
                start = stop
            yield samples[start:]
            last_time, last_row = known[-1:], rows[-1:] - len(times)


def _without_untimed_ends(blocks: Iterable[tuple[Samples, Samples]]) -> Iterator[tuple[Samples, Samples]]:
    """Rows before the first time, and a few after the last, may be headings or totals."""
    held = np.empty(0)
    started = False
    for block_times, block_samples in blocks:
        times = np.concatenate([np.full(len(held), np.nan), block_times])
        samples = np.concatenate([held, block_samples])
        timed = np.flatnonzero(np.isfinite(times))
        if started or len(timed):
            start = 0 if started else timed[0]
            stop = max(timed.max(initial=-1) + 1, len(times) - FOOTER_LINES)
            yield times[start:stop], samples[start:stop]
            held, started = samples[stop:], True


def names_a_rate(name: str) -> bool:
    return bool(_RATE_NAME.fullmatch(name))


def names_time(heading: str) -> bool:
    name, unit = split_unit(heading)
    return bool(_TIME_NAME.fullmatch(name)) or usual_spelling(unit or "") in SECONDS_PER_UNIT


def only_rises(values: Samples) -> bool:
    """True of times and sample numbers, even where a counter wraps; never of vibration."""
    steps = np.diff(values[np.isfinite(values)])
    rises = np.count_nonzero(steps > 0)
    return bool(rises >= _MIN_STEPS and np.count_nonzero(steps < 0) <= rises // 100)


def find_clock(headings: Sequence[str], heads: Sequence[Samples]) -> Clock | None:
    """The best clock among columns, judged by the first samples of each."""
    clocks = [_clock(i, headings[i], head) for i, head in enumerate(heads) if only_rises(head)]
    clocks.sort(key=lambda clock: (clock.sample_rate_hz is None, not names_time(headings[clock.column])))
    return clocks[0] if clocks else None


def _clock(column: int, heading: str, ticks: Samples) -> Clock:
    timed = np.flatnonzero(np.isfinite(ticks))
    steps = np.diff(ticks[timed]) / np.diff(timed)
    steps = steps[~_are_gaps(steps)]
    step = float(steps.mean())
    unit = split_unit(heading)[1]
    # With no unit, a step of 1 or more counts samples or microseconds, and nothing says which.
    tick_s = SECONDS_PER_UNIT.get(usual_spelling(unit)) if unit else 1.0 if step < 1 else None
    if tick_s is None:
        return Clock(column, step, None, None)
    rounding = float(np.ptp(steps) / steps.sum())
    return Clock(column, step, tick_s, _roundest(1 / (step * tick_s), rounding + 1e-9))


def _roundest(rate_hz: float, relative_error: float) -> float:
    """Times printed with few digits still give 25,600 Hz, not 25,600.3."""
    candidates = (round(rate_hz, digits) for digits in (-2, -1, 0))
    return next((c for c in candidates if abs(c - rate_hz) <= relative_error * rate_hz), rate_hz)


def _are_gaps(steps: Samples) -> NDArray[np.bool_]:
    """Steps that go back, or are too long to be the rounding or the jitter of the times."""
    forward = steps[steps > 0]
    if not len(forward):
        return steps < 0
    # Coarse times step by a tick or by two, so a gap must stand well past the longest common step.
    longest = 1.5 * np.percentile(forward, 99, method="lower")
    usual = np.median(forward)
    # Where most steps agree within a tenth, the clock is fine enough to show two samples missing.
    if np.all(steps != 0) and np.mean(np.abs(forward - usual) < 0.1 * usual) > 0.8:
        longest = min(longest, 2.5 * usual)
    return (steps > longest) | (steps < 0)
