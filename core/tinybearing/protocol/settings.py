"""What a board stores about its machine and its sensor."""

from dataclasses import dataclass, field
from enum import IntEnum

from tinybearing.machine import Machine, MachineClass
from tinybearing.protocol.layout import U8
from tinybearing.sensors import DEFAULT_SENSOR, Sensor

# Rises with any change to the fields below, since boards store their packed bytes in flash.
SETTINGS_VERSION = 1
# The IIS3DWB's full scales.
RANGES_G = (2, 4, 8, 16)


class Axis(IntEnum):
    X = 0
    Y = 1
    Z = 2


@dataclass(frozen=True)
class Settings:
    """The defaults are those of a new board.

    `axis` and `range_g` are for the IIS3DWB, and `sensitivity_uv_per_g` for an analog sensor.
    `tachometer_pulses` is per revolution; with 0 the shaft speed is `machine`'s.
    """

    machine: Machine = field(default_factory=Machine)
    sensitivity_uv_per_g: int = 100_000
    tachometer_pulses: int = 0
    sensor: Sensor = DEFAULT_SENSOR
    axis: Axis = Axis.Z
    range_g: U8 = 16
    machine_class: MachineClass = MachineClass.NONE
