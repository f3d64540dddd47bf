"""Our DMC tasks are dm_control's."""

import numpy as np
import pytest

import vigen
from vigen.tasks import registry
from vigen.tasks.dmc import load_stock
from vigen.tasks.streams import random_stream


def slow_but_for_the_walker(task):
    marks = [] if task.name == "walker-walk" else [pytest.mark.slow]
    return pytest.param(task, id=task.name, marks=marks)


@pytest.mark.parametrize("task", list(map(slow_but_for_the_walker, registry.tasks_of("dmc"))))
def test_states_and_rewards_equal_dm_controls_for_a_whole_episode(task, monkeypatch):
    monkeypatch.setattr(np, "in1d", np.isin, raising=False)  # the stock quadruped still calls it
    env = vigen.make(task.id, pixels=False, action_repeat=1)
    env.reset(seed=1)
    env.step(np.ones(task.action_size))  # an earlier episode must leave nothing behind
    env.reset(seed=5, options={"episode": 2})
    stock = load_stock(task.scene)
    stock.task.random.seed(random_stream(5, 2, "start state").integers(2**32))
    stock.reset()

    limits = stock.action_spec()
    assert limits.shape == env.action_space.shape
    model, data = env.unwrapped.model, env.unwrapped.data
    assert [model.camera(k).name for k in range(model.ncam)] == list(dict(task.options)["camera"])
    for action in np.random.default_rng(0).uniform(-1, 1, (task.horizon, task.action_size)):
        _, reward, terminated, truncated, info = env.step(action)
        if (limits.minimum != -1).any():  # as DrQ-v2 and DMC-GB scale them
            action = limits.minimum + (action + 1) * ((limits.maximum - limits.minimum) / 2)
        expected = stock.step(action)
        assert (reward, terminated, truncated) == (expected.reward, False, expected.last())
        assert data.qpos.tobytes() == stock.physics.data.qpos.tobytes()
        assert data.qvel.tobytes() == stock.physics.data.qvel.tobytes()
    assert truncated and "success" not in info


def test_the_default_set_is_dmc_gbs():
    assert {task.name for task in registry.default_tasks("DMC")} == {
        *("walker-walk", "walker-stand", "cartpole-swingup"),
        *("cup-catch", "finger-spin", "cheetah-run"),
    }


@pytest.mark.parametrize(
    ("written", "task"),
    [
        ("walker_walk", "dmc/walker-walk"),
        ("ball_in_cup_catch", "dmc/cup-catch"),
        ("cup_catch", "dmc/cup-catch"),
        ("unitree_walk", "locomotion/unitree-walk"),
        ("adroit/door-v0", "adroit/door"),
        ("Door", "robosuite/door"),
    ],
)
def test_other_tools_task_names(written, task):
    assert registry.find_task(written).id == task


@pytest.mark.parametrize(
    ("task", "steps"), [("walker-walk", 250), ("finger-spin", 500), ("cartpole-swingup", 125)]
)
def test_dmc_gbs_levels_have_its_action_repeats(task, steps):
    env = vigen.make(task, "gb_video_hard", pixels=False)
    env.reset(seed=0)
    ended = [env.step(np.zeros(env.action_space.shape))[3] for _ in range(steps)]
    assert ended == [False] * (steps - 1) + [True]


def test_diverged_physics_is_an_error(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo writes its warnings to a file
    env = vigen.make("walker-walk", pixels=False)
    env.reset(seed=0)
    env.unwrapped.data.qvel[0] = 1e12
    with pytest.raises(vigen.RunError, match="diverged"):
        env.step(np.zeros(6))


@pytest.mark.parametrize("backend", ["", "no-such-backend"])
@pytest.mark.slow
def test_it_runs_quietly_whatever_mujoco_gl_holds(python, backend):
    code = "import os, sys; sys.argv[1] or os.environ.pop('MUJOCO_GL'); import vigen; "
    done = python(code + "vigen.make('cup-catch').reset(seed=0)", backend, MUJOCO_GL=backend)
    assert (done.returncode, done.stderr) == (0, "")
