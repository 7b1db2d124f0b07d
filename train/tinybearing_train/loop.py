"""The one training loop: every model, study and adaptation runs through `fit`."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from tinybearing_compiler.errors import InputError, JobError
from tinybearing_train.augmentations import AUGMENTATIONS
from tinybearing_train.batches import draw_batches, draw_partners
from tinybearing_train.checkpoint import checkpoint_path, load_checkpoint, save_checkpoint
from tinybearing_train.examples import UNLABELLED, Examples
from tinybearing_train.inference import classify, network_input, predict
from tinybearing_train.losses import LOSSES
from tinybearing_train.losses.loss import LossSettings, Pass, Step
from tinybearing_train.networks.network import Network, Outputs
from tinybearing_train.onednn import SafeConvolutions
from tinybearing_train.schedules import SCHEDULES
from tinybearing_train.scores import balanced_accuracy
from tinybearing_train.stage import OPTIMIZERS, Stage


@dataclass(frozen=True)
class History:
    """For each epoch, the mean loss, and the balanced accuracy on the watched examples if any."""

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
) -> History:
    """Trains `network` in place, and leaves it on the CPU as the last epoch made it.

    `other` is the second domain that adaptation losses read. `watched` is only scored, for a
    curve: it chooses nothing. With a `checkpoints` folder, the same call goes on where it stopped.
    """
    _check_inputs(stage, examples, other, teacher)
    trainer = _Trainer(network, stage, examples, other, teacher, seed)
    history = History([], [])
    path = None
    if checkpoints is not None:
        digests = [part.digest for part in (examples, other, watched) if part]
        path = checkpoint_path(checkpoints, repr((stage, seed, digests)), trainer.origin())
        if path.exists():
            history = trainer.restore(path)

    done = len(history.loss)
    with tqdm(
        desc=progress_label, initial=done, total=stage.epochs, unit="epoch", disable=progress_label is None
    ) as bar:
        for epoch in range(done, stage.epochs):
            history.loss.append(trainer.run_epoch(epoch))
            if watched is not None:
                history.accuracy.append(
                    balanced_accuracy(watched.labels, classify(network, watched.features))
                )
            if path is not None:
                trainer.save(path, history)
            bar.set_postfix(loss=f"{history.loss[-1]:.3f}", refresh=False)
            bar.update()
    network.cpu().eval()
    return history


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
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        torch.backends.cudnn.deterministic = True

        # The teacher is fixed and reads unaugmented examples, so it runs once, not at every step.
        readings = {Pass.TEACHER: examples, Pass.TEACHER_ON_OTHER: self.other}
        self.taught = {
            name: predict(teacher, read.features)
            for name, read in readings.items()
            if teacher is not None and name in stage.passes
        }

        torch.manual_seed(seed)
        embedding_size = predict(network, examples.features[:1]).embedding.shape[1]
        settings = LossSettings(embedding_size, stage.temperature, stage.label_smoothing)
        self.losses = nn.ModuleDict({name: LOSSES[name](settings) for name in stage.losses})
        self.learners = nn.ModuleList([network, self.losses]).to(self.device)
        self.learners.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.optimizer = OPTIMIZERS[stage.optimizer](
            self.learners.parameters(), weight_decay=stage.weight_decay, fused=True
        )

    def origin(self) -> list[np.ndarray]:
        """The starting weights and the teacher's answers, which a checkpoint must share."""
        tensors = [*self.learners.state_dict().values(), *(taught.logits for taught in self.taught.values())]
        return [np.ascontiguousarray(tensor.cpu().numpy()) for tensor in tensors]

    def save(self, path: Path, history: History) -> None:
        state = {"weights": self.learners.state_dict(), "optimizer": self.optimizer.state_dict()}
        save_checkpoint(path, {**state, "history": vars(history)})

    def restore(self, path: Path) -> History:
        state = load_checkpoint(path)
        self.learners.load_state_dict(state["weights"])
        self.optimizer.load_state_dict(state["optimizer"])
        return History(**state["history"])

    def run_epoch(self, epoch: int) -> float:
        # Seeding each epoch makes a resumed run equal to an unbroken one.
        torch.manual_seed(int(np.random.SeedSequence([self.seed, epoch]).generate_state(1)[0]))
        self.learners.train()
        total = 0.0
        for index, (own, other) in enumerate(zip(*self._draw_epoch(), strict=True)):
            progress = (epoch * self.steps_per_epoch + index) / (self.stage.epochs * self.steps_per_epoch)
            total += self._run_step(own, other, progress)
        if not math.isfinite(total):
            raise JobError(f"training diverged in epoch {epoch + 1}: lower the learning rate")
        return total / self.steps_per_epoch

    def _draw_epoch(self) -> tuple[Tensor, Tensor]:
        labels, other_labels = torch.tensor(self.examples.labels), torch.tensor(self.other.labels)
        sizes = (self.steps_per_epoch, self.stage.batch_size, self.stage.balance_classes)
        own = draw_batches(labels, *sizes)
        if not self.other:
            return own, own[:, :0]
        if self.stage.pair_by_class:
            return own, draw_partners(labels[own], other_labels)
        return own, draw_batches(other_labels, *sizes)

    def _run_step(self, own: Tensor, other: Tensor, progress: float) -> float:
        with SafeConvolutions():
            outputs = self._run_student(own, other)
        for name, taught in self.taught.items():
            indices = own if name is Pass.TEACHER else other
            outputs[name] = Outputs(*(values[indices].to(self.device) for values in taught))
        labels = torch.tensor(self.examples.labels[own.numpy()], device=self.device)
        other_labels = torch.tensor(self.other.labels[other.numpy()], device=self.device)
        step = Step(outputs, labels, other_labels, progress)
        loss = torch.stack(
            [weight * self.losses[name](step) for name, weight in self.stage.losses.items()]
        ).sum()

        for group in self.optimizer.param_groups:
            group["lr"] = self.stage.learning_rate * SCHEDULES[self.stage.schedule](progress)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.item()

    def _run_student(self, own: Tensor, other: Tensor) -> dict[Pass, Outputs]:
        own_input = self._input(self.examples, own)
        if Pass.STUDENT_ON_OTHER not in self.stage.passes:
            return {Pass.STUDENT: self.network.outputs(own_input)}
        other_input = self._input(self.other, other)
        if self.stage.adapt_statistics:
            with _statistics_held(self.network):
                on_own = self.network.outputs(own_input)
            return {Pass.STUDENT: on_own, Pass.STUDENT_ON_OTHER: self.network.outputs(other_input)}
        both = self.network.outputs(torch.cat([own_input, other_input]))
        return {
            Pass.STUDENT: Outputs(*(values[: len(own)] for values in both)),
            Pass.STUDENT_ON_OTHER: Outputs(*(values[len(own) :] for values in both)),
        }

    def _input(self, examples: Examples, indices: Tensor) -> Tensor:
        batch = network_input(examples.features[indices.numpy()])
        for name in self.stage.augment:
            batch = AUGMENTATIONS[name](batch)
        return batch.to(self.device, memory_format=torch.channels_last)


@contextmanager
def _statistics_held(network: Network) -> Iterator[None]:
    """Batches are still normalised by their own statistics, but leave no trace in the stored ones."""
    layers = [layer for layer in network.modules() if isinstance(layer, nn.BatchNorm2d)]
    for layer in layers:
        layer.track_running_stats = False
    yield
    for layer in layers:
        layer.track_running_stats = True
