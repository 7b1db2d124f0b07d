"""Made-up observations, so that the decision can be tested with no signal and no network."""

import math
from dataclasses import replace

from tinybearing.decision import State, decide
from tinybearing.decision import thresholds as t
from tinybearing.decision.measuring import Observation, Profile
from tinybearing.simulator import EXAMPLE_MACHINE
from tinybearing.views.combs import COMBS
from tinybearing.views.view import NO_SERIES, STRIKE_KINDS, Series, Signs
from tinybearing.window import WindowFlags

LABELS = ("healthy", "inner", "outer", "unknown")
STEPS_PER_NAT = 24


def rules_with(labels, **changes):
    """A lead of 96 steps is clear, and one of 24 where the impacts are 25% deep."""
    rules = t.rules_of(COMBS, labels, 1 / STEPS_PER_NAT, {"clear_margin": 3.99, "deep_margin": 0.99})
    return replace(rules, **{"learning_windows": 10, "min_samples": 100} | changes)


RULES = rules_with(LABELS)


def profile(gain_db=0, carpet_db=0, tones=3, resonance=False, **flags):
    level = gain_db * t.DECIBEL
    shown = {"high_tone": False, "is_pure_tone": False, "is_narrow": False, "is_coarse": False} | flags
    return Profile(
        level, (level,) * t.BANDS, (level + carpet_db * t.DECIBEL,) * t.CARPETS, tones, resonance, **shown
    )


def with_signs(seen, **signs):
    return replace(seen, signs=replace(seen.signs, **signs))


def with_outer_line(seen, height_db):
    """In one voice. Noise stands 9 dB high in the others."""
    heights = [round(decibels * 0.8 * math.log2(10)) for decibels in [height_db] + [9] * 14]
    return with_signs(seen, line_heights=tuple(heights))


def with_series(seen, kind, depth_percent, lines=2):
    found = Series(100_000, depth_percent, lines)
    return with_signs(seen, series=tuple(found if kind == each else NO_SERIES for each in STRIKE_KINDS))


HEALTHY = with_outer_line(
    Observation(profile(), Signs(), 3 * 256, 1000, WindowFlags.SCALE_IS_G, (40, 0, 0, -40)), 9
)
WEAK_OUTER = replace(HEALTHY, logits=(0, -40, 20, -80))
CLEAR_OUTER = replace(HEALTHY, logits=(-60, -60, 60, -60))
CLEAR_INNER = replace(HEALTHY, logits=(-60, 60, -60, -60))
WILD = replace(HEALTHY, logits=(-128, -128, 127, -128), profile=profile(gain_db=40))
ROUGH = replace(HEALTHY, profile=profile(carpet_db=7))
NOISE = replace(HEALTHY, profile=profile(tones=0))
AT_REST = replace(HEALTHY, profile=profile(gain_db=-50, tones=0))
FLAT = replace(HEALTHY, flags=WindowFlags.FLAT)
GAP = replace(HEALTHY, flags=WindowFlags.GAP)


def at_speed(rpm):
    return replace(EXAMPLE_MACHINE, speed_millirpm=rpm * 1000)


def run(observations, state=None, machine=EXAMPLE_MACHINE, labels=LABELS, **changes):
    rules, state, decisions = rules_with(labels, **changes), state or State(), []
    for seen in observations:
        decision, state = decide(rules, labels, seen, machine, state)
        decisions.append(decision)
    return decisions, state


def learned(seen=HEALTHY):
    return run([seen] * RULES.learning_windows)[1]
