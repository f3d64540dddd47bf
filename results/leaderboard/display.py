"""Show the leaderboard in a terminal."""

from collections.abc import Collection, Sequence

from vigen.results import paper
from vigen.results.leaderboard.board import LeaderboardRow, rank, rankings
from vigen.results.leaderboard.overview import Overview, overviews
from vigen.results.scoring.cells import (
    DISTILLED_NOTE,
    FLOOR,
    MARK_NOTES,
    METRIC_LABELS,
    OUTDATED,
    labelled,
)
from vigen.results.scoring.scores import ALL_TASKS
from vigen.results.statistics import as_interval
from vigen.results.text_tables import (
    folded_table,
    interval_text,
    number_text,
    one_line,
    share_text,
    terminal_notes,
    terminal_table,
)

_HEADINGS = ("rank", "method", "score", "95% interval", "over", "IQM", "success", "seeds")
_EMPTY = "No method has a score here yet."
_FLOOR_NOTE = "Floor: the better of an agent that does nothing and one that acts at random."
_RANKING_NOTES = (
    "Each ranking is one protocol. Scores from different rankings cannot be compared.",
    "Rows whose intervals overlap may be tied; vigen compare tests a pair. An interval over "
    "episodes describes one checkpoint, not its method.",
)
OVERVIEW_NOTE = (
    f"Published: by {paper.CREDIT}, with their own code and assets. Measured: by vigen. These are "
    "different tests, so compare across them with care."
)


def overview_text(entries: Sequence[LeaderboardRow], outdated: Collection[str] = ()) -> str:
    shown = [each for each in overviews(entries, outdated) if each.adds_methods]
    more = "For intervals and single tasks, add --level or --task."
    notes = [OVERVIEW_NOTE, *notes_on([e for each in shown for e in each.entries], outdated), more]
    return "\n\n".join([*map(_overview, shown), terminal_notes(notes)]) if shown else _EMPTY


def rankings_text(entries: Sequence[LeaderboardRow], outdated: Collection[str] = ()) -> str:
    tables = []
    for ranking in sorted(rankings(entries), key=lambda each: each[0].protocol_id in outdated):
        if not (methods := [entry for entry in ranking if entry.kind != FLOOR]):
            continue
        first, floors = methods[0], [entry.score for entry in ranking if entry.kind == FLOOR]
        title = f"{first.test} ({OUTDATED})" if first.protocol_id in outdated else first.test
        table = terminal_table(_HEADINGS, [_cells(entry, methods) for entry in methods])
        floor = f"\nfloor: {number_text(max(floors))}" if floors else ""
        tables.append(f"{one_line(title)}\n{terminal_notes([_provenance(first)])}\n{table}{floor}")
    notes = terminal_notes([*_RANKING_NOTES, *notes_on(entries, outdated)])
    return "\n\n".join([*tables, notes]) if tables else _EMPTY


def notes_on(entries: Sequence[LeaderboardRow], outdated: Collection[str]) -> list[str]:
    shown = [entry for entry in entries if entry.kind != FLOOR]
    marks = {entry.marks for entry in shown}
    marks |= {OUTDATED for entry in shown if entry.protocol_id in outdated}
    distilled = [DISTILLED_NOTE] * any(entry.kind == "reference" for entry in shown)
    return [_FLOOR_NOTE, *distilled, *(MARK_NOTES[mark] for mark in MARK_NOTES if mark in marks)]


def heading_of(overview: Overview) -> str:
    metric = overview.entries[0].metric
    task = "all tasks" if overview.task == ALL_TASKS else overview.task
    return f"{task}, {METRIC_LABELS.get(metric, metric)}"


def _overview(overview: Overview) -> str:
    names = [[method.name, method.first.source] for method in overview.methods]
    keys = {
        tags: k
        for k, tags in enumerate(dict.fromkeys(m.tags for m in overview.methods if m.tags), 1)
    }
    for name, method in zip(names, overview.methods, strict=True):
        name[1] += f" [{keys[method.tags]}]" if method.tags else ""
    names += [["floor", "measured"]] * bool(overview.floors)
    cells = [[m.at(level, overview.task) for level in overview.levels] for m in overview.methods]
    scores = [[entry.score if entry else None for entry in row] for row in cells]
    scores.append(list(map(overview.floors.get, overview.levels)))
    rows = [[*name, *map(number_text, row)] for name, row in zip(names, scores, strict=False)]
    table = folded_table(["method", "source", *overview.levels], rows, 2)
    key = [f"[{number}] {', '.join(tags)}" for tags, number in keys.items()]
    title = one_line(f"{overview.suite}: {heading_of(overview)}")
    return "\n".join([title, table, *map(one_line, key)])


def _provenance(entry: LeaderboardRow) -> str:
    origin = f"{entry.setup}; assets: {entry.assets or 'none'}"
    origin = paper.CREDIT if entry.source == "published" else origin
    metric = METRIC_LABELS.get(entry.metric, entry.metric)
    return f"{entry.source} {metric}, protocol {entry.protocol_id} ({origin})"


def _cells(entry: LeaderboardRow, ranking: Sequence[LeaderboardRow]) -> list[str]:
    return [
        str(rank(entry, ranking)),
        labelled(entry.method, entry.kind) + f" ({entry.marks})" * bool(entry.marks),
        number_text(entry.score),
        interval_text(as_interval(entry.ci_low, entry.ci_high)),
        entry.ci_over or "too few seeds",
        number_text(entry.iqm),
        share_text(entry.success),
        str(entry.seeds),
    ]
