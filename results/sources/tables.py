"""Read a user's own table of scores, in the columns of `published/scores.csv`.

Each row becomes a `Cell` (`cells.py`). A row with a seed is "supplied": it is that training seed's
score. A row with a mean over seeds, as a paper prints it, is "cited".
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from vigen.errors import InputError
from vigen.files import short_id
from vigen.names import fold
from vigen.results.catalog import Catalog
from vigen.results.grouping import grouped
from vigen.results.reading.table_reader import MissingColumnsError, Row, Table, read_table
from vigen.results.sources import paper, ranges
from vigen.results.sources.cells import (
    INCOMPLETE,
    UNKNOWN_TASK,
    UNSTATED_PROTOCOL,
    Cell,
    Evidence,
    Metric,
    Setup,
)
from vigen.results.sources.spellings import HEADING_ALIASES, Spellings

_REQUIRED = ("algorithm", "suite", "task", "level", "value")
_OPTIONAL = ("variant", "metric", "protocol", "seed", "mean", "std", "seeds", "source")
_ALIASES = (
    HEADING_ALIASES
    | {"score": "value"}
    | dict.fromkeys(("sd", "stdev", "stddev", "deviation", "standard deviation"), "std")
    | dict.fromkeys(("citation", "paper", "reference"), "source")
)
_PLUS_MINUS = re.compile(r"±|\+/?-|\$?\\pm\$?")
_LARGEST_SCORE = 1e50  # any larger could overflow, as the statistics take powers of scores
_FRACTION = "successfraction"
# The keys are spellings after `fold`, which drops case and separators.
_METRICS: dict[str, Metric] = {
    **dict.fromkeys(("return", "reward", "episodereturn", "episodereward"), "return"),
    **dict.fromkeys(("successpercent", "success%", "success(%)"), "success_percent"),
    _FRACTION: "success_percent",
}


def read_score_table(path: Path) -> Table:
    """Read a table of per-seed scores or of cited means.

    Raise MissingColumnsError if the file is a table of another kind.
    """
    try:
        table = read_table(path, _REQUIRED, _OPTIONAL, _ALIASES)
    except MissingColumnsError as no_values:
        try:
            table = read_table(path, (*_REQUIRED[:-1], "mean"), _OPTIONAL, _ALIASES)
        except MissingColumnsError:
            raise no_values from None
    if table.rows and "seed" not in table.columns and not any(map(_is_cited, table)):
        raise MissingColumnsError(
            f"{path} has no column 'seed'. Give a row for each seed, or mean and std or source."
        )
    if not table.rows:
        raise InputError(f"{path} has a header but no scores.")
    return table


def evidence_of_score_tables(tables: Sequence[Table], catalog: Catalog) -> Evidence:
    """Return a cell for each row. A row that is given twice counts once, if its scores agree."""
    spellings = Spellings(catalog)
    read = [(row, _cell(row, spellings)) for table in tables for row in table]
    for rows_of_table in grouped(read, lambda pair: pair[0].table).values():
        _check_unit_of_success(rows_of_table)
    cells = []
    for (row, cell), *repeats in grouped(read, lambda pair: _identity(pair[1])).values():
        for other_row, other in repeats:
            if (other.score, other.deviation) != (cell.score, cell.deviation):
                raise other_row.error(
                    f"{cell.method} already has another score for this task, level, variant and "
                    f"seed ({row.table.path}, line {row.line}). Delete one, or correct its seed."
                )
        cells.append(cell)
    repeated = len(read) - len(cells)
    notes = [f"{repeated} scores were given twice, and count once."] if repeated else []
    return Evidence(with_known_tasks(list(_mark_missing_variants(cells)), spellings), notes)


def _check_unit_of_success(read: Sequence[tuple[Row, Cell]]) -> None:
    """Refuse a table whose rates of success could as well be fractions as percentages."""
    rates = [(row, cell.score) for row, cell in read if cell.metric == "success_percent"]
    is_stated = any(row["metric"] or "%" in row["value"] + row["mean"] for row, _ in rates)
    if rates and not is_stated:
        row, highest = max(rates, key=lambda pair: pair[1])
        if 0 < highest <= 1:
            raise row.error(
                f"a success of {highest:g} may be {highest:g}%, or a fraction, {100 * highest:g}%. "
                "Add a column 'metric' with success_percent or success_fraction."
            )


def _cell(row: Row, spellings: Spellings) -> Cell:
    row.text("suite")  # raises if it is empty
    suite, task = spellings.task_of(row)
    metric = _METRICS.get(fold(row["metric"])) if row["metric"] else paper.metric(suite)
    if not metric:
        raise row.error(
            f"'metric' is '{row['metric']}'. Write return, success_percent or success_fraction."
        )
    cited = _is_cited(row)
    if cited:
        row = _with_deviation_apart(row)
    is_percent = metric == "success_percent"
    score = row.number("value" if "value" in row.cells else "mean", percent=is_percent)
    unit = 100 if fold(row["metric"]) == _FRACTION else 1
    score *= unit
    if is_percent and not 0 <= score <= 100:
        raise row.error(f"a success_percent of {score:g} is not between 0 and 100.")
    if abs(score) > _LARGEST_SCORE:
        raise row.error(f"{score:g} is too large for a score. Correct it, or delete the line.")
    low, high = ranges.possible(suite, [task], metric)
    notes: tuple[str, ...] = ()
    if not low <= score <= high:
        notes = (f"Impossible: some scores lie outside {suite}'s {low:g} to {high:g}",)
    cell = Cell(
        method=spellings.method(row.text("algorithm")),
        seed="" if cited else spellings.seed(row),
        suite=suite,
        task=task,
        level=spellings.level(row.text("level"), suite),
        variant=spellings.variant(row["variant"]),
        metric=metric,
        score=score,
        setup=Setup("supplied", row["protocol"]),
        protocol_id=row["protocol"] or UNSTATED_PROTOCOL,
        suite_tasks=(),
        notes=notes,
    )
    return _as_cited(cell, row, unit) if cited else cell


def _as_cited(cell: Cell, row: Row, unit: int) -> Cell:
    """Add the row's source, deviation and number of seeds. `unit` scales the deviation."""
    deviation = row.optional_number("std", percent=cell.metric == "success_percent")
    if deviation is not None:
        deviation *= unit
    seeds = row.optional_integer("seeds")
    if not 0 <= (deviation or 0) <= _LARGEST_SCORE or (seeds is not None and seeds < 1):
        raise row.error("a deviation is 0 or more, and 'seeds' 1 or more. Correct it.")
    # Two papers can disagree by far more than their deviations, so their rows never share an id.
    source = " ".join(row["source"].split())
    test = short_id([source, row["protocol"], cell.suite, cell.task, cell.level])
    setup = Setup("cited", source)
    return replace(cell, setup=setup, protocol_id=test, deviation=deviation, cited_seeds=seeds)


def _is_cited(row: Row) -> bool:
    """Tell whether a row has a mean over seeds, in place of one seed's score."""
    has_deviation = "std" in row.table.columns or _PLUS_MINUS.search(row["value"] + row["mean"])
    return bool(has_deviation or row["source"] or row["mean"]) and not row["seed"]


def _with_deviation_apart(row: Row) -> Row:
    """Return the row with its mean under `value`. Of `12 ± 3`, the 3 goes under `std`."""
    column = "mean" if row["mean"] or "value" not in row.table.columns else "value"
    mean, *deviation = (
        part.strip("$ ") for part in _PLUS_MINUS.split(row.text(column), maxsplit=1)
    )
    if deviation and row["std"]:
        raise row.error(f"'{column}' has a deviation, and so has 'std'. Keep one.")
    cells = {"value": mean, "std": deviation[0]} if deviation else {"value": row.cells[column]}
    return replace(row, cells={**row.cells, **cells})


def _method_at_level(cell: Cell) -> tuple[str, ...]:
    return cell.method, cell.protocol_id, cell.metric, cell.suite, cell.level


def _identity(cell: Cell) -> tuple[str, ...]:
    return *_method_at_level(cell), cell.task, cell.seed, cell.variant


def with_known_tasks(cells: Sequence[Cell], spellings: Spellings) -> list[Cell]:
    """Return the cells with `suite_tasks` filled in, and a mark on tasks that their suite lacks."""
    catalog = spellings.catalog
    our_suites = {task.suite for task in catalog.all_tasks()}
    tasks = {}
    for suite, members in grouped(cells, lambda cell: cell.suite).items():
        standard = []
        if suite in our_suites:
            standard = [task.name for task in catalog.default_tasks(suite)]
        present = {cell.task for cell in members}
        tasks[suite] = tuple(sorted(standard or paper.tasks(suite) or present))

    def marked(cell: Cell) -> Cell:
        cell = replace(cell, suite_tasks=tasks[cell.suite])
        if note := spellings.unknown_task(cell.suite, cell.task):
            return replace(cell, marks=cell.marks | {UNKNOWN_TASK}, notes=(*cell.notes, note))
        return cell

    return list(map(marked, cells))


def _mark_missing_variants(cells: Sequence[Cell]) -> Iterable[Cell]:
    """Yield the cells, with those of a seed that lacks a variant marked as incomplete."""
    for level in grouped(cells, _method_at_level).values():
        variants = {cell.variant for cell in level}
        for seed in grouped(level, lambda cell: (cell.task, cell.seed)).values():
            marks = frozenset([INCOMPLETE] if len(seed) < len(variants) else [])
            yield from (replace(cell, marks=marks) for cell in seed)
