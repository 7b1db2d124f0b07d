"""What one method gave on one case with one seed. Results are kept on disk, so a study resumes."""

import io
from dataclasses import dataclass, field, fields
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tinybearing.atomic_write import atomic_write


def _nothing() -> np.ndarray:
    return np.empty(0, np.uint8)


@dataclass(frozen=True)
class Result:
    """`confusions` is tests x true class x named class. The curves and the embedding are of the first test.

    `model` holds the bytes of the int8 file, where the study deploys; the confusions are then that file's.
    """

    confusions: NDArray[np.int64]
    loss_curve: np.ndarray = field(default_factory=_nothing)
    accuracy_curve: np.ndarray = field(default_factory=_nothing)
    embedding: np.ndarray = field(default_factory=_nothing)
    embedding_labels: np.ndarray = field(default_factory=_nothing)
    model: NDArray[np.uint8] = field(default_factory=_nothing)

    def accuracy(self, test: int) -> float:
        """Balanced over the classes that the test holds."""
        confusion = self.confusions[test]
        present = confusion.sum(axis=1) > 0
        return float(np.mean(confusion.diagonal()[present] / confusion.sum(axis=1)[present]))

    def save(self, path: Path) -> None:
        content = io.BytesIO()
        np.savez(content, **{part.name: getattr(self, part.name) for part in fields(self)})
        atomic_write(path, content.getvalue())

    @classmethod
    def load(cls, path: Path) -> "Result":
        with np.load(path, allow_pickle=False) as stored:
            return cls(**stored)
