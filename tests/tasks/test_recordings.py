"""Our environments against each recording of the originals. With -rP, each prints its error."""

import re
from pathlib import Path

import numpy as np
import pytest

import vigen
from vigen.difficulty_presets import paper_pack
from vigen.difficulty_presets.loader import load_level
from vigen.difficulty_presets.palettes import read_palettes
from vigen.tasks.engine import mujoco
from vigen.tasks.shifts import randomizer

FOLDER = Path(__file__).parents[3] / "shared/assets/recordings"
PATTERNS = {
    "dmc": r"dmc-(\w+-\w+)-(.+)",
    "adroit": r"adroit-(\w+)-(.+)",
    "a1 physics": r"(unitree-\w+)-(scaled|radians)",
    "a1 training scene": r"(unitree-\w+)-train-frames",
    "a1 paper's": r"(unitree-walk)-(easy|hard|color-hard)",
    "a1 ours": r"(unitree-walk)-(texture-hard|video-hard|camera-hard)",
    "robosuite resets": r"robosuite-door-(\w+)-scene(\d)-(master|2023)",
    "robosuite play": r"robosuite-door-(\w+)-scene(\d)-play",
}


def recordings(kind):
    matches = (re.fullmatch(PATTERNS[kind], path.stem) for path in sorted(FOLDER.glob("*.npz")))
    cases = [pytest.param(found[0], found.groups(), id=found[0]) for found in matches if found]
    skipped = pytest.param("", (), marks=pytest.mark.skip("needs third-party data in ../shared"))
    return pytest.mark.parametrize(("name", "words"), cases or [skipped])


def read(name):
    with np.load(FOLDER / f"{name}.npz") as arrays:
        return dict(arrays)


def test_every_recording_has_a_test(shared):
    names = [path.stem for path in FOLDER.glob("*.npz")]
    assert len(names) > 40
    assert [n for n in names if not any(re.fullmatch(p, n) for p in PATTERNS.values())] == []


@pytest.fixture(scope="module")
def pack(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paper_pack, "folder", lambda: folder)
        patch.setattr(paper_pack, "ORIGIN", (folder / "no-origin").as_uri())
        yield shared / "assets/paper"


@pytest.fixture
def make(pack, monkeypatch):
    """An environment on the paper's assets. A recording may fix its clips and palette entries."""

    def build(task, name, clips=None, body=None, sky=None, **options):
        level = load_level(task.partition("/")[0], name)
        if level.background and clips:  # few of them are at hand
            fewer = level.background.model_copy(update={"clips": clips})
            level = level.model_copy(update={"background": fewer})
        paper_pack.fetch(level.pack_files(task.partition("/")[2]), str(pack))
        if body is not None and body >= 0:  # the original draws these two separately

            def drawn(path):
                return [read_palettes(path)[body]._replace(sky=read_palettes(path)[sky].sky)]

            monkeypatch.setattr(randomizer, "read_palettes", drawn)
        return vigen.make(task, level, assets="paper", **options).unwrapped

    return build


def seen(env, qpos):
    env.data.qpos[:], env.data.qvel[:] = qpos, 0
    mujoco.mj_forward(env.model, env.data)
    return env.render()


def worst(ours, theirs):
    """The largest mean absolute difference of a frame, out of 255."""
    error = abs(np.array(ours, int) - theirs).mean(axis=(-3, -2, -1)).max()
    print(f"frames differ by {error:.2f}")
    return error


def advance(env, steps):
    """Move the lights and the clip as so many steps would."""
    for _ in range(steps):
        env._viewer.advance()


@recordings("dmc")
def test_dmc(make, name, words):
    recording, frames = read(name), []
    env = make(f"dmc/{words[0]}", words[1], clips=max(recording["clip"]) + 1)
    assert env._repeat == recording["action_repeat"]
    for k, (palette, clip) in enumerate(zip(recording["palette"], recording["clip"], strict=True)):
        env.reset(seed=0, options={"episode": max(palette, clip - 1, 0)})
        env.data.qpos[:], env.data.qvel[:] = recording["qpos"][k, 0], recording["qvel"][k, 0]
        mujoco.mj_forward(env.model, env.data)
        frames.append([env.render()])
        for action, reward in zip(recording["actions"][k], recording["rewards"][k], strict=True):
            observation, earned, *_ = env.step(action)
            frames[-1].append(observation[-3:].transpose(1, 2, 0))
            assert earned == pytest.approx(reward, abs=1e-5)
        np.testing.assert_allclose(env.data.qpos, recording["qpos"][k, -1], atol=1e-5)
    assert worst(frames, recording["frames"]) <= 2.5


@recordings("adroit")
def test_adroit(make, name, words):
    recording, (task, level) = read(name), words
    palettes = {"body": recording["body_palette"], "sky": recording["sky_palette"]}
    env = make(f"adroit/{task}", level, clips=2, **palettes)
    model, placed = env.model, {"door": "frame", "hammer": "nail_board", "pen": "target"}[task]

    def start():
        env.reset(seed=0)
        model.body(placed).pos, model.body(placed).quat = (
            recording["body_pos"],
            recording["body_quat"],
        )
        seen(env, recording["qpos"][0])

    start()
    camera = model.camera(env._task.camera)
    pose = recording["cam_pos"], recording["cam_quat"] / np.linalg.norm(recording["cam_quat"])
    if level.startswith("camera"):
        camera.pos, camera.quat, camera.fovy = *pose, recording["cam_fovy"]
    frames, steps = [], np.diff(recording["frame_steps"], prepend=0)
    for count, qpos in zip(steps, recording["drawn_qpos"], strict=True):
        advance(env, count)
        frames.append(seen(env, qpos)[::-1])
    assert worst(frames, recording["frames"]) <= 1

    start()
    steps = []
    for action, light in zip(recording["actions"], recording["light_pos"][1:], strict=True):
        steps.append(env.step(action))
        np.testing.assert_allclose(model.light_pos[0], light, atol=1e-6)
    alike = len(steps) if task == "pen" else 2  # the others part at their first contacts
    np.testing.assert_allclose(steps[alike - 1][0]["joints"], recording["joints"][alike], atol=1e-5)
    total = sum(step[1] for step in steps)
    print(f"return {total:.2f} against {recording['rewards'].sum():.2f}")
    assert total == pytest.approx(recording["rewards"].sum(), rel=0.01)
    assert steps[-1][4]["success"] == (recording["goal_steps"].sum() > 25)


@recordings("a1 physics")
def test_the_a1s_physics(name, words):
    recording = read(name)
    env = vigen.make(words[0], actions=words[1], pixels=False).unwrapped
    for k, actions in enumerate(recording["actions"]):
        env.reset(seed=0)
        rewards = [env.step(action)[1] for action in actions[:8]]
        np.testing.assert_allclose(env.data.ctrl, recording["ctrl"][k, 7], atol=1e-6)
        np.testing.assert_allclose(env.data.qpos, recording["qpos"][k, 8], atol=1e-6)
        np.testing.assert_allclose(rewards, recording["rewards"][k, :8], atol=5e-3)
        if k != 1:  # random actions make a chaotic episode
            total = sum(rewards) + sum(env.step(action)[1] for action in actions[8:])
            print(f"return {total:.1f} against {recording['rewards'][k].sum():.1f}")
            assert total == pytest.approx(recording["rewards"][k].sum(), rel=0.01)


@pytest.mark.parametrize("renderer", ["portable", "gl"])
@recordings("a1 training scene")
def test_the_a1s_training_scene_fallen_or_not(name, words, renderer, request):
    if renderer == "gl":
        request.getfixturevalue("opengl")
    recording = read(name)
    for k, camera in enumerate(("trunk", "side")):
        with vigen.make(words[0], camera=camera, renderer=renderer).unwrapped as env:
            env.reset(seed=0)
            frames = [seen(env, qpos) for qpos in recording["qpos"]]
        assert worst(frames, recording["frames"][:, k]) <= 2


class Draws:
    """Stands in for the lights' generator, and gives the draws that the original made."""

    def __init__(self, colours, offsets):
        self._uniform, self._offsets = iter([0 * colours, colours, 1]), offsets

    def uniform(self, low, high, size):
        drawn = next(self._uniform)
        assert np.all((low <= drawn) & (drawn <= high))
        return drawn

    def choice(self, choices, size):
        assert set(self._offsets.flat) <= set(choices)
        return self._offsets


@recordings("a1 paper's")
def test_the_a1s_levels_that_are_the_papers(make, monkeypatch, name, words):
    recording, level = read(name), load_level("locomotion", words[1])
    assert level.source == "paper"
    for k, expected in enumerate(recording["frames"]):
        palettes = {"body": recording["body_palette"][k], "sky": recording["sky_palette"][k]}
        env = make(f"locomotion/{words[0]}", words[1], **palettes)
        if level.light:
            colours = (
                recording["light_diffuse"][k, 0] - env.model.light_diffuse
            ) / level.light.diffuse
            draws = Draws(colours, recording["light_pos"][k, 0] - env.model.light_pos)
            stream = {"light": draws, "color": np.random.default_rng(0), "palette": None}
            monkeypatch.setattr(randomizer, "random_stream", lambda _, __, name, s=stream: s[name])
        env.reset(seed=0)
        frames = []
        for s, count in enumerate(np.diff(recording["frame_steps"], prepend=0)):
            advance(env, count)
            np.testing.assert_allclose(env.model.light_pos, recording["light_pos"][k, s], atol=1e-6)
            frames.append(seen(env, recording["qpos"][k, s]))
        assert worst(frames, expected) <= 2


@recordings("a1 ours")
def test_the_a1s_levels_that_differ_on_purpose_are_ours(make, name, words):
    recording, level = read(name), load_level("locomotion", words[1])
    env = make(f"locomotion/{words[0]}", words[1], clips=2)
    frames = []
    for k, poses in enumerate(recording["qpos"]):
        env.reset(seed=0, options={"episode": max(recording["floor"][k], 0)})
        if level.camera:
            env.model.camera("trunk").pos = recording["cam_xpos"][k, 0] - poses[0, :3]
        frames.append([seen(env, qpos) for qpos in poses])
    sizes = {"texture-hard": 97, "video-hard": 56, "camera-hard": 37}  # as in docs/validation.md
    assert level.source == "ours"
    assert worst(frames, recording["frames"]) == pytest.approx(sizes[words[1]], abs=1)


def door_as_recorded(env, recording, k):
    """The frame at the state of reset k, with the colours that the original drew for it."""
    for name, position, turn in zip(
        recording["body_names"], recording["body_pos"][k], recording["body_quat"][k], strict=True
    ):
        env.model.body(name).pos, env.model.body(name).quat = position, turn
    for name, colour in zip(recording["geom_names"], recording["geom_rgba"][k], strict=True):
        env.model.geom(name).rgba = colour
    return seen(env, recording["qpos"][k])


@recordings("robosuite resets")
def test_robosuites_consecutive_resets(make, name, words):
    recording, (level, scene, code) = read(name), words
    env = make("robosuite/door", level + "-2023" * (code == "2023"))
    geoms = [env.model.geom(geom).id for geom in recording["geom_names"]]
    before = recorded_before = env.model.geom_rgba[geoms, :3].copy()
    is_robot = np.array([geom.startswith(("robot", "gripper")) for geom in recording["geom_names"]])
    is_drawn = env.model.geom_group[geoms] > 0
    paths, frames = recording["light_path"][::-1], []
    for k, recorded in enumerate(recording["geom_rgba"][:, :, :3]):
        episode = (k - int(scene)) % 10 * 10 + int(scene)
        assert env.reset(seed=0, options={"episode": episode})[1]["scene"] == int(scene)
        ours = env.model.geom_rgba[geoms, :3].copy()
        # The same geoms change, each to 0.8 of its last colour, or its first, and 0.2 of a draw.
        changed = abs(recorded - recorded_before).max(axis=1) > 1e-6
        assert (changed == (abs(ours - before).max(axis=1) > 1e-6))[is_drawn].all()
        tinted = changed & ~is_robot & (recorded < 1).any(axis=1)
        for draws in (ours - 0.8 * before, recorded - 0.8 * recorded_before):
            assert draws[tinted].min() > -1e-6 and 0.15 < draws[tinted].max() < 0.2 + 1e-6
        if code == "2023":
            before, recorded_before = ours, recorded
        frames.append(door_as_recorded(env, recording, k))
        later = len(recording["frames"]) - 1 - k
        for position in paths[later] if later < len(paths) else ():
            np.testing.assert_allclose(env.model.light_pos[0], position, atol=1e-9)
            advance(env, 1)
    assert worst(frames, recording["frames"]) <= 1


@recordings("robosuite play")
def test_the_door_agent_earns_what_it_earned_in_the_original(make, name, words):
    recording, (level, scene) = read(name), words
    env, agent = make("robosuite/door", level), vigen.load_agent("reference:robosuite-door")
    for k, (actions, rewards) in enumerate(
        zip(recording["actions"], recording["rewards"], strict=True)
    ):
        env.reset(seed=0, options={"episode": int(scene)})
        frame = door_as_recorded(env, recording, k)
        assert worst(frame, recording["frames"][k]) <= 1
        first = agent.act(np.tile(frame.transpose(2, 0, 1), (3, 1, 1)))
        np.testing.assert_allclose(first, actions[0], atol=0.02)
        total = sum(env.step(action)[1] for action in actions)
        print(f"return {total:.2f} against {rewards.sum():.2f}")
        assert total == pytest.approx(rewards.sum(), rel=0.05)
