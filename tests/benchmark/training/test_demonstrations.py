"""Demonstrations are recorded, read from a user's own files, and trained on."""

import shlex

import numpy as np
import pytest
import torch

import vigen
from vigen.baselines.demonstrations import Wanted, read_episode
from vigen.baselines.replay import Replay
from vigen.benchmark import cli
from vigen.errors import InputError

WANTED = Wanted("adroit/door", 2, 8, 3, 2)
ADROIT = shlex.split(
    "--algo vrl3 --task adroit/door --profile small --frames 40 "
    "--set action_repeat=10 batch_size=4 eval_episodes=0"
)


def arrays(**changes):
    """Return a valid episode's arrays. Each change computes one anew, or drops it with None."""
    random = np.random.default_rng(0)
    found = {
        "pixels": random.integers(256, size=(5, 3, 8, 8), dtype=np.uint8),
        "joints": random.random((5, 2)),
        "actions": random.uniform(-1, 1, (4, 3)),
        "rewards": np.arange(4.0),
    }
    found |= {name: change(found) for name, change in changes.items()}
    return {name: array for name, array in found.items() if array is not None}


@pytest.mark.parametrize(
    "changes",
    [
        {"pixels": lambda a: a["pixels"].transpose(0, 2, 3, 1)},
        {"pixels": lambda a: np.concatenate([0 * a["pixels"], 0 * a["pixels"], a["pixels"]], 1)},
        {"Reward": lambda a: a["rewards"][:, None], "rewards": lambda a: None},
    ],
)
def test_a_users_own_file_loads_in_its_usual_shapes(tmp_path, changes):
    np.savez(tmp_path / "one.npz", **arrays(**changes))
    episode = read_episode(tmp_path / "one.npz", WANTED)
    for name, expected in arrays().items():
        assert np.array_equal(getattr(episode, name), expected)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"pixels": lambda a: a["pixels"][1:]}, "start with the one at reset"),
        ({"pixels": lambda a: a["pixels"] / 255}, "uint8"),
        ({"joints": lambda a: None}, "no 'joints'"),
        ({"actions": lambda a: 3 * a["actions"]}, "beyond -1 to 1"),
        ({"rewards": lambda a: a["rewards"] * np.nan}, "finite numbers"),
        ({"rewards": lambda a: np.array([{}] * 4)}, "plain arrays"),
        ({"task": lambda a: "adroit/pen"}, "task is adroit/pen"),
        ({"action_repeat": lambda a: 4}, "action_repeat is 4, not 2"),
        ({"format_version": lambda a: 2}, "format_version is 2"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(tmp_path, changes, words):
    np.savez(tmp_path / "one.npz", **arrays(**changes))
    with pytest.raises(InputError, match=words):
        read_episode(tmp_path / "one.npz", WANTED)


def test_recorded_episodes_start_the_replay(train, here, monkeypatch):
    assert "vigen record --task adroit/door" in train(base=ADROIT, status=2)
    (here / "mine.py").write_text("def push(model, data):\n    return [data.time] * model.nu\n")
    record = ["record", "--task", "adroit/door", "--episodes", "2", "--action-repeat", "10"]
    assert cli.main([*record, "--agent", "reference:adroit-door"]) == 2  # it acts at repeat 2
    assert cli.main([*record, "--expert", "mine.py:push"]) == 0
    assert cli.main([*record, "--agent", "zero"]) == 2  # it would overwrite them
    file = here / "demonstrations/adroit-door/episode-0001.npz"
    saved = dict(np.load(file))
    assert saved["actions"][:, 0] == pytest.approx(np.arange(0, 2, 0.1).clip(max=1))

    np.savez(file, **saved | {"pixels": saved["pixels"][:, :, ::-1]})
    assert "Demonstration 2 is upside down" in train(base=ADROIT, status=2)
    np.savez(file, **saved)
    buffers = []
    save = Replay.save

    def keep_and_save(replay):
        buffers.append(replay)
        save(replay)

    monkeypatch.setattr(Replay, "save", keep_and_save)
    train(base=ADROIT)
    [final] = here.rglob("final.pt")
    assert torch.load(final, weights_only=True)["notes"]["demonstrations"]["episodes"] == 2
    batch = buffers[0].sample(2000, 1, 1, np.random.default_rng(0), torch.device("cpu"))
    sampled = {(*row,) for row in np.c_[batch.joints, batch.action, batch.reward].tolist()}
    recorded = np.c_[saved["joints"][:-1], saved["actions"], saved["rewards"]].astype(np.float32)
    assert {(*row,) for row in recorded.tolist()} < sampled


def test_a_dapg_experts_demonstrations_succeed(shared, here, capsys):
    expert = str(shared / "assets/dapg/door.npz")
    assert cli.main(["record", "--task", "adroit/door", "--expert", expert, "--episodes", "1"]) == 0
    assert "1 successes" in capsys.readouterr().out


def test_a_recording_can_be_short_and_noisy_and_keeps_what_the_expert_chose(here):
    record = ["record", "--task", "cartpole-swingup", "--agent", "zero", "--episodes", "1"]
    assert cli.main([*record, "--steps", "6", "--noise", "0.2", "--noise-steps", "3"]) == 0
    saved = np.load(here / "demonstrations/dmc-cartpole-swingup/episode-0000.npz")
    first, second = saved["actions"].reshape(2, 3)
    assert len(set(first)) == len(set(second)) == 1 and 0 != first[0] != second[0]
    assert len(saved["pixels"]) == 7 and not saved["expert_actions"].any()


def test_cloning_draws_the_actor_to_the_experts_actions(train, here):
    (here / "mine.py").write_text("def push(model, data):\n    return [-0.6]\n")
    record = ["record", "--task", "cartpole-swingup", "--expert", "mine.py:push", "--noise", "0.5"]
    assert cli.main([*record, "--episodes", "2", "--action-repeat", "100"]) == 0
    settings = ["cloning=200", "learning_rate=0.01", "update_every=1", "eval_episodes=0"]
    train("--algo", "drqv2", "--demos", "demonstrations", "--set", *settings)
    [final] = here.rglob("final.pt")
    with vigen.make("cartpole-swingup") as env:
        assert vigen.load_agent(final).act(env.reset(seed=1)[0]) == pytest.approx(-0.6, abs=0.15)
