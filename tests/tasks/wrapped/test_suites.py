"""The suites `gym` and `metaworld`."""

import sys

import numpy as np
import pandas as pd
import pytest

import vigen
from vigen.benchmark import cli
from vigen.difficulty_presets.loader import load_level
from vigen.results.records.runs import read_run
from vigen.tasks import registry
from vigen.tasks.identity import describe
from vigen.tasks.wrapped import metaworld
from vigen.tasks.wrapped.survey import survey_of


@pytest.mark.parametrize("task", registry.tasks_of("gym"), ids=lambda task: task.name)
def test_what_is_listed_of_a_task_is_what_a_survey_finds(task):
    found = survey_of(task.wrapped)
    assert (task.action_size, task.horizon) == (found.action_size, found.horizon)
    assert (task.camera, task.simulators) == (found.camera, ("mujoco", found.package))


@pytest.mark.parametrize("env_id", ["InvertedPendulum-v5", "PointMaze_UMaze-v3"])
def test_a_registered_id_is_scored_by_a_worker_with_no_plug_in(here, env_id):
    command = f"eval --agent random --suite gym --task {env_id} --level hard --episodes 2 --out run"
    assert cli.main([*command.split(), "--workers", "1"]) == 0
    episodes = pd.read_csv(here / "run/episodes.csv")
    assert list(episodes["task"]) == [env_id.lower().replace("_", "-")] * 2


def test_these_suites_count_only_where_they_are_named():
    assert registry.find_task("metaworld/hammer").id == "metaworld/hammer-v3"
    assert registry.find_task("hammer").id == "adroit/hammer"
    assert not {"gym", "metaworld"} & set(registry.suites())


def test_a_task_s_name_imports_no_module():
    with pytest.raises(vigen.InputError, match="Unknown task"):
        registry.find_task("gym/this:Ant-v5")
    assert "this" not in sys.modules


def test_without_meta_world_the_message_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(metaworld.util, "find_spec", lambda name: None)
    with pytest.raises(vigen.InputError, match="make metaworld"):
        metaworld.make_env("reach-v3")


def test_meta_world_s_tasks_are_all_there_and_its_ten_make_the_score():
    from metaworld import env_dict

    assert {t.name for t in registry.tasks_of("metaworld")} == set(env_dict.ALL_V3_ENVIRONMENTS)
    assert {t.name for t in registry.default_tasks("metaworld")} == set(env_dict.MT10_V3)


@pytest.mark.filterwarnings("ignore:Constant")  # the policies' own, about their gains
@pytest.mark.parametrize("task", registry.default_tasks("metaworld"), ids=lambda task: task.name)
def test_meta_world_s_scripted_policies_succeed(task):
    from metaworld.policies import ENV_POLICY_MAP

    policy, env = ENV_POLICY_MAP[task.name](), vigen.make(task.id, pixels=False, action_repeat=1)
    own, goals = env.unwrapped._simulation.env.unwrapped, []
    for episode in range(2):
        _, info = env.reset(seed=0, options={"episode": episode})
        goals.append(own._target_pos.copy())
        is_over = False
        while not (info["success"] or is_over):
            *_, is_over, info = env.step(policy.get_action(own._get_obs()))
        assert info["success"]
    assert not np.array_equal(*goals)


@pytest.mark.parametrize("task", ["sweep", "pick-out-of-hole"])
def test_the_camera_is_upright_and_the_goal_is_drawn_where_it_is(task):
    env = vigen.make(f"metaworld/{task}").unwrapped
    env.reset(seed=0)
    env.step(np.zeros(4))
    assert np.array_equal(env.data.site("goal").xpos, env._simulation.env.unwrapped._target_pos)
    upwards_in_the_frame = env.data.camera("corner2").xmat.reshape(3, 3)[:, 1]
    assert upwards_in_the_frame[2] > 0.5


def test_the_shipped_floors_are_of_today_s_environment(root):
    spec = registry.find_task("metaworld/drawer-open-v3")
    run = read_run(root / "results/floors" / spec.suite)
    [recorded] = [each.parts for each in run.info.protocols if each.task == spec.name]
    today = describe(spec, load_level(spec.suite, "train"), "portable", "builtin")
    assert today["environment"] == recorded["environment"]
