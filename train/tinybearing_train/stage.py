"""How one network is built and trained: a recipe's [teacher] or [student] table."""

from typing import Annotated

import torch
from pydantic import Field

from tinybearing_train.augmentations import AUGMENTATIONS
from tinybearing_train.losses import LOSSES
from tinybearing_train.losses.loss import ForwardPass
from tinybearing_train.networks import NETWORKS
from tinybearing_train.networks.network import InputShape, Network
from tinybearing_train.optimizers import OPTIMIZERS, SCHEDULES
from tinybearing_train.recipe_table import RecipeTable, one_of

LossWeights = dict[Annotated[str, one_of(LOSSES)], Annotated[float, Field(ge=0)]]


class Stage(RecipeTable):
    """The architecture and hyperparameters of one network."""

    network: Annotated[str, one_of(NETWORKS)]
    # Multiplies the number of channels in every hidden layer.
    width: float = Field(default=1.0, gt=0, le=4)
    dropout: float = Field(default=0.0, ge=0, lt=1)

    epochs: int = Field(ge=1, le=10_000)
    # Left out, an epoch is one pass over the examples.
    steps_per_epoch: int | None = Field(default=None, ge=1, le=10_000)
    # Batch normalisation needs at least two examples.
    batch_size: int = Field(default=32, ge=2, le=4096)
    optimizer: Annotated[str, one_of(OPTIMIZERS)] = "adam"
    # The highest rate of the run, which `schedule` scales down.
    learning_rate: float = Field(default=1e-3, gt=0, le=1)
    weight_decay: float = Field(default=0.0, ge=0)
    schedule: Annotated[str, one_of(SCHEDULES)] = "constant"
    # Applied to each batch, in this order.
    augment: tuple[Annotated[str, one_of(AUGMENTATIONS)], ...] = ()
    # Batches draw every class equally often, however many examples it has.
    balance_classes: bool = False

    # The training loss is the sum of these losses, each times its weight.
    losses: LossWeights = Field(default={"classification": 1.0}, min_length=1)
    # The distillation losses divide the teacher's and the student's logits by this.
    temperature: float = Field(default=2.0, gt=0)
    label_smoothing: float = Field(default=0.0, ge=0, lt=1)
    # Each example in a batch is paired with one of the same class from the other domain.
    pair_by_class: bool = False
    # Adaptive batch normalisation (AdaBN): each domain's batch is normalised by its own statistics, and
    # the running statistics, which the finished network uses, follow the other domain alone.
    adapt_statistics: bool = False

    @property
    def passes(self) -> frozenset[ForwardPass]:
        """The forward passes that each training step needs."""
        passes = {ForwardPass.STUDENT}.union(*(LOSSES[name].passes for name in self.losses))
        if self.adapt_statistics:
            passes.add(ForwardPass.STUDENT_ON_OTHER)
        return frozenset(passes)

    @property
    def needs_teacher(self) -> bool:
        return bool(self.passes & {ForwardPass.TEACHER, ForwardPass.TEACHER_ON_OTHER})

    @property
    def needs_other(self) -> bool:
        return bool(self.passes & {ForwardPass.STUDENT_ON_OTHER, ForwardPass.TEACHER_ON_OTHER})

    @property
    def needs_other_labels(self) -> bool:
        pairs_by_class = self.pair_by_class and self.needs_other
        return pairs_by_class or any(LOSSES[name].needs_other_labels for name in self.losses)

    def build(self, shape: InputShape, classes: int, seed: int = 0) -> Network:
        """An untrained network, whose initial weights follow from `seed`."""
        torch.manual_seed(seed)
        return NETWORKS[self.network](shape, classes, self.width, self.dropout)
