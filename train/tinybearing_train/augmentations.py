"""Random changes to a batch of NCHW features, drawn afresh for each example.

Features are logarithms of magnitudes, so a gain is an addition. The sizes below are chosen round figures:
the S-transform paper names flipping, cropping and brightness, but gives no sizes.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from tinybearing.views.image import STEPS_PER_OCTAVE
from tinybearing.views.view import INPUT_SCALE
from tinybearing_compiler.errors import InputError

# The most by which `speed` multiplies the shaft's speed.
MAX_SPEED_RATIO = 2.5
# The most by which `crop` shifts an image, as a fraction of its side: 2 pixels in 64.
MAX_SHIFT_FRACTION = 1 / 32
# The most that `brightness` adds or takes away, in the network's input units: 1.8 dB in an image.
MAX_BRIGHTNESS_OFFSET = 0.15
# `colour` sums this many cosines. The slowest one's amplitude has this deviation, in the input's units.
COLOUR_COSINES = 6
COLOUR_STD = 0.25


def flip(batch: Tensor) -> Tensor:
    """Reverses time, which runs along an image's width, in half of the examples."""
    _require_time_axis("flip", batch)
    return torch.where(torch.rand(len(batch), 1, 1, 1) < 0.5, batch.flip(3), batch)


def crop(batch: Tensor) -> Tensor:
    """Shifts the image along both axes, and fills the gap by repeating its edge."""
    for axis in (2, 3):
        size = batch.shape[axis]
        max_shift = round(size * MAX_SHIFT_FRACTION)
        indices = torch.arange(size) + torch.randint(-max_shift, max_shift + 1, (len(batch), 1))
        shape = [len(batch), 1, 1, 1]
        shape[axis] = size
        batch = batch.gather(axis, indices.clamp(0, size - 1).reshape(shape).expand_as(batch))
    return batch


def brightness(batch: Tensor) -> Tensor:
    return batch + torch.empty(len(batch), 1, 1, 1).uniform_(-MAX_BRIGHTNESS_OFFSET, MAX_BRIGHTNESS_OFFSET)


def colour(batch: Tensor) -> Tensor:
    """A smooth gain over frequency, as another recorder, sensor or mounting would give.

    Frequency runs along an image's height, and along a spectrum's width.
    """
    count, _, height, width = batch.shape
    phases = torch.linspace(0, math.pi, height if height > 1 else width)
    harmonics = torch.arange(1, COLOUR_COSINES + 1)
    amplitudes = COLOUR_STD * (torch.randn(count, COLOUR_COSINES) / harmonics.sqrt())
    gain = amplitudes @ torch.outer(harmonics, phases).cos()
    return batch + gain.reshape(count, 1, height, -1)


def speed(batch: Tensor) -> Tensor:
    """The image of a faster shaft: time is compressed, and the resonances keep their frequencies."""
    _require_time_axis("speed", batch)
    count, _, _, width = batch.shape
    units_per_octave = STEPS_PER_OCTAVE * INPUT_SCALE
    ratio = MAX_SPEED_RATIO ** torch.rand(count, 1, 1)
    # The image is tiled along time. A new column sums the magnitudes over `ratio` old columns from its
    # start, so an old column's weight is the length by which it overlaps that span.
    starts = width * torch.rand(count, 1, 1) + ratio * torch.arange(width)
    old_columns = torch.arange(width * math.ceil(MAX_SPEED_RATIO + 1))[:, None]
    overlaps = (
        torch.minimum(starts + ratio, old_columns + 1) - torch.maximum(starts, old_columns)
    ).clamp_min(0)
    weights = overlaps.reshape(count, 1, -1, width, width).sum(dim=2)
    compressed = ((batch / units_per_octave).exp2() @ weights).log2() * units_per_octave
    # The view scales each image by its peak, so the peak must keep its value.
    return compressed - compressed.amax(dim=(2, 3), keepdim=True) + batch.amax(dim=(2, 3), keepdim=True)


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
