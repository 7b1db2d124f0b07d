"""Plain examples of each verdict, for the demo and for tests."""

import numpy as np

from tinybearing.machine import FaultOrders, Machine
from tinybearing.simulator import background
from tinybearing.simulator.faults import DEFECTS, Bearing
from tinybearing.simulator.rig import Rig, Signal, filtered, unit_rms
from tinybearing.window import SAMPLE_RATE_HZ
from tinybearing_compiler.errors import InputError

LABELS = ("healthy", *DEFECTS, "combined")

# A 6205 on a four-pole, 60 Hz motor.
EXAMPLE_MACHINE = Machine.of(1796, FaultOrders(bpfo=3.5848, bpfi=5.4152, bsf=2.3567, ftf=0.3983))

NOISE_RMS_G = 0.03
DEFECT_OVER_NOISE = 2.0


def simulate(label: str, machine: Machine = EXAMPLE_MACHINE, seconds: float = 5.0, seed: int = 0) -> Signal:
    """A running machine with the usual shaft tones, and a clear defect unless `label` is healthy."""
    if label not in LABELS:
        raise InputError(f"cannot simulate '{label}': choose one of {', '.join(LABELS)}")
    rig = Rig.start(np.random.default_rng(seed), machine.rpm / 60, round(seconds * SAMPLE_RATE_HZ))
    signal = unit_rms(filtered(rig.noise(), rig.housing) + 0.5 * rig.noise())
    signal += background.imbalance(rig) + background.misalignment(rig) + background.blades_and_slots(rig)
    for defect in {"healthy": (), "combined": ("inner", "outer")}.get(label, (label,)):
        signal += DEFECT_OVER_NOISE * DEFECTS[defect](rig, Bearing(machine.orders, slip=1.0))
    return signal * np.float32(NOISE_RMS_G)
