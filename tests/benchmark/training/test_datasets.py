"""`vigen record` as a maker of datasets, and their replay in other scenes."""

import numpy as np
import pytest

import vigen

SHORT = {"expert": "scripted", "episodes": 2, "steps": 6, "noise": 0.2}
RICH = {"cameras": ["agentview", "frontview"], "modalities": ["depth", "segmentation", "eef"]}


def arrays(recording):
    return [dict(np.load(file)) for file in sorted(recording.path.glob("*.npz"))]


def test_a_replayed_dataset_has_the_same_actions_and_rewards_and_other_pixels(here):
    first = vigen.record("robosuite/lift", **SHORT)
    again = vigen.record(replay="demonstrations", level="hard", out="hard", **RICH)
    for before, after in zip(arrays(first), arrays(again), strict=True):
        for name in ("actions", "expert_actions", "rewards", "states", "seed", "episode"):
            assert np.array_equal(before[name], after[name])
        assert abs(before["pixels"].astype(int) - after["pixels"]).mean() > 10
        assert after["pixels_frontview"].shape == (7, 3, 84, 84) and after["level"] == "hard"
        assert after["segmentation"].shape == (7, 1, 84, 84)
        # The expert's gripper comes down from above the table, with a unit quaternion.
        assert 0.8 < after["eef"][-1, 2] < after["eef"][0, 2] < 1.2
        assert np.linalg.norm(after["eef"][:, 3:], axis=1) == pytest.approx(1, abs=1e-5)

    with pytest.raises(vigen.InputError, match="moves differently"):
        vigen.record(replay="demonstrations", level="cross-embodiment", out="arm")
    assert not list(here.glob("arm/**/*.npz"))
    training = {"algo": "drqv2", "task": "lift", "profile": "small", "frames": 4, "workers": 1}
    with pytest.raises(vigen.InputError, match="Add --level hard"):
        vigen.train(**training, demos="hard")
    with pytest.raises(vigen.InputError, match="--modalities depth"):
        vigen.train(**training, demos="demonstrations", set={"replay_modalities": ["depth"]})


def test_demonstrations_with_masks_fill_the_replay(here, no_workers):
    vigen.record("robosuite/lift", modalities=["segmentation", "state"], **SHORT)
    settings = {"replay_modalities": "segmentation,state", "eval_episodes": 0, "first_update": 0}
    [run] = vigen.train(
        "drqv2", "lift", profile="small", frames=4, demos="demonstrations", set=settings, workers=1
    )
    assert run.is_finished


@pytest.mark.parametrize(("task", "size"), [("two-arm-peg-in-hole", 14), ("adroit/pen", 7)])
def test_each_end_effector_has_a_pose(task, size):
    with vigen.make(task, modalities=["rgb", "eef"], pixels=False) as env:
        assert env.reset(seed=0)[0]["eef"].shape == env.observation_space["eef"].shape == (size,)


def test_a_task_without_an_end_effector_says_so():
    with pytest.raises(vigen.InputError, match="no end effector"):
        vigen.make("walker-walk", modalities=["rgb", "eef"])


def test_minari_loads_its_format(here, monkeypatch):
    minari = pytest.importorskip("minari")
    ours = arrays(vigen.record("robosuite/lift", **SHORT, **RICH))
    vigen.record(replay="demonstrations", format="minari", out="data", **RICH)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(here / "data"))
    dataset = minari.load_dataset("robosuite-lift-v0")
    assert (dataset.total_episodes, dataset.total_steps) == (2, 12)
    for own, episode in zip(ours, dataset.iterate_episodes(), strict=True):
        assert np.array_equal(episode.observations["pixels"], own["pixels"].transpose(0, 2, 3, 1))
        assert np.array_equal(episode.actions, own["actions"]) and episode.truncations[-1]
        assert np.array_equal(episode.rewards, own["rewards"])
    with pytest.raises(vigen.InputError, match="already"):
        vigen.record(replay="demonstrations", format="minari", out="data")


@pytest.mark.slow
def test_robomimic_loads_its_format(here):
    reason = "needs: pip install --no-deps robomimic==0.3.0"
    reader = pytest.importorskip("robomimic.utils.dataset", reason=reason)
    ours = arrays(vigen.record("robosuite/lift", **SHORT, **RICH))
    written = vigen.record("robosuite/lift", format="robomimic", **SHORT, **RICH)
    kinds = {"obs": {"low_dim": ["eef"], "rgb": ["pixels"]}}
    reader.ObsUtils.initialize_obs_utils_with_obs_specs(kinds)
    dataset = reader.SequenceDataset(
        str(written.path), obs_keys=["pixels", "eef"], dataset_keys=["actions", "rewards", "dones"]
    )
    last = dataset[11]
    assert len(dataset) == 12 and last["dones"].item() == 1
    assert np.array_equal(last["next_obs"]["pixels"][0], ours[1]["pixels"][-1].transpose(1, 2, 0))
    assert np.array_equal(last["obs"]["eef"][0], ours[1]["eef"][-2])
    assert last["actions"][0] == pytest.approx(ours[1]["actions"][-1])
