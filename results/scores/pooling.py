"""Group cells into scores: a method on one task, or on a suite's tasks together.

A cell is one trained agent's result on one task, level and variant (`sources/cells.py`). To pool
cells is to average them as one method's. Marks are the warnings that are shown beside a score.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean, stdev
from typing import Literal

import numpy as np

from vigen.names import fold
from vigen.results.grouping import grouped
from vigen.results.records.run_info import combined_id
from vigen.results.scores import statistics
from vigen.results.scores.statistics import Interval, IntervalMethod, Sample, Stratum
from vigen.results.sources import paper, ranges
from vigen.results.sources.cells import (
    GUESSED_TASK,
    INCOMPLETE,
    PARTIAL,
    UNKNOWN_TASK,
    Cell,
    Evidence,
    labelled,
    level_order,
)

ALL_TASKS = "all"
OVER_SEEDS = "training seeds"
OVER_EPISODES = "episodes"
_PAPER_PLACES = {fold(name): place for place, name in enumerate(paper.ALGORITHMS)}


@dataclass(frozen=True, eq=False)
class Score:
    """A score pools one method's cells at one level.

    Every task weighs the same, as does every seed of a task and every variant of a seed.
    """

    cells: tuple[Cell, ...]
    interval_method: IntervalMethod = "t"

    @property
    def first(self) -> Cell:
        """Return a cell to ask for what all share: method, suite, level, metric, set-up, kind."""
        return self.cells[0]

    @property
    def label(self) -> str:
        return labelled(self.first.method, self.first.kind, self.first.setup.track)

    @cached_property
    def by_task_and_seed(self) -> dict[str, dict[str, list[Cell]]]:
        cells = sorted(self.cells, key=lambda c: (c.task, len(c.seed), c.seed, c.variant))
        tasks = grouped(cells, lambda cell: cell.task)
        return {task: grouped(cells, lambda cell: cell.seed) for task, cells in tasks.items()}

    @cached_property
    def seed_scores(self) -> dict[str, dict[str, float]]:
        """Return the mean over the variants, by task and then by training seed."""
        return {
            task: {seed: fmean(cell.score for cell in cells) for seed, cells in seeds.items()}
            for task, seeds in self.by_task_and_seed.items()
        }

    @property
    def tasks(self) -> tuple[str, ...]:
        return tuple(self.by_task_and_seed)

    @property
    def task(self) -> str:
        return self.first.task if len(self.tasks) == 1 else ALL_TASKS

    @property
    def variants(self) -> tuple[str, ...]:
        return tuple(sorted({cell.variant for cell in self.cells}))

    @cached_property
    def protocol_id(self) -> str:
        ids = {cell.protocol_id for cell in self.cells}
        return ids.pop() if len(ids) == 1 else combined_id(ids)

    @property
    def covers_suite(self) -> bool:
        return set(self.tasks) == set(self.first.suite_tasks)

    @cached_property
    def marks(self) -> frozenset[str]:
        """Return the cells' marks, and `PARTIAL` if the score is not over the usual tests.

        That is so if its variants are not the paper's, or if it has several tasks that are not
        exactly the suite's.
        """
        marks = frozenset[str]().union(*(cell.marks for cell in self.cells))
        published = paper.variants(self.first.suite, self.first.level)
        other_variants = published and published != self.variants
        some_tasks = len(self.tasks) > 1 and not self.covers_suite
        return marks | {PARTIAL} if other_variants or some_tasks else marks

    @property
    def seed_counts(self) -> tuple[int, int]:
        """Return the fewest and the most training seeds that a task has."""
        counts = [len(seeds) for seeds in self.seed_scores.values()]
        return min(counts), max(counts)

    @property
    def is_cited(self) -> bool:
        """Tell whether this is a mean quoted from a paper, without the scores of its seeds."""
        return self.first.setup.source == "cited"

    @property
    def seeds(self) -> int | None:
        """Return the fewest training seeds of a task, or None if a citation does not say."""
        if not self.is_cited:
            return self.seed_counts[0]
        stated = [cell.cited_seeds for cell in self.cells]
        return min(filter(None, stated)) if all(stated) else None

    @property
    def seed_means(self) -> tuple[float, ...]:
        """Return each seed's mean over the tasks, or nothing if the tasks have other seeds."""
        tasks = list(self.seed_scores.values())
        seeds = tasks[0].keys()
        if any(task.keys() != seeds for task in tasks):
            return ()
        return tuple(fmean(task[seed] for task in tasks) for seed in seeds)

    @property
    def deviation(self) -> float | None:
        """Return the sample standard deviation over seeds, or the one that is cited."""
        if self.is_cited:
            return self.first.deviation if len(self.cells) == 1 else None
        return stdev(self.seed_means) if len(self.seed_means) > 1 else None

    @property
    def episode_count(self) -> int:
        return sum(len(cell.episodes.indices) for cell in self.cells if cell.episodes)

    @cached_property
    def mean(self) -> float:
        return fmean(fmean(seeds.values()) for seeds in self.seed_scores.values())

    @property
    def success(self) -> float | None:
        """Return the rate of success from 0 to 1, or None if it is not known."""
        if self.first.episodes is None:
            return self.mean / 100 if self.first.metric == "success_percent" else None
        return self.mean_of("successes")

    def mean_of(self, measure: Literal["successes", "distances", "collisions"]) -> float | None:
        """Return a measure's mean, weighted as the score is, or None if an episode lacks it."""
        if self.first.episodes is None:
            return None
        rate = fmean(
            fmean(
                fmean(getattr(c.episodes, measure).mean() for c in variants if c.episodes)
                for variants in seeds.values()
            )
            for seeds in self.by_task_and_seed.values()
        )
        return None if np.isnan(rate) else rate

    @property
    def varies_over(self) -> Literal["training seeds", "episodes"]:
        """Return what the interval is over: episodes, if each task has only one checkpoint."""
        one_checkpoint = self.first.episodes is not None and self.seed_counts[1] == 1
        return "episodes" if one_checkpoint else "training seeds"

    @cached_property
    def sample(self) -> Sample:
        return self._episode_sample() if self.varies_over == OVER_EPISODES else self._seed_sample()

    @cached_property
    def interval(self) -> Interval | None:
        if self._counts_successes and self.varies_over == OVER_EPISODES:
            return statistics.success_interval(self.sample)
        interval = statistics.mean_interval(self.sample, self.interval_method)
        return self._feasible(self.mean, interval)

    @property
    def interval_over(self) -> str | None:
        return self.varies_over if self.interval else None

    @cached_property
    def iqm(self) -> float | None:
        """Return the interquartile mean, or None if a task has only one training seed."""
        return statistics.interquartile_mean(self.sample) if self.seed_counts[0] > 1 else None

    @cached_property
    def iqm_interval(self) -> Interval | None:
        if self.iqm is None:
            return None
        interval = statistics.interquartile_mean_interval(self.sample, self.interval_method)
        return self._feasible(self.iqm, interval)

    @property
    def possible(self) -> Interval:
        """Return the least and the most that the score could be."""
        tasks = (cell.task for cell in self.cells)
        low, high = ranges.possible(self.first.suite, tasks, self.first.metric)
        if self.first.raised_to_zero:
            low = 0.0
        return low, high

    @property
    def _counts_successes(self) -> bool:
        """Tell whether the score is a rate over known episodes, and binomial intervals apply."""
        counted = self.first.metric == "success_percent" and self.episode_count > 0
        return counted and self.interval_method == "t"

    def _feasible(self, estimate: float, interval: Interval | None) -> Interval | None:
        """Clip an interval to the possible scores.

        For a rate of success, it is first widened to cover the binomial interval over all episodes.
        """
        if interval and self._counts_successes:  # even if all seeds agree, a rate is uncertain
            low, high = statistics.percent_interval(estimate, self.episode_count)
            interval = min(interval[0], low), max(interval[1], high)
        return statistics.within(interval, self.possible, self.sample)

    def _seed_sample(self) -> Sample:
        """Return strata whose values have the shape (training seeds, tasks)."""

        # Tasks that were scored with the same checkpoints vary together, so they share a stratum.
        def checkpoints(task: str) -> Hashable:
            seeds = self.by_task_and_seed[task]
            return tuple(cells[0].checkpoint or task for cells in seeds.values())

        return [
            Stratum(
                np.array([list(self.seed_scores[task].values()) for task in tasks]).T,
                np.full(len(tasks), 1 / len(self.tasks)),
            )
            for tasks in grouped(self.tasks, checkpoints).values()
        ]

    def _episode_sample(self) -> Sample:
        """Return strata whose values have the shape (episodes, pairs of task and variant)."""
        # Episode k has the same seed in every variant and task, so they share a row.
        columns = [
            (cell.episodes, 1 / (len(self.tasks) * len(variants)))
            for seeds in self.by_task_and_seed.values()
            for variants in seeds.values()
            for cell in variants
            if cell.episodes
        ]
        return [
            Stratum(
                values=np.array([episodes.scores for episodes, _ in alike]).T,
                weights=np.array([weight for _, weight in alike]),
            )
            for alike in grouped(columns, lambda column: column[0].indices.tobytes()).values()
        ]


@dataclass(frozen=True)
class LevelScores:
    """This holds one method's scores at one level: on each task, and on the tasks together."""

    tasks: list[Score]
    overall: Score  # with one task, that task's score


def level_scores(
    evidence: Evidence, interval_method: IntervalMethod = "t"
) -> tuple[list[LevelScores], list[str]]:
    """Return the scores in the order of a table, and notes on what was kept apart."""
    cells, notes = one_checkpoint_a_seed(evidence.cells)

    def test(cell: Cell) -> tuple:
        # A guessed or unknown task forms a group of its own, and so enters no aggregate.
        alone = cell.task if cell.marks & {GUESSED_TASK, UNKNOWN_TASK} else ""
        return (
            cell.suite,
            level_order(cell.level),
            cell.setup,
            cell.metric,
            method_order(cell.method),
            cell.kind,
            alone,
        )

    levels = []
    for _, group in sorted(grouped(cells, test).items()):
        protocols = grouped(group, lambda cell: (cell.task, cell.protocol_id))
        tasks = [Score(tuple(cells), interval_method) for _, cells in sorted(protocols.items())]
        overall = Score(tuple(group), interval_method)
        # `tasks` has a score for each task and protocol id, so this says that no task has two ids.
        if len(overall.tasks) == len(tasks):
            standard = overall.first.suite_tasks
            if len(standard) > 1 and set(standard) < set(overall.tasks):
                # Further tasks have their rows, and stay out of the suite's score.
                overall = Score(tuple(c for c in group if c.task in standard), interval_method)
            levels.append(LevelScores(tasks, overall if len(tasks) > 1 else tasks[0]))
        else:
            levels += [LevelScores([task], task) for task in tasks]
            notes.append(
                f"{overall.first.method} at {overall.first.level} has a task under two protocol "
                "ids, so its tasks are not aggregated."
            )
    return levels, notes


def method_order(method: str) -> tuple[int, str]:
    """Return a key that sorts the paper's algorithms first, in its order, and then by name."""
    return _PAPER_PLACES.get(fold(method), len(_PAPER_PLACES)), method


def one_checkpoint_a_seed(cells: Sequence[Cell]) -> tuple[list[Cell], list[str]]:
    """Return cells in which a method's seeds are independent runs, and notes on what was changed.

    Steps of one training run are not seeds, nor are copies of a file, or unlike networks. Copies
    are dropped, and the others get names of their own.
    """
    cells, training_notes = _separate_unlike_training(cells)
    kept, seed_notes = _separate_shared_seeds(cells)
    return kept, training_notes + seed_notes


def _separate_unlike_training(cells: Sequence[Cell]) -> tuple[list[Cell], list[str]]:
    """Rename a method's checkpoints where their networks or their training levels differ."""
    kept: list[Cell] = []
    notes = []
    for alike in grouped(cells, lambda cell: (cell.method, cell.suite, cell.task)).values():
        if len({cell.network for cell in alike} - {""}) > 1:
            notes.append(
                f"Checkpoints of {alike[0].method} on {alike[0].task} are different networks, so "
                "each network has its own row. Give each a name in a manifest."
            )
            alike = [replace(c, method=f"{c.method} [network {c.network[:6]}]") for c in alike]
        if len({cell.trained_on for cell in alike} - {""}) > 1:
            notes.append(
                f"Checkpoints of {alike[0].method} on {alike[0].task} were trained on different "
                "levels, so each level has its own row."
            )
            alike = [replace(c, method=f"{c.method} [on {c.trained_on or '?'}]") for c in alike]
        kept += alike
    return kept, notes


def _separate_shared_seeds(cells: Sequence[Cell]) -> tuple[list[Cell], list[str]]:
    """Drop copies of a checkpoint, and rename checkpoints that share a seed or have none."""

    def test(cell: Cell) -> tuple[str, ...]:
        return cell.method, cell.setup.source, cell.suite, cell.task, cell.level, cell.protocol_id

    kept: list[Cell] = []
    notes = []
    for group in grouped(cells, test).values():
        method = group[0].method
        seed_of: dict[str, str] = {}  # the one seed under which each checkpoint is kept
        for cell in sorted(group, key=lambda cell: (INCOMPLETE in cell.marks, cell.seed)):
            seed_of.setdefault(cell.checkpoint, cell.seed)
        distinct = [c for c in group if not c.checkpoint or seed_of[c.checkpoint] == c.seed]
        if len(distinct) < len(group):
            notes.append(f"{method} has one checkpoint under several seeds; it counts once.")
        seeds = {cell.seed for cell in distinct}
        agents = {(cell.seed, cell.checkpoint) for cell in distinct}
        if len(agents) > len(seeds) or ("" in seeds and len(seeds) > 1):
            distinct = [replace(cell, method=f"{method}@{cell.checkpoint}") for cell in distinct]
            notes.append(
                f"Checkpoints of {method} share a training seed or have none, so each has its own "
                "row. To pool independent runs, give each a train_seed in a manifest."
            )
        kept += distinct
    return kept, notes
