"""The C decision, on the host under sanitizers, against the Python one."""

import struct
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
import pytest

from tests.core.observations import HEALTHY, LABELS, at_speed, rules_with
from tests.export.random_models import random_model
from tests.firmware.host_build import CORE, build_sanitized, run_program
from tinybearing import pipeline
from tinybearing.decision import STATE_BYTES, Reason, Severity, State, Status, decide
from tinybearing.decision import thresholds as c
from tinybearing.decision.measuring import Profile
from tinybearing.levels import MachineClass, zone
from tinybearing.machine import Machine
from tinybearing.protocol.layout import pack
from tinybearing.simulator import EXAMPLE_MACHINE, simulate
from tinybearing.views import VIEWS
from tinybearing.views.view import Series, Signs
from tinybearing.window import Window, WindowFlags
from tinybearing_compiler import c_text
from tinybearing_export.library import core_sources, is_library_source
from tinybearing_export.sources import generated_sources, tables
from tinybearing_export.sources.decision import constant_files
from tinybearing_export.sources.structs import initializer

DRIVERS = Path(__file__).parent / "drivers"
MODELS = {
    LABELS: {},
    ("outer", "healthy"): {
        "span": 1,
        "learning_windows": 1,
        "logit_step_q8": 6_000_000,
        "inverse_temperature_q8": 2560,
    },
    ("normal", "worn", "outer"): {"needs_speed": False},
    ("inner", "outer"): {"logit_step_q8": 1, "needs_bearing": True},
    ("stopped", "unknown", "healthy", "ball", "combined"): {"inverse_temperature_q8": 100},
    (*"abcdefghijklmno", "healthy"): {"span": c.MAX_SPAN, "learning_windows": 30},
}
EVERY_RULES = [rules_with(labels, **changes) for labels, changes in MODELS.items()]


@pytest.fixture(scope="module")
def decide_program():
    listed = ", ".join(map(initializer, EVERY_RULES))
    rules = c_text.source("decision/decision.h", f"const tb_rules_t every_rules[] = {{{listed}}};")
    files = constant_files() | tables.view_files(VIEWS["spectrum"]) | {"rules.c": rules}
    return build_sanitized(
        files, [*sorted(CORE.glob("decision/*.c")), CORE / "scale.c", DRIVERS / "decide.c"]
    )


def random_life(rules, seed):
    """Stretches of one condition with scatter, so that baselines complete and alarms rise and fall."""
    random = np.random.default_rng(seed)

    def rarely(usual, *others):
        return others[random.integers(len(others))] if random.random() < 0.12 else usual

    for _ in range(60):
        machine = rarely(
            rarely(EXAMPLE_MACHINE, at_speed(int(random.integers(300, 6000)))), at_speed(0), Machine()
        )
        levels = rarely(0, -4000, -1800, -700, 600, 32767, -32768) + np.zeros(c.FIRST_LINE_TRAIT, int)
        levels[random.integers(len(levels))] += rarely(0, 900, -1500) + rarely(0, 900)
        levels[c.FIRST_BAND_TRAIT :][: c.FIRST_BEARING_BAND] += rarely(0, 700, 1200)
        logits = random.integers(-90, -30, rules.label_count)
        logits[rules.healthy % c.NO_LABEL] = 0
        logits[random.integers(len(logits))] += random.choice([0, 0, 70, 110, 250])
        heights = np.full(len(Signs().line_heights), 25)
        heights[random.integers(len(heights))] += random.choice([0, 0, 16, 32])
        depths = random.choice([8, 8, 8, 25, 70], len(Signs().series))
        shown = rarely(rarely(3, 1, 2), 0), *(rarely(False, False, True) for _ in range(5))
        signs = Signs(
            rarely(0, 1),
            resolved=rarely(True, False, True),
            modulated=rarely(False, True),
            smeared=rarely(False, True),
            unsteady=rarely(False, False, True),
        )
        seen = replace(
            HEALTHY,
            sample_count=rarely(1000, 99, 100),
            kurtosis_q8=rarely(768, 0, 1024, 9999),
            flags=rarely(HEALTHY.flags, *WindowFlags, WindowFlags.NONE),
        )
        for _ in range(random.choice([1, 2, 8, 25])):
            level, *rest = (levels + random.integers(-150, 150, len(levels))).clip(-32768, 32767).tolist()
            profile = Profile(level, tuple(rest[: c.BANDS]), tuple(rest[c.BANDS :]), *shown)
            noisy = (logits + random.integers(-20, 20, len(logits))).clip(-128, 127)
            lines = tuple((heights + random.integers(-5, 5, len(heights))).tolist())
            series = tuple(
                Series(*random.integers([0, depth - 5, 0], [10**6, depth + 5, 6]).tolist())
                for depth in depths
            )
            signs = replace(signs, line_heights=lines, series=series)
            yield machine, replace(seen, profile=profile, signs=signs, logits=tuple(noisy.tolist()))


def run_in_c(program, index, state_bytes, life):
    return run_program(
        program,
        struct.pack("<i", index)
        + state_bytes
        + b"".join(pack(machine) + pack(seen) for machine, seen in life),
    )


def test_decisions_and_states_are_the_same_bytes(decide_program):
    reasons, severities, statuses = set(), set(), Status.NONE
    for seed in range(4 * len(EVERY_RULES)):
        index = seed % len(EVERY_RULES)
        rules, labels, state = EVERY_RULES[index], list(MODELS)[index], State()
        life = list(random_life(rules, seed))
        output = memoryview(run_in_c(decide_program, index, state.to_bytes(), life))
        for step, (machine, seen) in enumerate(life):
            decision, state = decide(rules, labels, seen, machine, state)
            expected = decision.to_bytes(labels) + state.to_bytes()
            assert output[step * len(expected) :][: len(expected)] == expected, f"seed {seed}, step {step}"
            reasons.add(decision.reason)
            severities.add(decision.severity)
            statuses |= decision.status
    assert (reasons, severities, statuses) == (set(Reason), set(Severity), ~Status.NONE)


@pytest.mark.parametrize("index", range(len(EVERY_RULES)))
def test_no_bytes_of_state_lead_to_undefined_behaviour(decide_program, index):
    random = np.random.default_rng(index)
    for choices in (range(256), (0, 0x7F, 0x80, 0xFF), (0, 0, 1)):
        state_bytes = random.choice(choices, STATE_BYTES).astype(np.uint8).tobytes()
        assert run_in_c(decide_program, index, state_bytes, random_life(EVERY_RULES[index], index))


def push_program(model):
    sizes = {
        "TB_NETWORK_ARENA_BYTES": model.graph.input.size,
        "TB_NETWORK_INPUT_BYTES": model.graph.input.size,
        "TB_NETWORK_OUTPUT_BYTES": model.graph.output.size,
        "TB_NETWORK_INPUT_OFFSET": 0,
        "TB_NETWORK_OUTPUT_OFFSET": 0,
    }
    defines = (c_text.define(name, size) for name, size in sizes.items())
    files = {name: text for name, text in generated_sources(model).items() if is_library_source(name)}
    files["tb_network.h"] = c_text.header("tb_network.h", *defines, "void tb_network_run(int8_t *arena);")
    return build_sanitized(
        files, [*(path for path in core_sources() if path.suffix == ".c"), DRIVERS / "push.c"]
    )


@pytest.mark.parametrize(
    "view_name", ["combs", "orders", "spectrum", pytest.param("image-128", marks=pytest.mark.soak)]
)
def test_pushed_samples_give_the_references_verdicts(monkeypatch, view_name):
    model = random_model(view_name)
    monkeypatch.setattr(pipeline.reference, "run", lambda graph, values: values.ravel()[: graph.output.size])
    size = model.view.window_samples
    running = np.rint(simulate("healthy", seconds=7)[: 4 * size].reshape(4, size) * 20_000)
    noise = np.random.default_rng(0).normal(0, 3, size)
    hum = noise + 30 * np.sin(2 * np.pi * 50 * np.arange(size) / model.view.sample_rate_hz)
    signals = [*running, noise, hum, 900 * noise, np.full(size, 7), (running[0] * 30).clip(-32768, 32767)]
    flags = [WindowFlags.NONE, WindowFlags.GAP, *[WindowFlags.NONE] * 6, WindowFlags.CLIPPED]
    stream = np.concatenate(signals).astype("<i2")

    # The block with the gap ends with its window, and must not spoil the next. No block says it is clipped.
    cuts = [1, size + 5, 2 * size, 2 * size, 3 * size + 700, 6 * size - 1]
    blocks = [
        struct.pack("<HH", len(block), WindowFlags.GAP * (index == 2)) + block.tobytes()
        for index, block in enumerate(np.split(stream, cuts))
    ]
    program = push_program(model)
    for g_per_count in (0, 2**-15, 2**-11):
        expected, state = b"", State()
        for samples, flag in zip(stream.reshape(-1, size), flags, strict=True):
            window = Window(
                samples, g_per_count or 1, flag | WindowFlags(WindowFlags.SCALE_IS_G * bool(g_per_count))
            )
            judgement, state = pipeline.judge(model, window, EXAMPLE_MACHINE, state)
            decision, levels = judgement.decision, judgement.levels
            zones = "".join(zone(levels, machine_class) or "-" for machine_class in MachineClass)
            expected += decision.to_bytes(model.info.labels) + levels.to_bytes() + state.to_bytes()
            expected += f"{zones}-{decision.verdict}: {decision.reason.text}\n".encode()
        opening = struct.pack("<5If", *astuple(EXAMPLE_MACHINE), g_per_count)
        assert run_program(program, opening + b"".join(blocks)) == expected
