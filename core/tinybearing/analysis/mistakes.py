"""A plain fault as a user may really bring it: described wrongly, sensed badly, or with no bearing given."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import soxr

from tinybearing.bearings import BEARINGS
from tinybearing.machine import Machine
from tinybearing.recordings import Recording, recording_from_array
from tinybearing.recordings.windowing import resampled
from tinybearing.window import SAMPLE_RATE_HZ

NO_BEARING = "no_bearing"
# Round figures. Three windows settle a verdict, and the speed is wrong by more than any view searches.
RETRIED_S = 4.8
WRONG_SPEED_FACTOR = 0.85
SLOW_SENSOR_RATE_HZ = 1000
# Two neighbouring sizes, with 8 and 9 balls. The one that is less like the true bearing is given.
WRONG_BEARINGS = ("6204", "6205")


def with_mistakes(recording: Recording, machine: Machine) -> Iterator[tuple[str, Recording, Machine]]:
    """Each mistake's name, with the start of the recording and its machine as that leaves them."""
    signal = resampled(recording, SAMPLE_RATE_HZ, RETRIED_S)
    unit = "g" if recording.g_per_unit else None
    start = recording_from_array(signal, SAMPLE_RATE_HZ, unit)
    wrong = max(
        (BEARINGS[name] for name in WRONG_BEARINGS), key=lambda other: abs(other.bpfo - machine.orders.bpfo)
    )
    slow = soxr.resample(signal.astype(np.float64), SAMPLE_RATE_HZ, SLOW_SENSOR_RATE_HZ)
    yield (
        "wrong_speed",
        start,
        replace(machine, speed_millirpm=round(WRONG_SPEED_FACTOR * machine.speed_millirpm)),
    )
    yield "wrong_bearing", start, Machine.of(machine.rpm, wrong)
    yield "slow_sensor", recording_from_array(slow, SLOW_SENSOR_RATE_HZ, unit), machine
    yield NO_BEARING, start, Machine(machine.speed_millirpm)
