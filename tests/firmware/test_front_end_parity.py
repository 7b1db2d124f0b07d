"""Each view's C gives Python's bits: the portable form under sanitizers, and the Cortex-M4 form emulated."""

import struct
from dataclasses import astuple, replace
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
from tinybearing.protocol.layout import unpack
from tinybearing.recordings import windows
from tinybearing.simulator import EXAMPLE_MACHINE
from tinybearing.simulator.faults import DEFECTS, Bearing
from tinybearing.simulator.rig import Rig
from tinybearing.simulator.survey import random_run
from tinybearing.views import VIEWS
from tinybearing.views.view import Signs
from tinybearing_export.bench.front_end import CompiledFrontEnd, tuned_program, tuned_sources
from tinybearing_export.sources.tables import view_files

PIPE = Path(__file__).parent / "front_end" / "pipe.c"

each_view = pytest.mark.parametrize("name", VIEWS)
each_view_of_orders = pytest.mark.parametrize("name", ["orders", "combs"])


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
    scalars = struct.unpack_from("<2q", reply, bins.nbytes)
    np.testing.assert_array_equal(bins, spectrum.bins)
    assert scalars == (spectrum.exponent, spectrum.energy)
    signs, values = reply[bins.nbytes + 16 : -expected.values.size], reply[-expected.values.size :]
    np.testing.assert_array_equal(np.frombuffer(values, np.int8).reshape(view.shape), expected.values)
    assert unpack(Signs, signs) == expected.signs

    chip = on_cortex_m4(name).run(samples, machine)
    assert chip.signs == expected.signs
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


@each_view_of_orders
@settings(max_examples=40)
@given(
    rpm=st.floats(275, 6500),
    strike_hz=st.tuples(st.floats(8, 1230), st.floats(8, 1230), st.floats(0.1, 1230), st.floats(0.1, 1230)),
    count=st.integers(10_240, 16_384),
)
def test_orders_of_any_machine_that_can_be_resolved(name, rpm, strike_hz, count):
    outer, inner, ball, cage = (hz * 60 / rpm for hz in strike_hz)
    machine = Machine.of(rpm, FaultOrders(outer, inner, ball / 2, cage))
    assert assert_parity(name, to_int16(bearing("inner", count)), machine).signs.resolved


@each_view_of_orders
@pytest.mark.parametrize("field", range(5))
@pytest.mark.parametrize("value", [0, 1, 2**31, 2**32 - 1])
def test_orders_of_absurd_machines(name, field, value):
    fields = list(astuple(EXAMPLE_MACHINE))
    fields[field] = value
    assert_parity(name, to_int16(bearing("outer", 16_384)), Machine(*fields))


@settings(max_examples=25)
@given(rpm=st.floats(275, 6500), bsf_q16=st.integers(0, 2**25), ftf_q16=st.integers(0, 2**16))
def test_combs_of_a_bearing_that_is_estimated_or_not_known(rpm, bsf_q16, ftf_q16):
    machine = Machine(round(1000 * rpm), 0, 0, bsf_q16, ftf_q16)
    assert assert_parity("combs", to_int16(bearing("outer", 16_384)), machine).signs.resolved


def test_combs_while_the_speed_changes():
    seen = set()
    for seed, swing in enumerate(np.geomspace(0.004, 0.2, 30)):
        count = (16_384, 10_240, 13_001)[seed % 3]
        rig = Rig.start(np.random.default_rng(seed), EXAMPLE_MACHINE.rpm / 60, count).with_changing_speed(
            swing
        )
        if seed % 6 == 5:  # A flutter that is too fast to follow.
            rig = replace(
                rig,
                shaft_turns=rig.shaft_turns
                + 0.1 * np.sin(2 * np.pi * 2.3 * rig.time_s)
                + rig.time_s**2 * seed / 8,
            )
        strikes = DEFECTS["outer"](rig, Bearing(EXAMPLE_MACHINE.orders, 1.0, locked=True))
        features = assert_parity("combs", to_int16(strikes / strikes.std() + 0.5 * rig.noise()))
        seen |= {
            ("tracked", bool(features.values[0, 0, -2])),
            ("unsteady", features.signs.unsteady),
            ("smeared", features.signs.smeared),
        }
    assert len(seen) == 6


@pytest.mark.parametrize("machines", [40, pytest.param(3000, marks=pytest.mark.soak)])
def test_combs_of_random_machines(machines):
    for seed in range(machines):
        run = random_run(seed, 16_384 - 1500 * (seed % 5))
        assert_parity("combs", to_int16(run.signal), run.machine)
