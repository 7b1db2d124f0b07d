"""Networks for the `combs` view. Their channel counts are chosen round figures.

The view has a row for each voice of the S-transform, a column for each candidate comb, and a channel for each
thing that is read of it. The same layers run on every cell. Rows are pooled by their mean and their maximum,
since a defect shows in many bands or strongly in one. Columns are max-pooled, since one comb is enough.
"""

import torch
from torch import Tensor, nn

from tinybearing_train.networks.blocks import ConvNorm, dense_layers, scale_channels
from tinybearing_train.networks.network import InputShape, Network


class MeanAndMax(nn.Module):
    """Over the rows, side by side."""

    def __init__(self, rows: int) -> None:
        super().__init__()
        self.mean, self.max = nn.AvgPool2d((rows, 1)), nn.MaxPool2d((rows, 1))

    def forward(self, values: Tensor) -> Tensor:
        return torch.cat([self.mean(values), self.max(values)], dim=1)


def teacher(shape: InputShape, classes: int, width: float, dropout: float) -> Network:
    return student(shape, classes, 2 * width, dropout)


def student(shape: InputShape, classes: int, width: float, dropout: float) -> Network:
    voices, combs, channels = shape
    cell, comb, embedding = (scale_channels(count, width) for count in (40, 48, 32))
    body = nn.Sequential(
        ConvNorm(channels, cell, activation=nn.ReLU),
        ConvNorm(cell, cell, activation=nn.ReLU),
        MeanAndMax(voices),
        ConvNorm(2 * cell, comb, activation=nn.ReLU),
        ConvNorm(comb, comb, activation=nn.ReLU),
        nn.MaxPool2d((1, combs)),
        nn.Flatten(),
        dense_layers([comb, embedding], nn.ReLU, dropout),
    )
    return Network(body, nn.Linear(embedding, classes))
