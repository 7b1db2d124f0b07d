"""The low-pass filters through which the board brings each sensor down to the model's sample rate."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tinybearing.model import Model
from tinybearing.sensor_rates import ADC_RATE_HZ, IIS3DWB_RATE_HZ
from tinybearing.window import SAMPLE_RATE_HZ
from tinybearing_compiler import c_text

HEADER = "tb_sensor_filters.h"
ONE_Q15 = 2**15
KAISER_BETA = 6.0


@dataclass(frozen=True)
class Filter:
    """Half gain lies at the output's Nyquist frequency, so aliases reach only the top of the band."""

    sensor: str
    rate_hz: float
    taps: int
    phases: int

    def rows_q15(self) -> NDArray[np.int16]:
        lag = np.arange(self.taps) - (self.taps / 2 - 1) - np.arange(self.phases)[:, None] / self.phases
        window = np.i0(KAISER_BETA * np.sqrt(1 - (2 * lag / self.taps) ** 2))
        rows = np.sinc(lag * SAMPLE_RATE_HZ / self.rate_hz) * window
        # Rounding the running sum keeps each row's total at exactly one.
        totals = np.rint(ONE_Q15 * np.cumsum(rows, axis=1) / rows.sum(axis=1, keepdims=True))
        return np.diff(totals, axis=1, prepend=0).astype(np.int16)


FILTERS = (
    # Its rate differs from part to part, so the phases must lie close enough for the nearest to do.
    Filter("iis3dwb", IIS3DWB_RATE_HZ, taps=64, phases=240),
    # 125 inputs make 24 outputs, so these phases are exact.
    Filter("adc", ADC_RATE_HZ, taps=128, phases=24),
)


def files(model: Model) -> dict[str, str]:
    declarations = [
        '#include "resampler.h"',
        "",
        c_text.define("TB_RESAMPLED_RATE_HZ", SAMPLE_RATE_HZ),
    ]
    definitions = []
    for design in FILTERS:
        rows, name = f"{design.sensor}_rows_q15", f"const tb_resampler_filter_t tb_{design.sensor}_filter"
        declarations += [
            c_text.define(f"TB_{design.sensor.upper()}_RATE_HZ", design.rate_hz),
            f"extern {name};",
        ]
        definitions += [
            c_text.array(rows, design.rows_q15(), static=True, align_bytes=16),
            f"{name} = {{{rows}, {design.taps}, {design.phases}}};",
        ]
    return {
        HEADER: c_text.header(HEADER, *declarations),
        "tb_sensor_filters.c": c_text.source(HEADER, *definitions),
    }
