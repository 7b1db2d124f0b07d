"""Random changes to a batch of NCHW features, drawn afresh for each example."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from tinybearing.views.image import STEPS_PER_OCTAVE
from tinybearing.views.view import INPUT_SCALE
from tinybearing_compiler.errors import InputError

MAX_SPEED_RATIO = 2.5
CROP_SHARE = 1 / 32
BRIGHTNESS = 0.15
COLOUR_TERMS = 6
COLOUR_DEPTH = 0.25


def flip(batch: Tensor) -> Tensor:
    """Reverses time, which runs along an image's width."""
    _require_time_axis("flip", batch)
    return torch.where(torch.rand(len(batch), 1, 1, 1) < 0.5, batch.flip(3), batch)


def crop(batch: Tensor) -> Tensor:
    """A crop of the same size from the image with its edges repeated."""
    for axis in (2, 3):
        size = batch.shape[axis]
        reach = round(size * CROP_SHARE)
        places = torch.arange(size) + torch.randint(-reach, reach + 1, (len(batch), 1))
        shape = [len(batch), 1, 1, 1]
        shape[axis] = size
        batch = batch.gather(axis, places.clamp(0, size - 1).reshape(shape).expand_as(batch))
    return batch


def brightness(batch: Tensor) -> Tensor:
    return batch + torch.empty(len(batch), 1, 1, 1).uniform_(-BRIGHTNESS, BRIGHTNESS)


def colour(batch: Tensor) -> Tensor:
    """A smooth gain over frequency, as another recorder, sensor or mounting would give.

    Features are logarithms, so a gain is a sum. Frequency runs up an image and along a spectrum.
    """
    count, _, height, width = batch.shape
    along = torch.linspace(0, math.pi, height if height > 1 else width)
    terms = torch.arange(1, COLOUR_TERMS + 1)
    gain = COLOUR_DEPTH * (torch.randn(count, COLOUR_TERMS) / terms.sqrt()) @ torch.outer(terms, along).cos()
    return batch + gain.reshape(count, 1, height, -1)


def speed(batch: Tensor) -> Tensor:
    """The image of a faster shaft: the impacts crowd together in time, and the resonances stay put."""
    _require_time_axis("speed", batch)
    count, _, _, width = batch.shape
    octave = STEPS_PER_OCTAVE * INPUT_SCALE
    ratio = MAX_SPEED_RATIO ** torch.rand(count, 1, 1)
    starts = width * torch.rand(count, 1, 1) + ratio * torch.arange(width)
    # How much of each old column, repeated without end, falls into each new one.
    old = torch.arange(width * math.ceil(MAX_SPEED_RATIO + 1))[:, None]
    overlaps = (torch.minimum(starts + ratio, old + 1) - torch.maximum(starts, old)).clamp_min(0)
    weights = overlaps.reshape(count, 1, -1, width, width).sum(dim=2)
    crowded = ((batch / octave).exp2() @ weights).log2() * octave
    return crowded - crowded.amax(dim=(2, 3), keepdim=True) + batch.amax(dim=(2, 3), keepdim=True)


def _require_time_axis(name: str, batch: Tensor) -> None:
    if batch.shape[2] == 1:
        raise InputError(f"the {name} augmentation works along time, which a spectrum lacks")


AUGMENTATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "flip": flip,
    "crop": crop,
    "brightness": brightness,
    "colour": colour,
    "speed": speed,
}
