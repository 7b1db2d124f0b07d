"""The reference board in Renode: a serial port, and the wires and controls that a bench would have."""

import logging
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr
from numpy.typing import NDArray

from tinybearing.recordings import Recording
from tinybearing.sensor_rates import ADC_RATE_HZ, IIS3DWB_RATE_HZ
from tinybearing_compiler.errors import InputError, JobError
from tinybearing_host.renode import Renode, start_renode

ADC_SENSITIVITY_MV_PER_G = 100
MIN_SIGNAL_S = 0.1
MAX_SIGNAL_S = 1200

# The emulated IIS3DWB runs 0.3% fast, as a real part may, and says so in INTERNAL_FREQ_FINE.
IIS3DWB_RATE_STEPS = 2
IIS3DWB_TRUE_RATE_HZ = IIS3DWB_RATE_HZ * (1 + 0.0015 * IIS3DWB_RATE_STEPS)

BUTTON_HOLD_S = 1.1
ALARM_PIN = 7
LED_PINS = {"green": 12, "orange": 13, "red": 14, "blue": 15}


@dataclass(frozen=True)
class Signal:
    """Vibration for one sensor's model. It loops, and rewinds when the firmware starts the sensor."""

    sensor: str
    samples_g: NDArray[np.floating]
    rate_hz: float
    axis: str = "z"

    @classmethod
    def of(cls, sensor: str, recording: Recording) -> "Signal":
        if recording.g_per_unit is None:
            logging.getLogger(__name__).warning("%s has no unit, so the sensor takes it as g", recording.name)
        blocks, count = [], 0
        for block in recording.blocks():
            if isinstance(block, np.ndarray):
                blocks.append((block * (recording.g_per_unit or 1)).astype(np.float32))
                count += len(block)
            if count > MAX_SIGNAL_S * recording.sample_rate_hz:
                raise InputError(f"an emulated sensor plays {MAX_SIGNAL_S} s at most: cut {recording.name}")
        if count < MIN_SIGNAL_S * recording.sample_rate_hz:
            raise InputError(f"{recording.name} is under {MIN_SIGNAL_S} s long, too short to play")
        return cls(sensor, np.concatenate(blocks), recording.sample_rate_hz)


class EmulatedBoard:
    def __init__(self, renode: Renode, port: str) -> None:
        self.port = port
        self.renode = renode

    def command(self, *commands: str) -> str:
        """Runs Renode monitor commands at one instant of emulated time. stm32f407.repl names the parts."""
        answer = self.renode.run("pause", *commands, "start")
        return "\n".join(line for line in answer.splitlines() if not line.endswith(" emulation..."))

    def number(self, command: str) -> int:
        return int(self.command(command), 0)

    @property
    def seconds(self) -> float:
        return float(self.command("rcc Seconds"))

    def wait(self, seconds: float) -> None:
        """Returns once at least this much emulated time has passed."""
        end = self.seconds + seconds
        while (left := end - self.seconds) > 0:
            time.sleep(min(left, 0.25))

    def play(self, signal: Signal) -> None:
        self.command(_play_command(signal, self.renode.folder))

    def unplug_sensors(self) -> None:
        self.command("iis3dwb Unplug", "adc Unplug")

    def pulse_tachometer(self, rate_hz: float) -> None:
        self.command(f"timer2 Pulse {rate_hz:f}")

    def press_button(self, seconds: float = BUTTON_HOLD_S) -> None:
        self.command("portA Drive 0 true")
        self.wait(seconds)
        self.command("portA Drive 0 false")

    def reset(self) -> None:
        """The reset button: flash and RAM keep their contents."""
        self._restart("rcc PressReset")

    def cycle_power(self) -> None:
        self._restart("rcc CyclePower")

    @property
    def alarm(self) -> bool:
        return bool(self.number("portE HighPins") >> ALARM_PIN & 1)

    @property
    def leds(self) -> set[str]:
        pins = self.number("portD HighPins")
        return {colour for colour, pin in LED_PINS.items() if pins >> pin & 1}

    @property
    def picture(self) -> bytes:
        """The display: 8 pages of 128 columns, each with its top pixel in bit 0."""
        return bytes.fromhex(self.command("display Picture"))

    @property
    def settings_flash(self) -> bytes:
        self.command('store Save "store.bin"')
        return (self.renode.folder / "store.bin").read_bytes()

    def load_settings_flash(self, content: bytes) -> None:
        """As a programmer would: the firmware sees it after its next reset."""
        (self.renode.folder / "store.bin").write_bytes(content)
        self.command('store Load "store.bin"')

    def _restart(self, command: str) -> None:
        resets = int(self.command("rcc Resets", command), 0)
        while self.number("rcc Resets") == resets:
            time.sleep(0.01)


@contextmanager
def emulate(elf: Path, signal: Signal | None = None, real_time: bool = True) -> Iterator[EmulatedBoard]:
    """Boots the firmware. With no signal, no sensor is fitted. Off real time, it runs as fast as it can.

    Raises JobError on leaving if the firmware did anything that the real chip would not forgive.
    """
    if os.name != "posix":
        raise JobError("the emulator needs a pseudo-terminal: use Linux, macOS or WSL")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tinybearing-")))
        shutil.copyfile(elf, folder / "firmware.elf")
        wiring = [_play_command(signal, folder)] if signal else []
        master, port = stack.enter_context(_pseudo_terminal())
        renode = stack.enter_context(start_renode(folder, master))
        renode.run(
            'emulation SetGlobalQuantum "0.02"',
            "emulation SetGlobalAdvanceImmediately true",
            f"pacer Enabled {str(real_time).lower()}",
            "sysbus LoadELF @firmware.elf",
            'macro reset "cpu VectorTableOffset 0x08000000"',
            "rcc ScrambleRam",
            f"usart2 Plug {master}",
            *wiring,
            "start",
        )
        yield EmulatedBoard(renode, port)
        if complaints := renode.complaints():
            raise JobError(f"the firmware would fail on the real chip: {complaints[0]}")


@contextmanager
def _pseudo_terminal() -> Iterator[tuple[int, str]]:
    """The slave side is left closed, so that the model can tell when a program has the port open."""
    import tty

    master, slave = os.openpty()
    try:
        port = os.ttyname(slave)
        tty.setraw(slave)
        os.close(slave)
        os.set_blocking(master, False)
        yield master, port
    finally:
        os.close(master)


def _play_command(signal: Signal, folder: Path) -> str:
    rate_hz, arguments = {
        "adc": (ADC_RATE_HZ, f"{ADC_SENSITIVITY_MV_PER_G / 1000}"),
        "iis3dwb": (IIS3DWB_TRUE_RATE_HZ, f"{'xyz'.index(signal.axis)} {IIS3DWB_RATE_STEPS}"),
    }[signal.sensor]
    samples = soxr.resample(np.asarray(signal.samples_g, np.float32), signal.rate_hz, rate_hz)
    samples.astype("<f4").tofile(folder / "signal.f32")
    return f'{signal.sensor} Play "signal.f32" {arguments}'
