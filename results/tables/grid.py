"""Work out a table's rows, averages and best scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from vigen.errors import InputError
from vigen.results import paper
from vigen.results.floors import Floors
from vigen.results.scoring.cells import (
    FLOOR,
    GUESSED_TASK,
    PARTIAL,
    UNKNOWN_TASK,
    Cell,
    Evidence,
    Metric,
)
from vigen.results.scoring.ranking import rank
from vigen.results.scoring.scores import Score, grouped, method_order, one_checkpoint_a_seed
from vigen.results.text_tables import number_text

AVERAGE = "average"
_SOURCE_ORDER = ("cited", "published", "supplied", "measured")  # the reader's own rows come last


@dataclass(frozen=True)
class Row:
    scores: dict[str, Score]  # by task, and under AVERAGE
    best: frozenset[str] = frozenset()  # the columns in which it is the best on its terms
    tied: frozenset[str] = frozenset()  # and those in which it cannot be told from that

    @property
    def first(self) -> Cell:
        return next(iter(self.scores.values())).first

    @property
    def label(self) -> str:
        return next(iter(self.scores.values())).label

    @property
    def marks(self) -> list[str]:
        """The columns show which tasks it lacks, so it is partial only for its variants."""
        marks = (score.marks for column, score in self.scores.items() if column != AVERAGE)
        return sorted(frozenset[str]().union(*marks))


@dataclass(frozen=True)
class Block:
    level: str
    rows: list[Row]
    floors: dict[str, float]  # by column


@dataclass(frozen=True)
class Grid:
    suite: str
    metric: Metric
    tasks: list[str]
    averaged: list[str]  # the tasks of the average; none if there is no such column
    blocks: list[Block]
    notes: list[str]

    @property
    def columns(self) -> list[str]:
        return self.tasks + [AVERAGE] * bool(self.averaged)

    @property
    def rows(self) -> list[Row]:
        return [row for block in self.blocks for row in block.rows]


def grid_of(
    evidence: Evidence,
    floors: Floors,
    levels: Sequence[str],
    tasks: Sequence[str] = (),
    methods: Sequence[str] = (),
) -> Grid:
    """`evidence` holds one suite. `tasks` and `methods` give an order, where the user chose one."""
    shown = [cell for cell in evidence.cells if methods or cell.kind != FLOOR] or evidence.cells
    suite, metrics = shown[0].suite, {cell.metric for cell in shown}
    metric = metrics.pop() if len(metrics) == 1 else paper.metric(suite)
    cells, notes = one_checkpoint_a_seed([cell for cell in shown if cell.metric == metric])
    notes += [f"Scores in another metric than {metric} are left out."] * bool(metrics)
    if any(cell.raised_to_zero for cell in cells):
        cells = list(map(paper.as_published, cells))
        notes.append("Negative episode returns are raised to 0, as in the published scores.")
    tasks = list(tasks) or _usual_tasks(cells)
    cells = [cell for cell in cells if cell.task in tasks]
    by_level = {at: _rows([c for c in cells if c.level == at], methods) for at in levels}
    if empty := [level for level, rows in by_level.items() if not rows]:
        raise InputError(f"No score at {empty[0]} is of {', '.join(tasks)}. Choose other --tasks.")
    averaged = _averaged_tasks(tasks, [row for rows in by_level.values() for row in rows])
    blocks = []
    for level, rows in by_level.items():
        rows = _ranked([_with_average(row, averaged) for row in rows], floors)
        blocks.append(Block(level, rows, _floors(rows, floors)))
    notes = Evidence(cells, evidence.notes).all_notes + notes
    return Grid(suite, metric, tasks, averaged, blocks, list(dict.fromkeys(notes)))


def _usual_tasks(cells: Sequence[Cell]) -> list[str]:
    """Those of the user's own rows, if there are any."""
    own = [cell for cell in cells if cell.setup.source in ("measured", "supplied")]
    return sorted({cell.task for cell in own or cells})


def _rows(cells: Sequence[Cell], methods: Sequence[str]) -> list[Row]:
    def place(cell: Cell) -> tuple:
        chosen = [k for k, name in enumerate(methods) if cell.method.startswith(name)]
        exact = [k for k in chosen if methods[k] == cell.method] or chosen
        source = _SOURCE_ORDER.index(cell.setup.source), cell.setup
        return tuple(exact[:1]), source, method_order(cell.method), cell.kind

    rows = []
    for _, group in sorted(grouped(cells, place).items()):
        tasks = grouped(group, lambda cell: cell.task)
        for task, same in tasks.items():
            if len({cell.protocol_id for cell in same}) > 1:
                raise InputError(
                    f"{same[0].method} has scores on {task} at {same[0].level} under two "
                    "protocols, and a table has room for one. Leave a source out."
                )
        rows.append(Row({task: Score(tuple(same)) for task, same in tasks.items()}))
    return rows


def _averaged_tasks(tasks: Sequence[str], rows: Sequence[Row]) -> list[str]:
    """Those that every row has. If they are few, all, and only whole rows get an average."""
    doubtful = {
        task
        for row in rows
        for task, score in row.scores.items()
        if score.marks & {GUESSED_TASK, UNKNOWN_TASK}
    }
    sound = [task for task in tasks if task not in doubtful]
    shared = [task for task in sound if all(task in row.scores for row in rows)]
    chosen = shared if len(shared) > max(len(sound) / 2, 1) else sound
    return chosen if len(chosen) > 1 else []


def _with_average(row: Row, tasks: Sequence[str]) -> Row:
    if not (tasks and row.scores.keys() >= set(tasks)):
        return row
    average = Score(tuple(cell for task in tasks for cell in row.scores[task].cells))
    return Row(row.scores | {AVERAGE: average})


def _ranked(rows: Sequence[Row], floors: Floors) -> list[Row]:
    """A score of other variants than the paper's is not ranked."""
    entries = [pair for row in rows if PARTIAL not in row.marks for pair in row.scores.items()]
    best: set[Score] = set()
    tied: set[Score] = set()
    for column in grouped(entries, lambda pair: pair[0]).values():
        ranking = rank((score for _, score in column), floors)
        best |= ranking.best
        tied |= ranking.tied
    return [
        replace(
            row,
            best=frozenset(column for column, score in row.scores.items() if score in best),
            tied=frozenset(column for column, score in row.scores.items() if score in tied),
        )
        for row in rows
    ]


def _floors(rows: Sequence[Row], floors: Floors) -> dict[str, float]:
    """None in a column whose rows have different floors, as under two action repeats."""
    found = {}
    scores = [pair for row in rows for pair in row.scores.items()]
    for column, pairs in grouped(scores, lambda pair: pair[0]).items():
        own = [floors.highest_under(score) for _, score in pairs]
        if len(set(map(number_text, own))) == 1 and own[0] is not None:
            found[column] = own[0]
    return found
