"""Read the cells of a CSV or XLSX file, line by line, within the limits on a table's size.

`readings` offers every sheet or delimiter, and `table_reader.py` chooses among them.
"""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from vigen import limits
from vigen.errors import InputError
from vigen.files import decoded
from vigen.results.spreadsheet_text import unguard

_DELIMITERS = ",;\t|"
_ZIP_MAGIC = b"PK\x03\x04"
_OLD_EXCEL_MAGIC = b"\xd0\xcf\x11\xe0"
# Characters to delete: byte-order marks, zero-width and direction marks, Ctrl-Z and NUL.
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060\x1a\x00"))
# This finds merged and linked ranges, for each cell of which openpyxl makes an object.
_SPANNED = re.compile(rb"<(?:\w+:)?(?:mergeCell|hyperlink)\s[^<>]*?ref=[\"']([^\"'<>]*)")
_SPLIT_IT = "Check the path, or split the table."

Content = str | float  # what a cell holds; only a workbook gives floats
Lines = Iterator[tuple[int, Sequence[Content]]]  # each line's number and cells


class Reading(NamedTuple):
    """A reading is one way to take a file: a workbook's sheet, or text with one delimiter."""

    sheet: str  # empty for text
    delimiter: str  # empty for a workbook
    lines: Lines


def readings(path: Path) -> list[Reading]:
    """Return each way to read the file."""
    content = _content_of(path)
    if content.startswith(_ZIP_MAGIC):
        return _sheets(path, content)
    if content.startswith(_OLD_EXCEL_MAGIC):
        raise InputError(f"{path} is an old or encrypted Excel file. Save it as XLSX or CSV.")
    # Kept as UTF-8, since a StringIO for each delimiter would take four bytes a character.
    content = _text(path, content).encode()
    return [
        Reading(sheet="", delimiter=delimiter, lines=_csv_lines(path, content, delimiter))
        for delimiter in _DELIMITERS
    ]


def text_of(path: Path) -> str:
    """Return a file's text. Raise InputError if it is unreadable, empty or too large."""
    return _text(path, _content_of(path))


def _text(path: Path, content: bytes) -> str:
    text = decoded(content)
    if not text.strip():
        raise InputError(f"{path} is empty.")
    return _tidied(text)


def _content_of(path: Path) -> bytes:
    try:
        return _bounded_content(path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _bounded_content(path: Path) -> bytes:
    """Return the file's bytes, checking the limits as they come, since a pipe states no size."""
    pieces: list[bytes] = []
    stated_size = path.stat().st_size
    size = line_feeds = carriage_returns = 0
    with path.open("rb") as file:
        while piece := file.read(limits.MEGABYTE):
            pieces.append(piece)
            size += len(piece)
            least = max(size, stated_size)
            if least > limits.TABLE_BYTES:
                raise InputError(f"{path} is {limits.over(least, limits.TABLE_BYTES)}. {_SPLIT_IT}")
            if pieces[0].startswith(_ZIP_MAGIC):
                continue
            line_feeds += piece.count(b"\n")
            carriage_returns += piece.count(b"\r")
            if max(line_feeds, carriage_returns) > limits.TABLE_ROWS + 1:  # and the header
                raise InputError(
                    f"{path} is over the limit of {limits.TABLE_ROWS:,} rows. {_SPLIT_IT}"
                )
    return b"".join(pieces)


def _tidied(text: str) -> str:
    return unicodedata.normalize("NFC", text).translate(_INVISIBLE)


def _csv_lines(path: Path, content: bytes, delimiter: str) -> Lines:
    reader = csv.reader(_text_lines(content), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, [unguard(cell.strip()) for cell in cells]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num} is not CSV: {error}.") from None
    except OverflowError:
        raise InputError(
            f"{path}, line {reader.line_num + 1} is over the limit of "
            f"{limits.in_megabytes(limits.TABLE_LINE_BYTES)} a line. Check that it is a table."
        ) from None


def _text_lines(content: bytes) -> Iterator[str]:
    """Yield each line. Raise OverflowError at one that is over the limit of length."""
    file = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    while line := file.readline(limits.TABLE_LINE_BYTES + 1):
        if len(line) > limits.TABLE_LINE_BYTES:
            raise OverflowError
        yield line


def _sheets(path: Path, content: bytes) -> list[Reading]:
    import openpyxl  # slow to import, and most tables are CSV

    try:
        _check_workbook(path, zipfile.ZipFile(io.BytesIO(content)))
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            workbook = openpyxl.load_workbook(io.BytesIO(content), data_only=True)
        visible = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
        return [
            Reading(sheet=sheet.title, delimiter="", lines=_lines_of(_filled_rows(sheet)))
            for sheet in visible
        ]
    except InputError:
        raise
    except Exception:  # openpyxl lets every error of zipfile and of its XML parser through
        raise InputError(f"{path} is not a readable XLSX file. Save it as XLSX or CSV.") from None


def _check_workbook(path: Path, archive: zipfile.ZipFile) -> None:
    """Raise InputError if the workbook would take too much memory to open."""
    from openpyxl.worksheet.cell_range import CellRange

    size = sum(member.file_size for member in archive.infolist())
    if size > limits.WORKBOOK_BYTES:
        raise InputError(
            f"{path} unpacks to {limits.over(size, limits.WORKBOOK_BYTES)}. Save the table as CSV."
        )
    parts = (archive.read(name) for name in archive.namelist() if name.endswith(".xml"))
    areas = (CellRange(ref.decode()).size for part in parts for ref in _SPANNED.findall(part))
    if sum(area["rows"] * area["columns"] for area in areas) > limits.WORKBOOK_MERGED_CELLS:
        raise InputError(
            f"{path} is over the limit of {limits.WORKBOOK_MERGED_CELLS:,} merged cells. "
            "Unmerge them, or save the table as CSV."
        )


def _filled_rows(sheet: Any) -> dict[int, dict[int, Content]]:
    """Return the cells that are not empty, by row and column.

    The sheet's own rows would reach to its furthest formatted cell.
    """
    # A name merged down several rows stands for each of them.
    merged = {
        (row, area.min_col): sheet.cell(area.min_row, area.min_col)
        for area in sheet.merged_cells.ranges
        for row in range(area.min_row, area.max_row + 1)
    }
    rows: dict[int, dict[int, Content]] = defaultdict(dict)
    for (row, column), cell in (sheet._cells | merged).items():
        if (content := _content(cell)) != "":
            rows[row][column] = content
    return rows


def _lines_of(rows: dict[int, dict[int, Content]]) -> Lines:
    for line, cells in sorted(rows.items()):
        yield line, [cells.get(column, "") for column in range(1, max(cells) + 1)]


def _content(cell: Any) -> Content:
    """Return an openpyxl cell's number, or else its text. A percentage is text that ends in %."""
    if isinstance(cell.value, bool) or not isinstance(cell.value, int | float):
        return "" if cell.value is None else unguard(_tidied(str(cell.value)).strip())
    # A percent sign that is not quoted or escaped shows the stored fraction times 100.
    if "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format):
        return f"{cell.value * 100:.12e}%"
    return float(cell.value)
