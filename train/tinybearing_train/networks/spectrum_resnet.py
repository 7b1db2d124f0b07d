"""The variable-scale 1-D ResNets of KD-ResNet-DA. The spectrum runs along the input's width."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import nn

from tinybearing_train.networks.blocks import (
    ConvNorm,
    Residual,
    dense_layers,
    require_spectrum,
    scale_channels,
)
from tinybearing_train.networks.network import InputShape, Network


class ResidualUnitConfig(NamedTuple):
    channels: int
    kernel: int
    stride: int


# The layers' sizes are the paper's. A unit has stride 2 wherever the paper's output is shorter.
TEACHER_UNITS = (
    ResidualUnitConfig(256, 5, 1),
    ResidualUnitConfig(256, 5, 1),
    ResidualUnitConfig(512, 3, 2),
    ResidualUnitConfig(512, 3, 1),
    ResidualUnitConfig(1024, 1, 2),
    ResidualUnitConfig(1024, 1, 1),
)
STUDENT_UNITS = (ResidualUnitConfig(512, 3, 2), ResidualUnitConfig(1024, 3, 2))
STEM_CHANNELS = 64
HEAD_SIZES = (1024, 512)
POOLED_LENGTH = 2
# The stem, its pooling and two units each halve the length.
TOTAL_STRIDE = 16
# The ratio of a unit's output channels to its inner ones. The paper gives none; this is ResNet's usual.
BOTTLENECK_RATIO = 4


def teacher(shape: InputShape, classes: int, width: float, dropout: float) -> Network:
    return _network(shape, classes, width, dropout, TEACHER_UNITS, shortcuts=True)


def student(shape: InputShape, classes: int, width: float, dropout: float) -> Network:
    return _network(shape, classes, width, dropout, STUDENT_UNITS, shortcuts=True)


def plain_teacher(shape: InputShape, classes: int, width: float, dropout: float) -> Network:
    """The KD-CNN-DA ablation: no shortcuts, and one kernel size."""
    units = [unit._replace(kernel=3) for unit in TEACHER_UNITS]
    return _network(shape, classes, width, dropout, units, shortcuts=False)


def plain_student(shape: InputShape, classes: int, width: float, dropout: float) -> Network:
    return _network(shape, classes, width, dropout, STUDENT_UNITS, shortcuts=False)


def _network(
    shape: InputShape,
    classes: int,
    width: float,
    dropout: float,
    units: Sequence[ResidualUnitConfig],
    shortcuts: bool,
) -> Network:
    require_spectrum(shape)
    channels = scale_channels(STEM_CHANNELS, width)
    layers = [
        ConvNorm(shape[2], channels, (1, 7), (1, 2), activation=nn.ReLU),
        nn.MaxPool2d((1, 3), (1, 2), (0, 1)),
    ]
    for unit in units:
        outputs = scale_channels(unit.channels, width)
        layers.append(_unit(channels, unit._replace(channels=outputs), shortcuts))
        channels = outputs
    head = [scale_channels(size, width) for size in HEAD_SIZES]
    body = nn.Sequential(
        *layers,
        nn.AvgPool2d((1, shape[1] // TOTAL_STRIDE // POOLED_LENGTH)),
        nn.Flatten(),
        dense_layers([channels * POOLED_LENGTH, *head], nn.ReLU, dropout),
    )
    return Network(body, nn.Linear(head[-1], classes))


def _unit(inputs: int, unit: ResidualUnitConfig, shortcuts: bool) -> nn.Module:
    reduced = scale_channels(unit.channels / BOTTLENECK_RATIO)
    stride = (1, unit.stride)
    branch = nn.Sequential(
        ConvNorm(inputs, reduced, activation=nn.ReLU),
        ConvNorm(reduced, unit.channels, (1, unit.kernel), stride),
    )
    if not shortcuts:
        return nn.Sequential(branch, nn.ReLU())
    projection = ConvNorm(inputs, unit.channels, 1, stride) if inputs != unit.channels else None
    return nn.Sequential(Residual(branch, projection), nn.ReLU())
