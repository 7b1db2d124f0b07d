"""Examples cut from the recordings of a manifest."""

import zlib
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import chain
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import AfterValidator, Field, NonNegativeInt
from tqdm import tqdm

from tinybearing.datasets.manifest import Entry
from tinybearing.recordings import Recording, windows
from tinybearing.views.view import View
from tinybearing.window import Window, WindowFlags
from tinybearing_compiler.errors import InputError
from tinybearing_train.encodings import ENCODINGS
from tinybearing_train.examples import UNLABELLED, Examples
from tinybearing_train.feature_cache import cached_encoder
from tinybearing_train.sources.source import Source, SourceContext

# A window with any of these flags shows a failure of the recording, not the bearing, so none is used.
UNUSABLE = WindowFlags.GAP | WindowFlags.FLAT | WindowFlags.CLIPPED


def _check_range(fractions: tuple[float, float]) -> tuple[float, float]:
    if not 0 <= fractions[0] < fractions[1] <= 1:
        raise ValueError("it must be [from, to], with 0 <= from < to <= 1")
    return fractions


FractionRange = Annotated[tuple[float, float], AfterValidator(_check_range)]
# Column headings, and the patterns such as "cwru_DE_*" of which a cell must match one.
ColumnPatterns = dict[str, tuple[str, ...]]


class LabelledWindow(NamedTuple):
    """A window, the manifest's row that it came from, and its class index."""

    entry: Entry
    window: Window
    label: int


class RecordingSource(Source):
    source: str = "recordings"
    # A row of the manifest is used if it matches every column of `where`, and none of `without`.
    where: ColumnPatterns = Field(default_factory=dict)
    without: ColumnPatterns = Field(default_factory=dict)
    # The column that names the class, or "" to read no labels at all.
    label_column: str = "label"
    # The time from one window's start to the next. Left out, windows lie back to back.
    hop_s: float | None = Field(default=None, ge=0.002, le=3600)
    # The part of each recording's time to use. A split by `stretch` does not leak.
    stretch: FractionRange = (0.0, 1.0)
    # The part of each recording's shuffled windows to use. This is the papers' split, and it leaks, since
    # overlapping windows land on both sides.
    portion: FractionRange = (0.0, 1.0)
    # At most this many windows of a class.
    per_class: dict[str, NonNegativeInt] = Field(default_factory=dict)
    # White noise is added to each window, at a signal-to-noise ratio drawn from these.
    snr_db: tuple[Annotated[float, Field(ge=-40, le=100)], ...] = ()

    def examples(self, context: SourceContext) -> Examples:
        features, labels, datasets = [], [], set()
        with cached_encoder(context.encoding) as encode:
            selected = self.labelled_windows(context)
            for entry, window, label in tqdm(
                selected, "features", unit="window", disable=not context.show_progress
            ):
                if (values := encode(window, entry.machine)) is not None:
                    features.append(values)
                    labels.append(label)
                    datasets.add(entry.dataset)
        if not features:
            raise InputError(f"no usable window lies in the recordings of {self._description()}")
        return Examples(np.stack(features), np.array(labels, np.int64), frozenset(datasets))

    def stretches(self, context: SourceContext) -> Mapping[Hashable, tuple[float, float]]:
        return {(entry.path, entry.options.channel): self.stretch for entry in self._entries(context)}

    def labelled_windows(self, context: SourceContext) -> Iterator[LabelledWindow]:
        selected = chain.from_iterable(self._windows_of(entry, context) for entry in self._entries(context))
        return self._limit_per_class(list(selected), context) if self.per_class else selected

    def _entries(self, context: SourceContext) -> list[Entry]:
        if not context.manifest:
            raise InputError("this needs real recordings: list them with `manifest`")
        headings = _cells(context.manifest[0])
        for heading in (*self.where, *self.without, self.label_column or "label"):
            if heading not in headings:
                raise InputError(f"the manifest has no column {heading!r}: it has {', '.join(headings)}")
        entries = [
            entry
            for entry in context.manifest
            if all(_matches(entry, self.where))
            and not any(_matches(entry, self.without))
            and (not self.label_column or _cells(entry)[self.label_column])
        ]
        if not entries:
            raise InputError(f"the manifest has no recordings of {self._description()}")
        return entries

    def _windows_of(self, entry: Entry, context: SourceContext) -> Iterator[LabelledWindow]:
        view = ENCODINGS[context.encoding].view
        entry, recording = read_entry(entry)
        if missing := view.missing_from(entry.machine):
            raise InputError(f"{entry.path}: the {view.name} view needs its {missing} in the manifest")
        label = self._class_index(entry, context.labels)
        found = self._windows_in_stretch(recording, view)
        order = recording_rng(entry, context.seed).permutation(len(found))
        first, last = (round(fraction * len(found)) for fraction in self.portion)
        for window in (found[index] for index in sorted(order[first:last])):
            yield LabelledWindow(entry, with_noise(window, self.snr_db) if self.snr_db else window, label)

    def _windows_in_stretch(self, recording: Recording, view: View) -> list[Window]:
        hop_samples = round(self.hop_s * view.sample_rate_hz) if self.hop_s else None
        found = list(windows(recording, view, hop_samples))
        length_s = len(found[0].samples) / view.sample_rate_hz
        from_s, to_s = (fraction * (found[-1].start_s + length_s) for fraction in self.stretch)
        return [
            window
            for window in found
            if from_s <= window.start_s and window.start_s + length_s <= to_s and not window.flags & UNUSABLE
        ]

    def _class_index(self, entry: Entry, labels: Sequence[str]) -> int:
        if not self.label_column:
            return UNLABELLED
        name = _cells(entry)[self.label_column]
        known = [label.casefold() for label in labels]
        if name.casefold() not in known:
            raise InputError(
                f"{entry.path} is labelled {name!r}: add that to the recipe's labels, "
                f'or leave it out with without = {{ {self.label_column} = ["{name}"] }}'
            )
        return known.index(name.casefold())

    def _limit_per_class(
        self, selected: list[LabelledWindow], context: SourceContext
    ) -> Iterator[LabelledWindow]:
        if unknown := set(self.per_class) - set(context.labels):
            raise InputError(f"per_class names {', '.join(sorted(unknown))}, which the labels lack")
        remaining = {context.labels.index(name): count for name, count in self.per_class.items()}
        for index in np.random.default_rng(context.seed).permutation(len(selected)):
            label = selected[index].label
            remaining[label] = remaining.get(label, len(selected)) - 1
            if remaining[label] >= 0:
                yield selected[index]

    def _description(self) -> str:
        wanted = [f"{heading} {' or '.join(patterns)}" for heading, patterns in self.where.items()]
        return ", ".join(wanted) or "this recipe"


def read_entry(entry: Entry) -> tuple[Entry, Recording]:
    """The row's recording, and the row with any speed or bearing that only its file states."""
    recording = entry.read()
    return replace(entry, machine=recording.machine), recording


def recording_rng(entry: Entry, seed: int) -> np.random.Generator:
    """Seeded by the file's name, so that its draws do not depend on which other recordings are selected."""
    return np.random.default_rng([seed, zlib.crc32(entry.path.name.encode())])


def with_noise(window: Window, snr_choices_db: Sequence[float]) -> Window:
    """Adds white noise. The window's own samples seed it, so that the noisy features can be cached."""
    rng = np.random.default_rng(zlib.crc32(window.samples.tobytes()))
    signal = window.samples.astype(np.float64)
    noisy = signal + rng.normal(0, signal.std() * 10 ** (-rng.choice(snr_choices_db) / 20), len(signal))
    attenuation = max(np.abs(noisy).max() / np.iinfo(np.int16).max, 1.0)
    samples = np.rint(noisy / attenuation).astype(np.int16)
    return replace(window, samples=samples, scale=float(np.float32(window.scale * attenuation)))


def _cells(entry: Entry) -> Mapping[str, str]:
    return {**entry.columns, "label": entry.label, "dataset": entry.dataset, "specimen": entry.specimen}


def _matches(entry: Entry, columns: ColumnPatterns) -> Iterator[bool]:
    cells = _cells(entry)
    for heading, patterns in columns.items():
        yield any(fnmatchcase(cells.get(heading, "").casefold(), pattern.casefold()) for pattern in patterns)
