"""These are the scores that are possible in each suite."""

import math

from vigen.results.sources.cells import Metric

Range = tuple[float, float]
PERCENT: Range = (0.0, 100.0)
# A control step earns at most 1 in these suites, and in the first two at least 0.
_RETURNS: dict[str, Range] = {
    "dmc": (0.0, 1000.0),
    "robosuite": (0.0, 500.0),
    "locomotion": (-math.inf, 1000.0),
    "adroit": (-math.inf, 200.0),
}


def possible(suite: str, metric: Metric = "return") -> Range:
    """The least and the most that an episode of one of our tasks can score."""
    return PERCENT if metric == "success_percent" else _RETURNS.get(suite, (-math.inf, math.inf))
