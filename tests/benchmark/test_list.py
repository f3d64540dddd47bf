import json

import vigen
from vigen.benchmark.cli import main
from vigen.tasks import registry


def test_the_json_describes_the_environments(capsys):
    assert main(["list", "--json"]) == 0
    suites = {suite["name"]: suite for suite in json.loads(capsys.readouterr().out)["suites"]}
    listed = [task["id"] for suite in suites.values() for task in suite["tasks"]]
    known = [*registry.all_tasks(), *registry.tasks_of("gym"), *registry.tasks_of("metaworld")]
    assert sorted(listed) == sorted(task.id for task in known)
    assert "reference:robosuite-lift" in suites["robosuite"]["reference_agents"]

    door = suites["adroit"]["tasks"][0]
    env = vigen.make(door["id"], pixels=False)
    assert door["observation"] == {key: list(v.shape) for key, v in env.reset(seed=0)[0].items()}
    assert door["action"] == list(env.action_space.shape)

    levels = {level["name"]: level for level in suites["dmc"]["levels"]}
    assert levels["gb-video-hard"]["episodes"]["walker-walk"] == 30
    assert levels["gb-video-hard"]["action_repeat"]["cartpole-swingup"] == 8
    assert levels["video-hard"]["factors"] == ["background"]


def test_the_text_marks_tasks_outside_the_score_and_loads_no_simulator(python):
    done = python(
        "import sys; from vigen.benchmark.cli import main; main(['list', '--suite', 'DMC'])\n"
        "assert not {'mujoco', 'torch', 'dm_control', 'robosuite', 'numba'} & sys.modules.keys()"
    )
    assert done.returncode == 0, done.stderr
    assert "walker-run *" in done.stdout
    assert "walker-walk *" not in done.stdout
    assert "camera=side|back" in done.stdout
    assert "robosuite" not in done.stdout


def test_an_unknown_suite(capsys):
    assert main(["list", "--suite", "adroid"]) == 2
    assert "Did you mean 'adroit'" in capsys.readouterr().err
