"""Each method's own part, against values worked out without it."""

import copy

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.special import logsumexp
from torch import distributions, nn

from vigen.baselines.algorithms import srm
from vigen.baselines.algorithms.hyperparameters import hyperparameters
from vigen.baselines.algorithms.registry import find_algorithm
from vigen.baselines.encoders import ResNetEncoder, build_encoder
from vigen.baselines.replay import Batch
from vigen.benchmark.perf.plain import PlainDrQV2
from vigen.errors import InputError

CPU = torch.device("cpu")
QUIET = {"shift": 0, "noise_start": 0, "noise_end": 0}
TINY = {"image_size": 20, "small_encoder": True, "feature_size": 8, "hidden_size": 16}
COLOUR = (10, 120, 250)


def noise_batch(learner, size, device):
    random = np.random.default_rng(0)
    side = learner.settings.side

    def numbers(*shape):
        return torch.from_numpy(random.random((size, *shape), np.float32)).to(device)

    def observations():
        return (256 * numbers(9, side, side)).byte(), numbers(learner.joint_size)

    step = numbers(learner.action_size), numbers(), numbers()
    return Batch(*observations(), *step, *observations())


def build(algorithm, suite="dmc", **settings):
    """Return a tiny learner without shifts or noise, and a random batch of six for it."""
    torch.manual_seed(0)
    kind = find_algorithm(algorithm, suite)
    joints = 4 if suite == "adroit" else 0
    learner = kind(kind.Settings(**TINY | QUIET | settings), 2, joints, np.random.default_rng(0))
    learner.start(CPU)
    return learner, noise_batch(learner, 6, CPU)


def numbers(tensor):
    return tensor.detach().double().numpy()


def error_of(learner, batch, pixels, target):
    """Return the critic's mean squared error, summed over its heads."""
    values = numbers(learner.critic(learner.encode(pixels, batch.joints), batch.action))
    return sum(np.mean((head - numbers(target)) ** 2) for head in values)


def blended(pixels):
    return (pixels + torch.tensor(COLOUR * 3).view(9, 1, 1)) / 2


def changed(before, after):
    pairs = zip(before.state_dict().values(), after.state_dict().values(), strict=True)
    return any(not torch.equal(old, new) for old, new in pairs)


class Fixed(nn.Module):
    """Stands for a network, and returns the same values for any input."""

    def __init__(self, values):
        super().__init__()
        self.values = torch.tensor(values)

    def forward(self, *inputs):
        return self.values


@pytest.fixture
def plain_images(tmp_path):
    Image.new("RGB", (50, 40), COLOUR).save(tmp_path / "plain.PNG")
    return str(tmp_path)


def test_drqv2_updates_as_the_plain_version_does():
    ours, batch = build("drqv2", small_encoder=False, image_size=84, learning_rate=1e-4)
    batch = noise_batch(ours, 10, CPU)  # more than one piece
    plain = PlainDrQV2(ours)
    for step in range(3):
        found, expected = ours.update(batch, step), plain.update(batch, step)
        for name, loss in expected.items():
            assert found[name].item() == pytest.approx(loss.item(), rel=2e-3, abs=1e-4)
    torch.testing.assert_close(
        ours.target_critic.state_dict(), plain.target_critic.state_dict(), atol=1e-5, rtol=0
    )


def test_the_target_takes_the_smaller_critic():
    learner, batch = build("drqv2")
    learner.target_critic = Fixed([[1.0, 5, 2, 0, 0, 0], [3.0, 4, 9, 0, 0, 0]])
    batch = batch._replace(reward=torch.ones(6), discount=torch.tensor([0.5, 0.25, 0, 1, 1, 1]))
    assert learner.target(batch).tolist() == [1.5, 2, 1, 1, 1, 1]


def test_current_and_next_frames_are_shifted_apart():
    learner, batch = build("drqv2", shift=4)
    seen = []
    learner.policy.encoder.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    learner.update(batch._replace(next_pixels=batch.pixels), 0)
    padded = np.pad(batch.pixels.numpy(), [(0, 0), (0, 0), (4, 4), (4, 4)], "edge")
    views = np.lib.stride_tricks.sliding_window_view(padded, (9, 20, 20), axis=(1, 2, 3))
    offsets = [
        [np.argwhere((views[k, 0] == pixels[k].numpy()).all((2, 3, 4))).tolist() for k in range(6)]
        for pixels in seen
    ]
    assert all(len(found) == 1 for each in offsets for found in each) and offsets[0] != offsets[1]


def test_noise_follows_its_schedule_and_is_clipped_only_in_updates():
    learner, batch = build("drqv2", noise_start=1, noise_end=0.2, noise_steps=100, random_steps=0)
    assert [learner.settings.noise_at(s) for s in (0, 50, 900)] == pytest.approx([1, 0.6, 0.2])
    means = torch.full((4000, 1), 0.9, requires_grad=True)
    actions = learner.noisy(means, 0.3)
    actions.sum().backward()
    assert actions.min().item() == pytest.approx(0.6) and 0.999 < actions.max() < 1
    assert (means.grad == 1).all()
    learner.policy.actor = Fixed([[0.0, 0.0]])
    explored = [learner.act(batch.pixels[:1], batch.joints[:1], 100) for _ in range(300)]
    assert np.std(explored) == pytest.approx(0.2, rel=0.1) and np.max(explored) > 0.3


def test_output_decay_adds_the_mean_square():
    learner, _ = build("drqv2", output_decay=0.5)
    learner.critic = Fixed([[1.0], [2.0]])
    assert learner.loss_of_outputs(None, torch.tensor([[3.0, -1.0]])).item() == 0.5 * 5 - 1


def test_drq_samples_a_squashed_gaussian():
    learner, _ = build("drq")
    learner.policy.actor = Fixed([[0.3, -0.5, 0.4, 0.7]] * 50)
    actions, log_density = learner.sample(None)
    deviation = (-10 + 6 * (torch.tensor([0.4, 0.7]).tanh() + 1)).exp()
    normal = distributions.Normal(torch.tensor([0.3, -0.5]), deviation)
    squashed = distributions.TransformedDistribution(normal, distributions.TanhTransform())
    torch.testing.assert_close(log_density, squashed.log_prob(actions).sum(1), atol=0.02, rtol=0)


def test_drq_averages_targets_and_sums_losses_over_two_views():
    learner, batch = build("drq")
    learner.shift = lambda pixels: pixels.flip(3)
    action = torch.zeros(6, 2)
    learner.sample = lambda features: (action, torch.full((6,), -3.0))
    views = batch.next_pixels, batch.next_pixels.flip(3)
    values = [numbers(learner.target_critic(learner.encode(v, None), action)).min(0) for v in views]
    soft = np.mean(values, axis=0) + 0.1 * 3
    target = learner.target(batch).detach()
    assert numbers(target) == pytest.approx(
        numbers(batch.reward) + numbers(batch.discount) * soft, rel=1e-5
    )
    shifted = batch.pixels.flip(3)
    loss = learner.critic_loss(batch, shifted, learner.encode(shifted, None), target)
    errors = [error_of(learner, batch, view, target) for view in (batch.pixels, shifted)]
    assert loss.item() == pytest.approx(sum(errors), rel=1e-5)
    unshifted = numbers(learner.critic(learner.encode(batch.pixels, None), action)).min(0)
    assert learner.actor_loss(None).item() == pytest.approx(-unshifted.mean() - 0.3, rel=1e-5)


@pytest.mark.parametrize(("entropy", "direction"), [(-1.9, -1), (-2.1, 1)])
def test_drqs_temperature_steers_the_entropy_to_minus_the_actions(entropy, direction):
    learner, batch = build("drq")
    sample = learner.sample
    learner.sample = lambda features: (sample(features)[0], torch.full((6,), -entropy))
    learner.update(batch, 0)
    assert np.sign(learner.log_temperature.item() - np.log(0.1)) == direction


def test_curls_loss_is_infonce_and_trains_the_encoder():
    learner, batch = build("curl")
    views = iter([batch.pixels, batch.pixels.flip(2)])
    learner.shift = lambda pixels: next(views)
    queries, keys = (numbers(learner.encode(v, None)) for v in (batch.pixels, batch.pixels.flip(2)))
    logits = queries @ numbers(learner.similarity) @ keys.T
    before = copy.deepcopy(learner.policy)
    similarity = learner.similarity.detach().clone()
    loss = learner.auxiliary(batch, batch.pixels)["contrastive_loss"]
    assert loss.item() == pytest.approx(np.mean(logsumexp(logits, 1) - logits.diagonal()), 1e-3)
    assert changed(before.encoder, learner.policy.encoder)
    assert not changed(before.actor, learner.policy.actor)
    assert not torch.equal(similarity, learner.similarity)


def test_svea_averages_the_clean_and_the_overlaid_loss(plain_images):
    learner, batch = build("svea", overlays=plain_images, encoder="shallow", small_encoder=False)
    target = learner.target(batch).detach()
    errors = [error_of(learner, batch, p, target) for p in (batch.pixels, blended(batch.pixels))]
    assert errors[0] != pytest.approx(errors[1], rel=0.01)
    assert learner.update(batch, 0)["critic_loss"].item() == pytest.approx(np.mean(errors), 1e-4)
    assert learner.sources["overlays"]["images"] == 1


def test_a_stacks_frames_share_an_overlay_that_no_other_stack_has():
    learner, batch = build("svea", overlay_count=5)
    frames = learner.overlay(torch.zeros_like(batch.pixels)).view(6, 3, -1)
    assert (frames == frames[:, :1]).all() and len(frames[:, 0].unique(dim=0)) == 6


def test_srm_removes_the_waves_within_its_square_ring():
    y, x = np.mgrid[:20, :20] / 20
    inside = np.sin(2 * np.pi * 4 * x) + np.cos(2 * np.pi * (4 * x - 4 * y))
    outside = 100 + np.sin(2 * np.pi * 3 * y) + np.sin(2 * np.pi * (4 * x + 5 * y))
    found = srm.without_ring(torch.tensor(inside + outside)[None, None], 0.2, 0.25)
    assert numbers(found[0, 0]) == pytest.approx(outside)


def test_srm_masks_the_overlaid_view_of_half_the_batches(plain_images, monkeypatch):
    learner, batch = build("srm", overlays=plain_images)
    rings = []

    def watch(pixels, low, high):
        torch.testing.assert_close(pixels, blended(batch.pixels), atol=1e-3, rtol=0)
        rings.append((low, high - low))
        return -pixels

    monkeypatch.setattr(srm, "without_ring", watch)
    masked = sum(learner.augment(batch.pixels).sum().item() < 0 for _ in range(200))
    assert 80 < masked == len(rings) < 120
    assert np.max(rings, axis=0) == pytest.approx([0.5, 0.05], abs=0.011)


def test_pieg_keeps_its_resnet_frozen_and_reads_differences(tmp_path):
    weights = ResNetEncoder(20).model.state_dict()
    torch.save(weights | {"fc.bias": torch.zeros(1000)}, tmp_path / "resnet.pth")
    learner, batch = build("pieg", resnet=str(tmp_path / "resnet.pth"), small_encoder=False)
    encoder = learner.policy.encoder
    seen = []
    head = copy.deepcopy(encoder.fc)
    encoder.fc.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    learner.update(batch, 0)
    assert changed(head, encoder.fc)
    assert all(torch.equal(weights[name], w) for name, w in encoder.model.state_dict().items())
    frames = encoder.model(batch.pixels.reshape(18, 3, 20, 20) / 255 - 0.5).reshape(6, 3, -1)
    old, middle, new = frames.unbind(1)
    expected = torch.cat([middle, new, middle - old, new - middle], dim=1)
    torch.testing.assert_close(seen[0], expected, atol=1e-3, rtol=0)
    assert learner.sources["resnet"]["source"] == "resnet.pth"


class Linear(nn.Module):
    """Stands for the critic: the first head is a weighted sum of the features."""

    def __init__(self, weights):
        super().__init__()
        self.weights = weights

    def forward(self, features, actions):
        return torch.stack([features @ self.weights, features.sum(1)])


def test_sgqns_mask_is_the_top_of_the_guided_gradient():
    learner, batch = build("sgqn", quantile=0.9)
    layer = nn.Linear(9 * 400, 30)
    weights = torch.randn(30)
    learner.policy.encoder = nn.Sequential(nn.Flatten(), layer, nn.ReLU(inplace=True))
    learner.critic = Linear(weights)
    active = numbers(layer(batch.pixels.flatten(1).float())) > 0

    def mask_of(upstream):
        strength = abs((active * upstream) @ numbers(layer.weight)).reshape(6, 3, 3, 400).max(2)
        top = strength >= np.quantile(strength, 0.9, axis=-1, keepdims=True)
        return top.repeat(3, axis=1).reshape(6, 9, 20, 20)

    found = learner.salient(batch, batch.pixels).numpy()
    assert (found == mask_of(numbers(weights).clip(0))).all()
    assert (found != mask_of(numbers(weights))).any()
    assert not learner.policy.encoder[2]._forward_hooks


def test_sgqn_adds_the_consistency_loss_and_learns_the_mask(plain_images):
    learner, batch = build("sgqn", consistency=0.7, overlays=plain_images)
    mask = learner.salient(batch, batch.pixels)
    target = learner.target(batch).detach()
    fill = copy.deepcopy(learner.random).uniform(batch.pixels.min(), batch.pixels.max())
    masked = batch.pixels * mask + fill * ~mask
    clean, hidden = (
        numbers(learner.critic(learner.encode(pixels, None), batch.action))
        for pixels in (batch.pixels, masked)
    )
    extra = 0.7 * ((clean - hidden) ** 2).mean(axis=1).sum()
    loss = learner.critic_loss(batch, batch.pixels, learner.encode(batch.pixels, None), target)
    assert loss.item() - error_of(learner, batch, batch.pixels, target) == pytest.approx(
        extra, 1e-3
    )

    inputs = torch.cat([learner.encode(blended(batch.pixels), None), batch.action], dim=1)
    chance = numbers(learner.decoder(inputs).sigmoid())
    expected = -np.log(np.where(mask, chance, 1 - chance)).mean()
    before = copy.deepcopy(learner.policy.encoder), copy.deepcopy(learner.decoder)
    loss = learner.auxiliary(batch, batch.pixels)["mask_loss"]
    assert loss.item() == pytest.approx(expected, rel=1e-5)
    assert changed(before[0], learner.policy.encoder) and changed(before[1], learner.decoder)


@pytest.mark.parametrize("algorithm", ["vrl3", "svea", "curl", "sgqn"])
def test_on_adroit_every_method_has_safe_q_and_the_saturation_penalty(algorithm):
    learner, batch = build(algorithm, "adroit")
    learner.target_critic = Fixed([[-300.0, 150, 201, 204, 300, 10200]] * 2)
    batch = batch._replace(reward=torch.zeros(6), discount=torch.ones(6))
    assert learner.target(batch).tolist() == [-300, 150, 201, 202, 210, 300]
    learner.critic = Fixed([[0.0], [0.0]])
    loss = learner.loss_of_outputs(None, torch.tensor([[-8.0, 4.0]]))
    assert loss.item() == pytest.approx(0.001 * 9 / 2)
    assert learner.encode(batch.pixels, batch.joints)[:, -4:].equal(batch.joints)


def test_vrl3s_first_kernel_is_tiled_over_the_frames():
    learner, _ = build("vrl3", "adroit", encoder="pooled")
    first, *others = learner.policy.encoder.model.conv1.weight.chunk(3, dim=1)
    assert all(torch.equal(first, other) for other in others)


@pytest.mark.parametrize(("algorithm", "suite"), [("vrl3", "dmc"), ("DrQ-v2", "adroit")])
def test_an_algorithm_outside_its_suites_is_refused(algorithm, suite):
    with pytest.raises(InputError, match="Choose from"):
        find_algorithm(algorithm, suite)


@pytest.mark.parametrize(
    ("task", "algorithm", "expected"),
    [
        ("robosuite/door", "SGQN", {"frames": 600_000, "quantile": 0.9, "consistency": 0.7}),
        ("robosuite/lift", "SRM", {"frames": 800_000, "learning_rate": 8e-5}),
        ("robosuite/lift", "CURL", {"learning_rate": None}),
        ("robosuite/two-arm-peg-in-hole", "SGQN", {"learning_rate": 1e-4, "quantile": 0.87}),
        ("carla/highway", "DrQ", {"learning_rate": 5e-4, "n_step": 1, "noise_end": 0.2}),
        ("dmc/walker-walk", "SVEA", {"n_step": 1, "batch_size": 512, "noise_steps": 100_000}),
        ("adroit/pen", "CURL", {"frames": 2_000_000, "encoder": "pooled", "noise_start": 0.01}),
        ("adroit/door", "SVEA", {"encoder": None, "random_steps": 0}),
    ],
)
def test_the_papers_settings(task, algorithm, expected):
    values = hyperparameters("paper", task, algorithm)
    assert {name: values.get(name) for name in expected} == expected


def test_piegs_and_vrl3s_encoders_start_at_the_originals_scales():
    torch.manual_seed(0)
    resnet, pooled = build_encoder("resnet", 32, False), build_encoder("pooled", 84, False)
    resnet.initialise()
    pooled.initialise()
    weight = resnet.get_parameter("fc.weight")
    assert weight.std().item() == pytest.approx((3 * weight.shape[1]) ** -0.5, rel=0.02)
    for layer in [layer for layer in pooled.modules() if isinstance(layer, nn.Conv2d)][1:]:
        fan_out = layer.weight[:, 0].numel()
        assert layer.weight.std().item() == pytest.approx((2 / fan_out) ** 0.5, rel=0.05)
