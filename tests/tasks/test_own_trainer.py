"""Environments for a user's own training loop, and keeping the test out of it."""

import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

import vigen
from vigen.difficulty_presets import packs
from vigen.difficulty_presets.loader import levels_of
from vigen.tasks import leaks, registry
from vigen.tasks.shifts import randomizer, texture

BRIEF = {"action_repeat": 500, "image_size": 16}  # episodes of two steps


@pytest.fixture(autouse=True)
def unwarned(monkeypatch):
    monkeypatch.setattr(leaks, "_warned", set())


@pytest.mark.parametrize("task", ["robosuite/lift", "walker-walk", "unitree-walk", "adroit/pen"])
def test_randomized_shares_no_clip_texture_or_palette_with_a_test(task, monkeypatch):
    def refuse(*_):
        raise AssertionError("randomized read a file")

    for module, reader in [
        *((randomizer, name) for name in ("read_clip", "read_smooth_clip", "read_palettes")),
        (texture, "read_texture"),
        (packs, "_builtin_path"),
    ]:
        monkeypatch.setattr(module, reader, refuse)
    with vigen.make(task, "randomized") as env:
        model, looks = env.unwrapped.model, []
        for episode in range(3):
            env.reset(seed=0, options={"episode": episode})
            colors = model.geom_rgba.tobytes() + model.mat_rgba.tobytes()
            clip = env.unwrapped._viewer.randomizer._shifts["training background"]._clip.frame(0)
            parts = model.tex_data, model.light_diffuse, model.cam_pos, clip
            looks.append([hash(colors), *(hash(part.tobytes()) for part in parts)])
    assert all(len(set(aspect)) == 3 for aspect in zip(*looks, strict=True))
    for level in levels_of(registry.find_task(task).suite).values():
        assert level.training == ("generated" in level.model_dump_json())


def test_randomized_draws_from_other_streams_and_takes_a_factor_and_an_intensity():
    def camera(level, **options):
        with vigen.make("walker-walk", level, image_size=8, **options) as env:
            env.reset(seed=0)
            return env.unwrapped.model.cam_pos[0].copy()

    own, level = camera("train"), levels_of("dmc")["randomized"]
    moved = camera(level) - own
    np.testing.assert_allclose(camera(level, factor="camera", intensity=0.5) - own, moved / 2)
    assert (camera(level.model_copy(update={"training": False})) - own != moved).all()


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_make_vec_plays_as_gymnasiums_own_does(mode):
    def build():
        return vigen.make("cartpole-swingup", "randomized", training=True, **BRIEF)

    ours = vigen.make_vec("cartpole-swingup", 3, "randomized", autoreset_mode=mode, **BRIEF)
    theirs = gymnasium.vector.SyncVectorEnv([build] * 3, autoreset_mode=mode)
    unseeded = ours.reset()[0]
    assert len({each.tobytes() for each in unseeded}) == 3
    np.testing.assert_equal(ours.reset(seed=0), theirs.reset(seed=0))
    ends = 0
    for action in np.random.default_rng(0).uniform(-1, 1, (6, 3, 1)):
        step = ours.step(action)
        np.testing.assert_equal(step[:4], theirs.step(action)[:4])
        ends += step[3].sum()
    assert ends == (6 if mode == AutoresetMode.NEXT_STEP else 9)
    ours.close()


def test_no_seed_gives_a_trainer_the_tests_starts():
    def starts(reset, state):
        return {(reset(), state().tobytes())[1] for _ in range(100)}

    env, tested = vigen.make("cartpole-swingup", pixels=False), set()
    for episode in range(100):
        env.reset(seed=0, options={"episode": episode})
        tested.add(env.unwrapped.data.qpos.tobytes())
    env.reset(seed=0)
    plain = {env.unwrapped.data.qpos.tobytes()} | starts(env.reset, env.unwrapped.data.qpos.copy)
    env = vigen.make_dm_env("cartpole_swingup", seed=0, pixels=False)
    trained = starts(env.reset, env.env.unwrapped.data.qpos.copy)
    assert len(tested) == len(trained) == 100 and not (plain | trained) & tested


@pytest.mark.parametrize(
    ("level", "seed", "warned"),
    [("train", 0, None), ("easy", 1, "palettes"), ("randomized", 1, None)],
)
def test_a_long_run_on_the_test_is_warned_once(level, seed, warned):
    with warnings.catch_warnings(record=True, action="always") as caught:
        for _ in range(2):
            env = vigen.make("cartpole-swingup", level, pixels=False)
            env.reset(seed=seed)
            said_before = len(caught)
            for episode in range(300):
                env.reset(options={"episode": episode} if episode < 150 else None)
                assert episode > 248 or len(caught) == said_before
    assert [warned in str(each.message) for each in caught] == [True] * bool(warned)


def test_a_training_environment_at_a_test_level_warns_at_once():
    with pytest.warns(UserWarning, match="use the level 'randomized'"):
        vigen.make_dm_env("cartpole-swingup", level="video-hard", pixels=False)


def test_time_steps_are_those_that_drqv2s_replay_stores():
    env = vigen.make_dm_env("cup_catch", 2, 500, 1, image_size=16)
    specs = env.observation_spec(), env.action_spec()
    assert [(spec.name, spec.shape) for spec in specs] == [
        ("observation", (6, 16, 16)),
        ("action", (2,)),
    ]
    steps = [env.reset(), env.step([0.5, 1]), env.step([0, 0]), env.step([0, 0])]
    assert [(step.first(), step.last()) for step in steps] == [(1, 0), (0, 0), (0, 1), (1, 0)]
    for step in steps:
        assert all(spec.validate(step[spec.name]) is not None for spec in specs)
        assert step.discount == step[2] == 1
    assert steps[1].action.tolist() == [0.5, 1] and env.render().shape == (16, 16, 3)


def test_a_dropped_pen_has_no_discount():
    env = vigen.make_dm_env("adroit/pen", seed=1, pixels=False)
    env.reset()
    assert env.step(np.zeros(24)).discount == 1
    env.env.unwrapped.data.joint("OBJTx").qpos = 0.2  # down
    step = env.step(np.zeros(24))
    assert (
        step.last() and step.discount == 0 and set(env.observation_spec()) == {"pixels", "joints"}
    )
