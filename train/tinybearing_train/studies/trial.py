"""A trial is one method on one case with one seed: what it needs, how it runs, and what it leaves."""

import io
import shutil
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import confusion_matrix

from tinybearing.atomic_write import atomic_write
from tinybearing_compiler.errors import InputError
from tinybearing_train.encodings import ENCODINGS
from tinybearing_train.examples import Examples, concatenate
from tinybearing_train.inference import classify, predict
from tinybearing_train.loop import fit, fit_new
from tinybearing_train.model_file import classify_int8, deploy, model_info
from tinybearing_train.sources.recordings import LabelledWindow, RecordingSource
from tinybearing_train.sources.source import SourceContext
from tinybearing_train.studies.oversampling import oversampled
from tinybearing_train.studies.study import Fold, Method

# Chosen round figures: the test examples that the accuracy curve and the embedding plot use, and the size
# of the control's random forest.
PLOTTED_EXAMPLES = 120
CONTROL_TREES = 30

# PyTorch's seeded generator belongs to the process, and a Dask worker may run several threads.
_ONE_TRIAL_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Trial:
    """It carries its arrays, so that a worker needs neither the recordings nor the feature cache."""

    method: Method
    labels: tuple[str, ...]
    seed: int
    data: Examples
    other: Examples
    tests: tuple[Examples, ...]
    deploys: bool


def _empty_array() -> np.ndarray:
    return np.empty(0, np.uint8)


@dataclass(frozen=True)
class TrialRecord:
    """What a trial measured. The control has confusion matrices alone.

    `confusions` is tests x true class x predicted class. The accuracy curve and the embedding are of the
    first test. If the study deploys, `model` holds the int8 file's bytes, and the confusions are its own.
    """

    confusions: NDArray[np.int64]
    loss_curve: np.ndarray = field(default_factory=_empty_array)
    accuracy_curve: np.ndarray = field(default_factory=_empty_array)
    embedding: np.ndarray = field(default_factory=_empty_array)
    embedding_labels: np.ndarray = field(default_factory=_empty_array)
    model: NDArray[np.uint8] = field(default_factory=_empty_array)

    def balanced_accuracy(self, test: int) -> float:
        """The mean recall of the classes that the test holds."""
        confusion = self.confusions[test]
        support = confusion.sum(axis=1)
        return float(np.mean(confusion.diagonal()[support > 0] / support[support > 0]))

    def save(self, path: Path) -> None:
        content = io.BytesIO()
        np.savez(content, **vars(self))
        atomic_write(path, content.getvalue())

    @classmethod
    def load(cls, path: Path) -> "TrialRecord":
        with np.load(path, allow_pickle=False) as stored:
            return cls(**stored)


def run_trial(trial: Trial, record_path: Path) -> tuple[Path, TrialRecord]:
    """Checkpoints go beside `record_path`. A teacher's stays there, for the next method that uses it.

    The caller saves the record, since a cluster's worker may not share its disk.
    """
    checkpoints = record_path.with_suffix(".checkpoints")
    with _ONE_TRIAL_AT_A_TIME:
        record = _train_and_score(trial, record_path.parent / "teachers", checkpoints)
    shutil.rmtree(checkpoints)
    return record_path, record


def _train_and_score(trial: Trial, teacher_checkpoints: Path, checkpoints: Path) -> TrialRecord:
    method, classes, seed = trial.method, len(trial.labels), trial.seed
    assert method.student is not None
    data = oversampled(trial.data, method.oversample, seed) if method.oversample else trial.data
    teacher = None
    if method.teacher:
        teacher_data = trial.other if method.teacher_learns == "other" else data
        teacher = fit_new(method.teacher, teacher_data, classes, seed=seed, checkpoints=teacher_checkpoints)
    student = method.student.build(data.shape, classes, seed)
    plotted = trial.tests[0].subsample(PLOTTED_EXAMPLES)
    curves = fit(
        student,
        method.student,
        data,
        other=trial.other,
        teacher=teacher,
        seed=seed,
        watched=plotted,
        checkpoints=checkpoints,
    )

    content = b""
    if trial.deploys:
        seen = concatenate([data, trial.other])
        info = model_info(ENCODINGS[method.encoding].view, trial.labels, method.student, seen.datasets, {})
        model, content = deploy(student, seen, info)
        predictions = [classify_int8(model, test.features) for test in trial.tests]
    else:
        predictions = [classify(student, test.features) for test in trial.tests]
    confusions = [
        confusion_matrix(test.labels, predicted, labels=range(classes))
        for test, predicted in zip(trial.tests, predictions, strict=True)
    ]
    return TrialRecord(
        np.array(confusions),
        np.array(curves.loss),
        np.array(curves.accuracy),
        predict(student, plotted.features).embedding.numpy(),
        plotted.labels,
        np.frombuffer(content, np.uint8),
    )


def run_control(fold: Fold, context: SourceContext) -> TrialRecord:
    """A random forest on level and shaft speed alone.

    Where it scores well, a network's high score does not show that the network recognises a fault.
    """
    forest = RandomForestClassifier(CONTROL_TREES, class_weight="balanced", random_state=context.seed)
    forest.fit(*_control_examples(fold.data, context))
    tests = (_control_examples(sources, context) for sources in fold.tests.values())
    classes = range(len(context.labels))
    confusions = [confusion_matrix(labels, forest.predict(rows), labels=classes) for rows, labels in tests]
    return TrialRecord(np.array(confusions))


def _control_examples(
    sources: Sequence[RecordingSource], context: SourceContext
) -> tuple[NDArray[np.float64], list[int]]:
    rows, labels = [], []
    for source in sources:
        for labelled in source.labelled_windows(context):
            rows.append(_level_and_speed(labelled))
            labels.append(labelled.label)
    return np.array(rows), labels


def _level_and_speed(labelled: LabelledWindow) -> tuple[float, float]:
    """The measured speed where the manifest has it, since that is what a network can see in the signal."""
    entry, window, _ = labelled
    log_rms = np.log(window.samples.std() * window.scale)
    try:
        return log_rms, float(entry.columns.get("measured_rpm") or entry.machine.rpm)
    except ValueError as error:
        raise InputError(f"{entry.path}: its measured_rpm is not a plain number") from error
