"""`vigen-train` from end to end: its files, resuming, plug-ins and refusals."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import av
import pandas as pd
import psutil
import pytest
import torch
import yaml
from filelock import FileLock
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import vigen
from vigen.baselines.algorithms.drqv2 import DrQV2
from vigen.baselines.encoders import DeepEncoder
from vigen.baselines.replay import Replay
from vigen.benchmark import cli
from vigen.benchmark.training import slots
from vigen.tasks.dmc import DmcSimulation
from vigen.tasks.simulation import Outcome

SEED_1 = "drqv2-small/dmc-cartpole-swingup/seed-1"
MAIN = "import sys; from vigen.benchmark.cli import train_main; sys.exit(train_main())"
OWN_METHOD = """
import vigen
from vigen.baselines.augmentations import random_convolution


class RandConv(vigen.DrQV2):
    name = "RandConv"

    class Settings(vigen.DrQV2.Settings):
        weight: float = 0.5

    def critic_loss(self, batch, pixels, features, target):
        other = self.encode(random_convolution(pixels, self.random), batch.joints)
        extra = self.value_error(other, batch.action, target)
        return super().critic_loss(batch, pixels, features, target) + self.settings.weight * extra
"""


def weights(folder, file="final.pt"):
    return torch.load(Path(folder, file), weights_only=True)["state_dict"]


def same(first, second):
    return all(torch.equal(tensor, second[name]) for name, tensor in first.items())


def interrupt_at(monkeypatch, last_step, effect):
    """From `last_step` on, pass each update's learner and losses through `effect`."""
    update = DrQV2.update

    def patched(self, batch, step):
        losses = update(self, batch, step)
        return effect(self, losses) if step >= last_step else losses

    monkeypatch.setattr(DrQV2, "update", patched)


def ctrl_c(*_):
    raise KeyboardInterrupt


def test_a_run_leaves_what_the_other_commands_read(train, here):
    said = train("--algo", "DrQ-v2", "--tensorboard", "--out", "out")
    folder = here / "out" / SEED_1
    assert "vigen-eval --agent out --suite dmc" in said
    assert [path.name for path in here.rglob("*.pt")] == ["final.pt"]
    assert not (folder / "resume").exists()
    curve, episodes = (pd.read_csv(folder / f"{name}.csv") for name in ("curve", "train"))
    assert curve["frame"].tolist() == [0, 2000, 4000]
    assert episodes["updates"].tolist() == [3, 8, 13, 18] and episodes["critic_loss"].notna().all()
    events = EventAccumulator(str(folder / "tensorboard")).Reload().Scalars("curve/return")
    assert [event.value for event in events] == pytest.approx(curve["return"].tolist())
    with av.open(folder / "videos/4000.mp4") as film:
        assert len(list(film.decode(video=0))) == 10

    # The last periodic evaluation is of the very checkpoint that was saved.
    scores = vigen.evaluate("out", "dmc", "train", episodes=1, seed=2_000_003, progress=False)
    assert scores[["agent", "train_seed", "length"]].values.tolist() == [["DrQ-v2 (small)", 1, 10]]
    assert scores["return"][0] == pytest.approx(curve["return"][2], rel=1e-3)
    assert cli.main(["figure", "5", "--runs", "out"]) == 0
    assert "DrQ-v2 (small)" in (here / "figures/figure-5.csv").read_text()

    before = (folder / "final.pt").stat().st_mtime_ns
    assert "1 finished" in train("--algo", "drqv2", "--out", "out")
    assert (folder / "final.pt").stat().st_mtime_ns == before
    train("--config", folder / "settings.yaml", "--out", "again", base=[])
    assert same(weights(folder), weights(here / "again" / SEED_1))


@pytest.mark.parametrize(
    "algorithm",
    ["drq", *(pytest.param(a, marks=pytest.mark.slow) for a in ("curl", "srm", "sgqn"))],
)
def test_an_interrupted_run_ends_with_the_same_weights(train, here, monkeypatch, algorithm):
    flags = "--algo", algorithm, "--no-video", "--set", "replay_size=16"
    train(*flags, "--out", "whole")
    with monkeypatch.context() as patch:
        interrupt_at(patch, 36, ctrl_c)
        train(*flags, "--out", "cut", status=1)
    [latest] = here.glob("cut/**/*.pt")
    assert vigen.load_agent(latest).description.algorithm.endswith("unfinished")
    assert "mapped from its file" in train(*flags, "--out", "cut", "--replay-memory", "0")
    [whole], [cut] = (here.glob(f"{out}/*/*/*") for out in ("whole", "cut"))
    assert same(weights(whole), weights(cut))
    assert (whole / "curve.csv").read_text() == (cut / "curve.csv").read_text()


@pytest.mark.slow
def test_seeds_side_by_side_survive_a_kill_and_equal_one_alone(train, here, quick):
    flags = ["--algo", "drqv2", "--frames", "12000", "--set", "eval_episodes=0"]
    both = [*flags, "--seed", "1", "2", "--out", "both"]
    parent = psutil.Popen([sys.executable, "-c", MAIN, *quick, *both, "--workers", "2"])
    while len(list(here.glob("both/*/*/*/train.csv"))) < 2:
        assert parent.poll() is None
        time.sleep(0.02)
    children = parent.children()
    os.kill(parent.pid, signal.SIGKILL)
    parent.wait()
    for child in children:
        while child.is_running() and child.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.02)
    assert len(list(here.glob("both/**/final.pt"))) < 2
    train(*both)
    train(*flags, "--out", "alone")
    first = weights(here / "both" / SEED_1)
    assert same(first, weights(here / "alone" / SEED_1))
    assert not same(first, weights(here / "both" / SEED_1.replace("seed-1", "seed-2")))


@pytest.mark.parametrize("poison", ["loss", "weight"])
def test_a_nan_stops_the_run_and_keeps_the_last_good_checkpoint(train, here, monkeypatch, poison):
    def effect(learner, losses):
        if poison == "loss":
            return losses | {"critic_loss": torch.tensor(torch.nan)}
        learner.critic.heads[0][0].weight.data[0, 0] = torch.nan
        return losses

    interrupt_at(monkeypatch, 30, effect)
    said = train("--algo", "drqv2", "--out", "out", status=1)
    assert "At frame 3000" in said and "latest.pt" in said
    saved = torch.load(here / "out" / SEED_1 / "latest.pt", weights_only=True)
    assert saved["notes"]["frames"] == 2000 and not list(here.rglob("final.pt"))
    assert all(tensor.isfinite().all() for tensor in saved["state_dict"].values())


@pytest.mark.parametrize("terminal", [True, False])
def test_only_a_true_terminal_stops_bootstrapping(train, monkeypatch, terminal):
    step = DmcSimulation.step
    sample = Replay.sample
    discounts = set()

    def ending(self, action):
        outcome = step(self, action)
        return Outcome(outcome.reward, None, terminal and self.data.time > 9.5)

    def watched(self, *arguments):
        batch = sample(self, *arguments)
        discounts.update(batch.discount.tolist())
        return batch

    monkeypatch.setattr(DmcSimulation, "step", ending)
    monkeypatch.setattr(Replay, "sample", watched)
    train("--algo", "drqv2", "--set", "discount=0.5", "batch_size=32", "eval_episodes=0")
    assert discounts == {0.5, 0.25, 0.125} | ({0} if terminal else set())


@pytest.mark.slow
def test_a_users_method_trains_from_a_file_and_from_a_package(train, here, monkeypatch):
    (here / "ninth.py").write_text(OWN_METHOD)
    train("--algo", "ninth.py:RandConv", "drqv2", "--set", "weight=2", "--out", "out")
    own = here / "out/randconv-small/dmc-cartpole-swingup/seed-1"
    assert yaml.safe_load((own / "settings.yaml").read_text())["weight"] == 2
    assert not same(weights(own), weights(here / "out" / SEED_1))

    about = here / "site/ninth-1.0.dist-info"
    about.mkdir(parents=True)
    (about / "METADATA").write_text("Name: ninth\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text(
        "[vigen.algorithms]\nrand-conv = ninth_package:RandConv\n"
        "[vigen.encoders]\nmine = vigen.baselines.encoders:DeepEncoder\n"
    )
    (here / "site/ninth_package.py").write_text(OWN_METHOD)
    monkeypatch.syspath_prepend(here / "site")
    train("--algo", "RandConv", "--set", "encoder=mine", "--name", "=Mine", "--out", "plug")
    [final] = here.glob("plug/**/final.pt")
    assert vigen.load_agent(final).description.algorithm == "=Mine"
    assert (final.parent / "curve.csv").read_text().splitlines()[1].startswith("'=Mine,")

    forward = DeepEncoder.forward  # as if the plug-in were edited
    monkeypatch.setattr(DeepEncoder, "forward", lambda self, pixels: forward(self, 255 - pixels))
    with pytest.raises(vigen.InputError, match="from those that it took when it was saved"):
        vigen.load_agent(final)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--algo sveaa", "Did you mean 'svea'"),
        ("--algo vrl3", "not for dmc"),
        ("--algo drqv2 --set batchsise=3", "Did you mean 'batch_size'"),
        ("--algo drqv2 --set quantile=0.5", "Unknown setting"),
        ("--algo drqv2 --set lr=-1", "learning_rate = -1"),
        ("--algo drqv2 --set discount=nan", "discount = nan"),
        ("--algo drqv2 --frames 1.5", "frames = 1.5"),
        ("--algo drqv2 --set shrink=5", "must divide"),
        ("--algo drqv2 --set shrink=12", "leave nothing"),
        ("--algo drqv2 --set encoder=wide", "Unknown encoder"),
        ("--algo drqv2 --set shift", "NAME=VALUE"),
        ("--algo drqv2 --seed -1", "A seed is"),
        ("--algo drqv2 --workers 0", "1 or more"),
        ("--algo drqv2 --device cuda:99", "no device"),
        ("--algo drqv2 --carla 127.0.0.1:1", "for carla/highway"),
        ("--algo drqv2 svea --name x", "one algorithm"),
        ("--algo drqv2 svea --overlays missing", "has no image"),
        ("--algo pieg --resnet missing.pth", "no file missing.pth"),
        ("--algo drqv2 --config missing.yaml", "Cannot read the settings file"),
        ("--algo drqv2 --set batch_size=1e6", "GB of memory, and 20.0 GB are free"),
        ("--algo drqv2 --frames 1e10 --set replay_size=1e10 action_repeat=1", "GB of disk"),
        ("", "Give --algo and --task"),
    ],
)
def test_bad_input_is_refused_before_any_training(train, here, flags, words):
    assert words in train(*flags.split(), status=2)
    assert not [path for path in here.rglob("[!.]*") if path.is_file()]


def test_a_folder_with_another_run_or_a_live_one_is_left_alone(train, here):
    folder = here / "out" / SEED_1
    folder.mkdir(parents=True)
    with FileLock(folder / ".lock"):
        assert "Another process" in train("--algo", "drqv2", "--out", "out", status=2)
    train("--algo", "drqv2", "--out", "out", "--frames", "200")
    before = (folder / "final.pt").read_bytes()
    assert "frames = 200, not 4000" in train("--algo", "drqv2", "--out", "out", status=2)
    assert (folder / "final.pt").read_bytes() == before


def test_runs_at_a_time_are_reduced_to_what_memory_holds(train, monkeypatch):
    monkeypatch.setattr(slots, "free_memory", lambda: 5 * 2**30)
    said = train("--algo", "drqv2", "--seed", "1", "2", "3", "--workers", "3", "--dry-run")
    assert "Training 2 at a time: each run needs 2.0 GB of memory, and 5.0 GB are free" in said
    assert "3 training runs" in said and "Estimated time" in said and not Path("runs").exists()


def test_a_settings_file_as_people_write_it(train, here):
    (here / "run.yaml").write_bytes(
        "\ufeffAlgorithm: SVEA\r\ntask: walker_walk\r\nseeds: [3, 4]\r\nprofile: Small\r\n"
        "Learning Rate: 3e-4\r\nframes: 60k\r\nbatch-size: 8\r\nnoise_end: 0,25\r\n".encode()
    )
    said = train("--config", "run.yaml", "--set", "batch_size=2", "--dry-run", base=[])
    for line in ("learning_rate: 0.0003", "frames: 60000", "batch_size: 2", "noise_end: 0.25"):
        assert line in said.splitlines()
    assert "2 training runs" in said


def test_help_loads_no_torch():
    code = MAIN.replace("sys.exit", "import atexit; atexit.register(lambda: print(*sys.modules)); ")
    said = subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True, text=True)
    assert "--algo" in said.stdout and "torch" not in said.stdout.split()


@pytest.mark.slow
def test_a_figure_trains_scores_and_draws(train, here, capsys, quick):
    flags = [*quick, "--algo", "drqv2", "--seed", "1", "--train"]
    assert cli.main(["figure", "5", *flags]) == 0
    assert "1 training run, 0 finished.\n1 at a time, on cpu.\nEstim" in capsys.readouterr().err
    assert "DrQ-v2 (small)" in (here / "figures/figure-5.csv").read_text()

    flags[flags.index("cartpole-swingup")] = "unitree-stand"
    scoring = ["--episodes", "1", "--assets", "builtin"]
    assert cli.main(["figure", "18", *flags, "--frames", "600", *scoring]) == 0
    bars = pd.read_csv(here / "figures/figure-18.csv")
    ours = bars[bars["algorithm"] == "DrQ-v2 (small)"]
    assert sorted(ours["level"]) == ["easy", "hard"] and set(ours["source"]) == {"measured"}


@pytest.mark.parametrize(
    ("flags", "words"),
    [("3 --train", "one of Figures 4, 5"), ("5 --train", "--task"), ("9 --seed 1", "Add --train")],
)
def test_a_figure_that_cannot_be_trained_says_so(here, capsys, flags, words):
    assert cli.main(["figure", *flags.split()]) == 2
    assert words in capsys.readouterr().err
