"""`vigen.register_env`: what it finds, what it keeps as it is, and what it refuses."""

import re
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.mujoco import MujocoEnv

import vigen
from vigen.benchmark import cli
from vigen.difficulty_presets.loader import load_level
from vigen.tasks.engine import mujoco
from vigen.tasks.identity import describe


class Push(MujocoEnv):
    def __init__(self, weight=1.0, goal_radius=0.1):
        super().__init__("./push.xml", frame_skip=25, observation_space=None)
        self.weight = weight
        self.goal_radius = goal_radius  # which no short trial would show

    def reset_model(self):
        self.data.qpos[:2] = self.np_random.uniform(-0.1, 0.1, size=2)

    def step(self, action):
        self.do_simulation(action, self.frame_skip)
        position = self.data.body("pusher").xpos[0]
        return None, self.weight * position, False, False, {"far": position > 0}


def edit_model(old, new):
    text = Path("push.xml").read_text()
    assert old in text
    Path("push.xml").write_text(text.replace(old, new))


def register(env=Push, **given):
    return vigen.register_env("mine/push", env, **{"horizon": 10, **given})


def environment_id(spec):
    return describe(spec, load_level("mine", "train"), "portable", "builtin")["environment"]


def test_the_manual_s_example_goes_from_a_file_to_a_table(root, python, here):
    page = (root / "docs/own-task.md").read_text()
    script = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    assert len([line for line in script.splitlines() if line]) < 15
    script = script.replace("frames=6000", "frames=20").replace('"hard"]', '"hard"], episodes=2')
    # The floors go to the test's folder.
    script = f"import vigen.results.scores.floors as f; f.cache_dir = f.Path.cwd\n{script}"
    done = python(script, cwd=here)
    assert done.returncode == 0, done.stderr
    assert re.search(r"```text\n(.*?)```", page, re.DOTALL)[1] in done.stderr
    assert re.search(r"train +easy +hard", done.stdout)
    assert re.search(r"^DrQ-v2 .*\n^floor +measured( +-?\d+\.\d+){3}$", done.stdout, re.MULTILINE)


@pytest.mark.parametrize("env_id", ["Ant-v5", "Pusher-v5", "FetchPush-v4"])
def test_rewards_are_the_environment_s_own_bit_for_bit(env_id):
    vigen.register_env("mine/task", env_id)
    ours, own = vigen.make("mine/task", "hard").unwrapped, gymnasium.make(env_id)
    ours.reset(seed=0)
    ours._simulation.reset(5)
    own.reset(seed=5)
    space = own.action_space
    for action in np.random.default_rng(0).uniform(-1, 1, (20, *space.shape)):
        _, reward, terminated, *_ = own.step((action * space.high).astype(space.dtype))
        assert ours.step(action)[1:3] == (reward, terminated)
        assert np.array_equal(ours._simulation.own_data.qpos, own.unwrapped.data.qpos)


@pytest.mark.parametrize("env_id", ["Reacher-v5", "Pusher-v5"])
def test_a_model_without_a_camera_is_seen_as_gymnasium_draws_it(opengl, python, env_id):
    draw = f"""
import gymnasium, numpy
env = gymnasium.make("{env_id}", render_mode="rgb_array", width=84, height=84)
env.reset(seed=0)
numpy.save("own.npy", env.render())
"""
    assert python(draw, cwd=Path.cwd(), MUJOCO_GL="egl").returncode == 0
    ours = vigen.make(f"gym/{env_id}").unwrapped
    ours.reset(seed=0)
    ours._simulation.reset(0)
    assert abs(ours.render().astype(int) - np.load("own.npy")).mean() < 0.5


def test_masks_show_the_robot_and_the_objects_that_were_found_or_given():
    def masks():
        env = vigen.make("mine/push", "hard", modalities="rgb depth segmentation")
        return env.reset(seed=0)[0]["segmentation"][-1]

    register()
    found = masks()
    assert found[42, 42] == 2 and set(found[:, :32].ravel()) == {0, 1}
    register(objects="pusher")
    assert np.array_equal(masks(), np.choose(found, [0, 2, 1]))


def test_a_surface_that_is_given_takes_the_level_s_texture():
    edit_model("<light", '<geom name="slab" type="box" size="0.2 0.2 0.01" pos="0 0.6 0"/><light')

    def slab(level):
        env = vigen.make("mine/push", level, factor="texture" if level else None).unwrapped
        env.reset(seed=0)
        return env.render()[6:16, 37:47].astype(int)

    register()
    assert np.array_equal(slab("easy"), slab(None))
    register(surfaces={"Table": "slab"})
    assert abs(slab("easy") - slab(None)).mean() > 5


def test_a_black_object_is_not_taken_for_the_background():
    edit_model("0.9 0.2 0.2 1", "0 0 0 1")
    register()
    env = vigen.make("mine/push", "hard").unwrapped
    for episode in range(5):
        env.reset(seed=0, options={"episode": episode})
        assert env.render()[39:45, 39:45].std(axis=(0, 1)).max() < 4  # only its shading


def test_the_protocol_follows_the_model_the_rewards_and_the_parts():
    first = environment_id(register())
    assert environment_id(register(lambda: Push())) == first
    others = [
        environment_id(register(lambda: Push(weight=2))),
        environment_id(register(lambda: Push(goal_radius=0.2))),
        environment_id(register(surfaces={"floor": []})),
        environment_id(register(success="far")),
    ]
    for old, new in [('mass="0.2"', 'mass="0.3"'), ("0.8 0.8 0.8", "0.8 0.8 0.7")]:
        edit_model(old, new)
        others.append(environment_id(register()))
    assert len({first, *others}) == 7


def test_a_model_that_changed_after_it_was_registered_is_not_scored():
    register()
    edit_model('mass="0.2"', 'mass="2"')
    with pytest.raises(vigen.InputError, match="not the one that was registered"):
        vigen.make("mine/push")


class Rightwards:
    def act(self, observation):
        return np.array([1.0, 0.0])


@pytest.mark.usefixtures("no_workers")
def test_floors_are_measured_once_and_only_serve_their_own_model(capsys):
    def floor():
        episodes = vigen.evaluate(Rightwards(), "mine", "hard", episodes=3)
        return vigen.scores(episodes)["floor"].iloc[0]

    register()
    first = floor()
    assert floor() == first and capsys.readouterr().err.count("Measuring the floors") == 1
    register(lambda: Push(weight=2))
    assert floor() == pytest.approx(2 * first)


@pytest.mark.usefixtures("no_workers")
def test_a_task_goes_to_a_leaderboard_the_gallery_and_a_diagnosis(here, capsys):
    (here / "agent.py").write_text(
        "class Agent:\n    def __init__(self, observation_space, action_space):\n        pass\n"
        "    def act(self, observation):\n        return [1.0, 0.0]\n"
    )
    register(success="far", metric="success_percent", horizon=20, episodes=3)
    for command in [
        "eval --agent agent.py:Agent --suite mine --level train hard --out run",
        "submit run --name Rightwards --leaderboard board.csv",
        "leaderboard --leaderboard board.csv --check",
        "verify run --agent agent.py:Agent",
        "gallery --suite mine --animation none",
        "diagnose --agent agent.py:Agent --task mine/push --episodes 2 --intensity 1",
    ]:
        assert cli.main(command.split()) == 0, capsys.readouterr().err
    assert set(vigen.scores("run")["mean"]) == {100}
    assert "Rightwards" in (here / "board.csv").read_text()


def test_a_limit_of_the_environment_s_own_truncates_the_episode():
    register(lambda: gymnasium.wrappers.TimeLimit(Push(), 3))
    env = vigen.make("mine/push", pixels=False)
    env.reset(seed=0)
    assert [env.step(np.zeros(2))[2:4] for _ in range(3)][1:] == [(False, False), (False, True)]


@pytest.mark.parametrize(
    ("name", "surface"),
    [("RetainingWall", "wall"), ("TABLE_2", "table"), ("background", None), ("turntable", None)],
)
def test_a_surface_is_known_by_a_word_of_its_name(name, surface):
    edit_model("<light", f'<geom name="{name}" size="0.1" pos="0 0.6 0"/><light')
    found = [each.name for each in register().wrapped.survey.surfaces if 0 in each.geoms]
    assert found == ([surface] if surface else [])


class TellingLate(Push):
    def step(self, action):
        is_over = self.data.time > 2
        return *super().step(action)[:2], is_over, False, {"won": True} if is_over else {}


def test_a_success_that_is_told_only_at_the_end_counts():
    register(TellingLate, success="won", horizon=50)
    env = vigen.make("mine/push", pixels=False, action_repeat=50)
    env.reset(seed=0)
    assert env.step(np.zeros(2))[4] == {"success": True}


class Unseeded(Push):
    def reset_model(self):
        self.data.qpos[:2] = np.random.default_rng().uniform(-0.1, 0.1, size=2)


class Remembering(Push):
    def reset_model(self):
        self.weight += 1


class ColorSeeking(Push):
    def step(self, action):
        return None, self.model.geom_rgba[1, 0], *super().step(action)[2:]


class Discrete(Push):
    def __init__(self):
        super().__init__()
        self.action_space = gymnasium.spaces.Discrete(3)


class Compiled(Push):
    def _initialize_simulation(self):
        model = mujoco.MjModel.from_binary_path("push.mjb")
        return model, mujoco.MjData(model)


class Rebuilding(Push):
    def reset_model(self):
        self.data = mujoco.MjData(self.model)


class Broken(Push):
    def step(self, action):
        return 1 / 0


@pytest.mark.parametrize(
    ("env", "given", "message"),
    [
        (Unseeded, {}, "does not repeat from a seed"),
        (Remembering, {}, "does not repeat from a seed"),
        (ColorSeeking, {}, "must change pixels alone"),
        (Discrete, {}, "needs a Box"),
        (Compiled, {}, "cannot add textures"),
        (Rebuilding, {}, "makes a new MjData"),
        (Broken, {}, "failed in a trial episode: ZeroDivisionError"),
        ("CartPole-v1", {}, "no MuJoCo model"),
        ("HalfCheta-v5", {}, "Did you mean 'HalfCheetah-v5'"),
        (lambda: None, {}, "Return a gymnasium.Env"),
        (Push, {"horizon": None}, "Give register_env a `horizon`"),
        ("Reacher-v5", {"horizon": 51}, "ends its episodes after 50 steps"),
        (Push, {"horizon": 0}, "horizon must be a whole number"),
        (Push, {"camera": "tops"}, "Did you mean 'top'"),
        (Push, {"surfaces": {"table": "boxx"}}, "Did you mean 'box'"),
        (Push, {"objects": ["boxx"]}, "Did you mean 'box'"),
        (Push, {"success": "done"}, "has no 'done', only: far"),
        (Push, {"metric": "success_percent"}, "Name the key with `success`"),
    ],
)
def test_what_cannot_be_a_task_is_refused_with_the_reason(env, given, message):
    mujoco.mj_saveModel(mujoco.MjModel.from_xml_path("push.xml"), "push.mjb")
    with pytest.raises(vigen.InputError, match=message):
        register(env, **given)
    with pytest.raises(vigen.InputError, match="Unknown suite"):
        vigen.make("mine/push")


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("<light ", '<light type="point" ', "lights of type"),
        (
            "<light ",
            '<flexcomp name="cloth" type="grid" count="2 2 1" pos="0 0.6 0.5" dim="2"/><light ',
            "flexes",
        ),
    ],
)
def test_a_model_that_cannot_be_drawn_is_refused(old, new, reason):
    edit_model(old, new)
    with pytest.raises(vigen.InputError, match=f"cannot draw {reason}"):
        register()


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("push", {}, "as in 'mine/push'"),
        ("mine/Push", {}, "lower-case"),
        ("dmc/push", {}, "suite 'dmc' of its own"),
        ("dmc-walker/walk", {}, "too like dmc/walker-walk"),
        ("mine/pu-sh", {}, "too like mine/push"),
        ("mine/other", {"success": "far", "metric": "success_percent"}, "has one metric"),
    ],
)
def test_a_name_must_fit_its_suite(name, given, message):
    register()
    with pytest.raises(vigen.InputError, match=message):
        vigen.register_env(name, Push, horizon=10, **given)
