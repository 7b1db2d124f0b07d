"""Cross-entropy against the true labels, or against a teacher's soft targets (Hinton et al. 2015)."""

from torch import Tensor
from torch.nn.functional import cross_entropy

from tinybearing_train.losses.loss import ForwardPass, Loss, LossInputs


class ClassificationLoss(Loss):
    def forward(self, inputs: LossInputs) -> Tensor:
        logits = inputs.outputs[ForwardPass.STUDENT].logits
        return cross_entropy(logits, inputs.labels, label_smoothing=self.hyperparameters.label_smoothing)


class OtherClassificationLoss(Loss):
    passes = frozenset({ForwardPass.STUDENT_ON_OTHER})
    needs_other_labels = True

    def forward(self, inputs: LossInputs) -> Tensor:
        logits = inputs.outputs[ForwardPass.STUDENT_ON_OTHER].logits
        return cross_entropy(
            logits, inputs.other_labels, label_smoothing=self.hyperparameters.label_smoothing
        )


def soft_cross_entropy(student_logits: Tensor, teacher_logits: Tensor, temperature: float) -> Tensor:
    """Scaled by the temperature squared, so that its gradient keeps its size beside the other losses."""
    soft_targets = (teacher_logits / temperature).softmax(dim=1)
    return cross_entropy(student_logits / temperature, soft_targets) * temperature**2


class DistillationLoss(Loss):
    """Teacher and student read the same example."""

    teacher_pass = ForwardPass.TEACHER
    passes = frozenset({ForwardPass.STUDENT, teacher_pass})

    def forward(self, inputs: LossInputs) -> Tensor:
        student, teacher = inputs.outputs[ForwardPass.STUDENT], inputs.outputs[self.teacher_pass]
        return soft_cross_entropy(student.logits, teacher.logits, self.hyperparameters.temperature)


class CrossDistillationLoss(DistillationLoss):
    """The teacher reads an example of the other domain, as in KD-ResNet-DA. Use with `pair_by_class`."""

    teacher_pass = ForwardPass.TEACHER_ON_OTHER
    passes = frozenset({ForwardPass.STUDENT, teacher_pass})
