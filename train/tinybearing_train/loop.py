"""The one training loop: every model, study and adaptation runs through `fit`."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from tinybearing.atomic_write import atomic_write
from tinybearing_compiler.errors import InputError, JobError
from tinybearing_train.augmentations import AUGMENTATIONS
from tinybearing_train.examples import UNLABELLED, Examples
from tinybearing_train.inference import balanced_accuracy, network_input, predict
from tinybearing_train.losses import LOSSES
from tinybearing_train.losses.loss import ForwardPass, LossHyperparameters, LossInputs
from tinybearing_train.networks.network import EmbeddingAndLogits, Network
from tinybearing_train.onednn import SafeConvolutions
from tinybearing_train.optimizers import OPTIMIZERS, SCHEDULES
from tinybearing_train.stage import Stage

# Part of each checkpoint's name. It rises when their content changes, so that none is misread.
CHECKPOINT_FORMAT = 2


@dataclass(frozen=True)
class LearningCurves:
    """For each epoch, the mean training loss, and the balanced accuracy on the watched examples if any."""

    loss: list[float]
    accuracy: list[float]


def fit(
    network: Network,
    stage: Stage,
    examples: Examples,
    *,
    other: Examples | None = None,
    teacher: Network | None = None,
    seed: int = 0,
    watched: Examples | None = None,
    checkpoints: Path | None = None,
    progress_label: str | None = None,
) -> LearningCurves:
    """Trains `network` in place, and leaves it on the CPU with the last epoch's weights.

    `other` is the second domain, which the adaptation losses read. `watched` is scored after each epoch,
    and has no effect on the weights. With a `checkpoints` folder, the same call resumes after its last
    whole epoch. A `progress_label` turns the progress bar on.
    """
    _check_inputs(stage, examples, other, teacher)
    trainer = _Trainer(network, stage, examples, other, teacher, seed)
    curves = LearningCurves([], [])
    checkpoint = None
    if checkpoints is not None:
        checkpoint = checkpoints / trainer.checkpoint_name(watched)
        if checkpoint.exists():
            curves = trainer.load_checkpoint(checkpoint)

    done = len(curves.loss)
    with tqdm(
        desc=progress_label, initial=done, total=stage.epochs, unit="epoch", disable=progress_label is None
    ) as bar:
        for epoch in range(done, stage.epochs):
            curves.loss.append(trainer.run_epoch(epoch))
            if watched is not None:
                curves.accuracy.append(balanced_accuracy(network, watched))
            if checkpoint is not None:
                trainer.save_checkpoint(checkpoint, curves)
            bar.set_postfix(loss=f"{curves.loss[-1]:.3f}", refresh=False)
            bar.update()
    network.cpu().eval()
    return curves


def fit_new(stage: Stage, examples: Examples, classes: int, *, seed: int, **options: Any) -> Network:
    """Builds the stage's network and trains it. `options` are those of `fit`."""
    network = stage.build(examples.shape, classes, seed)
    fit(network, stage, examples, seed=seed, **options)
    return network


def _check_inputs(stage: Stage, examples: Examples, other: Examples | None, teacher: Network | None) -> None:
    if len(examples) == 0 or UNLABELLED in examples.labels:
        raise InputError("every training example needs a label")
    if stage.needs_teacher and teacher is None:
        raise InputError(f"the losses {', '.join(stage.losses)} need a teacher")
    if stage.needs_other and not other:
        raise InputError(f"the losses {', '.join(stage.losses)} need examples of another domain")
    if other and stage.needs_other_labels:
        unpaired = stage.pair_by_class and not np.isin(examples.labels, other.labels).all()
        if unpaired or UNLABELLED in other.labels:
            raise InputError("these losses need labelled examples of every class in the other domain")


class _Trainer:
    def __init__(
        self,
        network: Network,
        stage: Stage,
        examples: Examples,
        other: Examples | None,
        teacher: Network | None,
        seed: int,
    ) -> None:
        self.network, self.stage, self.examples, self.seed = network, stage, examples, seed
        self.other = other if other and stage.needs_other else examples.take(np.arange(0))
        self.steps_per_epoch = stage.steps_per_epoch or math.ceil(len(examples) / stage.batch_size)
        self.total_steps = stage.epochs * self.steps_per_epoch
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        torch.backends.cudnn.deterministic = True

        # The teacher is frozen and reads unaugmented examples, so it runs once, not at every step.
        teacher_inputs = {ForwardPass.TEACHER: examples, ForwardPass.TEACHER_ON_OTHER: self.other}
        self.teacher_outputs = {
            forward_pass: predict(teacher, domain.features)
            for forward_pass, domain in teacher_inputs.items()
            if teacher is not None and forward_pass in stage.passes
        }

        torch.manual_seed(seed)
        embedding_size = predict(network, examples.features[:1]).embedding.shape[1]
        hyperparameters = LossHyperparameters(embedding_size, stage.temperature, stage.label_smoothing)
        self.losses = nn.ModuleDict({name: LOSSES[name](hyperparameters) for name in stage.losses})
        # A loss can have weights of its own, such as a domain discriminator's.
        self.trainable = nn.ModuleList([network, self.losses]).to(self.device)
        self.trainable.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.optimizer = OPTIMIZERS[stage.optimizer](
            self.trainable.parameters(), stage.learning_rate, weight_decay=stage.weight_decay, fused=True
        )
        self.scheduler = SCHEDULES[stage.schedule](self.optimizer, self.total_steps)

    def checkpoint_name(self, watched: Examples | None) -> str:
        """Hashes the initial weights and all else that decides the result, so no other run shares it."""
        digests = [part.digest for part in (self.examples, self.other, watched) if part]
        teacher_logits = [outputs.logits for outputs in self.teacher_outputs.values()]
        tensors = [*self.trainable.state_dict().values(), *teacher_logits]
        arrays = [np.ascontiguousarray(tensor.cpu().numpy()) for tensor in tensors]
        run = repr((version("tinybearing"), CHECKPOINT_FORMAT, self.stage, self.seed, digests))
        return f"{joblib.hash((run, arrays))}.pt"

    def save_checkpoint(self, path: Path, curves: LearningCurves) -> None:
        state = {name: part.state_dict() for name, part in self._stateful_parts().items()}
        content = io.BytesIO()
        torch.save({**state, "curves": vars(curves)}, content)
        atomic_write(path, content.getvalue())

    def load_checkpoint(self, path: Path) -> LearningCurves:
        state = torch.load(path, map_location="cpu", weights_only=True)
        for name, part in self._stateful_parts().items():
            part.load_state_dict(state[name])
        return LearningCurves(**state["curves"])

    def _stateful_parts(self) -> dict[str, Any]:
        return {"weights": self.trainable, "optimizer": self.optimizer, "scheduler": self.scheduler}

    def run_epoch(self, epoch: int) -> float:
        """Gives the epoch's mean loss."""
        # Seeding each epoch makes a resumed run equal to an uninterrupted one.
        torch.manual_seed(int(np.random.SeedSequence([self.seed, epoch]).generate_state(1)[0]))
        self.trainable.train()
        total_loss = 0.0
        batches = zip(*self._sample_epoch(), strict=True)
        for step, (batch, other_batch) in enumerate(batches, start=epoch * self.steps_per_epoch):
            total_loss += self._run_step(batch, other_batch, progress=step / self.total_steps)
        if not math.isfinite(total_loss):
            raise JobError(f"training diverged in epoch {epoch + 1}: lower the learning rate")
        return total_loss / self.steps_per_epoch

    def _sample_epoch(self) -> tuple[Tensor, Tensor]:
        """Each step's indices into the examples, and into the other domain."""
        labels, other_labels = torch.tensor(self.examples.labels), torch.tensor(self.other.labels)
        sampling = (self.steps_per_epoch, self.stage.batch_size, self.stage.balance_classes)
        batches = sample_batches(labels, *sampling)
        if not self.other:
            return batches, batches[:, :0]
        if self.stage.pair_by_class:
            return batches, sample_by_class(labels[batches], other_labels)
        return batches, sample_batches(other_labels, *sampling)

    def _run_step(self, batch: Tensor, other_batch: Tensor, progress: float) -> float:
        with SafeConvolutions():
            outputs = self._run_student(batch, other_batch)
        for forward_pass, precomputed in self.teacher_outputs.items():
            indices = batch if forward_pass is ForwardPass.TEACHER else other_batch
            outputs[forward_pass] = EmbeddingAndLogits(
                *(part[indices].to(self.device) for part in precomputed)
            )
        labels = torch.tensor(self.examples.labels[batch.numpy()], device=self.device)
        other_labels = torch.tensor(self.other.labels[other_batch.numpy()], device=self.device)
        inputs = LossInputs(outputs, labels, other_labels, progress)
        loss = torch.stack(
            [weight * self.losses[name](inputs) for name, weight in self.stage.losses.items()]
        ).sum()

        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        self.scheduler.step()
        return loss.item()

    def _run_student(self, batch: Tensor, other_batch: Tensor) -> dict[ForwardPass, EmbeddingAndLogits]:
        features = self._augmented_input(self.examples, batch)
        if ForwardPass.STUDENT_ON_OTHER not in self.stage.passes:
            return {ForwardPass.STUDENT: self.network.outputs(features)}
        other_features = self._augmented_input(self.other, other_batch)
        if self.stage.adapt_statistics:
            with _running_statistics_frozen(self.network):
                outputs = self.network.outputs(features)
            other_outputs = self.network.outputs(other_features)
        else:
            # As one batch, the two domains share their batch statistics.
            both = self.network.outputs(torch.cat([features, other_features]))
            outputs = EmbeddingAndLogits(*(part[: len(batch)] for part in both))
            other_outputs = EmbeddingAndLogits(*(part[len(batch) :] for part in both))
        return {ForwardPass.STUDENT: outputs, ForwardPass.STUDENT_ON_OTHER: other_outputs}

    def _augmented_input(self, examples: Examples, indices: Tensor) -> Tensor:
        features = network_input(examples.features[indices.numpy()])
        for name in self.stage.augment:
            features = AUGMENTATIONS[name](features)
        return features.to(self.device, memory_format=torch.channels_last)


def sample_batches(labels: Tensor, steps: int, batch_size: int, balance_classes: bool) -> Tensor:
    """Indices into `labels`, steps x batch size, from PyTorch's seeded generator.

    Balanced batches sample with replacement. Otherwise no example comes twice until each has come once.
    """
    count = steps * batch_size
    if balance_classes:
        classes = labels.unique()
        indices = sample_by_class(classes[torch.randint(len(classes), (count,))], labels)
    else:
        shuffles = math.ceil(count / len(labels))
        indices = torch.cat([torch.randperm(len(labels)) for _ in range(shuffles)])[:count]
    return indices.reshape(steps, batch_size)


def sample_by_class(classes: Tensor, labels: Tensor) -> Tensor:
    """For each element of `classes`, the index of a random element of `labels` that equals it."""
    indices = torch.empty_like(classes)
    for label in classes.unique():
        candidates = (labels == label).nonzero().squeeze(1)
        mask = classes == label
        indices[mask] = candidates[torch.randint(len(candidates), (int(mask.sum()),))]
    return indices


@contextmanager
def _running_statistics_frozen(network: Network) -> Iterator[None]:
    """Batch normalisation still uses each batch's own statistics, but does not update its running ones."""
    layers = [layer for layer in network.modules() if isinstance(layer, nn.BatchNorm2d)]
    for layer in layers:
        layer.track_running_stats = False
    yield
    for layer in layers:
        layer.track_running_stats = True
