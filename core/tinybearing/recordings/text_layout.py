"""How a text file sets out its table: separator, decimal mark, title rows and headings."""

import csv
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from tinybearing.recordings.clock import names_a_rate
from tinybearing.recordings.limits import check_channel_count
from tinybearing.recordings.time_of_day import seconds_of_day
from tinybearing.recordings.units import is_unit
from tinybearing_compiler.errors import InputError

WHITESPACE = " "

# In order of preference where two explain the rows equally well.
_DIALECTS = [(",", "."), *((separator, mark) for separator in ";\t| " for mark in ".,")]
# The dialect is chosen from this many rows: enough that a stray row cannot sway it.
_JUDGED_ROWS = 100
_MISSING = {"", "-", "na", "n/a", "#n/a", "null", "none", "#div/0!", "#num!", "#ref!", "#value!"}
_SETTING = re.compile(
    r"[#%/\"\s]*([a-z_ ]+?) *([(\[]k?hz[)\]])?[\":=;,|\s]+(\d[\d., ]*?)[ \"]*(k?hz)?[\";,|\s]*", re.I
)


class CellKind(Enum):
    NUMBER = auto()
    TIME_OF_DAY = auto()
    MISSING = auto()
    TEXT = auto()


@dataclass(frozen=True)
class Dialect:
    separator: str
    decimal: str

    def cells(self, line: str) -> list[str]:
        line = line.strip() if self.separator == WHITESPACE else line
        row = next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
        return [cell.strip() for cell in row]

    def value(self, cell: str) -> tuple[CellKind, float]:
        if cell.casefold() in _MISSING:
            return CellKind.MISSING, math.nan
        if self.decimal == "." or "." not in cell:
            try:
                return CellKind.NUMBER, float(cell.replace(self.decimal, ".").replace("\N{MINUS SIGN}", "-"))
            except ValueError:
                pass
        seconds = seconds_of_day(cell)
        return (CellKind.TEXT if math.isnan(seconds) else CellKind.TIME_OF_DAY), seconds

    def kinds(self, line: str) -> tuple[CellKind, ...]:
        return tuple(self.value(cell)[0] for cell in self.cells(line))


@dataclass(frozen=True)
class TableLayout:
    """`kinds` and `headings` have an entry for each column. A column with no heading has an empty one.

    `malformed_rows` are the last of the title rows, where they look more like damaged samples.
    """

    dialect: Dialect
    title_rows: int
    kinds: tuple[CellKind, ...]
    headings: tuple[str, ...]
    sample_rate_hz: float | None
    malformed_rows: range


def find_layout(lines: Sequence[str]) -> TableLayout:
    """From a file's first lines. The last of these show what a row of samples looks like."""
    rows = [line for line in lines if re.search(r"\d", line)][-_JUDGED_ROWS:]
    dialect, kinds = _dialect_and_kinds(rows)
    check_channel_count(len(kinds))
    _refuse_ambiguous_marks(dialect, rows)
    start = next((i for i, line in enumerate(lines) if _is_sample_row(dialect.kinds(line), kinds)), None)
    if start is None:
        raise InputError(f"none of its rows is all numbers, as in {rows[-1][:60]!r}")
    if _is_numbered_header(dialect.cells(lines[start]), rows[-1]):
        start += 1
        malformed = range(start, start)
    else:
        malformed = range(_first_malformed_row(dialect, lines[:start]), start)
    above = lines[: malformed.start]
    headings = _headings(dialect, above, len(kinds))
    return TableLayout(dialect, start, kinds, headings, _stated_rate_hz(above), malformed)


def _dialect_and_kinds(rows: Sequence[str]) -> tuple[Dialect, tuple[CellKind, ...]]:
    def fit(dialect: Dialect) -> tuple[float, int]:
        """Fewest characters left over as text, then most numbers."""
        cells = [(cell, dialect.value(cell)[0]) for row in rows for cell in dialect.cells(row)]
        left_over = sum(len(cell) for cell, kind in cells if kind is CellKind.TEXT)
        return -left_over, sum(kind is CellKind.NUMBER for _, kind in cells)

    if rows and _is_one_column_with_decimal_commas(rows):
        dialect = Dialect(";", ",")
    else:
        dialect = max((Dialect(*marks) for marks in _DIALECTS), key=fit)
    kinds = _column_kinds([dialect.kinds(row) for row in rows])
    if CellKind.NUMBER not in kinds:
        raise InputError("it holds no columns of numbers")
    return dialect, kinds


def _column_kinds(rows: Sequence[Sequence[CellKind]]) -> tuple[CellKind, ...]:
    """A column over a fifth numbers counts as numeric, so that its other cells are reported as errors."""
    width, count = max(Counter(map(len, rows)).items(), key=lambda item: item[1], default=(0, 0))
    if 2 * count < len(rows):
        return ()
    columns = map(Counter, zip(*(row for row in rows if len(row) == width), strict=True))
    return tuple(
        CellKind.NUMBER if 5 * column[CellKind.NUMBER] > count else column.most_common(1)[0][0]
        for column in columns
    )


def _is_one_column_with_decimal_commas(rows: Sequence[str]) -> bool:
    """`-0,5` and `1,05` cannot be two integers."""
    values = [row.strip() for row in rows if re.fullmatch(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?", row.strip())]
    return len(values) > 0.9 * len(rows) and any(re.search(r"^-0,|,0\d|,\d+[eE]", value) for value in values)


def _refuse_ambiguous_marks(dialect: Dialect, rows: Sequence[str]) -> None:
    """In a column of `987` and `1,234` the mark may group thousands."""
    for column in zip(*map(dialect.cells, rows), strict=False):
        marked = [cell for cell in column if dialect.decimal in cell]
        if (
            marked
            and all(re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", cell) for cell in marked)
            and any(re.fullmatch(r"-?\d{3}", cell) for cell in column)
        ):
            raise InputError(f"the mark in {marked[0]!r} may be decimal or thousands: save numbers ungrouped")


def _is_sample_row(row: Sequence[CellKind], usual: Sequence[CellKind]) -> bool:
    wanted = [i for i, kind in enumerate(usual) if kind in (CellKind.NUMBER, CellKind.TIME_OF_DAY)]
    return (
        len(row) > wanted[-1]
        and all(row[i] in (usual[i], CellKind.MISSING) for i in wanted)
        and any(row[i] is CellKind.NUMBER for i in wanted)
    )


def _first_malformed_row(dialect: Dialect, above: Sequence[str]) -> int:
    """Rows next to the samples that begin with a number or a time, or hold a fraction, are no titles."""
    first = len(above)
    for index, line in reversed(list(enumerate(above))):
        cells = dialect.cells(line)
        if not any(cells):
            continue
        numeric = dialect.value(cells[0])[0] in (CellKind.NUMBER, CellKind.TIME_OF_DAY) or any(
            re.match(r"[-+]?\d*[.,]\d", cell) for cell in cells
        )
        if not numeric or is_comment(dialect, line) or _stated_rate_hz([line]):
            break
        first = index
    return first


def _is_numbered_header(cells: Sequence[str], sample_row: str) -> bool:
    """pandas heads unnamed columns 0, 1, 2."""
    named = [cell for cell in cells if cell]
    return named == [str(number) for number in range(len(named))] and "." in sample_row


def _headings(dialect: Dialect, above: Sequence[str], count: int) -> tuple[str, ...]:
    """The last title row that has a cell for each column, joined to the one before if it holds units."""
    rows = [dialect.cells(_uncommented(dialect, line)) for line in above if not _SETTING.fullmatch(line)]
    rows = [(row + [""] * count)[:count] for row in rows if _could_be_headings(dialect, row, count)]
    if not rows:
        return ("",) * count
    units = [cell.strip("()[]") for cell in rows[-1]]
    if len(rows) > 1 and 2 * sum(map(is_unit, units)) >= count:
        return tuple(f"{name} ({unit})" if unit else name for name, unit in zip(rows[-2], units, strict=True))
    return tuple(rows[-1])


def is_comment(dialect: Dialect, line: str) -> bool:
    return line.startswith(("#", "%")) and dialect.kinds(line)[0] is not CellKind.MISSING


def _uncommented(dialect: Dialect, line: str) -> str:
    return line.lstrip("#% ") if is_comment(dialect, line) else line


def _could_be_headings(dialect: Dialect, row: Sequence[str], count: int) -> bool:
    """An index column may have no heading. A row of settings, with fractions in it, is no header."""
    values = [dialect.value(cell) for cell in row]
    named = sum(kind is not CellKind.MISSING for kind, _ in values)
    has_fractions = any(kind is CellKind.NUMBER and not value.is_integer() for kind, value in values)
    return named >= max(count - 1, 1) and not any(row[count:]) and not has_fractions


def _stated_rate_hz(above: Sequence[str]) -> float | None:
    """From a title row such as `Sample rate: 25.6 kHz`."""
    for line in above:
        match = _SETTING.fullmatch(line)
        if match and names_a_rate(match[1]):
            digits = match[3].replace(" ", "").rstrip(",")
            if "k" in f"{match[2]}{match[4]}".casefold():
                return 1000 * float(digits.replace(",", "."))
            # No usable rate is under 1,000 Hz, so in 25,600 or 25.600 the mark groups thousands.
            return float(re.sub(r"^(\d{1,3})[.,](\d{3})(?!\d)", r"\1\2", digits).replace(",", "."))
    return None
