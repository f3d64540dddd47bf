"""Write a table as text, Markdown, LaTeX or CSV."""

import re
import string
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

from vigen.results import text_tables
from vigen.results.scoring.scores import Score
from vigen.results.spreadsheet_text import csv_text
from vigen.results.tables.grid import Block, Grid, Row
from vigen.results.tables.wording import caption, origin, protocol_paragraph
from vigen.results.text_tables import latex_text, markdown_text

_MOST_IN_A_COLUMN = 4  # columns of scores, in a two-column paper
_FLOOR_ROW = "floor"


@dataclass(frozen=True)
class _Emphasis:
    """How a format writes the best score, and one that is tied with it. Each has a `{}`."""

    best: str
    tied: str


_TEXT = _Emphasis(best="*{}", tied="~{}")
_MARKDOWN = _Emphasis(best="**{}**", tied="*{}*")
_LATEX = _Emphasis(best=r"\textbf{{{}}}", tied=r"\textit{{{}}}")


@dataclass(frozen=True)
class Layout:
    spread: str = "std"  # or "interval"
    width: str | None = None  # "column" or "page"; by default, whichever fits
    digits: int | None = None  # by default, none where scores run into the hundreds
    label: str | None = None


def as_text(grid: Grid, layout: Layout) -> str:
    tables = []
    for block in grid.blocks:
        lines = [
            [_name(row), _source(row), *_cells(grid, row, layout, _TEXT)] for row in block.rows
        ]
        lines += [[_FLOOR_ROW, "measured", *_floors(grid, block, layout)]] * bool(block.floors)
        table = text_tables.terminal_table([block.level, "source", *grid.columns], lines)
        tables.append(table)
    words = caption(grid, layout.spread).replace("Bold:", "*:").replace("Italics:", "~:")
    notes = [words, *grid.notes]
    return "\n\n".join([*tables, text_tables.terminal_notes(notes)]) + "\n"


def as_markdown(grid: Grid, layout: Layout) -> str:
    lines = [["level", "method", "source", *map(markdown_text, grid.columns)]]
    lines.append(["---"] * 3 + ["---:"] * len(grid.columns))
    for block in grid.blocks:
        level = markdown_text(block.level)
        for row in block.rows:
            cells = _cells(grid, row, layout, _MARKDOWN)
            lines.append([level, *map(markdown_text, (_name(row), _source(row))), *cells])
        lines += [[level, _FLOOR_ROW, "measured", *_floors(grid, block, layout)]] * bool(
            block.floors
        )
    table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    paragraphs = map(markdown_text, (caption(grid, layout.spread), protocol_paragraph(grid)))
    return "\n\n".join([table, *filter(None, paragraphs)]) + "\n"


def as_latex(grid: Grid, layout: Layout) -> str:
    origins = dict.fromkeys(origin(row.first) for row in grid.rows)
    letters = (
        "".join(each) for n in (1, 2, 3) for each in product(string.ascii_lowercase, repeat=n)
    )
    keys = {
        name: rf"\textsuperscript{{{key}}}" for name, key in zip(origins, letters, strict=False)
    }
    count, body = 1 + len(grid.columns), []
    for block in grid.blocks:
        body.append(r"\midrule")
        if len(grid.blocks) > 1:
            body.append(rf"\multicolumn{{{count}}}{{l}}{{\emph{{{latex_text(block.level)}}}}} \\")
        for row in block.rows:
            cells = _cells(grid, row, layout, _LATEX, _latex_spread)
            body.append(_latex_line([latex_text(_name(row)) + keys[origin(row.first)], *cells]))
        body += [_latex_line([_FLOOR_ROW.title(), *_floors(grid, block, layout)])] * bool(
            block.floors
        )
    key = " ".join(
        f"{mark}{latex_text(name[0].upper() + name[1:])}." for name, mark in keys.items()
    )
    is_wide = layout.width == "page" or (not layout.width and count - 1 > _MOST_IN_A_COLUMN)
    levels = "-".join(block.level for block in grid.blocks)
    label = re.sub(r"[^\w:.-]+", "-", layout.label or f"tab:{grid.suite}-{levels}", flags=re.ASCII)
    tabular = [
        rf"\begin{{tabular}}{{l{'c' * (count - 1)}}}",
        r"\toprule",
        _latex_line(["Method", *map(_latex_heading, grid.columns)]),
        *body,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    words = f"{latex_text(caption(grid, layout.spread))} {key}"
    table = text_tables.latex_float(tabular, words, label=label, wide=is_wide)
    paragraph = protocol_paragraph(grid)
    ready = rf"{{\sloppy Table~\ref{{{label}}} has the scores. {latex_text(paragraph)}\par}}"
    return f"{table}\n% The protocol, for your text.\n{ready}\n" if paragraph else table


def as_csv(grid: Grid, layout: Layout) -> str:
    others = [f"{column}_{part}" for column in grid.columns for part in ("std", "low", "high")]
    lines: list[list[object]] = [["method", "source", "level", *grid.columns, *others, "seeds"]]
    for block in grid.blocks:
        for row in block.rows:
            scores = [row.scores.get(column) for column in grid.columns]
            spreads = (
                (score.deviation, *(score.interval or (None, None))) if score else (None,) * 3
                for score in scores
            )
            lines.append(
                [
                    *(_name(row), _source(row), block.level),
                    *(score and score.mean for score in scores),
                    *(value for spread in spreads for value in spread),
                    min(filter(None, (score.seeds for score in row.scores.values())), default=None),
                ]
            )
        if block.floors:
            floors = map(block.floors.get, grid.columns)
            lines.append(
                [_FLOOR_ROW, "measured", block.level, *floors, *[None] * (len(others) + 1)]
            )
    return csv_text(lines)


FORMATS = {"text": as_text, "markdown": as_markdown, "latex": as_latex, "csv": as_csv}


def _name(row: Row) -> str:
    return row.label + f" ({', '.join(row.marks)})" * bool(row.marks)


def _source(row: Row) -> str:
    setup = row.first.setup
    detail = setup.assets if setup.source == "measured" else setup.assets or setup.description
    return f"{setup.source}, {detail}" if detail else setup.source


def _number(grid: Grid, layout: Layout, value: float) -> str:
    digits = layout.digits
    if digits is None:
        digits = int(all(abs(s.mean) < 200 for row in grid.rows for s in row.scores.values()))
    return f"{value:z.{digits}f}"


def _cells(
    grid: Grid,
    row: Row,
    layout: Layout,
    emphasis: _Emphasis,
    small: Callable[[str], str] = lambda text: f" {text}",
) -> list[str]:
    def spread(score: Score) -> str:
        if layout.spread == "interval" and score.interval:
            return small(f"[{', '.join(_number(grid, layout, end) for end in score.interval)}]")
        if score.deviation is not None and (layout.spread == "std" or score.is_cited):
            return small(f"± {_number(grid, layout, score.deviation)}")
        return ""

    def cell(column: str) -> str:
        mean = _number(grid, layout, row.scores[column].mean)
        if column in row.best:
            mean = emphasis.best.format(mean)
        elif column in row.tied:
            mean = emphasis.tied.format(mean)
        return mean + spread(row.scores[column])

    return [cell(column) if column in row.scores else "-" for column in grid.columns]


def _floors(grid: Grid, block: Block, layout: Layout) -> list[str]:
    floors = map(block.floors.get, grid.columns)
    return ["-" if floor is None else _number(grid, layout, floor) for floor in floors]


def _latex_spread(text: str) -> str:
    return rf"\,{{\scriptsize {latex_text(text.replace('± ', '±'))}}}"


def _latex_heading(task: str) -> str:
    """A long name takes two lines, to keep its column narrow."""
    words = task.capitalize().split("-")
    if len(task) < 9 or len(words) == 1:
        return latex_text(" ".join(words))
    halves = (" ".join(half) for half in (words[: len(words) // 2], words[len(words) // 2 :]))
    lines = r"\\".join(map(latex_text, halves))
    return rf"\begin{{tabular}}[b]{{@{{}}c@{{}}}}{lines}\end{{tabular}}"


def _latex_line(cells: list[str]) -> str:
    return " & ".join("--" if cell == "-" else cell for cell in cells) + r" \\"
