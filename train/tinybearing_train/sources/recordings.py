"""Examples cut from the recordings of a manifest."""

import zlib
from collections.abc import Hashable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import AfterValidator, Field, NonNegativeInt
from tqdm import tqdm

from tinybearing.datasets.manifest import Entry
from tinybearing.recordings import windows
from tinybearing.views.view import View
from tinybearing.window import Window, WindowFlags
from tinybearing_compiler.errors import InputError
from tinybearing_train.encodings import ENCODINGS
from tinybearing_train.examples import UNLABELLED, Examples
from tinybearing_train.feature_cache import cached_encoder
from tinybearing_train.noise import with_noise
from tinybearing_train.sources.source import Request, Source

DEFECTS = WindowFlags.GAP | WindowFlags.FLAT | WindowFlags.CLIPPED


def _rising(span: tuple[float, float]) -> tuple[float, float]:
    if not 0 <= span[0] < span[1] <= 1:
        raise ValueError("it must be [from, to], with 0 <= from < to <= 1")
    return span


Span = Annotated[tuple[float, float], AfterValidator(_rising)]
# Column headings, and the patterns such as "cwru_DE_*" of which a cell must match one.
Columns = dict[str, tuple[str, ...]]


class Cut(NamedTuple):
    entry: Entry
    window: Window
    label: int


class Recordings(Source):
    source: str = "recordings"
    where: Columns = Field(default_factory=dict)
    without: Columns = Field(default_factory=dict)
    # The column that names the class, or "" to read no labels at all.
    label_column: str = "label"
    # Left out, windows lie back to back.
    hop_s: float | None = Field(default=None, ge=0.002, le=3600)
    # The part of each recording's time, and of its windows once shuffled. Only `stretch` splits
    # without a leak: `portion` is the papers' way, and puts overlapping windows on both sides.
    stretch: Span = (0.0, 1.0)
    portion: Span = (0.0, 1.0)
    # At most this many windows of a class.
    per_class: dict[str, NonNegativeInt] = Field(default_factory=dict)
    # White noise is added to each window, at a ratio drawn from these.
    snr_db: tuple[Annotated[float, Field(ge=-40, le=100)], ...] = ()

    def examples(self, request: Request) -> Examples:
        features, labels, datasets = [], [], set()
        with cached_encoder(request.encoding) as encode:
            for cut in tqdm(self.cuts(request), "features", unit="window", disable=not request.show_progress):
                if (values := encode(cut.window, cut.entry.machine)) is not None:
                    features.append(values)
                    labels.append(cut.label)
                    datasets.add(cut.entry.dataset)
        if not features:
            raise InputError(f"no usable window lies in the recordings of {self._description()}")
        return Examples(np.stack(features), np.array(labels, np.int64), frozenset(datasets))

    def stretches(self, request: Request) -> Mapping[Hashable, tuple[float, float]]:
        return {(entry.path, entry.options.channel): self.stretch for entry in self._entries(request)}

    def cuts(self, request: Request) -> Iterator[Cut]:
        cuts = (cut for entry in self._entries(request) for cut in self._cut(entry, request))
        return self._thinned(list(cuts), request) if self.per_class else cuts

    def _entries(self, request: Request) -> list[Entry]:
        if not request.manifest:
            raise InputError("this needs real recordings: pass --data MANIFEST")
        headings = _cells(request.manifest[0])
        for heading in (*self.where, *self.without, self.label_column or "label"):
            if heading not in headings:
                raise InputError(f"the manifest has no column {heading!r}: it has {', '.join(headings)}")
        entries = [
            entry
            for entry in request.manifest
            if all(_matches(entry, self.where))
            and not any(_matches(entry, self.without))
            and (not self.label_column or _cells(entry)[self.label_column])
        ]
        if not entries:
            raise InputError(f"the manifest has no recordings of {self._description()}")
        return entries

    def _cut(self, entry: Entry, request: Request) -> Iterator[Cut]:
        view = ENCODINGS[request.encoding].view
        if view.needs_machine and not entry.machine.configured:
            raise InputError(f"{entry.path}: the {view.name} view needs its rpm and bearing in the manifest")
        label = self._label(entry, request.labels)
        found = self._in_stretch(entry, view)
        name_seed = zlib.crc32(entry.path.name.encode())
        order = np.random.default_rng([request.seed, name_seed]).permutation(len(found))
        first, last = (round(fraction * len(found)) for fraction in self.portion)
        for window in (found[index] for index in sorted(order[first:last])):
            yield Cut(entry, with_noise(window, self.snr_db) if self.snr_db else window, label)

    def _in_stretch(self, entry: Entry, view: View) -> list[Window]:
        hop_samples = round(self.hop_s * view.sample_rate_hz) if self.hop_s else None
        found = list(windows(entry.read(), view, hop_samples))
        length_s = len(found[0].samples) / view.sample_rate_hz
        from_s, to_s = (fraction * (found[-1].start_s + length_s) for fraction in self.stretch)
        return [
            window
            for window in found
            if from_s <= window.start_s and window.start_s + length_s <= to_s and not window.flags & DEFECTS
        ]

    def _label(self, entry: Entry, labels: Sequence[str]) -> int:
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

    def _thinned(self, cuts: list[Cut], request: Request) -> Iterator[Cut]:
        if unknown := set(self.per_class) - set(request.labels):
            raise InputError(f"per_class names {', '.join(sorted(unknown))}, which the labels lack")
        room = {request.labels.index(name): count for name, count in self.per_class.items()}
        for index in np.random.default_rng(request.seed).permutation(len(cuts)):
            cut = cuts[index]
            room[cut.label] = room.get(cut.label, len(cuts)) - 1
            if room[cut.label] >= 0:
                yield cut

    def _description(self) -> str:
        wanted = [f"{heading} {' or '.join(patterns)}" for heading, patterns in self.where.items()]
        return ", ".join(wanted) or "this recipe"


def _cells(entry: Entry) -> Mapping[str, str]:
    return {**entry.columns, "label": entry.label, "dataset": entry.dataset, "specimen": entry.specimen}


def _matches(entry: Entry, columns: Columns) -> Iterator[bool]:
    cells = _cells(entry)
    for heading, patterns in columns.items():
        yield any(fnmatchcase(cells[heading].casefold(), pattern.casefold()) for pattern in patterns)
