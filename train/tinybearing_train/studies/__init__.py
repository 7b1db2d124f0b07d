"""The studies that `tinybearing study` can name."""

from collections.abc import Callable
from dataclasses import replace

from tinybearing_compiler.errors import InputError
from tinybearing_train.studies import kd_resnet_paper, s_transform_paper
from tinybearing_train.studies.study import Effort, Study

STUDIES: dict[str, Callable[[Effort], Study]] = {
    "six-way": s_transform_paper.six_way,
    "noise": s_transform_paper.noise,
    "transforms": s_transform_paper.transforms,
    "deployment": s_transform_paper.deployment,
    "baselines": kd_resnet_paper.baselines,
    "ablations": kd_resnet_paper.ablations,
    "alpha": kd_resnet_paper.alpha,
}


def plan_study(name: str, effort: Effort) -> Study:
    if name not in STUDIES:
        raise InputError(f"there is no study {name!r}: choose one of {', '.join(STUDIES)}")
    study = STUDIES[name](effort)
    if effort is Effort.QUICK:
        return replace(study, cases=(study.cases[0].thinned(),))
    return study
