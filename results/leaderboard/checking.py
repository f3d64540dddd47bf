"""Recompute every row of a leaderboard.

An *entry* is a row. Its *records* are the stored evaluation runs that its score came from, and its
`key` is its protocol id and method. A *ranking* is the rows that share a protocol id.
"""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from vigen.errors import InputError
from vigen.results.catalog import Catalog
from vigen.results.grouping import grouped
from vigen.results.leaderboard.board import (
    COLUMNS,
    DECIMALS,
    FORMAT_VERSION,
    SHIPPED_PATH,
    SINCE_2,
    STATED,
    LeaderboardRow,
    read_board,
    records_folder,
)
from vigen.results.leaderboard.entries import measured_entries, published_entries, record_id
from vigen.results.records.runs import Run, read_run

_TOLERANCE = 0.6 * 10**-DECIMALS  # half of the last stored digit, and a little
_INTERVALS = ("ci_low", "ci_high", "iqm_low", "iqm_high")


class Sources:
    """This recomputes a leaderboard's rows, from its records or from the paper's scores."""

    def __init__(self, path: Path, catalog: Catalog) -> None:
        self._path = path
        self._catalog = catalog
        self._stored_run = cache(self._read_run)
        self._measured = cache(self._compute)

    @cached_property
    def published(self) -> dict[tuple[str, str], LeaderboardRow]:
        return {entry.key: entry for entry in published_entries()}

    def rows(self) -> list[LeaderboardRow]:
        """Return the leaderboard's rows, in the current format where their records allow."""
        return [self._migrated(entry) for entry in read_board(self._path)]

    def recomputed(self, entry: LeaderboardRow) -> LeaderboardRow:
        """Return the row as its sources give it. Raise InputError if they are missing or unfit."""
        if entry.source == "published":
            rows = self.published
        else:
            rows = self._measured(entry.records, entry.agents, entry.method)
        if entry.key not in rows:
            raise InputError("its source has no such row.")
        return with_stated(rows[entry.key], {name: getattr(entry, name) for name in STATED})

    def was_checked_at_release(self, entry: LeaderboardRow) -> bool:
        """Tell whether the row came with an installed vigen, which leaves its records out."""
        folder = records_folder(self._path)
        lacks_records = not all((folder / name).exists() for name in entry.records.split())
        return lacks_records and entry == self._shipped_without_records.get(entry.key)

    @cached_property
    def _shipped_without_records(self) -> dict[tuple[str, str], LeaderboardRow]:
        if records_folder(SHIPPED_PATH).is_dir():  # in a clone, where every row can be checked
            return {}
        return {entry.key: entry for entry in read_board(SHIPPED_PATH)}

    def _migrated(self, entry: LeaderboardRow) -> LeaderboardRow:
        """Return a row of an older format in today's, if its recomputed score is the same.

        Its intervals and the columns added since are then taken from the recomputed row.
        """
        if entry.format_version < FORMAT_VERSION:
            with suppress(InputError):
                computed = self.recomputed(entry)
                ends = {name: getattr(computed, name) for name in (*_INTERVALS, *SINCE_2)}
                if not differences(entry, computed, ["score"]):
                    return replace(entry, **ends, format_version=FORMAT_VERSION)
        return entry

    def _read_run(self, name: str) -> Run:
        run = read_run(records_folder(self._path) / name)
        if record_id(run) != name:
            raise InputError(f"{run.folder} was altered: run.json does not hash to its folder.")
        return run

    def _compute(
        self, records: str, agents: str, method: str
    ) -> dict[tuple[str, str], LeaderboardRow]:
        runs = [self._stored_run(name) for name in records.split()]
        if not runs:
            raise InputError("it names no records.")
        return {e.key: e for e in measured_entries(runs, _names(agents), method, self._catalog)}


def with_stated(entry: LeaderboardRow, stated: Mapping[str, Any]) -> LeaderboardRow:
    """Return the row with what its submitter states filled in, where its records say nothing."""
    gaps = {name: value for name, value in stated.items() if value and not getattr(entry, name)}
    return replace(entry, **gaps)


def check_board(path: Path, catalog: Catalog) -> tuple[int, list[str]]:
    """Return the number of rows, and a sentence on each problem with them."""
    sources = Sources(path, catalog)
    entries = sources.rows()
    problems = []
    rankings = grouped(entries, lambda entry: entry.protocol_id)
    for entry in entries:
        try:
            wrong = differences(entry, sources.recomputed(entry), COLUMNS)
        except InputError as error:
            wrong = [] if sources.was_checked_at_release(entry) else [str(error)]
        if other := same_checkpoint(entry, rankings[entry.protocol_id]):
            wrong.append(f"its checkpoint is also listed as {other.method}.")
        problems += [f"{entry.method} ({entry.test}): {problem}" for problem in wrong]
    counts = Counter(entry.key for entry in entries)
    doubled = {entry.key: entry for entry in entries if counts[entry.key] > 1}.values()
    problems += [f"{entry.method} ({entry.test}): it has more than one row." for entry in doubled]
    problems += [
        f"{entry.method} ({entry.test}): its published row is missing from the ranking."
        for entry in sources.published.values()
        if entry.protocol_id in rankings and entry.key not in counts
    ]
    return len(entries), problems


def same_checkpoint(
    entry: LeaderboardRow, others: Iterable[LeaderboardRow]
) -> LeaderboardRow | None:
    """Return a row of the same ranking that has one of the entry's checkpoints by another name."""
    checkpoints = set(entry.checkpoints_sha256.split())
    for other in others:
        is_rival = other.protocol_id == entry.protocol_id and other.key != entry.key
        if is_rival and checkpoints & set(other.checkpoints_sha256.split()):
            return other
    return None


def differences(
    stored: LeaderboardRow, computed: LeaderboardRow, columns: Iterable[str]
) -> list[str]:
    """Return a sentence on each of these columns in which the two rows differ."""

    def same(a: object, b: object) -> bool:
        return abs(a - b) <= _TOLERANCE if isinstance(a, float) and isinstance(b, float) else a == b

    values = ((column, getattr(stored, column), getattr(computed, column)) for column in columns)
    return [
        f"{column} is {a!r}, but recomputes as {b!r}." for column, a, b in values if not same(a, b)
    ]


def _names(agents: str) -> list[str]:
    try:
        names = json.loads(agents)
    except ValueError:
        names = None
    if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        raise InputError(f"agents is {agents!r}, which is not a JSON list of names.")
    return names
