"""Channels out of named arrays, as NumPy, MATLAB and HDF5 files hold them."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinybearing.recordings.clock import Clock, find_clock, names_a_rate, only_rises
from tinybearing.recordings.limits import check_channel_count
from tinybearing.recordings.recording import BLOCK_SAMPLES, Channel, Gap, Samples
from tinybearing.recordings.units import split_unit
from tinybearing_compiler.errors import InputError

# Anything shorter beside a signal is a setting or a result.
_MIN_SIGNAL_SAMPLES = 64


@dataclass(frozen=True)
class Column:
    """`read(start, stop)` gives a stretch of its `length` samples."""

    name: str
    length: int
    read: Callable[[int, int], Any]

    @classmethod
    def of(cls, name: str, array: Any) -> "Column":
        return cls(name, len(array), lambda start, stop: array[start:stop])

    def block(self, start: int = 0) -> Samples:
        return np.asarray(self.read(start, min(start + BLOCK_SAMPLES, self.length)), np.float64)

    def blocks(self) -> Iterator[Samples]:
        return map(self.block, range(0, self.length, BLOCK_SAMPLES))


def holds_numbers(array: Any) -> bool:
    return getattr(array, "dtype", np.dtype(object)).kind in "iuf"


def column_names(name: str, shape: Sequence[int]) -> list[str]:
    """Time runs along the longest axis, and one other axis may count channels."""
    if sum(size > 1 for size in shape) > 2:
        raise InputError(f"{name or 'its array'} has the shape {tuple(shape)}: save samples by channels")
    count = math.prod(shape) // max(*shape, 1)
    check_channel_count(count)
    if count == 1:
        return [name or "1"]
    return [f"{name}:{number}" if name else str(number) for number in range(1, count + 1)]


def channels_of_array(array: NDArray[Any]) -> list[Channel]:
    """From one array in memory, whose channels are numbered from 1."""
    if not holds_numbers(array):
        raise InputError(f"it holds {array.dtype.name} values: give a plain array of real numbers")
    names = column_names("", array.shape) if array.ndim and array.size else []
    return channels_of_columns(
        [Column(name, max(array.shape), partial(_slice, array, index)) for index, name in enumerate(names)]
    )


def channels_of_arrays(arrays: Mapping[str, Any]) -> list[Channel]:
    """From anything that slices like an array. A lone number named like a sample rate gives the rate."""
    numeric = {name: array for name, array in arrays.items() if holds_numbers(array)}
    rates = {
        float(np.ravel(array)[0])
        for name, array in numeric.items()
        if array.size == 1 and names_a_rate(name.replace("/", ".").rpartition(".")[2])
    }
    columns = [
        Column(column_name, max(array.shape), partial(_slice, array, index))
        for name, array in numeric.items()
        if max(array.shape or (0,)) >= _MIN_SIGNAL_SAMPLES and sum(size > 1 for size in array.shape) <= 2
        for index, column_name in enumerate(column_names(name, array.shape))
    ]
    return channels_of_columns(columns, rates.pop() if len(rates) == 1 else None)


def channels_of_columns(columns: Sequence[Column], sample_rate_hz: float | None = None) -> list[Channel]:
    """A column that only rises is no channel, but the clock of the others of its length."""
    check_channel_count(len(columns))
    rising = [column for column in columns if len(columns) > 1 and only_rises(column.block())]
    channels = []
    for column in columns:
        if column in rising:
            continue
        times = [other for other in rising if other.length == column.length]
        clock = find_clock([other.name for other in times], [other.block() for other in times])
        channels.append(
            Channel(
                column.name,
                partial(_timed_blocks, clock, times[clock.column], column) if clock else column.blocks,
                sample_rate_hz or (clock.sample_rate_hz if clock else None),
                split_unit(column.name)[1],
                column.length,
            )
        )
    return channels


def _timed_blocks(clock: Clock, times: Column, column: Column) -> Iterator[Samples | Gap]:
    return clock.split_at_gaps(zip(times.blocks(), column.blocks(), strict=True))


def _slice(array: Any, column: int, start: int, stop: int) -> Any:
    time_axis = int(np.argmax(array.shape))
    index: list[int | slice] = [column if size > 1 else 0 for size in array.shape]
    index[time_axis] = slice(start, stop)
    return array[tuple(index)]
