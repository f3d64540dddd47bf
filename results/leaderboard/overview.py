"""Arrange a suite's rows for a glance: methods against levels.

`display.py` prints these overviews, and `page.py` puts them on a web page. An entry is a
`LeaderboardRow`. A floor is the better score of an agent that does nothing and one that acts at
random.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from vigen.results.grouping import grouped
from vigen.results.leaderboard.board import LeaderboardRow
from vigen.results.records.run_info import STANDARD_TRACK
from vigen.results.scores.pooling import ALL_TASKS
from vigen.results.scores.table import shared_floor
from vigen.results.sources.cells import OUTDATED, labelled, level_order

_FIRST_SUITES = ("robosuite", "dmc", "adroit", "locomotion", "carla")


@dataclass(frozen=True, eq=False)
class Method:
    """This holds one method's rows in one suite, under one set-up."""

    entries: list[LeaderboardRow]
    tags: tuple[str, ...]  # labels such as its asset pack, training level and warnings

    @property
    def first(self) -> LeaderboardRow:
        return self.entries[0]

    @property
    def name(self) -> str:
        first = self.first
        name = first.method
        if first.kind == "reference":
            name = name.removeprefix("reference:")
        return labelled(name, first.kind, first.track)

    def at(self, level: str, task: str) -> LeaderboardRow | None:
        return next((e for e in self.entries if (e.level, e.task) == (level, task)), None)

    def values_of(self, column: str) -> list[str]:
        """Return the distinct values of a column in the method's rows, without empty ones."""
        values = (getattr(entry, column) for entry in self.entries)
        return list(dict.fromkeys(str(value) for value in values if value))


@dataclass(frozen=True)
class Overview:
    """An overview sets methods against levels, on one task or on the whole suite."""

    suite: str
    task: str  # a task's name, or ALL_TASKS for the whole suite
    levels: list[str]
    methods: list[Method]
    floors: dict[str, float]  # by level
    # Whether to show it by default. That is so for the whole suite, and for a task on which some
    # method has a score but has none over the whole suite.
    adds_methods: bool

    @property
    def entries(self) -> list[LeaderboardRow]:
        return [e for method in self.methods for e in method.entries if e.task == self.task]


def overviews(entries: Sequence[LeaderboardRow]) -> list[Overview]:
    """Return an overview of each suite, and then of its tasks, for rows from `with_standings`."""

    def place(suite: str) -> tuple[int, str]:
        position = _FIRST_SUITES.index(suite) if suite in _FIRST_SUITES else len(_FIRST_SUITES)
        return position, suite

    found = []
    by_suite = grouped(entries, lambda entry: entry.suite)
    for suite in sorted(by_suite, key=place):
        methods = _methods(by_suite[suite])
        whole = [m for m in methods if any(entry.task == ALL_TASKS for entry in m.entries)]
        by_task = grouped((e for method in methods for e in method.entries), lambda e: e.task)
        for task in sorted(by_task, key=lambda task: (task != ALL_TASKS, task)):
            rows = by_task[task]
            shown = [m for m in methods if any(entry.task == task for entry in m.entries)]
            shown.sort(key=lambda method: _place(method, rows))
            tabulated = grouped((e.tabulated for e in rows if e.tabulated), lambda row: row.level)
            floors = {level: shared_floor(alike) for level, alike in tabulated.items()}
            overview = Overview(
                suite=suite,
                task=task,
                levels=sorted({entry.level for entry in rows}, key=level_order),
                methods=shown,
                floors={level: floor for level, floor in floors.items() if floor is not None},
                adds_methods=task == ALL_TASKS or any(method not in whole for method in shown),
            )
            found.append(overview)
    return found


def _methods(entries: Sequence[LeaderboardRow]) -> list[Method]:
    """Group a suite's rows by method. An outdated row is dropped where a current one exists."""

    def method(entry: LeaderboardRow) -> tuple[str, ...]:
        citation = entry.setup if entry.source == "cited" else ""
        return entry.method, entry.source, entry.track, citation

    methods = []
    for own in grouped(entries, method).values():
        current = {(e.level, e.task) for e in own if OUTDATED not in e.all_marks}
        own = [e for e in own if OUTDATED not in e.all_marks or (e.level, e.task) not in current]
        # A level that two protocols share, as under two asset packs, takes two rows.
        tests = grouped(sorted(own, key=lambda e: (e.assets, e.setup)), lambda e: (e.level, e.task))
        for number in range(max(map(len, tests.values()))):
            rows = [same[number] for same in tests.values() if number < len(same)]
            rows.sort(key=lambda e: (level_order(e.level), e.task != ALL_TASKS, e.task))
            methods.append(Method(rows, _tags(rows)))
    return methods


def _tags(entries: Sequence[LeaderboardRow]) -> tuple[str, ...]:
    tags = [entry.setup for entry in entries if entry.source == "cited"]
    tags += [f"{entry.assets} assets" for entry in entries if entry.assets]
    tags += [f"trained on {e.trained_on}" for e in entries if e.trained_on not in ("", "train")]
    tags += ["renderer gl" for entry in entries if "renderer gl" in entry.setup]
    tags += [mark for entry in entries for mark in entry.all_marks]
    return tuple(dict.fromkeys(tags))


def _place(method: Method, rows: Sequence[LeaderboardRow]) -> tuple:
    """Return a sort key: the standard track first, and within a source the best mean on tests.

    `rows` are all methods' rows in the overview. The mean is over every level but `train`.
    """
    own = [entry for entry in method.entries if entry in rows]
    mean = fmean([entry.score for entry in own if entry.level != "train"] or [own[0].score])
    first = method.first
    return (
        first.track != STANDARD_TRACK,
        first.track,
        first.source == "cited",
        first.source,
        OUTDATED in first.all_marks,
        first.kind == "reference",
        -mean,
    )
