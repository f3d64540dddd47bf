"""A checkpoint is the learner's policy, whatever its class changed."""

import pytest
import torch

import vigen
from vigen.benchmark.training import inputs
from vigen.benchmark.training.hyperparameters import settings_of
from vigen.tasks import registry

MASKED = """
import torch

import vigen


class Masked(vigen.DrQV2):
    name = "Masked"

    def build_extras(self):
        self.register_buffer("mask", (torch.arange(28) < 14).float())

    def encode(self, pixels, joints):
        return super().encode(pixels * self.mask, joints)
"""


def test_a_method_that_overrides_encode_is_saved_as_it_acts(train, here, monkeypatch, no_workers):
    learners = []
    make_learner = inputs.make_learner

    def kept(*arguments):
        learners.append(make_learner(*arguments))
        return learners[-1]

    monkeypatch.setattr(inputs, "make_learner", kept)
    (here / "masked.py").write_text(MASKED)
    assert "--code" in train("--algo", "masked.py:Masked")
    [final] = here.rglob("final.pt")
    with pytest.raises(vigen.InputError, match=r"--code masked\.py"):
        vigen.load_agent(final)

    with vigen.make("cartpole-swingup") as env:
        seen = env.reset(seed=1)[0]
        spaces = env.observation_space, env.action_space
    learner = learners[0].eval()
    small = torch.nn.functional.avg_pool2d(torch.tensor(seen)[None].float(), 3).round()
    own = learner.mean_action(learner.encode(small, torch.zeros(1, 0)))[0].tolist()
    unmasked = learner.policy(torch.tensor(seen)[None])[0].tolist()
    loaded = vigen.load_agent(final, *spaces, code="masked.py").act(seen)
    assert loaded == pytest.approx(own, abs=1e-3) and loaded != pytest.approx(unmasked, abs=1e-3)

    (here / "masked.py").write_text(MASKED.replace("* self.mask", "* (1 - self.mask)"))
    with pytest.raises(vigen.InputError, match="from those that it took when it was saved"):
        vigen.load_agent(final, *spaces, code="masked.py")


def test_training_at_gb_train_takes_dmc_gbs_settings():
    task = registry.find_task("dmc/cartpole-swingup")
    settings = settings_of(vigen.DrQV2, task, "paper", {"level": "gb-train"})
    assert (settings["action_repeat"], settings["frames"]) == (8, 8 * 500_000)
