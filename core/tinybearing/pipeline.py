"""A window's whole way to a verdict, bit for bit as `tb_judge` takes it on the device."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tinybearing.decision import Decision, State, decide
from tinybearing.decision.measuring import Observation, measure_profile
from tinybearing.decision.thresholds import Rules, rules_for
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
    features, levels, seen = observe(model, window, machine)
    decision, state = decide(rules or rules_for(model), model.info.labels, seen, machine, state)
    return Judgement(features, np.array(seen.logits, np.int8), decision, levels), state


def observe(model: Model, window: Window, machine: Machine) -> tuple[Features, Levels, Observation]:
    """All that depends on neither the thresholds nor the windows before."""
    view = model.view
    spectrum = view.spectrum(window.samples)
    levels = measure_levels(window, spectrum, view)
    features = view.features(spectrum, machine)
    seen = Observation(
        profile=measure_profile(spectrum, window.scale, view.sample_rate_hz, machine.speed_millirpm),
        signs=features.signs,
        kurtosis_q8=levels.kurtosis_q8,
        sample_count=len(window.samples),
        flags=window.flags,
        logits=tuple(reference.run(model.graph, features.values).ravel().tolist()),
    )
    return features, levels, seen
