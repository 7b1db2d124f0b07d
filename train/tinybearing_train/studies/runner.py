"""Runs the trials that a study still lacks, and loads the records of all of them."""

from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import NamedTuple

import joblib
from tqdm import tqdm

from tinybearing.datasets.manifest import Entry
from tinybearing_train.examples import Examples
from tinybearing_train.sources import load_examples
from tinybearing_train.sources.recordings import RecordingSource
from tinybearing_train.sources.source import SourceContext
from tinybearing_train.studies.study import Study
from tinybearing_train.studies.trial import Trial, TrialRecord, run_control, run_trial
from tinybearing_train.workers import run_in_processes, run_on_cluster


class TrialKey(NamedTuple):
    """A trial's place in its study: the names of its method and case, and its seed."""

    method: str
    case: str
    seed: int


def run_trials(
    study: Study,
    manifest: Sequence[Entry],
    seeds: int,
    folder: Path,
    jobs: int = 1,
    scheduler: str | None = None,
) -> dict[TrialKey, TrialRecord]:
    """Each record is kept in `folder` under a hash of its trial, so a stale one is never reused."""
    loaded: dict[str, Examples] = {}

    def load_once(sources: Sequence[RecordingSource], context: SourceContext) -> Examples:
        key = repr((sources, context.encoding, context.labels, context.seed))
        if key not in loaded:
            loaded[key] = load_examples(sources, context)
        return loaded[key]

    controls: dict[TrialKey, TrialRecord] = {}
    paths: dict[TrialKey, Path] = {}
    missing: dict[Path, Trial] = {}
    grid = list(product(study.methods.items(), study.cases, range(seeds)))
    for (name, method), case, seed in tqdm(grid, "features", unit="run"):
        key, fold = TrialKey(name, case.name, seed), case.fold(seed)
        context = SourceContext(method.encoding, case.labels, manifest, seed)
        if method.student is None:
            controls[key] = run_control(fold, context)
            continue
        data, other = (
            load_once(_with_noisy_copies(domain, method.snr_db), context)
            for domain in (fold.data, fold.other)
        )
        tests = tuple(load_once(test, context) for test in fold.tests.values())
        trial = Trial(method, case.labels, seed, data, other, tests, study.deploys)
        paths[key] = folder / f"{_trial_hash(trial)}.npz"
        if not paths[key].exists():
            missing[paths[key]] = trial

    calls = [partial(run_trial, trial, path) for path, trial in missing.items()]
    finished = (
        run_on_cluster(calls, scheduler) if scheduler else run_in_processes(calls, jobs, in_order=False)
    )
    for path, record in tqdm(finished, "training", len(calls), unit="run"):
        record.save(path)
    return controls | {key: TrialRecord.load(path) for key, path in paths.items()}


def _with_noisy_copies(
    sources: Sequence[RecordingSource], snr_db: tuple[float, ...]
) -> list[RecordingSource]:
    return [*sources, *(source.replace(snr_db=snr_db) for source in sources if snr_db)]


def _trial_hash(trial: Trial) -> str:
    digests = [examples.digest for examples in (trial.data, trial.other, *trial.tests)]
    return joblib.hash(repr((version("tinybearing"), trial.method, trial.seed, trial.deploys, digests)))
