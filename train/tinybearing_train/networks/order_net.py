"""Networks for the order map. Their channel counts are chosen round figures.

The map has a row for each demodulated frequency band (a "voice" of the S-transform), a column for each
trial value of the bearing's slip, and a channel for each fault line. The same convolutions run on every
cell. Rows are then averaged, since a real defect shows in many bands. Columns are max-pooled, since only
one slip is true.
"""

from torch import nn

from tinybearing_train.networks.blocks import ConvNorm, dense_layers, inverted_bottleneck, scale_channels
from tinybearing_train.networks.network import InputShape, Network


def teacher(shape: InputShape, classes: int, width: float, dropout: float) -> Network:
    channels = scale_channels(40, width)
    convolutions = nn.Sequential(
        ConvNorm(shape[2], channels, activation=nn.Hardswish),
        *(inverted_bottleneck(channels, 2 * channels, channels, 3, 1) for _ in range(2)),
        ConvNorm(channels, 2 * channels, activation=nn.Hardswish),
    )
    return _with_pooling_head(convolutions, shape, 2 * channels, classes, dropout)


def student(shape: InputShape, classes: int, width: float, dropout: float) -> Network:
    channels = scale_channels(32, width)
    convolutions = nn.Sequential(
        ConvNorm(shape[2], channels, activation=nn.ReLU),
        *(_depthwise_separable(channels) for _ in range(2)),
    )
    return _with_pooling_head(convolutions, shape, channels, classes, dropout)


def _depthwise_separable(channels: int) -> nn.Module:
    return nn.Sequential(
        ConvNorm(channels, channels, 3, groups=channels, activation=nn.ReLU),
        ConvNorm(channels, channels, activation=nn.ReLU),
    )


def _with_pooling_head(
    convolutions: nn.Module, shape: InputShape, channels: int, classes: int, dropout: float
) -> Network:
    voices, slips, _ = shape
    pooled_channels = scale_channels(1.5 * channels)
    body = nn.Sequential(
        convolutions,
        nn.AvgPool2d((voices, 1)),
        ConvNorm(channels, pooled_channels, activation=nn.ReLU),
        nn.MaxPool2d((1, slips)),
        nn.Flatten(),
        dense_layers([pooled_channels, channels], nn.ReLU, dropout),
    )
    return Network(body, nn.Linear(channels, classes))
