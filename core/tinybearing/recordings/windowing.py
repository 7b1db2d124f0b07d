"""Cuts a recording into windows at a view's rate, holding only a few seconds of it at a time."""

import logging
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import soxr
from numpy.typing import NDArray

from tinybearing.recordings.defects import CLIPPED_SHARE, clipped_count, has_flat_stretch
from tinybearing.recordings.limits import MAX_SECONDS
from tinybearing.recordings.recording import Gap, Recording, Samples
from tinybearing.window import Window, WindowFlags
from tinybearing_compiler.errors import InputError

if TYPE_CHECKING:
    from tinybearing.views.view import View

log = logging.getLogger(__name__)

_FULL_SCALE = 32767
# Beyond this a value is a logger's mark for "no reading", and would overflow the resampler.
_LARGEST_SAMPLE = 1e18
# The offset is the mean of this many first samples. It need only be near, as each window loses its own mean.
_OFFSET_SAMPLES = 1024


def windows(recording: Recording, view: "View", hop_samples: int | None = None) -> Iterator[Window]:
    """Windows back to back, or `hop_samples` apart.

    If a quarter of a window or more is left over, a last one is taken flush with the end. A recording
    shorter than a window gives one short window. What is wrong with the signal is logged at the end.
    """
    size = view.window_samples
    stream = _Stream(recording, view.sample_rate_hz)
    start = covered = 0
    for available in stream.fill():
        while start + size <= available:
            yield stream.window(start, start + size)
            stream.forget_before(start)
            start, covered = start + (hop_samples or size), start + size
    if stream.length < view.min_samples:
        raise InputError(
            f"{recording.name}: it is too short, at {stream.length / view.sample_rate_hz:.4g} s: "
            f"this model needs {view.min_samples / view.sample_rate_hz:.3g} s"
        )
    if not covered or stream.length - covered >= size // 4:
        yield stream.window(max(stream.length - size, 0), stream.length)
    for defect in stream.defects():
        log.warning("%s: %s", recording.name, defect)


def resampled(
    recording: Recording, sample_rate_hz: float, seconds: float | None = None
) -> NDArray[np.float32]:
    """The signal, or its first `seconds`, at another rate, less its offset, in g where its unit is known."""
    wanted = None if seconds is None else round(seconds * sample_rate_hz)
    stream = _Stream(recording, sample_rate_hz)
    parts = []
    for available in stream.fill():
        parts.append(stream.output)
        stream.forget_before(available)
        if wanted and available >= wanted:
            break
    return np.concatenate(parts)[:wanted] * np.float32(recording.g_per_unit or 1)


class _Stream:
    """The recent samples twice over: as recorded, to find defects in, and resampled."""

    def __init__(self, recording: Recording, output_rate_hz: float) -> None:
        self._recording = recording
        self._output_rate_hz = output_rate_hz
        self._raw_per_output = recording.sample_rate_hz / output_rate_hz
        self._raw: Samples = np.empty(0)
        self._raw_start = 0
        self.output: NDArray[np.float32] = np.empty(0, np.float32)
        self._output_start = 0
        self._offset: float | None = None
        self._gap_positions: list[int] = []
        self._seconds_lost = [0.0]
        self._defect_counts: dict[str, tuple[int, float]] = {}

    @property
    def length(self) -> int:
        return self._output_start + len(self.output)

    def fill(self) -> Iterator[int]:
        """Reads block after block, and yields how many resampled samples there have been."""
        rate_hz = self._recording.sample_rate_hz
        resampler = soxr.ResampleStream(rate_hz, self._output_rate_hz, 1)
        for block in self._recording.blocks():
            position = self._raw_start + len(self._raw)
            if position > MAX_SECONDS * rate_hz:
                raise InputError(
                    f"{self._recording.name}: it is over the limit of {MAX_SECONDS // 3600} hours"
                )
            if isinstance(block, Gap):
                self._count("gaps in the time column", 1, position)
                self._gap_positions.append(position)
                self._seconds_lost.append(self._seconds_lost[-1] + block.seconds)
            elif len(block):
                centred = self._take(block, position)
                yield self._extend(
                    centred if self._raw_per_output == 1 else resampler.resample_chunk(centred)
                )
        yield self._extend(resampler.resample_chunk(np.empty(0, np.float32), last=True))

    def forget_before(self, start: int) -> None:
        raw_start = min(int(start * self._raw_per_output), self._raw_start + len(self._raw))
        self._raw, self._raw_start = self._raw[raw_start - self._raw_start :], raw_start
        self.output, self._output_start = self.output[start - self._output_start :], start

    def window(self, start: int, stop: int) -> Window:
        raw_start, raw_stop = int(start * self._raw_per_output), int(stop * self._raw_per_output)
        flags = self._flags(raw_start, raw_stop) | self._recording.flags
        if self._recording.g_per_unit:
            flags |= WindowFlags.SCALE_IS_G
        signal = self.output[start - self._output_start : stop - self._output_start].astype(np.float64)
        signal -= signal.mean()
        step = np.abs(signal).max() / _FULL_SCALE or 1.0
        scale = float(np.float32(step * (self._recording.g_per_unit or 1)))
        start_s = start / self._output_rate_hz + self._seconds_lost_before(raw_start)
        return Window(np.rint(signal / step).astype(np.int16), scale, flags, start_s)

    def defects(self) -> list[str]:
        return [
            f"{what}: {count:,}, from {at_s:.3f} s on" for what, (count, at_s) in self._defect_counts.items()
        ]

    def _take(self, block: Samples, position: int) -> NDArray[np.float32]:
        """Keeps the raw block, and removes its offset, which would ring at both ends when resampled."""
        valid = np.abs(block) < _LARGEST_SAMPLE
        if self._offset is None and valid.any():
            self._offset = float(block[valid][:_OFFSET_SAMPLES].mean())
        if valid.all():
            centred = block - (self._offset or 0.0)
        else:
            self._count("missing or NaN samples", int(np.sum(~valid)), position + int(np.argmin(valid)))
            block = np.where(valid, block, np.nan)
            centred = np.nan_to_num(block - (self._offset or 0.0))
        self._raw = np.concatenate([self._raw, block])
        return centred.astype(np.float32)

    def _extend(self, output: NDArray[np.float32]) -> int:
        self.output = np.concatenate([self.output, output])
        return self.length

    def _flags(self, raw_start: int, raw_stop: int) -> WindowFlags:
        raw = self._raw[raw_start - self._raw_start : raw_stop - self._raw_start]
        gaps = bisect_left(self._gap_positions, raw_stop) - bisect_right(self._gap_positions, raw_start)
        if gaps or np.isnan(raw).any():
            return WindowFlags.GAP
        flags = WindowFlags.NONE
        if has_flat_stretch(raw, self._recording.sample_rate_hz):
            self._count("windows where the signal stands still", 1, raw_start)
            flags |= WindowFlags.FLAT
        clipped = clipped_count(raw)
        if clipped >= CLIPPED_SHARE * len(raw):
            self._count("windows with heavy clipping", 1, raw_start)
            flags |= WindowFlags.CLIPPED
        elif clipped:
            self._count("windows with light clipping, whose levels read low", 1, raw_start)
        return flags

    def _seconds_lost_before(self, position: int) -> float:
        return self._seconds_lost[bisect_right(self._gap_positions, position)]

    def _count(self, what: str, count: int, position: int) -> None:
        at_s = position / self._recording.sample_rate_hz + self._seconds_lost_before(position)
        so_far, first_s = self._defect_counts.get(what, (0, at_s))
        self._defect_counts[what] = so_far + count, first_s
