"""A folder of short recordings of one machine, each with its date in its name."""

import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from tinybearing_compiler.errors import InputError

# Year first only: in 01-02-2024 nothing says which is the day.
_DATE = re.compile(
    r"(?<!\d)((?:19|20)\d\d)([-._ ]?)(\d\d)\2(\d\d)"
    r"(?:[-._ T]{0,3}(\d\d)[-._:h]?(\d\d)(?:[-._:m]?(\d\d))?)?(?!\d)"
)
_NOT_RECORDINGS = re.compile(
    r"\..*|(manifest|readme|licen[sc]e).*|thumbs\.db|desktop\.ini|.*\.(md|html?|jsonl?|png|jpe?g|pdf)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Snapshot:
    path: Path
    time: datetime


def recordings_in(folder: Path) -> list[Path]:
    paths = [path for path in folder.iterdir() if path.is_file() and not _NOT_RECORDINGS.fullmatch(path.name)]
    if not paths:
        raise InputError(f"{folder}: it holds no recordings")
    return sorted(paths)


def is_series(path: Path) -> bool:
    """False for a file, and for a folder that is one undated recording, as an ST datalog is."""
    if not path.is_dir():
        return False
    first, *others = recordings_in(path)
    return bool(others or _DATE.search(first.name))


def dated_snapshots(folder: Path) -> list[Snapshot]:
    """Oldest first. A file's own times are never used, as copying changes them."""
    snapshots = [Snapshot(path, _time_in_name(path)) for path in recordings_in(folder)]
    return sorted(snapshots, key=lambda snapshot: (snapshot.time, snapshot.path.stem))


def _time_in_name(path: Path) -> datetime:
    for match in _DATE.finditer(path.name):
        year, _, *rest = match.groups(default="0")
        try:
            return datetime(int(year), *map(int, rest))  # type: ignore[arg-type]
        except ValueError:
            continue
    raise InputError(f"{path}: its name has no date, year first, such as 2024-03-01 or 2024.03.01.14.30.00")
