"""What a machine with a good bearing does, much of which can pass for a fault."""

from collections.abc import Callable

import numpy as np

from tinybearing.simulator.rig import NYQUIST_HZ, Rig, Signal, Turns, filtered, unit_rms

HIGHEST_TONE_HZ = 0.95 * NYQUIST_HZ


def noise_floor(rig: Rig) -> Signal:
    """Rolling and flow noise through the structure, plus the sensor's own, at unit RMS."""
    noise = filtered(rig.noise(), rig.housing)
    if rig.chance(0.45):
        for order in rig.rng.choice([1, 1, 2, 2, 3, 4, 5, 6], rig.rng.integers(1, 4)):
            noise *= 1 + rig.rng.uniform(0, 0.5) * rig.tone(order * rig.shaft_turns)
    return unit_rms(noise + rig.log_uniform(0.01, 0.5) * rig.noise())


def imbalance(rig: Rig) -> Signal:
    return rig.tone(rig.shaft_turns)


def misalignment(rig: Rig) -> Signal:
    return _harmonics(rig, rig.shaft_turns, rig.shaft_hz, np.arange(2, rig.rng.integers(4, 12)))


def blades_and_slots(rig: Rig) -> Signal:
    orders = np.round(np.exp(rig.rng.uniform(np.log(3), np.log(120), 6)))
    return _harmonics(rig, rig.shaft_turns, rig.shaft_hz, orders)


def gears(rig: Rig) -> Signal:
    """A mesh tone, modulated by this shaft and by the mating one."""
    teeth, mating_teeth = rig.rng.integers(12, 90, 2)
    mesh = _harmonics(rig, rig.shaft_turns, rig.shaft_hz, teeth * np.arange(1, 4))
    mating_turns = rig.shaft_turns * teeth / mating_teeth
    depth, mating_depth = rig.rng.uniform(0, 0.6, 2).tolist()
    return mesh * (1 + depth * rig.tone(rig.shaft_turns) + mating_depth * rig.tone(mating_turns))


def mains_hum(rig: Rig) -> Signal:
    mains_hz = float(rig.rng.choice([50, 60]))
    return _harmonics(rig, mains_hz * rig.time_s, mains_hz, np.arange(1, 8))


def inverter(rig: Rig) -> Signal:
    """A switching tone with sidebands at twice the supply frequency."""
    carrier = rig.tone(rig.rng.uniform(600, HIGHEST_TONE_HZ) * rig.time_s)
    return carrier * (1 + rig.rng.uniform(0.2, 1) * rig.tone(_twice_supply_turns(rig)))


def electrical_buzz(rig: Rig) -> Signal:
    return _impacts(rig, _twice_supply_turns(rig) * rig.rng.choice([0.5, 1, 1, 3]), jitter=1e-4)


def looseness(rig: Rig) -> Signal:
    """Knocks locked to the shaft: a loose foot, a coupling's jaws, a rubbing seal."""
    per_turn = rig.rng.choice([0.5, 1, 2, 3, 4], p=[0.08, 0.6, 0.22, 0.04, 0.06])
    knocks = _impacts(rig, per_turn * rig.shaft_turns, jitter=rig.log_uniform(1e-4, 2e-3))
    return knocks * rig.load_zone(rig.shaft_turns, rig.rng.uniform(0.2, 1))


def stray_knocks(rig: Rig) -> Signal:
    rate_hz = rig.log_uniform(1, 100)
    struck = rig.rng.random(len(rig.time_s), dtype=np.float32) < rate_hz / (2 * NYQUIST_HZ)
    return rig.ring(struck * rig.noise() ** 3)


def other_shaft(rig: Rig) -> Signal:
    """Knocks once a turn of a shaft that is geared or belted to this one, and mostly slower."""
    if rig.chance(0.4):
        ratio = rig.rng.choice([1 / 5, 1 / 4, 1 / 3, 1 / 3, 1 / 2, 2 / 3, 3 / 5, 3 / 4, 3 / 2])
    else:
        ratio = rig.log_uniform(0.12, 1.6)
    knocks = _impacts(rig, rig.shaft_turns * ratio, jitter=rig.log_uniform(5e-5, 2e-3))
    return knocks * rig.load_zone(rig.shaft_turns, rig.rng.uniform(0, 0.9))


def gear_teeth(rig: Rig) -> Signal:
    """Each tooth strikes as it meshes, with a force that repeats each turn of either gear."""
    teeth, mating_teeth = rig.rng.integers(12, 60), rig.rng.integers(12, 100)
    if teeth * rig.shaft_hz > NYQUIST_HZ / 2:
        return gears(rig)
    force = rig.strikes(teeth * rig.shaft_turns, jitter=1e-4, spread=rig.rng.uniform(0.05, 0.6))
    for count, turns in ((teeth, rig.shaft_turns), (mating_teeth, rig.shaft_turns * teeth / mating_teeth)):
        tooth_forces = np.exp(rig.rng.uniform(0.1, 0.7) * rig.rng.standard_normal(count, dtype=np.float32))
        force *= tooth_forces[(turns * count).astype(np.int64) % count]
    return rig.ring(force)


def vanes(rig: Rig) -> Signal:
    """Flow noise swells as each vane or blade passes, over the tones of the shaft and of that passing."""
    count = rig.rng.integers(3, 13)
    swell = rig.load_zone(count * rig.shaft_turns, rig.rng.uniform(0.2, 0.9))
    tones = _harmonics(rig, rig.shaft_turns, rig.shaft_hz, np.array([1, 1, 2, count, count, 2 * count]))
    return rig.ring(rig.noise() * swell * rig.load_zone(rig.shaft_turns, rig.rng.uniform(0, 0.6))) + tones


def motor_tones(rig: Rig) -> Signal:
    """A quiet motor's forest of tones: slot and magnetic ones, each with sidebands at the shaft's rate."""
    total = np.zeros(len(rig.time_s), np.float32)
    supply_turns = _twice_supply_turns(rig)
    for _ in range(rig.rng.integers(3, 12)):
        order = rig.rng.integers(3, max(4, int(HIGHEST_TONE_HZ * 0.9 / rig.shaft_hz - 8)))
        carrier = order * rig.shaft_turns + rig.rng.integers(-1, 2) * rig.chance(0.5) * supply_turns
        level = rig.log_uniform(0.1, 1)
        for sideband in rig.rng.choice(9, rig.rng.integers(1, 5), replace=False) - 4:
            total += level * rig.log_uniform(0.15, 1) * rig.tone(carrier + sideband * rig.shaft_turns)
    return total


def drive_interference(rig: Rig) -> Signal:
    """A drive's switching, picked up by the cable in bursts. It passes through no housing, so it is white."""
    total = np.zeros(len(rig.time_s), np.float32)
    for rate_hz in (rig.log_uniform(15, 400), rig.rng.choice([100, 120, 300, 360]))[: rig.rng.integers(1, 3)]:
        bursts = rig.load_zone(rate_hz * rig.time_s, rig.rng.uniform(0.7, 1)) ** rig.rng.uniform(1, 6)
        spikes = rig.noise() ** rig.rng.choice([1, 3])
        total += rig.log_uniform(0.4, 1) * unit_rms(bursts * spikes)
    return unit_rms(total)


def cavitation(rig: Rig) -> Signal:
    """Bubbles collapse in irregular swarms."""
    knots = rig.rng.standard_normal(int(rig.log_uniform(5, 200) * rig.time_s[-1]) + 2)
    swarms = np.interp(rig.time_s, np.linspace(0, rig.time_s[-1], len(knots)), knots)
    return rig.ring(rig.noise() * np.exp(rig.rng.uniform(0.2, 0.9) * swarms).astype(np.float32))


# Each source's chance of being there, and its range of levels against the noise floor.
SOURCES: dict[Callable[[Rig], Signal], tuple[float, float, float]] = {
    imbalance: (0.85, 0.01, 3.0),
    misalignment: (0.7, 0.02, 2.0),
    blades_and_slots: (0.8, 0.05, 3.0),
    gears: (0.25, 0.1, 4.0),
    mains_hum: (0.35, 0.02, 2.0),
    inverter: (0.45, 0.1, 4.0),
    electrical_buzz: (0.2, 0.1, 1.5),
    looseness: (0.4, 0.1, 3.0),
    stray_knocks: (0.35, 0.1, 1.5),
    other_shaft: (0.25, 0.15, 3.0),
    gear_teeth: (0.12, 0.2, 2.0),
    vanes: (0.15, 0.3, 1.5),
    drive_interference: (0.15, 0.2, 3.0),
    motor_tones: (0.3, 0.2, 2.0),
    cavitation: (0.06, 0.5, 3.0),
}


def healthy_machine(rig: Rig) -> Signal:
    """The noise floor at unit RMS, with a random few of `SOURCES` on top."""
    signal = noise_floor(rig)
    quiet = rig.chance(0.25)
    for source, (probability, quietest, loudest) in SOURCES.items():
        if rig.chance(probability / 4 if quiet else probability):
            signal += rig.log_uniform(quietest, loudest) * source(rig)
    return signal


def _harmonics(rig: Rig, turns: Turns, rate_hz: float, orders: np.ndarray) -> Signal:
    total = np.zeros(len(turns), np.float32)
    for order in orders[orders * rate_hz < HIGHEST_TONE_HZ]:
        total += rig.log_uniform(0.03, 1) * rig.tone(order * turns)
    return total


def _twice_supply_turns(rig: Rig) -> Turns:
    """From the mains, or from a drive that leads the shaft by the motor's slip."""
    if rig.chance(0.5):
        return float(rig.rng.choice([100, 120])) * rig.time_s
    pole_pairs = rig.rng.choice([1, 2, 2, 3])
    return 2 * pole_pairs * rig.shaft_hz * rig.rng.uniform(1.001, 1.04) * rig.time_s


def _impacts(rig: Rig, turns: Turns, jitter: float) -> Signal:
    force = rig.strikes(turns, jitter, spread=rig.rng.uniform(0.02, 0.6))
    if rig.chance(0.5):
        force = rig.roughen(force, rig.log_uniform(3e-4, 6e-3))
    return rig.ring(force)
