"""Read RL-ViGen's published scores, and give the names and conventions that they use.

The data is in `published/`. Each row of `scores.csv` becomes a `Cell` (`cells.py`).
"""

import csv
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, cast

from vigen.files import short_id
from vigen.names import fold
from vigen.results.sources.cells import CREDIT, Cell, Metric, Setup

ALGORITHMS = ("SGQN", "PIE-G", "SRM", "SVEA", "DrQ-v2", "CURL", "DrQ", "VRL3")
CLIPPED_SUITES = ("locomotion",)  # where the authors raised negative episode returns to 0
_FOLDER = Path(__file__).parents[1] / "published"
DMC_GB_TABLE = _FOLDER / "dmc-gb.csv"
# The frames for which RL-ViGen's code trains, by suite or by task.
_TRAINING_FRAMES = {
    "adroit": 1_000_000,
    "adroit/pen": 2_000_000,
    "carla": 1_000_000,
    "habitat": 700_000,
    "locomotion/unitree-stand": 4_000_000,
    "locomotion/unitree-walk": 7_000_000,
    "robosuite": 800_000,
    "robosuite/door": 600_000,
}
# RL-ViGen's code drew Robosuite's levels differently in 2023, and the paper does not say which
# version it ran. So the published scores of `hard` are also shown at `hard-2023`, and so on.
_LEVELS_OF_2023 = {f"{level}-2023": level for level in ("easy", "medium", "hard")}
RAISED_TO_ZERO_NOTE = "Negative episode returns are raised to 0, as in the published scores."
LOCOMOTION_FLOOR_NOTE = (
    "The paper does not record how it scaled locomotion's actions. The floor takes them as the "
    "authors' evaluation script does. With actions in radians, as in their training script, "
    "doing nothing scores 0, so a published score below the floor may still show learning."
)
CODE_OF_2023_NOTE = (
    "Whether the published scores come from RL-ViGen's code of 2023 or its later code is not "
    "recorded, so they stand beside the levels of both."
)


@cache
def cells() -> tuple[Cell, ...]:
    """Return the published score of each seed."""
    return tuple(
        Cell(
            method=row["algorithm"],
            seed=row["seed"],
            suite=row["suite"],
            task=row["task"],
            level=row["level"],
            variant=row["variant"],
            metric=row["metric"],
            score=float(row["value"]),
            setup=Setup("published"),
            protocol_id=short_id([CREDIT, row["suite"], row["task"], row["level"]]),
            suite_tasks=tasks(row["suite"]),
            trained_on="train",
            train_frames=_training_frames(row["suite"], row["task"]),
            raised_to_zero=row["suite"] in CLIPPED_SUITES,
        )
        for row in _rows("scores.csv")
    )


def printed(figure: int) -> dict[tuple[str, str], float]:
    """Return the number that is printed on each bar of a figure, by algorithm and level."""
    rows = [row for row in _rows("printed.csv") if int(row["figure"]) == figure]
    return {(row["algorithm"], row["level"]): float(row["printed"]) for row in rows}


@cache
def names(column: str, **where: str) -> tuple[str, ...]:
    """Return the distinct values of a column of the scores, in the rows that match `where`."""
    rows = (row for row in _rows("scores.csv") if where.items() <= row.items())
    return tuple(sorted({row[column] for row in rows}))


def tasks(suite: str) -> tuple[str, ...]:
    return names("task", suite=suite)


def variants(suite: str, level: str) -> tuple[str, ...]:
    return names("variant", suite=suite, level=level)


def algorithm_of(method: str) -> str | None:
    """Return the paper's algorithm that a name such as `SVEA (small)` is, or is a variant of."""
    plain = method.partition(" (")[0]
    if not plain[-1:].isalnum():  # SVEA- is no spelling of SVEA
        return None
    return next((name for name in ALGORITHMS if fold(name) == fold(plain)), None)


def published_level(suite: str, level: str) -> str:
    """Return the level whose published scores stand beside a score at this one."""
    return _LEVELS_OF_2023.get(level, level) if suite == "robosuite" else level


def twins_at(levels: Collection[str], among: Sequence[Cell]) -> list[Cell]:
    """Return copies of the published cells in `among`, for `levels` such as `hard-2023`."""
    return [
        replace(cell, level=level)
        for level in sorted(_LEVELS_OF_2023.keys() & levels)
        for cell in among
        if cell.setup.source == "published" and published_level(cell.suite, level) == cell.level
    ]


def caveats(shown: Iterable[Cell]) -> list[str]:
    """Return what a reader must know of the published scores among these."""
    published = [cell for cell in shown if cell.setup.source == "published"]
    notes = []
    if any(cell.suite == "locomotion" for cell in published):
        notes.append(LOCOMOTION_FLOOR_NOTE)
    if any(cell.level in _LEVELS_OF_2023 for cell in published):
        notes.append(CODE_OF_2023_NOTE)
    return notes


def metric(suite: str, otherwise: Metric = "return") -> Metric:
    """Return the metric of the suite's published scores, or `otherwise` if it has none."""
    return cast(Metric, next(iter(names("metric", suite=suite)), otherwise))


def as_published(cell: Cell) -> Cell:
    """Return the cell with negative episode returns raised to 0, where the paper did so.

    Runs store raw returns. This is applied where they are set beside the published scores.
    """
    if cell.suite not in CLIPPED_SUITES or cell.episodes is None:
        return cell
    scores = cell.episodes.scores.clip(min=0)
    episodes = replace(cell.episodes, scores=scores)
    return replace(cell, score=float(scores.mean()), episodes=episodes, raised_to_zero=True)


def _training_frames(suite: str, task: str) -> int:
    return _TRAINING_FRAMES.get(f"{suite}/{task}") or _TRAINING_FRAMES[suite]


@cache
def _rows(file_name: str) -> list[dict[str, Any]]:
    with (_FOLDER / file_name).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
