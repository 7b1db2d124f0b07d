"""The arrays that a network learns from."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

# The class index of an example whose class is not known.
UNLABELLED = -1


@dataclass(frozen=True)
class Examples:
    """A view's features, count x height x width x channels, and each example's class index.

    `datasets` names the datasets that they came from, for a model's provenance.
    """

    features: NDArray[np.int8]
    labels: NDArray[np.int64]
    datasets: frozenset[str] = frozenset()

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def shape(self) -> tuple[int, int, int]:
        _, height, width, channels = self.features.shape
        return height, width, channels

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.features.tobytes() + self.labels.tobytes()).hexdigest()

    def take(self, indices: NDArray[np.integer] | NDArray[np.bool_]) -> "Examples":
        return Examples(self.features[indices], self.labels[indices], self.datasets)

    def subsample(self, count: int) -> "Examples":
        """At most `count` of them, evenly spaced."""
        return self.take(np.unique(np.linspace(0, len(self) - 1, count).astype(np.int64)))


def concatenate(parts: Sequence[Examples]) -> Examples:
    return Examples(
        np.concatenate([part.features for part in parts]),
        np.concatenate([part.labels for part in parts]),
        frozenset().union(*(part.datasets for part in parts)),
    )
