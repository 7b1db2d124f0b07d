"""Verdicts against labels. Only the right name counts: `unknown` or `no-verdict` is a miss."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from tinybearing.decision.verdict import HEALTHY, UNJUDGED


@dataclass(frozen=True)
class Scores:
    """A figure is None where no row bears on it. `confusion` is label, then verdict, then count."""

    recordings: int
    balanced_accuracy: float | None
    balanced_accuracy_without_ball: float | None
    false_alarm_rate: float | None
    recall: dict[str, float]
    confusion: dict[str, dict[str, int]]


def score(labels_and_verdicts: Sequence[tuple[str, str]]) -> Scores:
    """Rows labelled `stopped` and the like are no condition of a bearing, so only the confusion has them."""
    confusion: dict[str, dict[str, int]] = {}
    for (label, verdict), count in sorted(Counter(labels_and_verdicts).items()):
        confusion.setdefault(label, {})[verdict] = count
    recall = {
        label: row.get(label, 0) / sum(row.values())
        for label, row in confusion.items()
        if label not in UNJUDGED
    }
    return Scores(
        recordings=len(labels_and_verdicts),
        balanced_accuracy=mean_of_known(recall.values()),
        balanced_accuracy_without_ball=mean_of_known(recall[label] for label in recall if label != "ball"),
        false_alarm_rate=1 - recall[HEALTHY] if HEALTHY in recall else None,
        recall=recall,
        confusion=confusion,
    )


def mean_of_known(figures: Iterable[float | None]) -> float | None:
    known = [figure for figure in figures if figure is not None]
    return fmean(known) if known else None
