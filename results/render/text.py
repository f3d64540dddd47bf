"""Format numbers, notes and plain-text tables, and escape users' text for each."""

import re
import sys
import textwrap
from collections.abc import Sequence

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.rule import Rule
from rich.table import Table
from rich.text import Text

_Rows = Sequence[Sequence[str]]
_TERMINAL_WIDTH = 100  # characters
_COLUMN_GAP = 2
_NARROWEST_NAMES = 10  # names stay legible, even if a line then passes the terminal's width
# A number or an interval, perhaps after * (best) or ~ (tied); or a missing value.
_NUMERIC = re.compile(r"[*~\[]?-?\d[\d.,%±\[\]\- ]*|-?")


def number_text(value: float | None) -> str:
    """Write a score with one decimal, or two if its size is between 0 and 1. None is a dash."""
    if value is None:
        return "-"
    return f"{value:z.2f}" if 0 < abs(value) < 1 else f"{value:z.1f}"


def interval_text(interval: tuple[float, float] | None) -> str:
    return f"[{number_text(interval[0])}, {number_text(interval[1])}]" if interval else "none"


def share_text(share: float | None) -> str:
    """Write a fraction as a whole percentage. None is a dash."""
    return "-" if share is None else f"{share:z.0%}"


def one_line(text: str) -> str:
    """Replace control characters, which would break a row or drive the terminal, with spaces."""
    return "".join(character if character.isprintable() else " " for character in text)


def terminal_table(headings: Sequence[str], rows: _Rows) -> str:
    """Return a table of plain text, with its numeric columns aligned to the right."""
    table = Table(box=None, pad_edge=False)
    for heading, right in zip(headings, _numeric_columns(headings, rows), strict=True):
        table.add_column(Text(heading), justify="right" if right else "left")
    table.add_row(*[Rule(characters="-")] * len(headings))
    if rows:  # rich lays out one tall cell a column three times as fast as a cell a value
        table.add_row(*(Text("\n".join(map(one_line, cells))) for cells in zip(*rows, strict=True)))
    # No cell is ever cut or wrapped, so that a number reads the same in any window and any file.
    lines = Console(width=sys.maxsize).render_lines(table, pad=False)
    return "\n".join("".join(part.text for part in line).rstrip() for line in lines)


def folded_table(
    headings: Sequence[str], rows: _Rows, keys: int, *, wrap_names: bool = False
) -> str:
    """Return a table whose columns go on below if they do not fit a terminal.

    Each part repeats the first `keys` columns. With `wrap_names`, the first column takes only the
    room that the others leave, so that a long name never moves a column to another part.
    """
    widths = [max(map(cell_len, column)) for column in zip(headings, *rows, strict=True)]
    if wrap_names:
        widths[0] = cell_len(headings[0])

    def spare_room(columns: Sequence[int]) -> int:
        gaps = _COLUMN_GAP * (len(columns) - 1)
        return _TERMINAL_WIDTH - gaps - sum(widths[column] for column in columns)

    parts: list[list[int]] = []
    for column in range(keys, len(headings)):
        if not parts or spare_room([*parts[-1], column]) < 0:
            parts.append(list(range(keys)))
        parts[-1].append(column)

    tables = []
    for part in parts:
        filled_rows = [row for row in rows if any(row[column] != "-" for column in part[keys:])]
        cells = [[row[column] for column in part] for row in filled_rows]
        if wrap_names:
            cells = _wrap_names(cells, max(widths[0] + spare_room(part), _NARROWEST_NAMES))
        tables.append(terminal_table([headings[column] for column in part], cells))
    return "\n\n".join(tables)


def _wrap_names(rows: _Rows, width: int) -> list[list[str]]:
    """Wrap each row's first cell. The rest of a name goes into rows that are otherwise empty."""
    wrapped = []
    for name, *others in rows:
        lines = textwrap.wrap(one_line(name), width)
        # textwrap counts characters, but some scripts take two columns for each.
        first, *rest = [piece for line in lines for piece in chop_cells(line, width)] or [""]
        wrapped.append([first, *others])
        wrapped += [[line] + [""] * len(others) for line in rest]
    return wrapped


def terminal_notes(notes: Sequence[str]) -> str:
    """Return the notes wrapped to a terminal's width, each from a new line."""
    wrapper = textwrap.TextWrapper(
        _TERMINAL_WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(wrapper.fill(one_line(note)) for note in notes)


def markdown_text(text: str) -> str:
    """Escape text, so that Markdown shows it as it is."""
    text = one_line(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"([\\`*_|$~#]|\](?=\())", r"\\\1", text)


def is_numeric(text: str) -> bool:
    return bool(_NUMERIC.fullmatch(text))


def _numeric_columns(headings: Sequence[str], rows: _Rows) -> list[bool]:
    return [all(is_numeric(row[i]) for row in rows) for i in range(len(headings))]
