"""Write a table as plain text, Markdown, HTML or LaTeX.

Each format escapes what users wrote, so that a method's name is never taken for markup.
"""

import html
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from vigen.results.render.latex import latex_prose, latex_text
from vigen.results.render.text import is_numeric, markdown_text, terminal_table

_MOST_LATEX_ROWS = 30  # as many as fit on a page with their caption
_LONGEST_LATEX_HEADING = 8  # characters; a longer one takes two lines
# The prefixes of levels from other benchmarks, as in gb-color-hard. Headings put them in capitals.
_ACRONYM = re.compile(r"^(Gb2?|Dcs)\b")
# How each format writes the best score, and one that is tied with it.
_TEXT_EMPHASIS = {"best": "*{}", "tied": "~{}", "": "{}"}
_MARKDOWN_EMPHASIS = {"best": "**{}**", "tied": "*{}*", "": "{}"}
_LATEX_EMPHASIS = {"best": r"\textbf{{{}}}", "tied": r"\textit{{{}}}", "": "{}"}
_HTML_EMPHASIS = {"best": "<strong>{}</strong>", "tied": "<em>{}</em>", "": "{}"}


@dataclass(frozen=True)
class Entry:
    """An entry is a table's cell that has more than plain text."""

    text: str
    standing: str = ""  # "best", "tied" (with the best) or ""; it decides the emphasis
    spread: str = ""  # a deviation or an interval, which follows the text in smaller type
    footnote: str = ""  # a key of the table's `footnotes`


@dataclass(frozen=True)
class Table:
    """A table can be written in each format.

    The caption and the fields after it are for LaTeX, where a table floats.
    """

    headings: Sequence[str]
    rows: Sequence[Sequence[str | Entry]]
    caption: str = ""
    subheadings: Mapping[int, str] = field(default_factory=dict)  # by the number of the next row
    footnotes: Mapping[str, str] = field(default_factory=dict)
    label: str = ""
    is_wide: bool = False  # it spans both of a page's columns
    is_compact: bool = False  # scores are centred, under headings of two lines

    def to_text(self) -> str:
        def write(entry: Entry) -> str:
            return f"{_TEXT_EMPHASIS[entry.standing].format(entry.text)} {entry.spread}".rstrip()

        return terminal_table(self.headings, [list(map(write, row)) for row in self._entries])

    def to_markdown(self) -> str:
        def write(entry: Entry) -> str:
            text = _MARKDOWN_EMPHASIS[entry.standing].format(markdown_text(entry.text))
            return f"{text} {entry.spread}".rstrip()

        lines = [
            list(map(markdown_text, self.headings)),
            ["---:" if right else "---" for right in self._numeric_columns],
            *(list(map(write, row)) for row in self._entries),
        ]
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)

    def to_html(self) -> str:
        def write(entry: Entry) -> str:
            text = _HTML_EMPHASIS[entry.standing].format(html.escape(entry.text))
            spread = f" <small>{html.escape(entry.spread)}</small>" if entry.spread else ""
            return f"<td>{text}{spread}</td>"

        head = "".join(f"<th>{html.escape(heading)}</th>" for heading in self.headings)
        body = "\n".join(f"<tr>{''.join(map(write, row))}</tr>" for row in self._entries)
        return f"<table>\n<thead><tr>{head}</tr></thead>\n<tbody>\n{body}\n</tbody>\n</table>"

    def to_latex(self) -> str:
        """Return a LaTeX `table` float. Rows that a page cannot hold go on in further floats.

        Unlike `longtable`, that works in a two-column document.
        """
        starts = range(0, len(self.rows) or 1, _MOST_LATEX_ROWS)
        return "".join(self._latex_float(start) for start in starts)

    @property
    def _entries(self) -> list[list[Entry]]:
        return [
            [cell if isinstance(cell, Entry) else Entry(cell) for cell in row] for row in self.rows
        ]

    @property
    def _numeric_columns(self) -> list[bool]:
        rows = self._entries
        return [all(is_numeric(row[k].text) for row in rows) for k in range(len(self.headings))]

    def _latex_float(self, start: int) -> str:
        """Return the float that holds the rows from number `start` on."""
        kind = "table*" if self.is_wide else "table"
        placement = "tbp" if self.is_wide else "htbp"
        caption = "The table before, continued." if start else latex_prose(self.caption)
        lines = [
            r"% \usepackage{booktabs,graphicx}",
            rf"\begin{{{kind}}}[{placement}]",
            r"\centering",
            rf"\caption{{{caption}}}",
        ]
        if self.label and not start:
            lines.append(rf"\label{{{self.label}}}")
        lines += [
            r"\smallskip\small\setlength{\tabcolsep}{4pt}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            *self._latex_tabular(start),
            "}",
        ]
        if self.footnotes:
            notes = (_superscript(key) + latex_prose(note) for key, note in self.footnotes.items())
            lines.append(rf"\par\smallskip{{\footnotesize {' '.join(notes)}\par}}")
        return "\n".join([*lines, rf"\end{{{kind}}}"]) + "\n"

    def _latex_tabular(self, start: int) -> list[str]:
        numbers = "c" if self.is_compact else "r"
        alignment = "".join(numbers if right else "l" for right in self._numeric_columns)
        headings = map(_two_line_heading if self.is_compact else latex_text, self.headings)
        lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", " & ".join(headings) + r" \\"]
        for number, row in enumerate(self._entries[start : start + _MOST_LATEX_ROWS], start):
            if number == start or number in self.subheadings:
                lines.append(r"\midrule")
                if begun := [k for k in self.subheadings if k <= number]:
                    title = latex_text(self.subheadings[max(begun)])
                    lines.append(rf"\multicolumn{{{len(row)}}}{{l}}{{\emph{{{title}}}}} \\")
            lines.append(" & ".join(map(_latex_entry, row)) + r" \\")
        return [*lines, r"\bottomrule", r"\end{tabular}%"]


def _latex_entry(entry: Entry) -> str:
    if entry.text == "-":
        return "--"
    text = _LATEX_EMPHASIS[entry.standing].format(latex_text(entry.text))
    if entry.spread:
        text += rf"\,{{\scriptsize {latex_text(entry.spread.replace('± ', '±'))}}}"
    return text + _superscript(entry.footnote)


def _superscript(key: str) -> str:
    return rf"\textsuperscript{{{key}}}" if key else ""


def _two_line_heading(heading: str) -> str:
    words = re.split(r"[- ]", _ACRONYM.sub(lambda found: found[0].upper(), heading.capitalize()))
    if len(heading) <= _LONGEST_LATEX_HEADING or len(words) == 1:
        return latex_text(" ".join(words))
    middle = len(words) // 2
    lines = r"\\".join(latex_text(" ".join(half)) for half in (words[:middle], words[middle:]))
    return rf"\begin{{tabular}}[b]{{@{{}}c@{{}}}}{lines}\end{{tabular}}"
