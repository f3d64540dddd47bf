"""An episode depends on its seed and index alone, in an environment and in a copy of it."""

import copy
import pickle

import numpy as np
import pytest

import vigen
from vigen.difficulty_presets.loader import load_level


def future(env, steps=4):
    actions = np.random.default_rng(0).uniform(-1, 1, (steps, *env.action_space.shape))
    played = [env.step(action)[:2] for action in actions]
    return [*played, env.reset()[0]]


def first_frames(env, episodes):
    return {k: env.reset(seed=0, options={"episode": k})[0] for k in episodes}


@pytest.mark.parametrize(
    "task", ["dmc/walker-walk", "robosuite/lift", "locomotion/unitree-walk", "adroit/door"]
)
def test_a_copy_or_pickle_in_mid_episode_has_the_same_future(task):
    with vigen.make(task, "hard", image_size=32) as env:
        env.reset(seed=3, options={"episode": 2})
        for _ in range(3):
            env.step(np.full(env.action_space.shape, 0.5))
        copies = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
        expected = future(env)
        for other in copies:
            np.testing.assert_equal(future(other), expected)


def test_an_edited_simulation_is_not_copied():
    with vigen.make("cartpole-swingup", pixels=False) as env:
        env.reset(seed=0)
        env.unwrapped.data.qpos[0] += 0.1
        with pytest.raises(vigen.InputError, match="cannot be copied"):
            copy.deepcopy(env)


def test_a_texture_that_a_scene_leaves_alone_is_the_training_scenes(tmp_path):
    path = tmp_path / "level.yaml"
    path.write_text("texture: {folder: table-hard, scenes: {all: [{floor: '0'}, {sky: '1'}]}}")
    with vigen.make("walker-walk", path) as env, vigen.make("walker-walk", path) as other:
        forwards = first_frames(env, [0, 1])
        np.testing.assert_equal(first_frames(other, [1, 0]), forwards)


def test_a_2023_episode_carries_its_series_over_whatever_was_played_before():
    late = 90  # the last of its scene's ten
    assert len(load_level("robosuite", "hard-2023").carry_over.earlier(late)) == 9
    with vigen.make("door", "hard-2023") as env, vigen.make("door", "hard") as today:
        forwards = first_frames(env, [0, 10, late])
        np.testing.assert_equal(first_frames(env, [late, 10, 0]), forwards)
        assert abs(first_frames(today, [late])[late].astype(int) - forwards[late]).mean() > 5


@pytest.mark.parametrize(
    ("setting", "advice"),
    [
        ("action_repeat: {lfit: 4}", "lift"),
        ("texture: {folder: table-hard, scenes: {dor: [{table: '0'}]}}", "door"),
    ],
)
def test_a_levels_setting_for_no_task_is_refused(tmp_path, setting, advice):
    (tmp_path / "level.yaml").write_text(setting)
    with pytest.raises(vigen.InputError, match=advice):
        vigen.make("robosuite/lift", tmp_path / "level.yaml")


@pytest.mark.parametrize(
    ("option", "advice"), [("level", "Pass level= to vigen.make"), ("episod", "only 'episode'")]
)
def test_an_unknown_option_of_reset_is_refused(option, advice):
    with (
        vigen.make("cartpole-swingup", pixels=False) as env,
        pytest.raises(vigen.InputError, match=advice),
    ):
        env.reset(options={option: "hard"})
