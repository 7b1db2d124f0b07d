"""The file formats. Each is a module with `read(path) -> list[Channel]`, loaded when it is needed."""

import re
from importlib import import_module
from pathlib import Path

from tinybearing.recordings.recording import Channel
from tinybearing_compiler.errors import InputError

# A file is known by how it begins, since loggers give any name or none. The first match wins.
FORMATS = {
    "npy": rb"\x93NUMPY",
    "npz": rb"PK\x03\x04",
    "hdf5": rb"\x89HDF|MATLAB 7\.3",
    "matlab": rb"MATLAB 5|.{124}(\x00\x01IM|\x01\x00MI)",
    "wav": rb"RIF[FX]|RF64|riff|fLaC",
    "tdms": rb"TDSm",
    "uff": rb"\s*    -1 *\r?\n +\d+b?\s",
    "text": rb"[^\x00]*\Z",
    "st_datalog": rb"",
}
_HEAD_BYTES = 512


def read_channels(path: Path) -> list[Channel]:
    if path.exists() and not path.is_file():
        raise InputError("it is a pipe or a device: save the recording as a file first")
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if not head:
        raise InputError("it is empty")
    name = next(name for name, start in FORMATS.items() if re.match(start, head, re.DOTALL))
    return import_module(f"{__name__}.{name}").read(path)
