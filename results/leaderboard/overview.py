"""A suite at a glance: methods against levels."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import fmean

from vigen.results import paper
from vigen.results.floors import Floors
from vigen.results.leaderboard.board import LeaderboardRow
from vigen.results.runs.run_info import STANDARD_TRACK
from vigen.results.runs.standards import is_test_level
from vigen.results.scoring.cells import FLOOR, OUTDATED, labelled
from vigen.results.scoring.scores import ALL_TASKS, grouped, level_order

_FIRST_SUITES = ("robosuite", "dmc", "adroit", "locomotion", "carla")


@dataclass(frozen=True, eq=False)
class Method:
    """One method's rows in one suite, under one set-up."""

    entries: list[LeaderboardRow]
    tags: tuple[str, ...]  # what sets it apart, beside its source

    @property
    def first(self) -> LeaderboardRow:
        return self.entries[0]

    @property
    def name(self) -> str:
        first = self.first
        name = first.method.removeprefix("reference:" * (first.kind == "reference"))
        return labelled(name, first.kind, first.track)

    def at(self, level: str, task: str) -> LeaderboardRow | None:
        return next((e for e in self.entries if (e.level, e.task) == (level, task)), None)

    def values_of(self, column: str) -> list[str]:
        values = (getattr(entry, column) for entry in self.entries)
        return list(dict.fromkeys(str(value) for value in values if value))


@dataclass(frozen=True)
class Overview:
    suite: str
    task: str  # or ALL_TASKS
    levels: list[str]
    methods: list[Method]
    floors: dict[str, float]  # by level
    adds_methods: bool  # whether it has any that lack a score over the whole suite

    @property
    def entries(self) -> list[LeaderboardRow]:
        return [e for method in self.methods for e in method.entries if e.task == self.task]

    def is_best(self, entry: LeaderboardRow) -> bool:
        """Tell whether it leads several rows of its protocol, and is above the floor."""

        def terms(row: LeaderboardRow) -> tuple[str, bool]:
            return row.protocol_id, any(
                is_test_level(row.suite, level) for level in row.trained_on.split(", ")
            )

        rivals = [other.score for other in self.entries if terms(other) == terms(entry)]
        is_above_floor = entry.score > self.floors.get(entry.level, -math.inf)
        return len(rivals) > 1 and entry.score == max(rivals) and is_above_floor


def overviews(entries: Sequence[LeaderboardRow], outdated: Collection[str] = ()) -> list[Overview]:
    """Each suite's whole score, and then its tasks. Floors are no methods."""

    def place(suite: str) -> tuple[int, str]:
        return [*_FIRST_SUITES, suite].index(suite), suite

    found, floors = [], Floors()
    contestants = [entry for entry in entries if entry.kind != FLOOR]
    by_suite = grouped(contestants, lambda entry: entry.suite)
    for suite in sorted(by_suite, key=place):
        methods = _methods(by_suite[suite], outdated)
        whole = [m for m in methods if any(entry.task == ALL_TASKS for entry in m.entries)]
        for task in sorted({e.task for e in by_suite[suite]}, key=lambda t: (t != ALL_TASKS, t)):
            rows = [e for method in methods for e in method.entries if e.task == task]
            shown = [method for method in methods if any(e in rows for e in method.entries)]
            levels = sorted({entry.level for entry in rows}, key=level_order)
            lines = {at: floor_of(suite, at, task, entries, outdated, floors) for at in levels}
            shown.sort(key=lambda method: _place(method, rows))
            known = {level: floor for level, floor in lines.items() if floor is not None}
            adds = task == ALL_TASKS or any(method not in whole for method in shown)
            found += [Overview(suite, task, levels, shown, known, adds)] * bool(shown)
    return found


def floor_of(
    suite: str,
    level: str,
    task: str,
    entries: Sequence[LeaderboardRow],
    outdated: Collection[str],
    shipped: Floors,
) -> float | None:
    """The better of the leaderboard's own floors, or else of those that ship."""
    listed = [
        entry.score
        for entry in entries
        if (entry.kind, entry.suite, entry.level, entry.task) == (FLOOR, suite, level, task)
        and entry.protocol_id not in outdated
    ]
    if listed:
        return max(listed)
    tasks, variants = [task], paper.variants(suite, level) or ("",)
    if task == ALL_TASKS:
        tasks = list(shipped.tasks_of(suite))
    own = shipped.at(suite, level, tasks, variants) or shipped.at(suite, "train", tasks, variants)
    return max((floor.mean for floor in own), default=None) if tasks else None


def _methods(entries: Sequence[LeaderboardRow], outdated: Collection[str]) -> list[Method]:
    methods = []
    for own in grouped(entries, lambda e: (e.method, e.source, e.track)).values():
        current = {(e.level, e.task) for e in own if e.protocol_id not in outdated}
        own = [e for e in own if e.protocol_id not in outdated or (e.level, e.task) not in current]
        # A level that two protocols share, as under two asset packs, takes two rows.
        tests = grouped(sorted(own, key=lambda e: (e.assets, e.setup)), lambda e: (e.level, e.task))
        for number in range(max(map(len, tests.values()))):
            rows = [same[number] for same in tests.values() if number < len(same)]
            rows.sort(key=lambda e: (level_order(e.level), e.task != ALL_TASKS, e.task))
            methods.append(Method(rows, _tags(rows, outdated)))
    return methods


def _tags(entries: Sequence[LeaderboardRow], outdated: Collection[str]) -> tuple[str, ...]:
    tags = [f"{entry.assets} assets" for entry in entries if entry.assets]
    tags += [f"trained on {e.trained_on}" for e in entries if e.trained_on not in ("", "train")]
    tags += ["renderer gl" for entry in entries if "renderer gl" in entry.setup]
    tags += [OUTDATED for entry in entries if entry.protocol_id in outdated]
    return tuple(dict.fromkeys(filter(None, [*tags, *(entry.marks for entry in entries)])))


def _place(method: Method, rows: Sequence[LeaderboardRow]) -> tuple:
    """The standard track first, and within a source by the mean over the test levels."""
    own = [entry for entry in method.entries if entry in rows]
    mean = fmean([entry.score for entry in own if entry.level != "train"] or [own[0].score])
    first = method.first
    return (
        first.track != STANDARD_TRACK,
        first.track,
        first.source,
        first.kind == "reference",
        -mean,
    )
