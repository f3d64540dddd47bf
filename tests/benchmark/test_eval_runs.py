"""Whole evaluations, on the real simulator."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import av
import numpy as np
import pandas as pd
import psutil
import pytest

import vigen
from vigen.benchmark.cli import main
from vigen.benchmark.parallel import local, resources
from vigen.benchmark.parallel.worker import Worker
from vigen.results.records.runs import read_run
from vigen.tasks.env import PixelEnv

# Keeps state, draws from two global generators, and prints. It misbehaves as the file
# `fault` says, in the third episode that is played.
AGENT = """
import os, random, signal, time
from pathlib import Path
import numpy as np

class Agent:
    def __init__(self, observation_space, action_space):
        self.steps = 0

    def act(self, observation):
        print("thinking")
        self.steps += 1
        is_start = self.steps == 1 and (observation[:3] == observation[6:]).all()
        if is_start:
            with open("played", "a") as played:
                played.write("x")
        if is_start and Path("played").stat().st_size == 3 and Path("fault").exists():
            fault = Path("fault").read_text()
            Path("fault").unlink()
            os.kill(os.getpid(), signal.SIGKILL) if fault == "die" else time.sleep(600)
        noise = np.random.rand(7) + random.random()
        return noise / 2 - self.steps * observation.mean() / 2550

class Broken(Agent):
    def act(self, observation):
        self.steps += 1
        return np.full(7, np.nan if self.steps == 2 else 0)
"""
ON_LIFT = ["--suite", "robosuite", "--task", "lift", "--action-repeat", "250"]
STATEFUL = ["--agent", "agent.py:Agent", *ON_LIFT, "--level", "train", "--episodes", "4"]


def vigen_eval(*flags):
    return main(["eval", *flags])


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def agent_file(here):
    (here / "agent.py").write_text(AGENT)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    (folder / "agent.py").write_text(AGENT)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert vigen_eval(*STATEFUL, "--workers", "1", "--out", "run") == 0
    assert read_run(folder / "run").episodes["return"].nunique() == 4
    return (folder / "run" / "episodes.csv").read_bytes()


class Recorder:
    def __init__(self):
        self.episodes = []

    def reset(self):
        self.episodes.append([])

    def act(self, observation):
        self.episodes[-1].append(observation.copy())
        observation[:] = 0  # which must reach neither the video nor the next observation
        return np.random.uniform(-3, 3, 7)


def evaluate_short(agent, level="train", **options):
    return vigen.evaluate(agent, "robosuite", level, task="short", progress=False, **options)


def test_one_worker_two_workers_and_a_lone_episode_agree(
    short_task, own_checkpoint, agent_file, here, capsys
):
    own_checkpoint("own.pt", "robosuite/short")
    flags = ["--agent", "own.pt", "agent.py:Agent", "random", "--suite", "Robosuite"]
    flags += ["--task", "Short", "--level", "Train", "--episodes", "6", "--json"]
    for workers in "12":
        assert vigen_eval(*flags, "--workers", workers, "--out", f"new/{workers}") == 0
        printed = json.loads(capsys.readouterr().out)
    assert (here / "new/1/episodes.csv").read_bytes() == (here / "new/2/episodes.csv").read_bytes()
    episodes = read_run(here / "new/2").episodes
    means = episodes.groupby("agent")["return"].mean().to_dict()
    assert {row["agent"]: row["mean"] for row in printed["rows"]} == pytest.approx(means)
    assert len(episodes) == episodes["return"].nunique() == 18

    # As an object, and with padding where its four neighbours were.
    agent = vigen.load_agent("own.pt")
    (here / "own.pt").unlink()
    (alone,) = evaluate_short(agent, episodes=1).to_dict("records")
    first = episodes.query("agent == 'mine' and episode == 0").iloc[0]
    assert (alone["return"], alone["checkpoint"]) == (first["return"], first["checkpoint"])


def test_kill_9_leaves_no_worker_and_the_same_command_resumes(
    agent_file, here, undisturbed, capsys
):
    flags = [*STATEFUL, "--workers", "1"]
    (here / "fault").write_text("hang")
    command = [Path(sys.executable).with_name("vigen-eval"), *flags]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as parent:
        try:
            wait_until(lambda: not (here / "fault").exists() or parent.poll() is not None)
            workers = psutil.Process(parent.pid).children(recursive=True)
            (folder,) = (here / "runs").iterdir()
            before = snapshot(folder)
            assert vigen_eval(*flags) == 2
            assert "Another process is writing" in capsys.readouterr().err
            assert snapshot(folder) == before
        finally:
            os.kill(parent.pid, signal.SIGKILL)
    assert workers
    wait_until(lambda: all(map(has_ended, workers)))
    killed = read_run(folder)
    assert (len(killed.episodes), killed.info.complete) == (2, False)

    assert vigen_eval(*flags) == 0
    assert "2 of 4 episodes are done" in capsys.readouterr().err
    assert (folder / "episodes.csv").read_bytes() == undisturbed
    assert read_run(folder).info.complete


@pytest.mark.slow
def test_a_worker_that_dies_is_replaced(agent_file, here, undisturbed, capsys):
    (here / "fault").write_text("die")
    assert vigen_eval(*STATEFUL, "--workers", "1", "--out", "run") == 0
    assert "Retrying episode 2 of robosuite/lift" in capsys.readouterr().err
    assert (here / "run" / "episodes.csv").read_bytes() == undisturbed


def test_a_full_worker_is_replaced_between_settings_only(short_task, monkeypatch):
    started, start = [], Worker.start

    def record(worker, job):
        started.append(worker)
        start(worker, job)

    monkeypatch.setattr(Worker, "start", record)
    monkeypatch.setattr("vigen.benchmark.parallel.worker.WORKER_BYTES", 0)
    assert len(evaluate_short("zero", "cross-embodiment", workers=1)) == 6
    assert [started.index(worker) for worker in started] == [0, 0, 0, 3, 3, 3]


def test_a_simulator_that_keeps_failing_leaves_a_gap_and_no_score(short_task, here, monkeypatch):
    step = PixelEnv.step

    def failing(env, action):
        return 1 / 0 if env._episode == 1 else step(env, action)

    with monkeypatch.context() as patch, pytest.raises(vigen.RunError) as failure:
        patch.setattr(PixelEnv, "step", failing)
        patch.setattr(local, "ProcessPool", local.InProcessPool)
        evaluate_short("zero", out="run")
    assert "Gave up on episode 1" in str(failure.value)
    run = read_run(here / "run")
    assert (run.episodes["episode"].tolist(), run.info.complete) == ([0, 2], False)
    assert evaluate_short("zero", out="run")["episode"].tolist() == [0, 1, 2]


def test_nan_stops_that_agent_alone(short_task, agent_file, here, no_workers, capsys):
    flags = ["--suite", "robosuite", "--task", "short", "--level", "train", "--out", "run"]
    assert vigen_eval("--agent", "agent.py:Broken", "zero", *flags) == 1
    printed = capsys.readouterr()
    assert "Broken on robosuite/short at train: in episode 0 at step 1" in printed.err
    assert "zero" in printed.out
    run = read_run(here / "run")
    assert (run.episodes["agent"].tolist(), run.info.complete) == (["zero"] * 3, False)


def test_ctrl_c_keeps_what_is_finished(short_task, here):
    class Impatient(Recorder):
        def act(self, observation):
            if len(self.episodes) == 2:
                raise KeyboardInterrupt
            return super().act(observation)

    with pytest.raises(KeyboardInterrupt):
        evaluate_short(Impatient(), out="run")
    assert read_run(here / "run").episodes["episode"].tolist() == [0]


def test_video_has_exactly_the_frames_that_the_agent_saw(short_task, here):
    agent = Recorder()
    frame = evaluate_short(agent, "camera-hard", episodes=2, video=True, out="run")
    assert (frame["clipped"] > 0).all()
    videos = sorted((here / "run").rglob("*.mp4"))
    for path, observations in zip(videos, agent.episodes, strict=True):
        with av.open(path) as video:
            shown = [f.to_ndarray(format="rgb24").transpose(2, 0, 1) for f in video.decode()]
        assert all(observation[:3].any() for observation in observations)
        np.testing.assert_array_equal(shown, [observation[-3:] for observation in observations])


def test_floors_played_once_equal_floors_played_at_each_level(short_task, here, no_workers):
    scenes = "{lift: [{table: stock/metal}, {table: stock/dirt}]}"
    (here / "mine.yaml").write_text(f"texture: {{folder: unused, scenes: {scenes}}}")
    levels = ["train", "mine.yaml", "cross-embodiment"]
    once = evaluate_short("random", levels, episodes=2, out="run")
    filmed = evaluate_short("random", levels, episodes=2, out="filmed", video=True)
    pd.testing.assert_frame_equal(once, filmed, check_exact=True)
    assert (len(once), once["return"].nunique()) == (8, 6)
    assert once.query("level == 'mine'")["scene"].tolist() == ["0", "1"]
    marked = [p.level for p in read_run(here / "run").info.protocols if len(p.off_protocol) > 1]
    assert marked == ["mine"]


def test_a_checkpoints_own_action_repeat_is_used_and_marked(
    short_task, own_checkpoint, here, no_workers
):
    own_checkpoint("own.pt", "robosuite/short", action_repeat=4)
    assert evaluate_short("own.pt", out="run")["length"].tolist() == [1] * 3
    (protocol,) = read_run(here / "run").info.protocols
    assert protocol.off_protocol == ["action repeat 4 instead of 1"]


def test_results_are_reused_only_for_the_same_agent_and_protocol(
    short_task, own_checkpoint, here, no_workers, capsys
):
    own_checkpoint("own.pt", "robosuite/short")
    flags = ["--agent", str(here / "own.pt"), "--suite", "robosuite", "--level", "train"]
    flags += ["--episodes", "1"]
    assert vigen_eval(*flags) == 0
    (first,) = (here / "runs").iterdir()
    before = snapshot(first)
    assert str(here) not in (first / "run.json").read_text()
    assert vigen_eval(*flags, "--video") == 0
    (video,) = first.rglob("*.mp4")
    before[video] = video.read_bytes()

    assert vigen_eval(*flags, "--seed", "1", "--out", str(first)) == 2
    own_checkpoint("own.pt", "robosuite/short", seed=2)
    assert vigen_eval(*flags, "--out", str(first)) == 2
    assert capsys.readouterr().err.count("holds another run") == 2
    assert vigen_eval(*flags) == 0
    assert len(list((here / "runs").iterdir())) == 2
    assert snapshot(first) == before


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--level", "hrad"], "Did you mean 'hard'"),
        (["--task", "dor"], "Did you mean 'door'"),
        (["--episodes", "0"], "--episodes is 0"),
        (["--seed", "-1"], "--seed is -1"),
        (["--workers", "0"], "--workers is 0"),
        (["--action-repeat", "501"], "exceeds the 500 steps"),
        (["--device", "cuda:99"], "no device 'cuda:99'"),
        (["--renderer", "vulkan"], "Unknown renderer"),
        (["--assets", "mine"], "Unknown asset pack"),
        (["--agent", "gone.pt"], "no such file"),
        (["--out", "file/run"], "Cannot write to file/run"),
        pytest.param(
            ["--out", "/proc/run"],
            "Cannot write to /proc/run",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="needs a read-only folder"),
        ),
    ],
)
def test_bad_input_is_one_line_before_any_work(here, capsys, flags, message):
    (here / "file").touch()
    assert vigen_eval("--agent", "zero", "--suite", "robosuite", "--level", "train", *flags) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert [path.name for path in here.iterdir()] == ["file"]


def test_workers_are_reduced_to_what_the_control_group_allows(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(resources, "_CGROUP", tmp_path)
    (tmp_path / "cpu.max").write_text("100000 100000\n")
    (tmp_path / "memory.max").write_text("max\n")
    assert resources.worker_count(None, jobs=100) == 1
    (tmp_path / "memory.max").write_text(f"{3 * 2**30}\n")
    assert resources.worker_count(64, jobs=100) == 1
    assert "Using 1 of 64 workers: each may take 2 GB" in capsys.readouterr().err
