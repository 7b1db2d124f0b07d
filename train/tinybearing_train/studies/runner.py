"""Runs whatever a study still lacks, through joblib, and gathers its results."""

from collections.abc import Sequence
from contextlib import ExitStack
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import NamedTuple

import joblib
from tqdm import tqdm

from tinybearing.datasets.manifest import Entry
from tinybearing_compiler.errors import JobError
from tinybearing_train.examples import Examples
from tinybearing_train.sources import gather
from tinybearing_train.sources.recordings import Recordings
from tinybearing_train.sources.source import Request
from tinybearing_train.studies.control import run_control
from tinybearing_train.studies.result import Result
from tinybearing_train.studies.study import Study
from tinybearing_train.studies.trial import Trial, run_trial

CONNECT_TIMEOUT_S = 30


class Cell(NamedTuple):
    method: str
    case: str
    seed: int


def run_study(
    study: Study,
    manifest: Sequence[Entry],
    seeds: int,
    runs: Path,
    jobs: int = 1,
    scheduler: str | None = None,
) -> dict[Cell, Result]:
    """A result is named by its trial's settings and arrays, so a stale one is never reused."""
    known: dict[str, Examples] = {}

    def examples(sources: Sequence[Recordings], request: Request) -> Examples:
        key = repr((sources, request.encoding, request.labels, request.seed))
        if key not in known:
            known[key] = gather(sources, request)
        return known[key]

    results: dict[Cell, Result] = {}
    paths: dict[Cell, Path] = {}
    missing: dict[Path, Trial] = {}
    cells = list(product(study.methods.items(), study.cases, range(seeds)))
    for (name, method), case, seed in tqdm(cells, "features", unit="run"):
        cell, fold = Cell(name, case.name, seed), case.fold(seed)
        request = Request(method.encoding, case.labels, manifest, seed)
        if method.student is None:
            results[cell] = run_control(fold, request)
            continue
        data, other = (
            examples(_with_noise(part, method.snr_db), request) for part in (fold.data, fold.other)
        )
        tests = tuple(examples(test, request) for test in fold.tests.values())
        trial = Trial(method, case.labels, seed, data, other, tests, study.deploys)
        paths[cell] = runs / f"{_name(trial)}.npz"
        if not paths[cell].exists():
            missing[paths[cell]] = trial

    _run_all(missing, jobs, scheduler)
    return results | {cell: Result.load(path) for cell, path in paths.items()}


def _with_noise(sources: Sequence[Recordings], snr_db: tuple[float, ...]) -> list[Recordings]:
    return [*sources, *(source.but(snr_db=snr_db) for source in sources if snr_db)]


def _name(trial: Trial) -> str:
    arrays = [examples.digest for examples in (trial.data, trial.other, *trial.tests)]
    return joblib.hash(repr((version("tinybearing"), trial.method, trial.seed, trial.deploys, arrays)))


def _run_all(trials: dict[Path, Trial], jobs: int, scheduler: str | None) -> None:
    with ExitStack() as stack:
        if scheduler:
            from distributed import Client

            try:
                stack.enter_context(Client(scheduler, timeout=CONNECT_TIMEOUT_S))
            except (OSError, ValueError) as error:
                raise JobError(f"no Dask scheduler answers at {scheduler}: {error}") from error
            stack.enter_context(joblib.parallel_config(backend="dask"))
        parallel = joblib.Parallel(-1 if scheduler else jobs, return_as="generator_unordered", batch_size=1)
        finished = parallel(joblib.delayed(run_trial)(trial, path) for path, trial in trials.items())
        for path, result in tqdm(finished, "training", len(trials), unit="run"):
            result.save(path)
