"""Known networks, as training scripts really save them."""

import argparse
import collections
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch import nn

import vigen
from vigen.baselines.networks import DrQV2Policy
from vigen.benchmark.agents.entries import find_entries
from vigen.benchmark.request import EvaluationRequest


@pytest.fixture
def policy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    return DrQV2Policy(7, feature_size=4, hidden_size=4)


def assert_acts_as(policy, path, frames):
    expected = policy(torch.tensor(frames[:1]))[0].detach()
    np.testing.assert_allclose(vigen.load_agent(path).act(frames[0]), expected, atol=1e-5)


def prefixed(prefix, network):
    return {prefix + name: tensor for name, tensor in network.state_dict().items()}


FORMS = {
    "compiled": lambda p: {n: prefixed("_orig_mod.", part) for n, part in p.named_children()},
    "parallel": lambda p: {n: nn.DataParallel(part).state_dict() for n, part in p.named_children()},
    "lightning": lambda p: {"epoch": 3, "state_dict": prefixed("model.", p)},
    "named": lambda p: {f"{n}_state_dict": part.state_dict() for n, part in p.named_children()},
}


@pytest.mark.parametrize("form", FORMS)
def test_wrapped_and_renamed_parts_load(policy, frames, form):
    torch.save(FORMS[form](policy), "agent.pt")
    assert_acts_as(policy, "agent.pt", frames)


def test_two_agents_in_one_file_are_not_chosen_between(policy):
    torch.save(prefixed("model.", policy) | prefixed("ema.", policy), "agent.pt")
    with pytest.raises(vigen.InputError, match=r"several agents, under ema\. and model\."):
        vigen.load_agent("agent.pt")


def test_safetensors_load_and_a_cut_file_is_refused(policy, frames):
    save_file(policy.state_dict(), "agent.safetensors")
    assert_acts_as(policy, "agent.safetensors", frames)
    Path("cut.safetensors").write_bytes(Path("agent.safetensors").read_bytes()[:-9])
    with pytest.raises(vigen.InputError, match="truncated or damaged"):
        vigen.load_agent("cut.safetensors")


class Touches:
    def __reduce__(self):
        return open, ("ran", "w")


class AttributeDict(dict):
    """As Lightning keeps its hyperparameters."""


def test_weights_load_beside_other_objects_and_none_of_their_code_runs(policy, frames):
    from omegaconf import OmegaConf

    beside = {
        "cfg": OmegaConf.create({"agent": {"lr": 1e-4, "sizes": [1, 2]}, "name": "${agent.lr}"}),
        "args": argparse.Namespace(seed=1),
        "returns": np.arange(3.0),
        "folder": Path("runs"),
        "optimiser": torch.optim.AdamW(policy.parameters()),
        "hook": Touches(),
        "hyper_parameters": AttributeDict(a=1, b=2),
        "recent": collections.deque([1, 2]),
    }
    torch.save({"state_dict": policy.state_dict(), **beside}, "agent.pt")
    assert_acts_as(policy, "agent.pt", frames)
    assert not Path("ran").exists()


@pytest.mark.parametrize("seed", ["-1", "${oc.env:SEED}"])
def test_a_configs_seed_that_is_none_is_passed_over(policy, capsys, seed):
    torch.save(policy.state_dict(), "agent.pt")
    Path("config.yaml").write_text(f"task_name: Door\nseed: {seed}\n")
    Path("runs.csv").write_text("path,seed\nagent.pt,5\n")
    entries = [
        find_entries(EvaluationRequest([a], "robosuite", ["train"]))
        for a in ("agent.pt", "runs.csv")
    ]
    assert [entry.train_seed for [entry] in entries] == [None, 5]
    assert "passing over the seed" in capsys.readouterr().err
