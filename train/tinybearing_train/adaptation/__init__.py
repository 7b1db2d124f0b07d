"""A model for one machine, from its own recordings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tinybearing.decision.verdict import HEALTHY
from tinybearing.model import Model, load_model, read_model_file
from tinybearing.views import VIEWS
from tinybearing.views.spectrum import SPECTRUM
from tinybearing.window import SAMPLE_RATE_HZ
from tinybearing_compiler.errors import InputError
from tinybearing_train.adaptation.checks import check_healthy, check_labels, check_resolved
from tinybearing_train.adaptation.clips import NO_LABEL, Clip, Given, fault_labels, read_clips, split
from tinybearing_train.adaptation.distilling import distil
from tinybearing_train.adaptation.held_out import HeldOut, Scores, shortfall
from tinybearing_train.adaptation.lessons import Learned
from tinybearing_train.adaptation.tuning import tune
from tinybearing_train.model_file import deploy, model_info, read_network

GENERAL_MODEL = "default"
# What a model of a view that needs no geometry is compared with, when there is no geometry.
MODELS_WITHOUT_GEOMETRY = {"spectrum": "spectrum-cwru", "image": "image-cwru"}
# The order map copes better with other speeds and names faults that it was not shown, so the spectrum
# takes its place only for this much more balanced accuracy.
VIEW_CHANGE_GAIN = 0.05


@dataclass(frozen=True)
class Job:
    """With no `base` or `view`, they follow from whether every recording's speed and bearing are known."""

    given: Sequence[Given]
    base: str | Path | None = None
    view: str | None = None
    trust_healthy: bool = False
    seed: int = 0
    show_progress: bool = False


@dataclass(frozen=True)
class Offer:
    """`shortfall` says how it is worse than the base model, if it is."""

    model: Model
    content: bytes
    scores: Scores
    shortfall: str | None = None


@dataclass(frozen=True)
class Outcome:
    """`after` is `before` where no offer was good enough."""

    base_name: str
    before: Offer
    after: Offer
    refused: Sequence[Offer]
    learned_s: dict[str, float]
    held_out_s: dict[str, float]

    @property
    def adapted(self) -> bool:
        return self.after is not self.before


def adapt(job: Job) -> Outcome:
    base_name = _base_name(job)
    base, base_file = load_model(base_name), read_model_file(base_name)
    if base_file.is_tflite:
        raise InputError(f"{base_name}: adapt starts from a model's .onnx file, not its .tflite")
    views = _views(job, base)
    check_labels(base, job.given)
    check_resolved(base, job.given)
    min_samples = max(view.min_samples for view in (base.view, *(VIEWS[name] for name in views)))
    clips = read_clips(job.given, min_samples)
    learned, held_out = split([clip for clip in clips if clip.label != NO_LABEL], min_samples)
    learned += [clip for clip in clips if clip.label == NO_LABEL]
    if base.view.needs_machine and not job.trust_healthy:
        check_healthy(base, [clip for clip in clips if clip.label == HEALTHY])

    test = HeldOut(held_out, job.seed)
    before = Offer(base, base_file.content, test.score(base))
    after = before
    refused: list[Offer] = []
    for view in views:
        bar = 0.0 if view == views[0] else after.scores.balanced_accuracy + VIEW_CHANGE_GAIN
        for lesson in _learn(view, base_name, base, learned, job) if bar <= 1 else ():
            model, content = _deployed(lesson, base, learned, job.seed)
            scores = test.score(model)
            reason = shortfall(before.scores, scores, knew_faults=base.view.needs_machine)
            if reason is None:
                after = Offer(model, content, scores) if scores.balanced_accuracy >= bar else after
                break
            refused.append(Offer(model, content, scores, reason))
    return Outcome(base_name, before, after, refused, _seconds(learned), _seconds(held_out))


def _base_name(job: Job) -> str:
    if job.base:
        return str(job.base)
    has_geometry = any(given.machine.bpfo_q16 for given in job.given)
    if job.view in MODELS_WITHOUT_GEOMETRY:
        return MODELS_WITHOUT_GEOMETRY[job.view]
    return GENERAL_MODEL if job.view or has_geometry else MODELS_WITHOUT_GEOMETRY[SPECTRUM.name]


def _views(job: Job, base: Model) -> list[str]:
    """Some faults leave no mark on the order map, so with faults to learn the spectrum gets a turn too."""
    view = VIEWS[job.view or base.view.name]
    if view.needs_machine and view is not base.view:
        raise InputError(
            f"--view {view.name} needs a --model of that view, and this one reads {base.view.name}"
        )
    if view.sample_rate_hz != SAMPLE_RATE_HZ:
        raise InputError(f"adapt cannot make a model of the {view.name} view: choose another with --view")
    tries_spectrum = view.needs_machine and not job.view and fault_labels(job.given)
    return [view.name, SPECTRUM.name] if tries_spectrum else [view.name]


def _learn(view: str, base_name: str, base: Model, clips: Sequence[Clip], job: Job) -> Iterator[Learned]:
    if VIEWS[view].needs_machine:
        return tune(base, *read_network(base_name), clips, job.seed, job.show_progress)
    return distil(VIEWS[view], clips, job.seed, job.show_progress)


def _deployed(lesson: Learned, base: Model, clips: Sequence[Clip], seed: int) -> tuple[Model, bytes]:
    tuned = lesson.view.needs_machine
    seen = base.info.provenance.get("datasets") if tuned else None
    adapted = {"from": base.hash if tuned else None, "learned_s": _seconds(clips), "seed": seed}
    info = model_info(
        lesson.view,
        lesson.labels,
        lesson.stage,
        frozenset(map(str, seen)) if isinstance(seen, list) else frozenset(),
        base.info.thresholds if tuned else {},
        adapted=adapted,
    )
    return deploy(lesson.network, lesson.calibration, info)


def _seconds(clips: Sequence[Clip]) -> dict[str, float]:
    return {
        label: round(sum(len(clip.signal) for clip in clips if clip.label == label) / SAMPLE_RATE_HZ, 1)
        for label in dict.fromkeys(clip.label for clip in clips)
    }
