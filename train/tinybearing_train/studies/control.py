"""The control sees only level and shaft speed. Where it scores well, a network need not see a fault."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import confusion_matrix

from tinybearing_compiler.errors import InputError
from tinybearing_train.sources.recordings import Cut, Recordings
from tinybearing_train.sources.source import Request
from tinybearing_train.studies.result import Result
from tinybearing_train.studies.study import Fold

TREES = 30


def run_control(fold: Fold, request: Request) -> Result:
    forest = RandomForestClassifier(TREES, class_weight="balanced", random_state=request.seed)
    forest.fit(*_table(fold.data, request))
    tests = (_table(sources, request) for sources in fold.tests.values())
    classes = range(len(request.labels))
    return Result(
        np.array([confusion_matrix(truth, forest.predict(rows), labels=classes) for rows, truth in tests])
    )


def _table(sources: Sequence[Recordings], request: Request) -> tuple[NDArray[np.float64], list[int]]:
    rows = [(_level_and_speed(cut), cut.label) for source in sources for cut in source.cuts(request)]
    return np.array([values for values, _ in rows]), [label for _, label in rows]


def _level_and_speed(cut: Cut) -> tuple[float, float]:
    """The true speed where the manifest has it, since that is what a network can see in the signal."""
    level = np.log(cut.window.samples.std() * cut.window.scale)
    try:
        return level, float(cut.entry.columns.get("measured_rpm") or cut.entry.machine.rpm)
    except ValueError as error:
        raise InputError(f"{cut.entry.path}: its measured_rpm is not a plain number") from error
