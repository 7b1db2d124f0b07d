"""What every loss reads and provides."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import ClassVar

from torch import Tensor, nn

from tinybearing_train.networks.network import EmbeddingAndLogits


class ForwardPass(Enum):
    """Which network ran on which batch: that of the labelled examples, or that of the other domain.

    The student is whichever network is being trained.
    """

    STUDENT = auto()
    TEACHER = auto()
    STUDENT_ON_OTHER = auto()
    TEACHER_ON_OTHER = auto()


@dataclass(frozen=True)
class LossInputs:
    """One training step's outputs and labels. `other_labels` is empty if there is no other domain.

    `progress` is the fraction of the run's steps that are done.
    """

    outputs: Mapping[ForwardPass, EmbeddingAndLogits]
    labels: Tensor
    other_labels: Tensor
    progress: float


@dataclass(frozen=True)
class LossHyperparameters:
    """The length of the student's embedding, and the stage's values of the same names."""

    embedding_size: int
    temperature: float
    label_smoothing: float


class Loss(nn.Module):
    """Maps `LossInputs` to a scalar. The loop runs only the forward passes that its losses name."""

    passes: ClassVar[frozenset[ForwardPass]] = frozenset({ForwardPass.STUDENT})
    needs_other_labels: ClassVar[bool] = False

    def __init__(self, hyperparameters: LossHyperparameters) -> None:
        super().__init__()
        self.hyperparameters = hyperparameters
