"""The paper's networks train on a GPU, within the memory that is planned, and repeatably."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from vigen.baselines.algorithms.drqv2 import DrQV2
from vigen.baselines.algorithms.registry import SHIPPED
from vigen.baselines.encoders import ResNetEncoder
from vigen.benchmark import cli
from vigen.benchmark.perf.updates import untrained_learner
from vigen.benchmark.training import sizes, slots
from vigen.benchmark.training.estimate import noise_replay
from vigen.benchmark.training.updates import Updater, repeatable

pytestmark = pytest.mark.cuda

GPU = "cuda"
# Four episodes of ten steps, at the paper's networks and batch.
SHORT = shlex.split(
    "--task cartpole-swingup --frames 4000 --workers 1 --no-video "
    "--set action_repeat=100 first_update=500 random_steps=4 save_every=10 "
    "eval_every=2000 eval_episodes=1"
)
DROPOUT = """
import torch
import vigen


class Dropout(vigen.DrQV2):
    name = "Dropout"

    def critic_loss(self, batch, pixels, features, target):
        return super().critic_loss(batch, pixels, torch.dropout(features, 0.5, True), target)
"""


def train(algorithm, out, *flags, status=0):
    if algorithm == "pieg":
        if not Path("resnet.pt").exists():
            torch.save(ResNetEncoder(8).model.state_dict(), "resnet.pt")
        flags += "--resnet", "resnet.pt"
    command = ["train", "--algo", algorithm, "--device", GPU, "--out", out, *SHORT, *flags]
    assert cli.main(command) == status


def assert_same_run(first, second):
    [first], [second] = (Path(out).glob("*/*/seed-1") for out in (first, second))
    ours, theirs = (torch.load(run / "final.pt")["state_dict"] for run in (first, second))
    assert [name for name in ours if not torch.equal(ours[name], theirs[name])] == []
    assert {tensor.device.type for tensor in ours.values()} == {"cpu"}
    assert (first / "curve.csv").read_text() == (second / "curve.csv").read_text()
    assert pd.read_csv(first / "curve.csv")["frame"].tolist() == [0, 2000, 4000]


def losses_of(algorithm, device, updates, **settings):
    """Return each update's losses, on frames of noise."""
    device = torch.device(device)
    torch.manual_seed(0)  # for PIE-G's random ResNet
    with repeatable(1, str(device)):
        learner = untrained_learner(algorithm, device, "paper", settings)
        with noise_replay(learner, device) as replay:
            updater = Updater(learner, replay, device)
            losses = []
            for _ in range(updates):
                updater.update(0)
                losses.append(updater.mean_losses())
    return pd.DataFrame(losses)


@pytest.mark.parametrize("algorithm", [*(a for a in SHIPPED if a != "vrl3"), "mine.py:Dropout"])
def test_an_interrupted_run_ends_with_the_same_weights(here, monkeypatch, algorithm):
    (here / "mine.py").write_text(DROPOUT)
    train(algorithm, "whole")
    update = DrQV2.update

    def interrupted(self, batch, step):
        if step >= 26:
            raise KeyboardInterrupt
        return update(self, batch, step)

    with monkeypatch.context() as patch:
        patch.setattr(DrQV2, "update", interrupted)
        train(algorithm, "cut", status=1)
    train(algorithm, "cut")
    assert_same_run("whole", "cut")


def test_where_the_replay_and_the_evaluations_are_changes_nothing(here, monkeypatch, caplog):
    train("drqv2", "roomy")
    monkeypatch.setattr(slots, "_REPLAY_SHARE", 0)
    monkeypatch.setattr(slots, "usable_cores", lambda: 1)
    train("drqv2", "tight")
    assert "each batch is copied there" in caplog.text
    assert_same_run("roomy", "tight")


@pytest.mark.parametrize("algorithm", SHIPPED)
def test_an_update_gives_the_cpus_losses(algorithm):
    on_gpu, on_cpu = (losses_of(algorithm, device, 1, batch_size=16) for device in (GPU, "cpu"))
    np.testing.assert_allclose(on_gpu, on_cpu, rtol=2e-2, atol=2e-2)


@pytest.mark.parametrize("algorithm", SHIPPED)
def test_an_update_fits_the_memory_that_is_planned(algorithm):
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_reserved()
    losses_of(algorithm, GPU, 3)
    taken = torch.cuda.max_memory_reserved() - before
    print(algorithm, taken / 2**30)
    assert 0 < taken < sizes._ACTIVATION_BYTES * 256 * 84**2


@pytest.mark.parametrize("algorithm", SHIPPED)
def test_cuda_graphs_give_the_same_losses(algorithm):
    torch.compiler.reset()
    # With so small a rate, rounding does not grow from one update to the next.
    plain, compiled = (
        losses_of(algorithm, GPU, 6, compile=each, learning_rate=1e-6) for each in (False, True)
    )
    print(plain, compiled, sep="\n")
    np.testing.assert_allclose(compiled, plain, rtol=2e-2, atol=2e-2)


def test_a_compiled_run_ends(here):
    torch.compiler.reset()
    train("drqv2", "out", "--compile")
    [log] = here.glob("out/**/train.csv")
    assert pd.read_csv(log)["updates"].tolist() == [3, 8, 13, 18]
