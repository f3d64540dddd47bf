"""Scale scores between a task's floor and maximum, and aggregate them (Agarwal et al., 2021).

The floor is the better score of zero and random actions. A test is one task at one level. `Sample`
and `Stratum` are defined in `statistics.py`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from vigen.errors import InputError
from vigen.results.grouping import grouped
from vigen.results.scores import statistics
from vigen.results.scores.floors import Floors
from vigen.results.scores.pooling import Score, method_order, one_checkpoint_a_seed
from vigen.results.scores.statistics import Interval, Sample, Stratum
from vigen.results.sources import paper
from vigen.results.sources.cells import FLOOR, GUESSED_TASK, UNKNOWN_TASK, Cell, Evidence

Estimate = tuple[float, Interval | None]  # a value and its 95% interval


@dataclass(frozen=True)
class Normalised:
    """This holds one method's scores, where 0 is the floor and 1 the most that is possible."""

    label: str
    source: str  # "measured", "published" or "supplied"
    sample: Sample  # one stratum for each task, with values of shape (seeds, levels)

    @property
    def mean(self) -> Estimate:
        return statistics.mean(self.sample), _at_most_one(statistics.mean_interval(self.sample))

    @property
    def iqm(self) -> Estimate:
        interval = statistics.interquartile_mean_interval(self.sample)
        return statistics.interquartile_mean(self.sample), _at_most_one(interval)

    def share_above(self, threshold: float) -> Estimate:
        """Return the share of runs above `threshold`: a point of the performance profile."""
        above = [Stratum((s.values > threshold).astype(float), s.weights) for s in self.sample]
        return statistics.mean(above), _as_share(statistics.mean_interval(above))

    def improvement_over(self, other: "Normalised") -> Estimate:
        """Return the chance that one of its seeds beats one of `other`'s, on a random test."""
        # For each task, (our seeds, their seeds): a win counts 1 and a tie 0.5, summed over the
        # levels with weights that add up to 1 over all tasks.
        wins = [
            (np.sign(ours.values[:, None] - theirs.values[None]) + 1) / 2 @ ours.weights
            for ours, theirs in zip(self.sample, other.sample, strict=True)
        ]
        # DeLong's variance: each seed of either side is judged against all of the other.
        sides = [
            Stratum(task.mean(axis=axis)[:, None], np.ones(1)) for axis in (1, 0) for task in wins
        ]
        chance = sum(task.mean() for task in wins)
        # Each side's mean is the chance, so this interval is centred on twice the chance.
        both = statistics.mean_interval(sides)
        if not both:
            return chance, None
        # Few seeds can all agree by chance, so it is never narrower than for their pairs alone.
        pairs = statistics.percent_interval(100 * chance, sum(task.size for task in wins))
        low = min(both[0] - chance, pairs[0] / 100)
        high = max(both[1] - chance, pairs[1] / 100)
        return chance, _as_share((low, high))


def normalise(
    evidence: Evidence, floors: Floors, order: Sequence[str] = ()
) -> tuple[list[Normalised], list[str]]:
    """Return each method's scores on the tasks and levels that all share, and notes on them.

    `evidence` holds one suite. The methods named in `order` come first, in that order.
    """
    metric = paper.metric(evidence.cells[0].suite, evidence.cells[0].metric)
    usable = [
        cell
        for cell in evidence.cells
        if cell.kind != FLOOR
        and cell.setup.source != "cited"
        and cell.metric == metric
        and not cell.marks & {GUESSED_TASK, UNKNOWN_TASK}
    ]
    if any(cell.raised_to_zero for cell in usable):
        usable = list(map(paper.as_published, usable))
    cells, grouping_notes = one_checkpoint_a_seed(usable)
    methods = grouped(
        sorted(cells, key=partial(_place, order)), lambda c: (Score((c,)).label, c.setup.source)
    )
    tests = [{(cell.task, cell.level) for cell in own} for own in methods.values()]
    shared = sorted(set.intersection(*tests)) if tests else []
    if not shared:
        raise InputError(
            "No task and level has a score for each seed of every method. Choose with --methods."
        )
    tasks = ", ".join(dict.fromkeys(task for task, _ in shared))
    levels = ", ".join(dict.fromkeys(level for _, level in shared))
    notes = [f"On {tasks}, at {levels}. Scores run from 0 at a task's floor to 1 at its maximum."]
    if any(cell.setup.source == "cited" for cell in evidence.cells):
        notes.append("Cited scores have no seeds, and are left out.")
    notes += Evidence(cells, evidence.notes).all_notes
    notes += grouping_notes
    marks = {(cell.method, mark) for cell in cells for mark in cell.marks}
    notes += [f"{method}: {mark}." for method, mark in sorted(marks)]
    found = [
        Normalised(label, source, _sample(own, shared, floors))
        for (label, source), own in methods.items()
    ]
    return found, notes


def _place(order: Sequence[str], cell: Cell) -> tuple:
    chosen = order.index(cell.method) if cell.method in order else len(order)
    return chosen, cell.setup.source == "published", method_order(cell.method)


def _sample(cells: Sequence[Cell], tests: Sequence[tuple[str, str]], floors: Floors) -> Sample:
    """Return one method's normalised scores on `tests`, which are pairs of task and level."""
    scores = {test: Score(tuple(c for c in cells if (c.task, c.level) == test)) for test in tests}
    strata = []
    for task, own in grouped(tests, lambda test: test[0]).items():
        columns = [_by_seed(scores[test], floors) for test in own]
        if any(column.keys() != columns[0].keys() for column in columns):
            raise InputError(
                f"{cells[0].method} has other seeds at some levels of {task}. Score the missing "
                "ones, or name one --level."
            )
        values = np.array([list(column.values()) for column in columns]).T
        strata.append(Stratum(values, np.full(len(own), 1 / len(tests))))
    return strata


def _by_seed(score: Score, floors: Floors) -> dict[str, float]:
    """Return each seed's normalised score on one task and level."""
    first = score.first
    floor = floors.highest_under(score)
    _, most = score.possible
    where = f"{first.task} at {first.level}"
    if len({cell.protocol_id for cell in score.cells}) > 1:
        raise InputError(f"{first.method} has {where} under two protocols. Leave one source out.")
    if math.isinf(most):
        raise InputError(f"The scores of {first.suite} have no maximum to be normalised by.")
    if floor is None:
        raise InputError(
            f"{first.method} has no floor on {where}. Score --agent zero random as it was scored, "
            "and add that run."
        )
    return {seed: (v - floor) / (most - floor) for seed, v in score.seed_scores[first.task].items()}


def _at_most_one(interval: Interval | None) -> Interval | None:
    return (interval[0], min(interval[1], 1.0)) if interval else None


def _as_share(interval: Interval | None) -> Interval | None:
    return (max(interval[0], 0.0), min(interval[1], 1.0)) if interval else None
