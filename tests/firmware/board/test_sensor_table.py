import subprocess
import sys

import pytest

from tinybearing.model import load_model
from tinybearing.protocol import settings
from tinybearing.sensors import Sensor
from tinybearing.window import SAMPLE_RATE_HZ
from tinybearing_export.bench.sensors import sensor_cpu_percent

# What rounds to the 1.9% and 2.8% that docs/hardware.md gives.
MAX_CPU_PERCENT = {"iis3dwb": 1.95, "adc": 2.85}


def test_the_numbers_that_boards_store_stay_and_have_no_gap():
    """The firmware takes any number under the count as valid."""
    assert settings.Sensor is Sensor and (Sensor.IIS3DWB, Sensor.ADC) == (0, 1)
    assert list(Sensor) == list(range(len(Sensor)))


def test_every_raw_rate_is_one_that_the_resampler_can_take():
    assert min(sensor.spec.raw_rate_hz for sensor in Sensor) >= 2 * SAMPLE_RATE_HZ


@pytest.mark.parametrize("module", ["tinybearing.sensors", "tinybearing.boards"])
def test_the_tables_that_help_needs_load_no_numpy(module):
    script = f"import sys, {module}; print(*sys.modules)"
    assert "numpy" not in subprocess.check_output([sys.executable, "-c", script], text=True).split()


def test_the_benchmark_counts_at_least_the_filters_multiplies_and_no_driver_has_slowed():
    shares = sensor_cpu_percent(load_model("default"))
    for sensor in Sensor:
        assert shares[sensor.label] > 100 * sensor.spec.filter_taps * SAMPLE_RATE_HZ / 168e6
    assert all(shares[label] < percent for label, percent in MAX_CPU_PERCENT.items())
