"""Adapting with a bearing's geometry: fine-tunes a model of fault orders.

The student learns this machine's labels, which are the target domain. So that it forgets no fault, it is
also distilled from the base model on simulated machines, which are the source domain. Multi-kernel MMD and
a domain discriminator align the two domains' embeddings.
"""

import copy
from collections.abc import Iterator, Sequence

import torch
from torch import nn

from tinybearing.decision.verdict import HEALTHY
from tinybearing.model import Model
from tinybearing_train.adaptation.clips import NO_LABEL, Clip, fault_labels
from tinybearing_train.adaptation.synthesis import AugmentationRanges, faults_to_seed
from tinybearing_train.adaptation.training_data import CandidateNetwork, ExampleGenerator, pseudo_label
from tinybearing_train.examples import Examples, concatenate
from tinybearing_train.inference import classify
from tinybearing_train.loop import fit
from tinybearing_train.networks.network import Network
from tinybearing_train.sources.simulated import SimulatedSource
from tinybearing_train.sources.source import SourceContext
from tinybearing_train.stage import Stage

SOURCE_DOMAIN = SimulatedSource(machines=1500, stream=0, healthy_weight=1)
# These replace all of the base model's own stage except its architecture.
HYPERPARAMETERS = {
    "epochs": 10,
    "steps_per_epoch": 40,
    "batch_size": 48,
    "optimizer": "adam",
    "learning_rate": 2e-3,
    "weight_decay": 0.0,
    "schedule": "one-cycle",
    "augment": (),
    "balance_classes": False,
    "pair_by_class": False,
    "adapt_statistics": False,
    "temperature": 2.0,
    "label_smoothing": 0.0,
    "losses": {"distillation": 0.5, "other-classification": 1.0, "mmd": 0.1, "adversarial": 0.05},
}
AUGMENTATION = AugmentationRanges(max_speed_factor=1.8, colour_db=1.5, tilt_db=2.0, max_noise_ratio=1.0)
# The target domain's examples of each kind.
HEALTHY_EXAMPLES = 400
EXAMPLES_PER_FAULT = 200
SEEDED_FAULT_EXAMPLES = 400
UNLABELLED_EXAMPLES = 300
# Each seeded fault's level over the noise floor is drawn from this range.
SEEDED_LEVELS_DB = (-3.0, 18.0)
# How far each candidate's weights lie from the base model's (0) towards the fine-tuned ones (1).
INTERPOLATION_WEIGHTS = (1.0, 0.7, 0.4)
# A label that the base model lacks starts this far under the mean logit, so it is never predicted at first.
NEW_LABEL_LOGIT_OFFSET = -4.0


def fine_tune(
    base: Model, base_network: Network, stage: Stage, clips: Sequence[Clip], seed: int, show_progress: bool
) -> Iterator[CandidateNetwork]:
    """Gives the fine-tuned network, then ones whose weights lie ever nearer to the base model's."""
    faults = fault_labels(clips)
    labels = tuple(dict.fromkeys([*base.info.labels, *faults]))
    teacher = _with_more_classes(base_network, len(labels))
    source = SOURCE_DOMAIN.examples(SourceContext(base.view.name, labels, [], seed, show_progress))
    generator = ExampleGenerator(clips, base.view, labels, seed)
    faults_and_labels = [(fault, fault) for fault in faults_to_seed(SEEDED_FAULT_EXAMPLES, labels)]
    target = concatenate(
        [
            generator.augmented(HEALTHY, HEALTHY_EXAMPLES, AUGMENTATION),
            *(generator.augmented(fault, EXAMPLES_PER_FAULT, AUGMENTATION) for fault in faults),
            generator.seeded_faults(faults_and_labels, SEEDED_LEVELS_DB, AUGMENTATION),
        ]
    )

    def fit_copy(examples: Examples) -> Network:
        student = copy.deepcopy(teacher)
        fit(
            student,
            stage.replace(**HYPERPARAMETERS),
            source,
            other=examples,
            teacher=teacher,
            seed=seed,
            progress_label=f"tuning on {base.view.name}" if show_progress else None,
        )
        return student

    student = fit_copy(target)
    if any(clip.label == NO_LABEL for clip in clips):
        unlabelled = generator.augmented(NO_LABEL, UNLABELLED_EXAMPLES, AUGMENTATION)
        pseudo_labelled, confident = pseudo_label(student, unlabelled)
        # A pseudo-label of healthy needs the base model to agree, so that no fault it sees is unlearned.
        healthy = labels.index(HEALTHY)
        confident &= (pseudo_labelled.labels != healthy) | (classify(teacher, unlabelled.features) == healthy)
        target = concatenate([target, pseudo_labelled.take(confident)])
        student = fit_copy(target)
    calibration = concatenate([target, source.subsample(len(target))])
    for weight in INTERPOLATION_WEIGHTS:
        yield CandidateNetwork(_interpolated(teacher, student, weight), stage, base.view, labels, calibration)


def _with_more_classes(network: Network, classes: int) -> Network:
    """The same body, and a last layer whose first logits are the old ones."""
    old = network.classifier
    assert isinstance(old, nn.Linear)
    new = nn.Linear(old.in_features, classes)
    with torch.no_grad():
        new.weight[:], new.bias[:] = old.weight.mean(dim=0), old.bias.mean() + NEW_LABEL_LOGIT_OFFSET
        new.weight[: old.out_features], new.bias[: old.out_features] = old.weight, old.bias
    return Network(network.body, new)


def _interpolated(start: Network, end: Network, weight: float) -> Network:
    interpolated = copy.deepcopy(end)
    interpolated.load_state_dict(
        {name: start.state_dict()[name].lerp(value, weight) for name, value in end.state_dict().items()}
    )
    return interpolated
