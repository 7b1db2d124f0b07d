"""A CSV table of recordings, with the label and the machine of each."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tinybearing.bearings import MAX_ORDER, RPM_RANGE, bearing_orders, checked_orders
from tinybearing.machine import FaultOrders, Machine, settle_machine
from tinybearing.recordings import ReadOptions, Recording, read_recording
from tinybearing.recordings.limits import MAX_RATE_HZ
from tinybearing.text import csv_line, unguarded
from tinybearing_compiler.errors import InputError

FOLDER_MANIFEST = "manifest.csv"
MAX_MANIFEST_BYTES = 32 * 2**20
ORDER_COLUMNS = ("bpfo_order", "bpfi_order", "bsf_order", "ftf_order")

_SEPARATORS = ",;\t|"
# The header is looked for among this many first rows.
_TITLE_ROWS = 50
_NO_VALUE = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}
_UNDECODED = "\N{REPLACEMENT CHARACTER}"


@dataclass(frozen=True)
class Entry:
    """One row. An empty `label` means not known; `columns` holds every cell by its heading."""

    path: Path
    label: str
    dataset: str = ""
    specimen: str = ""
    machine: Machine = field(default_factory=Machine)
    options: ReadOptions = field(default_factory=ReadOptions)
    columns: Mapping[str, str] = field(default_factory=dict)

    def read(self) -> Recording:
        """The row's label, speed and bearing are typed by a person, so each outranks the file's own."""
        recording = read_recording(self.path, self.options)
        machine = settle_machine(self.machine, recording.machine)
        return replace(recording, machine=machine, label=self.label or plain_label(recording.label))


def read_manifest(path: Path | str) -> list[Entry]:
    """Reads a manifest, or the one in a folder. Its paths are relative to it."""
    path = Path(path) / FOLDER_MANIFEST if Path(path).is_dir() else Path(path)
    entries = []
    for line, cells in _rows(path):
        try:
            entries.append(_entry(path, cells))
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from error
    if not entries:
        raise InputError(f"{path}: it lists no recordings")
    return entries


def plain_label(label: str) -> str:
    return unicodedata.normalize("NFKC", label).strip().lower()


def write_manifest(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    lines: list[Sequence[object]] = [headings, *([row.get(heading) for heading in headings] for row in rows)]
    path.write_text("".join(map(csv_line, lines)), encoding="utf-8", newline="")


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    lines = _lines(path)
    title_rows, separator, headings = _find_header(path, lines)
    reader = csv.reader(lines[title_rows + 1 :], delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            cells = [unguarded(cell.strip()) for cell in row]
            if any(cells[len(headings) :]):
                raise csv.Error("it has more cells than the header: quote a value that holds the separator")
            if any(cells) and not cells[0].startswith("# ") and list(map(_heading, cells)) != headings:
                cells += [""] * len(headings)
                yield title_rows + 1 + reader.line_num, dict(zip(headings, cells, strict=False))
    except csv.Error as error:
        raise InputError(f"{path}, line {title_rows + 1 + reader.line_num}: {error}") from error


def _lines(path: Path) -> list[str]:
    try:
        if path.stat().st_size > MAX_MANIFEST_BYTES:
            raise InputError(f"{path}: it is over the limit of {MAX_MANIFEST_BYTES // 2**20} MiB")
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            lines = file.readlines(MAX_MANIFEST_BYTES)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if any("\0" in line for line in lines[:_TITLE_ROWS]):
        raise InputError(f"{path}: it is a workbook or UTF-16 text: save it as CSV UTF-8")
    return lines


def _find_header(path: Path, lines: Sequence[str]) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines[:_TITLE_ROWS]):
        for separator in _SEPARATORS:
            row = next(
                csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True)
            )
            headings = [_heading(cell) for cell in row]
            if "file" in headings and "label" in headings:
                if twice := [heading for heading in headings if heading and headings.count(heading) > 1]:
                    raise InputError(f"{path}: it has two columns named {twice[0]!r}")
                return index, separator, headings
    raise InputError(f"{path}: it has no header row with the columns file and label")


def _heading(cell: str) -> str:
    """`Sample rate (Hz)` is `sample_rate_hz`."""
    return re.sub(r"\W+", "_", cell.casefold()).strip("_")


def _entry(manifest: Path, cells: Mapping[str, str]) -> Entry:
    def text(heading: str) -> str:
        cell = cells.get(heading, "")
        if _UNDECODED in cell or "\0" in cell:
            raise InputError(f"{heading} {cell!r} is not UTF-8 text: save the manifest as CSV UTF-8")
        return "" if cell.casefold() in _NO_VALUE else cell

    if not text("file"):
        raise InputError("it names no file")
    options = ReadOptions(
        _number(cells, "sample_rate_hz", 1000, MAX_RATE_HZ),
        text("channel") or None,
        text("unit") or None,
        _number(cells, "sensitivity_mv_per_g", 0.001, 20_000),
    )
    return Entry(
        path=manifest.parent / text("file").replace("\\", "/"),
        label=plain_label(text("label")),
        dataset=text("dataset") or manifest.stem,
        specimen=text("specimen") or text("file"),
        machine=Machine.of(_number(cells, "rpm", *RPM_RANGE), _orders(cells, text("bearing"))),
        options=options,
        columns=cells,
    )


def _orders(cells: Mapping[str, str], bearing: str) -> FaultOrders | None:
    orders = [order for heading in ORDER_COLUMNS if (order := _number(cells, heading, 0.1, MAX_ORDER))]
    if len(orders) == len(ORDER_COLUMNS):
        return checked_orders(*orders)
    if orders:
        raise InputError(f"it needs all of {', '.join(ORDER_COLUMNS)}, or none")
    # A spreadsheet takes 6205 for a number, and may give it decimals or a thousands mark.
    as_number = re.fullmatch(r"(\d+)[.,]?(\d{3})([.,]0+)?", bearing)
    return bearing_orders(as_number[1] + as_number[2] if as_number else bearing) if bearing else None


def _number(cells: Mapping[str, str], heading: str, low: float, high: float) -> float | None:
    """Reads `1,796` with either meaning of its mark, and takes the one that lies in the column's range."""
    cell = cells.get(heading, "")
    if cell.casefold() in _NO_VALUE:
        return None
    digits = re.sub(r"[\s']", "", cell)
    readings = set()
    for decimal, thousands in (".,", ",."):
        whole = rf"\d*|[1-9]\d{{0,2}}([{thousands}]\d{{3}})+"
        if re.fullmatch(rf"\+?(?=.?\d)({whole})([{decimal}]\d*)?([eE][+-]?\d+)?", digits, re.ASCII):
            readings.add(float(digits.replace(thousands, "").replace(decimal, ".")))
    plausible = sorted(value for value in readings if low <= value <= high)
    if len(plausible) > 1:
        raise InputError(f"{heading} {cell!r} may be {plausible[0]:g} or {plausible[1]:g}: write it plainly")
    if not plausible:
        raise InputError(f"{heading} is {cell!r}, and must be a number from {low:,} to {high:,}")
    return plausible[0]
