"""NumPy's .npz: named arrays in a zip file."""

import zipfile
from pathlib import Path

import numpy as np

from tinybearing.recordings.arrays import channels_of_arrays
from tinybearing.recordings.limits import check_loadable
from tinybearing.recordings.recording import Channel
from tinybearing_compiler.errors import InputError


def read(path: Path) -> list[Channel]:
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
    if not all(member.filename.endswith(".npy") for member in members):
        raise InputError("it is a workbook or a zip archive: save the sheet as CSV, or unpack the archive")
    check_loadable(sum(member.file_size for member in members), "unpacked, it")
    with np.load(path, allow_pickle=False) as arrays:
        return channels_of_arrays(dict(arrays))
