"""The MobileNetV3 teacher and student of the S-transform paper."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import nn

from tinybearing_train.networks.blocks import (
    ConvNorm,
    dense_layers,
    global_average_pool,
    inverted_bottleneck,
    scale_channels,
)
from tinybearing_train.networks.network import InputShape, Network


class BottleneckConfig(NamedTuple):
    expansion: int
    kernel: int
    stride: int


# The paper gives only each block's output channels. These come from MobileNetV3-Large: its first block
# with each of the teacher's channel counts.
BLOCKS = (
    BottleneckConfig(1, 3, 1),
    BottleneckConfig(4, 3, 2),
    BottleneckConfig(3, 5, 2),
    BottleneckConfig(6, 3, 2),
    BottleneckConfig(6, 3, 1),
    BottleneckConfig(6, 5, 2),
)
# The paper's output channels of each block, and the sizes of its dense layers.
TEACHER_CHANNELS, TEACHER_DENSE = (16, 24, 40, 80, 112, 160), (1024, 128)
STUDENT_CHANNELS, STUDENT_DENSE = (8, 12, 20, 40, 56, 80), (512, 64)


def teacher(shape: InputShape, classes: int, width: float, dropout: float) -> Network:
    return _mobilenet(shape, classes, width, dropout, TEACHER_CHANNELS, TEACHER_DENSE)


def student(shape: InputShape, classes: int, width: float, dropout: float) -> Network:
    return _mobilenet(shape, classes, width, dropout, STUDENT_CHANNELS, STUDENT_DENSE)


def _mobilenet(
    shape: InputShape,
    classes: int,
    width: float,
    dropout: float,
    channels: Sequence[int],
    dense: Sequence[int],
) -> Network:
    channels = [scale_channels(count, width) for count in channels]
    dense = [scale_channels(count, width) for count in dense]
    blocks = [
        inverted_bottleneck(inputs, inputs * config.expansion, outputs, config.kernel, config.stride)
        for inputs, outputs, config in zip([channels[0], *channels[:-1]], channels, BLOCKS, strict=True)
    ]
    body = nn.Sequential(
        ConvNorm(shape[2], channels[0], 3, 2, activation=nn.Hardswish),
        *blocks,
        global_average_pool(),
        dense_layers([channels[-1], *dense], nn.Hardswish, dropout),
    )
    return Network(body, nn.Linear(dense[-1], classes))
