"""Compute means, interquartile means and their 95% intervals, as pure functions of a sample.

A `Sample` is a list of strata. A stratum holds scores that vary together, such as one task's scores
for each training seed. Strata are independent of each other, and the bootstrap resamples each one's
rows separately.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
import scipy  # which loads `special` when it is first used

CONFIDENCE = 0.95
RESAMPLES = 2000
MIN_DRAWS = 2  # the fewest seeds or episodes that have a spread
_BOOTSTRAP_SEED = 0

Interval = tuple[float, float]
# "t" holds its coverage at few seeds. "percentile" is the plain bootstrap of other papers.
IntervalMethod = Literal["t", "percentile"]


@dataclass(frozen=True, eq=False)
class Stratum:
    """A stratum has independent draws (seeds or episodes) in rows.

    Its columns are what each draw was scored on: tasks, levels or variants.
    """

    values: np.ndarray  # (draws, columns)
    weights: np.ndarray  # (columns,); they sum to 1 over a whole sample


Sample = Sequence[Stratum]
# It maps values (resamples, n) and weights (n,) to one number for each resample.
_Statistic = Callable[[np.ndarray, np.ndarray], np.ndarray]


def independent_tasks(scores: Sequence[Sequence[float] | np.ndarray]) -> Sample:
    """Return a sample made of each task's scores, one for each training seed."""
    weight = np.array([1 / len(scores)])
    return [Stratum(np.asarray(task, float).reshape(-1, 1), weight) for task in scores]


def as_interval(low: float | None, high: float | None) -> Interval | None:
    return None if low is None or high is None else (low, high)


def fewest_draws(sample: Sample) -> int:
    return min(len(stratum.values) for stratum in sample)


def mean(sample: Sample) -> float:
    return math.fsum(_contributions(stratum).mean() for stratum in sample)


def interquartile_mean(sample: Sample) -> float:
    return float(_interquartile_mean(_values(sample), _value_weights(sample))[0])


def mean_interval(sample: Sample, method: IntervalMethod = "t") -> Interval | None:
    """Return the 95% interval of the mean, or None if there are too few draws."""
    if fewest_draws(sample) < MIN_DRAWS:
        return None
    if method == "percentile":
        return _percentiles(_bootstrap(sample, np.matmul))
    # For a mean, the bootstrap's standard error has a closed form.
    variance = sum(_contributions(s).var(ddof=1) / len(s.values) for s in sample)
    return _t_interval(mean(sample), math.sqrt(variance), fewest_draws(sample))


def welch_interval(sample: Sample) -> Interval | None:
    """Return Welch's interval of a difference of means.

    The sample's mean is that difference, as from `independent_difference`. The degrees of freedom
    are Welch's, since those of the smaller side alone would let two seeds tie with anything.
    """
    if fewest_draws(sample) < MIN_DRAWS:
        return None
    draws = np.array([len(stratum.values) for stratum in sample])
    variances = np.array([_contributions(stratum).var(ddof=1) for stratum in sample]) / draws
    if not variances.any():
        return mean(sample), mean(sample)
    freedom = 1 / ((variances / variances.sum()) ** 2 / (draws - 1)).sum()
    return _t_interval(mean(sample), math.sqrt(variances.sum()), freedom + 1)


def interquartile_mean_interval(sample: Sample, method: IntervalMethod = "t") -> Interval | None:
    """Return a bootstrap 95% interval of the IQM, or None if there are too few draws."""
    draws = fewest_draws(sample)
    if draws < MIN_DRAWS:
        return None
    resampled = _bootstrap(sample, _interquartile_mean)
    if method == "percentile":
        return _percentiles(resampled)
    # Resampling n values shrinks their variance by (n - 1) / n.
    standard_error = float(resampled.std()) * math.sqrt(draws / (draws - 1))
    # The usual estimate drops whole scores, so less than a quarter, which biases it when tasks
    # differ in scale. The interval reaches over to the exact quarter's estimate.
    exact = float(_trimmed_mean(_values(sample), _value_weights(sample), 0.25)[0])
    centres = interquartile_mean(sample), exact
    ends = [end for centre in centres for end in _t_interval(centre, standard_error, draws)]
    return min(ends), max(ends)


def percent_interval(percent: float, trials: float) -> Interval:
    """Return the Clopper-Pearson interval of a rate of success. It holds at 0 and 100 too."""
    tail = (1 - CONFIDENCE) / 2
    successes = trials * min(max(percent / 100, 0), 1)
    failures = trials - successes
    low = scipy.special.betaincinv(successes, failures + 1, tail) if successes > 1e-9 else 0
    high = scipy.special.betaincinv(successes + 1, failures, 1 - tail) if failures > 1e-9 else 1
    return 100 * float(low), 100 * float(high)


def success_interval(sample: Sample) -> Interval | None:
    """Return the Korn-Graubard interval of scores that are 0 or 100.

    Scores that vary together count as fewer trials.
    """
    if fewest_draws(sample) < MIN_DRAWS:
        return None
    rate = mean(sample)
    trials = float(_values(sample).size)
    if variance := sum(_contributions(s).var() / len(s.values) for s in sample):
        trials = min(trials, rate * (100 - rate) / variance)
    return percent_interval(rate, trials)


def difference_interval(a: float, around_a: Interval, b: float, around_b: Interval) -> Interval:
    """Return Newcombe's interval of a - b, from the intervals of two independent estimates."""
    below = math.hypot(a - around_a[0], around_b[1] - b)
    above = math.hypot(around_a[1] - a, b - around_b[0])
    return a - b - below, a - b + above


def extremes(sample: Sample) -> Interval:
    return float(_values(sample).min()), float(_values(sample).max())


def within(interval: Interval | None, ends: Interval, sample: Sample) -> Interval | None:
    """Clip an interval to `ends`, the least and the most that a score can be.

    An end that the sample's own values pass is evidently no bound, and is not applied.
    """
    if interval is None:
        return None
    low, high = interval
    least, most = extremes(sample)
    return (
        max(low, ends[0]) if least >= ends[0] else low,
        min(high, ends[1]) if most <= ends[1] else high,
    )


def independent_difference(first: Sample, second: Sample) -> Sample:
    """Return a sample whose mean is that of `first` less that of `second`."""
    return [*first, *(Stratum(-stratum.values, stratum.weights) for stratum in second)]


def probability_of_improvement(first: np.ndarray, second: np.ndarray) -> float:
    """Return the chance that a draw of `first` beats a draw of `second`. A tie counts half."""
    return float(np.sign(first[:, None] - second[None, :]).mean() + 1) / 2


def _contributions(stratum: Stratum) -> np.ndarray:
    """Return each draw's weighted sum, whose mean is the stratum's share of the sample's."""
    return (stratum.values * stratum.weights).sum(axis=1)


def _values(sample: Sample) -> np.ndarray:
    """Return all of the sample's values as a matrix of one row."""
    return np.concatenate([stratum.values.ravel() for stratum in sample])[None]


def _value_weights(sample: Sample) -> np.ndarray:
    """Return a weight for each of `_values`, in the same order."""
    return np.concatenate([np.tile(s.weights, len(s.values)) / len(s.values) for s in sample])


def _interquartile_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return each row's IQM. With equal weights it is `scipy.stats.trim_mean(row, 0.25)`."""
    return _trimmed_mean(values, weights, (len(weights) // 4) / len(weights))


def _trimmed_mean(values: np.ndarray, weights: np.ndarray, trimmed: float) -> np.ndarray:
    """Return each row's weighted mean, without the share `trimmed` of the weight at each end.

    `values` has the shape (rows, n), and `weights`, which sum to 1, the shape (n,).
    """
    if (weights == weights[0]).all():  # the usual case, and much faster
        above = weights.cumsum().clip(trimmed, 1 - trimmed)
        kept = np.diff(above, prepend=trimmed)
        return np.sort(values, axis=1) @ (kept / kept.sum())
    order = values.argsort(axis=1)
    above = weights[order].cumsum(axis=1).clip(trimmed, 1 - trimmed)
    kept = np.diff(above, axis=1, prepend=trimmed)
    return (np.take_along_axis(values, order, axis=1) * kept).sum(axis=1) / kept.sum(axis=1)


def _bootstrap(sample: Sample, statistic: _Statistic) -> np.ndarray:
    """Return the statistic of each resample. The draws of each stratum are resampled apart."""
    picks = _picks(tuple(len(stratum.values) for stratum in sample))
    resampled = [s.values[p].reshape(RESAMPLES, -1) for s, p in zip(sample, picks, strict=True)]
    return statistic(np.hstack(resampled), _value_weights(sample))


@cache
def _picks(sizes: tuple[int, ...]) -> list[np.ndarray]:
    """Return the rows to resample, as an array (RESAMPLES, size) for each stratum's size."""
    # NumPy has frozen this generator's stream, so a stored interval can always be recomputed.
    random = np.random.RandomState(_BOOTSTRAP_SEED)
    return [random.randint(size, size=(RESAMPLES, size), dtype=np.int32) for size in sizes]


def _percentiles(resampled: np.ndarray) -> Interval:
    low, high = np.quantile(resampled, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return float(low), float(high)


def _t_interval(centre: float, standard_error: float, draws: float) -> Interval:
    """Return Student's 95% interval, with `draws - 1` degrees of freedom."""
    # The smallest stratum's number of draws is safe even when one task has all the spread.
    half_width = float(scipy.special.stdtrit(draws - 1, (1 + CONFIDENCE) / 2)) * standard_error
    return centre - half_width, centre + half_width
