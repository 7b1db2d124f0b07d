"""The S-transform's magnitude as a picture: frequency rises with the row, and time with the column.

The brightest cell is 127, and each step down is 1/32 of an octave, so the picture spans 48 dB.
Silence is all dark.
"""

from functools import partial

import numpy as np

from tinybearing.dsp.logarithm import FRACTION_BITS
from tinybearing.dsp.s_transform import log_image, plan_image
from tinybearing.dsp.spectrum import Spectrum
from tinybearing.machine import Machine
from tinybearing.views.view import Features, Tables, View
from tinybearing.window import SAMPLE_RATE_HZ

STEPS_PER_OCTAVE = 32
_STEP_SHIFT = FRACTION_BITS - (STEPS_PER_OCTAVE.bit_length() - 1)


def _features(side: int, spectrum: Spectrum, _machine: Machine) -> Features:
    if spectrum.energy == 0:
        return Features(np.full((side, side, 1), -128, np.int8))
    logs = log_image(spectrum, plan_image(side, spectrum.size))
    steps = (logs - logs.max() + (1 << (_STEP_SHIFT - 1))) >> _STEP_SHIFT
    return Features(np.maximum(127 + steps, -128).astype(np.int8)[..., None])


def _tables(side: int, size: int) -> Tables:
    return {"TB_IMAGE_STEP_SHIFT": _STEP_SHIFT, **plan_image(side, size).tables()}


def _image_view(name: str, side: int, sample_rate_hz: int, window_samples: int) -> View:
    return View(
        name=name,
        version=1,
        sample_rate_hz=sample_rate_hz,
        window_samples=window_samples,
        min_samples=window_samples,
        shape=(side, side, 1),
        features=partial(_features, side),
        tables=partial(_tables, side, window_samples),
    )


IMAGE = _image_view("image", side=64, sample_rate_hz=SAMPLE_RATE_HZ, window_samples=8192)
IMAGE_128 = _image_view("image-128", side=128, sample_rate_hz=4096, window_samples=4096)
