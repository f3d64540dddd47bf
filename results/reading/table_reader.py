"""Read a CSV or XLSX table as people save it: any delimiter, encoding, letter case or title."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from vigen.errors import InputError
from vigen.names import fold
from vigen.results.reading import numerals
from vigen.results.reading.table_files import Content, Reading, readings

_ROWS_ABOVE_HEADER = 200  # how far down the header is looked for, past titles and remarks
_NO_NUMBER = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "\u2013", "\u2014"}


class MissingColumnsError(InputError):
    """The file lacks a required column, so it may be a table of another kind."""


@dataclass(frozen=True, slots=True)
class Row:
    """A row is one line of a table, whose errors name the file and the line.

    `row[column]` is trimmed text, and empty for a column that the file lacks.
    """

    table: "Table"
    line: int
    cells: Mapping[str, Content]

    def __getitem__(self, column: str) -> str:
        cell = self.cells.get(column, "")
        # A workbook stores numbers as floats, so its 3 arrives as 3.0.
        return cell if isinstance(cell, str) else repr(cell).removesuffix(".0")

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.table.path}, line {self.line}: {problem}")

    def text(self, column: str) -> str:
        """Return the column's text. Raise InputError if it is empty."""
        if not self[column]:
            raise self.error(f"'{column}' is empty. Fill it in, or delete the line.")
        return self[column]

    def number(self, column: str, *, percent: bool = False) -> float:
        """Return the column's number. With `percent`, `45%` reads as 45."""
        cell = self.cells.get(column)
        if isinstance(cell, float) and math.isfinite(cell):
            return cell
        text = self.text(column).removesuffix("%") if percent else self.text(column)
        try:
            # The table's decimal mark takes a scan of all rows, so it is found only if needed.
            return numerals.parse(text, lambda: self.table.decimal_mark)
        except ValueError as problem:
            raise self.error(f"'{column}' is '{self[column]}', {problem}") from None

    def optional_number(self, column: str, *, percent: bool = False) -> float | None:
        if self[column].casefold() in _NO_NUMBER:
            return None
        return self.number(column, percent=percent)

    def integer(self, column: str) -> int:
        text = self[column]
        # Plain digits skip the float, which would round a large integer.
        is_plain = text.isascii() and text.isdigit() and len(text) < 20
        if is_plain and int(text) < 2**63:
            return int(text)
        number = self.number(column)
        if not number.is_integer():
            raise self.error(f"'{column}' is '{text}'. Write a whole number.")
        if abs(number) >= 2**63:
            raise self.error(f"'{column}' is '{text}'. Write a whole number of up to 18 digits.")
        return int(number)

    def optional_integer(self, column: str) -> int | None:
        return None if self[column].casefold() in _NO_NUMBER else self.integer(column)


class Table:
    """A table holds the rows of one file.

    The *known* columns are those that the caller of `read_table` asked for. `columns` has them in
    the caller's spelling, and the others as written.
    """

    def __init__(self, path: Path, delimiter: str, columns: list[str], known: set[str]) -> None:
        self.path = path
        self.columns = [column for column in columns if column]
        self.rows: list[Row] = []
        self._delimiter = delimiter
        self._known = known

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    @cached_property
    def decimal_mark(self) -> str | None:
        """Return the mark that the table's unambiguous numbers agree on, or None if in doubt."""
        cells = (row.cells.get(column) for row in self.rows for column in self._known)
        marks = {numerals.evident_mark(cell) for cell in cells if isinstance(cell, str)} - {None}
        if marks:
            return marks.pop() if len(marks) == 1 else None
        # No number settles it. Semicolons are usual where the decimal mark is a comma.
        return None if self._delimiter == ";" else numerals.PROBABLY_POINT


class _Header(NamedTuple):
    reading: Reading  # one sheet or one delimiter; its iterator of lines stands below the header
    cells: Sequence[Content]
    columns: list[str]


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Mapping[str, str] | None = None,
) -> Table:
    """Read the rows below the first line that names every `required` column.

    `aliases` maps other headings to canonical ones, and yields to a canonical heading.
    """
    known = {fold(column): column for column in (*required, *optional)}
    other_names = {fold(alias): column for alias, column in (aliases or {}).items()}
    header = _find_header(path, required, known, other_names)
    columns = header.columns
    delimiter = header.reading.delimiter
    for column in known.values():
        if columns.count(column) > 1:
            raise InputError(f"{path} has two columns for '{column}'. Delete or rename one.")
    table = Table(path, delimiter, columns, set(known.values()))
    # The width ends at the last column that has a heading.
    width = max(index for index, column in enumerate(columns, start=1) if column)
    for line, cells in header.reading.lines:
        # The header recurs where several files were joined.
        if cells == header.cells or _is_blank_or_comment(cells):
            continue
        row = Row(table, line, dict(zip(columns, cells, strict=False)))
        # A workbook cannot shift its cells, so what stands beside its table is a remark.
        if delimiter and any(cells[width:]):
            raise row.error(
                f"there are more cells than headings. Put a value with a '{delimiter}' in quotes."
            )
        table.rows.append(row)
    return table


def _find_header(
    path: Path, required: Sequence[str], known: Mapping[str, str], aliases: Mapping[str, str]
) -> _Header:
    """Return the first line that has the required columns.

    Each sheet or delimiter is tried. If several delimiters fit, the one with most columns wins.
    """
    found = []
    fewest_missing = list(required)
    for reading in readings(path):
        for _, cells in islice(reading.lines, _ROWS_ABOVE_HEADER):
            columns = _columns(cells, known, aliases)
            missing = [column for column in required if column not in columns]
            fewest_missing = min(fewest_missing, missing, key=len)
            if not missing:
                found.append(_Header(reading, cells, columns))
                break
    if not found:
        raise MissingColumnsError(
            f"{path} has no column {', '.join(map(repr, fewest_missing))}. "
            f"It needs a header line with: {', '.join(required)}."
        )
    sheets = dict.fromkeys(header.reading.sheet for header in found)
    if len(sheets) > 1:
        raise InputError(f"{path} has a table on each of the sheets {', '.join(sheets)}. Keep one.")
    return max(found, key=lambda header: len(header.columns))


def _columns(
    cells: Sequence[Content], known: Mapping[str, str], aliases: Mapping[str, str]
) -> list[str]:
    """Return a line's cells as headings: the known by canonical name, the others as written."""
    headings = [fold(str(cell).strip("#:* ")) for cell in cells]
    present = {known[heading] for heading in headings if heading in known}
    # An alias counts only if the line lacks the column that it stands for.
    usable_aliases = {alias: column for alias, column in aliases.items() if column not in present}
    names = usable_aliases | dict(known)
    return [names.get(heading, str(cell)) for heading, cell in zip(headings, cells, strict=True)]


def _is_blank_or_comment(cells: Sequence[Content]) -> bool:
    filled = [cell for cell in cells if cell != ""]
    return not filled or (len(filled) == 1 and str(cells[0]).startswith(("#", "```")))
