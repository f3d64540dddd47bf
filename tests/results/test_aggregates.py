"""Normalised scores and their aggregates match values that were worked out separately."""

from pathlib import Path

import pytest
from scipy import stats

pytestmark = pytest.mark.usefixtures("with_floors")
FLOORS = {"door": 3, "lift": 30, "two-arm-peg-in-hole": 240}


@pytest.fixture
def figure(make_run, cli, read_csv):
    """Return a function that draws a figure of the methods A and B, and gives its CSV's rows."""

    def earning(*shares):
        return lambda e: FLOORS[e.task] + shares[e.seed - 1] * (500 - FLOORS[e.task])

    def rows(name, *flags):
        shares = {"A": (0.21, 0.51, 0.91), "B": (0.11, 0.31, 0.41)}
        runs = [make_run(name, score=earning(*own)) for name, own in shares.items()]
        cli("figure", name, "--runs", *runs, *flags)
        return [list(row.values()) for row in read_csv(f"figures/figure-{name}.csv")]

    return rows


def test_intervals_are_of_normalised_scores(figure):
    values = {
        (name, statistic): float(value) for name, _, statistic, value, *_ in figure("intervals")
    }
    assert values["A", "mean"] == pytest.approx(1.63 / 3)
    assert values["B", "IQM"] == pytest.approx(stats.trim_mean([0.11, 0.31, 0.41] * 3, 0.25))


def test_a_profile_is_the_share_of_runs_above_each_score(figure):
    rows = figure("profiles", "--style", "paper")
    shares = {threshold: float(value) for name, _, threshold, value, *_ in rows if name == "A"}
    assert [shares[t] for t in ("0", "0.3", "0.6", "1")] == pytest.approx([1, 2 / 3, 1 / 3, 0])
    assert all(0 <= float(low) <= float(high) <= 1 for *_, low, high in rows)
    assert "0 at a task's floor" in Path("figures/figure-profiles.tex").read_text()


def test_the_probability_of_improvement_is_that_of_the_first_method(figure):
    [(other, _, _, chance, low, high)] = figure("improvement")
    assert other == "B"
    assert float(chance) == pytest.approx(7 / 9)
    assert float(low) < float(chance) and float(high) <= 1
    assert float(figure("improvement", "--methods", "B", "A")[0][3]) == pytest.approx(2 / 9)


def test_what_cannot_be_normalised_is_refused(make_run, cli):
    carla = "figure", "intervals", "--runs", "published", "--suite", "carla"
    assert "no maximum" in cli(*carla, status=2)
    other_physics = make_run(parts_changed={"action_repeat": 4})
    assert "has no floor" in cli("figure", "intervals", "--runs", other_physics, status=2)
    apart = make_run("A", tasks=["door"]), make_run("B", tasks=["lift"])
    assert "every method" in cli("figure", "profiles", "--runs", *apart, status=2)
