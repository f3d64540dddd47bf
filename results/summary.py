"""The table of a set of runs: for a terminal, as JSON, and as files for a paper."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

from vigen.results import paper, text_tables
from vigen.results.floors import Floors
from vigen.results.runs.records import Run
from vigen.results.runs.run_info import STANDARD_TRACK
from vigen.results.scoring.cells import (
    DISTILLED_NOTE,
    FLOOR,
    INCOMPLETE,
    MARK_NOTES,
    METRIC_LABELS,
    PARTIAL,
    Cell,
    Conditions,
    Evidence,
    Setup,
    labelled,
)
from vigen.results.scoring.run_cells import evidence_of_runs
from vigen.results.scoring.scores import OVER_EPISODES, LevelScores, Score, grouped, level_scores
from vigen.results.spreadsheet_text import csv_text
from vigen.results.statistics import IntervalMethod, as_interval
from vigen.results.text_tables import interval_text, number_text, share_text

FORMAT_VERSION = 1


@dataclass(frozen=True)
class SummaryRow:
    agent: str
    source: str
    kind: str | None
    suite: str
    task: str  # "all" for the mean over `tasks`
    tasks: list[str]
    level: str
    protocol_id: str
    assets: str | None
    setup: str | None
    metric: str
    seeds: int | None  # of the task that has the fewest; a cited score may not say
    episodes: int | None
    mean: float
    ci_low: float | None
    ci_high: float | None
    ci_over: str | None
    iqm: float | None
    iqm_low: float | None
    iqm_high: float | None
    success: float | None
    floor: float | None
    kept: float | None
    clipped: int
    marks: list[str]
    distance: float | None = None  # m an episode
    collisions: float | None = None
    track: str = STANDARD_TRACK
    std: float | None = None  # over training seeds


@dataclass(frozen=True)
class Summary:
    rows: list[SummaryRow]
    published: list[SummaryRow]  # the paper's scores on the tasks of the partial `rows`
    notes: list[str]
    interval_method: IntervalMethod
    warnings: list[str]  # those of the notes that a reader must act on

    def to_json(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION} | asdict(self)

    def to_text(self) -> str:
        tables = [f"{title}\n{text_tables.terminal_table(*grid)}" for title, grid in self._tables()]
        return "\n\n".join([*tables, text_tables.terminal_notes(self.notes)]).rstrip()

    def to_brief(self) -> str:
        """Levels side by side, with the warnings alone."""
        groups = grouped(self.rows, lambda row: (row.suite, row.source, row.metric))
        tables = map(_brief_table, groups.values())
        return "\n\n".join([*tables, text_tables.terminal_notes(self.warnings)]).rstrip()

    def to_markdown(self) -> str:
        escape = text_tables.markdown_text
        tables = [f"### {escape(t)}\n\n{text_tables.markdown_table(*g)}" for t, g in self._tables()]
        return "\n\n".join([*tables, "\n".join(f"- {escape(n)}" for n in self.notes)]) + "\n"

    def to_latex(self) -> str:
        tables = [
            text_tables.latex_table(headings, rows, title, wide=True)
            for title, (headings, rows) in self._tables()
        ]
        notes = [rf"{{\footnotesize {text_tables.latex_text(note)}\par}}" for note in self.notes]
        return "\n".join([*tables, *notes]) + "\n"

    def to_csv(self) -> str:
        rows = (
            ["; ".join(value) if isinstance(value, list) else value for value in vars(row).values()]
            for row in self.rows
        )
        return csv_text([[field.name for field in fields(SummaryRow)], *rows])

    def _tables(self) -> list[tuple[str, tuple[list[str], list[list[str]]]]]:
        def table(row: SummaryRow) -> tuple[str | None, ...]:
            return row.suite, row.source, row.metric, row.setup

        return [
            (_title(rows), grid(rows))
            for part, grid in [(self.rows, _grid), (self.published, _means_grid)]
            for rows in grouped(part, table).values()
        ]


def summarize(runs: Sequence[Run]) -> Summary:
    return summarize_evidence(evidence_of_runs(runs))


def summarize_evidence(
    evidence: Evidence, interval_method: IntervalMethod = "t", only: Evidence | None = None
) -> Summary:
    """With `only`, the rows of its cells. The others still give floors and `train` scores."""
    levels, grouping_notes = level_scores(evidence, interval_method)
    shown = [(score, _stands_alone(level)) for level in levels for score in _shown(level)]
    floors = Floors(evidence.cells)
    training = grouped((s for s, _ in shown if s.first.level == "train"), _same_agents)
    only = only or evidence
    wanted = {cell.episodes or _scored(cell) for cell in only.cells}
    rows = [
        _row(score, alone, floors, training.get(_same_agents(score), []))
        for score, alone in shown
        if (score.first.episodes or _scored(score.first)) in wanted
    ]
    published = _published_beside(rows, interval_method)
    marks = {mark for row in rows for mark in row.marks}
    warnings = [*only.all_notes, *grouping_notes]
    notes = [*warnings, *(MARK_NOTES[mark] for mark in MARK_NOTES if mark in marks)]
    notes += _notes(rows, published, interval_method)
    warnings += [MARK_NOTES[mark] for mark in MARK_NOTES if mark in marks - {PARTIAL}]
    warnings += _cautions(rows)
    return Summary(rows, published, list(dict.fromkeys(notes)), interval_method, warnings)


def _scored(cell: Cell) -> tuple[str, ...]:
    return cell.method, cell.suite, cell.level


def source_text(setup: Setup) -> str:
    if setup.source == "published":
        return f"published ({paper.CREDIT})"
    if setup.source == "cited":
        return f"cited ({setup.description or 'no source is given'}), not measured here"
    if setup.source == "supplied":
        return "supplied in a table, not measured here"
    return f"measured ({setup.description})" if setup.description else "measured"


def _shown(level: LevelScores) -> list[Score]:
    return level.tasks if len(level.tasks) == 1 else [*level.tasks, level.overall]


def _stands_alone(level: LevelScores) -> bool:
    return len(level.tasks) == 1 and not level.overall.covers_suite


def _same_agents(score: Score) -> tuple[object, ...]:
    first = score.first
    agents = frozenset((cell.task, cell.seed, cell.checkpoint) for cell in score.cells)
    # Another action repeat, camera or version would pass for a loss to the level.
    conditions = frozenset((c.task, _beside_the_level(c.conditions)) for c in score.cells)
    return first.method, first.suite, first.metric, first.setup.source, agents, conditions


def _beside_the_level(conditions: Conditions | None) -> object:
    return conditions and (conditions.task_version, conditions.control, conditions.view)


def _kept(score: Score, floors: Floors, training: list[Score]) -> float | None:
    """The share of its `train` score, above the floor, that the same agents keep."""
    alike = [t for t in training if t.first.setup.description == score.first.setup.description]
    if len(alike) != 1 or alike[0] is score or score.first.kind == FLOOR:
        return None
    train = alike[0]
    floor, train_floor = floors.highest_under(score), floors.highest_under(train)
    if floor is None or train_floor is None or INCOMPLETE in train.marks | score.marks:
        return None
    if (train.interval[0] if train.interval else train.mean) <= train_floor:
        return None
    return (score.mean - floor) / (train.mean - train_floor)


def _row(score: Score, alone: bool, floors: Floors, training: list[Score]) -> SummaryRow:
    first = score.first
    ci_low, ci_high = score.interval or (None, None)
    iqm_low, iqm_high = score.iqm_interval or (None, None)
    return SummaryRow(
        agent=first.method,
        source=first.setup.source,
        kind=first.kind or None,
        suite=first.suite,
        task=score.task,
        tasks=list(score.tasks),
        level=first.level,
        protocol_id=score.protocol_id,
        assets=first.setup.assets or None,
        setup=source_text(first.setup),
        metric=first.metric,
        seeds=score.seeds,
        episodes=score.episode_count or None,
        mean=score.mean,
        ci_low=ci_low,
        ci_high=ci_high,
        ci_over=score.interval_over,
        iqm=score.iqm,
        iqm_low=iqm_low,
        iqm_high=iqm_high,
        success=score.success,
        floor=floors.highest_under(score),
        kept=_kept(score, floors, training),
        clipped=sum(int(cell.episodes.clipped.sum()) for cell in score.cells if cell.episodes),
        marks=sorted(score.marks | {PARTIAL} if alone else score.marks),
        distance=score.mean_of("distances"),
        collisions=score.mean_of("collisions"),
        track=first.setup.track,
        std=score.deviation,
    )


def _published_beside(rows: list[SummaryRow], interval_method: IntervalMethod) -> list[SummaryRow]:
    tests = {
        (row.suite, task, row.level)
        for row in rows
        if PARTIAL in row.marks and row.source not in ("published", "cited")
        for task in row.tasks
    }
    cells = [cell for cell in paper.cells() if (cell.suite, cell.task, cell.level) in tests]
    levels, _ = level_scores(Evidence(cells), interval_method)
    floors = Floors()
    return [_row(score, False, floors, []) for level in levels for score in level.tasks]


def _title(rows: list[SummaryRow]) -> str:
    return f"{rows[0].suite}, {METRIC_LABELS[rows[0].metric]}: {rows[0].setup}"


def _grid(rows: list[SummaryRow]) -> tuple[list[str], list[list[str]]]:
    lines = [_cells(row) for row in rows]
    headings = [name for name in lines[0] if any(line[name] not in ("", "-") for line in lines)]
    return headings, [[line[name] for name in headings] for line in lines]


def _brief_marks(row: SummaryRow) -> list[str]:
    return [mark for mark in row.marks if mark != PARTIAL or len(row.tasks) > 1]


def _brief_table(rows: list[SummaryRow]) -> str:
    levels = list(dict.fromkeys(row.level for row in rows))
    of_all = [mark for mark in _brief_marks(rows[0]) if all(mark in _brief_marks(r) for r in rows)]
    lines: dict[tuple[str, str, int], dict[str, str]] = {}
    for (name, task, level), same in grouped(
        rows, lambda row: (labelled(row.agent, row.kind, row.track), row.task, row.level)
    ).items():
        for place, row in enumerate(same):  # more than one only under several protocols
            interval = as_interval(row.ci_low, row.ci_high)
            marks = (mark for mark in _brief_marks(row) if mark not in of_all)
            words = [number_text(row.mean), interval and interval_text(interval), *marks]
            lines.setdefault((name, task, place), {})[level] = " ".join(filter(None, words))
    for (task, level), same in grouped(rows, lambda row: (row.task, row.level)).items():
        floors = {number_text(row.floor) for row in same if row.kind != FLOOR} - {"-"}
        if floors:
            lines.setdefault(("floor", task, 0), {})[level] = " or ".join(sorted(floors))
    cells = [[*key[:2], *(line.get(level, "-") for level in levels)] for key, line in lines.items()]
    table = text_tables.folded_table(["agent", "task", *levels], cells, 2)
    scores = f"{rows[0].source} {METRIC_LABELS[rows[0].metric]}"
    return f"{', '.join([rows[0].suite, scores, *of_all])}, with 95% intervals\n{table}"


def _means_grid(rows: list[SummaryRow]) -> tuple[list[str], list[list[str]]]:
    """One line a test, and one column an algorithm."""
    tests = grouped(rows, lambda row: (row.level, row.task))
    lines = [[*test, *(number_text(row.mean) for row in same)] for test, same in tests.items()]
    return ["level", "task", *dict.fromkeys(row.agent for row in rows)], lines


def _cells(row: SummaryRow) -> dict[str, str]:
    iqm_interval, is_cited = as_interval(row.iqm_low, row.iqm_high), row.source == "cited"
    return {
        "agent": labelled(row.agent, row.kind),
        "level": row.level,
        "task": row.task,
        "track": "-" if row.track == STANDARD_TRACK else row.track,
        "seeds": str(row.seeds or "-"),
        "episodes": str(row.episodes or "-"),
        "mean": number_text(row.mean),
        "std": number_text(row.std) if is_cited else "-",
        "95% interval": "-" if is_cited else interval_text(as_interval(row.ci_low, row.ci_high)),
        "over": row.ci_over or "-",
        "IQM": number_text(row.iqm),
        "IQM interval": interval_text(iqm_interval) if iqm_interval else "-",
        "success": share_text(row.success) if row.metric == "return" else "-",
        "distance (m)": number_text(row.distance),
        "collisions": number_text(row.collisions),
        "floor": "-" if row.kind == FLOOR else number_text(row.floor),
        "kept": share_text(row.kept),
        "assets": row.assets or ("none" if row.source == "measured" else "-"),
        "protocol": row.protocol_id,
        "marks": ", ".join(row.marks),
    }


def _notes(
    rows: list[SummaryRow], published: list[SummaryRow], interval_method: IntervalMethod
) -> list[str]:
    trained = [row for row in rows if row.kind != FLOOR]
    has_train = {row.agent for row in trained if row.level == "train" and row.floor is not None}
    notes = {
        "No interval: too few training seeds. It takes two on every task, or two episodes of a "
        "lone checkpoint.": any(row.ci_over is None and row.source != "cited" for row in rows),
        "An interval of no width means that all its scores were equal, not that the mean is "
        "certain.": any(row.ci_low is not None and row.ci_low == row.ci_high for row in rows),
        "These are percentile bootstrap intervals, which cover well under 95% at few "
        "seeds.": interval_method == "percentile",
        DISTILLED_NOTE: any(row.kind == "reference" for row in rows),
        "Floor: the better of the zero and random agents on the same tasks, measured by "
        "vigen.": any(row.floor is not None for row in trained),
        "Kept: (score - floor) / (train score - train floor), where the same agents are clearly "
        "above the floor at train.": any(
            row.agent in has_train and row.level != "train" for row in trained
        ),
        "Measured locomotion returns are raw. The paper, and Figure 18, raise negative ones to "
        "0.": any(row.suite in paper.CLIPPED_SUITES and row.episodes for row in rows),
        "The published scores on the same task are shown for orientation. They come from the "
        "authors' own code and protocol.": bool(published),
    }
    return [*_cautions(rows), *(note for note, applies in notes.items() if applies)]


def _cautions(rows: list[SummaryRow]) -> list[str]:
    tests = grouped(rows, lambda row: (row.suite, row.task, row.level))
    single_tasks = grouped((row for row in rows if len(row.tasks) == 1), lambda row: row.agent)
    clipped = {agent: sum(row.clipped for row in own) for agent, own in single_tasks.items()}
    notes = {
        "Assets are the builtin pack, not the paper's. For the paper's scenes, add "
        "--assets paper.": any(row.assets == "builtin" for row in rows),
        "One training seed is too few for an interval over seeds. An interval over episodes "
        "describes that checkpoint, not its method.": any(
            row.ci_over == OVER_EPISODES and row.kind != FLOOR for row in rows
        ),
        "Scores under different protocol ids come from different tests. Do not rank them "
        "together.": any(len({row.protocol_id for row in same}) > 1 for same in tests.values()),
    }
    return [
        *(note for note, applies in notes.items() if applies),
        *(f"{n} action values of {agent} were clipped." for agent, n in clipped.items() if n),
    ]
