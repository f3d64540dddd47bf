"""All that a run's folder states is read: its config in the usual forms, and its steps."""

from pathlib import Path

import pytest
import torch

import vigen
from vigen.baselines.loading import hub
from vigen.baselines.networks import DrQV2Policy
from vigen.benchmark.agents.discovery import expand
from vigen.benchmark.agents.entries import find_entries
from vigen.benchmark.request import EvaluationRequest


@pytest.fixture
def save(write):
    def call(path, seed=0, actions=1):
        torch.manual_seed(seed)
        torch.save(
            DrQV2Policy(actions, feature_size=2, hidden_size=2).state_dict(), write(path, "")
        )
        return path

    return call


def entries(agent, task="cartpole-swingup"):
    return find_entries(EvaluationRequest([agent], "dmc", ["train"], tasks=[task]))


@pytest.mark.parametrize(
    ("config", "text", "checkpoint"),
    [
        ("config.yaml", "env:\n  action_repeat: 8", "agent.pt"),
        ("config.yml", "frame_skip: 8", "agent.pt"),
        ("config.yaml", "action_repeat:\n  desc: null\n  value: 8", "agent.pt"),
        (".hydra/config.yaml", "env: {repeat: 8}\naction_repeat: ${env.repeat}", "agent.pt"),
        ("args.json", '{"action_repeat": 8.0}', "agent.pt"),
        ("config.yaml", "Action-Repeat: '8'", "ckpt/agent.pt"),
        ("hparams.yaml", "action_repeat: 8", "checkpoints/000900/agent.pt"),
    ],
)
def test_the_action_repeat_is_found(save, write, config, text, checkpoint):
    write(f"run/{config}", text)
    [entry] = entries(save(f"run/{checkpoint}"))
    assert entry.action_repeat == 8


@pytest.mark.parametrize(
    "text",
    [
        "train: {action_repeat: 2}\ntest: {action_repeat: 4}",
        "action_repeat: ${oc.env:REPEAT}",
        "action_repeat: ${missing}",
    ],
)
def test_an_unclear_action_repeat_is_asked_for(save, write, monkeypatch, text):
    monkeypatch.setenv("REPEAT", "8")
    write("run/config.yaml", text)
    with pytest.raises(vigen.InputError, match="give --action-repeat"):
        entries(save("run/agent.pt"))


def test_runs_are_seeds_only_if_no_setting_tells_them_apart(save, write):
    rates = {1: "1e-4", 2: "0.0001", 3: "1e-3", 4: "1e-3"}
    for seed, rate in rates.items():
        settings = f"seed: {seed}\nlr: {rate}\ndevice: cuda:{seed}\nwork_dir: exp/{seed}"
        write(f"exp/{seed}/.hydra/config.yaml", settings)
        save(f"exp/{seed}/snapshot.pt", seed)
    first, second, third, fourth = (entry.name for entry in entries("exp"))
    assert first == second != third == fourth and "lr=1e-3" in fourth


@pytest.mark.parametrize(
    "files",
    [
        ["model_0.pt", "model_500.pt", "model_1499.pt"],
        ["epoch=9-step=1000.ckpt", "epoch=19-step=2000.ckpt"],
        ["checkpoints/000900/model.pt", "checkpoints/001000/model.pt"],
        ["checkpoint-900/model.pt", "checkpoint-1000/model.pt"],
    ],
)
def test_the_last_checkpoint_of_each_run_is_taken(write, files):
    for run in ("seed1", "seed2"):
        for file in files:
            write(f"runs/{run}/{file}", "")
    found = [source.source for source in expand("runs")]
    assert found == [Path("runs", run, files[-1]) for run in ("seed1", "seed2")]


def test_small_numbers_alone_are_not_steps(write):
    files = [Path(write(f"runs/model_{seed}.pt", "")) for seed in (0, 1, 2)]
    assert [source.source for source in expand("runs")] == files


def test_an_address_on_the_hub_is_fetched_and_recorded_with_its_commit(
    score, save, write, monkeypatch, here
):
    commit, asked = "a" * 40, []
    snapshot = f"cache/models--lab--agents/snapshots/{commit}"
    save(f"{snapshot}/run/snapshot.pt")
    write(f"{snapshot}/run/config.yaml", "seed: 7")

    def download(repo, revision, allow_patterns):
        asked.append((repo, revision, "run/*.yaml" in allow_patterns))
        return here / snapshot

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    hub._download.cache_clear()
    score("--agent", "hf://lab/agents@v1/run/snapshot.pt", episodes=1)
    [agent] = score.run.info.agents
    assert asked == [("lab/agents", "v1", True)]
    assert (agent.source, agent.train_seed) == (f"hf://lab/agents@{commit}/run/snapshot.pt", 7)
    with pytest.raises(vigen.InputError, match="Write hf://owner/repo"):
        vigen.load_agent("hf://agents")
