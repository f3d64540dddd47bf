"""SADA's losses against the formulas of its paper, and DMC-GB2's snapshots."""

import numpy as np
import pytest
import torch
from torch import nn

import vigen
from vigen.baselines.algorithms import sada
from vigen.baselines.algorithms.registry import algorithms_of, find_algorithm
from vigen.baselines.augmentations import random_rotation
from vigen.baselines.replay import Batch


@pytest.fixture
def learner():
    torch.manual_seed(0)
    kind, sizes = find_algorithm("SADA", "dmc"), {"feature_size": 8, "hidden_size": 16}
    settings = kind.Settings(image_size=20, small_encoder=True, overlay_count=4, shift=0, **sizes)
    learner = kind(settings, 2, 0, np.random.default_rng(0))
    learner.start(torch.device("cpu"))
    return learner


def test_the_critic_learns_on_both_views_and_judges_the_actor_on_the_plain_one(learner):
    pixels, none = torch.randint(256, (6, 9, 20, 20), dtype=torch.uint8), torch.zeros(6, 0)
    batch = Batch(pixels, none, torch.rand(6, 2), torch.rand(6), torch.rand(6), pixels, none)
    learner.augment, learner.normal_like = lambda p: 255 - p, torch.ones_like
    plain, augmented = views = [learner.encode(p, none) for p in (pixels, 255 - pixels)]
    target = torch.rand(6)
    errors = [((learner.critic(view, batch.action) - target) ** 2).mean() for view in views]
    assert learner.critic_loss(batch, pixels, plain, target).item() == pytest.approx(
        sum(errors).item() / 2
    )

    def loss(acting, judged):
        actions, log_density = learner.sample(acting)
        return (0.1 * log_density - learner.critic(judged, actions).amin(dim=0)).mean().item() / 2

    found = learner.actor_loss(plain).item()
    assert found == pytest.approx(loss(plain, plain) + loss(augmented, plain), abs=1e-6)
    assert found != pytest.approx(loss(plain, plain) + loss(augmented, augmented), abs=1e-4)
    assert set(learner.update(batch, 0)) == {"critic_loss", "actor_loss", "temperature_loss"}


def test_each_stack_gets_one_of_six_augmentations(learner, monkeypatch):
    for name, mark in {"random_convolution": 1, "random_rotation": 4, "random_shift": 8}.items():
        monkeypatch.setattr(sada, name, lambda part, *_, mark=mark: part + mark)
    learner.overlay = lambda part: part + 2
    marks, counts = learner.augment(torch.zeros(3000, 1)).unique(return_counts=True)
    assert marks.tolist() == [1, 2, 3, 4, 8, 12] and 430 < counts.min() < counts.max() < 570
    assert "sada" not in algorithms_of("dmc")  # which a figure of the paper trains


def test_a_rotation_turns_about_the_centre():
    class Quarter:
        def uniform(self, *_):
            return np.pi / 2

    stacks = torch.rand(2, 9, 8, 8)
    torch.testing.assert_close(random_rotation(stacks, Quarter()), stacks.rot90(1, (2, 3)))


@pytest.mark.parametrize(("module", "name"), [("sada", "SADA"), ("svea", "SVEA (DMC-GB2)")])
def test_a_snapshot_of_dmc_gb2_acts_with_its_means(foreign, frames, tmp_path, module, name):
    layers = nn.Sequential(*foreign.convolutions(4), nn.ReLU())
    parts = {"trunk": foreign.trunk(39200), "policy": foreign.perceptron(12)}
    agent = foreign.new(
        f"algos.{module}.AGENT",
        object,
        encoder=foreign.new(f"algos.{module}.Encoder", convnet=layers),
        actor=foreign.new(f"algos.{module}.Actor", **parts),
        apply_strong_aug=foreign.new("augmentations.compose_augs"),
    )
    loaded = vigen.load_agent(foreign.save({"agent": agent}, tmp_path / "snapshot.pt"))
    features = layers(torch.tensor(frames) / 255 - 0.5).flatten(1)
    expected = parts["policy"](parts["trunk"](features))[:, :6].tanh().detach()
    assert loaded.description.algorithm == name
    np.testing.assert_allclose(loaded.act_batch(frames), expected, atol=1e-5)
