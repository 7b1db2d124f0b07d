"""The sources of examples that a recipe can name, and how several are mixed."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from tinybearing_train.examples import Examples, concatenate
from tinybearing_train.sources.recordings import RecordingSource
from tinybearing_train.sources.respeeded import RespeededSource
from tinybearing_train.sources.simulated import SimulatedSource
from tinybearing_train.sources.source import Source, SourceContext

DEFAULT_SOURCE = "recordings"

SOURCES: dict[str, type[Source]] = {
    "recordings": RecordingSource,
    "respeeded": RespeededSource,
    "simulated": SimulatedSource,
}


def load_examples(sources: Sequence[Source], context: SourceContext) -> Examples:
    """The sources with no `share` keep their size, and so set the size of the whole."""
    parts = [(source.examples(context), source.share) for source in sources]
    fixed_count = sum(len(part) for part, share in parts if share is None)
    total = fixed_count / (1 - sum(share or 0 for _, share in parts))
    rng = np.random.default_rng(context.seed)

    def resampled(part: Examples, share: float) -> Examples:
        return part.take(np.resize(rng.permutation(len(part)), round(share * total)))

    return concatenate([part if share is None else resampled(part, share) for part, share in parts])


def sources_overlap(first: Sequence[Source], second: Sequence[Source], context: SourceContext) -> bool:
    """Whether any stretch of a real signal is read by both sides, which makes a test leak."""
    first_stretches = [source.stretches(context) for source in first]
    second_stretches = [source.stretches(context) for source in second]
    return any(
        _intervals_overlap(one[signal], another[signal])
        for one, another in product(first_stretches, second_stretches)
        for signal in one.keys() & another.keys()
    )


def _intervals_overlap(first: tuple[float, float], second: tuple[float, float]) -> bool:
    return max(first[0], second[0]) < min(first[1], second[1])
