"""What every registered task promises at every level."""

import gc

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import vigen
from vigen.difficulty_presets.loader import levels_of
from vigen.tasks import registry


def cases():
    """There are 2,000. CI takes each level on one task, and so most tasks at some level."""
    suites = [*registry.local_suites(), *registry.SUITES_BY_NAME]  # CARLA has its own test
    for task in [task for suite in suites for task in registry.tasks_of(suite)]:
        siblings = registry.tasks_of(task.suite)
        for place, level in enumerate(levels_of(task.suite).values()):
            marks = [] if task == siblings[place % len(siblings)] else [pytest.mark.slow]
            for variant in level.variants:
                name = f"{task.suite}-{task.name}-{level.name}-{variant}"
                yield pytest.param(task, level, variant, id=name, marks=marks)


def play(env, episode, steps=4, between=lambda: None):
    """The frames, and the bytes of every state and reward."""
    actions = np.random.default_rng(1).uniform(-1, 1, (steps, *env.action_space.shape))
    data = env.unwrapped.data
    observations = [env.reset(seed=7, options={"episode": episode})[0]]
    physics = [data.qpos.copy(), data.xpos.flatten(), data.xquat.flatten()]
    if env.unwrapped._task.suite == "metaworld":  # some vary only their goal, which is a site
        physics.append(data.site_xpos.flatten())
    for action in actions:
        between()
        observation, reward, *_ = env.step(action)
        observations.append(observation)
        physics += [data.qpos.copy(), data.qvel.copy(), [reward]]
    if isinstance(observation, dict):
        physics += [seen["joints"] for seen in observations]
        observations = [seen["pixels"] for seen in observations]
    return np.array(observations), np.concatenate(physics).tobytes()


@pytest.fixture(scope="module")
def in_training_scene():
    played = {}

    def lookup(task):
        if task not in played:
            with vigen.make(task.id) as env:
                played[task] = play(env, 3)
        return played[task]

    return lookup


@pytest.mark.filterwarnings("ignore:.*Box observation space m")  # joint limits are soft
@pytest.mark.parametrize(("task", "level", "variant"), list(cases()))
def test_contract(task, level, variant, in_training_scene):
    has_screen = "screen" in task.simulation_class().parts(task.scene).surfaces
    if level.source == "dmc-gb2" and level.background and not has_screen:
        with pytest.raises(vigen.InputError, match="DMC-GB2 has no video"):
            vigen.make(task.id, level.name)
        return
    if task.suite == "robosuite":
        gc.collect()  # earlier cases' scenes are in reference cycles, and would fill the memory
    clean_frames, clean_physics = in_training_scene(task)
    same_control = {"variant": variant, "action_repeat": task.action_repeat}
    fresh, used = (vigen.make(task.id, level, **same_control) for _ in range(2))
    check_env(used.unwrapped, skip_render_check=True, skip_close_check=True)
    frames, physics = play(fresh, 3)

    # Nothing is left of an earlier episode, and neither a neighbour nor NumPy's generator matters.
    earlier_frames, earlier_physics = play(used, 2)
    again = play(used, 3, between=lambda: (fresh.reset(seed=1), np.random.uniform()))
    assert np.array_equal(again[0], frames)
    assert again[1] == physics
    one_start = task.suite == "locomotion"
    assert (earlier_physics == physics) == one_start
    assert np.array_equal(earlier_frames, frames) == (one_start and not level.factor_names)

    assert (physics == clean_physics) == (level.embodiment is None)
    change = abs(frames - clean_frames.astype(int)).mean()
    looks_down = task.name.startswith(("reacher", "humanoid", "quadruped-run"))
    sees_no_sky = looks_down and level.name.endswith("video-easy")
    is_slight = (
        level.name.startswith("object-color")  # a small body fills few pixels
        or level.name.startswith("moving-light")  # it has hardly moved in four steps
        or level.name.startswith("light-color-easy")  # a faint tint
        # The cup's light is directional, so moving it changes only the shadows.
        or (task.name == "cup-catch" and level.name.startswith("light-position"))
        or task.suite == "gym"
    )
    if not level.factor_names or sees_no_sky:
        assert change == 0
    else:
        assert change > (0 if is_slight else 0.5)


def test_observation_is_the_last_three_frames_oldest_first():
    env = gymnasium.make("vigen/robosuite-door-v0", level="Easy", render_mode="rgb_array")
    observation, info = env.reset(seed=0, options={"episode": 13})
    assert (observation.shape, observation.dtype, info["scene"]) == ((9, 84, 84), np.uint8, 3)
    frames = [env.render().transpose(2, 0, 1)] * 3
    for _ in range(3):
        assert np.array_equal(observation, np.concatenate(frames[-3:]))
        observation = env.step(np.ones(7, np.float32))[0]
        frames.append(env.render().transpose(2, 0, 1))
    assert not np.array_equal(frames[-1], frames[-2])


def test_resets_take_the_following_episodes_and_leave_numpy_alone():
    env = vigen.make("lift", pixels=False, training=True)
    np.random.seed(5)
    env.reset(seed=3)
    env.reset()
    second = env.unwrapped.data.qpos.copy()
    env.reset(seed=3, options={"episode": 1})
    assert np.array_equal(env.unwrapped.data.qpos, second)
    assert np.random.uniform() == np.random.RandomState(5).uniform()


def test_action_repeat_sums_rewards_and_keeps_the_horizon():
    single, repeated = (vigen.make("lift", pixels=False, action_repeat=n) for n in (1, 300))
    single.reset(seed=0), repeated.reset(seed=0)
    rewards = [single.step(np.zeros(7))[1:4] for _ in range(500)]
    first, last = repeated.step(np.zeros(7))[1:4], repeated.step(np.zeros(7))[1:4]
    assert [ended for _, _, ended in rewards] == [False] * 499 + [True]
    assert (first[1:], last[1:]) == ((False, False), (False, True))
    assert first[0] + last[0] == pytest.approx(sum(reward for reward, *_ in rewards))
    with pytest.raises(gymnasium.error.ResetNeeded):
        repeated.step(np.zeros(7))


@pytest.mark.parametrize("arm", ["IIWA", "Kinova3"])
def test_a_gripper_that_jams_ends_its_episode(here, arm):
    env = vigen.make("door", "cross-embodiment", variant=arm, pixels=False)
    env.reset(seed=0)
    env.unwrapped.data.qvel[9] = 1e12
    assert env.step(np.zeros(7))[1:4] == (0, True, False)
    env.reset(seed=0)
    assert env.step(np.zeros(7))[2:4] == (False, False)


def test_diverged_physics_is_an_error_and_not_a_score(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo writes its warnings to a file
    env = vigen.make("lift", pixels=False)
    env.reset(seed=0)
    env.unwrapped.data.qvel[0] = 1e12
    with pytest.raises(vigen.RunError, match="diverged"):
        env.step(np.zeros(7))
    env.reset(seed=0)
    assert env.step(np.zeros(7))[1] > 0


@pytest.mark.parametrize("action", [np.zeros(12), np.full(7, np.nan)])
def test_bad_actions_are_refused(action):
    env = vigen.make("lift", pixels=False)
    env.reset(seed=0)
    with pytest.raises(vigen.InputError, match="7 finite actions"):
        env.step(action)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "robosuite/lfit"}, "Did you mean 'lift'"),
        ({"variant": "IIWA"}, "Unknown variant"),
        ({"level": "cross-embodiment", "variant": "Sawyer"}, "IIWA, Kinova3"),
        ({"renderer": "vulkan"}, "portable, gl"),
        ({"assets": "mine"}, "builtin, paper"),
        ({"image_size": 0}, "image_size must be"),
        ({"action_repeat": 1.5}, "action_repeat must be"),
    ],
)
def test_bad_options_name_the_fix(options, message):
    with pytest.raises(vigen.InputError, match=message):
        vigen.make(**{"task": "lift", **options})


@pytest.mark.parametrize(
    "name", ["TwoArmPegInHole", "two_arm_peg_in_hole", "Robosuite/Two-Arm-Peg-In-Hole"]
)
def test_task_spellings(name):
    assert registry.find_task(name).id == "robosuite/two-arm-peg-in-hole"


@pytest.mark.parametrize(
    ("task", "repeat", "steps", "fps"),
    [("walker-walk", 8, 125, 5), ("cartpole-swingup", None, 500, 50), ("adroit/pen", 1, 100, 100)],
)
def test_an_environment_states_its_own_horizon_and_rate(task, repeat, steps, fps):
    env = vigen.make(task, action_repeat=repeat, pixels=False)
    env.reset(seed=0), env.step(np.zeros(env.action_space.shape))
    assert (env.spec.max_episode_steps, env.metadata["render_fps"]) == (steps, pytest.approx(fps))
    assert env.unwrapped.data.time == pytest.approx(1 / fps)
    assert set(vigen.__all__) <= set(dir(vigen))
