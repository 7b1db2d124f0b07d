"""A board in Renode: a serial port, and the wires and controls that a bench would have."""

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

from tinybearing import stm32f4
from tinybearing.boards import DEFAULT_BOARD, Board, load_board
from tinybearing.recordings import Recording
from tinybearing.sensors import Sensor
from tinybearing_compiler.errors import InputError, JobError
from tinybearing_host.renode import Renode, start_renode

# Chosen round figures. Renode holds the whole signal, which at the ADC's rate is 256 MB for the longest.
MIN_SIGNAL_S = 0.1
MAX_SIGNAL_S = 1200

# A little over the second that the firmware asks of a press.
BUTTON_HOLD_S = 1.1

# How much emulated time Renode runs between looks at its monitor. Timers fire on time within it, and a longer
# one runs faster. A chosen round figure.
_QUANTUM_S = 0.02
_LED_SUFFIX = "_LED"


@dataclass(frozen=True)
class Signal:
    """Vibration for one sensor's model. It loops, and rewinds when the firmware starts the sensor."""

    sensor: str
    samples_g: NDArray[np.floating]
    rate_hz: float
    axis: str = "z"

    def __post_init__(self) -> None:
        if self.sensor not in (labels := [sensor.label for sensor in Sensor]):
            raise InputError(f"there is no sensor named {self.sensor!r}: `sensor` may be {', '.join(labels)}")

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
    def __init__(self, renode: Renode, port: str, description: Board) -> None:
        self.port = port
        self.renode = renode
        self.description = description

    def command(self, *commands: str) -> str:
        """Runs Renode monitor commands at one instant of emulated time. The board's .repl names the parts."""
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
        while (remaining_s := end - self.seconds) > 0:
            time.sleep(min(remaining_s, 0.25))

    def play(self, signal: Signal) -> None:
        """Plugs the signal's sensor in, if it is not."""
        self.command(_play_command(signal, self.renode))

    def unplug_sensors(self) -> None:
        self.command(*(f"{sensor.label} Unplug" for sensor in Sensor))

    def pulse_tachometer(self, rate_hz: float) -> None:
        self.command(f"timer2 Pulse {rate_hz:f}")

    def press_button(self, seconds: float = BUTTON_HOLD_S) -> None:
        self.command(_button_command(self.description, pressed=True))
        self.wait(seconds)
        self.command(_button_command(self.description, pressed=False))

    def reset(self) -> None:
        """The reset button: flash and RAM keep their contents."""
        self._restart("rcc PressReset")

    def cycle_power(self) -> None:
        self._restart("rcc CyclePower")

    @property
    def active_outputs(self) -> set[str]:
        """By their names in the board's description."""
        outputs = {role: pin for role, pin in self.description.pins.items() if pin.function == "output"}
        ports = sorted({pin.port for pin in outputs.values()})
        answers = self.command(*(f"port{port} HighPins" for port in ports)).split()
        high = {port: int(answer, 0) for port, answer in zip(ports, answers, strict=True)}
        return {
            role for role, pin in outputs.items() if bool(high[pin.port] >> pin.number & 1) != pin.active_low
        }

    @property
    def alarm(self) -> bool:
        return "ALARM" in self.active_outputs

    @property
    def leds(self) -> set[str]:
        """The colours that are lit: "green" for the pin GREEN_LED, and so on."""
        lit = [role for role in self.active_outputs if role.endswith(_LED_SUFFIX)]
        return {role.removesuffix(_LED_SUFFIX).lower() for role in lit}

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
def emulate(
    elf: Path, signal: Signal | None = None, real_time: bool = True, board: str = DEFAULT_BOARD
) -> Iterator[EmulatedBoard]:
    """Boots firmware that was built for `board`. With no signal, no sensor is fitted.

    Without `real_time` it runs as fast as it can. Raises JobError on leaving if the firmware did anything
    that would not work on the real chip.
    """
    if os.name != "posix":
        raise JobError("the emulator needs a pseudo-terminal: use Linux, macOS or WSL")
    description = load_board(board)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tinybearing-")))
        shutil.copyfile(elf, folder / "firmware.elf")
        master, port = stack.enter_context(_pseudo_terminal())
        renode = stack.enter_context(start_renode(folder, master, board))
        renode.run(
            f'emulation SetGlobalQuantum "{_QUANTUM_S}"',
            "emulation SetGlobalAdvanceImmediately true",
            f"pacer Enabled {str(real_time).lower()}",
            "sysbus LoadELF @firmware.elf",
            f'macro reset "cpu VectorTableOffset {stm32f4.FLASH_START:#x}"',
            "rcc ScrambleRam",
            f"usart2 Plug {master}",
            _button_command(description, pressed=False),
            *([_play_command(signal, renode)] if signal else []),
            "start",
        )
        yield EmulatedBoard(renode, port, description)
        if errors := renode.logged_errors():
            raise JobError(f"the firmware would fail on the real chip: {errors[0]}")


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


def _button_command(board: Board, pressed: bool) -> str:
    button = board.pins["BUTTON"]
    return f"port{button.port} Drive {button.number} {str(pressed != button.active_low).lower()}"


def _play_command(signal: Signal, renode: Renode) -> str:
    """Also writes the file that the command reads, at the rate of the sensor's model."""
    rate_hz = float(renode.run(f"{signal.sensor} RateHz"))
    samples = soxr.resample(np.asarray(signal.samples_g, np.float32), signal.rate_hz, rate_hz)
    samples.astype("<f4").tofile(renode.folder / "signal.f32")
    return f'{signal.sensor} Play "signal.f32" {"xyz".index(signal.axis)}'
