"""SGQN (Bertoin et al., 2022): values should rest on salient pixels, which it learns to find."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from vigen.baselines.algorithms.overlaying import Overlaying, OverlaySettings
from vigen.baselines.algorithms.settings import Amount, Rate, Share, setting
from vigen.baselines.encoders import CHANNELS
from vigen.baselines.replay import Batch


class SgqnSettings(OverlaySettings):
    encoder: str = "projected"
    quantile: Share = setting(0.93, "share of each frame's pixels that are not salient")
    consistency: Amount = setting(0.9, "weight of the difference that masking makes")
    auxiliary_rate: Rate = setting(1e-4, "learning rate of the method's own head")


class _MaskedView(NamedTuple):
    pixels: Tensor  # an update's shifted pixels, before masking
    features: Tensor  # of those pixels, after masking


class Sgqn(Overlaying):
    name = "SGQN"
    Settings = SgqnSettings

    def build_extras(self) -> None:
        super().build_extras()
        filters = 2 if self.settings.small_encoder else 32
        inputs = self.policy.encoder.output_size + self.action_size
        self.decoder = _build_decoder(inputs, filters, self.settings.side)
        self._masked: _MaskedView | None = None

    def start(self, device: torch.device) -> None:
        super().start(device)
        weights = [*self.policy.encoder.parameters(), *self.decoder.parameters()]
        self.add_optimiser("decoder", weights, lr=self.settings.auxiliary_rate, betas=(0.99, 0.999))

    def salient(self, batch: Batch, pixels: Tensor) -> Tensor:
        """Return a mask of the salient pixels, by guided backpropagation of the first critic.

        The mask has the shape of `pixels`. Each frame of a stack has a threshold of its own.
        """
        pixels = pixels.detach().float().requires_grad_()
        with _guided_backpropagation(self.policy.encoder, self.critic):
            value = self.critic(self.encode(pixels, batch.joints), batch.action)[0]
        [gradient] = torch.autograd.grad(value.sum(), pixels)
        # The largest gradient among each pixel's three colours: (batch, frames, pixels).
        strength = gradient.contiguous().unflatten(1, (-1, 3)).abs().amax(dim=2).flatten(2)
        count = strength.shape[-1]
        kept = count - math.ceil(self.settings.quantile * (count - 1))
        threshold = strength.topk(kept, sorted=False).values.amin(dim=-1, keepdim=True)
        return (strength >= threshold).repeat_interleave(3, dim=1).view(pixels.shape)

    def encode_masked(self, batch: Batch, pixels: Tensor) -> Tensor:
        """Return the features of `pixels` with all but the salient ones set to one random value."""
        low, high = pixels.float().aminmax()
        fill = low + self.random.uniform() * (high - low)
        masked = torch.where(self.salient(batch, pixels), pixels.float(), fill)
        return self.encode(masked, batch.joints)

    def encode_batch(self, batch: Batch, pixels: Tensor) -> Tensor:
        """Return the clean view's features, and keep the masked view's for `critic_loss`.

        The masked view comes first, so that BatchNorm sees the two in RL-ViGen's order.
        """
        self._masked = _MaskedView(pixels, self.encode_masked(batch, pixels))
        return super().encode_batch(batch, pixels)

    def critic_loss(self, batch: Batch, pixels: Tensor, features: Tensor, target: Tensor) -> Tensor:
        """Return the usual loss, plus a penalty on how much masking changes the values."""
        cached = self._masked
        self._masked = None
        if cached and cached.pixels is pixels:
            masked = cached.features
        else:  # these are not the pixels that `encode_batch` was given
            masked = self.encode_masked(batch, pixels)
        masked_values = self.critic(masked, batch.action)
        difference = self.value_error(features, batch.action, masked_values)
        loss = super().critic_loss(batch, pixels, features, target)
        return loss + self.settings.consistency * difference

    def auxiliary(self, batch: Batch, pixels: Tensor) -> dict[str, Tensor]:
        """Predict the clean view's mask from the overlaid view."""
        mask = self.salient(batch, pixels)
        features = self.policy.encoder(self.overlay(pixels))  # without the joint angles
        logits = self.decoder(torch.cat([features, batch.action], dim=1))
        loss = functional.binary_cross_entropy_with_logits(logits.contiguous(), mask.float())
        self.descend(loss, "decoder")
        return {"mask_loss": loss}


@contextmanager
def _guided_backpropagation(*networks: nn.Module) -> Iterator[None]:
    """Make each ReLU that runs within this block pass only positive gradients back."""

    def guide(layer: nn.Module, inputs: object, output: Tensor) -> None:
        output.register_hook(lambda gradient: gradient.clamp(min=0))

    with ExitStack() as hooks:
        hooks.enter_context(torch.compiler.set_stance("force_eager"))  # compiled code has no hooks
        for network in networks:
            for layer in network.modules():
                if isinstance(layer, nn.ReLU):
                    hooks.enter_context(layer.register_forward_hook(guide))
        yield


def _build_decoder(inputs: int, filters: int, side: int) -> nn.Sequential:
    quarter = side // 4
    return nn.Sequential(
        nn.Linear(inputs, filters * quarter**2),
        nn.Unflatten(1, (filters, quarter, quarter)),
        nn.ReLU(),
        nn.Conv2d(filters, 4 * filters, 3, padding=1),
        nn.ReLU(inplace=True),
        nn.Upsample(size=side // 2),
        nn.Conv2d(4 * filters, 2 * filters, 3, padding=1),
        nn.ReLU(inplace=True),
        nn.Upsample(size=side),
        nn.Conv2d(2 * filters, CHANNELS, 3, padding=1),
    )
