"""A window's whole way to a verdict, bit for bit as `tb_judge` takes it on the device."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tinybearing.decision import Decision, State
from tinybearing.decision.checks import Observation
from tinybearing.decision.fault_lines import line_heights
from tinybearing.decision.lines import find_lines
from tinybearing.decision.profile import measure_profile
from tinybearing.decision.rules import Rules, rules_for
from tinybearing.decision.step import decide
from tinybearing.levels import Levels, measure_levels
from tinybearing.machine import Machine
from tinybearing.model import Model
from tinybearing.views.view import Features
from tinybearing.window import Window
from tinybearing_compiler.graph import reference


@dataclass(frozen=True)
class Judgement:
    """Features and logits are computed even where the decision cannot use them."""

    features: Features
    logits: NDArray[np.int8]
    decision: Decision
    levels: Levels


def judge(
    model: Model, window: Window, machine: Machine, state: State, rules: Rules | None = None
) -> tuple[Judgement, State]:
    """`rules` default to the model's own, which the device follows."""
    view, rules = model.view, rules or rules_for(model)
    spectrum = view.spectrum(window.samples)
    levels = measure_levels(window, spectrum, view)
    features = view.features(spectrum, machine)
    logits = reference.run(model.graph, features.values).ravel()
    seen = Observation(
        profile=measure_profile(spectrum, window.scale),
        lines=find_lines(spectrum, view.sample_rate_hz, machine.speed_millirpm),
        sample_count=len(window.samples),
        kurtosis_q8=levels.kurtosis_q8,
        flags=window.flags,
        resolved=features.resolved,
        line_heights=line_heights(rules, features.values),
        logits=tuple(logits.tolist()),
    )
    decision, state = decide(rules, seen, machine, state)
    return Judgement(features, logits, decision, levels), state
