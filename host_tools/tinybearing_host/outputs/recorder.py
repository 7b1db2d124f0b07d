"""The samples of each board as dated WAV files in a folder, listed in its manifest."""

import itertools
import math
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass
from io import FileIO
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tinybearing.datasets.manifest import FOLDER_MANIFEST, ORDER_COLUMNS
from tinybearing.recordings.tags import Tags
from tinybearing.text import csv_line
from tinybearing.window import WindowFlags
from tinybearing_compiler.errors import InputError
from tinybearing_host.monitor.events import Event, NoticeEvent, WindowEvent
from tinybearing_host.outputs.appending import append, appending_lines
from tinybearing_host.outputs.device_state import DeviceState, Output
from tinybearing_host.outputs.wav_writer import WavWriter

# Ten minutes keep a file near 25 MB, which any editor opens.
FILE_SECONDS = 600
MAX_LABEL_CHARACTERS = 63
MANIFEST_COLUMNS = ("file", "label", "rpm", "sample_rate_hz", "unit", *ORDER_COLUMNS, "specimen", "started")

# A tachometer wavers; a change beyond this is another speed.
_SPEED_TOLERANCE = 0.02
_DEFECTS = WindowFlags.CLIPPED | WindowFlags.FLAT | WindowFlags.GAP


@contextmanager
def recording_folder(folder: Path, label: str = "") -> Iterator[Output]:
    if len(label) > MAX_LABEL_CHARACTERS or not label.isprintable():
        raise InputError(f"a label is at most {MAX_LABEL_CHARACTERS} printable characters")
    if folder.is_file():
        raise InputError(f"`record` takes a folder, and {folder} is a file")
    header = csv_line(MANIFEST_COLUMNS)
    with (
        appending_lines(folder / FOLDER_MANIFEST, header.rstrip(), header) as manifest,
        closing(_Recorder(folder, label, manifest)) as recorder,
    ):
        yield recorder.handle


@dataclass
class _OpenFile:
    """An unbroken stretch from one board, on its way into one file."""

    writer: WavWriter
    tags: Tags
    end_s: float


class _Recorder:
    """A file ends at a gap or a change of speed, bearing or defects, so its tags hold for all of it."""

    def __init__(self, folder: Path, label: str, manifest: FileIO) -> None:
        self._folder, self._label, self._manifest = folder, label, manifest
        self._open_files: dict[str, _OpenFile] = {}

    def handle(self, event: Event, device: DeviceState) -> None:
        if isinstance(event, WindowEvent) and event.window and device.board:
            self._record(event, device.board.sample_rate_hz)
        elif not isinstance(event, NoticeEvent):
            self._end(event.device)

    def close(self) -> None:
        for device in list(self._open_files):
            self._end(device)

    def _record(self, event: WindowEvent, rate_hz: int) -> None:
        assert event.window
        flags = event.window.flags
        samples = event.window.samples * np.float32(event.window.scale)
        unit = "g" if flags & WindowFlags.SCALE_IS_G else None
        started = event.time.isoformat(timespec="seconds")
        tags = Tags(unit, event.machine, self._label, flags & _DEFECTS, event.device[:100], started)
        end_s = event.start_s + len(samples) / rate_hz
        current = self._open_files.get(event.device)
        if current and _continues(current, event, tags, rate_hz):
            # A replay's last window may overlap the one before it.
            overlap = max(round((current.end_s - event.start_s) * rate_hz), 0)
            current.writer.write(samples[overlap:])
            current.end_s = end_s
        else:
            self._end(event.device)
            self._open_files[event.device] = _OpenFile(
                self._begin(event, tags, rate_hz, samples), tags, end_s
            )

    def _begin(self, event: WindowEvent, tags: Tags, rate_hz: int, samples: NDArray[np.float32]) -> WavWriter:
        device = re.sub(r"[^A-Za-z0-9]+", "-", event.device.removeprefix("/dev/")).strip("-")[-60:]
        stem = f"{event.time:%Y-%m-%dT%H-%M-%S}_{device}"
        for suffix in itertools.chain([""], (f"_{number:03}" for number in itertools.count(2))):
            name = f"{stem}{suffix}.wav"
            try:
                writer = WavWriter(self._folder / name, rate_hz, tags.to_comment(), samples)
                break
            except FileExistsError:
                continue
        # Nothing is to be learned from a broken signal.
        if not tags.flags:
            # An estimated geometry has no orders to list, and the file's own tags keep it.
            orders = (
                round(order, 5) if tags.machine.has_orders else None for order in astuple(tags.machine.orders)
            )
            row = name, tags.label, tags.machine.rpm or None, rate_hz, tags.unit, *orders
            specimen = f"{tags.device} {tags.label}".strip()
            append(self._manifest, csv_line([*row, specimen, tags.started]).encode(errors="replace"))
        return writer

    def _end(self, device: str) -> None:
        if current := self._open_files.pop(device, None):
            current.writer.close()


def _continues(current: _OpenFile, event: WindowEvent, tags: Tags, rate_hz: int) -> bool:
    old = current.tags
    return (
        event.start_s < current.end_s + 0.5 / rate_hz
        and current.writer.sample_count < FILE_SECONDS * rate_hz
        and (tags.unit, tags.flags, tags.machine.orders) == (old.unit, old.flags, old.machine.orders)
        and math.isclose(tags.machine.rpm, old.machine.rpm, rel_tol=_SPEED_TOLERANCE)
    )
