"""The baselines that synthesise examples of the minority classes until all classes are equally common."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import softplus

from tinybearing_train.examples import Examples, concatenate

# The GAN's training length and layer sizes, like its optimiser's settings below, are chosen round figures.
GAN_STEPS = 200
GAN_NOISE_SIZE = 16
GAN_HIDDEN_SIZE = 32
INT8_MAX = 127


def smote(real: Tensor, count: int) -> Tensor:
    """SMOTE: random points between two real examples.

    It needs no neighbour search: with five examples of a class, all are among each other's five nearest.
    """
    first, second = real[torch.randint(len(real), (2, count))]
    return first + torch.rand(count, 1) * (second - first)


def gan(real: Tensor, count: int) -> Tensor:
    """A small generator of deviations from the class's mean, trained with the non-saturating GAN loss."""
    mean, std = real.mean(dim=0), real.std(dim=0, correction=0).mean().clamp_min(1e-6)
    standardised = (real - mean) / std
    generator, discriminator = _perceptron(GAN_NOISE_SIZE, real.shape[1]), _perceptron(real.shape[1], 1)
    discriminator_optimizer, generator_optimizer = [
        torch.optim.Adam(part.parameters(), 1e-3, betas=(0.5, 0.999), fused=True)
        for part in (discriminator, generator)
    ]
    for _ in range(GAN_STEPS):
        fake = generator(torch.randn(len(real), GAN_NOISE_SIZE))
        discriminator_loss = softplus(-discriminator(standardised)) + softplus(discriminator(fake.detach()))
        _optimizer_step(discriminator_optimizer, discriminator_loss.mean())
        _optimizer_step(generator_optimizer, softplus(-discriminator(fake)).mean())
    return mean + std * generator(torch.randn(count, GAN_NOISE_SIZE)).detach()


OVERSAMPLERS: dict[str, Callable[[Tensor, int], Tensor]] = {"smote": smote, "gan": gan}


def oversampled(examples: Examples, name: str, seed: int) -> Examples:
    torch.manual_seed(seed)
    labels, counts = np.unique(examples.labels, return_counts=True)
    parts = [examples]
    for label, missing in zip(labels, counts.max() - counts, strict=True):
        if missing:
            real = torch.tensor(examples.features[examples.labels == label]).flatten(1).float()
            features = _as_int8(OVERSAMPLERS[name](real, int(missing))).reshape(missing, *examples.shape)
            parts.append(Examples(features, np.full(missing, label)))
    return concatenate(parts)


def _as_int8(values: Tensor) -> NDArray[np.int8]:
    return values.round().clamp(-INT8_MAX, INT8_MAX).to(torch.int8).numpy()


def _perceptron(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, GAN_HIDDEN_SIZE), nn.LeakyReLU(0.2), nn.Linear(GAN_HIDDEN_SIZE, outputs)
    )


def _optimizer_step(optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
