"""From the values of --agent to what is scored on which task."""

import json
import shutil

import pytest
import torch

from vigen import InputError
from vigen.baselines.networks import DmcGbPolicy, DrQV2Policy
from vigen.benchmark.agents.entries import find_entries
from vigen.benchmark.request import EvaluationRequest

HYDRA = "task_name: {task}\nseed: {seed}\naction_repeat: {repeat}\nagent:\n  obs_shape: ???\n"


@pytest.fixture
def weights(here):
    """Bare state dicts, which say nothing of their run."""

    def save(name, action_size=7, config=None, policy=None):
        path = here / name
        path.parent.mkdir(parents=True, exist_ok=True)
        policy = policy or DrQV2Policy(action_size, feature_size=2, hidden_size=2)
        torch.save(policy.state_dict(), path)
        if config:
            (path.parent / ".hydra").mkdir(exist_ok=True)
            (path.parent / ".hydra" / "config.yaml").write_text(config)
        return name

    return save


def entries(*agents, **flags):
    return find_entries(EvaluationRequest(agents, "robosuite", ["train"], **flags))


def facts(*agents, **flags):
    found = entries(*agents, **flags)
    return [(e.task.name, e.train_seed, e.action_repeat, e.task_guessed) for e in found]


def test_our_checkpoints_are_scored_on_their_own_tasks(own_checkpoint, capsys):
    own_checkpoint("run/a.pt", "robosuite/lift", seed=1)
    own_checkpoint("run/deeper/b.pt", "robosuite/door", seed=2, action_repeat=4)
    own_checkpoint("run/c.pt", "another-suite/walk", seed=3)
    expected = [("lift", 1, 1, False), ("door", 2, 4, False)]
    assert facts("run") == facts("run/**/*.pt") == facts("ru?") == expected
    assert facts("run", tasks=["Door"]) == expected[1:]
    assert "Left out: run/a.pt is for robosuite/lift" in capsys.readouterr().err
    with pytest.raises(InputError, match="is for robosuite/lift"):
        entries("run/a.pt", tasks=["door"])


def test_a_task_is_a_guess_unless_one_is_named(weights, capsys):
    weights("a.pt")
    assert facts("a.pt") == [("door", None, 1, True), ("lift", None, 1, True)]
    assert facts("a.pt", tasks=["door", "lift"]) == facts("a.pt")
    assert "guessed from its shapes" in capsys.readouterr().err
    assert facts("a.pt", tasks=["lift"]) == [("lift", None, 1, False)]
    assert facts(weights("b.pt", 12)) == [("two-arm-peg-in-hole", None, 1, True)]


def test_a_12_action_checkpoint_on_door(weights):
    shapes = "has 12 actions from 9x84x84 pixels, but robosuite/door expects 7 actions"
    with pytest.raises(InputError, match=f"{shapes}.*Tasks that fit: .*two-arm-peg-in-hole"):
        entries(weights("a.pt", 12), tasks=["door"])


def test_an_adroit_agent_does_not_fit_for_its_joints(weights):
    policy = DrQV2Policy(7, feature_size=2, hidden_size=2, joint_size=24)
    with pytest.raises(InputError, match="pixels and 24 joints"):
        entries(weights("a.pt", policy=policy))


def test_hydras_config_gives_task_seed_and_repeat(weights, capsys):
    weights("run/snapshot.pt", 12, HYDRA.format(task="TwoArmPegInHole", seed=5, repeat=4))
    assert facts("run/snapshot.pt") == [("two-arm-peg-in-hole", 5, 4, False)]
    assert "action repeat 4 from run/.hydra/config.yaml" in capsys.readouterr().err
    assert facts("run", action_repeat=2)[0][2] == 2
    assert "although run/.hydra/config.yaml says 4" in capsys.readouterr().err


@pytest.mark.parametrize(
    "config",
    [
        b"\xef\xbb\xbfTask_Name: 'Door'\r\nseed: '5'\r\naction-repeat: 4.0  # frames\r\n",
        "task: door\nseed: 5\nskip: 4\naction_repeat: ${skip}\n".encode("utf-16"),
        b"task_name: Door\nseed: 5\naction_repeat: 4\nshape: !!python/tuple [9, 84]\n",
    ],
)
def test_configs_as_people_save_them(weights, here, config):
    (here / "config.yaml").write_bytes(config)
    assert facts(weights("a.pt")) == [("door", 5, 4, False)]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("task_name: Door\naction_repeat: two\n", "action_repeat is 'two'"),
        ("task_name: Door\naction_repeat: 0\n", "action_repeat is '0'"),
        ("task_name: [Door\n", "not YAML"),
        ("task_name: ToolHang\n", "'ToolHang'.*no task of robosuite"),
        ("task_name: TwoArmPegInHole\n", "expects 12 actions"),
    ],
)
def test_a_config_that_cannot_be_right(weights, config, message):
    with pytest.raises(InputError, match=message):
        entries(weights("run/snapshot.pt", config=config))


def test_a_dmc_gb_run_is_its_last_step_at_its_own_size(weights, here):
    for step in (0, 90000, 500000):
        weights(f"run/model/{step}.pt", policy=DmcGbPolicy(7, feature_size=2, hidden_size=2))
    torch.save({"reward": 1}, here / "run" / "color_hard.pt")
    args = {"task_name": "lift", "seed": 2, "action_repeat": 4, "image_size": 100}
    (here / "run" / "info.log").write_text(json.dumps({"git": "abc", "args": args}, indent=4))
    (entry,) = entries("run")
    assert entry.agent.path.name == "500000.pt"
    assert (entry.train_seed, entry.action_repeat, entry.image_size) == (2, 4, 100)


@pytest.mark.parametrize(
    ("names", "kept"),
    [
        ("snapshot snapshot1000000", "snapshot"),
        ("step_9 step_10 best", "step_10"),
        ("svea_900k svea_1m", "svea_1m"),
        ("final latest step_500", "final"),
        ("1 2 3", "1 2 3"),
        ("seed1234 seed5678", "seed1234 seed5678"),
        ("seed1_1000 seed1_2000 seed2_1000", "seed1_2000 seed2_1000"),
    ],
)
def test_steps_of_one_run_are_not_seeds(weights, names, kept):
    for name in names.split():
        weights(f"run/{name}.pt")
    assert [e.agent.path.stem for e in entries("run", tasks=["lift"])] == kept.split()


def test_seeds_in_paths_and_copies(weights, here):
    for seed in (1, 2):
        weights(f"ours/seed{seed}.pt")
    shutil.copy(here / "ours/seed2.pt", here / "ours/seed3.pt")
    found = entries("ours", "ours/seed1.pt", tasks=["lift"])
    assert [(e.name, e.train_seed) for e in found] == [("ours", 1), ("ours", 2)]


def test_two_folders_with_the_same_seeds_are_two_methods(weights):
    for folder in ("a", "b"):
        for seed in (1, 2):
            config = HYDRA.format(task="Door", seed=seed, repeat=1)
            weights(f"{folder}/{seed}/snapshot.pt", config=config)
    assert [e.name for e in entries("a", "b")] == ["snapshot [a]"] * 2 + ["snapshot [b]"] * 2
    assert [e.name for e in entries("a/1", "a/2")] == ["snapshot"] * 2


@pytest.mark.parametrize(
    "text",
    [
        "path,task,train_seed,agent,action_repeat\nx/a.pt,door,1,=1+1,\nx/b.pt,lift,2,=1+1,2\n",
        "\ufeffOur runs\r\n\r\nFile;Task;Seed;Method;Action Repeat\r\n"
        "x\\a.pt;Door;1,0;=1+1;\r\n;;;;\r\n x\\b.pt ;robosuite/Lift;2;=1+1;2\r\n",
    ],
)
def test_manifests(weights, here, text):
    weights("study/x/a.pt", config=HYDRA.format(task="Lift", seed=9, repeat=1))
    weights("study/x/b.pt")
    (here / "study" / "runs.csv").write_text(text)
    assert facts("study/runs.csv") == [("door", 1, 1, False), ("lift", 2, 2, False)]
    assert {entry.name for entry in entries("study/runs.csv")} == {"=1+1"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a.pt,dor,2", "line 3.*Did you mean 'door'"),
        ("gone.pt,door,2", "line 3.*no such file"),
        ("a.pt,door,1.5", "line 3.*whole number"),
        ("own.pt,door,2", "trained on robosuite/lift.*line 3"),
        (",door,2", "line 3.*'path' is empty"),
    ],
)
def test_one_bad_line_stops_a_manifest(weights, own_checkpoint, here, line, message):
    own_checkpoint("own.pt")
    (here / "runs.csv").write_text(f"path,task,train_seed\n{weights('a.pt')},door,1\n{line}\n")
    with pytest.raises(InputError, match=message):
        entries("runs.csv")


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("empty", "holds no checkpoint"),
        ("gone.pt", "no such file"),
        ("empty/*.pt", "No checkpoint matches"),
        ("", "empty"),
    ],
)
def test_values_that_hold_nothing(here, value, message):
    (here / "empty").mkdir()
    with pytest.raises(InputError, match=message):
        entries(value)


def test_a_factory_with_new_weights_is_a_new_agent(here):
    (here / "agent.py").write_text(
        "class Agent:\n"
        "    def __init__(self, *spaces): self.value = float(open('weights.txt').read())\n"
        "    def act(self, observation): return [self.value] * 7\n"
    )

    def identity(value):
        (here / "weights.txt").write_text(value)
        return entries("agent.py:Agent", tasks=["lift"])[0].checkpoint

    assert identity("0.1") == identity("0.1") != identity("0.2")
