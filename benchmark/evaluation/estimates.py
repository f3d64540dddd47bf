"""Means and paired differences of one agent's episodes, in its suite's metric.

The diagnosis and the checks of an agent's input use these. The intervals are over episodes, not
training seeds. A run's time is estimated in `estimate.py`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from vigen.benchmark.evaluation.rollout import EpisodeResult
from vigen.results.render.text import interval_text, number_text
from vigen.results.scores import statistics
from vigen.results.sources import paper, ranges
from vigen.tasks.spec import TaskSpec


@dataclass(frozen=True)
class Estimate:
    """A mean over episodes, with its confidence interval if there are enough of them."""

    mean: float
    interval: statistics.Interval | None  # 95%, over episodes
    episodes: int

    @property
    def is_positive(self) -> bool:
        """Tell whether the whole interval is above zero."""
        return self.interval is not None and self.interval[0] > 0

    @property
    def ends(self) -> statistics.Interval:
        """Return the interval, or the mean twice if there is none."""
        return self.interval or (self.mean, self.mean)

    def __neg__(self) -> "Estimate":
        interval = (-self.interval[1], -self.interval[0]) if self.interval else None
        return Estimate(-self.mean, interval, self.episodes)

    def __str__(self) -> str:
        interval = f" {interval_text(self.interval)}" if self.interval else ""
        return number_text(self.mean) + interval


def estimate(values: Sequence[float] | np.ndarray) -> Estimate:
    """Return the mean of one value for each episode, with its interval."""
    sample = statistics.independent_tasks([values])
    return Estimate(statistics.mean(sample), statistics.mean_interval(sample), len(values))


def estimate_score(task: TaskSpec, scores: Sequence[float] | np.ndarray) -> Estimate:
    """Return the mean score, with the interval that every other table would give it."""
    found = estimate(scores)
    sample = statistics.independent_tasks([scores])
    if task.metric == "success_percent":
        return replace(found, interval=statistics.success_interval(sample))
    possible = ranges.possible(task.suite, [task.name])
    return replace(found, interval=statistics.within(found.interval, possible, sample))


def estimate_difference(task: TaskSpec, differences: Sequence[float] | np.ndarray) -> Estimate:
    """Return the mean of paired differences of scores, with an interval of possible values."""
    found = estimate(differences)
    interval = found.interval
    low, high = ranges.possible(task.suite, [task.name], task.metric)
    if task.metric == "success_percent" and interval and interval[0] == interval[1]:
        # All differences are equal, so the interval has no width. Widen it by the upper bound,
        # in percent, on the rate of an outcome that none of these episodes showed.
        doubt = statistics.percent_interval(0, found.episodes)[1]
        interval = found.mean - doubt, found.mean + doubt
    sample = statistics.independent_tasks([differences])
    return replace(found, interval=statistics.within(interval, (low - high, high - low), sample))


def scores_of(task: TaskSpec, returns: Any, successes: Any) -> Any:
    """Return the scores in the task's metric, of one episode or of an array of them.

    A score is the return, or else 100 for a success and 0 for a failure.
    """
    return returns if task.metric == "return" else 100.0 * successes


def score_of(task: TaskSpec, outcome: EpisodeResult) -> float:
    return scores_of(task, outcome.total_reward, outcome.success)


def by_episode(rows: pd.DataFrame) -> np.ndarray:
    """Return each episode number's score, averaged over its variants, such as robot arms."""
    return rows.groupby("episode")["score"].mean().to_numpy()


def good_score(task: TaskSpec) -> float:
    """Return the best published score on the task, or else that of a reward of 1 at each step."""
    published = [c.score for c in paper.cells() if (c.suite, c.task) == (task.suite, task.name)]
    return max(published, default=scores_of(task, task.horizon, 1))
