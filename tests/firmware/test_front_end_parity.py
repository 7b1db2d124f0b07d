"""Each view's C gives Python's bits: the portable form under sanitizers, and the Cortex-M4 form emulated."""

import struct
from dataclasses import astuple
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.core.signals import bearing, extreme_windows, noise, to_int16
from tests.firmware.host_build import build_sanitized, run_program
from tinybearing.datasets.manifest import read_manifest
from tinybearing.machine import FaultOrders, Machine
from tinybearing.recordings import windows
from tinybearing.simulator import EXAMPLE_MACHINE
from tinybearing.views import VIEWS
from tinybearing_export.bench.front_end import CompiledFrontEnd, tuned_program, tuned_sources
from tinybearing_export.sources.tables import view_files

PIPE = Path(__file__).parent / "front_end" / "pipe.c"

each_view = pytest.mark.parametrize("name", VIEWS)


@cache
def on_host(name):
    return build_sanitized(view_files(VIEWS[name]), [PIPE, *tuned_sources()])


@cache
def on_cortex_m4(name):
    return CompiledFrontEnd(VIEWS[name], tuned_program(VIEWS[name]))


def assert_parity(name, samples, machine=EXAMPLE_MACHINE):
    view = VIEWS[name]
    spectrum = view.spectrum(samples)
    expected = view.features(spectrum, machine)

    request = struct.pack("<6I", *astuple(machine), len(samples)) + samples.tobytes()
    reply = run_program(on_host(name), request)
    bins = np.frombuffer(reply, np.int32, spectrum.size).reshape(-1, 2).T
    scalars = struct.unpack_from("<4q", reply, bins.nbytes)
    np.testing.assert_array_equal(bins, spectrum.bins)
    assert scalars == (spectrum.exponent, spectrum.energy, expected.shaft_millirpm, expected.resolved)
    np.testing.assert_array_equal(np.frombuffer(reply[bins.nbytes + 32 :], np.int8), expected.values.ravel())

    chip = on_cortex_m4(name).run(samples, machine)
    assert (chip.shaft_millirpm, chip.resolved) == (expected.shaft_millirpm, expected.resolved)
    np.testing.assert_array_equal(chip.values, expected.values)
    return expected


@each_view
@pytest.mark.parametrize("signal", extreme_windows(64))
def test_extreme_signals(name, signal):
    assert_parity(name, extreme_windows(VIEWS[name].window_samples)[signal])


@each_view
def test_short_windows(name):
    view = VIEWS[name]
    for count in {1, 2, 3, 255, 511, 513, view.min_samples - 1, view.min_samples, view.window_samples - 1}:
        assert_parity(name, to_int16(noise(count, seed=count) + 3))


@each_view
def test_real_recordings(name, data_dir):
    entries = read_manifest(data_dir / "manifest.csv")
    for entry in {entry.dataset: entry for entry in entries}.values():
        assert_parity(name, next(iter(windows(entry.read(), VIEWS[name]))).samples, entry.machine)


@settings(max_examples=40)
@given(
    rpm=st.floats(275, 6500),
    strike_hz=st.tuples(st.floats(8, 1230), st.floats(8, 1230), st.floats(0.1, 1230), st.floats(0.1, 1230)),
    count=st.integers(10_240, 16_384),
)
def test_orders_of_any_machine_that_can_be_resolved(rpm, strike_hz, count):
    outer, inner, ball, cage = (hz * 60 / rpm for hz in strike_hz)
    machine = Machine.of(rpm, FaultOrders(outer, inner, ball / 2, cage))
    assert assert_parity("orders", to_int16(bearing("inner", count)), machine).resolved


@pytest.mark.parametrize("field", range(5))
@pytest.mark.parametrize("value", [0, 1, 2**31, 2**32 - 1])
def test_orders_of_absurd_machines(field, value):
    fields = list(astuple(EXAMPLE_MACHINE))
    fields[field] = value
    assert_parity("orders", to_int16(bearing("outer", 16_384)), Machine(*fields))
