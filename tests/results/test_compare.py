"""These test the differences, intervals and verdicts of `vigen compare`."""

from pathlib import Path

import pytest
from scipy import stats


@pytest.fixture
def overall(cli_json):
    return lambda *arguments: cli_json("compare", *arguments)["rows"][-1]


def test_published_methods_compare_by_name(overall):
    options = ["--suite", "robosuite", "--level", "cross-embodiment"]
    close, far = overall("pieg", "SGQN", *options), overall("DrQ-v2", "PIE-G", *options)
    assert (close["task"], close["verdict"]) == ("all", "tie")
    assert close["ci_low"] < 0 < close["difference"] < close["ci_high"]
    assert (far["verdict"], far["difference"]) == ("b", pytest.approx(76.5 - 103.0, abs=0.1))


def test_a_method_ties_with_itself(make_run, overall):
    run = make_run()
    found = overall(run, run)
    assert (found["difference"], found["probability_of_improvement"]) == (0, 0.5)
    assert found["verdict"] == "tie"


def test_the_interval_over_seeds_is_welchs(make_run, overall):
    a, b = [200, 230, 260], [100, 110, 205]
    runs = [
        make_run(name, tasks=["lift"], score=lambda e, values=values: values[e.seed - 1])
        for name, values in {"a": a, "b": b}.items()
    ]
    found, welch = overall(*runs), stats.ttest_ind(a, b, equal_var=False)
    assert [found["ci_low"], found["ci_high"]] == pytest.approx(welch.confidence_interval(), 1e-4)
    assert found["probability_of_improvement"] == pytest.approx(8 / 9)


def test_two_checkpoints_are_paired_by_episode(make_run, overall):
    a, b = [12, 103, 302, 53], [10, 100, 300, 50]
    runs = [
        make_run(name, tasks=["lift"], seeds=[1], score=lambda e, values=values: values[e.episode])
        for name, values in {"a": a, "b": b}.items()
    ]
    found = overall(*runs)
    assert (found["ci_over"], found["verdict"]) == ("paired episodes", "a")
    expected = stats.ttest_rel(a, b).confidence_interval()
    assert (found["ci_low"], found["ci_high"]) == pytest.approx(expected)


def test_only_shared_tasks_are_aggregated(make_run, overall):
    big_door = make_run("a", score=lambda e: 400 if e.task == "door" else 100 + e.seed)
    found = overall(big_door, make_run("b", tasks=["lift", "two-arm-peg-in-hole"]))
    assert (found["task"], found["a"], found["marks"]) == ("all", 102, ["partial"])


def test_protocols_are_crossed_only_on_request(make_run, cli, overall):
    run = make_run()
    assert "different protocols" in cli("compare", run, "SVEA", status=2)
    assert overall(run, "SVEA", "--across-protocols")["marks"] == ["other protocol"]
    assert "published to --runs" in cli("compare", run, "pieg", "--runs", run, status=2)
    assert overall(run, "pieg", "--runs", run, "published", "--across-protocols")["marks"]


def test_one_seed_in_a_table_gives_no_verdict(cli):
    Path("t.csv").write_text("algorithm,suite,task,level,seed,value\na,s,t,l,1,9\nb,s,t,l,1,1\n")
    assert "too few seeds" in cli("compare", "a", "b", "--runs", "t.csv")


def test_unclear_sides_are_refused(tmp_path, make_run, cli):
    easy, hard = make_run("a", levels=["easy"]), make_run("b")
    assert "no task and level in common" in cli("compare", easy, hard, status=2)
    assert "several methods" in cli("compare", tmp_path, hard, status=2)
    assert "Did you mean 'SVEA'" in cli("compare", "SVAE", "DrQ", status=2)
