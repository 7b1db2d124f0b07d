"""From a recipe to a model file."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean

from tinybearing.atomic_write import atomic_write
from tinybearing.datasets.manifest import Entry
from tinybearing.model import Model
from tinybearing.views import VIEWS
from tinybearing_compiler.errors import InputError
from tinybearing_train.examples import UNLABELLED, Examples, concatenate
from tinybearing_train.inference import balanced_accuracy, recall_by_class
from tinybearing_train.loop import fit_new
from tinybearing_train.model_file import check_model_suffix, classify_int8, deploy, model_info
from tinybearing_train.networks.network import Network
from tinybearing_train.recipe import Recipe
from tinybearing_train.sources import load_examples, sources_overlap
from tinybearing_train.sources.source import SourceContext

# Bounds the time that scoring takes when a recipe has no [[test]]: a chosen round figure.
MAX_SCORED_TRAINING_EXAMPLES = 1000


@dataclass(frozen=True)
class TrainingMetrics:
    """Balanced accuracy on single windows: those of [[test]], or else training windows.

    `held_out` is true if those windows share no stretch of signal with the training data.
    """

    held_out: bool
    windows: int
    teacher_accuracy: float | None
    float_accuracy: float
    int8_accuracy: float
    int8_recall: dict[str, float]


def train(
    recipe: Recipe, manifest: Sequence[Entry], out: Path, show_progress: bool = False
) -> TrainingMetrics:
    """Checkpoints lie beside `out` until it is written, so that the same call resumes."""
    check_model_suffix(out)
    checkpoints = out.with_name(f"{out.name}.checkpoints")
    context = SourceContext(recipe.view, recipe.labels, manifest, recipe.seed, show_progress)
    data = load_examples(recipe.data, context)
    other = load_examples(recipe.other, context) if recipe.other else None
    test = load_examples(recipe.test, context) if recipe.test else None
    _check_labels(recipe, data, test)
    checkpoints.mkdir(parents=True, exist_ok=True)

    fit_stage = partial(fit_new, classes=len(recipe.labels), seed=recipe.seed, checkpoints=checkpoints)
    teacher_label, student_label = ("teacher", "student") if show_progress else (None, None)
    teacher = None
    if recipe.teacher:
        labelled, second = (other, data) if other and recipe.teacher_learns == "other" else (data, other)
        teacher = fit_stage(recipe.teacher, labelled, other=second, progress_label=teacher_label)
    student = fit_stage(recipe.student, data, other=other, teacher=teacher, progress_label=student_label)

    seen = concatenate([data, other]) if other else data
    view = VIEWS[recipe.view]
    info = model_info(
        view, recipe.labels, recipe.student, seen.datasets, recipe.thresholds, recipe=recipe.as_provenance()
    )
    model, content = deploy(student, seen, info)
    atomic_write(out, content)
    shutil.rmtree(checkpoints)
    held_out = bool(test) and not sources_overlap(recipe.test, (*recipe.data, *recipe.other), context)
    return _score(teacher, student, model, test or data.subsample(MAX_SCORED_TRAINING_EXAMPLES), held_out)


def _check_labels(recipe: Recipe, data: Examples, test: Examples | None) -> None:
    if any(UNLABELLED in examples.labels for examples in (data, test) if examples):
        raise InputError("[[data]] and [[test]] need labels: only [[other]] may go without")
    if missing := [label for index, label in enumerate(recipe.labels) if index not in data.labels]:
        raise InputError(f"the data has no window labelled {', '.join(missing)}: add some, or drop the label")


def _score(
    teacher: Network | None, student: Network, model: Model, examples: Examples, held_out: bool
) -> TrainingMetrics:
    recalls = recall_by_class(examples.labels, classify_int8(model, examples.features))
    return TrainingMetrics(
        held_out=held_out,
        windows=len(examples),
        teacher_accuracy=balanced_accuracy(teacher, examples) if teacher else None,
        float_accuracy=balanced_accuracy(student, examples),
        int8_accuracy=fmean(recalls.values()),
        int8_recall={model.info.labels[index]: recall for index, recall in recalls.items()},
    )
