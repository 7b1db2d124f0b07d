"""Made-up observations, so that the decision can be tested with no signal and no network."""

from dataclasses import replace

from tinybearing.decision.checks import Observation
from tinybearing.decision.lines import Lines
from tinybearing.decision.profile import Profile
from tinybearing.decision.step import decide

from tinybearing.decision import State
from tinybearing.decision import constants as c
from tinybearing.decision.thresholds import FaultLine, Rules
from tinybearing.simulator import EXAMPLE_MACHINE
from tinybearing.window import WindowFlags

LABELS = ("healthy", "inner", "outer")
DECIBEL = 85
# One step of a logit is a sixteenth of a doubling of the odds, and a lead of 96 steps is clear.
RULES = Rules(
    LABELS,
    logit_step_q8=16 * 256,
    clear_margin=96 * 16,
    span=3,
    learning_windows=10,
    min_samples=100,
    needs_machine=True,
    feature_shape=(c.LINE_VOICES, 1, 2),
    fault_lines=(FaultLine(label=2, channel=0), FaultLine(label=1, channel=1)),
)


def profile(gain_db=0, carpet_db=0):
    level = gain_db * DECIBEL
    return Profile(level, (level,) * c.BANDS, (level + carpet_db * DECIBEL,) * c.CARPETS)


def outer_line(height_db):
    """In one voice. Noise stands 9 dB high in the others."""
    return (height_db * DECIBEL,) + (9 * DECIBEL,) * (c.FAULT_LINES * c.LINE_VOICES - 1)


HEALTHY = Observation(
    profile(), Lines.MECHANICAL, 1000, 3 * 256, WindowFlags.SCALE_IS_G, True, outer_line(9), (40, 0, 0)
)
WEAK_OUTER = replace(HEALTHY, logits=(0, -40, 20))
CLEAR_OUTER = replace(HEALTHY, logits=(-60, -60, 60))
CLEAR_INNER = replace(HEALTHY, logits=(-60, 60, -60))
WILD = replace(HEALTHY, logits=(-128, -128, 127), profile=profile(gain_db=40))
ROUGH = replace(HEALTHY, profile=profile(carpet_db=7))
NOISE = replace(HEALTHY, lines=Lines.NONE)
AT_REST = replace(NOISE, profile=profile(gain_db=-50))
FLAT = replace(HEALTHY, flags=WindowFlags.FLAT)
GAP = replace(HEALTHY, flags=WindowFlags.GAP)


def at_speed(rpm):
    return replace(EXAMPLE_MACHINE, speed_millirpm=rpm * 1000)


def run(observations, state=None, machine=EXAMPLE_MACHINE, rules=RULES):
    state, decisions = state or State(), []
    for seen in observations:
        decision, state = decide(rules, seen, machine, state)
        decisions.append(decision)
    return decisions, state


def learned(seen=HEALTHY):
    return run([seen] * RULES.learning_windows)[1]
