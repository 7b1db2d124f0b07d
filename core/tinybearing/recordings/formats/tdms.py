"""National Instruments' TDMS, read piece by piece."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nptdms import TdmsFile
from nptdms.log import log_manager

from tinybearing.recordings.arrays import Column, holds_numbers
from tinybearing.recordings.recording import Channel, Samples
from tinybearing_compiler.errors import InputError

# Its warnings print a damaged file's bytes, ahead of our one line that says so.
log_manager.set_level(logging.ERROR)


def read(path: Path) -> list[Channel]:
    with path.open("rb") as file:
        tdms = TdmsFile.open(file)
        if tdms.file_status.incomplete_final_segment:
            raise InputError("it is cut short in its last segment")
        signals = [
            signal
            for group in tdms.groups()
            for signal in group.channels()
            if len(signal) and holds_numbers(signal)
        ]
    return [_channel(path, signal) for signal in signals]


def _channel(path: Path, signal: Any) -> Channel:
    def blocks() -> Iterator[Samples]:
        with path.open("rb") as file:
            opened = TdmsFile.open(file)[signal.group_name][signal.name]
            yield from Column.of(signal.name, opened).blocks()

    step_s = signal.properties.get("wf_increment")
    # LabVIEW stores a step of 1 for data that has no timing.
    rate_hz = round(1 / step_s, 6) if step_s and step_s != 1 else None
    return Channel(
        f"{signal.group_name}/{signal.name}".strip(),
        blocks,
        rate_hz,
        signal.properties.get("unit_string") or None,
        len(signal),
        aliases=(signal.name.strip(),),
    )
