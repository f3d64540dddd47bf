import copy

import numpy as np
import pytest
import torch

from vigen.baselines.cpu_kernels import inference
from vigen.baselines.network_agent import NetworkAgent
from vigen.baselines.networks import DrQV2Policy


def network(**options):
    """With the weights from which training starts, which keep every layer's values large."""
    torch.manual_seed(0)
    policy = DrQV2Policy(6, **options).eval()
    policy.encoder.initialise()
    for name, values in policy.named_parameters():
        if name.endswith("bias"):
            values.data.normal_(0, 0.1)
    return policy


@pytest.mark.parametrize("encoder", ["shallow", "deep"])
@pytest.mark.parametrize("image_size", [43, 45, 48, 49, 84])
def test_the_compiled_convolutions_give_torchs_features(encoder, image_size):
    policy = network(encoder=encoder, image_size=image_size, hidden_size=8)
    pixels = torch.randint(256, (2, 9, image_size, image_size)).float()
    with torch.no_grad():
        expected = copy.deepcopy(policy).double().encoder(pixels.double())
    inference.rearrange(policy)
    assert not list(policy.encoder.parameters())
    features = policy.encoder(pixels).unflatten(1, (-1, 32)).mT.flatten(1)
    assert (features - expected).abs().max() < 3e-5 * expected.abs().max()


def test_a_weight_that_is_no_number_reaches_the_action():
    policy = network(image_size=15)
    policy.encoder.convnet[0].weight.data[0, 0, 0, 0] = np.nan
    agent = NetworkAgent(policy, 15, torch.device("cpu"))
    assert np.isnan(agent.act(np.ones((9, 15, 15), np.uint8))).all()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"image_size": 50, "joint_size": 4, "bottom_up": True},
        {"encoder": "deep", "feature_size": 256},
        {"shrink": 2, "hidden_size": 33},
    ],
)
def test_a_rearranged_network_acts_as_the_plain_one_in_any_slot(options):
    plain = network(**options)
    size, random = plain.image_size, np.random.default_rng(0)
    agent = NetworkAgent(copy.deepcopy(plain), size, torch.device("cpu"))
    batch = {"pixels": random.integers(256, size=(5, 9, size, size), dtype=np.uint8)}
    if plain.joint_size:
        batch["joints"] = random.normal(size=(5, 4)).astype(np.float32)

    actions = agent.act_batch(batch)
    with torch.no_grad():
        expected = plain(*map(torch.from_numpy, batch.values())).numpy()
    assert expected.std(axis=0).min() > 1e-4
    np.testing.assert_allclose(actions, expected, atol=5e-6, rtol=0)
    alone = agent.act({name: part[3] for name, part in batch.items()})
    np.testing.assert_array_equal(alone, actions[3])
    for shift in range(1, 5):
        moved = agent.act_batch({name: np.roll(part, shift, 0) for name, part in batch.items()})
        np.testing.assert_array_equal(moved, np.roll(actions, shift, 0))
