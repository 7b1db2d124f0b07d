"""`tb_judge` on the emulated Cortex-M4 against `tinybearing.pipeline`: every stage, and the state."""

from dataclasses import replace
from itertools import cycle, islice

import numpy as np
import pytest

from tests.core.signals import extreme_windows, noise, to_int16, tone
from tinybearing.datasets.manifest import read_manifest
from tinybearing.decision import State, Status
from tinybearing.machine import Machine
from tinybearing.model import load_model, shipped_models
from tinybearing.pipeline import judge
from tinybearing.recordings import recording_from_array, windows
from tinybearing.simulator import EXAMPLE_MACHINE, simulate
from tinybearing.window import SAMPLE_RATE_HZ, Window, WindowFlags
from tinybearing_compiler.code_generation import generate_code
from tinybearing_export.bench.pipeline import CompiledPipeline, StageBytes
from tinybearing_export.memory_budget import network_target

SOAK_WINDOWS = 10_000


def assert_parity(model, windows_and_machines):
    """Returns the decisions, which both sides then share."""
    chip = CompiledPipeline(model, generate_code(model.graph, network_target(model)))
    state, decisions = State(), []
    for index, (window, machine) in enumerate(windows_and_machines):
        judgement, state = judge(model, window, machine, state)
        expected, actual = vars(StageBytes.of(model, judgement, state)), vars(chip.judge(window, machine))
        assert [stage for stage in expected if expected[stage] != actual[stage]] == [], f"window {index}"
        decisions.append(judgement.decision)
    return decisions


def odd_windows(size):
    """Extreme samples, each kind of line, and short windows, under scales from zero to the largest."""
    hiss, hum, whine = noise(size), tone(size, 100 / SAMPLE_RATE_HZ), tone(size, 3333 / SAMPLE_RATE_HZ)
    lined = [to_int16(signal) for signal in (hiss, hiss + 5 * hum + 2 * whine, hiss + 5 * whine)]
    signals = [*lined, lined[0][: size * 5 // 8 + 1], lined[0][:1], *extreme_windows(size).values()]
    for samples, scale in zip(signals, cycle([1e-8, 1 / 2048, 3e38, 0.0, 1e-42])):
        yield Window(samples, float(np.float32(scale)), WindowFlags.SCALE_IS_G)


def real_windows(data_dir, view, count):
    """`count` different windows, spread evenly over all the recordings of all the datasets."""
    entries = read_manifest(data_dir / "manifest.csv")
    hop_samples = view.window_samples // 4
    total = sum(1 for entry in entries for _ in windows(entry.read(), view, hop_samples))
    chosen = set(np.linspace(0, total - 1, count).astype(int).tolist())
    every = ((w, entry.machine) for entry in entries for w in windows(entry.read(), view, hop_samples))
    return (case for index, case in enumerate(every) if index in chosen)


@pytest.mark.parametrize("name", shipped_models())
def test_simulated_and_extreme_windows(name):
    model = load_model(name)
    running = [
        window
        for label in ("healthy", "outer")
        for window in list(windows(recording_from_array(simulate(label), SAMPLE_RATE_HZ, "g"), model.view))[
            :2
        ]
    ]
    machines = Machine(), replace(EXAMPLE_MACHINE, speed_millirpm=0), Machine(*[2**32 - 1] * 5)
    cases = [(window, EXAMPLE_MACHINE) for window in (*running, *odd_windows(model.view.window_samples))]
    hum = next(islice(odd_windows(model.view.window_samples), 1, None))
    cases += [(hum, replace(EXAMPLE_MACHINE, speed_millirpm=rpm * 1000)) for rpm in (3000, 6000)]
    decisions = assert_parity(model, cases + [(running[0], machine) for machine in machines])
    assert {"sensor-fault", "stopped", "no-verdict"} < {decision.verdict for decision in decisions}


@pytest.mark.parametrize("name", shipped_models())
def test_real_windows(data_dir, name):
    model = load_model(name)
    some = read_manifest(data_dir / "manifest.csv")[::50]
    assert assert_parity(model, [(next(windows(entry.read(), model.view)), entry.machine) for entry in some])


@pytest.mark.soak
@pytest.mark.parametrize("name", shipped_models())
def test_ten_thousand_real_windows(data_dir, name):
    model = load_model(name)
    count = -(-SOAK_WINDOWS // len(shipped_models()))
    decisions = assert_parity(model, real_windows(data_dir, model.view, count))
    compared = sum(Status.COMPARED in decision.status for decision in decisions)
    print(f"\n{name}: {len(decisions):,} windows, {compared:,} of them against a baseline; no bit differs")
    assert len(decisions) == count
