"""The studies that `tinybearing study` can name, and the call that runs one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from tinybearing.datasets.manifest import Entry
from tinybearing_compiler.errors import InputError
from tinybearing_train.studies import kd_resnet_paper, s_transform_paper
from tinybearing_train.studies.runner import run_trials
from tinybearing_train.studies.study import Study, StudySize
from tinybearing_train.studies.summary import CycleCounter, write_figures, write_table

STUDIES: dict[str, Callable[[StudySize], Study]] = {
    "six-way": s_transform_paper.six_way,
    "noise": s_transform_paper.noise,
    "transforms": s_transform_paper.transforms,
    "deployment": s_transform_paper.deployment,
    "baselines": kd_resnet_paper.baselines,
    "ablations": kd_resnet_paper.ablations,
    "alpha": kd_resnet_paper.alpha,
}


def plan_study(name: str, size: StudySize) -> Study:
    if name not in STUDIES:
        raise InputError(f"there is no study {name!r}: choose one of {', '.join(STUDIES)}")
    study = STUDIES[name](size)
    if size is StudySize.QUICK:
        return replace(study, cases=(study.cases[0].miniature(),))
    return study


def run_study(
    name: str,
    size: StudySize,
    manifest: Sequence[Entry],
    out: Path,
    count_cycles: CycleCounter,
    *,
    seeds: int | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
) -> tuple[str, Path]:
    """Gives the study's table as Markdown, and the folder under `out` that holds it and the figures.

    Trials run in `jobs` processes, or on the Dask cluster at `scheduler`. Finished ones are kept in
    `out / "runs"`, so the same call resumes.
    """
    study, seeds = plan_study(name, size), seeds or size.default_seeds
    records = run_trials(study, manifest, seeds, out / "runs", jobs, scheduler)
    folder = out / (name if size is StudySize.SHORT else f"{name}-{size.value}")
    table = write_table(study, records, seeds, count_cycles, folder)
    write_figures(study, records, seeds, manifest, folder)
    return table, folder
