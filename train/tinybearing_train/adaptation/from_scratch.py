"""Adapting with no geometry: a teacher and a student of the image or the spectrum, for this machine alone.

The two domains are the machine as it was recorded, and as it would sound at other speeds. The student is
distilled from the teacher, while multi-kernel MMD and a domain discriminator align the domains' embeddings.
"""

from collections.abc import Iterator, Sequence
from functools import partial

from tinybearing.decision.verdict import HEALTHY
from tinybearing.simulator import LABELS
from tinybearing.views.view import View
from tinybearing_train.adaptation.clips import NO_LABEL, Clip, fault_labels
from tinybearing_train.adaptation.synthesis import AugmentationRanges, faults_to_seed
from tinybearing_train.adaptation.training_data import CandidateNetwork, ExampleGenerator, pseudo_label
from tinybearing_train.examples import Examples, concatenate
from tinybearing_train.loop import fit_new
from tinybearing_train.stage import Stage

# The label of seeded faults. These views cannot name a fault that they were never shown, but they must
# not call it healthy.
ABNORMAL = "abnormal"

TEACHER = Stage(
    network="band-net",
    width=4,
    dropout=0.2,
    epochs=10,
    steps_per_epoch=50,
    batch_size=64,
    optimizer="adamw",
    learning_rate=3e-3,
    weight_decay=0.05,
    schedule="one-cycle",
    losses={"classification": 1.0},
    temperature=2.0,
    label_smoothing=0.0,
)
STUDENT = TEACHER.replace(
    width=1,
    dropout=0.1,
    pair_by_class=True,
    losses={
        "distillation": 0.25,
        "classification": 0.5,
        "other-classification": 1.0,
        "mmd": 0.1,
        "adversarial": 0.05,
    },
)
# The first domain's speed barely changes: a tone that falls on an FFT bin leaks far less than one beside
# it, so a larger change would give spectra unlike the recorded ones.
AS_RECORDED = AugmentationRanges(max_speed_factor=1.002, colour_db=0.5, tilt_db=0.5)
AT_OTHER_SPEEDS = AugmentationRanges(max_speed_factor=1.8, colour_db=2.0, tilt_db=2.0, max_noise_ratio=0.5)
# Of each fault at other speeds. The first domain has half as many, and healthy running twice as many.
EXAMPLES_PER_LABEL = 400
# For each candidate, the range of its seeded faults' levels over the noise floor. A faint fault changes a
# band's level no more than another speed does, so the second candidate finds more faults, but also raises
# more false alarms at speeds that were not recorded.
SEEDED_LEVELS_DB = ((8.0, 25.0), (2.0, 22.0))


def train_from_scratch(
    view: View, clips: Sequence[Clip], seed: int, show_progress: bool
) -> Iterator[CandidateNetwork]:
    return (_train_candidate(view, clips, levels_db, seed, show_progress) for levels_db in SEEDED_LEVELS_DB)


def _train_candidate(
    view: View, clips: Sequence[Clip], seeded_levels_db: tuple[float, float], seed: int, show_progress: bool
) -> CandidateNetwork:
    faults = fault_labels(clips)
    labels = (HEALTHY, *faults, ABNORMAL)
    generator = ExampleGenerator(clips, view, labels, seed)

    def domain(ranges: AugmentationRanges, count: int) -> Examples:
        real = [generator.augmented(label, count, ranges) for label in (HEALTHY, HEALTHY, *faults)]
        faults_and_labels = [(fault, ABNORMAL) for fault in faults_to_seed(count, LABELS)]
        return concatenate([*real, generator.seeded_faults(faults_and_labels, seeded_levels_db, ranges)])

    fit_stage = partial(fit_new, classes=len(labels), seed=seed)
    teacher_label, student_label = (
        f"{role} on {view.name}" if show_progress else None for role in ("teacher", "student")
    )
    recorded = domain(AS_RECORDED, EXAMPLES_PER_LABEL // 2)
    other_speeds = domain(AT_OTHER_SPEEDS, EXAMPLES_PER_LABEL)
    teacher = fit_stage(TEACHER, concatenate([recorded, other_speeds]), progress_label=teacher_label)
    if any(clip.label == NO_LABEL for clip in clips):
        unlabelled = generator.augmented(NO_LABEL, 2 * EXAMPLES_PER_LABEL, AT_OTHER_SPEEDS)
        pseudo_labelled, confident = pseudo_label(teacher, unlabelled)
        # A prediction of abnormal may be a known fault, or healthy running, under conditions not yet seen.
        confident &= pseudo_labelled.labels != labels.index(ABNORMAL)
        other_speeds = concatenate([other_speeds, pseudo_labelled.take(confident)])
    student = fit_stage(STUDENT, recorded, other=other_speeds, teacher=teacher, progress_label=student_label)
    return CandidateNetwork(student, STUDENT, view, labels, concatenate([recorded, other_speeds]))
