"""This is the table of scores. Every output takes its means, intervals, floors and ties from it.

`score_table` pools cells (`sources/cells.py`) into scores (`pooling.py`). `tabulate` then makes a
`ScoreRow` of each, with its floor (`floors.py`) and its standing (`ranking.py`).
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import pandas as pd

from vigen.results.grouping import grouped
from vigen.results.scores.floors import Floors
from vigen.results.scores.pooling import Score, level_scores
from vigen.results.scores.ranking import Standing, rank
from vigen.results.scores.statistics import Interval, IntervalMethod, as_interval
from vigen.results.sources.cells import FLOOR, INCOMPLETE, OUTDATED, PARTIAL, Cell, Evidence

_FLOOR_DECIMALS = 1  # floors that are written alike count as one


@dataclass(frozen=True, eq=False)
class ScoreRow:
    """A row is one method's score at one level, on one task or on several together."""

    method: str
    source: str  # "measured", "published", "supplied" or "cited"
    kind: str | None  # "checkpoint", "reference", "floor" or "code", where a run says
    suite: str
    task: str  # "all" for the mean over `tasks`
    tasks: list[str]
    level: str
    protocol_id: str
    assets: str | None  # the name of the pack of textures and clips
    setup: str | None  # where the score came from, in words
    metric: str
    seeds: int | None  # training seeds of the task that has the fewest; a citation may not say
    episodes: int | None  # in total, over all tasks, seeds and variants
    mean: float
    ci_low: float | None
    ci_high: float | None
    ci_over: str | None  # what the 95% interval is over: "training seeds" or "episodes"
    iqm: float | None  # the interquartile mean
    iqm_low: float | None
    iqm_high: float | None
    success: float | None  # a rate from 0 to 1
    floor: float | None  # the better score of zero and random actions
    kept: float | None  # (mean - floor) / (mean at `train` - floor at `train`)
    clipped: int  # how many action values were outside [-1, 1]
    marks: list[str]  # warnings, such as "incomplete"
    distance: float | None  # metres driven, as a mean over episodes
    collisions: float | None  # a mean over episodes
    track: str  # what the agent was given; each track is ranked apart
    std: float | None  # over training seeds
    standing: Standing  # "best", "tied" (with the best) or ""
    trained_on: str | None  # the training level
    train_frames: int | None  # of the seed that had the most
    trained_with: str | None  # extras in training, such as demonstrations
    score: Score = field(repr=False)  # what the columns were worked out from

    @property
    def interval(self) -> Interval | None:
        return as_interval(self.ci_low, self.ci_high)

    def columns(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in COLUMNS}


COLUMNS = tuple(column.name for column in fields(ScoreRow) if column.name != "score")


def tabulate(
    scores: Iterable[Score], floors: Floors, others: Iterable[Score] = ()
) -> list[ScoreRow]:
    """Return a row for each score, ranked among them. `others` may hold their `train` scores."""
    floor_of = {score: floors.highest_under(score) for score in scores}
    standings = rank(floor_of)
    at_train = grouped((s for s in others if s.first.level == "train"), _agents_and_conditions)
    return [
        _row(
            score,
            floor=floor,
            standing=standings.get(score, ""),
            kept=_share_kept(score, floors, at_train.get(_agents_and_conditions(score), [])),
        )
        for score, floor in floor_of.items()
    ]


def score_table(
    evidence: Evidence, interval_method: IntervalMethod = "t", only: Evidence | None = None
) -> tuple[list[ScoreRow], list[str]]:
    """Return a row for each method, level and task, and for the tasks together; and notes.

    With `only`, the rows are those of its cells. The others still give floors and `train` scores.
    """
    levels, notes = level_scores(evidence, interval_method)
    scores = []
    lone_tasks = set()
    for level in levels:
        scores += level.tasks
        if len(level.tasks) > 1:
            scores.append(level.overall)
        elif not level.overall.covers_suite:
            lone_tasks.add(level.overall)
    wanted = set(map(_identity, (only or evidence).cells))
    shown = [score for score in scores if _identity(score.first) in wanted]
    rows = [
        replace(row, marks=sorted({*row.marks, PARTIAL})) if row.score in lone_tasks else row
        for row in tabulate(shown, Floors(evidence.cells), others=scores)
    ]
    return rows, notes


def as_frame(rows: Sequence[ScoreRow]) -> pd.DataFrame:
    frame = pd.DataFrame([row.columns() for row in rows], columns=COLUMNS)
    for column in ("tasks", "marks"):
        frame[column] = frame[column].map("; ".join)
    types = {each.name: each.type for each in fields(ScoreRow)}
    whole_numbers = {name: "Int64" for name in COLUMNS if types[name] == int | None}
    numbers = {name: "float64" for name in COLUMNS if types[name] == float | None}
    return frame.astype(whole_numbers | numbers)


def shared_floor(rows: Sequence[ScoreRow]) -> float | None:
    """Return the floor of one test's rows, unless theirs differ, as under two action repeats."""
    current = [row for row in rows if OUTDATED not in row.marks] or rows
    floors = [row.floor for row in current]
    written = {floor if floor is None else round(floor, _FLOOR_DECIMALS) for floor in floors}
    return floors[0] if len(written) == 1 else None


def _identity(cell: Cell) -> object:
    """Return what tells a cell from others, even once pooling has renamed its method."""
    return cell.episodes or (cell.method, cell.suite, cell.level)


def _agents_and_conditions(score: Score) -> object:
    """Return a key that is equal for the same agents' scores at different levels."""
    first = score.first
    agents = frozenset((cell.task, cell.seed, cell.checkpoint) for cell in score.cells)
    # Another action repeat, camera or version would pass for a loss to the level.
    conditions = frozenset(
        (cell.task, cell.conditions.task_version, cell.conditions.control, cell.conditions.view)
        for cell in score.cells
        if cell.conditions
    )
    setup = first.setup.source, first.setup.description
    return first.method, first.suite, first.metric, setup, agents, conditions


def _share_kept(score: Score, floors: Floors, at_train: Sequence[Score]) -> float | None:
    """Return the share of their `train` score, above the floor, that the same agents keep."""
    if len(at_train) != 1 or at_train[0] is score or score.first.kind == FLOOR:
        return None
    [train] = at_train
    floor = floors.highest_under(score)
    train_floor = floors.highest_under(train)
    if floor is None or train_floor is None or INCOMPLETE in train.marks | score.marks:
        return None
    train_low = train.interval[0] if train.interval else train.mean
    if train_low <= train_floor:
        return None
    return (score.mean - floor) / (train.mean - train_floor)


def _row(score: Score, *, floor: float | None, standing: Standing, kept: float | None) -> ScoreRow:
    first = score.first
    cells = score.cells
    ci_low, ci_high = score.interval or (None, None)
    iqm_low, iqm_high = score.iqm_interval or (None, None)
    return ScoreRow(
        method=first.method,
        source=first.setup.source,
        kind=first.kind or None,
        suite=first.suite,
        task=score.task,
        tasks=list(score.tasks),
        level=first.level,
        protocol_id=score.protocol_id,
        assets=first.setup.assets or None,
        setup=first.setup.origin,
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
        floor=floor,
        kept=kept,
        clipped=sum(int(cell.episodes.clipped.sum()) for cell in cells if cell.episodes),
        marks=sorted(score.marks),
        distance=score.mean_of("distances"),
        collisions=score.mean_of("collisions"),
        track=first.setup.track,
        std=score.deviation,
        standing=standing,
        trained_on=_distinct_words(cell.trained_on for cell in cells),
        train_frames=max((cell.train_frames for cell in cells if cell.train_frames), default=None),
        trained_with=_distinct_words(words for cell in cells for words in cell.trained_with),
        score=score,
    )


def _distinct_words(words: Iterable[str]) -> str | None:
    return ", ".join(dict.fromkeys(filter(None, words))) or None
