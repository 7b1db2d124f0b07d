"""Speed perturbation: real recordings resampled faster or slower, so that a few rigs stand for many."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, Self

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from tinybearing.datasets.manifest import Entry
from tinybearing.decision.verdict import UNKNOWN
from tinybearing.machine import Machine
from tinybearing.recordings import recording_from_array, windows
from tinybearing.recordings.windowing import resampled
from tinybearing.simulator.survey import described_loosely, described_wrongly
from tinybearing_compiler.errors import InputError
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
    # `loosely` gives no bearing, or only its size. `wrongly` gives another speed or bearing, so that a race
    # fault becomes an example of `unknown`.
    described: Literal["rightly", "loosely", "wrongly"] = "rightly"

    @model_validator(mode="after")
    def _check_wrongly_described(self) -> Self:
        if self.described == "wrongly" and not set(self.windows_per_dataset) <= {"inner", "outer", "ball"}:
            raise ValueError("only inner, outer and ball faults can be described wrongly")
        return self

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
        label = self._class_index(
            replace(entry, label=UNKNOWN) if self.described == "wrongly" else entry, context.labels
        )
        entry, recording = read_entry(entry)
        if self.described != "rightly" and not entry.machine.configured:
            raise InputError(f"{entry.path}: to be described {self.described}, it needs its rpm and orders")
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
            machine = Machine.of(typed_rpm, entry.machine.orders)
            if self.described == "loosely":
                machine = described_loosely(rng, machine)
            elif self.described == "wrongly":
                machine = described_wrongly(rng, machine, entry.label)
            if not window.flags & UNUSABLE:
                yield LabelledWindow(replace(entry, machine=machine), window, label)
