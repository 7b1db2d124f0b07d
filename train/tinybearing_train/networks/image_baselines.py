"""The image networks that the S-transform paper compares its student with.

The paper gives their parameter counts but not their layers, so the channels are chosen to come near those.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from tinybearing_train.networks.blocks import (
    ActivationFactory,
    ConvNorm,
    Residual,
    global_average_pool,
    scale_channels,
)
from tinybearing_train.networks.network import InputShape, Network

# The stem's output channels, then those after each halving of the image.
RESNET_CHANNELS = (16, 24, 48, 96, 192)
GHOSTNET_CHANNELS = (8, 16, 24, 40, 56)
SHUFFLENET_CHANNELS = (16, 32, 64, 112)
GHOSTNET_EXPANSION = 2


def resnet(shape: InputShape, classes: int, width: float, dropout: float) -> Network:
    """A plain ResNet (He et al. 2016), near the paper's 744 k parameters."""
    return _halving_network(_resnet_block, RESNET_CHANNELS, shape, classes, width, dropout)


def ghostnet(shape: InputShape, classes: int, width: float, dropout: float) -> Network:
    """A small GhostNet (Han et al. 2020), near the paper's 14 k parameters."""
    return _halving_network(_ghost_bottleneck, GHOSTNET_CHANNELS, shape, classes, width, dropout)


def shufflenet(shape: InputShape, classes: int, width: float, dropout: float) -> Network:
    """A small ShuffleNetV2 (Ma et al. 2018), near the paper's 26 k parameters."""
    channels = [scale_channels(count, width) for count in SHUFFLENET_CHANNELS]
    units = []
    for inputs, outputs in pairwise(channels):
        units += [ShuffleUnit(inputs, outputs, 2), ShuffleUnit(outputs, outputs, 1)]
    return _with_head([_stem(shape, channels[0]), *units], channels[-1], classes, dropout)


def _halving_network(
    halving_block: Callable[[int, int], nn.Module],
    full_channels: Sequence[int],
    shape: InputShape,
    classes: int,
    width: float,
    dropout: float,
) -> Network:
    """A stem, then blocks that each halve the image's height and width."""
    channels = [scale_channels(count, width) for count in full_channels]
    stem = _stem(shape, channels[0])
    blocks = [halving_block(inputs, outputs) for inputs, outputs in pairwise(channels)]
    return _with_head([stem, *blocks], channels[-1], classes, dropout)


def _stem(shape: InputShape, channels: int) -> nn.Module:
    return ConvNorm(shape[2], channels, 3, 2, activation=nn.ReLU)


def _with_head(layers: Sequence[nn.Module], channels: int, classes: int, dropout: float) -> Network:
    body = nn.Sequential(*layers, global_average_pool(), nn.Dropout(dropout))
    return Network(body, nn.Linear(channels, classes))


def _resnet_block(inputs: int, outputs: int) -> nn.Module:
    branch = nn.Sequential(ConvNorm(inputs, outputs, 3, 2, activation=nn.ReLU), ConvNorm(outputs, outputs, 3))
    return nn.Sequential(Residual(branch, ConvNorm(inputs, outputs, 1, 2)), nn.ReLU())


def _ghost_bottleneck(inputs: int, outputs: int) -> nn.Module:
    expanded = inputs * GHOSTNET_EXPANSION
    branch = nn.Sequential(
        GhostModule(inputs, expanded, nn.ReLU),
        ConvNorm(expanded, expanded, 3, 2, groups=expanded),
        GhostModule(expanded, outputs, nn.Identity),
    )
    shortcut = nn.Sequential(ConvNorm(inputs, inputs, 3, 2, groups=inputs), ConvNorm(inputs, outputs))
    return Residual(branch, shortcut)


class GhostModule(nn.Module):
    """Computes half of its channels, and derives the other half by a cheap depthwise filter."""

    def __init__(self, inputs: int, outputs: int, activation: ActivationFactory) -> None:
        super().__init__()
        half = outputs // 2
        self.primary = ConvNorm(inputs, half, activation=activation)
        self.cheap = ConvNorm(half, half, 3, groups=half, activation=activation)

    def forward(self, features: Tensor) -> Tensor:
        primary = self.primary(features)
        return torch.cat([primary, self.cheap(primary)], dim=1)


class ShuffleUnit(nn.Module):
    """At stride 1 half of the channels pass untouched. At stride 2 both branches read them all."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        half = outputs // 2
        self.splits = stride == 1
        self.left: nn.Module = nn.Identity()
        if not self.splits:
            depthwise = ConvNorm(inputs, inputs, 3, stride, groups=inputs)
            self.left = nn.Sequential(depthwise, ConvNorm(inputs, half, activation=nn.ReLU))
        self.right = nn.Sequential(
            ConvNorm(half if self.splits else inputs, half, activation=nn.ReLU),
            ConvNorm(half, half, 3, stride, groups=half),
            ConvNorm(half, half, activation=nn.ReLU),
        )

    def forward(self, features: Tensor) -> Tensor:
        left, right = features.chunk(2, dim=1) if self.splits else (features, features)
        joined = torch.cat([self.left(left), self.right(right)], dim=1)
        return joined.unflatten(1, (2, -1)).transpose(1, 2).flatten(1, 2)
