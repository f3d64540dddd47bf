"""Compare two methods on each test that both have taken.

A test is one task at one level, or the shared tasks together. Each side comes as `Evidence`, a list
of cells: one trained agent's result on one task, level and variant (`sources/cells.py`). A `Score`
pools one method's cells, and its `first` cell stands for what they all share, such as the level.
The statistics are in `scores/differences.py`.
"""

import html
import json
from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from vigen.errors import InputError
from vigen.results.render.table import Table
from vigen.results.render.text import (
    interval_text,
    markdown_text,
    number_text,
    share_text,
    terminal_notes,
)
from vigen.results.scores.differences import difference_of, have_same_protocol
from vigen.results.scores.pooling import LevelScores, Score, level_scores
from vigen.results.scores.ranking import compete
from vigen.results.scores.statistics import as_interval
from vigen.results.sources import paper
from vigen.results.sources.cells import FLOOR, MARK_NOTES, UNSTATED_PROTOCOL, Evidence
from vigen.results.spreadsheet_text import csv_text

FORMAT_VERSION = 1
OTHER_PROTOCOL = "other protocol"
_VERDICTS = {"a": "A is better", "b": "B is better", "tie": "tie", "unknown": "too few seeds"}


@dataclass(frozen=True)
class ComparisonRow:
    """A row compares the two methods on one test."""

    suite: str
    level: str
    task: str  # "all" for the mean over the tasks that both have
    metric: str
    protocol_id: str | None  # None if the two were scored under different protocols
    a: float  # method A's mean score
    b: float
    difference: float  # a - b, with the 95% interval below
    ci_low: float | None
    ci_high: float | None
    ci_over: str | None  # what the interval is over, such as "training seeds"
    probability_of_improvement: float | None  # the chance that A beats B
    verdict: str  # a key of `_VERDICTS`
    marks: list[str]  # warnings on either score


@dataclass(frozen=True, repr=False)
class Comparison:
    """This is what `vigen.compare` returns. It shows itself in a notebook."""

    a: str
    b: str
    rows: list[ComparisonRow]
    notes: list[str]

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each test, with the difference, its interval and the `verdict`."""
        return pd.DataFrame(vars(row) | {"marks": "; ".join(row.marks)} for row in self.rows)

    def to_json(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION} | asdict(self)

    def to_text(self) -> str:
        """Return the comparison as a terminal shows it."""
        names = terminal_notes([f"A: {self.a}", f"B: {self.b}"])
        return f"{names}\n\n{self._table().to_text()}\n\n{terminal_notes(self.notes)}".rstrip()

    def to_markdown(self) -> str:
        """Return the table and its notes."""
        table = self._table()
        return f"{table.to_markdown()}\n\n{markdown_text(table.caption)}\n"

    def to_latex(self) -> str:
        """Return the table as a LaTeX float."""
        return self._table().to_latex()

    def to_csv(self) -> str:
        rows = (
            [self.a, self.b, *(vars(row) | {"marks": "; ".join(row.marks)}).values()]
            for row in self.rows
        )
        return csv_text([["method_a", "method_b", *vars(self.rows[0])], *rows])

    def files(self) -> dict[str, str]:
        """Return the text of each file to save, by its name."""
        return {
            "compare.md": self.to_markdown(),
            "compare.tex": self.to_latex(),
            "compare.csv": self.to_csv(),
            "compare.json": json.dumps(self.to_json(), indent=2) + "\n",
        }

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        table = self._table()
        return f"{table.to_html()}\n<p>{html.escape(table.caption)}</p>"

    def _table(self) -> Table:
        headings = ["suite", "level", "task", "A", "B", "A - B", "95% interval", "over"]
        headings += ["P(A > B)", "verdict", "protocol", "marks"]
        rows = [
            [
                row.suite,
                row.level,
                row.task,
                number_text(row.a),
                number_text(row.b),
                number_text(row.difference),
                interval_text(as_interval(row.ci_low, row.ci_high)),
                row.ci_over or "-",
                share_text(row.probability_of_improvement),
                _VERDICTS[row.verdict],
                row.protocol_id or "-",
                ", ".join(row.marks),
            ]
            for row in self.rows
        ]
        caption = " ".join([f"A: {self.a}. B: {self.b}.", *self.notes])
        return Table(headings, rows, caption, is_wide=True)


def compare(a: Evidence, b: Evidence, across_protocols: bool = False) -> Comparison:
    """Return the difference a - b on each test. Each side holds one method.

    A test on which the two were scored under different protocols is left out, with a note, unless
    `across_protocols` is set.
    """
    a = _own_method(a)
    b = _own_method(b)
    # If one side counts negative returns as 0, as published locomotion scores do, both must.
    if any(cell.raised_to_zero for cell in a.cells + b.cells):
        a = _as_published(a)
        b = _as_published(b)
    levels_a, notes_a = level_scores(a)
    levels_b, notes_b = level_scores(b)
    label_a = _label(levels_a)
    label_b = _label(levels_b)
    rows = []
    left_out = []
    for level_a in levels_a:
        for level_b in levels_b:
            pairs = [(x, y) for x in level_a.tasks for y in level_b.tasks if _test(x) == _test(y)]
            alike = [(x, y) for x, y in pairs if across_protocols or _are_comparable(x, y)]
            left_out += [x for x, y in pairs if (x, y) not in alike]
            if len(alike) > 1:  # add the row "all", over the shared tasks
                tasks_a, tasks_b = zip(*alike, strict=True)
                alike.append((_together(tasks_a), _together(tasks_b)))
            rows += [_row(*pair) for pair in alike]
    if left_out and not rows:
        raise InputError(
            f"{label_a} and {label_b} were scored under different protocols, so a difference may "
            "come from the test. Score both alike, or add --across-protocols to see it anyway."
        )
    if not rows:
        raise InputError(f"{label_a} and {label_b} have no task and level in common.")
    notes = [*a.all_notes, *b.all_notes, *notes_a, *notes_b, *_notes(rows)]
    shows_clipped_suite = any(row.suite in paper.CLIPPED_SUITES for row in rows)
    if shows_clipped_suite and any(cell.raised_to_zero for cell in a.cells):
        notes.append(paper.RAISED_TO_ZERO_NOTE)
    if left_out:
        tests = dict.fromkeys(f"{score.task} at {score.first.level}" for score in left_out)
        notes.append(f"Left out where the protocols differ: {', '.join(tests)}.")
    return Comparison(label_a, label_b, rows, list(dict.fromkeys(notes)))


def _own_method(side: Evidence) -> Evidence:
    """Drop the side's floor agents and cited means, as long as it has other scores."""
    cells = [cell for cell in side.cells if cell.kind != FLOOR] or side.cells
    by_seed = [cell for cell in cells if cell.setup.source != "cited"]
    return Evidence(by_seed or cells, side.notes)


def _as_published(side: Evidence) -> Evidence:
    return Evidence([paper.as_published(cell) for cell in side.cells], side.notes)


def _label(levels: list[LevelScores]) -> str:
    """Return a side's name, such as "SVEA [measured]". Refuse a side with several methods."""
    labels = {f"{level.overall.label} [{level.overall.first.setup.source}]" for level in levels}
    if len(labels) > 1:
        raise InputError(
            f"One side holds several methods: {', '.join(sorted(labels))}. "
            "Name the two to compare: vigen compare NAME NAME --runs RUN ..."
        )
    return labels.pop()


def _test(score: Score) -> tuple[str, ...]:
    return score.first.suite, score.first.level, score.task, score.first.metric


def _are_comparable(a: Score, b: Score) -> bool:
    # Two scores `compete` if a table would rank them against each other. It would not if only one
    # was trained on a test level. Here the user has asked for that very pair, so the same protocol
    # is enough.
    return compete(a, b) or have_same_protocol(a, b)


def _together(scores: tuple[Score, ...]) -> Score:
    return Score(tuple(cell for score in scores for cell in score.cells))


def _row(a: Score, b: Score) -> ComparisonRow:
    difference = difference_of(a, b)
    same_protocol = have_same_protocol(a, b)
    ci_low, ci_high = difference.interval or (None, None)
    marks = a.marks | b.marks
    if not same_protocol:
        marks |= {OTHER_PROTOCOL}
    return ComparisonRow(
        suite=a.first.suite,
        level=a.first.level,
        task=a.task,
        metric=a.first.metric,
        protocol_id=a.protocol_id if same_protocol else None,
        a=a.mean,
        b=b.mean,
        difference=a.mean - b.mean,
        ci_low=ci_low,
        ci_high=ci_high,
        ci_over=difference.interval_over,
        probability_of_improvement=difference.probability_of_improvement,
        verdict=difference.verdict,
        marks=sorted(marks),
    )


def _notes(rows: list[ComparisonRow]) -> list[str]:
    """Return the sentences that explain the verdicts and marks of these rows."""
    marks = {mark for row in rows for mark in row.marks}
    notes = []
    if any(row.verdict == "tie" and row.ci_over for row in rows):
        notes.append(
            "A tie means that the interval includes 0: these scores cannot tell the two apart."
        )
    if any(row.verdict == "tie" and not row.ci_over for row in rows):
        notes.append(
            "A cited score has no seeds. It is tied with those within one standard deviation."
        )
    if any("episodes" in (row.ci_over or "") for row in rows):
        notes.append(
            "A side with one training seed is judged over its episodes. The verdict is about that "
            "checkpoint, not its method."
        )
    if any(row.verdict == "unknown" for row in rows):
        notes.append("No verdict: an interval takes two training seeds on every task.")
    if OTHER_PROTOCOL in marks:
        notes.append("Other protocol: the difference may come from the test, not the method.")
    if any(row.protocol_id == UNSTATED_PROTOCOL for row in rows):
        notes.append("The tables state no protocol, so they are taken to share one.")
    if len(rows) > 4:
        notes.append("Each row is a test of its own: one in twenty true ties may read as a win.")
    return notes + [note for mark, note in MARK_NOTES.items() if mark in marks]
