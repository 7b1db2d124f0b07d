"""`--log`: each event as a line at the end of a CSV or JSON Lines file."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tinybearing.spreadsheet import csv_line
from tinybearing_host.outputs.appending import append, appending_lines
from tinybearing_host.outputs.device_state import Output
from tinybearing_host.outputs.records import Record, record_of

CSV_COLUMNS = (
    *("version", "time", "device", "event", "replay", "window", "start_s"),
    *("verdict", "reason", "confidence", "alarm", "evidence", "rpm"),
    *("velocity_rms_mm_s", "zone", "acceleration_rms_g", "acceleration_peak_g", "crest_factor", "kurtosis"),
    *("verified", "mismatch", "probabilities", "model", "build", "windows", "mismatches"),
)


@contextmanager
def log_file(path: Path) -> Iterator[Output]:
    """CSV for a name that ends in .csv, and otherwise JSON Lines."""
    if path.suffix.casefold() == ".csv":
        header = csv_line(CSV_COLUMNS)
        start, line_of = header.rstrip(), _csv_line
    else:
        header, start, line_of = "", '{"version": ', _json_line
    with appending_lines(path, start, header) as file:
        yield lambda event, device: append(file, line_of(record_of(event, device)).encode(errors="replace"))


def _json_line(record: Record) -> str:
    return json.dumps(record) + "\n"


def _csv_line(record: Record) -> str:
    values = (record.get(column) for column in CSV_COLUMNS)
    return csv_line(json.dumps(value) if isinstance(value, dict | bool) else value for value in values)
