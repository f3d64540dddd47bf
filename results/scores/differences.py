"""The difference between two scores is tested here, for the ranking and the comparison alike.

A `Score` is one method's mean at one level (`pooling.py`). It varies over training seeds, or over
episodes if it has only one checkpoint for each task.
"""

from dataclasses import dataclass
from statistics import fmean
from typing import Literal

import numpy as np

from vigen.results.scores import statistics
from vigen.results.scores.pooling import OVER_EPISODES, Score
from vigen.results.scores.statistics import Interval, Sample, Stratum

Verdict = Literal["a", "b", "tie", "unknown"]  # "a" and "b" name the better side
PAIRED_EPISODES = "paired episodes"
SEEDS_AND_EPISODES = "seeds and episodes"


@dataclass(frozen=True)
class Difference:
    """This is what can be said of a - b. Too few seeds leave all but the verdict empty."""

    verdict: Verdict
    interval: Interval | None = None
    interval_over: str | None = None  # what the interval is over, such as "training seeds"
    probability_of_improvement: float | None = None  # the chance that a beats b


def difference_of(a: Score, b: Score) -> Difference:
    """Test a - b with Welch's 95% interval. The scores are tied if that includes 0."""
    paired = _paired_episodes(a, b)
    sample = paired or statistics.independent_difference(a.sample, b.sample)
    interval = statistics.welch_interval(sample)
    if interval is None:
        return Difference(_verdict_without_interval(a, b))
    low, high = _cut_to_what_is_possible(interval, a, b)
    over = a.varies_over if a.varies_over == b.varies_over else SEEDS_AND_EPISODES
    verdict: Verdict = "tie"
    if low > 0:
        verdict = "a"
    elif high < 0:
        verdict = "b"
    return Difference(
        verdict=verdict,
        interval=(low, high),
        interval_over=PAIRED_EPISODES if paired else over,
        probability_of_improvement=_probability_of_improvement(a, b, paired),
    )


def have_same_protocol(a: Score, b: Score) -> bool:
    return (a.protocol_id, a.variants) == (b.protocol_id, b.variants)


def _verdict_without_interval(a: Score, b: Score) -> Verdict:
    """Return "tie" if the means are within the larger standard deviation, or else "unknown".

    This serves scores cited from a paper, which have a deviation but no values for single seeds.
    """
    if a.deviation is None or b.deviation is None:
        return "unknown"
    return "tie" if abs(a.mean - b.mean) <= max(a.deviation, b.deviation) else "unknown"


def _cut_to_what_is_possible(interval: Interval, a: Score, b: Score) -> Interval:
    """Clip the interval of a - b to the largest difference that the range of scores allows.

    An interval of no width between two rates of success is first replaced by Newcombe's.
    """
    if not (a.interval and b.interval):
        return interval
    low, high = interval
    if a.first.metric == "success_percent" and high - low < 1e-9:
        # Episodes that all agree do not make two rates of success certain.
        low, high = statistics.difference_interval(a.mean, a.interval, b.mean, b.interval)
    least, most = a.possible
    span = most - least
    if abs(a.mean - b.mean) <= span:
        return max(low, -span), min(high, span)
    return low, high


def _paired_episodes(a: Score, b: Score) -> Sample | None:
    """Return each episode's difference, if two lone checkpoints played the same episodes.

    Under one protocol, episode k starts alike for both agents.
    """

    def episodes(score: Score) -> list[tuple[str, str, bytes]]:
        cells = score.cells
        return sorted(
            (c.task, c.variant, c.episodes.indices.tobytes()) for c in cells if c.episodes
        )

    lone_checkpoints = a.varies_over == b.varies_over == OVER_EPISODES
    if not (lone_checkpoints and have_same_protocol(a, b) and episodes(a) == episodes(b)):
        return None
    strata = zip(a.sample, b.sample, strict=True)
    return [Stratum(x.values - y.values, x.weights) for x, y in strata]


def _probability_of_improvement(a: Score, b: Score, paired: Sample | None) -> float | None:
    """Return the chance that a beats b: in an episode if they are paired, or else by seed."""
    if paired:
        return statistics.mean([Stratum((np.sign(s.values) + 1) / 2, s.weights) for s in paired])
    if a.varies_over == b.varies_over == OVER_EPISODES:
        return None
    return fmean(
        statistics.probability_of_improvement(
            *(np.array(list(score.seed_scores[task].values())) for score in (a, b))
        )
        for task in a.tasks
    )
