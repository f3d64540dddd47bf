"""The published scores of RL-ViGen, the names that they use, and those cited for DMC-GB."""

import csv
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, cast

from vigen.files import short_id
from vigen.names import fold
from vigen.results.scoring.cells import Cell, Metric, Setup

CREDIT = "Yuan et al., RL-ViGen, NeurIPS 2023"
ALGORITHMS = ("SGQN", "PIE-G", "SRM", "SVEA", "DrQ-v2", "CURL", "DrQ", "VRL3")
CLIPPED_SUITES = ("locomotion",)  # where the authors raised negative episode returns to 0
_FOLDER = Path(__file__).with_name("published")
DMC_GB_TABLE = _FOLDER / "dmc-gb.csv"


@cache
def cells() -> tuple[Cell, ...]:
    return tuple(
        Cell(
            method=row["algorithm"],
            score=float(row["value"]),
            setup=Setup("published"),
            protocol_id=short_id([CREDIT, row["suite"], row["task"], row["level"]]),
            suite_tasks=tasks(row["suite"]),
            raised_to_zero=row["suite"] in CLIPPED_SUITES,
            **{name: row[name] for name in ("seed", "suite", "task", "level", "variant", "metric")},
        )
        for row in _rows("scores.csv")
    )


def printed(figure: int) -> dict[tuple[str, str], float]:
    """The number on each bar of a figure, by algorithm and level."""
    rows = [row for row in _rows("printed.csv") if int(row["figure"]) == figure]
    return {(row["algorithm"], row["level"]): float(row["printed"]) for row in rows}


@cache
def names(column: str, **where: str) -> tuple[str, ...]:
    """The distinct values of a column of the scores, in the rows that match `where`."""
    rows = (row for row in _rows("scores.csv") if where.items() <= row.items())
    return tuple(sorted({row[column] for row in rows}))


def tasks(suite: str) -> tuple[str, ...]:
    return names("task", suite=suite)


def variants(suite: str, level: str) -> tuple[str, ...]:
    return names("variant", suite=suite, level=level)


def algorithm_of(method: str) -> str | None:
    """Return the paper's algorithm that a name such as `SVEA (small)` is, or is a variant of."""
    plain = fold(method.partition(" (")[0])
    return next((name for name in ALGORITHMS if fold(name) == plain), None)


def metric(suite: str, otherwise: Metric = "return") -> Metric:
    """That of the published scores, if the suite has any."""
    return cast(Metric, next(iter(names("metric", suite=suite)), otherwise))


def as_published(cell: Cell) -> Cell:
    """Score a cell's episodes as the paper does. Everything but its figures keeps raw returns."""
    if cell.suite not in CLIPPED_SUITES or cell.episodes is None:
        return cell
    scores = cell.episodes.scores.clip(min=0)
    episodes = replace(cell.episodes, scores=scores)
    return replace(cell, score=float(scores.mean()), episodes=episodes, raised_to_zero=True)


@cache
def _rows(file_name: str) -> list[dict[str, Any]]:
    with (_FOLDER / file_name).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
