"""Random machines to train on: any speed, bearing, sensor and fault, described well, badly or hardly at all.

The shares and ranges here are chosen, not measured: they are meant to be wider than any one plant's.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from tinybearing.machine import FaultOrders, Machine
from tinybearing.simulator.background import healthy_machine
from tinybearing.simulator.faults import DEFECTS, Bearing, ball_pass, waviness
from tinybearing.simulator.rig import NYQUIST_HZ, Rig, Signal

# `unknown` is a plain train of impacts that the speed and bearing, as they were typed, do not explain.
LABEL_SHARES = {
    "healthy": 0.43,
    "inner": 0.15,
    "outer": 0.15,
    "ball": 0.1,
    "cage": 0.02,
    "combined": 0.015,
    "unknown": 0.135,
}

# A defect's power over the background's, in the quarter of the band where it shows best.
DAMAGED_DB = (-6.0, 22.0)
# From here up a defect is plain enough to find with no knowledge of its frequency.
PLAIN_DB = 2.0
# Another bearing on the machine shows faintly through the housing, at frequencies of its own.
NEIGHBOUR_DB = (-12.0, -3.0)
# Good bearings are not perfect: balls passing through the load leave faint lines at the race frequencies.
GOOD_DB = (-16.0, -7.0)
FAINT_LINE_CHANCES = {"outer": 0.2, "inner": 0.25, "ball": 0.15, "cage": 0.15}
# These spread their power over many lines, so they need more of it to be as plain.
SPREAD_DB = {"inner": 2.0, "ball": 4.0, "cage": 3.0}

# How often the user gives no bearing, or only its outer size, and how often the shaft's speed changes.
NO_BEARING_CHANCE = 0.2
ESTIMATED_BEARING_CHANCE = 0.06
CHANGING_SPEED_CHANCE = 0.1
# Past this swing of the speed only a plain defect still shows.
FOLLOWED_SWING = 0.04
# How often a defect strikes with no slip at all.
LOCKED_CHANCE = 0.4

BANDS = 16


@dataclass(frozen=True)
class SimulatedRun:
    """`machine` is as its user would type it; `true_rpm` is what the shaft did."""

    signal: Signal
    label: str
    machine: Machine
    true_rpm: float


def random_run(seed: int | tuple[int, ...], sample_count: int) -> SimulatedRun:
    rng = np.random.default_rng(seed)
    label = str(rng.choice(list(LABEL_SHARES), p=list(LABEL_SHARES.values())))
    rpm = _random_rpm(rng)
    rig = Rig.start(rng, rpm / 60, sample_count)
    swing = rig.log_uniform(0.005, 0.1) if rig.chance(CHANGING_SPEED_CHANCE) else 0
    if swing:
        rig = rig.with_changing_speed(swing)
    bearing = Bearing(random_orders(rng), slip=_random_slip(rng))
    typed_error = rng.normal(0, 0.008) if rig.chance(0.6) else rng.uniform(-0.08, 0.08)
    machine = Machine.of(rpm / (1 + typed_error), bearing.orders)
    background, defect, lowest_db = healthy_machine(rig), label, DAMAGED_DB[0]
    if label == "unknown":
        defect, lowest_db = str(rng.choice(["inner", "outer", "ball"], p=[0.4, 0.52, 0.08])), PLAIN_DB
        machine = described_wrongly(rng, machine, defect)
    elif label == "healthy" and rig.chance(0.04):
        machine = described_wrongly(rng, machine, "outer")
    elif rig.chance(NO_BEARING_CHANCE + ESTIMATED_BEARING_CHANCE):
        machine, lowest_db = described_loosely(rng, machine), (lowest_db + PLAIN_DB) / 2
    if swing > FOLLOWED_SWING:
        lowest_db = PLAIN_DB
    if machine.has_orders and rig.chance(0.2):
        neighbour = Bearing(random_orders(rng), slip=1.0)
        if not _is_expected(rpm * np.array([neighbour.orders.bpfo, neighbour.orders.bpfi]), machine, 0.04):
            race = str(rng.choice(["inner", "outer"]))
            background = with_defects(rig, neighbour, background, {race: rng.uniform(*NEIGHBOUR_DB)})
    signal = with_defects(rig, bearing, background, _defect_levels_db(rig, defect, lowest_db))
    return SimulatedRun(_sensed(rig, signal), label, machine, rpm)


def described_loosely(rng: np.random.Generator, machine: Machine) -> Machine:
    """With no bearing, or with the cage's order roughly known and the number of balls not."""
    if rng.random() < NO_BEARING_CHANCE / (NO_BEARING_CHANCE + ESTIMATED_BEARING_CHANCE):
        return Machine(machine.speed_millirpm)
    ball_over_pitch = (1 - 2 * machine.orders.ftf) * rng.normal(1, 0.06)
    return Machine.of(machine.rpm, FaultOrders.estimated(ball_over_pitch))


def described_wrongly(rng: np.random.Generator, machine: Machine, defect: str) -> Machine:
    """With another speed or bearing, so that this defect strikes at neither race's rate, nor its own."""
    strike_rpm = machine.rpm * machine.orders.strikes[defect]
    while True:
        rpm, orders = machine.rpm, machine.orders
        if rng.random() < 0.45:
            orders = random_orders(rng)
        elif rng.random() < 0.3:
            rpm *= rng.choice([1 / 2, 2 / 3, 5 / 6, 6 / 5, 3 / 2, 2])  # Another pole count, or other mains.
        else:
            rpm *= np.exp(rng.choice([-1, 1]) * rng.uniform(0.09, 0.7))
        # A wrong speed is searched for, so it can bring a frequency further than slip alone does.
        reach = 0.045 if rpm == machine.rpm else 0.09
        if 300 <= rpm <= 6000 and not _is_expected(
            strike_rpm, Machine.of(rpm, orders), reach, {"inner", "outer", defect}
        ):
            return Machine.of(rpm, orders)


def _is_expected(
    strikes_per_minute: ArrayLike, machine: Machine, reach: float, defects: Iterable[str] = DEFECTS
) -> bool:
    expected = machine.rpm * np.array([machine.orders.strikes[defect] for defect in defects])
    return bool((np.abs(np.divide.outer(strikes_per_minute, expected) - 1) <= reach).any())


def with_defects(rig: Rig, bearing: Bearing, background: Signal, levels_db: dict[str, float]) -> Signal:
    """Each defect stands at its level over the background's noise, where it shows best."""
    floor_power = np.median(_band_bins(background), axis=1) / np.log(2)
    signal = background
    for name, level_db in levels_db.items():
        source = (DEFECTS | {"ball_pass": ball_pass, "waviness": waviness})[name]
        defect = source(rig, replace(bearing, locked=rig.chance(LOCKED_CHANCE)))
        band_db = 10 * np.log10(_band_bins(defect).mean(axis=1) / floor_power + 1e-20)
        signal = signal + defect * np.float32(
            10 ** ((level_db - np.sort(band_db)[-BANDS // 4 :].mean()) / 20)
        )
    return signal


def _random_rpm(rng: np.random.Generator) -> float:
    """Some are induction motors on the mains, just under a synchronous speed."""
    if rng.random() < 0.25:
        return float(rng.choice([900, 1000, 1200, 1500, 1500, 1800, 1800, 3000, 3600]) * rng.uniform(0.95, 1))
    return float(
        np.exp(rng.uniform(np.log(300), np.log(6000)) if rng.random() < 0.4 else rng.uniform(6.3, 8.2))
    )


def random_orders(rng: np.random.Generator) -> FaultOrders:
    """Most bearings have 7 to 10 balls, which fill a little over half of the pitch circle."""
    common = rng.random() < 0.7
    balls = int(rng.choice([7, 8, 8, 8, 9, 9, 10]) if common else rng.integers(11, 25))
    ball_over_pitch = np.sin(np.pi / balls) * rng.uniform(0.54, 0.70 if common else 0.85)
    return FaultOrders.estimated(ball_over_pitch).with_balls(balls)


def _random_slip(rng: np.random.Generator) -> float:
    """Also stands for makers' differences inside bearings of one size."""
    return 1 + (rng.normal(-0.001, 0.005) if rng.random() < 0.7 else rng.uniform(-0.03, 0.025))


def _defect_levels_db(rig: Rig, label: str, low_db: float) -> dict[str, float]:
    levels = {
        name: rig.rng.uniform(*GOOD_DB) + SPREAD_DB.get(name, 0)
        for name, probability in FAINT_LINE_CHANCES.items()
        if rig.chance(probability)
    }
    if rig.chance(0.3):
        levels["ball_pass"] = rig.rng.uniform(-10, 2)
    if rig.chance(0.25):
        levels["waviness"] = rig.rng.uniform(-12, 6)
    high_db = DAMAGED_DB[1]
    low_db += SPREAD_DB.get(label, 0)
    if label == "combined":
        # Both must be plain to see, or the stronger one is the right answer.
        level_db = rig.rng.uniform(low_db + 6, high_db)
        levels |= {name: level_db + rig.rng.uniform(-2, 2) for name in ("inner", "outer")}
    elif label != "healthy":
        levels[label] = low_db + (high_db - low_db) * rig.rng.random() ** 1.5
        if label in ("inner", "outer") and rig.chance(0.25):
            # Debris from one race marks the other, and the plainer fault is still the right answer.
            levels["inner" if label == "outer" else "outer"] = levels[label] - rig.rng.uniform(5, 16)
    return levels


def _band_bins(signal: Signal) -> np.ndarray:
    power = np.abs(np.fft.rfft(signal)[1:]) ** 2
    return power[: len(power) // BANDS * BANDS].reshape(BANDS, -1)


def _sensed(rig: Rig, signal: Signal) -> Signal:
    """Some sensors and recorders lose the top of the band, leaving only their own noise there."""
    if not rig.chance(0.15):
        return signal
    spectrum = np.fft.rfft(signal)
    over_corner = np.linspace(0, NYQUIST_HZ / rig.rng.uniform(1800, 4500), len(spectrum), dtype=np.float32)
    return (np.fft.irfft(spectrum / (1 + over_corner**24), len(signal)) + 0.003 * rig.noise()).astype(
        np.float32
    )
