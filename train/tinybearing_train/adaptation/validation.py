"""Scores int8 models on the held-out clips, and says when a candidate is worse than the base model."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from statistics import fmean
from typing import NamedTuple

import numpy as np

from tinybearing.decision.verdict import HEALTHY
from tinybearing.model import Model
from tinybearing.simulator import LABELS
from tinybearing.views.combs import COMBS
from tinybearing.views.view import Features
from tinybearing_compiler.graph import reference
from tinybearing_train.adaptation.clips import Clip, evenly_spaced
from tinybearing_train.adaptation.synthesis import (
    Segment,
    faults_to_seed,
    measure_speed_ratio,
    recorded_segments,
    with_seeded_fault,
)

# These two bound the time that scoring a model takes.
MAX_SEGMENTS_PER_LABEL = 60
SEEDED_FAULT_COUNT = 200
# Each seeded fault's level over the noise floor is drawn from this range, from faint to plain.
SEEDED_LEVELS_DB = (0.0, 20.0)


class SeededFaultTest(NamedTuple):
    """Whether a model calls one segment healthy as it was recorded, and with a fault seeded in."""

    healthy_as_recorded: bool
    healthy_with_fault: bool


@dataclass(frozen=True)
class ValidationMetrics:
    """`miss_rate` is the fraction of each fault's segments that the model calls healthy."""

    recall: dict[str, float]
    miss_rate: dict[str, float]
    seeded_tests: list[SeededFaultTest]

    @property
    def balanced_accuracy(self) -> float:
        return fmean(self.recall.values())

    @property
    def seeded_detection_rate(self) -> float:
        """A fault counts only if its segment is healthy without it, so false alarms detect nothing."""
        return fmean(test.healthy_as_recorded and not test.healthy_with_fault for test in self.seeded_tests)


class ValidationSet:
    """Segments as long as the default model's window, 1.6 s, so that models of any view meet the same signal.

    A model's prediction for a segment is the largest of its logits, averaged over the segment's windows.
    """

    def __init__(self, clips: Sequence[Clip], seed: int) -> None:
        by_label: dict[str, list[tuple[Clip, Segment]]] = {}
        for clip in clips:
            by_label.setdefault(clip.label, []).extend(
                (clip, segment) for segment in recorded_segments(clip, COMBS, MAX_SEGMENTS_PER_LABEL)
            )
        by_label = {label: evenly_spaced(pairs, MAX_SEGMENTS_PER_LABEL) for label, pairs in by_label.items()}
        self._recorded = {label: [segment for _, segment in pairs] for label, pairs in by_label.items()}

        # The training examples are drawn from `seed` alone, so this is another random stream.
        rng = np.random.default_rng([seed, 1])
        speed_ratios = {clip: measure_speed_ratio(clip) for clip in clips if clip.label == HEALTHY}
        self._seeded_pairs = [
            (
                segment,
                with_seeded_fault(segment, speed_ratios[clip], fault, rng.uniform(*SEEDED_LEVELS_DB), rng),
            )
            for fault, (clip, segment) in zip(
                faults_to_seed(SEEDED_FAULT_COUNT, LABELS), cycle(by_label[HEALTHY])
            )
        ]
        self._feature_cache: dict[tuple[str, Segment], list[Features]] = {}

    def score(self, model: Model) -> ValidationMetrics:
        predicted = {
            segment: self._predict(model, segment)
            for segments in self._recorded.values()
            for segment in segments
        }

        def fraction(label: str, predicted_as: str) -> float:
            return fmean(predicted[segment] == predicted_as for segment in self._recorded[label])

        return ValidationMetrics(
            recall={label: fraction(label, predicted_as=label) for label in self._recorded},
            miss_rate={
                label: fraction(label, predicted_as=HEALTHY) for label in self._recorded if label != HEALTHY
            },
            seeded_tests=[
                SeededFaultTest(predicted[recorded] == HEALTHY, self._predict(model, seeded) == HEALTHY)
                for recorded, seeded in self._seeded_pairs
            ],
        )

    def _predict(self, model: Model, segment: Segment) -> str:
        key = model.view.name, segment
        if key not in self._feature_cache:
            self._feature_cache[key] = segment.features(model.view)
        logits = [
            reference.run(model.graph, features.values).ravel() for features in self._feature_cache[key]
        ]
        return model.info.labels[np.mean(logits, axis=0).argmax()]


def rejection_reason(
    base: ValidationMetrics, candidate: ValidationMetrics, base_generalises: bool
) -> str | None:
    """Why the candidate may not replace the base model, or None if it may.

    It must be as accurate. If the base model detects faults on any machine, as a model of fault orders does,
    the candidate must also miss no more of them.
    """
    if candidate.balanced_accuracy < base.balanced_accuracy:
        return "it is less accurate"
    if not base_generalises:
        return None
    # A model that raises false alarms also flags that fraction of faults by chance, and gets no credit.
    base_false_alarm_rate = 1 - base.recall[HEALTHY]
    for label, miss_rate in candidate.miss_rate.items():
        if miss_rate > base.miss_rate[label] + base_false_alarm_rate:
            return f"it calls more of the {label} stretches healthy"
    # For the same reason, misses are counted only on the segments where the base raised no false alarm.
    counted = [index for index, test in enumerate(base.seeded_tests) if test.healthy_as_recorded]
    base_misses, candidate_misses = (
        sum(metrics.seeded_tests[index].healthy_with_fault for index in counted)
        for metrics in (base, candidate)
    )
    if candidate_misses > base_misses or candidate.seeded_detection_rate < base.seeded_detection_rate:
        return "it finds fewer of the seeded faults"
    return None
