"""The tasks and arms that are not the paper's."""

import lzma

import numpy as np
import pytest

import vigen
from vigen.benchmark.agents.entries import find_entries
from vigen.benchmark.request import EvaluationRequest
from vigen.difficulty_presets.loader import load_level
from vigen.results.scores.floors import Floors
from vigen.tasks import registry


def test_the_suite_s_score_stays_the_paper_s():
    tasks = [task.name for task in registry.default_tasks("robosuite")]
    assert tasks == ["door", "lift", "two-arm-peg-in-hole"]


def test_stack_has_the_scenes_of_lift():
    hard = load_level("robosuite", "hard")
    for stack, lift in zip(hard.scenes("stack"), hard.scenes("lift"), strict=True):
        assert stack.pop("object") == lift.pop("cube")
        assert stack == lift


@pytest.mark.parametrize(("asked", "found"), [(None, {"door", "lift"}), (["stack"], {"stack"})])
def test_a_further_task_is_not_guessed_from_an_agent_s_shapes(here, shared, asked, found):
    snapshot = lzma.decompress((shared / "assets/checkpoints/vigen-drqv2.pt.xz").read_bytes())
    (here / "ckpt.pt").write_bytes(snapshot)
    request = EvaluationRequest(["ckpt.pt"], "robosuite", ["hard"], tasks=asked)
    entries = find_entries(request, [load_level("robosuite", "hard")])
    assert {entry.task.name for entry in entries} == found


@pytest.mark.parametrize("arm", ["Sawyer", "UR5e", "Jaco"])
def test_a_level_can_name_a_further_arm(here, arm):
    (here / "arm.yaml").write_text(f"embodiment: {{arms: [{arm.lower()}]}}")
    env = vigen.make("lift", "arm.yaml", modalities="rgb eef")
    start, info = env.reset(seed=0)
    for _ in range(5):
        moved = env.step(np.array([0, 0, 1, 0, 0, 0, 0]))[0]
    assert info["variant"] == arm
    assert moved["eef"][2] > start["eef"][2] + 0.02


def test_dirt_that_is_wiped_goes_at_any_intensity():
    env = vigen.make("wipe", "easy", intensity=0.5).unwrapped
    clean = vigen.make("wipe", "easy", intensity=0.5, modalities="rgb segmentation").unwrapped
    env.reset(seed=0)
    is_dirt = clean.reset(seed=0)[0]["segmentation"][-1] == 2
    dirty = env.render()
    dirt = env.model.geom_matid == env.model.material("dirt_mat").id
    env.model.geom_rgba[dirt, 3] = 0
    assert dirty[is_dirt].mean() < 150 and env.render()[is_dirt].min() > 200


@pytest.mark.parametrize("suite", ["robosuite", "metaworld"])
def test_floors_ship(suite):
    tasks = registry.tasks_of(suite) if suite == "robosuite" else registry.default_tasks(suite)
    for task in tasks:
        assert len(Floors().at(suite, "train", [task.name], [""])) == 2, task.id
