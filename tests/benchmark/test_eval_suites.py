"""Evaluation on the suites whose tasks, levels or options set parts of the protocol."""

import json

import numpy as np
import pytest
import torch

import vigen
from vigen.baselines.networks import DmcGbPolicy
from vigen.benchmark.agents.entries import find_entries
from vigen.benchmark.cli import main
from vigen.benchmark.request import EvaluationRequest
from vigen.results.records.runs import read_run


class Still:
    def __init__(self, size):
        self.action, self.seen = np.zeros(size), []

    def act(self, observation):
        self.seen.append(observation)
        return self.action


def test_floors_take_the_default_set_and_checkpoints_any_task(own_checkpoint):
    def tasks(agent):
        return [e.task.name for e in find_entries(EvaluationRequest([agent], "dmc", ["train"]))]

    assert len(tasks("zero")) == 6 and "walker-run" not in tasks("zero")
    assert tasks(own_checkpoint("a.pt", "dmc/hopper-stand", action_size=4)) == ["hopper-stand"]


def test_a_checkpoint_that_states_no_repeat_takes_each_levels(here, capsys):
    torch.save(DmcGbPolicy(1, depth=11, feature_size=2, hidden_size=2).state_dict(), "gb.pt")
    request = EvaluationRequest(["gb.pt"], "dmc", ["train", "gb-train"], ["cartpole_swingup"])
    [entry] = find_entries(request)
    assert not entry.repeat_stated and "action repeat 2 or 8" in capsys.readouterr().err


def test_the_two_benchmarks_are_two_protocols(here):
    levels = ["video-hard", "gb-video-hard"]
    scored = vigen.evaluate("random", "dmc", levels, task="cartpole-swingup", episodes=1, out="a")
    assert dict(zip(scored.level, scored.length, strict=True)) == dict(
        zip(levels, (500, 125), strict=True)
    )
    assert scored.protocol_id.nunique() == 2 and scored.success.isna().all()
    assert sorted(p.off_protocol for p in read_run(here / "a").info.protocols) == [
        ["episodes 1 instead of 100"],
        ["episodes 1 instead of 30"],
    ]


def test_a_stated_repeat_holds_at_every_level_and_is_marked(here):
    flags = {"task": "cartpole-swingup", "episodes": 1, "action_repeat": 2, "out": "a"}
    assert vigen.evaluate("zero", "dmc", "gb-train", **flags).length.tolist() == [500]
    [protocol] = read_run(here / "a").info.protocols
    assert "action repeat 2 instead of 8" in protocol.off_protocol


def test_options_reach_the_simulator_and_the_protocol(here, capsys):
    returns = {}
    for mode in ("scaled", "radians"):
        words = "eval --agent zero --suite locomotion --task unitree-stand --level train --json"
        extra = ["--episodes", "1", "--option", f"actions={mode}", "--out", mode]
        assert main([*words.split(), *extra]) == 0
        assert json.loads(capsys.readouterr().out)["complete"]
        run = read_run(here / mode)
        returns[run.info.protocol_id] = run.episodes["return"][0]
    assert len(set(returns.values())) == 2
    assert "actions radians instead of scaled" in run.info.protocols[0].off_protocol


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--level train --option side", "NAME=VALUE"),
        ("--level train --option camera=side camera=trunk", "each option once"),
        ("--factor fog", "Unknown factor"),
        ("--intensity 50", "from 0"),
        ("", "one level"),
    ],
)
def test_bad_flags_are_refused_before_any_work(here, capsys, flags, message):
    assert main(f"eval --agent zero --suite locomotion {flags}".split()) == 2
    assert message in capsys.readouterr().err and not list(here.iterdir())


def test_a_factor_runs_alone_on_adroit_with_joints_and_video(here):
    agent = Still(24)
    flags = {"task": "pen", "episodes": 1, "out": "a", "video": True}
    scored = vigen.evaluate(agent, "adroit", factor="light", intensity=0.5, **flags)
    assert (scored.level[0], scored.success[0]) == ("hard-light-x0.5", False)
    env = vigen.make("adroit/pen", factor="light", intensity=0.5)
    expected, _ = env.reset(seed=0, options={"episode": 0})
    assert all(np.array_equal(agent.seen[0][key], expected[key]) for key in ("pixels", "joints"))
    assert len(list((here / "a").glob("videos/*/*.mp4"))) == 1
