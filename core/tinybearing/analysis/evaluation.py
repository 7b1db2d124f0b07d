"""Scores a model on a manifest, one verdict for each recording, beside classical envelope analysis."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from statistics import fmean
from typing import Any

from rich.console import Console
from rich.progress import track

from tinybearing.analysis.classical import classical_verdict
from tinybearing.analysis.diagnosis import judge_recording
from tinybearing.analysis.mistakes import NO_BEARING, with_mistakes
from tinybearing.analysis.speed import completed_machine
from tinybearing.datasets.manifest import Entry
from tinybearing.decision.verdict import HEALTHY, NO_VERDICT, STOPPED, UNJUDGED, Severity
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


# The fields of `Shares`, each with its heading.
SHARE_HEADINGS = {
    "race_faults_alarmed": "race faults named and alarmed",
    "faults_named": "all faults named, at any grade",
    "good_alarmed": "good recordings that alarm",
    "good_called_healthy": "good recordings called healthy",
    "mistaken_faults_called_healthy": "plain faults, with a mistake, called healthy",
    "faults_found_without_bearing": "plain faults found with no bearing",
}
RACES = ("inner", "outer")


@dataclass(frozen=True)
class Shares:
    """Of recordings, or None where there is none of the kind. docs/decision.md defines each."""

    race_faults_alarmed: float | None
    faults_named: float | None
    good_alarmed: float | None
    good_called_healthy: float | None
    mistaken_faults_called_healthy: float | None
    faults_found_without_bearing: float | None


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
    """`classical` is None where the row gives no speed or bearing.

    A race fault is plain if both methods name it and the model alarms. It is then judged again with each of
    the mistakes of `with_mistakes`, and the last two fields have those verdicts.
    """

    entry: Entry
    verdict: str
    severity: str
    classical: str | None
    with_mistakes: dict[str, str] = field(default_factory=dict)
    classical_with_mistakes: dict[str, str] = field(default_factory=dict)

    @property
    def is_right(self) -> bool:
        return self.verdict.casefold() == self.entry.label

    @property
    def alarms(self) -> bool:
        return Severity[self.severity.upper()] >= Severity.DEVELOPED

    def to_dict(self) -> dict[str, Any]:
        answers = {name: value for name, value in vars(self).items() if name != "entry"}
        return {"file": str(self.entry.path), "label": self.entry.label, **answers}


@dataclass(frozen=True)
class DatasetScores:
    """`seen_in_training` means that the model's scores here say nothing of a new machine."""

    model: Scores
    classical: Scores | None
    seen_in_training: bool
    shares: dict[str, Any]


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

    @property
    def shares(self) -> dict[str, Any]:
        """Each recording counts alike. The classical method's are under `classical`."""
        return shares_of(self.recordings)

    def to_dict(self) -> dict[str, Any]:
        """What the command prints as JSON."""
        datasets = {name: asdict(dataset) for name, dataset in self.datasets.items()}
        return {
            "datasets": {name: fields.pop("model") | fields for name, fields in datasets.items()},
            "shares": self.shares,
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
            shares=shares_of(rows),
        )
    return results


def shares_of(rows: Sequence[ScoredRecording]) -> dict[str, Any]:
    """The classical method has no grades, so whatever it names counts as an alarm."""
    classical = [
        replace(
            row,
            verdict=row.classical,
            severity="none" if row.classical == HEALTHY else "developed",
            with_mistakes=row.classical_with_mistakes,
        )
        for row in rows
        if row.classical
    ]
    return asdict(_shares(rows)) | {"classical": asdict(_shares(classical))}


def _shares(rows: Sequence[ScoredRecording]) -> Shares:
    good = [row for row in rows if row.entry.label == HEALTHY]
    faulty = [row for row in rows if row.entry.label not in (HEALTHY, *UNJUDGED)]
    plain = [row.with_mistakes for row in rows if row.with_mistakes]
    return Shares(
        race_faults_alarmed=mean_of_known(
            row.is_right and row.alarms for row in faulty if row.entry.label in RACES
        ),
        faults_named=mean_of_known(row.is_right for row in faulty),
        good_alarmed=mean_of_known(row.alarms for row in good),
        good_called_healthy=mean_of_known(row.is_right for row in good),
        mistaken_faults_called_healthy=mean_of_known(
            verdict == HEALTHY
            for verdicts in plain
            for mistake, verdict in verdicts.items()
            if mistake != NO_BEARING
        ),
        faults_found_without_bearing=mean_of_known(
            verdicts[NO_BEARING] not in (HEALTHY, *UNJUDGED) for verdicts in plain
        ),
    )


def _judge_entry(model: Model, entry: Entry) -> ScoredRecording:
    recording, view = entry.read(), model.view
    machine = recording.machine
    if entry.label != STOPPED:
        try:
            machine = completed_machine(view, recording, machine)
        except InputError as error:
            raise InputError(
                f"{entry.path}: give its {view.missing_from(machine)} in the manifest: the model needs it, "
                "and the recording does not show it"
            ) from error
    summary = judge_recording(model, recording, machine).summary
    classical = classical_verdict(recording, machine, view) if machine.configured else None
    row = ScoredRecording(entry, summary.verdict, summary.severity.text, classical)
    if entry.label in RACES and classical == entry.label and row.is_right and row.alarms:
        for mistake, mistaken, described in with_mistakes(recording, machine):
            row.with_mistakes[mistake] = judge_recording(model, mistaken, described).summary.verdict
            row.classical_with_mistakes[mistake] = (
                classical_verdict(mistaken, described, view) if described.configured else NO_VERDICT
            )
    return row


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
