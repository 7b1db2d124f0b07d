"""Every message on the line, declared once.

Any request may be sent twice with no harm, so a host recovers from noise by repeating itself.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated

from tinybearing.decision.verdict import DECISION_BYTES, MAX_LABELS
from tinybearing.levels import LEVELS_BYTES
from tinybearing.machine import Machine
from tinybearing.protocol.layout import U8, U16
from tinybearing.protocol.settings import Settings

PROTOCOL_VERSION = 2
BAUD = 921_600
CHUNK_MAX_BYTES = 1024
PAYLOAD_MAX_BYTES = CHUNK_MAX_BYTES + 16

# A board that hears nothing for this long stops reporting, and goes back from a replay to its sensor.
HOST_TIMEOUT_MS = 10_000

STAGES = ("spectrum", "levels", "view", "network", "decision")


class Region(IntEnum):
    """The arrays too long for one frame. `DESCRIPTION` is JSON: the model's hash, view and labels."""

    DESCRIPTION = 0
    MODEL = 1
    SAMPLES = 2
    STATE = 3
    FEATURES = 4


class RefusalCause(IntEnum):
    OTHER_VERSION = 0
    UNKNOWN_REQUEST = 1
    BAD_REQUEST = 2
    STALE_SAMPLES = 3
    STALE_STATE = 4
    FLASH_FAILED = 5


class ResetCause(IntEnum):
    POWER = 0
    PIN = 1
    SOFTWARE = 2
    WATCHDOG = 3
    FAULT = 4


@dataclass(frozen=True)
class Reset:
    """Why the board last started. The registers are those that the fault handler saved, or 0."""

    fault_status: int = 0
    fault_address: int = 0
    program_counter: int = 0
    link_register: int = 0
    cause: ResetCause = ResetCause.POWER


@dataclass(frozen=True)
class Hello:
    """Asks for a `Greeting`."""


@dataclass(frozen=True)
class Read:
    """Asks for a chunk of the description, the model's .tflite or the throwaway state, as `Contents`."""

    offset: int
    region: Region


@dataclass(frozen=True)
class Write:
    """Puts samples or throwaway state in place for `RunWindow`. It pauses live monitoring."""

    offset: int
    region: Region
    data: bytes


@dataclass(frozen=True)
class RunWindow:
    """Judges the written samples, if they and the throwaway state have these checksums.

    The answer is the features in `Chunk`s, then a `Result`.
    """

    machine: Machine
    sample_count: int
    scale: float
    samples_crc: int
    state_crc: int
    flags: U8


@dataclass(frozen=True)
class Watch:
    """Asks for live windows, from the next one on, and for a `Counters` now. It ends a replay."""

    send_state: bool


@dataclass(frozen=True)
class Leave:
    """Ends a replay or a watch at once."""


@dataclass(frozen=True)
class Configure:
    """Stores the settings. The answer is a `Greeting`."""

    settings: Settings


@dataclass(frozen=True)
class Relearn:
    """Forgets the baseline and the alarm, as the button does."""


@dataclass(frozen=True)
class Counters:
    """The counts run from the last reset. `bad_frames` are those that the board could not read."""

    build_id: int = 0
    uptime_s: int = 0
    overruns: int = 0
    lost_samples: int = 0
    erases: int = 0
    flash_failures: int = 0
    bad_frames: int = 0
    stack_bytes: int = 0
    stack_used_bytes: int = 0
    learned_ranges: U8 = 0
    sensor_missing: bool = False


@dataclass(frozen=True)
class Greeting:
    """Also sent unasked after a reset. `model_bytes` is 0 where flash has no room for the .tflite.

    A host keeps at most `receive_bytes` of requests unanswered: that is the flow control.
    """

    settings: Settings
    counters: Counters
    reset: Reset
    clock_hz: int
    description_bytes: int
    model_bytes: int
    receive_bytes: U16


@dataclass(frozen=True)
class Done:
    """The answer to a request that asks for nothing back."""


@dataclass(frozen=True)
class Refusal:
    cause: RefusalCause


@dataclass(frozen=True)
class Contents:
    data: bytes


@dataclass(frozen=True)
class Chunk:
    """Part of the state, samples or features of a window whose `Result` follows."""

    window: int
    offset: int
    region: Region
    data: bytes


@dataclass(frozen=True)
class Result:
    """`inputs` says what went in. `decision` and `levels` are the bytes of their C structs."""

    window: int
    inputs: RunWindow
    next_state_crc: int
    stage_cycles: Annotated[tuple[int, ...], f"{len(STAGES)}I"]
    counters: Counters
    shaft_millirpm: int
    logits: Annotated[tuple[int, ...], f"{MAX_LABELS}b"]
    decision: Annotated[bytes, f"{DECISION_BYTES}s"]
    levels: Annotated[bytes, f"{LEVELS_BYTES}s"]


Request = Hello | Read | Write | RunWindow | Watch | Leave | Configure | Relearn
Message = Request | Greeting | Counters | Done | Refusal | Contents | Chunk | Result

# A board ignores types from here up, so a line that echoes cannot set it talking to itself.
FIRST_ANSWER_TYPE = 128

MESSAGES: dict[int, type[Message]] = {
    1: Hello,
    2: Read,
    3: Write,
    4: RunWindow,
    5: Watch,
    6: Leave,
    7: Configure,
    8: Relearn,
    128: Greeting,
    129: Counters,
    130: Done,
    131: Refusal,
    132: Contents,
    133: Chunk,
    134: Result,
}
TYPE_OF = {message: number for number, message in MESSAGES.items()}
