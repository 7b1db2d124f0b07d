"""From the table of sensors: the filters that resample each to the model's rate, and the table of drivers."""

import numpy as np
from numpy.typing import NDArray

from tinybearing.model import Model
from tinybearing.sensors import Sensor, SensorSpec
from tinybearing.window import SAMPLE_RATE_HZ
from tinybearing_compiler import c_text

HEADER = "tb_sensor_filters.h"
ONE_Q15 = 2**15

# The window's shape trades stopband depth for width of transition. Kaiser's formula gives 63 dB for this
# value, which leaves the 60 dB that the tests require after the taps are rounded.
KAISER_BETA = 6.0


def filter_rows_q15(spec: SensorSpec) -> NDArray[np.int16]:
    """A windowed sinc, as one row of taps for each phase.

    Half gain lies at the output's Nyquist frequency, so aliases reach only the top of the band.
    """
    taps, phases = spec.filter_taps, spec.filter_phases
    lag = np.arange(taps) - (taps / 2 - 1) - np.arange(phases)[:, None] / phases
    window = np.i0(KAISER_BETA * np.sqrt(1 - (2 * lag / taps) ** 2))
    rows = np.sinc(lag * SAMPLE_RATE_HZ / spec.raw_rate_hz) * window
    # Rounding the running sum keeps each row's total at exactly one.
    totals = np.rint(ONE_Q15 * np.cumsum(rows, axis=1) / rows.sum(axis=1, keepdims=True))
    return np.diff(totals, axis=1, prepend=0).astype(np.int16)


def files(model: Model) -> dict[str, str]:
    declarations = [
        '#include "drivers/resampler.h"',
        "",
        c_text.define("TB_RESAMPLED_RATE_HZ", SAMPLE_RATE_HZ),
    ]
    definitions = []
    for sensor in Sensor:
        spec = sensor.spec
        rows, name = f"{sensor.label}_rows_q15", f"const tb_resampler_filter_t tb_{sensor.label}_filter"
        declarations += [
            c_text.define(f"TB_{sensor.name}_RATE_HZ", float(spec.raw_rate_hz)),
            f"extern {name};",
        ]
        definitions += [
            f'_Static_assert(TB_RESAMPLER_SUPPORTS({spec.filter_taps}), "{sensor.label}\'s filter_taps");',
            c_text.array(rows, filter_rows_q15(spec), static=True, align_bytes=16),
            f"{name} = {{{rows}, {spec.filter_taps}, {spec.filter_phases}}};",
        ]
    return {
        HEADER: c_text.header(HEADER, *declarations),
        "tb_sensor_filters.c": c_text.source(HEADER, *definitions),
    }


def driver_table() -> str:
    """The source of `tb_sensors`, which drivers/sensor.h declares."""
    drivers = {sensor: f"tb_{sensor.spec.driver}_driver" for sensor in Sensor}
    rows = "".join(
        f"    [TB_SENSOR_{sensor.name}] = {{&{driver}, &tb_{sensor.label}_filter}},\n"
        for sensor, driver in drivers.items()
    )
    return c_text.source(
        "drivers/sensor.h",
        f'#include "{HEADER}"',
        "\n".join(f"extern const tb_sensor_driver_t {driver};" for driver in drivers.values()),
        f"const tb_sensor_t tb_sensors[TB_SENSOR_COUNT] = {{\n{rows}}};",
    )
