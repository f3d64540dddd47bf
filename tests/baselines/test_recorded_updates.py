"""Three updates of each algorithm, against what RL-ViGen's own code computed."""

import zlib
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

from vigen.baselines.algorithms import pieg
from vigen.baselines.algorithms.registry import find_algorithm
from vigen.baselines.replay import Batch
from vigen.benchmark.training.hyperparameters import settings_of
from vigen.tasks.registry import find_task

ON_VRL3 = ("curl", "pieg", "sgqn", "srm", "svea")
RECORDINGS = ("drqv2", "drq", "vrl3", *ON_VRL3, *(f"adroit-{name}" for name in ON_VRL3))
CANCELLED = "encoder.model.conv1.bias"  # by BatchNorm, so its gradient is rounding alone


class RecordedDraws:
    """Hands out an update's draws in the order in which a learner asks for them."""

    def __init__(self, recording, update):
        def in_turn(*names):
            return [recording[name][update] for name in names if name in recording]

        self.shifts = in_turn("shift", "next_shift", "query_shift", "key_shift")
        self.noises = in_turn("target_noise", "shifted_target_noise", "actor_noise")
        self.uniforms = [u for draws in in_turn("ring_draws", "fill_draw") for u in draws.flat]

    def integers(self, *_, **__):
        return self.shifts.pop(0).astype(np.int64)

    def standard_normal(self, *_):
        return floats(self.noises.pop(0)).numpy()

    def uniform(self, low=0, high=1):
        return low + (high - low) * float(self.uniforms.pop(0))

    random = uniform


def floats(array):
    return torch.tensor(array).to(torch.get_default_dtype())


def weights_by_rule(recording):
    weights = {}
    columns = ("names", "vigen_names", "shapes", "centres", "spreads", "weight_sums")
    for name, ours, shape, centre, spread, total in zip(*map(recording.get, columns), strict=True):
        draws = np.random.RandomState(zlib.crc32(name.encode())).uniform(-1, 1, shape[shape > 0])
        values = np.asarray(draws * spread + centre, np.float32)
        assert values.sum(dtype=np.float64) == pytest.approx(total)
        weights[str(ours)] = floats(values)
    return weights


@pytest.fixture
def replay_updates(shared, monkeypatch, device):
    """Gives what was recorded, and our losses, gradient norms and change norms."""
    monkeypatch.setattr(nn.init, "orthogonal_", lambda *_: None)  # every weight is replaced
    monkeypatch.setattr(pieg, "load_resnet", lambda *_: {})

    def run(name):
        recording = dict(np.load(shared / "assets" / "updates" / f"{name}.npz"))
        task = find_task(str(recording["task"]))
        kind = find_algorithm(str(recording["algorithm"]), task.suite)
        settings = kind.Settings(**settings_of(kind, task, "paper", {}))
        learner = kind(settings, task.action_size, task.joint_size, None)
        start = weights_by_rule(recording)
        assert not learner.load_state_dict(start, strict=False).unexpected_keys
        learner.start(torch.device(device))
        tensors = learner.state_dict(keep_vars=True)
        losses, gradients, changes = [], [], []

        def before_step(optimiser, *_):
            stepped = {weight for group in optimiser.param_groups for weight in group["params"]}
            for place, weight in enumerate(map(tensors.get, start)):
                if weight in stepped and weight.grad is not None:
                    gradients[-1][place] = weight.grad.double().norm().item()

        def descend(loss, *names):
            losses.append(loss.item())
            gradients.append(np.full(len(start), np.nan))
            kind.descend(learner, loss, *names)

        for optimiser in learner.optimisers.values():
            optimiser.register_step_pre_hook(before_step)
        learner.descend = descend
        for update, step in enumerate(recording["steps"]):
            learner.random = draws = RecordedDraws(recording, update)
            if "overlay_images" in recording:
                pictures = floats(recording["overlay_images"][recording["overlay_choice"][update]])
                pictures = pictures.to(device)
                learner._overlays = SimpleNamespace(draw=lambda *_, pictures=pictures: pictures)
            parts = recording | {"reward": recording["reward"][update]}
            read = {"pixels": torch.tensor, "next_pixels": torch.tensor}
            fields = [name for name in Batch._fields if name not in Batch._field_defaults]
            batch = Batch(*(read.get(name, floats)(parts[name]).to(device) for name in fields))
            learner.update(batch, step)
            assert not draws.shifts + draws.noises
            changes.append([(tensors[n].data.cpu() - w).double().norm() for n, w in start.items()])
        found = {"losses": losses, "gradient_norms": gradients, "change_norms": changes}
        found = {key: np.reshape(each, recording[key].shape) for key, each in found.items()}
        compared = recording["names"] != CANCELLED
        for results in (found, recording):
            for key in ("gradient_norms", "change_norms"):
                results[key] = results[key][..., compared]
        return recording, found

    return run


@pytest.fixture
def in_64_bits(monkeypatch):
    monkeypatch.setattr(torch.Tensor, "float", torch.Tensor.double)
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] * name.endswith(("pieg", "sgqn", "srm")))
        for name in RECORDINGS
    ],
)
def test_updates_in_64_bits(replay_updates, in_64_bits, name):
    recorded, found = replay_updates(name)
    for key, values in found.items():
        np.testing.assert_allclose(values, recorded[key], rtol=1e-6, atol=1e-12, err_msg=key)


@pytest.mark.parametrize("name", ["drqv2", "svea"])
def test_updates_in_32_bits_where_our_own_convolutions_run(replay_updates, name):
    recorded, found = replay_updates(name)
    losses = found.pop("losses")
    assert losses[:2] == pytest.approx(recorded["losses"][:2], rel=1e-3, abs=1e-3)
    assert losses[2] == pytest.approx(recorded["losses"][2], rel=5e-3, abs=1e-3)  # 2e-3 on AVX-512
    for key, values in found.items():
        # Rounding grows with each update: SVEA's gradient norms reach 2.3e-2 in the third.
        np.testing.assert_allclose(values[:2], recorded[key][:2], rtol=2e-2, err_msg=key)
        np.testing.assert_allclose(values[2], recorded[key][2], rtol=5e-2, err_msg=key)
