"""An accelerometer's .dat file from ST's FP-SNS-DATALOG2, described by the JSON files beside it.

The file is a run of packets, each a 32-bit byte count and then a fixed-size payload. The joined
payloads are frames, each some samples of every axis and then a 64-bit time.
"""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tinybearing.recordings.recording import Channel, Samples
from tinybearing_compiler.errors import InputError

_COUNTER_BYTES = 4
_PAYLOAD_KEYS = {0: "sd_dps", 1: "usb_dps"}
_CONVERTER = "convert it to CSV with ST's STDATALOG-PYSDK"


def read(path: Path) -> list[Channel]:
    configuration = path.with_name("device_config.json")
    if path.suffix != ".dat" or not configuration.exists():
        raise InputError(
            "its format is not known: use UTF-8 text or CSV, WAV, MATLAB, NumPy, TDMS, UFF58, "
            "or an ST datalog with its device_config.json"
        )
    components = json.loads(configuration.read_bytes())["devices"][0]["components"]
    sensor: dict[str, Any] = next((entry[path.stem] for entry in components if path.stem in entry), {})
    interface = json.loads(path.with_name("acquisition_info.json").read_bytes())["interface"]
    if not path.stem.endswith("_acc") or sensor.get("data_type") != "int16" or interface not in _PAYLOAD_KEYS:
        raise InputError(
            f"it is an ST datalog, but not a 16-bit accelerometer's by card or USB: {_CONVERTER}"
        )
    # A card's packet size includes the counter; USB's does not.
    payload_bytes = sensor[_PAYLOAD_KEYS[interface]] - (_COUNTER_BYTES if interface == 0 else 0)
    if payload_bytes <= 0 or sensor["samples_per_ts"] <= 0:
        raise InputError(f"it is an ST datalog with no time stamps: {_CONVERTER}")
    return [
        Channel(name, partial(_blocks, path, sensor, payload_bytes, axis), sensor.get("measodr"), "g")
        for axis, name in enumerate("xyz"[: sensor["dim"]])
    ]


def _blocks(path: Path, sensor: dict[str, Any], payload_bytes: int, axis: int) -> Iterator[Samples]:
    frame = np.dtype([("samples", "<i2", (sensor["samples_per_ts"], sensor["dim"])), ("time", "V8")])
    pending = b""
    for payload in _payloads(path, payload_bytes):
        pending += payload
        frames = np.frombuffer(pending, frame, len(pending) // frame.itemsize)
        pending = pending[frames.nbytes :]
        yield frames["samples"][:, :, axis].ravel() * float(sensor["sensitivity"])


def _payloads(path: Path, payload_bytes: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        previous = None
        while counter := file.read(_COUNTER_BYTES):
            count = int.from_bytes(counter, "little")
            if previous is not None and (count - previous) % 2**32 != payload_bytes:
                raise InputError(f"a packet is lost at byte {file.tell() - _COUNTER_BYTES:,}: {_CONVERTER}")
            previous = count
            yield file.read(payload_bytes)
