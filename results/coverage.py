"""How often each 95% interval holds the true value: `python -m vigen.results.coverage`."""

import argparse
from collections.abc import Callable

import numpy as np

from vigen.results.render.table import Table
from vigen.results.scores import statistics
from vigen.results.scores.statistics import IntervalMethod

# A population is a made-up distribution of scores. Given a number of training seeds, it draws one
# study: an array of (tasks, seeds).
_Population = Callable[[np.random.Generator, int], np.ndarray]


def _normal(means: list[float], spreads: list[float]) -> _Population:
    return lambda random, seeds: random.normal(means, spreads, (seeds, len(means))).T


def _skewed(tasks: int) -> _Population:
    return lambda random, seeds: random.lognormal(4, 0.5, (tasks, seeds))


def _some_seeds_fail(tasks: int) -> _Population:
    def draw(random: np.random.Generator, seeds: int) -> np.ndarray:
        learned = random.random((tasks, seeds)) > 0.2
        return random.normal(np.where(learned, 300, 30), np.where(learned, 50, 10))

    return draw


def _seeds_succeed_or_fail(random: np.random.Generator, seeds: int) -> np.ndarray:
    """Draw one task on which a fifth of seeds fail, and the others score almost alike.

    Half of all studies of three seeds see no failure, and nothing then shows that one can.
    """
    return random.normal(np.where(random.random((1, seeds)) > 0.2, 850, 75), 15)


POPULATIONS = {
    "normal, 1 task": _normal([100], [20]),
    "normal, 3 like tasks": _normal([100, 100, 100], [20, 20, 20]),
    "normal, 3 unlike tasks": _normal([5, 20, 250], [2, 8, 40]),
    "skewed, 1 task": _skewed(1),
    "skewed, 3 tasks": _skewed(3),
    "a fifth of seeds fail, 1 task": _some_seeds_fail(1),
    "a fifth fail and the others agree, 1 task": _seeds_succeed_or_fail,
    "a fifth of seeds fail, 3 tasks": _some_seeds_fail(3),
}
STATISTICS = {
    "mean": (statistics.mean, statistics.mean_interval),
    "IQM": (statistics.interquartile_mean, statistics.interquartile_mean_interval),
}
SEED_COUNTS = (3, 5, 10)
_SEEDS_OF_TRUTH = 100_000  # the statistic of so many seeds stands for the true value


def coverage(
    population: str, statistic: str, method: IntervalMethod, seeds: int, trials: int
) -> float:
    """Return the share of simulated studies whose interval holds the population's value."""
    random = np.random.default_rng(0)
    draw = POPULATIONS[population]
    estimate, interval = STATISTICS[statistic]
    truth = estimate(statistics.independent_tasks(list(draw(random, _SEEDS_OF_TRUTH))))
    studies = (statistics.independent_tasks(list(draw(random, seeds))) for _ in range(trials))
    intervals = (interval(study, method) for study in studies)
    return sum(ends is not None and ends[0] <= truth <= ends[1] for ends in intervals) / trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--trials", type=int, default=1000, help="studies a cell (default 1000)")
    trials = max(1, parser.parse_args().trials)
    methods: tuple[IntervalMethod, ...] = ("t", "percentile")
    cases = [(method, seeds) for method in methods for seeds in SEED_COUNTS]
    rows = [
        [statistic, population]
        + [f"{coverage(population, statistic, *case, trials):.1%}" for case in cases]
        for statistic in STATISTICS
        for population in POPULATIONS
    ]
    headings = [f"{method}, {seeds} seeds" for method, seeds in cases]
    print(Table(["statistic", "population", *headings], rows).to_markdown())


if __name__ == "__main__":
    main()
