"""Multi-kernel maximum mean discrepancy between two batches of embeddings."""

import torch
from torch import Tensor

from tinybearing_compiler.errors import InputError
from tinybearing_train.losses.loss import Loss, Pass, Step

# The paper's kernel widths, in units of the batch's RMS distance. Taken as absolute widths,
# they make every kernel vanish between embeddings of hundreds of values.
SIGMAS = (0.25, 0.5, 1.0, 2.0, 4.0)


def multi_kernel_mmd(first: Tensor, second: Tensor) -> Tensor:
    both = torch.cat([first, second])
    norms = both.square().sum(dim=1)
    squared_distances = (norms[:, None] + norms[None, :] - 2 * both @ both.T).clamp_min(0)
    relative = squared_distances / squared_distances.detach().mean().clamp_min(1e-6)
    kernel = torch.stack([(-relative / (2 * sigma**2)).exp() for sigma in SIGMAS]).mean(dim=0)
    count = len(first)
    return kernel[:count, :count].mean() + kernel[count:, count:].mean() - 2 * kernel[:count, count:].mean()


class Mmd(Loss):
    """Between the student's embeddings of the two domains."""

    other_pass = Pass.STUDENT_ON_OTHER
    passes = frozenset({Pass.STUDENT, other_pass})

    def forward(self, step: Step) -> Tensor:
        own, other = step.outputs[Pass.STUDENT].embedding, step.outputs[self.other_pass].embedding
        if own.shape[1] != other.shape[1]:
            raise InputError(
                f"MMD needs embeddings of one size, but the student's has {own.shape[1]} values "
                f"and the teacher's {other.shape[1]}: give both networks the same width"
            )
        return multi_kernel_mmd(own, other)


class TeacherMmd(Mmd):
    """Between the student's embeddings and the teacher's of the other domain, as in KD-ResNet-DA."""

    other_pass = Pass.TEACHER_ON_OTHER
    passes = frozenset({Pass.STUDENT, other_pass})
