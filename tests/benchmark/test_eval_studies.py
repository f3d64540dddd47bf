"""Shards, `--suite all` and `--dry-run`, on real simulators."""

import json
from pathlib import Path

import pytest

import vigen
from vigen.benchmark.cli import main
from vigen.results.records.runs import read_run

CARTPOLE = ["--suite", "dmc", "--task", "cartpole-swingup", "--action-repeat", "500"]
pytestmark = pytest.mark.usefixtures("no_workers")


@pytest.fixture
def cli(capsys):
    def call(*words, status=0):
        actual = main([str(word) for word in words])
        printed = capsys.readouterr()
        assert actual == status, printed.err
        return printed.err if status else printed.out

    return call


@pytest.fixture
def checkpoints(here, own_checkpoint):
    (here / "study").mkdir()
    for seed in (1, 2):
        own_checkpoint(f"study/pole-{seed}.pt", "dmc/cartpole-swingup", seed, 500, 1)
    own_checkpoint("study/dog-1.pt", "locomotion/unitree-stand", 1, 500, 12)
    return "study"


def test_three_merged_shards_have_the_rows_of_one_run(here, own_checkpoint, cli):
    agents = [own_checkpoint("own.pt", "dmc/cartpole-swingup", action_size=1), "random"]
    flags = [*CARTPOLE, "--level", "train", "camera-hard", "--episodes", "7"]
    cli("eval", "--agent", *agents, *flags, "--out", "whole")
    for index in "012":  # 0 is 3
        agents.reverse()  # the order of flags deals no other hand
        cli("eval", "--agent", *agents, *flags, "--shard", f"{index}/3")
    shards = [read_run(folder) for folder in here.glob("runs/*/*")]
    assert sorted(run.info.shard.index for run in shards) == [1, 2, 3]
    assert sum(len(run.episodes) for run in shards) == 28
    assert all(run.info.complete and len(run.episodes) for run in shards)
    assert cli("report", "runs", "--out", "merged") == cli("report", "whole")
    assert (here / "merged/episodes.csv").read_bytes() == (here / "whole/episodes.csv").read_bytes()


def test_a_shard_resumes_only_its_own_folder_and_may_be_empty(here, cli):
    flags = ["eval", "--agent", "zero", *CARTPOLE, "--level", "train", "--episodes", "1"]
    for _ in range(2):
        printed = json.loads(cli(*flags, "--shard", "2/2", "--out", "run", "--json"))
        assert (printed["shard"], printed["complete"], printed["rows"]) == ("2/2", True, [])
    for other in (["--shard", "1/2"], ["--shard", "2/3"], []):
        assert "it is shard 2/2" in cli(*flags, *other, "--out", "run", status=2)


@pytest.mark.parametrize("shard", ["4/3", "0/0", "-1/3", "1", "1/", "/3", "1.5/3", "", "1/9999999"])
def test_a_bad_shard_is_refused(here, shard):
    with pytest.raises(vigen.InputError, match="Give I/N"):
        vigen.evaluate("zero", "dmc", "train", shard=shard)


def test_a_folder_of_checkpoints_is_scored_on_each_ones_suite(checkpoints, here, cli):
    flags = ["eval", "--agent", checkpoints, "--suite", "All", "--episodes", "2"]
    flags += ["--level", "train", "texture-easy"]  # which DMC lacks
    planned = json.loads(cli(*flags, "--dry-run", "--json"))
    assert not (here / "runs").exists()
    counts = [(row["task"], row["episodes"], row["done"]) for row in planned["tasks"]]
    assert counts == [("dmc/cartpole-swingup", 4, 0), ("locomotion/unitree-stand", 4, 0)]
    assert all(row["core_seconds"] > 0 for row in planned["tasks"])

    printed = json.loads(cli(*flags, "--json"))
    assert (printed["run"], printed["complete"]) == (planned["run"], True)
    assert {(row["suite"], row["level"], row["seeds"]) for row in printed["rows"]} == {
        ("dmc", "train", 2),
        ("locomotion", "train", 1),
        ("locomotion", "texture-easy", 1),
    }
    alone = ["--suite", "dmc", "--level", "train", "--episodes", "2", "--out", "alone"]
    cli("eval", "--agent", checkpoints, *alone)
    within = Path(printed["run"], "dmc", "episodes.csv")
    assert within.read_bytes() == (here / "alone" / "episodes.csv").read_bytes()
    assert "Estimated time: 0 s" in cli(*flags, "--dry-run")
    assert "holds the run of one suite" in cli(*flags, "--out", "alone", status=2)
    study = {"level": ["train", "texture-easy"], "episodes": 2, "out": printed["run"]}
    assert len(vigen.evaluate(checkpoints, "all", **study)) == 8


def test_a_study_has_every_level_of_the_benchmark_by_default(here, cli, capsys, monkeypatch):
    monkeypatch.delenv("CARLA_ROOT", raising=False)
    flags = ["--agent", "zero", "--suite", "all", "--task", "cartpole-swingup", "highway"]
    assert main(["eval", *flags, "--dry-run", "--json"]) == 0
    printed = capsys.readouterr()
    assert "Left out: the carla suite" in printed.err
    (row,) = json.loads(printed.out)["tasks"]
    assert (row["levels"], row["episodes"], row["to_play"]) == (22, 2200, 100)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--level", "hrad"], "Did you mean 'hard'"),
        (["--task", "walker-wlak"], "Did you mean 'walker-walk'"),
        (["--task", "pen", "--level", "cross-embodiment"], "No suite has both"),
        (["--factor", "light"], "Name one suite"),
    ],
)
def test_a_slip_in_a_study_is_refused(here, cli, flags, message):
    assert message in cli("eval", "--agent", "zero", "--suite", "all", *flags, status=2)
    assert not list(here.iterdir())
