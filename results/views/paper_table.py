"""A paper's table sets methods against tasks, at each level. Its rows are worked out here.

A `Grid` has a `Block` for each level, and a block has a `Line` for each method. A line holds a
`ScoreRow` for each column, so here a "row" is one number of the printed table. A `Cell` is not a
table's cell but one trained agent's result (`sources/cells.py`).
"""

from collections.abc import Sequence
from dataclasses import dataclass

from vigen.errors import InputError
from vigen.results.grouping import grouped
from vigen.results.scores.floors import Floors
from vigen.results.scores.pooling import Score, method_order, one_checkpoint_a_seed
from vigen.results.scores.table import ScoreRow, shared_floor, tabulate
from vigen.results.sources import paper
from vigen.results.sources.cells import FLOOR, GUESSED_TASK, UNKNOWN_TASK, Cell, Evidence, Metric

AVERAGE = "average"
_SOURCE_ORDER = ("cited", "published", "supplied", "measured")  # the user's own rows come last
_ScoresByTask = dict[str, Score]


@dataclass(frozen=True)
class Line:
    """A line of the table holds one method's scores, by the heading of their column."""

    scores: dict[str, ScoreRow]

    @property
    def first(self) -> Cell:
        """Return a cell to ask for what the line's scores share, such as their set-up."""
        return next(iter(self.scores.values())).score.first

    @property
    def marks(self) -> list[str]:
        """Return the marks of its single tasks. The columns already show which tasks it lacks."""
        of_tasks = (row for column, row in self.scores.items() if column != AVERAGE)
        return sorted({mark for row in of_tasks for mark in row.marks})

    @property
    def name(self) -> str:
        label = next(iter(self.scores.values())).score.label
        return f"{label} ({', '.join(self.marks)})" if self.marks else label


@dataclass(frozen=True)
class Block:
    """A block holds the lines under one subheading."""

    title: str  # its level, or its task where the levels are the columns
    lines: list[Line]

    def column(self, heading: str) -> list[ScoreRow]:
        return [line.scores[heading] for line in self.lines if heading in line.scores]

    def floor(self, heading: str) -> float | None:
        return shared_floor(self.column(heading))


@dataclass(frozen=True)
class Grid:
    """A grid holds all the scores of a paper's table, before they are laid out for a format."""

    suite: str
    metric: Metric
    tasks: list[str]
    averaged: list[str]  # the tasks of the average; none if there is no such column
    blocks: list[Block]  # one for each level
    notes: list[str]

    @property
    def columns(self) -> list[str]:
        return [*self.tasks, AVERAGE] if self.averaged else self.tasks

    @property
    def levels(self) -> list[str]:
        return [block.title for block in self.blocks]

    @property
    def lines(self) -> list[Line]:
        return [line for block in self.blocks for line in block.lines]

    @property
    def rows(self) -> list[ScoreRow]:
        return [row for line in self.lines for row in line.scores.values()]

    def blocks_by_task(self) -> list[Block]:
        """Return the same scores with the levels as columns, and a block for each task."""

        def method(row: ScoreRow) -> tuple:
            setup = row.score.first.setup
            return row.method, row.kind, setup.source, setup.description, setup.track

        blocks = []
        for task in self.columns:
            rows = [row for block in self.blocks for row in block.column(task)]
            lines = []
            for own in grouped(rows, method).values():
                # `train` draws on no assets, so it stands in the line of each pack.
                for pack in sorted({row.assets for row in own if row.assets}) or [""]:
                    with_pack = [row for row in own if row.assets == pack]
                    without = [row for row in own if not row.assets]
                    lines.append(Line({row.level: row for row in [*with_pack, *without]}))
            lines.sort(key=lambda line: rows.index(_at_last_level(line, rows)))
            blocks.append(Block(task, lines))
        return blocks


def _at_last_level(line: Line, rows: list[ScoreRow]) -> ScoreRow:
    """Return the line's score at its last level, which decides where the line is placed.

    The first level would not do, since it is often `train`, which published scores lack.
    """
    return max(line.scores.values(), key=rows.index)


def grid_of(
    evidence: Evidence,
    floors: Floors,
    levels: Sequence[str],
    tasks: Sequence[str] = (),
    methods: Sequence[str] = (),
) -> Grid:
    """Arrange one suite's scores, with a block for each of `levels`.

    `tasks` and `methods` give an order, where the user chose one.
    """
    # The floor agents get lines of their own only if the user named them, or there is no other.
    shown = [cell for cell in evidence.cells if methods or cell.kind != FLOOR] or evidence.cells
    suite = shown[0].suite
    metrics = {cell.metric for cell in shown}
    metric = shown[0].metric if len(metrics) == 1 else paper.metric(suite)
    cells, notes = one_checkpoint_a_seed([cell for cell in shown if cell.metric == metric])
    if len(metrics) > 1:
        notes.append(f"Scores in another metric than {metric} are left out.")
    if any(cell.raised_to_zero for cell in cells):
        cells = list(map(paper.as_published, cells))
        notes.append(paper.RAISED_TO_ZERO_NOTE)
    tasks = list(tasks) or _own_tasks(cells)
    cells = [cell for cell in cells if cell.task in tasks]
    by_level = {
        level: _pool([cell for cell in cells if cell.level == level], methods) for level in levels
    }
    if empty := [level for level, pooled in by_level.items() if not pooled]:
        raise InputError(f"No score at {empty[0]} is of {', '.join(tasks)}. Choose other --tasks.")
    averaged = _averaged_tasks(tasks, [each for pooled in by_level.values() for each in pooled])
    blocks = [_block(level, pooled, averaged, floors) for level, pooled in by_level.items()]
    notes = Evidence(cells, evidence.notes).all_notes + notes + paper.caveats(cells)
    return Grid(suite, metric, tasks, averaged, blocks, list(dict.fromkeys(notes)))


def _own_tasks(cells: Sequence[Cell]) -> list[str]:
    """Return the tasks of the user's own scores, or all tasks if there are none."""
    own = [cell for cell in cells if cell.setup.source in ("measured", "supplied")]
    return sorted({cell.task for cell in own or cells})


def _pool(cells: Sequence[Cell], methods: Sequence[str]) -> list[_ScoresByTask]:
    """Return each method's scores at one level, in the order of the table."""

    def place(cell: Cell) -> tuple:
        # Pooling may have added to a method's name, so a name that starts it counts too.
        starting = [k for k, name in enumerate(methods) if cell.method.startswith(name)]
        positions = [k for k in starting if methods[k] == cell.method] or starting
        source = _SOURCE_ORDER.index(cell.setup.source), cell.setup
        return tuple(positions[:1]), source, method_order(cell.method), cell.kind

    pooled = []
    for _, group in sorted(grouped(cells, place).items()):
        tasks = grouped(group, lambda cell: cell.task)
        for task, same in tasks.items():
            if len({cell.protocol_id for cell in same}) > 1:
                raise InputError(
                    f"{same[0].method} has scores on {task} at {same[0].level} under two "
                    "protocols, and a table has room for one. Leave a source out."
                )
        pooled.append({task: Score(tuple(same)) for task, same in tasks.items()})
    return pooled


def _averaged_tasks(tasks: Sequence[str], methods: Sequence[_ScoresByTask]) -> list[str]:
    """Return the tasks to average: the ones that every method was scored on."""
    doubtful = {
        task
        for scores in methods
        for task, score in scores.items()
        if score.marks & {GUESSED_TASK, UNKNOWN_TASK}
    }
    sound = [task for task in tasks if task not in doubtful]
    shared = [task for task in sound if all(task in scores for scores in methods)]
    # A few shared tasks would say little. Then only methods that have every task get an average.
    chosen = shared if len(shared) > max(len(sound) / 2, 1) else sound
    return chosen if len(chosen) > 1 else []


def _block(
    level: str, methods: Sequence[_ScoresByTask], averaged: Sequence[str], floors: Floors
) -> Block:
    """Return a level's block. This adds an `AVERAGE` to each of `methods` that has every task."""
    for scores in methods:
        if averaged and scores.keys() >= set(averaged):
            scores[AVERAGE] = Score(tuple(c for task in averaged for c in scores[task].cells))
    every_score = [score for scores in methods for score in scores.values()]
    rows = {row.score: row for row in tabulate(every_score, floors)}
    lines = [Line({column: rows[score] for column, score in each.items()}) for each in methods]
    return Block(level, lines)
