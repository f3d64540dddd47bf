import dataclasses

import gymnasium
import pytest
import torch

from vigen.baselines.checkpoint import save_checkpoint
from vigen.baselines.networks import SmallPolicy
from vigen.tasks import registry


@pytest.fixture
def short_task(monkeypatch):
    """The real Lift, cut to four steps."""
    monkeypatch.setattr(registry, "_TASKS", dict(registry._TASKS))
    lift = registry.find_task("robosuite/lift")
    registry.register(dataclasses.replace(lift, name="short", horizon=4, episodes=3))
    yield "short"
    del gymnasium.registry["vigen/robosuite-short-v0"]


@pytest.fixture
def own_checkpoint(here):
    def save(name, task="robosuite/lift", seed=1, action_repeat=1, action_size=7):
        torch.manual_seed(seed)
        facts = {"task": task, "train_seed": seed, "action_repeat": action_repeat}
        save_checkpoint(here / name, SmallPolicy(action_size), algorithm="mine", **facts)
        return name

    return save
