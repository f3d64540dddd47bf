from dataclasses import asdict, replace

import numpy as np
import pytest
import torch

import vigen
from vigen.baselines.dapg import ARRAYS
from vigen.baselines.networks import PatchPolicy
from vigen.benchmark import distill as distilling
from vigen.benchmark.distill import Settings, distill, find_expert, recipe
from vigen.tasks.registry import find_task

PIXELS = np.random.default_rng(0).integers(256, size=(9, 84, 84), dtype=np.uint8)
TINY = {"rounds": 3, "episodes": 1, "steps": 4, "updates": 14, "batch_size": 4}


def write_expert(path, actions=28):
    random = np.random.default_rng(0)
    shapes = [39, 39, (8, 39), 8, (8, 8), 8, (actions, 8), actions, actions, actions]
    np.savez(path, **{name: random.normal(size=n) for name, n in zip(ARRAYS, shapes, strict=True)})
    return path


def test_distilling_with_one_seed_twice_gives_the_same_agent(tmp_path):
    actions = []
    for seed in (1, 1, 2):
        distill("robosuite/lift", tmp_path / "agent.pt", Settings(seed=seed, **TINY))
        actions.append(vigen.load_agent(tmp_path / "agent.pt").act(PIXELS).tolist())
    assert actions[0] == actions[1] != actions[2]


def test_a_twin_differs_by_its_augmentation_and_reads_the_joints(tmp_path, monkeypatch):
    patterns = distilling.Patterns(84, np.random.default_rng(0), count=5)
    monkeypatch.setattr(distilling, "Patterns", lambda size, random: patterns)  # for speed
    expert, actions = write_expert(tmp_path / "expert.npz"), {}
    for augment in (False, True):
        settings = replace(recipe("adroit/door", augment), **TINY)
        distill("adroit/door", tmp_path / "agent.pt", settings, expert)
        agent = vigen.load_agent(tmp_path / "agent.pt")
        actions[agent.description.algorithm], bent = (
            agent.act({"pixels": PIXELS, "joints": np.full(24, angle)}).tolist() for angle in (0, 1)
        )
        assert bent not in actions.values()
    assert actions["distilled"] != actions["distilled-augmented"]
    assert str(tmp_path) not in str(torch.load(tmp_path / "agent.pt")["notes"])


def test_refining_goes_on_from_a_checkpoint_of_the_same_task_and_kind(tmp_path, root):
    task, start = "dmc/cartpole-swingup", root / "baselines/reference/dmc-cartpole-swingup.pt"
    settings = replace(recipe(task, refine=True), **TINY, learning_rate=1e-7)
    distill(task, tmp_path / "agent.pt", settings, start=start)
    before, after = (torch.load(path) for path in (start, tmp_path / "agent.pt"))
    torch.testing.assert_close(after["state_dict"], before["state_dict"], atol=1e-4, rtol=0)
    assert after["notes"]["earlier_pass"] == before["notes"]
    assert after["training_frames"]["pixels"].shape == (3, 84, 84, 3)
    with pytest.raises(vigen.InputError, match="is no distilled-augmented agent"):
        distill(task, tmp_path / "agent.pt", recipe(task, augment=True), start=start)


def test_the_recipes_are_those_of_the_shipped_agents(root):
    paths = [path for path in root.glob("baselines/reference/*.pt") if "small" not in path.stem]
    assert paths
    for path in paths:
        content = torch.load(path)
        augment, refined = path.stem.endswith("-augmented"), "earlier_pass" in content["notes"]
        settings = asdict(recipe(content["task"], augment, refined))
        if path.stem == "robosuite-lift":
            settings["renderer"] = "gl"
            del settings["network"], settings["augment"]
        assert settings.items() <= content["notes"].items()


def test_the_patch_network_sees_the_newest_frame_and_the_changes():
    policy, seen = PatchPolicy(1), []
    policy.convolutions.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs))
    pixels = torch.from_numpy(PIXELS)[None]
    policy(pixels)
    oldest, middle, newest = (pixels / 255 - 0.5).chunk(3, dim=1)
    expected = policy.patches(torch.cat([2 * (middle - oldest), 2 * (newest - middle), newest], 1))
    assert torch.allclose(seen[0], expected, atol=1e-5)


def test_the_dapg_expert_opens_the_door(shared):
    expert = find_expert(find_task("adroit/door"), shared / "assets/dapg/door.npz")
    env = vigen.make("adroit/door", pixels=False).unwrapped
    for seed in range(5, 8):
        env.reset(seed=seed)
        assert [env.step(expert(env.model, env.data)) for _ in range(50)][-1][4]["success"]


@pytest.mark.parametrize(
    ("task", "file", "message"),
    [
        ("adroit/door", None, "needs the weights of a DAPG expert"),
        ("adroit/door", "missing.npz", "Cannot read .*missing.npz"),
        ("adroit/door", "text.npz", "is no DAPG expert"),
        ("adroit/door", "other.npz", "is no DAPG expert"),
        ("adroit/door", "hammer.npz", "gives 26 actions, and the task takes 28"),
        ("robosuite/door", "hammer.npz", "Leave --expert out"),
        ("dmc/walker-walk", None, "has no expert"),
    ],
)
def test_a_missing_or_wrong_expert_is_refused(tmp_path, task, file, message):
    (tmp_path / "text.npz").write_text("no arrays")
    np.savez(tmp_path / "other.npz", weights=np.zeros(3))
    write_expert(tmp_path / "hammer.npz", actions=26)
    with pytest.raises(vigen.InputError, match=message):
        distill(task, tmp_path / "agent.pt", Settings(), file and tmp_path / file)
