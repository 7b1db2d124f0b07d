"""The C resampler and its generated filters, on the host under sanitizers."""

import struct
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.export.random_models import random_model
from tests.firmware.host_build import build_sanitized, run_program
from tinybearing.sensors import Sensor
from tinybearing.toolchain import firmware_dir
from tinybearing.window import SAMPLE_RATE_HZ
from tinybearing_export.sources import sensors

DRIVERS = firmware_dir() / "drivers"
IIS3DWB = Sensor.IIS3DWB
AMPLITUDE = 30_000
MAIN = """
#include <stdio.h>
#include "drivers/extremes.h"
#include "tb_sensor_filters.h"

int main(void) {
    struct { uint32_t sensor, block; float ratio; } request;
    static tb_resampler_t resampler;
    int16_t input[TB_RESAMPLER_MAX_INPUT], output[TB_RESAMPLER_MAX_OUTPUT];
    if (fread(&request, sizeof request, 1, stdin) != 1) return 1;
    tb_resampler_start(&resampler, (const tb_resampler_filter_t *[]){FILTERS}[request.sensor], request.ratio);
    for (size_t count; (count = fread(input, 2, request.block, stdin)) > 0;) {
        if (request.ratio == 0) {
            tb_extremes_t extremes = tb_find_extremes(input, count);
            fwrite(&extremes, sizeof extremes, 1, stdout);
        } else {
            fwrite(output, 2, tb_resample(&resampler, input, count, output), stdout);
        }
    }
}
"""
# Each sensor at its nominal rate, then the IIS3DWB well to each side of its own.
CASES = pytest.mark.parametrize(
    ("sensor", "rate_hz"),
    [
        *((sensor, sensor.spec.raw_rate_hz) for sensor in Sensor),
        *((IIS3DWB, IIS3DWB.spec.raw_rate_hz * (1 + 0.0015 * steps)) for steps in (2, -13)),
    ],
)


@cache
def program():
    filters = ", ".join(f"&tb_{sensor.label}_filter" for sensor in Sensor)
    files = sensors.files(random_model("spectrum")) | {"main.c": MAIN.replace("FILTERS", filters)}
    return build_sanitized(files, [DRIVERS / "resampler.c", DRIVERS / "extremes.c"], [firmware_dir()])


def resample(sensor, rate_hz, samples, block=288):
    request = struct.pack("<2If", sensor, block, rate_hz / SAMPLE_RATE_HZ)
    return np.frombuffer(run_program(program(), request + np.rint(samples).astype("<i2").tobytes()), "<i2")


def tone_through(sensor, rate_hz, tone_hz):
    """The gain at the tone, and all else that comes out, in dB against the input."""
    tone = AMPLITUDE * np.sin(2 * np.pi * tone_hz * np.arange(rate_hz // 4) / rate_hz)
    output = resample(sensor, rate_hz, tone)
    angle = 2 * np.pi * tone_hz * np.arange(len(output)) / SAMPLE_RATE_HZ
    basis = np.stack([np.sin(angle), np.cos(angle)], axis=1)
    fit = np.linalg.lstsq(basis, output)[0]
    rest = np.sqrt(2) * np.std(output - basis @ fit)
    return 20 * np.log10(np.array([np.hypot(*fit), rest]) / AMPLITUDE + 1e-9)


@CASES
def test_tones_to_4200_hz_keep_their_frequency_and_level(sensor, rate_hz):
    for tone_hz in (10, 997, 3001, 4200):
        gain_db, rest_db = tone_through(sensor, rate_hz, tone_hz)
        assert abs(gain_db) < 0.02 and rest_db < -57, tone_hz


@CASES
def test_tones_above_6000_hz_are_60_db_down(sensor, rate_hz):
    for tone_hz in np.linspace(6000, rate_hz / 2 - 10, 13):
        assert max(tone_through(sensor, rate_hz, tone_hz)) < -60, tone_hz


@CASES
@pytest.mark.parametrize("level", [-32768, 2049, 32767])
def test_a_steady_input_comes_out_exactly(sensor, rate_hz, level):
    assert set(resample(sensor, rate_hz, np.full(5000, level))) == {level}


@pytest.mark.parametrize("sensor", Sensor)
def test_the_worst_input_saturates_and_never_wraps(sensor):
    rows = sensors.filter_rows_q15(sensor.spec)
    assert np.abs(rows.astype(int)).sum(axis=1).max() < 2**16
    assert resample(sensor, sensor.spec.raw_rate_hz, 32767 * np.sign(rows[0])).tolist() == [32767]


@settings(max_examples=30)
@given(st.integers(1, 288), st.integers(-128, 127))
def test_block_size_changes_nothing_at_any_rate_that_the_sensor_can_report(block, rate_steps):
    noise = np.random.default_rng(0).integers(-32768, 32768, 2000)
    rate_hz = IIS3DWB.spec.raw_rate_hz * (1 + 0.0015 * rate_steps)
    assert np.array_equal(resample(IIS3DWB, rate_hz, noise, block), resample(IIS3DWB, rate_hz, noise))


@settings(max_examples=30)
@given(st.lists(st.integers(-32768, 32767), min_size=1, max_size=40))
def test_extremes_are_the_least_and_the_greatest(samples):
    assert resample(Sensor.ADC, 0, samples).tolist() == [min(samples), max(samples)]
