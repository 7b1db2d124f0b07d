"""Standard output when it is piped: a line for each window, plain or JSON."""

import json
import sys

from tinybearing.text import printable
from tinybearing_host.monitor.events import (
    ConnectedEvent,
    Event,
    FinishedEvent,
    GapEvent,
    NoticeEvent,
    WindowEvent,
)
from tinybearing_host.outputs.device_state import DeviceState, parity_text
from tinybearing_host.outputs.records import record_of


def print_plain(event: Event, device: DeviceState) -> None:
    stream = sys.stdout if isinstance(event, WindowEvent | FinishedEvent) else sys.stderr
    print(line_of(event, device), file=stream, flush=True)


def print_json(event: Event, device: DeviceState) -> None:
    if isinstance(event, WindowEvent | FinishedEvent):
        print(json.dumps(record_of(event, device)), flush=True)
    else:
        print_plain(event, device)


def line_of(event: Event, device: DeviceState) -> str:
    return printable(f"{event.device}: {_text(event, device)}")


def _text(event: Event, device: DeviceState) -> str:
    match event:
        case WindowEvent():
            assert device.reading
            when = f"{event.start_s:7.1f} s" if device.replaying else f"{event.time:%H:%M:%S}"
            confidence = f"{event.confidence:4.0%}" if device.reading.probabilities else "    "
            grade = f"{event.severity}: " if event.decision.severity else ""
            alarm = f"ALARM {device.alarm} | " if device.alarm else ""
            return (
                f"{when}  {event.verdict:<8} {confidence} | {parity_text(event)} | {alarm}"
                f"{device.reading.level_text} | {grade}{device.evidence}"
            )
        case ConnectedEvent():
            return f"connected to build {event.board.build_id}, with model {event.board.model_hash}"
        case GapEvent():
            return f"gap: {event.cause}"
        case NoticeEvent():
            return event.message
        case FinishedEvent():
            windows = f"{event.windows} window{'s' * (event.windows != 1)}"
            mismatches = f"{event.mismatches} mismatch{'es' * (event.mismatches != 1)}"
            return f"{event.verdict} ({windows}, {device.verified} verified, {mismatches})"
    raise TypeError(event)
