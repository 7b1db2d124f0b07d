"""Time histories in the Universal File Format, dataset 58, as text or binary."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pyuff

from tinybearing.recordings.arrays import Column, holds_numbers
from tinybearing.recordings.clock import find_clock
from tinybearing.recordings.limits import check_loadable
from tinybearing.recordings.recording import Channel
from tinybearing_compiler.errors import InputError

_FUNCTION_DATASET = 58
_TIME_RESPONSE = 1
_TIME_ABSCISSA = 17
# pyuff holds the text, its pieces and the numbers all at once.
_LOADED_PER_STORED_BYTE = 4


def read(path: Path) -> list[Channel]:
    check_loadable(path.stat().st_size * _LOADED_PER_STORED_BYTE, "parsed, it")
    if not path.read_bytes().rstrip(b" \r\n\x1a").endswith(b"    -1"):
        raise InputError("it is cut short in its last dataset")
    file = pyuff.UFF(str(path))
    functions = [
        file.read_sets(i) for i, kind in enumerate(file.get_set_types()) if kind == _FUNCTION_DATASET
    ]
    histories = [
        function
        for function in functions
        if function["func_type"] == _TIME_RESPONSE
        or (function["func_type"] == 0 and function["abscissa_spec_data_type"] == _TIME_ABSCISSA)
    ]
    if not histories:
        raise InputError("it holds no time history (dataset 58), and a spectrum cannot be diagnosed")
    return [_channel(history, str(number)) for number, history in enumerate(histories, start=1)]


def _channel(history: dict[str, Any], number: str) -> Channel:
    values, times = history["data"], history["x"]
    if not holds_numbers(values) or len(values) < history["num_pts"]:
        raise InputError(f"time history {number} is complex or cut short")
    column = Column.of(history["id1"].strip() or number, values)
    unit = history["ordinate_axis_units_lab"].strip()
    channel = Channel(
        column.name, column.blocks, None, None if unit in ("", "NONE") else unit, aliases=(number,)
    )
    if history["abscissa_spacing"]:
        return replace(channel, sample_rate_hz=1 / history["abscissa_inc"])
    if clock := find_clock(["time (s)"], [times]):
        return replace(
            channel,
            sample_rate_hz=clock.sample_rate_hz,
            blocks=lambda: clock.split_at_gaps([(times, values.astype(float))]),
        )
    return channel
