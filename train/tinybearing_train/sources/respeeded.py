"""Speed perturbation: real recordings resampled faster or slower, so that a few rigs stand for many."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from pydantic import Field, PositiveInt

from tinybearing.datasets.manifest import Entry
from tinybearing.machine import Machine
from tinybearing.recordings import recording_from_array, windows
from tinybearing.recordings.windowing import resampled
from tinybearing_train.encodings import ENCODINGS
from tinybearing_train.sources.recordings import (
    UNUSABLE,
    LabelledWindow,
    RecordingSource,
    read_entry,
    recording_rng,
)
from tinybearing_train.sources.source import SourceContext

# The relative error in the speed that a user types, as a standard deviation: a chosen round figure.
SPEED_ERROR_STD = 0.005
# Slowing a recording brings frequencies from above the view's band into it. To keep those, it is read at
# this many times the view's sample rate, which is enough for half speed.
OVERSAMPLING = 2


class RespeededSource(RecordingSource):
    """Each dataset gives the same number of windows of a label, however many recordings it has."""

    source: str = "respeeded"
    windows_per_dataset: dict[str, PositiveInt] = Field(min_length=1)
    # The speed factor is drawn log-uniformly between these two, whose defaults are chosen round figures.
    fastest: float = Field(default=1.5, ge=1, le=OVERSAMPLING)
    slowest: float = Field(default=0.85, ge=0.5, le=1)

    def labelled_windows(self, context: SourceContext) -> Iterator[LabelledWindow]:
        entries = [entry for entry in self._entries(context) if entry.label in self.windows_per_dataset]
        recording_counts = Counter((entry.dataset, entry.label) for entry in entries)
        for entry in entries:
            count = math.ceil(
                self.windows_per_dataset[entry.label] / recording_counts[entry.dataset, entry.label]
            )
            yield from self._respeeded_windows(entry, count, context)

    def _respeeded_windows(
        self, entry: Entry, count: int, context: SourceContext
    ) -> Iterator[LabelledWindow]:
        view = ENCODINGS[context.encoding].view
        label = self._class_index(entry, context.labels)
        entry, recording = read_entry(entry)
        signal = resampled(recording, OVERSAMPLING * view.sample_rate_hz)
        # A short recording must still fill the view's shortest window when sped up, even after rounding.
        fastest = min(self.fastest, len(signal) / (OVERSAMPLING * view.min_samples) - 1e-3)
        rng = recording_rng(entry, context.seed)
        for factor in np.exp(rng.uniform(np.log(self.slowest), np.log(max(fastest, self.slowest)), count)):
            length = math.ceil(view.window_samples * OVERSAMPLING * factor)
            start = rng.integers(max(1, len(signal) - length))
            respeeded = recording_from_array(
                signal[start : start + length], OVERSAMPLING * view.sample_rate_hz * factor
            )
            window = next(windows(respeeded, view))
            typed_rpm = entry.machine.rpm * factor * rng.normal(1, SPEED_ERROR_STD)
            if not window.flags & UNUSABLE:
                yield LabelledWindow(
                    replace(entry, machine=Machine.of(typed_rpm, entry.machine.orders)), window, label
                )
