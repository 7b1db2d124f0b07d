"""Users' text on its way into a terminal or a spreadsheet, where it must stay text."""

import csv
import io
from collections.abc import Iterable


def printable(text: str) -> str:
    """A name from a board or a file cannot move the cursor or start a line of its own."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


_NEEDS_GUARD = ("=", "+", "-", "@", "\t", "\r", "'")


def csv_line(values: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(
        f"'{value}" if isinstance(value, str) and value.startswith(_NEEDS_GUARD) else value
        for value in values
    )
    return line.getvalue()


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_NEEDS_GUARD) else cell
