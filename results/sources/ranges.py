"""These are the scores that are possible in each suite."""

import math
from collections.abc import Iterable

from vigen.results.sources.cells import Metric

Range = tuple[float, float]
PERCENT: Range = (0.0, 100.0)
ANY: Range = (-math.inf, math.inf)
# A control step earns at most 1 in these suites, and in the first two at least 0.
_RETURNS: dict[str, Range] = {
    "dmc": (0.0, 1000.0),
    "robosuite": (0.0, 500.0),
    "locomotion": (-math.inf, 1000.0),
    "adroit": (-math.inf, 200.0),
}
_WITHOUT_BOUNDS = {("robosuite", "wipe")}  # its penalty grows with the force on the table


def possible(suite: str, tasks: Iterable[str], metric: Metric = "return") -> Range:
    """Return the least and the most that an episode of any of these tasks can score."""
    if metric == "success_percent":
        return PERCENT
    if any((suite, task) in _WITHOUT_BOUNDS for task in tasks):
        return ANY
    return _RETURNS.get(suite, ANY)
