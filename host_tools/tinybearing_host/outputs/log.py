"""Each event as a line at the end of a CSV or JSON Lines file."""

import csv
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from tinybearing.levels import FIGURES
from tinybearing.text import csv_line
from tinybearing_host.outputs.appending import append, appending_lines
from tinybearing_host.outputs.device_state import Output
from tinybearing_host.outputs.records import Record, record_of

CSV_COLUMNS = (
    *("version", "time", "device", "event", "replay", "window", "start_s"),
    *("verdict", "reason", "confidence", "alarm", "evidence", "rpm"),
    *dict.fromkeys(["velocity_rms_mm_s", "zone", *FIGURES]),
    *("verified", "mismatch", "probabilities", "model", "build", "windows", "mismatches", "severity"),
)


# Every release's CSV log begins with these columns.
_CSV_START = "version,time,device,event,"


@contextmanager
def log_file(path: Path) -> Iterator[Output]:
    """CSV for a name that ends in .csv, and otherwise JSON Lines. A CSV log keeps the columns that it has."""
    is_csv = path.suffix.casefold() == ".csv"
    start, header = (_CSV_START, csv_line(CSV_COLUMNS)) if is_csv else ('{"version": ', "")
    with appending_lines(path, start, header) as file:
        line_of = partial(_csv_line, _columns_of(path)) if is_csv else _json_line
        yield lambda event, device: append(file, line_of(record_of(event, device)).encode(errors="replace"))


def _columns_of(path: Path) -> list[str]:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        return next(csv.reader(file))


def _csv_line(columns: Sequence[str], record: Record) -> str:
    values = (record.get(column) for column in columns)
    return csv_line(json.dumps(value) if isinstance(value, dict | bool) else value for value in values)


def _json_line(record: Record) -> str:
    return json.dumps(record) + "\n"
