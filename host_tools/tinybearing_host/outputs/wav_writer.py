"""A WAV file of 32-bit floats that is whole after every write.

libsndfile puts the true length in the header only on closing, which a killed program never does.
"""

import os
import struct
from io import FileIO
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tinybearing_compiler.errors import JobError
from tinybearing_host.outputs.appending import append

_IEEE_FLOAT = 3
_SAMPLE_BYTES = 4


class WavWriter:
    """Raises FileExistsError rather than replace a file."""

    def __init__(
        self, path: Path, sample_rate_hz: int, comment: str, first_samples: NDArray[np.float32]
    ) -> None:
        form = struct.pack(
            "<HHIIHH", _IEEE_FLOAT, 1, sample_rate_hz, sample_rate_hz * _SAMPLE_BYTES, _SAMPLE_BYTES, 32
        )
        info = b"INFO" + _chunk(b"ICMT", comment.encode() + b"\0")
        self._before_data = b"WAVE" + _chunk(b"fmt ", form) + _chunk(b"LIST", info)
        self.sample_count = len(first_samples)
        self._file = FileIO(path, "x")
        try:
            append(self._file, self._header() + first_samples.astype("<f4").tobytes())
        except JobError:
            self.close()
            path.unlink()
            raise

    def write(self, samples: NDArray[np.float32]) -> None:
        """The samples go first, so the header never claims more than the file holds."""
        append(self._file, samples.astype("<f4").tobytes())
        self.sample_count += len(samples)
        self._file.seek(0)
        self._file.write(self._header())
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()

    def _header(self) -> bytes:
        data_bytes = self.sample_count * _SAMPLE_BYTES
        body = self._before_data + b"data" + struct.pack("<I", data_bytes)
        return b"RIFF" + struct.pack("<I", len(body) + data_bytes) + body


def _chunk(name: bytes, body: bytes) -> bytes:
    body += b"\0" * (len(body) % 2)
    return name + struct.pack("<I", len(body)) + body
