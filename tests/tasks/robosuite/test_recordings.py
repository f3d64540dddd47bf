"""Our environments against recordings of RL-ViGen's own."""

import csv

import numpy as np
import pytest

import vigen
from vigen.difficulty_presets import paper_pack
from vigen.difficulty_presets.loader import load_level
from vigen.tasks.engine import mujoco

TASKS = ["door", "lift", "two-arm-peg-in-hole"]


def restore(env, recording):
    """Put the environment in the recording's first state, and return what it sees."""
    env.reset(seed=0)
    model, data = env.unwrapped.model, env.unwrapped.data
    bodies = zip(
        recording["body_names"], recording["body_pos"], recording["body_quat"], strict=True
    )
    for name, position, turn in bodies:
        model.body(name).pos, model.body(name).quat = position, turn
    for name, size in zip(recording["geom_names"], recording["geom_size"], strict=True):
        geom = model.geom(name)  # fails if our model lacks one of the paper's geoms
        if name.startswith(("cube", "peg")):
            geom.size = size
    data.qpos[:], data.qvel[:] = recording["qpos"][0], recording["qvel"][0]
    mujoco.mj_forward(model, data)
    return env.render().transpose(2, 0, 1).astype(int)


@pytest.mark.parametrize("renderer", ["portable", "gl"])
@pytest.mark.parametrize("task", TASKS)
def test_first_training_frame(shared, request, task, renderer):
    if renderer == "gl" and "Mesa 22." not in request.getfixturevalue("opengl"):
        pytest.skip("other OpenGL drivers round differently from the one that made the recordings")
    recording = np.load(shared / f"assets/original/{task}-train.npz")
    with vigen.make(task, renderer=renderer) as env:
        assert abs(restore(env, recording) - recording["frames"][0]).mean() <= 0.1


@pytest.mark.parametrize("task", TASKS)
def test_recorded_actions_earn_the_recorded_return(shared, task):
    recording = np.load(shared / f"assets/original/{task}-train.npz")
    env = vigen.make(task)
    restore(env, recording)
    steps = [env.step(action) for action in recording["actions"]]
    assert sum(step[1] for step in steps) == pytest.approx(recording["rewards"].sum(), rel=0.01)
    assert abs(steps[-1][0][-3:] - recording["frames"][-1].astype(int)).mean() < 1


@pytest.mark.parametrize("level", ["easy", "medium", "hard"])
@pytest.mark.parametrize("task", TASKS)
def test_test_levels_with_the_paper_pack(shared, paper_cache, task, level):
    paper_pack.fetch(load_level("robosuite", level).pack_files(task), str(shared / "assets/paper"))
    recording = np.load(shared / f"assets/original/{task}-{level}.npz")
    env = vigen.make(task, level, assets="paper")
    frame = restore(env, recording)
    # Tints are random, so leave out the pixels that change with them.
    env.unwrapped.model.geom_rgba[env.unwrapped.model.geom_matid < 0, :3] = 1, 0, 1
    if level == "medium":
        robot = [
            g
            for g in range(env.unwrapped.model.ngeom)
            if "robot" in env.unwrapped.model.geom(g).name
        ]
        env.unwrapped.model.geom_rgba[robot, :3] = 1, 0, 1
    untinted = abs(env.render().transpose(2, 0, 1) - frame).max(axis=0) <= 2
    assert untinted.mean() > 0.5
    assert abs(frame - recording["frames"][0])[:, untinted].mean() < 1.5  # decoders round apart


def test_scenes_are_the_paper_s(shared):
    with (shared / "reference/robosuite-scenes.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["level"] != "train"]
    listed = {
        (task, level, str(number), surface, texture.removeprefix("stock/") + ".png")
        for level in ("easy", "medium", "hard")
        for task, scenes in load_level("robosuite", level).texture.scenes.items()
        if task in {row["task"] for row in rows}
        for number, scene in enumerate(scenes)
        for surface, texture in scene.items()
    }
    never_changed = ("peg", "plate", "handle1", "handle2")  # as the recordings show
    assert listed == {tuple(r.values()) for r in rows if r["surface"] not in never_changed}
