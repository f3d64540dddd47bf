"""DrQ-v2's update as one would first write it: channels-first, with `grid_sample` shifts.

It is the reference that `updates.py` times vigen's own DrQ-v2 against. No agent is trained with it.
"""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional

from vigen.baselines.algorithms.drqv2 import DrQV2
from vigen.baselines.replay import Batch


class PlainDrQV2:
    """This update starts from copies of the networks of `learner`, which is vigen's DrQ-v2."""

    def __init__(self, learner: DrQV2) -> None:
        self.settings = learner.settings
        self.random = learner.random
        convolutions = copy.deepcopy(learner.policy.get_submodule("encoder.convnet"))
        for layer in convolutions.modules():
            if isinstance(layer, nn.ReLU):
                layer.inplace = False
        self.encoder = convolutions.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
        self.actor = copy.deepcopy(learner.policy.actor)
        self.critic = copy.deepcopy(learner.critic)
        self.target_critic = copy.deepcopy(learner.target_critic)
        self.optimisers = {
            network: torch.optim.Adam(network.parameters(), self.settings.learning_rate)
            for network in (self.encoder, self.actor, self.critic)
        }

    def update(self, batch: Batch, step: int) -> dict[str, Tensor]:
        features = self._encode(batch.pixels)
        with torch.no_grad():
            next_features = self._encode(batch.next_pixels)
            value = self.target_critic(next_features, self._act(next_features, step)).amin(dim=0)
            target = batch.reward + batch.discount * value
        first, second = self.critic(features, batch.action)
        critic_loss = functional.mse_loss(first, target) + functional.mse_loss(second, target)
        self._descend(critic_loss, self.encoder, self.critic)
        features = features.detach()
        actor_loss = -self.critic(features, self._act(features, step)).amin(dim=0).mean()
        self._descend(actor_loss, self.actor)
        rate = self.settings.target_rate
        for old, new in zip(self.target_critic.parameters(), self.critic.parameters(), strict=True):
            old.data.copy_((1 - rate) * old.data + rate * new.data)
        return {"critic_loss": critic_loss, "actor_loss": actor_loss}

    def _encode(self, pixels: Tensor) -> Tensor:
        """Shift each image of (batch, channel, row, column) at random, and return its features."""
        pad = self.settings.shift
        side = pixels.shape[-1]
        padded = functional.pad(pixels.float(), (pad,) * 4, "replicate")
        places = torch.arange(side, device=pixels.device)
        corners = torch.randint(2 * pad + 1, (len(pixels), 1, 1, 2), device=pixels.device)
        grid = torch.stack(torch.meshgrid(places, places, indexing="xy"), dim=-1) + corners
        grid = (2 * grid + 1) / padded.shape[-1] - 1
        shifted = functional.grid_sample(padded, grid, align_corners=False)
        return self.encoder(shifted / 255 - 0.5).flatten(1)

    def _act(self, features: Tensor, step: int) -> Tensor:
        means = self.actor(features).tanh()
        noise = self.settings.noise_at(step) * torch.randn_like(means)
        actions = means + noise.clamp(-self.settings.noise_clip, self.settings.noise_clip)
        # The value is clamped, and the gradient passes straight through.
        return actions + (actions.clamp(-1, 1) - actions).detach()

    def _descend(self, loss: Tensor, *networks: nn.Module) -> None:
        for network in networks:
            self.optimisers[network].zero_grad()
        loss.backward()
        for network in networks:
            self.optimisers[network].step()
