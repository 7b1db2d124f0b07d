"""Building blocks that several networks share. Each lowers to operators of the int8 graph."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from torch import Tensor, nn

from tinybearing_compiler.errors import InputError
from tinybearing_train.networks.network import InputShape

ActivationFactory = Callable[[], nn.Module]
# The device's kernels load four int8 values at once.
CHANNEL_MULTIPLE = 4
# MobileNetV3's ratio of a squeeze-excite gate's channels to those of its hidden layer.
SQUEEZE_RATIO = 4


def scale_channels(channels: float, width: float = 1.0) -> int:
    """`channels` times the width multiplier, rounded to a multiple that the device runs efficiently."""
    return max(1, round(channels * width / CHANNEL_MULTIPLE)) * CHANNEL_MULTIPLE


def require_spectrum(shape: InputShape) -> None:
    if shape[0] != 1:
        raise InputError(f"a 1-D network cannot read a {shape[0]}x{shape[1]} input: use the spectrum view")


class ConvNorm(nn.Sequential):
    """Convolution that keeps the size at stride 1, batch normalisation and an activation."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int | tuple[int, int] = 1,
        stride: int | tuple[int, int] = 1,
        groups: int = 1,
        activation: ActivationFactory = nn.Identity,
    ) -> None:
        height, width = (kernel, kernel) if isinstance(kernel, int) else kernel
        padding = (height // 2, width // 2)
        super().__init__(
            nn.Conv2d(inputs, outputs, kernel, stride, padding, groups=groups, bias=False),
            nn.BatchNorm2d(outputs),
            activation(),
        )


class Residual(nn.Module):
    def __init__(self, branch: nn.Module, shortcut: nn.Module | None = None) -> None:
        super().__init__()
        self.branch = branch
        self.shortcut = nn.Identity() if shortcut is None else shortcut

    def forward(self, features: Tensor) -> Tensor:
        return self.branch(features) + self.shortcut(features)


class SpatialMean(nn.Module):
    """`nn.AdaptiveAvgPool2d(1)` would export with a Gather, which the int8 graph lacks."""

    def forward(self, features: Tensor) -> Tensor:
        return features.mean(dim=(2, 3), keepdim=True)


class SqueezeExcite(nn.Module):
    """MobileNetV3's gate, relu6(x + 3) / 6, as a plain ReLU6.

    The bias starts at 3, and the batch normalisation that always follows absorbs the 1/6. That
    is the same function with one operator fewer on the device.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        squeezed = scale_channels(channels / SQUEEZE_RATIO)
        excite = nn.Conv2d(squeezed, channels, 1)
        nn.init.constant_(excite.get_parameter("bias"), 3.0)
        squeeze = nn.Conv2d(channels, squeezed, 1)
        self.gate = nn.Sequential(SpatialMean(), squeeze, nn.ReLU(), excite, nn.ReLU6())

    def forward(self, features: Tensor) -> Tensor:
        return features * self.gate(features)


def inverted_bottleneck(
    inputs: int, expanded: int, outputs: int, kernel: int | tuple[int, int], stride: int | tuple[int, int]
) -> nn.Module:
    """MobileNetV3's block: expand, depthwise, squeeze-excite, project."""
    expand = [ConvNorm(inputs, expanded, activation=nn.Hardswish)] if expanded != inputs else []
    block = nn.Sequential(
        *expand,
        ConvNorm(expanded, expanded, kernel, stride, groups=expanded, activation=nn.Hardswish),
        SqueezeExcite(expanded),
        ConvNorm(expanded, outputs),
    )
    return Residual(block) if stride == 1 and inputs == outputs else block


def global_average_pool() -> nn.Module:
    return nn.Sequential(SpatialMean(), nn.Flatten())


def dense_layers(sizes: Sequence[int], activation: ActivationFactory, dropout: float) -> nn.Module:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(sizes):
        layers += [nn.Linear(inputs, outputs), activation(), nn.Dropout(dropout)]
    return nn.Sequential(*layers)
