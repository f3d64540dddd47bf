"""Inputs that broke other tools of this kind, where no test of one part follows them through."""

import re
from dataclasses import replace

import av
import numpy as np
import pytest
import torch

import vigen
from vigen.baselines.networks import DrQV2Policy
from vigen.benchmark import distill
from vigen.benchmark.cli import main
from vigen.difficulty_presets.loader import load_level
from vigen.results.records.runs import read_run
from vigen.tasks import registry
from vigen.tasks.arguments import find_variant


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


class Watcher:
    def __init__(self, action):
        self.action, self.frames = action, []

    def act(self, observation):
        pixels = observation["pixels"] if isinstance(observation, dict) else observation
        self.frames.append(pixels[-3:].transpose(1, 2, 0).copy())
        return self.action


def in_five_steps(agent, task, level, **options):
    spec = registry.find_task(task)
    brief = {"task": spec.name, "episodes": 1, "action_repeat": spec.horizon // 5}
    return vigen.evaluate(agent, spec.suite, level, progress=False, **brief | options)


def test_a_configs_action_repeat_is_used_and_marked(here):
    torch.save(DrQV2Policy(1, feature_size=2, hidden_size=2).state_dict(), "snapshot.pt")
    (here / "config.yaml").write_text("task_name: cartpole_swingup\naction_repeat: 4\n")
    agent = vigen.load_agent("snapshot.pt")
    scored = vigen.evaluate(agent, "dmc", "train", episodes=1, out="run", progress=False)
    [protocol] = read_run(here / "run").info.protocols
    assert scored["length"].tolist() == [250]
    assert "action repeat 4 instead of 2" in protocol.off_protocol


@pytest.mark.parametrize(
    ("suite", "typed", "canonical"),
    [
        ("robosuite", ("Door", "Hard"), ("door", "hard")),
        ("robosuite", ("TwoArmPegInHole", "eval-hard"), ("two-arm-peg-in-hole", "hard")),
        ("dmc", ("walker_walk", "video_hard"), ("walker-walk", "video-hard")),
    ],
)
def test_other_tools_names_are_the_canonical_ones(suite, typed, canonical):
    assert (registry.find_task(typed[0], suite).name, load_level(suite, typed[1]).name) == canonical


@pytest.mark.parametrize("typed", ["soft_high_light", "custom_soft_high_light"])
def test_rl_vigens_name_for_a_weather_is_the_canonical_one(typed):
    assert find_variant(load_level("carla", "easy"), typed) == "soft_high_light"
    with pytest.raises(vigen.InputError, match=r"^soft_high_light is a variant of .* 'easy'"):
        load_level("carla", typed)


def test_the_count_of_clipped_values_is_reported(capsys):
    in_five_steps(Watcher([3.0]), "dmc/cartpole-swingup", "train", out="run")
    assert main(["report", "run"]) == 0
    assert "5 action values of Watcher were clipped" in capsys.readouterr().out


@pytest.mark.parametrize("task", ["dmc/cartpole-swingup", "locomotion/unitree-walk", "adroit/door"])
def test_a_video_has_exactly_the_frames_that_the_agent_saw(here, task):
    agent = Watcher(np.full(registry.find_task(task).action_size, 0.1))
    in_five_steps(agent, task, "hard", video=True, out="run")
    [path] = here.glob("run/**/*.mp4")
    with av.open(path) as video:
        shown = [frame.to_ndarray(format="rgb24") for frame in video.decode()]
    assert len({frame.tobytes() for frame in shown}) == 5
    np.testing.assert_array_equal(shown, agent.frames)


@pytest.mark.usefixtures("opengl")
def test_opengl_needs_no_display_and_no_mujoco_gl(python, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "MUJOCO_GL", "PYOPENGL_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    done = python("import vigen; vigen.make('cartpole-swingup', renderer='gl').reset(seed=0)")
    assert (done.returncode, done.stderr) == (0, "")


def test_a_clone_with_no_loss_is_judged_by_its_return(here, capsys, monkeypatch):
    monkeypatch.setattr(distill.functional, "smooth_l1_loss", lambda x, *_, **__: 0 * x.sum())
    task = "dmc/cartpole-swingup"
    brief = {"rounds": 3, "episodes": 1, "steps": 150, "updates": 14, "batch_size": 1}
    distill.distill(task, here / "clone.pt", replace(distill.recipe(task), action_noise=0, **brief))
    printed = re.findall(r"mean return ([\d.]+).* acting (\d+)%", capsys.readouterr().out)
    returns = {int(expert_share): float(mean) for mean, expert_share in printed}
    assert returns[0] < 60 and returns[100] > 120
