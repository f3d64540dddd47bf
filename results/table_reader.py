"""Read a CSV or XLSX table as people save it: any delimiter, encoding, letter case or title."""

import csv
import io
import json
import math
import re
import unicodedata
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from vigen.errors import InputError
from vigen.names import fold
from vigen.results import numerals
from vigen.results.spreadsheet_text import unguard

_DELIMITERS = ",;\t|"
_ROWS_ABOVE_HEADER = 200
_ZIP_MAGIC = b"PK\x03\x04"
_OLD_EXCEL_MAGIC = b"\xd0\xcf\x11\xe0"
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060\x1a\x00"))
_NO_NUMBER = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "\u2013", "\u2014"}

_Cell = str | float  # only a workbook has typed numbers
_Lines = Iterator[tuple[int, Sequence[_Cell]]]


class MissingColumnsError(InputError):
    """The file may be a table of another kind."""


@dataclass(frozen=True, slots=True)
class Row:
    """`row[column]` is trimmed text, and empty for a column that the file lacks."""

    table: "Table"
    line: int
    cells: Mapping[str, _Cell]

    def __getitem__(self, column: str) -> str:
        cell = self.cells.get(column, "")
        return cell if isinstance(cell, str) else repr(cell).removesuffix(".0")

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.table.path}, line {self.line}: {problem}")

    def text(self, column: str) -> str:
        if not self[column]:
            raise self.error(f"'{column}' is empty. Fill it in, or delete the line.")
        return self[column]

    def number(self, column: str, *, percent: bool = False) -> float:
        """With `percent`, `45%` reads as 45."""
        cell = self.cells.get(column)
        if isinstance(cell, float) and math.isfinite(cell):
            return cell
        text = self.text(column).removesuffix("%") if percent else self.text(column)
        try:
            return numerals.parse(text, lambda: self.table.decimal_mark)
        except ValueError as problem:
            raise self.error(f"'{column}' is '{self[column]}', {problem}") from None

    def optional_number(self, column: str, *, percent: bool = False) -> float | None:
        if self[column].casefold() in _NO_NUMBER:
            return None
        return self.number(column, percent=percent)

    def integer(self, column: str) -> int:
        text = self[column]
        if text.isascii() and text.isdigit() and len(text) < 20:
            return int(text)
        number = self.number(column)
        if not number.is_integer():
            raise self.error(f"'{column}' is '{text}'. Write a whole number.")
        return int(number)

    def optional_integer(self, column: str) -> int | None:
        return None if self[column].casefold() in _NO_NUMBER else self.integer(column)


class Table:
    """`columns` has the known columns by their canonical names and the others as written."""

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
        """The mark that the table's unambiguous numbers agree on."""
        cells = (row.cells.get(column) for row in self.rows for column in self._known)
        marks = {numerals.evident_mark(cell) for cell in cells if isinstance(cell, str)} - {None}
        if marks:
            return marks.pop() if len(marks) == 1 else None
        return None if self._delimiter == ";" else numerals.PROBABLY_POINT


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
    found, nearest = [], list(required)
    for sheet, delimiter, lines in _readings(path):
        for _, cells in islice(lines, _ROWS_ABOVE_HEADER):
            columns = _columns(cells, known, other_names)
            missing = [column for column in required if column not in columns]
            nearest = min(nearest, missing, key=len)
            if not missing:
                found.append((sheet, delimiter, columns, cells, lines))
                break
    if not found:
        raise MissingColumnsError(
            f"{path} has no column {', '.join(map(repr, nearest))}. "
            f"It needs a header line with: {', '.join(required)}."
        )
    if len(sheets := dict.fromkeys(sheet for sheet, *_ in found)) > 1:
        raise InputError(f"{path} has a table on each of the sheets {', '.join(sheets)}. Keep one.")
    _, delimiter, columns, header, lines = max(found, key=lambda reading: len(reading[2]))
    for column in known.values():
        if columns.count(column) > 1:
            raise InputError(f"{path} has two columns for '{column}'. Delete or rename one.")
    table = Table(path, delimiter, columns, set(known.values()))
    width = max(index for index, column in enumerate(columns, start=1) if column)
    for line, cells in lines:
        if cells == header or _is_blank_or_comment(cells):
            continue
        row = Row(table, line, dict(zip(columns, cells, strict=False)))
        # A workbook cannot shift its cells, so what stands beside its table is a remark.
        if delimiter and any(cells[width:]):
            raise row.error(
                f"there are more cells than headings. Put a value with a '{delimiter}' in quotes."
            )
        table.rows.append(row)
    return table


def _columns(
    cells: Sequence[_Cell], known: Mapping[str, str], aliases: Mapping[str, str]
) -> list[str]:
    headings = [fold(str(cell).strip("#:* ")) for cell in cells]
    present = {known[heading] for heading in headings if heading in known}
    names = {alias: to for alias, to in aliases.items() if to not in present} | dict(known)
    return [names.get(heading, str(cell)) for heading, cell in zip(headings, cells, strict=True)]


def _is_blank_or_comment(cells: Sequence[_Cell]) -> bool:
    filled = [cell for cell in cells if cell != ""]
    return not filled or (len(filled) == 1 and str(cells[0]).startswith(("#", "```")))


def _readings(path: Path) -> list[tuple[str, str, _Lines]]:
    """Each way to read the file, as (sheet, delimiter, lines)."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if content.startswith(_ZIP_MAGIC):
        return _sheets(path, content)
    if content.startswith(_OLD_EXCEL_MAGIC):
        raise InputError(f"{path} is an old or encrypted Excel file. Save it as XLSX or CSV.")
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        text = content.decode("cp1252", "replace")  # Excel's plain "CSV"
    if not text.strip():
        raise InputError(f"{path} is empty.")
    text = unicodedata.normalize("NFC", text).translate(_INVISIBLE)
    return [("", delimiter, _csv_lines(path, text, delimiter)) for delimiter in _DELIMITERS]


def _csv_lines(path: Path, text: str, delimiter: str) -> _Lines:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, [unguard(cell.strip()) for cell in cells]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num} is not CSV: {error}.") from None


def _sheets(path: Path, content: bytes) -> list[tuple[str, str, _Lines]]:
    import openpyxl  # slow to import, and most tables are CSV

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            workbook = openpyxl.load_workbook(io.BytesIO(content), data_only=True)
    except Exception:  # openpyxl lets every error of zipfile and of its XML parser through
        raise InputError(f"{path} is not a readable XLSX file. Save it as XLSX or CSV.") from None
    visible = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    return [(sheet.title, "", _sheet_lines(sheet)) for sheet in visible]


def _sheet_lines(sheet: Any) -> _Lines:
    # A name merged down several rows stands for each of them.
    merged = {
        (row, area.min_col): sheet.cell(area.min_row, area.min_col)
        for area in sheet.merged_cells.ranges
        for row in range(area.min_row, area.max_row + 1)
    }
    for line, cells in enumerate(sheet.iter_rows(), start=1):
        yield line, [_sheet_cell(merged.get((cell.row, cell.column), cell)) for cell in cells]


def _sheet_cell(cell: Any) -> _Cell:
    if isinstance(cell.value, bool) or not isinstance(cell.value, int | float):
        text = "" if cell.value is None else str(cell.value)
        return unguard(unicodedata.normalize("NFC", text).translate(_INVISIBLE).strip())
    if "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format):
        return f"{cell.value * 100:.12e}%"
    return float(cell.value)
