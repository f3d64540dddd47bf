"""A paper's table is laid out here for each format.

Its scores come as a `Grid` of blocks and lines (`paper_table.py`). The arguments of `vigen.table`
describe the other fields of `PaperTable`.
"""

import html
import re
import string
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Literal

import pandas as pd

from vigen.errors import InputError
from vigen.results.render import FORMATS
from vigen.results.render.latex import latex_appendix, latex_prose
from vigen.results.render.output import write_files
from vigen.results.render.table import Entry, Table
from vigen.results.render.text import markdown_text, terminal_notes
from vigen.results.scores.table import ScoreRow, as_frame
from vigen.results.spreadsheet_text import csv_text
from vigen.results.views import wording
from vigen.results.views.paper_table import Block, Grid, Line

_MOST_IN_A_COLUMN = 4  # with more columns of scores, a table spans a two-column page
_LEAST_WITHOUT_DECIMALS = 200  # one mean of this size drops the decimals of the whole table
_FLOOR_ROW = "floor"


@dataclass(frozen=True, repr=False)
class PaperTable:
    """This is what `vigen.table` returns. It shows itself in a notebook, and `print` gives text."""

    grid: Grid
    spread: Literal["std", "interval"] = "std"
    columns: Literal["tasks", "levels"] | None = None
    width: Literal["column", "page"] | None = None
    digits: int | None = None
    label: str | None = None

    def to_text(self) -> str:
        """Return the table as a terminal shows it."""
        tables = [
            Table([block.title, "source", *self._headings], self._sourced_rows(block)).to_text()
            for block in self._blocks
        ]
        caption = wording.caption(self.grid, self.spread, best="*", tied="~")
        notes = [caption, *wording.training(self.grid.rows), *wording.remarks(self.grid)]
        return "\n\n".join([*tables, terminal_notes(notes)]) + "\n"

    def to_markdown(self) -> str:
        """Return the table, its caption and its protocol."""
        paragraphs = map(markdown_text, self._paragraphs)
        return "\n\n".join([self._flat_table.to_markdown(), *paragraphs]) + "\n"

    def to_html(self) -> str:
        """Return the table, its caption and its protocol, as a part of a page."""
        paragraphs = (f"<p>{html.escape(paragraph)}</p>" for paragraph in self._paragraphs)
        return "\n".join([self._flat_table.to_html(), *paragraphs]) + "\n"

    def to_latex(self) -> str:
        """Return a LaTeX float, a paragraph for your text, and one for an appendix."""
        origins = dict.fromkeys(wording.origin(line.first) for line in self._lines)
        letters = (  # a to z, then aa, ab and so on
            "".join(each) for n in (1, 2, 3) for each in product(string.ascii_lowercase, repeat=n)
        )
        keys = dict(zip(origins, letters, strict=False))
        rows: list[list[str | Entry]] = []
        subheadings = {}
        for block in self._blocks:
            subheadings[len(rows)] = block.title
            for line in block.lines:
                name = Entry(line.name, footnote=keys[wording.origin(line.first)])
                rows.append([name, *self._entries(line)])
            if floors := self._floors(block):
                rows.append([_FLOOR_ROW.title(), *floors])
        usual_label = f"tab:{self.grid.suite}-{'-'.join(self.grid.levels)}"
        is_too_wide = not self.width and len(self._headings) > _MOST_IN_A_COLUMN
        table = Table(
            headings=["Method", *self._headings],
            rows=rows,
            caption=wording.caption(self.grid, self.spread),
            subheadings=subheadings if len(subheadings) > 1 else {},
            footnotes={key: f"{origin}." for origin, key in keys.items()},
            label=re.sub(r"[^\w:.-]+", "-", self.label or usual_label, flags=re.ASCII),
            is_wide=self.width == "page" or is_too_wide,
            is_compact=True,
        )
        text = table.to_latex()
        if protocol := wording.protocol(self.grid):
            words = latex_prose(" ".join(protocol))
            text += "\n% For your text:\n"
            text += rf"{{\sloppy Table~\ref{{{table.label}}} has the scores. {words}\par}}" + "\n"
        return text + latex_appendix(wording.appendix(self.grid))

    def to_csv(self) -> str:
        """Return a line for each method and level, with every digit, deviation and interval."""
        columns = self.grid.columns
        others = [f"{column}_{part}" for column in columns for part in ("std", "low", "high")]
        lines: list[list[object]] = [["method", "source", "level", *columns, *others, "seeds"]]
        for block in self.grid.blocks:
            for line in block.lines:
                rows = [line.scores.get(column) for column in columns]
                spreads: list[float | None] = []
                for row in rows:
                    spreads += [row.std, row.ci_low, row.ci_high] if row else [None] * 3
                means = [row.mean if row else None for row in rows]
                seeds = min((row.seeds for row in rows if row and row.seeds), default=None)
                lines.append([line.name, _source(line), block.title, *means, *spreads, seeds])
            floors = list(map(block.floor, columns))
            if any(floor is not None for floor in floors):
                empty = [None] * (len(others) + 1)
                lines.append([_FLOOR_ROW, "measured", block.title, *floors, *empty])
        return csv_text(lines)

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each score in the table, with the columns of `vigen.scores`."""
        return as_frame(self.grid.rows)

    def to_format(self, name: str) -> str:
        """Return the table as `text`, `markdown`, `latex`, `csv` or `html`."""
        writers = {
            "text": self.to_text,
            "markdown": self.to_markdown,
            "latex": self.to_latex,
            "csv": self.to_csv,
            "html": self.to_html,
        }
        return writers[name]()

    def save(self, path: str | Path, format: str | None = None) -> list[Path]:
        """Write the table in the format of the file's ending. LaTeX gets `vigen.bib` beside it."""
        path = Path(path).expanduser()
        format = format or FORMATS.get(path.suffix.lower())
        if not format:
            raise InputError(
                f"--out takes a file that ends in {', '.join(FORMATS)}. Or give --format."
            )
        return write_files(path.parent, {path.name: self.to_format(format)})

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return self.to_html()

    @property
    def _has_levels_as_columns(self) -> bool:
        if self.columns:
            return self.columns == "levels"
        return len(self.grid.tasks) == 1 and len(self.grid.levels) > 1

    @property
    def _blocks(self) -> list[Block]:
        return self.grid.blocks_by_task() if self._has_levels_as_columns else self.grid.blocks

    @property
    def _lines(self) -> list[Line]:
        return [line for block in self._blocks for line in block.lines]

    @property
    def _headings(self) -> list[str]:
        return self.grid.levels if self._has_levels_as_columns else self.grid.columns

    @property
    def _flat_table(self) -> Table:
        """Return all blocks as one table, with each block's title in the first column."""
        first = "task" if self._has_levels_as_columns else "level"
        rows = [[block.title, *row] for block in self._blocks for row in self._sourced_rows(block)]
        return Table([first, "method", "source", *self._headings], rows)

    @property
    def _paragraphs(self) -> list[str]:
        caption = [wording.caption(self.grid, self.spread)]
        paragraphs = caption, wording.protocol(self.grid), wording.appendix(self.grid)
        return [" ".join(sentences) for sentences in paragraphs if sentences]

    def _sourced_rows(self, block: Block) -> list[list[str | Entry]]:
        """Return a block's rows as method, source and scores, with a last row for the floors."""
        rows: list[list[str | Entry]] = [
            [line.name, _source(line), *self._entries(line)] for line in block.lines
        ]
        if floors := self._floors(block):
            rows.append([_FLOOR_ROW, "measured", *floors])
        return rows

    def _entries(self, line: Line) -> list[Entry]:
        rows = map(line.scores.get, self._headings)
        return [
            Entry(self._number(row.mean), row.standing, self._spread(row)) if row else Entry("-")
            for row in rows
        ]

    def _floors(self, block: Block) -> list[str]:
        floors = list(map(block.floor, self._headings))
        if all(floor is None for floor in floors):
            return []
        return ["-" if floor is None else self._number(floor) for floor in floors]

    def _spread(self, row: ScoreRow) -> str:
        if self.spread == "interval" and row.interval:
            return f"[{', '.join(map(self._number, row.interval))}]"
        if row.std is not None and (self.spread == "std" or row.source == "cited"):
            return f"± {self._number(row.std)}"
        return ""

    def _number(self, value: float) -> str:
        return f"{value:z.{self._digits}f}"

    @cached_property
    def _digits(self) -> int:
        if self.digits is not None:
            return self.digits
        return 1 if all(abs(row.mean) < _LEAST_WITHOUT_DECIMALS for row in self.grid.rows) else 0


def _source(line: Line) -> str:
    setup = line.first.setup
    detail = setup.assets
    if not detail and setup.source != "measured":  # a measured set-up is left to the appendix
        detail = setup.description
    return f"{setup.source}, {detail}" if detail else setup.source
