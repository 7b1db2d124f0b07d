"""CSV and other tables in text, read piece by piece."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TextIO

import numpy as np

from tinybearing.recordings.clock import Clock, find_clock, names_time, only_rises
from tinybearing.recordings.limits import FOOTER_LINES
from tinybearing.recordings.recording import Channel, Gap, Samples
from tinybearing.recordings.text_layout import WHITESPACE, CellKind, TableLayout, find_layout, is_comment
from tinybearing.recordings.time_of_day import column_seconds_of_day
from tinybearing.recordings.units import split_unit
from tinybearing_compiler.errors import InputError

log = logging.getLogger(__name__)

MAX_LINE_CHARACTERS = 1 << 15
_BLOCK_CHARACTERS = 1 << 20
# The layout is found from the file's start: up to 500 title rows, and 100 rows of samples.
_LAYOUT_CHARACTERS = 1 << 17
_LAYOUT_LINES = 600
# An ISO 8601 time with nanoseconds and a zone has 35.
_STAMP_CHARACTERS = 40
_STAMP = np.dtype(f"U{_STAMP_CHARACTERS}")


def read(path: Path) -> list[Channel]:
    with _opened(path) as file:
        lines = _next_lines(file, _LAYOUT_CHARACTERS)[:_LAYOUT_LINES]
    layout = find_layout(lines)
    if malformed := layout.malformed_rows:
        log.warning(
            "%s: the start is left out up to line %d, as line %d is not a whole row of numbers: %r",
            *(path, malformed.stop, malformed.start + 1, lines[malformed.start][:60]),
        )
    columns = [i for i, kind in enumerate(layout.kinds) if kind in (CellKind.NUMBER, CellKind.TIME_OF_DAY)]
    heads = dict(zip(columns, next(_tables(path, layout, columns)).T, strict=True))
    if all(only_rises(heads[i]) and _is_time(layout, i) for i in columns):
        raise InputError("it holds times, but no column of samples")
    # Otherwise a lone column is the signal, whatever its shape or heading.
    clocks = [i for i in columns if len(columns) > 1 and (only_rises(heads[i]) or _is_time(layout, i))]
    headings = ["time (s)" if layout.kinds[i] is CellKind.TIME_OF_DAY else layout.headings[i] for i in clocks]
    clock = find_clock(headings, [heads[i] for i in clocks])
    return [
        Channel(
            layout.headings[i] or str(i + 1),
            partial(_timed_blocks, path, layout, clock, clocks[clock.column], i)
            if clock
            else partial(_blocks, path, layout, i),
            (clock.sample_rate_hz if clock else None) or layout.sample_rate_hz,
            split_unit(layout.headings[i])[1],
            aliases=(split_unit(layout.headings[i])[0], str(i + 1)),
        )
        for i in columns
        if i not in clocks
    ]


def _is_time(layout: TableLayout, column: int) -> bool:
    return layout.kinds[column] is CellKind.TIME_OF_DAY or names_time(layout.headings[column])


def _blocks(path: Path, layout: TableLayout, column: int) -> Iterator[Samples]:
    return (table[:, 0] for table in _tables(path, layout, [column]))


def _timed_blocks(
    path: Path, layout: TableLayout, clock: Clock, times: int, column: int
) -> Iterator[Samples | Gap]:
    return clock.split_at_gaps((table[:, 0], table[:, 1]) for table in _tables(path, layout, [times, column]))


def _opened(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="replace")


def _next_lines(file: TextIO, characters: int) -> list[str]:
    lines = (file.read(characters) + file.readline(MAX_LINE_CHARACTERS + 1)).removesuffix("\n").split("\n")
    if max(map(len, lines)) > MAX_LINE_CHARACTERS:
        raise InputError(f"a line is over {MAX_LINE_CHARACTERS:,} characters long: save one sample to a row")
    return lines


def _tables(path: Path, layout: TableLayout, columns: Sequence[int]) -> Iterator[Samples]:
    """Blocks of rows by `columns`. Rows that are not samples may end the file, but not interrupt it."""
    with _opened(path) as file:
        for _ in range(layout.title_rows):
            file.readline()
        line_number = layout.title_rows + 1
        footer: list[str] = []
        while (lines := _next_lines(file, _BLOCK_CHARACTERS)) != [""]:
            table = None if footer else _regular_rows(lines, layout, columns)
            if table is None:
                table = _checked_rows(lines, line_number, layout, columns, footer)
            line_number += len(lines)
            if len(table):
                yield table
    if footer:
        log.warning("%s: the end is left out, as %s", path, footer[0])


def _regular_rows(lines: list[str], layout: TableLayout, columns: Sequence[int]) -> Samples | None:
    """The fast way, for a block in which every row is whole."""
    separator, decimal = layout.dialect.separator, layout.dialect.decimal
    lines = list(filter(None, lines))
    text = "\n".join(lines)
    if not text.strip() or (decimal == "," and "." in text):
        return None
    cells = len(text.split()) if separator == WHITESPACE else text.count(separator) + len(lines)
    if cells != len(lines) * len(layout.kinds):
        return None
    types = [_STAMP if layout.kinds[i] is CellKind.TIME_OF_DAY else np.dtype(float) for i in columns]
    try:
        table = np.loadtxt(
            text.replace(decimal, ".").split("\n") if decimal == "," else lines,
            delimiter=None if separator == WHITESPACE else separator,
            usecols=columns,
            dtype=[("", cell_type) for cell_type in types],
            quotechar='"',
            comments=None,
            ndmin=1,
        )
    except ValueError:
        return None
    fields = [table[name] for name in table.dtype.names or ()]
    for index, field in enumerate(fields):
        if field.dtype == _STAMP:
            fields[index] = column_seconds_of_day(field)
            lengths = np.strings.str_len(field)
            # One that fills its field may have been cut off, and one that is no time must be named.
            if lengths.max() == _STAMP_CHARACTERS or lengths[np.isnan(fields[index])].any():
                return None
    return np.column_stack(fields)


def _checked_rows(
    lines: Sequence[str], first_line: int, layout: TableLayout, columns: Sequence[int], footer: list[str]
) -> Samples:
    """Row by row. What is wrong with each row that is not samples goes to `footer`."""
    rows = []
    for number, line in enumerate(lines, start=first_line):
        cells = layout.dialect.cells(line)
        if not any(cells) or is_comment(layout.dialect, line):
            continue
        # Some instruments append totals to the first row.
        if number == layout.title_rows + 1:
            cells = cells[: len(layout.kinds)]
        try:
            rows.append(_values(cells, layout, columns))
        except InputError as error:
            footer.append(f"line {number:,} {error}")
            if len(footer) <= FOOTER_LINES:
                continue
        if footer:
            raise InputError(f"{footer[0]}: correct or remove that line")
    return np.array(rows, np.float64).reshape(-1, len(columns))


def _values(cells: Sequence[str], layout: TableLayout, columns: Sequence[int]) -> list[float]:
    width = len(layout.kinds)
    filled = max(i for i, kind in enumerate(layout.kinds) if kind is not CellKind.MISSING) + 1
    # With spaces between cells, one that is left out shifts those after it.
    needed = filled if layout.dialect.separator == WHITESPACE else max(columns) + 1
    if len(cells) < needed or any(cells[width:]):
        raise InputError(f"has {len(cells)} cells where other rows have {width}")
    values = []
    for column in columns:
        kind, value = layout.dialect.value(cells[column])
        if kind not in (layout.kinds[column], CellKind.MISSING):
            raise InputError(f"has {cells[column][:40]!r} in column {column + 1}, which is not a number")
        values.append(value)
    return values
