"""Writing to the end of a file, such that a kill, a power cut or a full disk spoils nothing before it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO
from pathlib import Path

from tinybearing_compiler.errors import InputError, JobError


@contextmanager
def opening(path: Path) -> Iterator[None]:
    """A place that cannot be written is bad input, found before the monitoring starts."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def append(file: FileIO, data: bytes) -> None:
    """All of `data` reaches the disk, or none of it."""
    size = file.seek(0, os.SEEK_END)
    try:
        remaining = memoryview(data)
        while remaining:
            remaining = remaining[file.write(remaining) :]
        os.fsync(file.fileno())
    except OSError as error:
        file.truncate(size)
        raise JobError(
            f"cannot write {file.name}: {error.strerror}. What it already holds is intact"
        ) from error


@contextmanager
def appending_lines(path: Path, start: str, header: str = "") -> Iterator[FileIO]:
    """Opens a file that is new or begins with `start`, so that no other file is ever added to."""
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write {path}: it is not a plain file")
    with opening(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        file = FileIO(path, "a+")
    with file:
        file.seek(0)
        found = file.read(len(start) + 3).decode("utf-8-sig", "replace")
        if not found:
            append(file, header.encode())
        elif not found.startswith(start):
            raise InputError(f"{path} holds something else, or another version: name a new file")
        else:
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":
                append(file, b"\n")
        yield file
