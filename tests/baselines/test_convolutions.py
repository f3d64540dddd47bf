import copy

import pytest
import torch
from torch import nn

from vigen.baselines.cpu_kernels import small_convolutions
from vigen.baselines.encoders import DeepEncoder, ShallowEncoder
from vigen.benchmark.training.updates import repeatable


@pytest.fixture(autouse=True)
def one_thread():
    torch.manual_seed(0)
    with repeatable(1, "cpu"):
        yield


def encoder_and_pixels(kind=ShallowEncoder, size=24):
    encoder = kind(size, small=True)
    encoder.initialise()
    encoder.to(memory_format=torch.channels_last)
    for name, weight in encoder.named_parameters():
        if name.endswith("bias"):
            nn.init.normal_(weight, std=0.1)
    [layers] = encoder.children()
    return encoder, layers, torch.randint(256, (6, 9, size, size)).float()


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32])
@pytest.mark.parametrize(("kind", "size"), [(ShallowEncoder, 42), (DeepEncoder, 23)])
def test_the_small_profiles_features_and_gradients_are_torchs(kind, size, dtype):
    encoder, layers, pixels = encoder_and_pixels(kind, size)
    plain = copy.deepcopy(encoder).eval()
    assert small_convolutions.can_convolve(layers, pixels.to(dtype))
    assert not small_convolutions.can_convolve(layers, pixels[..., :18, :18])
    found, expected = encoder(pixels.to(dtype)), plain(pixels)
    direction = torch.randn_like(found)
    found.backward(direction)
    expected.backward(direction)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)
    for ours, theirs in zip(encoder.parameters(), plain.parameters(), strict=True):
        assert (ours.grad - theirs.grad).norm() < 1e-3 * theirs.grad.norm()
    with torch.no_grad():
        assert torch.equal(encoder(pixels.to(dtype)), found)


@pytest.mark.parametrize(
    "change",
    [
        lambda layers: layers.__setitem__(1, nn.GELU()),
        lambda layers: layers.__setitem__(2, nn.Conv2d(16, 16, 3, padding=1)),
        lambda layers: layers.__setitem__(2, nn.Conv2d(16, 16, 3, bias=False)),
        lambda layers: layers.append(nn.GroupNorm(1, 16)),
        lambda layers: nn.utils.parametrizations.weight_norm(layers[2]),
        lambda layers: layers[3].register_forward_hook(lambda _, __, output: 2 * output),
    ],
)
def test_a_methods_changes_to_the_layers_hold(change):
    encoder, layers, pixels = encoder_and_pixels()
    change(layers)
    torch.testing.assert_close(encoder(pixels), encoder.eval()(pixels))


def test_crops_and_gradients_of_pixels_are_left_to_torch():
    encoder, _, pixels = encoder_and_pixels()
    crop = pixels[:, :, 4:]
    torch.testing.assert_close(encoder(crop), copy.deepcopy(encoder).eval()(crop))
    encoder(pixels.requires_grad_()).sum().backward()
    assert pixels.grad.any()
    with pytest.raises(RuntimeError):
        encoder(pixels.detach()[:, :3])
