"""Write CSV in which users' text stays text when a spreadsheet opens it."""

import csv
import io
from collections.abc import Iterable, Sequence

# A spreadsheet runs a cell that starts with one of these. The apostrophe is here so that a name
# which really starts with one reads back unchanged.
_GUARDED_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def guard(text: str) -> str:
    return f"'{text}" if text.startswith(_GUARDED_STARTS) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and text.startswith(_GUARDED_STARTS, 1) else text


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """Floats keep full precision and None is an empty cell."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [guard(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue()
