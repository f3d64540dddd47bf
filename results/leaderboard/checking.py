"""Recompute every row of a leaderboard."""

import json
from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from vigen.errors import InputError
from vigen.results.leaderboard.board import COLUMNS, DECIMALS, Entry, read_board, records_folder
from vigen.results.leaderboard.entries import measured_entries, published_entries, record_id
from vigen.results.records import Run, read_run

_TOLERANCE = 0.6 * 10**-DECIMALS  # half of the last stored digit, and a little


def check_board(path: Path) -> tuple[int, list[str]]:
    """The number of rows, and what is wrong with them."""
    entries = read_board(path)
    published = {entry.key: entry for entry in published_entries()}

    @cache
    def stored_run(name: str) -> Run:
        run = read_run(records_folder(path) / name)
        if record_id(run) != name:
            raise InputError(f"{run.folder} was altered: run.json does not hash to its folder.")
        return run

    @cache
    def measured(records: str, agents: str, method: str) -> dict[tuple[str, str], Entry]:
        runs = [stored_run(name) for name in records.split()]
        if not runs:
            raise InputError("it names no records.")
        return {entry.key: entry for entry in measured_entries(runs, _names(agents), method)}

    problems = []
    for entry in entries:
        try:
            is_published = entry.source == "published"
            true = (
                published if is_published else measured(entry.records, entry.agents, entry.method)
            )
        except InputError as error:
            wrong = [str(error)]
        else:
            found = true.get(entry.key)
            wrong = differences(entry, found, COLUMNS) if found else ["its source has no such row."]
        problems += [f"{entry.method} ({entry.test}): {problem}" for problem in wrong]
    counts = Counter(entry.key for entry in entries)
    doubled = {entry.key: entry for entry in entries if counts[entry.key] > 1}.values()
    problems += [f"{entry.method} ({entry.test}): it has more than one row." for entry in doubled]
    protocols = {entry.protocol_id for entry in entries}
    problems += [
        f"{entry.method} ({entry.test}): its published row is missing from the ranking."
        for entry in published.values()
        if entry.protocol_id in protocols and entry.key not in counts
    ]
    return len(entries), problems


def differences(stored: Entry, computed: Entry, columns: Iterable[str]) -> list[str]:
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
