"""The statistics agree with SciPy's, and the intervals cover as often as they claim."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from vigen.results.coverage import SEED_COUNTS, coverage
from vigen.results.scores import statistics

shapes = st.tuples(st.integers(1, 4), st.integers(2, 10))
tasks_by_seeds = arrays(float, shapes, elements=st.floats(-1000, 1000))


@given(tasks_by_seeds)
def test_estimates_equal_scipys(scores):
    sample = statistics.independent_tasks(scores)
    assert statistics.mean(sample) == pytest.approx(scores.mean(), abs=1e-9)
    iqm = stats.trim_mean(scores, 0.25, axis=None)
    assert statistics.interquartile_mean(sample) == pytest.approx(iqm, abs=1e-9)
    low, high = statistics.interquartile_mean_interval(sample)
    assert low - 1e-9 <= iqm <= high + 1e-9


def test_one_task_has_students_interval():
    scores = [3, 9, 4, 12, 7]
    expected = stats.ttest_1samp(scores, 0).confidence_interval()
    assert statistics.mean_interval(statistics.independent_tasks([scores])) == pytest.approx(
        expected
    )


def test_the_spread_between_tasks_is_not_uncertainty():
    near = statistics.mean_interval(statistics.independent_tasks([[1, 2, 3], [1, 2, 3]]))
    far = statistics.mean_interval(statistics.independent_tasks([[1, 2, 3], [401, 402, 403]]))
    assert np.diff(near) == pytest.approx(np.diff(far))


def test_a_task_with_more_seeds_weighs_no_more():
    sample = statistics.independent_tasks([[0, 0], [10] * 6])
    assert statistics.mean(sample) == statistics.interquartile_mean(sample) == pytest.approx(5)


def test_the_percentile_interval_is_scipys_stratified_bootstrap():
    scores = np.random.default_rng(1).normal([[0], [300]], [[10], [20]], (2, 10))
    ours = statistics.mean_interval(statistics.independent_tasks(scores), "percentile")
    theirs = stats.bootstrap(
        scores, lambda a, b, axis: (a.mean(axis) + b.mean(axis)) / 2, method="percentile", rng=0
    )
    assert ours == pytest.approx(theirs.confidence_interval, abs=0.6)


def test_probability_of_improvement_is_mann_whitneys():
    a, b = np.array([1, 2, 2, 5]), np.array([2, 3, 0])
    expected = stats.mannwhitneyu(a, b).statistic / 12
    assert statistics.probability_of_improvement(a, b) == pytest.approx(expected)


@pytest.mark.parametrize("seeds", SEED_COUNTS)
@pytest.mark.parametrize(
    "population", ["normal, 1 task", "normal, 3 unlike tasks", "skewed, 3 tasks"]
)
def test_the_means_interval_holds(population, seeds):
    assert coverage(population, "mean", "t", seeds, trials=1000) > 0.93


@pytest.mark.parametrize("seeds", SEED_COUNTS)
def test_the_iqms_interval_holds_on_tasks_of_unlike_scale(seeds):
    assert coverage("normal, 3 unlike tasks", "IQM", "t", seeds, trials=200) > 0.9


def test_the_plain_bootstrap_falls_short_at_three_seeds():
    assert coverage("normal, 1 task", "mean", "percentile", 3, trials=300) < 0.85
