"""Replay what RL-ViGen's Robosuite did, and compare joints, rewards and frames.

With -rP, each test prints its errors. docs/validation.md has the worst of them.
"""

import numpy as np
import pytest

import vigen
from vigen.difficulty_presets import paper_pack
from vigen.difficulty_presets.loader import load_level
from vigen.tasks.engine import mujoco

PEG = "two-arm-peg-in-hole"
OTHER_ARMS = [(task, arm) for task in ("door", "lift", PEG) for arm in ("IIWA", "Kinova3")]
BY_EPISODE = (
    *("actions", "rewards", "success", "qpos", "qvel", "frames"),
    *("body_pos", "body_quat", "geom_rgba", "gripper_target"),
)


@pytest.fixture
def episodes(shared):
    """Read a recording as a list of episodes, each with the arrays that they share."""

    def read(name):
        with np.load(shared / f"assets/more-recordings/{name}.npz") as file:
            arrays = dict(file)
        if arrays["body_pos"].ndim == 2:
            return [arrays]
        return [
            arrays | {key: arrays[key][k] for key in BY_EPISODE if key in arrays}
            for k in range(len(arrays["qpos"]))
        ]

    return read


def resize(model, name, size):
    """Give the cube or the peg the size that the original drew, and the mass that follows."""
    geom = model.geom(name)
    body = model.body(geom.bodyid[0])
    if name == "cube_g0":
        body.invweight0 /= size.prod() / geom.size.prod()  # it sets how soft its contacts are
        body.mass *= size.prod() / geom.size.prod()
        body.inertia = body.mass * ((size**2).sum() - size**2) / 3
        extent = size
    elif name == "peg_g0":
        radius, half_length = size[:2]
        body.mass *= (radius / geom.size[0]) ** 2
        across = (3 * radius**2 + 4 * half_length**2) / 12
        body.inertia = body.mass * np.array([across, across, radius**2 / 2])
        extent = np.array([radius, radius, half_length])
    else:
        extent = None
    geom.size = size
    if extent is not None:
        geom.rbound = np.linalg.norm(extent)
        model.geom_aabb[geom.id, 3:] = model.bvh_aabb[model.body_bvhadr[body.id], 3:] = extent


def restore(env, episode, scene=0):
    env.reset(seed=0, options={"episode": scene})
    model, data, simulation = env.model, env.data, env._simulation
    for k, name in enumerate(episode["body_names"]):
        model.body(name).pos = episode["body_pos"][k]
        model.body(name).quat = episode["body_quat"][k]
    for k, name in enumerate(episode["geom_names"]):
        if name.startswith(("cube", "peg")):
            resize(model, name, episode["geom_size"][k])
        if "geom_rgba" in episode:
            model.geom(name).rgba = episode["geom_rgba"][k]
    data.qpos[:], data.qvel[:] = episode["qpos"][0], episode["qvel"][0]
    mujoco.mj_forward(model, data)
    # The original carries the fingers' target over from its last episode.
    simulation._command(np.zeros(env.action_space.shape))
    if "gripper_target" in episode and (gripper := simulation._arms[0]._gripper):
        gripper.opening[:] = episode["gripper_target"]


def replay(env, episode, steps, scene=0):
    """Return the worst joint's error at the end, the worst frame's, and the two returns."""
    restore(env, episode, scene)
    actions = episode.get("actions", np.zeros((steps, *env.action_space.shape)))[:steps]
    frames, total = [env.render().transpose(2, 0, 1)], 0.0
    for action in actions:
        observation, reward, *_ = env.step(action)
        frames.append(observation[-3:])
        total += reward
    last_pose = episode["qpos"][min(steps, len(episode["qpos"]) - 1)]
    joint_error = abs(env.data.qpos - last_pose).max()
    shown = zip(episode.get("frame_steps", ()), episode.get("frames", ()), strict=False)
    errors = [abs(frames[k] - frame.astype(int)).mean() for k, frame in shown if k <= steps]
    frame_error, recorded = max(errors, default=0), episode["rewards"][:steps].sum()
    print(f"joints {joint_error:.4f}, frames {frame_error:.2f}, {total:.3f} for {recorded:.3f}")
    return joint_error, frame_error, total, recorded


def other_arm(task, arm, **options):
    return vigen.make(f"robosuite/{task}", "cross-embodiment", variant=arm, **options).unwrapped


def test_whole_episodes_of_door(episodes):
    env = vigen.make("robosuite/door").unwrapped
    limits = [(0.02, 1.5), (0.1, 3.5)]  # of the expert's episode, and of one of random actions
    for episode, (radians, shades) in zip(episodes("door-train-whole"), limits, strict=True):
        joint_error, frame_error, total, recorded = replay(env, episode, 500)
        assert joint_error < radians and frame_error < shades
        assert total == pytest.approx(recorded, rel=0.001)


@pytest.mark.parametrize(("task", "arm"), OTHER_ARMS)
def test_the_other_arms(episodes, task, arm):
    env, name = other_arm(task, arm), f"{task}-cross-embodiment-{arm}"
    [episode] = episodes(name)
    joint_error, frame_error, total, recorded = replay(env, episode, 40)
    assert joint_error < 0.03 and frame_error < 0.5
    assert total == pytest.approx(recorded, rel=0.005)


@pytest.mark.slow
@pytest.mark.parametrize(("task", "arm"), OTHER_ARMS)
def test_the_other_arms_floors_and_start_states(episodes, task, arm):
    env, name = other_arm(task, arm, pixels=False), f"{task}-cross-embodiment-{arm}"
    # Whole episodes with contact are chaotic, so only their means can agree.
    for kind, tolerance in {"zero": 0.01, "random": 0.15}.items():
        if (task, arm, kind) == ("lift", "Kinova3", "zero"):
            continue  # there is no such recording
        recorded = [each | {"frames": ()} for each in episodes(f"{name}-{kind}")]
        returns = [replay(env, each, len(each["rewards"]))[2:] for each in recorded]
        ours, theirs = np.mean(returns, axis=0)
        assert ours == pytest.approx(theirs, rel=tolerance, abs=0.3)

    fresh = other_arm(task, arm, pixels=False)
    starts = []
    for episode in range(100):
        fresh.reset(seed=0, options={"episode": episode})
        starts.append(fresh.data.qpos[:7].copy())
    theirs = np.array([each["qpos"][:7] for each in episodes(f"{name}-starts")])
    np.testing.assert_allclose(np.mean(starts, axis=0), theirs.mean(axis=0), atol=0.012)
    np.testing.assert_allclose(np.std(starts, axis=0), theirs.std(axis=0), atol=0.008)


@pytest.mark.parametrize(
    ("task", "level", "scene"),
    [
        *(("lift", "easy", 8), ("lift", "medium", 3), ("lift", "hard", 6)),
        *((PEG, "easy", 2), (PEG, "medium", 5), (PEG, "hard", 9)),
    ],
)
def test_lift_and_the_peg_at_the_test_levels(episodes, shared, paper_cache, task, level, scene):
    paper_pack.fetch(load_level("robosuite", level).pack_files(task), str(shared / "assets/paper"))
    env = vigen.make(f"robosuite/{task}", level, assets="paper").unwrapped
    for episode in episodes(f"{task}-{level}-scene{scene}"):
        joint_error, frame_error, total, recorded = replay(env, episode, 40, scene)
        assert joint_error < 0.03 and frame_error < 1.5
        assert total == pytest.approx(recorded, rel=0.005)
