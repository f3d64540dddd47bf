"""What users wrote and stored with a release keeps working. Its files here never change."""

import argparse
import json
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import vigen
from vigen.benchmark import cli

RELEASES = [Path(__file__).with_name(commit) for commit in ("8cb4d2a", "ae18785")]
WRITER = runpy.run_path(str(Path(__file__).with_name("write_files.py")))
EVALUATION, TRAINING = WRITER["EVALUATION"], WRITER["TRAINING"]
COMMANDS = [line for each in RELEASES for line in (each / "commands.txt").read_text().splitlines()]
# Each release gave these.
MEANS = {"8cb4d2a": [127.8, 172.2, 137.4, 172.2], "ae18785": [156.4, 172.2, 126.3, 172.2]}
ACTION = {"8cb4d2a": 0.352758, "ae18785": 0.253088}
BOARD = {
    "8cb4d2a": {"43f38ba10bd7": 0, "e6db58a31d5f": 49.4007},
    "ae18785": {"d011007d08e2": 0.0, "e6db58a31d5f": 49.4007},
}
PIXEL_SUM = 3905268


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def run(release, tmp_path, monkeypatch, capsys, no_workers):
    """Run a command in a copy of the release's files, and return what it printed."""
    shutil.copytree(release, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run_command(command):
        status, said = cli.main(shlex.split(command)), capsys.readouterr()
        assert status == 0, said.err
        return said

    return run_command


def test_the_program_runs(release, python, tmp_path):
    code = "import sys; sys.path.append(sys.argv[1]); import program; program.main()"
    done = python(code, release, cwd=tmp_path)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("line", COMMANDS)
def test_every_flag_is_taken(line, monkeypatch):
    program, *words = line.split()
    parse = argparse.ArgumentParser.parse_args

    def parse_and_stop(*arguments):
        parse(*arguments)
        raise SystemExit("parsed")

    monkeypatch.setattr(argparse.ArgumentParser, "parse_args", parse_and_stop)
    with pytest.raises(SystemExit, match="parsed"):
        if program == "python":
            monkeypatch.setattr(sys, "argv", words[1:])
            monkeypatch.delitem(sys.modules, words[1], raising=False)
            runpy.run_module(words[1], run_name="__main__")
        cli.main([*program.split("-")[1:], *words])


def test_a_finished_run_is_reported_and_not_run_again(release, run):
    rows = json.loads(run("report finished-run --json").out)["rows"]
    assert [row["level"] for row in rows] == ["train", "train", "dusk", "dusk"]
    assert [round(row["mean"], 1) for row in rows] == MEANS[release.name]
    assert "8 of 8 episodes are done" in run(f"eval {EVALUATION} --out finished-run").err
    stored = release / "finished-run/episodes.csv"
    assert Path("finished-run/episodes.csv").read_bytes() == stored.read_bytes()


def test_an_unfinished_run_resumes_to_the_finished_one(run):
    assert "4 of 8 episodes are done" in run(f"eval {EVALUATION} --out unfinished-run").err
    resumed, whole = (pd.read_csv(f"{name}finished-run/episodes.csv") for name in ("un", ""))
    pd.testing.assert_frame_equal(resumed, whole, rtol=1e-3)  # processors round apart


def test_the_leaderboard_is_checked_shown_and_added_to(release, run):
    board = "--leaderboard leaderboard.csv"
    assert "All 2 rows" in run(f"leaderboard --check {board}").out
    run(f"submit published {board}")
    run(f"leaderboard --check {board}")
    assert "SVEA" in run(f"leaderboard {board}").out
    kept = pd.read_csv("leaderboard.csv").query("source == 'measured'")
    assert dict(zip(kept["protocol_id"], kept["score"], strict=True)) == BOARD[release.name]


def test_the_checkpoint_acts_and_keeps_its_training_frames(release, run):
    agent = vigen.load_agent("checkpoint.pt")
    [action] = agent.act(np.full((9, 84, 84), 99, np.uint8))
    assert action == pytest.approx(ACTION[release.name], abs=1e-5)
    checkpoint = torch.load("checkpoint.pt", weights_only=True)
    frames = checkpoint["training_frames"]
    frames["pixels"] = frames["pixels"].flip(1)
    torch.save(checkpoint, "flipped.pt")
    flags = "--suite dmc --level train --episodes 1"
    assert "upside down" in run(f"eval --agent flipped.pt {flags}").err
    assert "upside down" not in run(f"eval --agent checkpoint.pt {flags}").err


@pytest.mark.parametrize("algorithm", TRAINING)
def test_an_unfinished_training_run_goes_on_from_where_it_was(run, algorithm):
    [folder] = Path("unfinished-training").glob(f"{algorithm}-*/*/*")
    before = pd.read_csv(folder / "train.csv")
    assert vigen.load_agent(folder / "latest.pt").description.train_seed == 1
    run(f"train {TRAINING[algorithm]} --out unfinished-training")
    after = pd.read_csv(folder / "train.csv")
    pd.testing.assert_frame_equal(after[: len(before)], before)
    assert len(before) < len(after) == 4 and (folder / "final.pt").is_file()
    run(f"train --config {folder}/settings.yaml --out unfinished-training")
    run(f"figure 5 --runs {folder}")


def test_the_level_shows_what_it_showed(run):
    with vigen.make("cartpole-swingup", "level.yaml") as env:
        observation, _ = env.reset(seed=0, options={"episode": 1})
    assert int(observation.sum()) == PIXEL_SUM


def test_the_demonstration_starts_a_run(run):
    run(f"train {TRAINING['drqv2']} --frames 200 --demos demonstrations --out out")
    [final] = Path("out").rglob("final.pt")
    assert torch.load(final, weights_only=True)["notes"]["demonstrations"]["episodes"] == 1


def test_the_diagnosis_resumes_with_its_numbers(run):
    before = pd.read_csv("diagnosis/diagnosis.csv")
    run(f"diagnose {WRITER['DIAGNOSIS']}")
    after = pd.read_csv("diagnosis/diagnosis.csv")
    assert set(before) <= set(after)
    kept = [name for name in before if not name.endswith(("_low", "_high"))]
    pd.testing.assert_frame_equal(after[kept], before[kept])
