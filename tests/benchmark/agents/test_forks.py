"""A snapshot is played as the code around it would play it, or is refused."""

import importlib
import json
import runpy
import sys
import textwrap
from pathlib import Path

import pytest
import torch

import vigen
from vigen.baselines.loading import fork_source
from vigen.baselines.networks import DrQV2Policy
from vigen.benchmark.evaluation.rollout import run_episodes

PROJECT = """
    import torch
    from torch import nn


    def scaled(frames):
        return frames / 255 - 0.5


    class Encoder(nn.Module):
        def __init__(self):
            super().__init__()
            self.convnet = nn.Sequential()
            for inputs, stride in ((9, 2), (32, 1), (32, 1), (32, 1)):
                self.convnet.extend([nn.Conv2d(inputs, 32, 3, stride), nn.ReLU()])

        def forward(self, frames):
            return self.convnet(scaled(frames)).flatten(1)


    class Actor(nn.Module):
        def __init__(self):
            super().__init__()
            self.trunk = nn.Sequential(nn.Linear(39200, 4), nn.LayerNorm(4), nn.Tanh())
            hidden = [nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 8), nn.ReLU()]
            self.policy = nn.Sequential(*hidden, nn.Linear(8, 1))


    class DrQV2Agent:
        def __init__(self):
            torch.manual_seed(0)
            self.encoder, self.actor = Encoder(), Actor()
            for layer in (*self.encoder.convnet[::2], *self.actor.policy[::2]):
                nn.init.orthogonal_(layer.weight, 2)

        def act(self, frames, step, eval_mode):
            features = self.encoder(torch.as_tensor(frames)[None].float())
            return self.actor.policy(self.actor.trunk(features))[0].tanh().detach().numpy()

        def update(self):
            return "as published"
"""
SNAPSHOT = "fork/exp_local/2024.01.02/run/snapshot.pt"
CLASSES = ("drqv2.DrQV2Agent", "drqv2.Encoder", "drqv2.Actor")


@pytest.fixture
def fork(write, monkeypatch):
    """Save a project's snapshot, count its code as an original's, and return a way to edit it."""
    source = Path(write("fork/drqv2.py", PROJECT))
    write(SNAPSHOT, "")
    monkeypatch.syspath_prepend("fork")
    project = importlib.import_module("drqv2")
    torch.save({"agent": project.DrQV2Agent(), "_global_step": 9}, SNAPSHOT)
    del sys.modules["drqv2"]
    functions = fork_source.acting_functions(Path(SNAPSHOT), CLASSES)
    originals = {function.name: [function.digest] for function in functions}
    monkeypatch.setattr(fork_source, "_originals", lambda: originals)

    def edit(old, new):
        assert old in PROJECT
        source.write_text(textwrap.dedent(PROJECT).replace(old, new))

    return edit


def own_returns():
    agent = runpy.run_path("fork/drqv2.py")["DrQV2Agent"]()
    acting = type("Acting", (), {"act": lambda _, seen: agent.act(seen, 0, eval_mode=True)})()
    with vigen.make("cartpole-swingup", action_repeat=100) as env:
        return [run_episodes([env], acting, 0, [k])[0].total_reward for k in range(2)]


def test_an_edited_forward_is_refused_and_its_own_code_gives_its_own_score(fork, score):
    stock = score("--agent", SNAPSHOT, episodes=2)
    assert stock == pytest.approx(own_returns(), rel=1e-4)

    fork("self.convnet(scaled(frames))", "self.convnet(scaled(255 - frames))")
    score("--agent", SNAPSHOT, status=2)
    assert "Encoder.forward" in score.said and "--code" in score.said

    edited = score("--agent", SNAPSHOT, "--code", "fork", episodes=2)
    assert edited == pytest.approx(own_returns(), rel=1e-4) != stock
    assert [row["agent"] for row in score.rows] == ["DrQ-v2 [fork]"]

    assert score("--agent", SNAPSHOT, "--skip-checks", episodes=2) == stock
    [protocol] = score.run.info.protocols
    assert any("fork" in reason for reason in protocol.off_protocol)


@pytest.mark.parametrize(
    ("old", "new", "edited"),
    [
        ("frames / 255 - 0.5", "frames / 255", "scaled"),
        ("[0].tanh()", "[0].sign()", "DrQV2Agent.act"),
        ('"as published"', '"with a new loss"', None),
        ("def forward(self, frames):", 'def forward(self, frames):  # new\n        "Words."', None),
    ],
)
def test_only_an_edit_to_the_code_that_acts_counts(fork, old, new, edited):
    fork(old, new)
    found = fork_source.edited_function(Path(SNAPSHOT), CLASSES)
    assert (found and found.name) == edited


def test_the_originals_functions_are_known_by_their_hashes_alone():
    originals = json.loads(fork_source._ORIGINALS.read_text())
    assert {"Encoder.forward", "Actor.forward", "DrQV2Agent.act"} <= set(originals)
    assert all(len(digest) == 12 for digests in originals.values() for digest in digests)


def weights(seed):
    torch.manual_seed(seed)
    return DrQV2Policy(1, feature_size=2, hidden_size=4).state_dict()


def action(path, **options):
    frames = torch.arange(9 * 84 * 84).reshape(9, 84, 84).byte().numpy()
    return vigen.load_agent(path, **options).act(frames).tolist()


def prefixed(prefix, tensors):
    return {f"{prefix}.{name}": tensor for name, tensor in tensors.items()}


@pytest.mark.parametrize(
    ("content", "key"),
    [
        (lambda: {"state_dict": weights(0), "ema_state_dict": weights(1)}, "ema_state_dict"),
        (
            lambda: {"state_dict": prefixed("model", weights(0)) | prefixed("ema", weights(1))},
            "ema",
        ),
    ],
    ids=["beside", "by prefix"],
)
def test_of_two_sets_of_weights_the_user_chooses(here, content, key):
    torch.save(content(), "both.pt")
    torch.save(weights(1), "ema.pt")
    with pytest.raises(vigen.InputError, match=f"{key}.*--weights-key"):
        vigen.load_agent("both.pt")
    assert action("both.pt", weights_key=key) == action("ema.pt")
    with pytest.raises(vigen.InputError, match="no set of weights named"):
        vigen.load_agent("ema.pt", weights_key=key)


def test_optimisers_and_critics_are_passed_over_but_not_a_normaliser(here):
    torch.save(weights(0), "plain.pt")
    training = {"critic": {"q": torch.ones(2)}, "optimizer": {"step": torch.ones(1)}}
    torch.save({"state_dict": weights(0), **training}, "whole.pt")
    assert action("whole.pt") == action("plain.pt")

    torch.save({"state_dict": weights(0), "obs_rms": {"mean": torch.ones(9)}}, "normalised.pt")
    with pytest.raises(vigen.InputError, match="obs_rms"):
        vigen.load_agent("normalised.pt")
