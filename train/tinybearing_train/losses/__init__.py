"""The losses that a recipe can name."""

from tinybearing_train.losses import cross_entropy, domain_adaptation
from tinybearing_train.losses.loss import Loss

LOSSES: dict[str, type[Loss]] = {
    "classification": cross_entropy.ClassificationLoss,
    "other-classification": cross_entropy.OtherClassificationLoss,
    "distillation": cross_entropy.DistillationLoss,
    "cross-distillation": cross_entropy.CrossDistillationLoss,
    "adversarial": domain_adaptation.AdversarialLoss,
    "mmd": domain_adaptation.MmdLoss,
    "teacher-mmd": domain_adaptation.TeacherMmdLoss,
    "coral": domain_adaptation.CoralLoss,
    "information": domain_adaptation.InformationMaximisationLoss,
}
