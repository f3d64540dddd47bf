"""Lay out rows of text for a terminal, Markdown or LaTeX, so that names stay text."""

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
_MOST_LATEX_ROWS = 30  # that fit a page with their caption
_NUMERIC = re.compile(r"[*\[]?-?\d[\d.,%±\[\]\- ]*|-?")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # after a row's end these would be its options
    | {
        "\\": r"\textbackslash{}",
        "±": r"$\pm$",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
    }
)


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


def markdown_table(headings: Sequence[str], rows: _Rows) -> str:
    rule = ["---:" if right else "---" for right in _numeric_columns(headings, rows)]
    head, *body = ([markdown_text(cell) for cell in row] for row in [headings, *rows])
    return "\n".join(f"| {' | '.join(line)} |" for line in [head, rule, *body])


def latex_text(text: str) -> str:
    return one_line(text).translate(_LATEX).replace("--", "-{}-")


def latex_table(headings: Sequence[str], rows: _Rows, caption: str, *, wide: bool = False) -> str:
    """More rows than a page holds go on in further floats, which a two-column class allows."""
    alignment = "".join("r" if right else "l" for right in _numeric_columns(headings, rows))
    head, *body = (" & ".join(map(latex_text, row)) + r" \\" for row in [headings, *rows])
    floats = []
    for start in range(0, len(body) or 1, _MOST_LATEX_ROWS):
        lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", head, r"\midrule"]
        lines += [*body[start : start + _MOST_LATEX_ROWS], r"\bottomrule", r"\end{tabular}"]
        words = "The table before, continued." if start else latex_text(caption)
        floats.append(latex_float(lines, words, wide=wide))
    return "".join(floats)


def latex_float(
    tabular: Sequence[str], caption: str, *, label: str = "", wide: bool = False
) -> str:
    """It shrinks to the line, if it must. A `wide` one spans both of a page's columns."""
    kind = "table*" if wide else "table"
    lines = [
        r"% \usepackage{booktabs,graphicx}",
        rf"\begin{{{kind}}}[{'tbp' if wide else 'htbp'}]",
        *(r"\centering", rf"\caption{{{caption}}}", *[rf"\label{{{label}}}"] * bool(label)),
        r"\smallskip\small\setlength{\tabcolsep}{4pt}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        *tabular[:-1],
        tabular[-1] + "}",
        rf"\end{{{kind}}}",
    ]
    return "\n".join(lines) + "\n"


def _numeric_columns(headings: Sequence[str], rows: _Rows) -> list[bool]:
    return [all(_NUMERIC.fullmatch(row[i]) for row in rows) for i in range(len(headings))]
