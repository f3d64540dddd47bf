"""What is assumed of a file is printed and can be stated, and unlike files are never pooled."""

import numpy as np
import pytest
import torch

import vigen
from vigen.baselines.networks import DrQV2Policy
from vigen.benchmark.agents.entries import find_entries
from vigen.benchmark.request import EvaluationRequest
from vigen.results.records.runs import read_run


@pytest.fixture
def state_dict(here):
    def save(name, *arguments, **options):
        torch.manual_seed(len(name))
        policy = DrQV2Policy(*arguments, feature_size=8, hidden_size=8, **options)
        (here / name).parent.mkdir(parents=True, exist_ok=True)
        torch.save(policy.state_dict(), name)
        return policy

    return save


@pytest.fixture
def find(capsys):
    def call(agent, suite, **options):
        entries = find_entries(EvaluationRequest([agent], suite, ["train"], **options))
        return entries, capsys.readouterr().err

    return call


def test_unlike_networks_or_folders_are_two_methods_unless_they_are_named(state_dict, find):
    state_dict("m/drqv2/seed1/model.pt", 7)
    state_dict("m/svea/seed2/model.pt", 7, encoder="deep")
    entries, _ = find("m", "robosuite", tasks=["door"])
    assert [entry.name for entry in entries] == ["model [drqv2]", "model [svea]"]

    state_dict("m/svea/seed2/model.pt", 7)
    entries, said = find("m", "robosuite", tasks=["door"])
    assert [entry.name for entry in entries] == ["model [drqv2]", "model [svea]"]
    assert "To pool them as seeds, give --name" in said
    entries, _ = find("m", "robosuite", tasks=["door"], name="Mine")
    assert [entry.name for entry in entries] == ["Mine", "Mine"]


def test_adroits_flip_is_printed_and_can_be_stated(state_dict, find, here):
    upright = state_dict("door.pt", 28, joint_size=24)
    assert "bottom-up frames" in find("door.pt", "adroit", tasks=["door"])[1]
    said = find("door.pt", "adroit", tasks=["door"], orientation="upright")[1]
    assert "orientation upright from --orientation" in said and "bottom-up" not in said

    with vigen.make("adroit/door") as env:
        seen, _ = env.reset(seed=0)
    expected = upright(*(torch.tensor(seen[part])[None] for part in ("pixels", "joints")))
    expected = expected[0].detach().numpy()
    assert vigen.load_agent("door.pt", orientation="upright").act(seen) == pytest.approx(
        expected, abs=1e-5
    )
    assert np.abs(vigen.load_agent("door.pt").act(seen) - expected).max() > 1e-4

    brief = {"task": "door", "episodes": 1, "action_repeat": 50, "progress": False, "out": "run"}
    stated = vigen.evaluate("door.pt", "adroit", "train", orientation="upright", **brief)
    assert [agent.flipped for agent in read_run(here / "run").info.agents] == [True]
    with pytest.raises(vigen.InputError):  # the folder holds the other orientation's episodes
        vigen.evaluate("door.pt", "adroit", "train", **brief)
    assert len(stated) == 1


@pytest.mark.parametrize(
    ("target", "options", "camera"),
    [
        ("drqv2.DrQV2Agent", {}, "y"),
        ("drqv2.DrQV2Agent", {"camera": "x"}, "x"),
        ("algos.drqv2.DrQV2Agent", {}, None),
    ],
)
def test_the_original_drqv2s_quadruped_gets_its_own_camera(
    state_dict, find, here, target, options, camera
):
    state_dict("snapshot.pt", 12)
    config = f"task_name: quadruped_walk\nagent:\n  _target_: {target}\n"
    (here / "config.yaml").write_text(config)
    [entry], _ = find("snapshot.pt", "dmc", options=options)
    assert entry.options.get("camera") == camera
