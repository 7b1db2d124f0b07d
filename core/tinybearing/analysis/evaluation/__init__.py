"""Scores a model on a manifest, one verdict for each recording, beside classical envelope analysis."""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial

from tinybearing.analysis.diagnosis import diagnose
from tinybearing.analysis.evaluation.classical import classical_verdict
from tinybearing.analysis.evaluation.scores import Scores, score
from tinybearing.datasets.manifest import Entry
from tinybearing.decision.verdict import STOPPED, UNJUDGED
from tinybearing.model import Model
from tinybearing_compiler.errors import InputError

log = logging.getLogger(__name__)

_ROWS_PER_TASK = 16


@dataclass(frozen=True)
class Outcome:
    """`classical` is None where the row gives no speed or bearing."""

    entry: Entry
    verdict: str
    classical: str | None


@dataclass(frozen=True)
class DatasetResult:
    """`seen_in_training` means that the model's scores here say nothing of a new machine."""

    model: Scores
    classical: Scores | None
    seen_in_training: bool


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


def judge_entries(model: Model, entries: Sequence[Entry], jobs: int = 1) -> Iterator[Outcome]:
    judge = partial(_judge_entry, model)
    jobs = min(jobs, len(entries) // _ROWS_PER_TASK)
    if jobs <= 1:
        yield from map(judge, entries)
    else:
        with ProcessPoolExecutor(jobs) as pool:
            yield from pool.map(judge, entries, chunksize=_ROWS_PER_TASK)


def results_by_dataset(model: Model, outcomes: Sequence[Outcome]) -> dict[str, DatasetResult]:
    by_dataset: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        by_dataset.setdefault(outcome.entry.dataset, []).append(outcome)
    seen = model.info.provenance.get("datasets")
    results = {}
    for name, rows in by_dataset.items():
        classical = [(row.entry.label, row.classical) for row in rows if row.classical]
        results[name] = DatasetResult(
            model=score([(row.entry.label, row.verdict.casefold()) for row in rows]),
            classical=score(classical) if classical else None,
            seen_in_training=isinstance(seen, list | dict) and name in seen,
        )
    return results


def _judge_entry(model: Model, entry: Entry) -> Outcome:
    recording = entry.read()
    machine = entry.machine if entry.machine.bpfo_q16 or entry.machine.speed_millirpm else recording.machine
    if model.view.needs_machine and not machine.configured and entry.label != STOPPED:
        raise InputError(f"{entry.path}: this model needs the row's rpm, and its bearing or orders")
    verdict = diagnose(model, recording, machine).summary.verdict
    classical = classical_verdict(recording, machine, model.view) if machine.configured else None
    return Outcome(entry, verdict, classical)
