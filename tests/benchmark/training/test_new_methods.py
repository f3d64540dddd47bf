"""What a new method needs: masks in the batch, checkpoints along the way, and sweeps."""

import re

import numpy as np
import pandas as pd
import pytest
import torch

import vigen
from vigen.baselines import algorithms
from vigen.baselines.algorithms.registry import SHIPPED
from vigen.baselines.replay import Replay, row_type
from vigen.baselines.replay_modalities import MODALITIES, packed
from vigen.benchmark import cli
from vigen.benchmark.training import loop

WATCHER = """
import torch

from vigen.baselines.algorithms import DrQV2


class Watcher(DrQV2):
    name = "Watcher"

    class Settings(DrQV2.Settings):
        replay_modalities: tuple[str, ...] = ("segmentation", "depth", "state")

    def critic_loss(self, batch, pixels, features, target):
        torch.save({"segmentation": batch.segmentation, "shifted": pixels}, "batch.bin")
        seen = batch.segmentation.float().mean() + batch.next_depth.mean() + batch.state.mean()
        return (1 + seen.abs() / 100) * super().critic_loss(batch, pixels, features, target)
"""
WRAPPED = """
from vigen.baselines.algorithms import DrQV2
from vigen.baselines.encoders import Encoder


class Halved(Encoder):
    def __init__(self, inner):
        super().__init__()
        self.inner, self.output_size = inner, inner.output_size

    def forward(self, pixels):
        return self.inner(pixels) / 2


class Wrapped(DrQV2):
    name = "Wrapped"

    def build_policy(self):
        policy = super().build_policy()
        policy.encoder = Halved(policy.encoder)
        return policy
"""


def weights(path):
    return torch.cat([tensor.flatten() for tensor in torch.load(path)["state_dict"].values()])


def test_every_baseline_is_imported_by_its_papers_name():
    names = ["DrQV2", "DrQ", "CURL", "SVEA", "SRM", "PIEG", "SGQN", "VRL3", "SADA"]
    found = [getattr(algorithms, name).name.replace("-", "").lower() for name in names]
    assert found == list(SHIPPED)


def test_the_replay_gives_back_each_modality_and_masks_add_at_most_15_percent(tmp_path):
    random = np.random.default_rng(0)
    side = 7  # whose pixels do not fill the last byte
    replay = Replay(tmp_path / "r", row_type(side, 1, 0, MODALITIES, 2), 9, 0, in_memory=True)
    for step in range(6):
        frame = random.integers(3, size=(1, side, side), dtype=np.uint8)
        seen = {"segmentation": frame, "depth": frame / 4, "state": np.full(2, frame.sum())}
        parts = frame.repeat(3, axis=0), np.zeros(0), packed(seen, MODALITIES, shrink=1)
        if step == 0:
            replay.begin(*parts)
        else:
            replay.add(np.zeros(1), 0.0, False, *parts)
    batch = replay.sample(16, 2, 0.9, random, torch.device("cpu"))._asdict()
    for when in ("", "next_"):
        planes = batch[f"{when}pixels"][:, ::3]
        assert torch.equal(batch[f"{when}segmentation"], planes)
        assert torch.equal(batch[f"{when}depth"], planes / 4)
        assert torch.equal(batch[f"{when}state"][:, 0], planes[:, -1].sum((1, 2)).float())
    for side in (28, 84):
        assert (
            row_type(side, 6, 0, ["segmentation"]).itemsize < 1.15 * row_type(side, 6, 0).itemsize
        )


def test_masks_are_shifted_with_their_pixels():
    learner = vigen.DrQV2(vigen.DrQV2.Settings(hidden_size=8), 1, 0, np.random.default_rng(0))
    masks = torch.randint(3, (8, 3, 84, 84), dtype=torch.uint8)
    pixels, shifted = learner.shift_together(masks.repeat_interleave(3, dim=1), masks)
    assert torch.equal(pixels[:, ::3], shifted) and not torch.equal(shifted, masks)


def test_a_run_with_masks_resumes_to_the_same_weights_and_its_row_says_so(
    train, here, monkeypatch, no_workers
):
    (here / "watcher.py").write_text(WATCHER)
    flags = "--algo", "watcher.py:Watcher", "--no-video", "--set", "shift=4"
    train(*flags, "--out", "whole")
    batch = torch.load("batch.bin")
    # The cart and its pole are the only warm colours in the scene.
    red, blue = batch["shifted"][:, 0::3].int(), batch["shifted"][:, 2::3].int()
    assert (batch["segmentation"][red > blue + 30] > 0).float().mean() > 0.9

    play = loop._Trainer._play

    def stop_midway(trainer):
        if trainer.clock.step == 30:
            raise KeyboardInterrupt
        play(trainer)

    with monkeypatch.context() as patch:
        patch.setattr(loop._Trainer, "_play", stop_midway)
        train(*flags, "--out", "stopped", status=1)
    train(*flags, "--out", "stopped")
    [whole], [resumed] = (list((here / name).rglob("final.pt")) for name in ("whole", "stopped"))
    assert torch.equal(weights(whole), weights(resumed))

    [row] = vigen.scores(vigen.evaluate(whole, "dmc", "train", episodes=1)).to_dict("records")
    assert row["track"] == "standard" and "true masks, depth, the true state" in row["trained_with"]


def test_a_sweep_gives_named_rows_and_kept_checkpoints_give_curves(train, here, no_workers):
    train("--algo", "drqv2", "--sweep", "lr=0.001,0.01", "--keep-every", 2000, "--no-video")
    names = [f"DrQ-v2 (small, learning_rate={rate})" for rate in (0.001, 0.01)]
    last = vigen.evaluate("runs/train", "dmc", "train", episodes=1)
    assert list(last["agent"]) == names and "frame" not in last

    flags = (
        "--agent runs/train --all-checkpoints --suite dmc --level train --episodes 1 --out steps"
    )
    assert cli.main(["eval", *flags.split()]) == 0
    steps = pd.read_csv("steps/episodes.csv")
    assert list(steps["frame"]) == [2000, 4000] * 2 and steps["agent"].nunique() == 4
    assert list(steps["return"][1::2]) == pytest.approx(list(last["return"]))
    vigen.figure(5, runs="steps", out="figures")
    points = pd.read_csv("figures/figure-5.csv")
    assert list(points["algorithm"]) == [names[0]] * 2 + [names[1]] * 2
    assert list(points["mean"]) == pytest.approx(list(steps["return"]))

    train("--algo", "drqv2", "--set", "lr=0.01", "--no-video", "--out", "plain")
    [plain] = here.glob("plain/**/final.pt")
    [kept] = here.glob("runs/train/*0-01/**/final.pt")
    assert torch.equal(weights(plain), weights(kept))
    late = "--algo", "drqv2", "--set", "lr=0.01", "--out", "plain", "--keep-every", 2000
    assert "without the checkpoints" in train(*late, status=2)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--sweep lr", "NAME=A,B,C"),
        ("--sweep lrr=1,2", "Did you mean"),
        ("--sweep batch_size=1,2", "both set and swept"),
        ("--sweep lr=0.1,fast", "should be a number"),
        ("--set replay_modalities=masks", "not segmentation, depth or state"),
    ],
)
def test_a_bad_sweep_or_modality_is_refused_before_any_training(train, here, flags, message):
    assert message in train("--algo", "drqv2", *flags.split(), status=2)
    assert not (here / "runs").exists()


def test_a_policy_whose_encoder_is_wrapped_loads_with_its_code(train, here, no_workers):
    (here / "wrapped.py").write_text(WRAPPED)
    assert re.search(r"--code wrapped\.py", train("--algo", "wrapped.py:Wrapped", "--no-video"))
    scored = vigen.evaluate("runs/train", "dmc", "train", episodes=1, code="wrapped.py")
    assert scored["agent"].item() == "Wrapped (small)"
