"""A model for one machine, from its own recordings.

Candidates are trained on the start of each recording, and compared with a base model on the end.

This package's hyperparameters and thresholds are chosen round figures, not derived ones.
docs/your-machine.md says which recordings they were chosen on, and what was measured with them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tinybearing.atomic_write import atomic_write
from tinybearing.decision.thresholds import MODEL_THRESHOLDS
from tinybearing.decision.verdict import HEALTHY
from tinybearing.model import Model, load_model, read_model_file
from tinybearing.views import VIEWS
from tinybearing.views.spectrum import SPECTRUM
from tinybearing.views.view import View
from tinybearing.window import SAMPLE_RATE_HZ
from tinybearing_compiler.errors import InputError
from tinybearing_train.adaptation.checks import check_healthy, check_labels, check_machines
from tinybearing_train.adaptation.clips import (
    NO_LABEL,
    Clip,
    MachineRecording,
    fault_labels,
    read_clips,
    split,
)
from tinybearing_train.adaptation.fine_tuning import fine_tune
from tinybearing_train.adaptation.from_scratch import train_from_scratch
from tinybearing_train.adaptation.training_data import CandidateNetwork
from tinybearing_train.adaptation.validation import ValidationMetrics, ValidationSet, rejection_reason
from tinybearing_train.model_file import check_model_suffix, deploy, model_info, read_network

DEFAULT_BASE_MODEL = "default"
# The base model of each view that needs no bearing geometry.
BASE_MODELS_WITHOUT_GEOMETRY = {"spectrum": "spectrum-cwru", "image": "image-cwru"}
# A view of fault orders copes better with other speeds, and names faults that it was not shown. So a spectrum
# model replaces it only if its balanced accuracy is at least this much higher.
MIN_GAIN_TO_CHANGE_VIEW = 0.05


@dataclass(frozen=True)
class ScoredModel:
    """An int8 model and its file's content. `rejection` says how it is worse than the base, if it is."""

    model: Model
    content: bytes
    metrics: ValidationMetrics
    rejection: str | None = None


@dataclass(frozen=True)
class Adaptation:
    """`before` is the base model, and `after` the one written: the same, if no candidate was accepted.

    `learned_s` and `held_out_s` give each label's seconds of signal for training and for validation.
    """

    base_name: str
    before: ScoredModel
    after: ScoredModel
    rejected: Sequence[ScoredModel]
    learned_s: dict[str, float]
    held_out_s: dict[str, float]

    @property
    def adapted(self) -> bool:
        return self.after is not self.before


def adapt(
    recordings: Sequence[MachineRecording],
    out: Path,
    *,
    model: str | Path | None = None,
    view: str | None = None,
    trust_healthy: bool = False,
    seed: int = 0,
    show_progress: bool = False,
) -> Adaptation:
    """Writes the accepted candidate to `out`, or else a copy of the base model.

    `model` is the base model, and `view` what the new one reads. Left out, they follow from whether the
    recordings name a bearing. `trust_healthy` accepts healthy recordings that show a clear fault.
    """
    check_model_suffix(out)
    # A folder that cannot be made should fail now, and not after the training.
    out.parent.mkdir(parents=True, exist_ok=True)
    base_name = str(model) if model else _default_base_name(recordings, view)
    base, base_file = load_model(base_name), read_model_file(base_name)
    if base_file.is_tflite:
        raise InputError(f"{base_name}: adapt starts from a model's .onnx file, not its .tflite")
    views = _views_to_try(base, recordings, view)
    check_labels(base, recordings)
    check_machines(base, recordings)
    min_samples = max(each.min_samples for each in (base.view, *views))
    clips = read_clips(recordings, min_samples)
    training, held_out = split([clip for clip in clips if clip.label != NO_LABEL], min_samples)
    training += [clip for clip in clips if clip.label == NO_LABEL]
    if base.view.needs_speed and not trust_healthy:
        check_healthy(base, [clip for clip in clips if clip.label == HEALTHY])

    validation = ValidationSet(held_out, seed)
    before = after = ScoredModel(base, base_file.content, validation.score(base))
    rejected = []
    for candidate_view in views:
        is_first = candidate_view is views[0]
        min_accuracy = 0.0 if is_first else after.metrics.balanced_accuracy + MIN_GAIN_TO_CHANGE_VIEW
        if min_accuracy > 1:
            break
        for candidate in _candidates(candidate_view, base_name, base, training, seed, show_progress):
            quantised, content = _deploy_candidate(candidate, base, training, seed)
            metrics = validation.score(quantised)
            reason = rejection_reason(before.metrics, metrics, base_generalises=base.view.needs_speed)
            scored = ScoredModel(quantised, content, metrics, reason)
            if reason is None:
                after = scored if metrics.balanced_accuracy >= min_accuracy else after
                break
            rejected.append(scored)
    atomic_write(out, after.content)
    return Adaptation(
        base_name, before, after, rejected, _seconds_by_label(training), _seconds_by_label(held_out)
    )


def _default_base_name(recordings: Sequence[MachineRecording], view: str | None) -> str:
    if view in BASE_MODELS_WITHOUT_GEOMETRY:
        return BASE_MODELS_WITHOUT_GEOMETRY[view]
    has_geometry = any(recording.machine.ftf_q16 for recording in recordings)
    return DEFAULT_BASE_MODEL if view or has_geometry else BASE_MODELS_WITHOUT_GEOMETRY[SPECTRUM.name]


def _views_to_try(base: Model, recordings: Sequence[MachineRecording], view_name: str | None) -> list[View]:
    """Some faults leave no mark at any fault order, so with faults to learn the spectrum is tried second."""
    view = VIEWS[view_name or base.view.name]
    if view.needs_speed and base.view.needs_speed:
        view = base.view  # Either view of fault orders means the base model's own, which is fine-tuned.
    elif view.needs_speed:
        raise InputError(
            f"`view` {view.name} needs a `model` of that view, and this one reads {base.view.name}"
        )
    if view.sample_rate_hz != SAMPLE_RATE_HZ:
        raise InputError(f"adapt cannot make a model of the {view.name} view: choose another with `view`")
    tries_spectrum = view.needs_speed and not view_name and fault_labels(recordings)
    return [view, SPECTRUM] if tries_spectrum else [view]


def _candidates(
    view: View, base_name: str, base: Model, clips: Sequence[Clip], seed: int, show_progress: bool
) -> Iterator[CandidateNetwork]:
    """In order of preference. Each is made only once the one before has been rejected."""
    if view.needs_speed:
        return fine_tune(base, *read_network(base_name), clips, seed, show_progress)
    return train_from_scratch(view, clips, seed, show_progress)


def _deploy_candidate(
    candidate: CandidateNetwork, base: Model, clips: Sequence[Clip], seed: int
) -> tuple[Model, bytes]:
    """A fine-tuned model inherits the base model's thresholds, and the list of datasets that it saw.

    But one that has seen this machine's own faults need not be as wary as a model for any machine.
    """
    fine_tuned = candidate.view.needs_speed
    thresholds = dict(base.info.thresholds) if fine_tuned else {}
    if fault_labels(clips) and thresholds.get("clear_margin", 0) > MODEL_THRESHOLDS["clear_margin"][0]:
        del thresholds["clear_margin"]
    datasets = base.info.provenance.get("datasets") if fine_tuned else None
    adapted = {"from": base.hash if fine_tuned else None, "learned_s": _seconds_by_label(clips), "seed": seed}
    info = model_info(
        candidate.view,
        candidate.labels,
        candidate.stage,
        frozenset(map(str, datasets)) if isinstance(datasets, list) else frozenset(),
        thresholds,
        adapted=adapted,
    )
    return deploy(candidate.network, candidate.calibration, info)


def _seconds_by_label(clips: Sequence[Clip]) -> dict[str, float]:
    return {
        label: round(sum(len(clip.signal) for clip in clips if clip.label == label) / SAMPLE_RATE_HZ, 1)
        for label in dict.fromkeys(clip.label for clip in clips)
    }
