"""Numbers, notes and rows of text are laid out here, so that names stay text."""

import re
import sys
import textwrap
from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.rule import Rule
from rich.table import Table
from rich.text import Text

_Rows = Sequence[Sequence[str]]
_NOTE_WIDTH = 100
_NUMERIC = re.compile(r"[*~\[]?-?\d[\d.,%±\[\]\- ]*|-?")


def number_text(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:z.2f}" if 0 < abs(value) < 1 else f"{value:z.1f}"


def interval_text(interval: tuple[float, float] | None) -> str:
    return f"[{number_text(interval[0])}, {number_text(interval[1])}]" if interval else "none"


def share_text(share: float | None) -> str:
    return "-" if share is None else f"{share:z.0%}"


def one_line(text: str) -> str:
    """Control characters would break a row, or drive the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def terminal_table(headings: Sequence[str], rows: _Rows) -> str:
    table = Table(box=None, pad_edge=False)
    for heading, right in zip(headings, _numeric_columns(headings, rows), strict=True):
        table.add_column(Text(heading), justify="right" if right else "left")
    table.add_row(*[Rule(characters="-")] * len(headings))
    if rows:  # rich lays out one tall cell a column three times as fast as a cell a value
        table.add_row(*(Text("\n".join(map(one_line, cells))) for cells in zip(*rows, strict=True)))
    # No cell is ever cut or wrapped, so that a number reads the same in any window and any file.
    lines = Console(width=sys.maxsize).render_lines(table, pad=False)
    return "\n".join("".join(part.text for part in line).rstrip() for line in lines)


def folded_table(headings: Sequence[str], rows: _Rows, keys: int) -> str:
    """Columns that do not fit a terminal go on below, each time beside the first `keys`."""
    widths = [max(map(cell_len, column)) + 2 for column in zip(headings, *rows, strict=True)]
    parts: list[list[int]] = []
    for column in range(keys, len(headings)):
        if not parts or sum(widths[k] for k in (*parts[-1], column)) > _NOTE_WIDTH + 2:
            parts.append([*range(keys)])
        parts[-1].append(column)
    return "\n\n".join(
        terminal_table(
            [headings[k] for k in part],
            [[row[k] for k in part] for row in rows if any(row[k] != "-" for k in part[keys:])],
        )
        for part in parts
    )


def terminal_notes(notes: Sequence[str]) -> str:
    wrapper = textwrap.TextWrapper(
        _NOTE_WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(wrapper.fill(one_line(note)) for note in notes)


def markdown_text(text: str) -> str:
    text = one_line(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"([\\`*_|$~#]|\](?=\())", r"\\\1", text)


def is_numeric(text: str) -> bool:
    return bool(_NUMERIC.fullmatch(text))


def _numeric_columns(headings: Sequence[str], rows: _Rows) -> list[bool]:
    return [all(is_numeric(row[i]) for row in rows) for i in range(len(headings))]
