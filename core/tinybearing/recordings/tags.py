"""What tinybearing's own recordings say of themselves, as JSON in a WAV file's comment."""

import json
from dataclasses import asdict, dataclass

from tinybearing.machine import Machine
from tinybearing.window import WindowFlags
from tinybearing_compiler.errors import InputError

RECORDING_VERSION = 1
_VERSION_KEY = "tinybearing_recording"


@dataclass(frozen=True)
class Tags:
    """`flags` hold for the whole file. `started` is an ISO 8601 time."""

    unit: str | None
    machine: Machine
    label: str
    flags: WindowFlags
    device: str
    started: str

    def to_comment(self) -> str:
        return json.dumps({_VERSION_KEY: RECORDING_VERSION, **asdict(self)})


def tags_in(comment: str) -> Tags | None:
    """None for a comment that another program wrote."""
    if not comment.startswith(f'{{"{_VERSION_KEY}"'):
        return None
    fields = json.loads(comment)
    if fields[_VERSION_KEY] != RECORDING_VERSION:
        raise InputError(
            f"it is a recording of version {fields[_VERSION_KEY]!r}, and this release reads version "
            f"{RECORDING_VERSION}: upgrade tinybearing"
        )
    numbers = {name: int(value) for name, value in fields["machine"].items()}
    if not all(0 <= number < 2**32 for number in numbers.values()):
        raise InputError("its stored speed or bearing is damaged")
    return Tags(
        fields["unit"],
        Machine(**numbers),
        str(fields["label"]),
        WindowFlags(fields["flags"]) & (WindowFlags.CLIPPED | WindowFlags.FLAT | WindowFlags.GAP),
        str(fields["device"]),
        str(fields["started"]),
    )
