"""Bearing defects, each a train of impacts at unit RMS."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tinybearing.machine import FaultOrders
from tinybearing.simulator.rig import NYQUIST_HZ, Rig, Signal, Turns, unit_rms


@dataclass(frozen=True)
class Bearing:
    """`slip` is the cage's true speed over its kinematic one: it lowers BPFO and raises BPFI together.

    A bearing that is `locked` is loaded so that its balls never skid: its strikes are even in time and
    force, and make a line spectrum, as a gear's do.
    """

    orders: FaultOrders
    slip: float
    locked: bool = False

    def cage_turns(self, rig: Rig) -> Turns:
        return rig.shaft_turns * self.orders.ftf * self.slip

    def outer_turns(self, rig: Rig) -> Turns:
        return rig.shaft_turns * self.orders.bpfo * self.slip

    def inner_turns(self, rig: Rig) -> Turns:
        return rig.shaft_turns * (self.orders.bpfi + self.orders.bpfo) - self.outer_turns(rig)


def outer(rig: Rig, bearing: Bearing) -> Signal:
    """The defect stands still, so only imbalance or an odd ball varies its load."""
    turns = bearing.outer_turns(rig)
    load = rig.load_zone(rig.shaft_turns, rig.rng.uniform(0, 1) * rig.chance(0.6))
    load *= rig.load_zone(bearing.cage_turns(rig), rig.rng.uniform(0, 0.6) * rig.chance(0.25))
    return _race_defect(rig, bearing, turns, load)


def inner(rig: Rig, bearing: Bearing) -> Signal:
    """The defect turns with the shaft, through the load zone."""
    turns = bearing.inner_turns(rig)
    load = rig.load_zone(rig.shaft_turns, rig.rng.uniform(0.2, 1) ** 0.5)
    return _race_defect(rig, bearing, turns, load)


def ball(rig: Rig, bearing: Bearing) -> Signal:
    """The defect rides the cage and meets each race in turn, but only while the ball's axis lets it."""
    spin_turns = rig.shaft_turns * bearing.orders.bsf * bearing.slip * rig.rng.normal(1, 0.004)
    load = rig.load_zone(bearing.cage_turns(rig), rig.rng.uniform(0.2, 1) ** 0.5)
    load *= 1 + rig.rng.uniform(0, 0.6) * rig.tone(spin_turns)
    if rig.chance(0.6):
        turned_away = rig.tone(rig.rng.uniform(0.4, 3) * rig.time_s) > rig.rng.uniform(-0.3, 0.8)
        load *= np.where(turned_away, np.float32(0.1), np.float32(1))
    return _defect(rig, 2 * spin_turns, load, jitter=rig.log_uniform(2e-3, 8e-2))


def cage(rig: Rig, bearing: Bearing) -> Signal:
    steady_load = np.ones(len(rig.time_s), np.float32)
    return _defect(rig, bearing.cage_turns(rig), steady_load, jitter=rig.log_uniform(2e-3, 1.5e-2))


def ball_pass(rig: Rig, bearing: Bearing) -> Signal:
    """No defect: a good bearing's rolling noise swells smoothly as each ball takes the load.

    The load may stand still or turn with an imbalance, and a ring's waviness adds the inner race's rate.
    """
    outer_turns, inner_turns = bearing.outer_turns(rig), bearing.inner_turns(rig)
    swell = rig.load_zone(outer_turns if rig.chance(0.65) else inner_turns, rig.rng.uniform(0.3, 1))
    return rig.ring(rig.noise() * swell * rig.load_zone(rig.shaft_turns, rig.rng.uniform(0, 1)))


DEFECTS: dict[str, Callable[[Rig, Bearing], Signal]] = {
    "inner": inner,
    "outer": outer,
    "ball": ball,
    "cage": cage,
}


def waviness(rig: Rig, bearing: Bearing) -> Signal:
    """No defect: a new bearing's rings are never quite round, and each ball rides their waves in step.

    That makes tones, here and there along a race frequency's harmonics, whose beats look like faint strikes.
    """
    turns = bearing.outer_turns(rig) if rig.chance(0.5) else bearing.inner_turns(rig)
    rate_hz = (turns[-1] - turns[0]) / rig.time_s[-1]
    total = np.zeros(len(turns), np.float32)
    for _ in range(rig.rng.integers(1, 7)):
        first = int(rig.log_uniform(200, 4500) / rate_hz) + 1
        for harmonic in first + rig.rng.choice(5, rig.rng.integers(2, 4), replace=False):
            sideband = rig.rng.integers(-2, 3) * rig.chance(0.4)
            if harmonic * rate_hz < 0.9 * NYQUIST_HZ:
                total += rig.log_uniform(0.15, 1) * rig.tone(harmonic * turns + sideband * rig.shaft_turns)
    return unit_rms(total + 1e-3 * rig.noise())


def _race_defect(rig: Rig, bearing: Bearing, turns: Turns, load: Signal) -> Signal:
    if not bearing.locked:
        return _defect(rig, turns, load, jitter=rig.log_uniform(1e-3, 1.5e-2))
    force = rig.strikes(turns, rig.log_uniform(2e-5, 1e-3), spread=rig.rng.uniform(0.02, 0.3)) * load
    if rig.chance(0.4):
        # A ball strikes again as it climbs out of a long spall.
        period_samples = len(turns) / (turns[-1] - turns[0])
        force += rig.rng.uniform(-1, 1) * np.roll(force, int(period_samples * rig.rng.uniform(0.03, 0.45)))
    return rig.ring(force)


def _defect(rig: Rig, turns: Turns, load: Signal, jitter: float) -> Signal:
    force = rig.strikes(turns, jitter, spread=rig.rng.uniform(0.1, 0.7)) * load
    if rig.chance(0.35):
        period_s = rig.time_s[-1] / (turns[-1] - turns[0])
        force = rig.roughen(force, min(period_s, 0.02) * rig.rng.uniform(0.03, 0.4))
    return rig.ring(force)
