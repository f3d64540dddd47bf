"""Where a run's settings come from, and the options that must not change its weights."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import torch
import yaml

import vigen
from vigen.benchmark.training import study
from vigen.benchmark.training.planning import TrainingRequest, plan
from vigen.results.records.runs import read_run

RUN = "drqv2-small/dmc-cartpole-swingup/seed-1"
SUBCLASS = """
from vigen.baselines.algorithms.{module} import {parent}

class Mine({parent}):
    name = "Mine"
"""


def final_weights(out):
    tensors = torch.load(Path(out, RUN, "final.pt"), weights_only=True)["state_dict"]
    return torch.cat([tensor.flatten() for tensor in tensors.values()])


def curve(out):
    return pd.read_csv(Path(out, RUN, "curve.csv"))


@pytest.mark.parametrize(
    ("parent", "task", "particular"),
    [
        ("Svea", "robosuite/lift", {"learning_rate": 8e-5}),
        ("Sgqn", "adroit/door", {"encoder": "pooled", "consistency": 0.5}),
        ("Vrl3", "adroit/door", {"encoder": "pooled"}),
    ],
)
@pytest.mark.slow
def test_an_empty_subclass_has_its_parents_settings(here, parent, task, particular):
    (here / "mine.py").write_text(SUBCLASS.format(module=parent.lower(), parent=parent))
    mine, theirs = plan(TrainingRequest(["mine.py:Mine", parent], [task]))
    assert mine.values == theirs.values and particular.items() <= mine.values.items()


@pytest.mark.parametrize("flags", [("--algo", "svea"), ("--task", "robosuite/lift")])
def test_a_runs_config_gives_another_method_or_task_only_its_changes(
    train, here, monkeypatch, flags
):
    [first] = plan(TrainingRequest(["drqv2"], ["robosuite/door"], settings={"batch_size": 32}))
    (here / "settings.yaml").write_text(first.document_text())
    started = []
    monkeypatch.setattr(study, "run_study", lambda runs, *_, **__: started.extend(runs))
    said = train("--config", "settings.yaml", *flags, base=[])
    [run] = started
    [direct] = plan(TrainingRequest([run.algorithm], [run.task], settings={"batch_size": 32}))
    assert run.values == direct.values != first.values
    assert "taken over: batch_size=32." in said


def planned(**request):
    return plan(TrainingRequest(["drqv2"], ["robosuite/door"], **{"profile": "small"} | request))


def store(run, without=(), **extra):
    """Write a run's settings.yaml, as if an earlier release had begun it."""
    without = ("release", *without)
    document = {key: value for key, value in run.document().items() if key not in without}
    run.folder.mkdir(parents=True)
    (run.folder / "settings.yaml").write_text(yaml.safe_dump(document | extra))


def test_a_run_resumes_with_its_stored_settings_and_refuses_others(here, caplog):
    [first] = planned(settings={"frames": 300, "lr": 0.01})
    store(first, recipes_version=2)
    for agreeing in ({}, {"frames": "3e2"}):
        assert planned(settings=agreeing)[0].values == first.values
    assert "keeps the settings that it began with: frames=300, learning_rate=0.01." in caplog.text
    with pytest.raises(vigen.InputError, match="frames = 300, not 400"):
        planned(settings={"frames": 400})


def test_a_run_of_this_release_is_not_taken_for_one_with_the_defaults(here):
    [tuned] = planned(settings={"lr": 0.01})
    store(tuned, release=tuned.document()["release"])
    with pytest.raises(vigen.InputError, match=r"learning_rate = 0\.01, not"):
        planned()
    assert planned(seeds=[2])[0].values["learning_rate"] != 0.01


def test_a_setting_that_a_stored_run_lacks_keeps_its_old_behaviour(here):
    [new] = planned()
    assert new.values["episode_frames"] == 125
    store(new, without=("level", "episode_frames", "compile", "cloning", "replay_modalities"))
    assert planned()[0].values == new.values | {"episode_frames": None}
    with pytest.raises(vigen.InputError, match="episode_frames = None, not 125"):
        planned(settings={"episode_frames": 125})


def test_a_new_seed_takes_the_settings_of_its_own_methods_seeds(here, caplog):
    [first] = planned(name="Mine", settings={"frames": 300, "level": "easy"})
    store(first)
    assert [run.values for run in planned(name="Mine", seeds=[1, 2])] == [first.values] * 2
    assert "takes the settings of seed-1 beside it: frames=300, level=easy." in caplog.text
    [other_profile] = planned(name="Mine", seeds=[2], profile="paper")
    assert other_profile.values == planned(profile="paper")[0].values


@pytest.mark.slow
def test_an_edited_algorithm_is_not_skipped_as_finished(train, here):
    code = SUBCLASS.format(module="drqv2", parent="DrQV2")
    (here / "mine.py").write_text(code)
    flags = ("--algo", "mine.py:Mine", "--frames", 400)
    train(*flags)
    assert "1 finished" in train(*flags)
    (here / "mine.py").write_text(f"{code}\n    weight = 2\n")
    assert "was edited after" in train(*flags, status=2)


@pytest.mark.slow
def test_test_levels_and_a_side_process_change_neither_weights_nor_curve(train, monkeypatch):
    flags = ("--algo", "drqv2", "--no-video", "--set", "eval_episodes=2")
    train(*flags, "--out", "plain")
    train(*flags, "--eval-level", "hard", "--out", "levels")
    pool = study.InProcessPool

    def aside(slots):
        return pool([replace(slot, evaluates_aside=True) for slot in slots])

    monkeypatch.setattr(study, "InProcessPool", aside)
    train(*flags, "--eval-level", "hard", "--out", "aside")
    assert all(torch.equal(final_weights("plain"), final_weights(o)) for o in ("levels", "aside"))
    both = curve("levels")
    assert both.equals(curve("aside"))
    by_level = both.groupby("level")["return"].agg(list)
    assert by_level["train"] == curve("plain")["return"].tolist() != by_level["hard"]


def test_wandb_gets_the_curves_offline(train, here, monkeypatch):
    import wandb

    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    for name in ("WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR"):
        monkeypatch.setenv(name, str(here / "wandb-home"))
    try:
        train("--algo", "drqv2", "--wandb", "--eval-level", "easy", "--no-video", "--out", "out")
    finally:
        wandb.teardown()
    [log] = here.glob("out/**/offline-run-*/*.wandb")
    for name in (b"curve/return", b"curve/easy/return", b"train/critic_loss", b"learning_rate"):
        assert name in log.read_bytes()


@pytest.mark.slow
def test_compiled_networks_train_to_nearly_the_same_weights(train):
    flags = ("--algo", "drqv2", "--no-video", "--frames", 1000)
    train(*flags, "--out", "eager")
    train(*flags, "--compile", "--out", "compiled")
    assert yaml.safe_load(Path("compiled", RUN, "settings.yaml").read_text())["compile"]
    assert (final_weights("eager") - final_weights("compiled")).abs().mean() < 1e-5


def test_a_run_on_randomized_says_so_in_its_name_and_its_scores(train, here):
    assert "Warning" not in train("--algo", "drqv2", "--level", "Randomized", "--frames", 1000)
    [final] = here.glob("runs/train/drqv2-small-randomized/*/*/final.pt")
    vigen.evaluate(final, "dmc", "train", episodes=1, workers=1, out="run", progress=False)
    [agent] = read_run(here / "run").info.agents
    assert agent.agent == "DrQ-v2 (small, randomized)"
    assert (agent.trained_on, agent.train_frames) == ("randomized", 1000)
    assert "the test's own clips" in train("--algo", "sada", "--level", "hard", "--frames", 1000)
