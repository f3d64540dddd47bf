"""Report the scores of a set of runs: in a terminal, as JSON, and as files for a paper.

The numbers are `ScoreRow`s (`scores/table.py`), worked out from `Evidence`, the results of single
agents (`sources/cells.py`). A row is partial if it does not cover the suite's tasks or the paper's
variants.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from vigen.results.grouping import grouped
from vigen.results.records.run_info import STANDARD_TRACK
from vigen.results.records.runs import Run
from vigen.results.render.latex import latex_prose
from vigen.results.render.table import Table
from vigen.results.render.text import (
    folded_table,
    interval_text,
    markdown_text,
    number_text,
    share_text,
    terminal_notes,
)
from vigen.results.scores.floors import Floors
from vigen.results.scores.pooling import OVER_EPISODES, level_scores
from vigen.results.scores.statistics import IntervalMethod, as_interval
from vigen.results.scores.table import ScoreRow, score_table, tabulate
from vigen.results.sources import paper
from vigen.results.sources.cells import (
    DISTILLED_NOTE,
    FLOOR,
    MARK_NOTES,
    METRIC_LABELS,
    PARTIAL,
    Evidence,
    labelled,
)
from vigen.results.sources.runs import evidence_of_runs
from vigen.results.spreadsheet_text import csv_text
from vigen.results.views.wording import training

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Summary:
    """A summary is the report, which can be written in each format."""

    rows: list[ScoreRow]
    published: list[ScoreRow]  # the paper's scores on the tasks of the partial `rows`
    notes: list[str]
    interval_method: IntervalMethod
    warnings: list[str]  # those of the notes that a reader must act on

    def to_json(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "rows": list(map(_stored_columns, self.rows)),
            "published": list(map(_stored_columns, self.published)),
            "notes": self.notes,
            "interval_method": self.interval_method,
            "warnings": self.warnings,
        }

    def to_text(self) -> str:
        """Return a line for each method, level and task, with every column and note."""
        tables = [f"{table.caption}\n{table.to_text()}" for table in self._tables()]
        return "\n\n".join([*tables, terminal_notes(self.notes)]).rstrip()

    def to_brief(self) -> str:
        """Return tables with the levels side by side, and of the notes only the warnings."""
        groups = grouped(self.rows, lambda row: (row.suite, row.source, row.metric))
        tables = map(_brief_table, groups.values())
        return "\n\n".join([*tables, terminal_notes(self.warnings)]).rstrip()

    def to_markdown(self) -> str:
        tables = [f"### {markdown_text(t.caption)}\n\n{t.to_markdown()}" for t in self._tables()]
        notes = "\n".join(f"- {markdown_text(note)}" for note in self.notes)
        return "\n\n".join([*tables, notes]) + "\n"

    def to_latex(self) -> str:
        notes = [rf"{{\footnotesize {latex_prose(note)}\par}}" for note in self.notes]
        return "\n".join([*(table.to_latex() for table in self._tables()), *notes]) + "\n"

    def to_csv(self) -> str:
        rows = list(map(_stored_columns, self.rows))
        lines = [
            ["; ".join(value) if isinstance(value, list) else value for value in row.values()]
            for row in rows
        ]
        return csv_text([list(rows[0]), *lines])

    def _tables(self) -> list[Table]:
        def table(row: ScoreRow) -> tuple[str | None, ...]:
            return row.suite, row.source, row.metric, row.setup

        own = [_full_table(rows) for rows in grouped(self.rows, table).values()]
        published = [_means_table(rows) for rows in grouped(self.published, table).values()]
        return own + published


def summarize(runs: Sequence[Run]) -> Summary:
    return summarize_evidence(evidence_of_runs(runs))


def summarize_evidence(
    evidence: Evidence, interval_method: IntervalMethod = "t", only: Evidence | None = None
) -> Summary:
    """Return the report of the evidence.

    With `only`, it has the rows of those cells. The others still give floors and `train` scores.
    """
    rows, grouping_notes = score_table(evidence, interval_method, only)
    published = _published_beside(rows, interval_method)
    marks = {mark for row in rows for mark in row.marks}
    warnings = [*(only or evidence).all_notes, *grouping_notes]
    notes = [*warnings, *(MARK_NOTES[mark] for mark in MARK_NOTES if mark in marks)]
    notes += [*training(rows), *paper.caveats(row.score.first for row in rows)]
    notes += _notes(rows, published, interval_method)
    warnings += [MARK_NOTES[mark] for mark in MARK_NOTES if mark in marks - {PARTIAL}]
    warnings += _cautions(rows)
    return Summary(rows, published, list(dict.fromkeys(notes)), interval_method, warnings)


def _stored_columns(row: ScoreRow) -> dict[str, Any]:
    """Return a row as the report's files have it. They call the method `agent`."""
    return {"agent" if name == "method" else name: value for name, value in row.columns().items()}


def _published_beside(rows: list[ScoreRow], interval_method: IntervalMethod) -> list[ScoreRow]:
    """Return the paper's scores on each task of the user's partial rows."""
    tests = {
        (row.suite, task, row.level)
        for row in rows
        if PARTIAL in row.marks and row.source not in ("published", "cited")
        for task in row.tasks
    }
    cells = [cell for cell in paper.cells() if (cell.suite, cell.task, cell.level) in tests]
    levels, _ = level_scores(Evidence(cells), interval_method)
    return tabulate((score for level in levels for score in level.tasks), Floors())


def _title(rows: list[ScoreRow]) -> str:
    return f"{rows[0].suite}, {METRIC_LABELS[rows[0].metric]}: {rows[0].setup}"


def _full_table(rows: list[ScoreRow]) -> Table:
    """Return a line for each row, without the columns that are empty in all."""
    lines = [_cells(row) for row in rows]
    headings = [name for name in lines[0] if any(line[name] not in ("", "-") for line in lines)]
    cells = [[line[name] for name in headings] for line in lines]
    return Table(headings, cells, caption=_title(rows), is_wide=True)


def _brief_marks(row: ScoreRow) -> list[str]:
    """Return the row's marks. A single task is named in its line, so is not marked partial."""
    return [mark for mark in row.marks if mark != PARTIAL or len(row.tasks) > 1]


def _brief_table(rows: list[ScoreRow]) -> str:
    """Return a titled table with a line for each agent and task, and a column for each level."""
    levels = list(dict.fromkeys(row.level for row in rows))
    shared_marks = [
        mark for mark in _brief_marks(rows[0]) if all(mark in _brief_marks(row) for row in rows)
    ]
    # The text of each level, by name, task and `place`, which numbers a name's repeated lines.
    lines: dict[tuple[str, str, int], dict[str, str]] = {}
    by_test = grouped(
        rows, lambda row: (labelled(row.method, row.kind, row.track), row.task, row.level)
    )
    for (name, task, level), same in by_test.items():
        for place, row in enumerate(same):  # more than one only under several protocols
            words = [number_text(row.mean)]
            if row.interval:
                words.append(interval_text(row.interval))
            words += [mark for mark in _brief_marks(row) if mark not in shared_marks]
            lines.setdefault((name, task, place), {})[level] = " ".join(words)
    for (task, level), same in grouped(rows, lambda row: (row.task, row.level)).items():
        floors = {number_text(row.floor) for row in same if row.kind != FLOOR} - {"-"}
        if floors:
            lines.setdefault(("floor", task, 0), {})[level] = " or ".join(sorted(floors))
    cells = [
        [name, task, *(line.get(level, "-") for level in levels)]
        for (name, task, _), line in lines.items()
    ]
    table = folded_table(["agent", "task", *levels], cells, keys=2, wrap_names=True)
    scores = f"{rows[0].source} {METRIC_LABELS[rows[0].metric]}"
    return f"{', '.join([rows[0].suite, scores, *shared_marks])}, with 95% intervals\n{table}"


def _means_table(rows: list[ScoreRow]) -> Table:
    """Return a table of means, with a line for each test and a column for each algorithm."""
    headings = ["level", "task", *dict.fromkeys(row.method for row in rows)]
    lines = [
        [level, task, *(number_text(row.mean) for row in same)]
        for (level, task), same in grouped(rows, lambda row: (row.level, row.task)).items()
    ]
    return Table(headings, lines, caption=_title(rows), is_wide=True)


def _cells(row: ScoreRow) -> dict[str, str]:
    """Return the row's text in each column of the full table, by heading."""
    iqm_interval = as_interval(row.iqm_low, row.iqm_high)
    is_cited = row.source == "cited"
    return {
        "agent": labelled(row.method, row.kind),
        "level": row.level,
        "task": row.task,
        "track": "-" if row.track == STANDARD_TRACK else row.track,
        "seeds": str(row.seeds or "-"),
        "episodes": str(row.episodes or "-"),
        "mean": number_text(row.mean),
        "std": number_text(row.std) if is_cited else "-",
        "95% interval": "-" if is_cited else interval_text(row.interval),
        "over": row.ci_over or "-",
        "IQM": number_text(row.iqm),
        "IQM interval": interval_text(iqm_interval) if iqm_interval else "-",
        "success": share_text(row.success) if row.metric == "return" else "-",
        "distance (m)": number_text(row.distance),
        "collisions": number_text(row.collisions),
        "floor": "-" if row.kind == FLOOR else number_text(row.floor),
        "kept": share_text(row.kept),
        "assets": row.assets or "-",
        "protocol": row.protocol_id,
        "marks": ", ".join(row.marks),
    }


def _notes(
    rows: list[ScoreRow], published: list[ScoreRow], interval_method: IntervalMethod
) -> list[str]:
    """Return the cautions, and the sentences that explain the columns of these rows."""
    trained = [row for row in rows if row.kind != FLOOR]
    has_train = {row.method for row in trained if row.level == "train" and row.floor is not None}
    notes = _cautions(rows)
    if any(row.ci_over is None and row.source != "cited" for row in rows):
        notes.append(
            "No interval: too few training seeds. It takes two on every task, or two episodes of a "
            "lone checkpoint."
        )
    if any(row.ci_low is not None and row.ci_low == row.ci_high for row in rows):
        notes.append(
            "An interval of no width means that all its scores were equal, not that the mean is "
            "certain."
        )
    if interval_method == "percentile":
        notes.append(
            "These are percentile bootstrap intervals, which cover well under 95% at few seeds."
        )
    if any(row.kind == "reference" for row in rows):
        notes.append(DISTILLED_NOTE)
    if any(row.floor is not None for row in trained):
        notes.append(
            "Floor: the better of the zero and random agents on the same tasks, measured by vigen."
        )
    if any(row.method in has_train and row.level != "train" for row in trained):
        notes.append(
            "Kept: (score - floor) / (train score - train floor), where the same agents are "
            "clearly above the floor at train."
        )
    if any(row.suite in paper.CLIPPED_SUITES and row.episodes for row in rows):
        notes.append(
            "Measured locomotion returns are raw. The paper, and Figure 18, raise negative ones to "
            "0."
        )
    if published:
        notes.append(
            "The published scores on the same task are shown for orientation. They come from the "
            "authors' own code and protocol."
        )
    return notes


def _cautions(rows: list[ScoreRow]) -> list[str]:
    """Return the notes that even the brief table shows."""
    notes = []
    if any(row.assets == "builtin" for row in rows):
        notes.append(
            "Assets are the builtin pack, not the paper's. For the paper's scenes, add "
            "--assets paper."
        )
    if any(row.ci_over == OVER_EPISODES and row.kind != FLOOR for row in rows):
        notes.append(
            "One training seed is too few for an interval over seeds. An interval over episodes "
            "describes that checkpoint, not its method."
        )
    tests = grouped(rows, lambda row: (row.suite, row.task, row.level))
    if any(len({row.protocol_id for row in same}) > 1 for same in tests.values()):
        notes.append(
            "Scores under different protocol ids come from different tests. Do not rank them "
            "together."
        )
    single_tasks = [row for row in rows if len(row.tasks) == 1]
    for agent, own in grouped(single_tasks, lambda row: row.method).items():
        if clipped := sum(row.clipped for row in own):
            notes.append(f"{clipped} action values of {agent} were clipped.")
    return notes
