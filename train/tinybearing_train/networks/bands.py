"""Classifiers on the levels of frequency bands, for one machine and one mounting of its sensor.

A housing's resonances keep their frequencies when the speed changes. The papers' networks pool over
frequency, and so lose where the resonances lie. These keep it, and so they suit no other machine.
"""

import torch
from torch import Tensor, nn

from tinybearing_train.networks.blocks import ConvNorm, dense_layers, require_spectrum, scale_channels
from tinybearing_train.networks.network import InputShape, Network

# Chosen round figures: bands of 40 Hz in the spectrum view, and `band_net`'s hidden layers at width 1.
BINS_PER_BAND = 8
HIDDEN_SIZES = (64, 32)


def band_levels(shape: InputShape, classes: int, _width: float, dropout: float) -> Network:
    """A linear classifier on a spectrum."""
    require_spectrum(shape)
    layers, bands = _normalised_bands(shape)
    return Network(nn.Sequential(*layers, nn.Dropout(dropout)), nn.Linear(bands, classes))


def band_net(shape: InputShape, classes: int, width: float, dropout: float) -> Network:
    """A multilayer perceptron on a spectrum or an image.

    Unlike a linear classifier, it can call a band abnormal both when it is too loud and when too quiet.
    """
    layers, bands = _normalised_bands(shape)
    hidden = [scale_channels(size, width) for size in HIDDEN_SIZES]
    body = nn.Sequential(*layers, dense_layers([bands, *hidden], nn.ReLU, dropout))
    return Network(body, nn.Linear(hidden[-1], classes))


def _normalised_bands(shape: InputShape) -> tuple[list[nn.Module], int]:
    """Layers that give a flat vector of batch-normalised band levels, and that vector's length."""
    rows, columns, channels = shape
    is_spectrum = rows == 1
    bands = channels * (columns // BINS_PER_BAND if is_spectrum else 2 * rows)
    layers: list[nn.Module] = [
        nn.AvgPool2d((1, BINS_PER_BAND)) if is_spectrum else MeanAndPeak(columns),
        nn.Flatten(),
        nn.Unflatten(1, (bands, 1, 1)),
        ConvNorm(bands, bands, groups=bands),
        nn.Flatten(),
    ]
    return layers, bands


class MeanAndPeak(nn.Module):
    """The mean and the peak over time of each row of an image. Impacts show as a peak well above the mean."""

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.mean, self.peak = nn.AvgPool2d((1, columns)), nn.MaxPool2d((1, columns))

    def forward(self, image: Tensor) -> Tensor:
        return torch.cat([self.mean(image), self.peak(image)], dim=2)
