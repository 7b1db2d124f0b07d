"""Scores a model on a manifest, one verdict for each recording, beside classical envelope analysis."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from statistics import fmean
from typing import Any

from rich.console import Console
from rich.progress import track

from tinybearing.analysis.classical import classical_verdict
from tinybearing.analysis.diagnosis import judge_recording
from tinybearing.datasets.manifest import Entry
from tinybearing.decision.verdict import HEALTHY, STOPPED, UNJUDGED
from tinybearing.model import Model
from tinybearing_compiler.errors import InputError, JobError

log = logging.getLogger(__name__)

# A process takes about as long to start as this many rows take to judge.
_ROWS_PER_TASK = 16
# The figures of `Scores` that are averaged over datasets, each with its heading and its format.
MEAN_FIGURES = {
    "balanced_accuracy": ("balanced", ".2f"),
    "balanced_accuracy_without_ball": ("without ball", ".2f"),
    "false_alarm_rate": ("false alarms", ".1%"),
}


@dataclass(frozen=True)
class Scores:
    """A figure is None where no row bears on it. `confusion` is label, then verdict, then count."""

    recordings: int
    balanced_accuracy: float | None
    balanced_accuracy_without_ball: float | None
    false_alarm_rate: float | None
    recall: dict[str, float]
    confusion: dict[str, dict[str, int]]


@dataclass(frozen=True)
class ScoredRecording:
    """`classical` is None where the row gives no speed or bearing."""

    entry: Entry
    verdict: str
    classical: str | None

    def to_dict(self) -> dict[str, Any]:
        answers = {name: value for name, value in vars(self).items() if name != "entry"}
        return {"file": str(self.entry.path), "label": self.entry.label, **answers}


@dataclass(frozen=True)
class DatasetScores:
    """`seen_in_training` means that the model's scores here say nothing of a new machine."""

    model: Scores
    classical: Scores | None
    seen_in_training: bool


@dataclass(frozen=True)
class Evaluation:
    """A model's scores on each dataset of a manifest, and its verdict on each recording."""

    datasets: dict[str, DatasetScores]
    recordings: list[ScoredRecording]

    @property
    def mean(self) -> dict[str, Any]:
        """Each dataset counts alike. The classical method's means are under `classical`."""

        def means(scores: list[Scores]) -> dict[str, float | None]:
            return {name: mean_of_known(getattr(one, name) for one in scores) for name in MEAN_FIGURES}

        datasets = self.datasets.values()
        classical = means([dataset.classical for dataset in datasets if dataset.classical])
        return means([dataset.model for dataset in datasets]) | {"classical": classical}

    def to_dict(self) -> dict[str, Any]:
        """What the command prints as JSON."""
        datasets = {name: asdict(dataset) for name, dataset in self.datasets.items()}
        return {
            "datasets": {name: fields.pop("model") | fields for name, fields in datasets.items()},
            "mean": self.mean,
            "recordings": [row.to_dict() for row in self.recordings],
        }


def evaluate_entries(
    model: Model, entries: Sequence[Entry], jobs: int = 1, progress: bool = False
) -> Evaluation:
    labelled = labelled_entries(model, entries)
    judging = judge_entries(model, labelled, jobs)
    console = Console(stderr=True)
    hidden = not (progress and console.is_terminal)
    rows = list(track(judging, "Judging", len(labelled), console=console, transient=True, disable=hidden))
    return Evaluation(results_by_dataset(model, rows), rows)


def labelled_entries(model: Model, entries: Sequence[Entry]) -> list[Entry]:
    """The rows that can be scored. Whatever would fail later is refused now, by name."""
    labelled = [entry for entry in entries if entry.label]
    if not labelled:
        raise InputError("no row of the manifest has a label")
    for entry in labelled:
        if not entry.path.is_file():
            raise InputError(f"{entry.path}: the manifest lists it, but there is no such file")
    if strange := {entry.label for entry in labelled} - {*map(str.casefold, model.info.labels), *UNJUDGED}:
        log.warning("the model never answers %s, so those rows count as misses", ", ".join(sorted(strange)))
    return labelled


def judge_entries(model: Model, entries: Sequence[Entry], jobs: int = 1) -> Iterator[ScoredRecording]:
    judge = partial(_judge_entry, model)
    jobs = min(jobs, len(entries) // _ROWS_PER_TASK)
    if jobs <= 1:
        yield from map(judge, entries)
    else:
        try:
            with ProcessPoolExecutor(jobs) as pool:
                yield from pool.map(judge, entries, chunksize=_ROWS_PER_TASK)
        except BrokenExecutor as error:
            raise JobError("a worker process died, perhaps for want of memory: try fewer `jobs`") from error


def results_by_dataset(model: Model, scored_rows: Sequence[ScoredRecording]) -> dict[str, DatasetScores]:
    by_dataset: dict[str, list[ScoredRecording]] = {}
    for scored_row in scored_rows:
        by_dataset.setdefault(scored_row.entry.dataset, []).append(scored_row)
    seen = model.info.provenance.get("datasets")
    results = {}
    for name, rows in by_dataset.items():
        classical = [(row.entry.label, row.classical) for row in rows if row.classical]
        results[name] = DatasetScores(
            model=score([(row.entry.label, row.verdict.casefold()) for row in rows]),
            classical=score(classical) if classical else None,
            seen_in_training=isinstance(seen, list | dict) and name in seen,
        )
    return results


def _judge_entry(model: Model, entry: Entry) -> ScoredRecording:
    recording = entry.read()
    machine = recording.machine
    if model.view.needs_machine and not machine.configured and entry.label != STOPPED:
        raise InputError(f"{entry.path}: this model needs the row's rpm, and its bearing or orders")
    verdict = judge_recording(model, recording, machine).summary.verdict
    classical = classical_verdict(recording, machine, model.view) if machine.configured else None
    return ScoredRecording(entry, verdict, classical)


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
