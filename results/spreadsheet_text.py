"""Write CSV in which users' text stays text when a spreadsheet opens it.

To guard a cell is to put an apostrophe before it, so that a spreadsheet takes it for neither a
formula nor a number.
"""

import csv
import io
import re
from collections.abc import Iterable, Sequence

# A spreadsheet runs a cell that starts with one of these. The apostrophe is here so that a name
# which really starts with one reads back unchanged.
_GUARDED_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")
_NUMERAL = re.compile(r"[\d.]+(e\d+)?", re.IGNORECASE)  # such as the name 007 or the id 12e345


def unguard(text: str) -> str:
    """Remove the apostrophe that `csv_text` puts before a cell, if it has one."""
    return text[1:] if text.startswith("'") and _needs_guard(text[1:], numerals=True) else text


def csv_text(rows: Iterable[Sequence[object]], *, guard_numerals: bool = False) -> str:
    """Return the rows as CSV. Floats keep full precision, and None is an empty cell.

    Use `guard_numerals` for a file that must read back after a spreadsheet has saved it.
    """

    def guarded(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and _needs_guard(cell, guard_numerals) else cell

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(guarded, row) for row in rows)
    return text.getvalue()


def _needs_guard(text: str, numerals: bool) -> bool:
    return text.startswith(_GUARDED_STARTS) or (numerals and bool(_NUMERAL.fullmatch(text)))
