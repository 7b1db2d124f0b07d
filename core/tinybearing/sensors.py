"""The one table of sensors.

The settings, the firmware's table of drivers, the resampling filters, the benchmark, the emulator and the
commands' choices all follow from it. It imports nothing slow, since the commands need it for their help.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, Self

# The period of the firmware's tick, the interrupt that polls the sensor. A chosen round figure: each
# sensor's buffer holds three ticks or more.
TICK_US = 5000


@dataclass(frozen=True)
class SensorSpec:
    # firmware/drivers/DRIVER.c defines tb_DRIVER_driver.
    driver: str
    bus: Literal["spi", "adc"]
    # Nominal, and twice the model's sample rate or more. The driver reports the true rate as it starts.
    raw_rate_hz: float
    # Of the polyphase resampling filter. The taps are a multiple of 32, and 128 at most.
    filter_taps: int
    filter_phases: int
    # A subclass of Accelerometer in firmware/renode/.
    renode_model: str
    # For the benchmark: one unclipped sample as DMA stores it, and the sensor's replies to the bytes that
    # its driver exchanges in a tick, given the number of samples that are waiting.
    example_sample: bytes
    spi_replies: Callable[[int], bytes] = lambda _count: b""


class Sensor(IntEnum):
    """Boards store the number, so a new sensor takes the next one."""

    spec: SensorSpec

    def __new__(cls, number: int, spec: SensorSpec) -> Self:
        sensor = int.__new__(cls, number)
        sensor._value_, sensor.spec = number, spec
        return sensor

    @property
    def label(self) -> str:
        """What users type, and the name of its part in the emulator."""
        return self.name.lower()

    IIS3DWB = (
        0,
        SensorSpec(
            driver="iis3dwb",
            bus="spi",
            raw_rate_hz=80_000 / 3,
            filter_taps=64,
            # The rate differs from part to part, so outputs fall between phases, and take the nearest. With
            # this many, the error from that is 57 dB or more under a tone in the passband.
            filter_phases=240,
            renode_model="Iis3dwb",
            example_sample=b"\x10" + bytes(6),  # A FIFO word: the tag for acceleration, then X, Y and Z.
            spi_replies=lambda count: b"\0" + count.to_bytes(2, "little") + b"\0",  # The FIFO's status.
        ),
    )
    ADC = (
        1,
        SensorSpec(
            driver="analog",
            bus="adc",
            # 5.2 times the model's rate, in a simple ratio to it, and a whole division of the timers' 84 MHz.
            raw_rate_hz=160_000 / 3,
            filter_taps=128,
            filter_phases=24,  # 125 inputs make 24 outputs, so every output falls exactly on a phase.
            renode_model="AnalogSensor",
            example_sample=b"\x00\x80",  # Half the reference voltage.
        ),
    )


# What a new board is set to.
DEFAULT_SENSOR = Sensor.IIS3DWB
