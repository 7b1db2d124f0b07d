"""Each bin's share of the window's energy, as a logarithm.

A bin that holds all of it is 127, and each step down is a tenth of an octave of power: 77 dB in all.
"""

import numpy as np

from tinybearing.dsp.logarithm import FRACTION_BITS, log2_q8
from tinybearing.dsp.spectrum import NORM_BITS, Spectrum
from tinybearing.machine import Machine
from tinybearing.views.view import Features, View
from tinybearing.window import SAMPLE_RATE_HZ

WINDOW_SAMPLES = 2048
BINS = WINDOW_SAMPLES // 2
STEPS_PER_OCTAVE = 10
# What a bin's power must drop to fit 32 bits.
POWER_SHIFT = 2 * NORM_BITS - 31


def _features(spectrum: Spectrum, _machine: Machine) -> Features:
    power = np.square(spectrum.bins, dtype=np.int64).sum(axis=0) >> POWER_SHIFT
    # By Parseval's theorem, the bins hold `BINS` times the samples' energy.
    total = (spectrum.energy << (BINS.bit_length() - 1 - 2 * spectrum.exponent)) >> POWER_SHIFT
    # Silence has no energy to share, and reads as the floor.
    shares = log2_q8(power + 1) - log2_q8(total or 1 << 31)
    steps = (shares * STEPS_PER_OCTAVE + (1 << (FRACTION_BITS - 1))) >> FRACTION_BITS
    return Features(np.clip(127 + steps, -128, 127).astype(np.int8).reshape(1, BINS, 1))


SPECTRUM = View(
    name="spectrum",
    version=1,
    sample_rate_hz=SAMPLE_RATE_HZ,
    window_samples=WINDOW_SAMPLES,
    min_samples=WINDOW_SAMPLES,
    shape=(1, BINS, 1),
    features=_features,
    tables=lambda: {"TB_SPECTRUM_STEPS_PER_OCTAVE": STEPS_PER_OCTAVE, "TB_SPECTRUM_POWER_SHIFT": POWER_SHIFT},
)
