"""Losses that adapt a network to the other domain without that domain's labels."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from tinybearing_compiler.errors import InputError
from tinybearing_train.losses.loss import ForwardPass, Loss, LossHyperparameters, LossInputs

# The domain discriminator's one hidden layer: a chosen round figure.
DISCRIMINATOR_HIDDEN_SIZE = 64
# The gradient reversal's strength is tanh(this x progress), which is the schedule of Ganin et al.
REVERSAL_RAMP_RATE = 5
# KD-ResNet-DA's widths of the Gaussian kernels, here in units of the batch's RMS distance. Taken as
# absolute widths, they make every kernel vanish between embeddings of hundreds of values.
MMD_SIGMAS = (0.25, 0.5, 1.0, 2.0, 4.0)


class AlignmentLoss(Loss):
    """The base of the losses that compare the student's embeddings with those of `other_pass`."""

    other_pass = ForwardPass.STUDENT_ON_OTHER
    passes = frozenset({ForwardPass.STUDENT, other_pass})

    def embeddings(self, inputs: LossInputs) -> tuple[Tensor, Tensor]:
        return inputs.outputs[ForwardPass.STUDENT].embedding, inputs.outputs[self.other_pass].embedding


def reverse_gradient(values: Tensor, strength: float) -> Tensor:
    """The same values, with their gradient multiplied by `-strength`."""
    return values.detach() - strength * (values - values.detach())


class AdversarialLoss(AlignmentLoss):
    """DANN (Ganin et al. 2016): a domain discriminator on the embedding, behind a gradient reversal.

    The discriminator learns to tell the domains apart, and the network learns to prevent that.
    """

    def __init__(self, hyperparameters: LossHyperparameters) -> None:
        super().__init__(hyperparameters)
        self.discriminator = nn.Sequential(
            nn.Linear(hyperparameters.embedding_size, DISCRIMINATOR_HIDDEN_SIZE),
            nn.ReLU(),
            nn.Linear(DISCRIMINATOR_HIDDEN_SIZE, 1),
        )

    def forward(self, inputs: LossInputs) -> Tensor:
        labelled, other = self.embeddings(inputs)
        # An untrained discriminator's gradient is only noise, so the network gets none of it at first.
        strength = math.tanh(REVERSAL_RAMP_RATE * inputs.progress)
        domain_logits = self.discriminator(reverse_gradient(torch.cat([labelled, other]), strength))
        domains = torch.cat([labelled.new_ones(len(labelled)), other.new_zeros(len(other))])
        return binary_cross_entropy_with_logits(domain_logits.squeeze(1), domains)


def multi_kernel_mmd(first: Tensor, second: Tensor) -> Tensor:
    """The biased estimate of the squared maximum mean discrepancy between two batches."""
    both = torch.cat([first, second])
    norms = both.square().sum(dim=1)
    squared_distances = (norms[:, None] + norms[None, :] - 2 * both @ both.T).clamp_min(0)
    # The floor only avoids dividing by zero, when all the embeddings are equal.
    relative = squared_distances / squared_distances.detach().mean().clamp_min(1e-6)
    kernel = torch.stack([(-relative / (2 * sigma**2)).exp() for sigma in MMD_SIGMAS]).mean(dim=0)
    count = len(first)
    return kernel[:count, :count].mean() + kernel[count:, count:].mean() - 2 * kernel[:count, count:].mean()


class MmdLoss(AlignmentLoss):
    """Multi-kernel MMD between the student's embeddings of the two domains."""

    def forward(self, inputs: LossInputs) -> Tensor:
        labelled, other = self.embeddings(inputs)
        if labelled.shape[1] != other.shape[1]:
            raise InputError(
                f"MMD needs embeddings of one size, but the student's has {labelled.shape[1]} values "
                f"and the teacher's {other.shape[1]}: give both networks the same width"
            )
        return multi_kernel_mmd(labelled, other)


class TeacherMmdLoss(MmdLoss):
    """Between the student's embeddings and the teacher's of the other domain, as in KD-ResNet-DA."""

    other_pass = ForwardPass.TEACHER_ON_OTHER
    passes = frozenset({ForwardPass.STUDENT, other_pass})


class CoralLoss(AlignmentLoss):
    """Deep CORAL (Sun and Saenko 2016): the distance between the covariances of the two domains."""

    def forward(self, inputs: LossInputs) -> Tensor:
        labelled, other = self.embeddings(inputs)
        return (labelled.T.cov() - other.T.cov()).square().mean() / 4


class InformationMaximisationLoss(Loss):
    """Lowers each prediction's entropy, and raises that of the batch's mean prediction (Liang et al. 2020).

    The second term assumes that the other domain's classes are about equally common.
    """

    passes = frozenset({ForwardPass.STUDENT_ON_OTHER})

    def forward(self, inputs: LossInputs) -> Tensor:
        probabilities = inputs.outputs[ForwardPass.STUDENT_ON_OTHER].logits.softmax(dim=1)
        # Early predictions are guesses, and making them confident would entrench their mistakes.
        return inputs.progress * _entropy(probabilities).mean() - _entropy(probabilities.mean(dim=0))


def _entropy(probabilities: Tensor) -> Tensor:
    """The floor only keeps the logarithm of zero finite."""
    return -(probabilities * probabilities.clamp_min(1e-8).log()).sum(dim=-1)
