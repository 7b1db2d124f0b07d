"""The tables of "Lightweight Knowledge Distillation-Based Transfer Learning Framework" (KD-ResNet-DA)."""

from dataclasses import replace

from tinybearing_train.recipe import load_recipe
from tinybearing_train.studies import cases
from tinybearing_train.studies.cases import PAPER_SPLIT, STRETCH_SPLIT
from tinybearing_train.studies.study import CONTROL_NAME, Case, Method, Study, StudySize

VIEW = "spectrum"
# What a short study changes in the paper's recipe, so that a trial takes seconds: chosen round figures.
SHORT_CHANGES = {
    "width": 0.125,
    "epochs": 6,
    "steps_per_epoch": 25,
    "batch_size": 32,
    "schedule": "one-cycle",
    "learning_rate": 3e-3,
}
# Weights of the distillation loss, closest together around the paper's best of 0.6 to 0.7.
ALPHAS = (0.0, 0.2, 0.4, 0.6, 0.7, 0.8, 0.9, 1.0)
METHOD_NAME = "KD-ResNet-DA"


def ablations(size: StudySize) -> Study:
    full = _paper_method(size)
    assert full.teacher is not None and full.student is not None
    losses = full.student.losses
    methods = {
        "ResNet-DA (no distillation)": _with_losses(full, {"classification": 1.0, "teacher-mmd": 1.0}),
        "KD-ResNet (no MMD)": _with_losses(
            full, {name: losses[name] for name in losses if name != "teacher-mmd"}
        ),
        "KD-CNN-DA (no shortcuts)": replace(
            full,
            teacher=full.teacher.replace(network="plain-spectrum-teacher"),
            student=full.student.replace(network="plain-spectrum-student"),
        ),
        "Pairs drawn at random": replace(full, student=full.student.replace(pair_by_class=False)),
        "Unbalanced batches": replace(full, student=full.student.replace(balance_classes=False)),
        METHOD_NAME: full,
    }
    return Study("Ablations, with 5 windows of each fault", _machine_pairs(), methods)


def baselines(size: StudySize) -> Study:
    full = _paper_method(size)
    assert full.student is not None
    alone = full.student.replace(losses={"classification": 1.0})
    both_labelled = {"classification": 1.0, "other-classification": 1.0}
    methods = {
        "Target's windows alone, unbalanced batches": Method(VIEW, alone.replace(balance_classes=False)),
        "Target's windows alone": Method(VIEW, alone),
        "SMOTE": Method(VIEW, alone, oversample="smote"),
        "GAN": Method(VIEW, alone, oversample="gan"),
        "MMD": Method(VIEW, alone.replace(losses={**both_labelled, "mmd": 1.0})),
        "CORAL": Method(VIEW, alone.replace(losses={**both_labelled, "coral": 1.0})),
        "DANN": Method(VIEW, alone.replace(losses={**both_labelled, "adversarial": 1.0})),
        METHOD_NAME: full,
        "Ours: band levels, target's windows alone": Method(
            VIEW, alone.replace(network="band-levels", dropout=0.5)
        ),
        CONTROL_NAME: Method(VIEW),
    }
    all_cases = (*_machine_pairs(), cases.uestc_to_cwru_held_out_bearings())
    return Study("Another machine, with 5 windows of each fault", all_cases, methods)


def alpha(size: StudySize) -> Study:
    full = _paper_method(size)
    methods = {
        f"alpha = {weight:g}": _with_losses(
            full, {"classification": round(1 - weight, 6), "cross-distillation": weight, "teacher-mmd": 1.0}
        )
        for weight in ALPHAS
    }
    machine_pairs = (cases.cwru_to_uestc(STRETCH_SPLIT), cases.uestc_to_adi(STRETCH_SPLIT))
    return Study("The weight of distillation", machine_pairs, methods)


def _machine_pairs() -> tuple[Case, ...]:
    pairs = (cases.cwru_to_uestc, cases.uestc_to_adi)
    return tuple(pair(protocol) for pair in pairs for protocol in (PAPER_SPLIT, STRETCH_SPLIT))


def _paper_method(size: StudySize) -> Method:
    recipe = load_recipe("cwru-to-uestc")
    assert recipe.teacher is not None
    teacher, student = (size.resize(stage, SHORT_CHANGES) for stage in (recipe.teacher, recipe.student))
    return Method(VIEW, student, teacher, recipe.teacher_learns)


def _with_losses(method: Method, losses: dict[str, float]) -> Method:
    assert method.student is not None
    return replace(method, student=method.student.replace(losses=losses))
