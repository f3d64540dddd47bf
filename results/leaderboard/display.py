"""Show the leaderboard in a terminal.

An `entry` is a row of the leaderboard, as `standings.with_standings` returns it. Its `tabulated` is
None if its score could not be recomputed from the stored runs. Its marks are the warnings shown
beside its score. `Entry` is unrelated: it is one cell of a printed table.
"""

from collections.abc import Sequence

from vigen.results.leaderboard.board import UNCHECKED, LeaderboardRow, rankings
from vigen.results.leaderboard.overview import Overview, overviews
from vigen.results.render.table import Entry, Table
from vigen.results.render.text import (
    folded_table,
    interval_text,
    number_text,
    one_line,
    share_text,
    terminal_notes,
)
from vigen.results.scores.pooling import ALL_TASKS
from vigen.results.scores.ranking import compete
from vigen.results.scores.statistics import as_interval
from vigen.results.scores.table import shared_floor
from vigen.results.sources import paper
from vigen.results.sources.cells import (
    CREDIT,
    DISTILLED_NOTE,
    MARK_NOTES,
    METRIC_LABELS,
    OUTDATED,
    labelled,
)

_HEADINGS = ("rank", "method", "score", "95% interval", "over", "IQM", "success", "seeds")
_EMPTY = "No method has a score here yet."
_FLOOR_NOTE = "Floor: the better of an agent that does nothing and one that acts at random."
_UNCHECKED_NOTE = (
    "Unchecked: the row's records are missing or give another score, so it is not ranked. "
    "vigen leaderboard --check says why."
)
_RANKING_NOTES = (
    "Each ranking is one protocol. Scores from different rankings cannot be compared.",
    "* marks the best score above the floor, and ~ those tied with it. An interval over episodes "
    "describes one checkpoint, not its method.",
)
OVERVIEW_NOTE = (
    f"Published: by {CREDIT}, with their own code and assets. Measured: by vigen. These are "
    "different tests, so compare across them with care."
)


def overview_text(entries: Sequence[LeaderboardRow]) -> str:
    """Return a table of methods against levels for each suite."""
    shown = [each for each in overviews(entries) if each.adds_methods]
    more = "For intervals and single tasks, add --level or --task."
    notes = [OVERVIEW_NOTE, *notes_on([e for each in shown for e in each.entries]), more]
    return "\n\n".join([*map(_overview, shown), terminal_notes(notes)]) if shown else _EMPTY


def rankings_text(entries: Sequence[LeaderboardRow]) -> str:
    """Return a ranking for each protocol, with those of earlier versions last."""
    tables = []
    for ranking in sorted(rankings(entries), key=lambda each: OUTDATED in each[0].all_marks):
        first = ranking[0]
        title = f"{first.test} ({OUTDATED})" if OUTDATED in first.all_marks else first.test
        table = Table(_HEADINGS, [_cells(entry, ranking) for entry in ranking]).to_text()
        floor = shared_floor([entry.tabulated for entry in ranking if entry.tabulated])
        if floor is not None:
            table += f"\nfloor: {number_text(floor)}"
        tables.append(f"{one_line(title)}\n{terminal_notes([_provenance(first)])}\n{table}")
    notes = terminal_notes([*_RANKING_NOTES, *notes_on(entries)])
    return "\n\n".join([*tables, notes]) if tables else _EMPTY


def notes_on(entries: Sequence[LeaderboardRow]) -> list[str]:
    """Return the sentences that explain the floors and marks of these rows."""
    notes = [_FLOOR_NOTE]
    # Reference agents are the distilled ones that ship with vigen.
    if any(entry.kind == "reference" for entry in entries):
        notes.append(DISTILLED_NOTE)
    marks = {mark for entry in entries for mark in entry.all_marks}
    explanations = MARK_NOTES | {UNCHECKED: _UNCHECKED_NOTE}
    notes += [note for mark, note in explanations.items() if mark in marks]
    return notes + paper.caveats(e.tabulated.score.first for e in entries if e.tabulated)


def heading_of(overview: Overview) -> str:
    metric = overview.entries[0].metric
    task = "all tasks" if overview.task == ALL_TASKS else overview.task
    return f"{task}, {METRIC_LABELS.get(metric, metric)}"


def _overview(overview: Overview) -> str:
    # Tags would widen the table, so each set of them becomes a numbered footnote.
    footnotes: dict[tuple[str, ...], int] = {}
    rows = []
    for method in overview.methods:
        source = method.first.source
        if method.tags:
            number = footnotes.setdefault(method.tags, len(footnotes) + 1)
            source += f" [{number}]"
        entries = [method.at(level, overview.task) for level in overview.levels]
        scores = [number_text(entry.score if entry else None) for entry in entries]
        rows.append([method.name, source, *scores])
    if overview.floors:
        floors = [number_text(overview.floors.get(level)) for level in overview.levels]
        rows.append(["floor", "measured", *floors])
    title = one_line(f"{overview.suite}: {heading_of(overview)}")
    table = folded_table(["method", "source", *overview.levels], rows, keys=2)
    notes = [one_line(f"[{number}] {', '.join(tags)}") for tags, number in footnotes.items()]
    return "\n".join([title, table, *notes])


def _provenance(entry: LeaderboardRow) -> str:
    """Return the line under a ranking's title: the source, metric, protocol id and set-up."""
    if entry.source == "published":
        origin = CREDIT
    elif entry.assets:
        origin = f"{entry.setup}; assets: {entry.assets}"
    else:
        origin = entry.setup
    metric = METRIC_LABELS.get(entry.metric, entry.metric)
    return f"{entry.source} {metric}, protocol {entry.protocol_id} ({origin})"


def _cells(entry: LeaderboardRow, ranking: Sequence[LeaderboardRow]) -> list[str | Entry]:
    """Return the row's text under each of `_HEADINGS`."""
    name = labelled(entry.method, entry.kind)
    marks = [mark for mark in entry.all_marks if mark != OUTDATED]  # the title shows that one
    return [
        _rank(entry, ranking),
        f"{name} ({', '.join(marks)})" if marks else name,
        Entry(number_text(entry.score), entry.standing),
        interval_text(as_interval(entry.ci_low, entry.ci_high)),
        entry.ci_over or "too few seeds",
        number_text(entry.iqm),
        share_text(entry.success),
        str(entry.seeds),
    ]


def _rank(entry: LeaderboardRow, ranking: Sequence[LeaderboardRow]) -> str:
    """Return the row's place among the rows that it competes with."""
    if entry.tabulated is None:
        return "-"
    own = entry.tabulated.score
    others = (other.tabulated.score for other in ranking if other.tabulated)
    return str(1 + sum(other.mean > own.mean and compete(other, own) for other in others))
