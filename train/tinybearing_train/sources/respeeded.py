"""Real recordings played faster or slower, so that a few rigs stand for many machines."""

import math
import zlib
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
from tinybearing_train.sources.recordings import DEFECTS, Cut, Recordings
from tinybearing_train.sources.source import Request

TYPED_SPEED_SPREAD = 0.005
# Playing faster draws on what lay above the view's band. This keeps as much of it as a recording has.
OVERSAMPLING = 2


class Respeeded(Recordings):
    """Each dataset gives the same number of windows of a label, however many recordings it has."""

    source: str = "respeeded"
    windows_per_dataset: dict[str, PositiveInt] = Field(min_length=1)
    fastest: float = Field(default=1.5, ge=1, le=OVERSAMPLING)
    slowest: float = Field(default=0.85, ge=0.5, le=1)

    def cuts(self, request: Request) -> Iterator[Cut]:
        entries = [entry for entry in self._entries(request) if entry.label in self.windows_per_dataset]
        peers = Counter((entry.dataset, entry.label) for entry in entries)
        for entry in entries:
            count = math.ceil(self.windows_per_dataset[entry.label] / peers[entry.dataset, entry.label])
            yield from self._played(entry, count, request)

    def _played(self, entry: Entry, count: int, request: Request) -> Iterator[Cut]:
        view = ENCODINGS[request.encoding].view
        label = self._label(entry, request.labels)
        signal = resampled(entry.read(), OVERSAMPLING * view.sample_rate_hz)
        fastest = min(self.fastest, len(signal) / (OVERSAMPLING * view.min_samples) - 1e-3)
        random = np.random.default_rng([request.seed, zlib.crc32(entry.path.name.encode())])
        for factor in np.exp(random.uniform(np.log(self.slowest), np.log(max(fastest, self.slowest)), count)):
            length = math.ceil(view.window_samples * OVERSAMPLING * factor)
            start = random.integers(max(1, len(signal) - length))
            played = recording_from_array(
                signal[start : start + length], OVERSAMPLING * view.sample_rate_hz * factor
            )
            window = next(windows(played, view))
            typed_rpm = entry.machine.rpm * factor * random.normal(1, TYPED_SPEED_SPREAD)
            if not window.flags & DEFECTS:
                yield Cut(replace(entry, machine=Machine.of(typed_rpm, entry.machine.orders)), window, label)
