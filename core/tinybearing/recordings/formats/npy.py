"""NumPy's .npy, read piece by piece."""

from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tinybearing.recordings.arrays import Column, channels_of_columns, column_names
from tinybearing.recordings.recording import Channel
from tinybearing_compiler.errors import InputError


def read(path: Path) -> list[Channel]:
    with path.open("rb") as file:
        is_first_version = np.lib.format.read_magic(file) == (1, 0)
        header = (
            np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        )
        shape, fortran_order, dtype = header(file)
        offset = file.tell()
    if dtype.kind not in "iuf":
        raise InputError(f"it holds {dtype.name} values: save a plain array of real numbers")
    if not shape:
        return []
    names, length = column_names("", shape), max(shape)
    missing_bytes = offset + length * len(names) * dtype.itemsize - path.stat().st_size
    if missing_bytes > 0:
        raise InputError(f"it is cut short by {missing_bytes:,} bytes")
    stored_shape = [size for size in (shape[::-1] if fortran_order else shape) if size > 1]
    interleaved = stored_shape[:1] == [length]

    def stretch(column: int, start: int, stop: int) -> NDArray:
        stride = len(names) if interleaved else 1
        first = start * stride + (column if interleaved else column * length)
        count = (stop - start - 1) * stride + 1
        return np.fromfile(path, dtype, count, offset=offset + first * dtype.itemsize)[::stride]

    return channels_of_columns([Column(name, length, partial(stretch, i)) for i, name in enumerate(names)])
