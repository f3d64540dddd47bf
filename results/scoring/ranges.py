"""The scores that are possible, and intervals that keep to them."""

import math

from vigen.results import statistics
from vigen.results.scoring.cells import Metric
from vigen.results.statistics import Interval, Sample

PERCENT: Interval = (0.0, 100.0)
# A control step earns at most 1 in these suites, and in the first two at least 0.
_RETURNS: dict[str, Interval] = {
    "dmc": (0.0, 1000.0),
    "robosuite": (0.0, 500.0),
    "locomotion": (-math.inf, 1000.0),
    "adroit": (-math.inf, 200.0),
}


def possible(suite: str, metric: Metric = "return") -> Interval:
    """The least and the most that an episode of one of our tasks can score."""
    return PERCENT if metric == "success_percent" else _RETURNS.get(suite, (-math.inf, math.inf))


def within(interval: Interval | None, ends: Interval, sample: Sample) -> Interval | None:
    """Cut an interval to `ends`, unless the scores themselves pass one, as another task's may."""
    if interval is None:
        return None
    low, high = interval
    least, most = statistics.extremes(sample)
    return (
        max(low, ends[0]) if least >= ends[0] else low,
        min(high, ends[1]) if most <= ends[1] else high,
    )
