"""Events as flat records: JSON lines, a log's rows and MQTT messages."""

import math
from dataclasses import asdict
from typing import Any

from tinybearing.decision.verdict import NO_VERDICT
from tinybearing_host.monitor.events import (
    ConnectedEvent,
    Event,
    FinishedEvent,
    GapEvent,
    NoticeEvent,
    WindowEvent,
)
from tinybearing_host.outputs.device_state import DeviceState

# Rises when a field is renamed, removed or changes its meaning.
RECORD_VERSION = 1

Record = dict[str, Any]


def record_of(event: Event, device: DeviceState) -> Record:
    kind, fields = _fields(event, device)
    return {
        "version": RECORD_VERSION,
        "time": event.time.isoformat(timespec="milliseconds"),
        "device": event.device,
        "event": kind,
        "replay": device.replaying,
        **fields,
    }


def _fields(event: Event, device: DeviceState) -> tuple[str, Record]:
    match event:
        case WindowEvent():
            return "window", _window_fields(event, device)
        case ConnectedEvent():
            return "connected", {"model": event.board.model_hash, "build": event.board.build_id}
        case GapEvent():
            return "gap", {"verdict": NO_VERDICT, "reason": event.cause, "alarm": device.alarm}
        case NoticeEvent():
            return "notice", {"reason": event.message}
        case FinishedEvent():
            return "finished", {
                "windows": event.windows,
                "mismatches": event.mismatches,
                "verdict": event.verdict,
                "severity": event.severity,
            }
    raise TypeError(event)


def _window_fields(event: WindowEvent, device: DeviceState) -> Record:
    assert device.reading
    return {
        "window": event.index,
        "start_s": round(event.start_s, 3),
        "verdict": event.verdict,
        "severity": event.severity,
        "reason": event.reason or None,
        "confidence": _rounded(event.confidence),
        "alarm": device.alarm,
        "evidence": device.evidence,
        "rpm": event.machine.rpm or None,
        **{name: _rounded(level) for name, level in event.levels.by_name().items()},
        "zone": device.reading.zone,
        "verified": event.verified,
        "mismatch": event.mismatch,
        "probabilities": {label: round(share, 4) for label, share in device.reading.probabilities.items()},
        "stage_ms": {stage: _rounded(ms) for stage, ms in event.stage_ms.items()},
        "link": asdict(event.link),
    }


def _rounded(value: float | None) -> float | None:
    return float(f"{value:.4g}") if value is not None and math.isfinite(value) else None
