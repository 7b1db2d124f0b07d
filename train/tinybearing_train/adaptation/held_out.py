"""Scores int8 models on the stretches that nothing learned from, and says when one is worse."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from statistics import fmean

import numpy as np

from tinybearing.decision.verdict import HEALTHY
from tinybearing.model import Model
from tinybearing.simulator import LABELS
from tinybearing.views.orders import ORDERS
from tinybearing.views.view import Features
from tinybearing_compiler.graph import reference
from tinybearing_train.adaptation.clips import Clip, evenly
from tinybearing_train.adaptation.lessons import features_of, speed_error
from tinybearing_train.adaptation.variations import Sample, cut, fault_mix, seeded

MAX_STRETCHES_PER_LABEL = 60
SEEDED_STRETCHES = 200
SEEDED_DB = (0.0, 20.0)


@dataclass(frozen=True)
class Scores:
    """`missed` is the share of each fault's stretches that was called healthy.

    `seeded` says of each seeded stretch whether it is called healthy without its defect, and with it.
    """

    recall: dict[str, float]
    missed: dict[str, float]
    seeded: list[tuple[bool, bool]]

    @property
    def balanced_accuracy(self) -> float:
        return fmean(self.recall.values())

    @property
    def seeded_found(self) -> float:
        """A model that never says healthy finds nothing."""
        return fmean(without and not with_defect for without, with_defect in self.seeded)


class HeldOut:
    """Each stretch lasts up to 1.6 s, whatever the view, and gets the mean of its windows' logits."""

    def __init__(self, clips: Sequence[Clip], seed: int) -> None:
        stretches: dict[str, list[tuple[Clip, Sample]]] = {}
        for clip in clips:
            stretches.setdefault(clip.label, []).extend(
                (clip, sample) for sample in cut(clip, ORDERS, MAX_STRETCHES_PER_LABEL)
            )
        stretches = {label: evenly(found, MAX_STRETCHES_PER_LABEL) for label, found in stretches.items()}
        self._real = {label: [sample for _, sample in found] for label, found in stretches.items()}

        rng = np.random.default_rng([seed, 1])
        errors = {clip: speed_error(clip) for clip in clips if clip.label == HEALTHY}
        self._seeded = [
            (sample, seeded(sample, errors[clip], fault, rng.uniform(*SEEDED_DB), rng))
            for fault, (clip, sample) in zip(fault_mix(SEEDED_STRETCHES, LABELS), cycle(stretches[HEALTHY]))
        ]
        self._features: dict[tuple[str, Sample], list[Features]] = {}

    def score(self, model: Model) -> Scores:
        said = {sample: self._answer(model, sample) for samples in self._real.values() for sample in samples}

        def share(label: str, answer: str) -> float:
            return fmean(said[sample] == answer for sample in self._real[label])

        return Scores(
            recall={label: share(label, label) for label in self._real},
            missed={label: share(label, HEALTHY) for label in self._real if label != HEALTHY},
            seeded=[
                (said[sound] == HEALTHY, self._answer(model, damaged) == HEALTHY)
                for sound, damaged in self._seeded
            ],
        )

    def _answer(self, model: Model, sample: Sample) -> str:
        key = model.view.name, sample
        if key not in self._features:
            self._features[key] = features_of(sample, model.view)
        logits = np.mean(
            [reference.run(model.graph, one.values).ravel() for one in self._features[key]], axis=0
        )
        return model.info.labels[logits.argmax()]


def shortfall(before: Scores, after: Scores, knew_faults: bool) -> str | None:
    """Why `after` may not replace `before`, which has faults to lose only if it knew any machine's."""
    if after.balanced_accuracy < before.balanced_accuracy:
        return "it is less accurate"
    if not knew_faults:
        return None
    # A model that raises false alarms also "finds" that share of faults by chance.
    false_alarms = 1 - before.recall[HEALTHY]
    for label, missed in after.missed.items():
        if missed > before.missed[label] + false_alarms:
            return f"it calls more of the {label} stretches healthy"
    fair = [index for index, (quiet_without, _) in enumerate(before.seeded) if quiet_without]
    missed_before, missed_after = (
        sum(scores.seeded[index][1] for index in fair) for scores in (before, after)
    )
    if missed_after > missed_before or after.seeded_found < before.seeded_found:
        return "it finds fewer of the seeded faults"
    return None
