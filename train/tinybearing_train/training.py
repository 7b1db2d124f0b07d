"""From a recipe to a model file."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tinybearing.atomic_write import atomic_write
from tinybearing.datasets.manifest import Entry
from tinybearing.model import Model
from tinybearing.views import VIEWS
from tinybearing_compiler.errors import InputError
from tinybearing_train.examples import UNLABELLED, Examples, join
from tinybearing_train.inference import classify
from tinybearing_train.loop import fit
from tinybearing_train.model_file import classify_int8, deploy, model_info
from tinybearing_train.networks.network import Network
from tinybearing_train.recipe import Recipe
from tinybearing_train.scores import balanced_accuracy, recalls
from tinybearing_train.sources import gather, share_signal
from tinybearing_train.sources.source import Request
from tinybearing_train.stage import Stage

MAX_SCORED_TRAINING_EXAMPLES = 1000


@dataclass(frozen=True)
class Report:
    """Balanced accuracy on single windows: those of [[test]], or else training windows.

    `held_out` says that they share no stretch of signal with anything that was learned from.
    """

    held_out: bool
    windows: int
    teacher_accuracy: float | None
    float_accuracy: float
    int8_accuracy: float
    int8_recall: dict[str, float]


def train(recipe: Recipe, manifest: Sequence[Entry], out: Path, show_progress: bool = False) -> Report:
    """Checkpoints lie beside `out` until it is written, so that the same call resumes."""
    if out.suffix != ".onnx":
        raise InputError(f"a model's file name must end in .onnx, and {out} does not")
    checkpoints = out.with_name(f"{out.name}.checkpoints")
    request = Request(recipe.view, recipe.labels, manifest, recipe.seed, show_progress)
    data = gather(recipe.data, request)
    other = gather(recipe.other, request) if recipe.other else None
    test = gather(recipe.test, request) if recipe.test else None
    _check_labels(recipe, data, test)
    checkpoints.mkdir(parents=True, exist_ok=True)

    def trained(
        role: str, stage: Stage, own: Examples, second: Examples | None, by: Network | None
    ) -> Network:
        network = stage.build(own.shape, len(recipe.labels), recipe.seed)
        label = role if show_progress else None
        fit(
            network,
            stage,
            own,
            other=second,
            teacher=by,
            seed=recipe.seed,
            checkpoints=checkpoints,
            progress_label=label,
        )
        return network

    teacher = None
    if recipe.teacher:
        own, second = (other, data) if other and recipe.teacher_learns == "other" else (data, other)
        teacher = trained("teacher", recipe.teacher, own, second, None)
    student = trained("student", recipe.student, data, other, teacher)

    seen = join([data, other]) if other else data
    view = VIEWS[recipe.view]
    info = model_info(
        view, recipe.labels, recipe.student, seen.datasets, recipe.thresholds, recipe=recipe.stored()
    )
    model, content = deploy(student, seen, info)
    atomic_write(out, content)
    shutil.rmtree(checkpoints)
    held_out = bool(test) and not share_signal(recipe.test, (*recipe.data, *recipe.other), request)
    return _report(teacher, student, model, test or data.spread(MAX_SCORED_TRAINING_EXAMPLES), held_out)


def _check_labels(recipe: Recipe, data: Examples, test: Examples | None) -> None:
    if any(UNLABELLED in examples.labels for examples in (data, test) if examples):
        raise InputError("[[data]] and [[test]] need labels: only [[other]] may go without")
    if missing := [label for index, label in enumerate(recipe.labels) if index not in data.labels]:
        raise InputError(f"the data has no window labelled {', '.join(missing)}: add some, or drop the label")


def _report(
    teacher: Network | None, student: Network, model: Model, scored: Examples, held_out: bool
) -> Report:
    def accuracy(network: Network) -> float:
        return balanced_accuracy(scored.labels, classify(network, scored.features))

    int8_answers = classify_int8(model, scored.features)
    return Report(
        held_out=held_out,
        windows=len(scored),
        teacher_accuracy=accuracy(teacher) if teacher else None,
        float_accuracy=accuracy(student),
        int8_accuracy=balanced_accuracy(scored.labels, int8_answers),
        int8_recall={
            model.info.labels[index]: recall for index, recall in recalls(scored.labels, int8_answers).items()
        },
    )
