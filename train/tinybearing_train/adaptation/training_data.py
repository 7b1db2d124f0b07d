"""The examples that both ways of adapting train on, and the candidate that each gives back."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tinybearing.decision.verdict import HEALTHY
from tinybearing.views.view import View
from tinybearing_train.adaptation.clips import Clip
from tinybearing_train.adaptation.synthesis import (
    AugmentationRanges,
    Resynthesiser,
    Segment,
    measure_speed_ratio,
    with_seeded_fault,
)
from tinybearing_train.examples import UNLABELLED, Examples
from tinybearing_train.inference import predict
from tinybearing_train.networks.network import Network
from tinybearing_train.stage import Stage

# The least softmax probability at which a prediction on unlabelled signal is trained on as its label.
PSEUDO_LABEL_CONFIDENCE = 0.9


@dataclass(frozen=True)
class CandidateNetwork:
    """A trained float network, with all that its model file needs. `stage` is the one that built it."""

    network: Network
    stage: Stage
    view: View
    labels: tuple[str, ...]
    calibration: Examples


class ExampleGenerator:
    """Draws augmented examples of one view. Each clip of a label is drawn in proportion to its length."""

    def __init__(self, clips: Sequence[Clip], view: View, labels: Sequence[str], seed: int) -> None:
        self._synthesisers = [Resynthesiser(clip) for clip in clips]
        self._view, self._labels = view, labels
        self._rng = np.random.default_rng(seed)

    def augmented(self, label: str, count: int, ranges: AugmentationRanges) -> Examples:
        """Up to `count` examples of the clips with this label."""
        return self._examples(
            (synthesiser.draw(self._view, ranges, self._rng), label)
            for synthesiser in self._choose(label, count)
        )

    def seeded_faults(
        self,
        faults_and_labels: Sequence[tuple[str, str]],
        levels_db: tuple[float, float],
        ranges: AugmentationRanges,
    ) -> Examples:
        """For each pair, healthy signal with that simulated fault added, as an example of that label."""
        synthesisers = self._choose(HEALTHY, len(faults_and_labels))
        speed_ratios = {
            synthesiser: measure_speed_ratio(synthesiser.clip) for synthesiser in set(synthesisers)
        }

        def segments() -> Iterator[tuple[Segment, str]]:
            for synthesiser, (fault, label) in zip(synthesisers, faults_and_labels, strict=True):
                healthy = synthesiser.draw(self._view, ranges, self._rng)
                level_db = self._rng.uniform(*levels_db)
                yield with_seeded_fault(healthy, speed_ratios[synthesiser], fault, level_db, self._rng), label

        return self._examples(segments())

    def _choose(self, label: str, count: int) -> list[Resynthesiser]:
        choices = [synthesiser for synthesiser in self._synthesisers if synthesiser.clip.label == label]
        lengths = np.array([len(synthesiser.clip.signal) for synthesiser in choices])
        return [choices[index] for index in self._rng.choice(len(choices), count, p=lengths / lengths.sum())]

    def _examples(self, segments: Iterable[tuple[Segment, str]]) -> Examples:
        """Leaves out those at a speed where the view cannot resolve the fault frequencies."""
        encoded = [(segment.features(self._view)[0], label) for segment, label in segments]
        resolved = [(features.values, label) for features, label in encoded if features.signs.resolved]
        return Examples(
            np.array([values for values, _ in resolved], np.int8).reshape(-1, *self._view.shape),
            np.array([self._labels.index(label) if label else UNLABELLED for _, label in resolved], np.int64),
        )


def pseudo_label(network: Network, unlabelled: Examples) -> tuple[Examples, NDArray[np.bool_]]:
    """The examples with the network's predictions as labels, and which of those are confident."""
    confidence, predicted = predict(network, unlabelled.features).logits.softmax(dim=1).max(dim=1)
    return Examples(unlabelled.features, predicted.numpy()), confidence.numpy() >= PSEUDO_LABEL_CONFIDENCE
