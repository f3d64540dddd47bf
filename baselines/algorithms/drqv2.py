"""This is DrQ-v2 (Yarats et al., 2022). Each other algorithm replaces a method or two of it.

`pixels` are stacks of three RGB frames, (batch, 9, side, side), from 0 to 255. `joints` are joint
angles, (batch, joint_size), with no columns in a task without them. `features` are the encoder's
output followed by the joint angles. To shift is to apply DrQ's random translation.
"""

import copy
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from vigen.baselines.algorithms import settings as base
from vigen.baselines.augmentations import random_shift
from vigen.baselines.devices import to_device
from vigen.baselines.encoders import orthogonal, takes_bytes
from vigen.baselines.networks import DrQPolicy, DrQV2Policy, mlp, projection
from vigen.baselines.replay import Batch
from vigen.baselines.replay_modalities import IMAGE_MODALITIES

_ACTION_LIMIT = 1 - 1e-6


def _compile_forward(forward: Callable[..., Tensor], mode: str | None) -> Callable[..., Tensor]:
    # Torch skips its own modules, such as a Sequential, unless a function of ours calls them.
    def call(*arguments: Any, **keywords: Any) -> Tensor:
        return forward(*arguments, **keywords)

    return torch.compile(call, mode=mode, dynamic=False)


class Critic(nn.Module):
    """The critic gives two estimates of an action's value, as a tensor of shape (2, batch)."""

    def __init__(self, inputs: int, action_size: int, settings: base.Settings) -> None:
        super().__init__()
        self.trunk = projection(inputs, settings.feature_size)
        width = settings.feature_size + action_size
        self.heads = nn.ModuleList(mlp(width, settings.hidden_size, 1) for _ in range(2))

    def forward(self, features: Tensor, actions: Tensor) -> Tensor:
        inputs = torch.cat([self.trunk(features), actions], dim=1)
        return torch.cat([head(inputs) for head in self.heads], dim=1).T


class DrQV2(nn.Module):
    """A learner holds the networks, and updates them from batches of transitions.

    Its modules and `optimisers` are saved, and all its random numbers come from `random`. Call
    `start` before the first `update`.
    """

    name: ClassVar[str] = "DrQ-v2"
    Settings: ClassVar[type[base.Settings]] = base.Settings

    def __init__(
        self, settings: Any, action_size: int, joint_size: int, random: np.random.Generator
    ) -> None:
        super().__init__()
        self.settings = settings
        self.random = random
        self.action_size = action_size
        self.joint_size = joint_size
        self.sources: dict[str, Any] = {}  # identifies outside data, such as overlay images
        self.optimisers: dict[str, torch.optim.Optimizer] = {}
        self.noise: float = settings.noise_start  # the action noise's current standard deviation
        self.policy = self.build_policy()
        self.encoded_size = self.policy.encoder.output_size + joint_size
        self.critic = Critic(self.encoded_size, action_size, settings)
        self.policy.encoder.initialise()
        self.policy.actor.apply(orthogonal)
        self.critic.apply(orthogonal)
        self.target_critic = copy.deepcopy(self.critic).requires_grad_(False)
        self.build_extras()

    def build_policy(self) -> DrQV2Policy | DrQPolicy:
        return DrQV2Policy(
            self.action_size,
            image_size=self.settings.image_size,
            encoder=self.settings.encoder,
            feature_size=self.settings.feature_size,
            hidden_size=self.settings.hidden_size,
            joint_size=self.joint_size,
            shrink=self.settings.shrink,
            small_encoder=self.settings.small_encoder,
        )

    def build_extras(self) -> None:
        """A variant adds its own modules here."""

    def start(self, device: torch.device) -> None:
        """Move the networks to `device`, and create their optimisers."""
        self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.add_optimiser("encoder", self.policy.encoder.parameters())
        self.add_optimiser("actor", self.policy.actor.parameters())
        self.add_optimiser("critic", self.critic.parameters())

    def compile_networks(self, device: torch.device) -> None:
        """Apply `torch.compile` to each network in place. The code between them runs as it is."""
        mode = "reduce-overhead" if device.type == "cuda" else None  # that is, with CUDA graphs
        others = [module for module in self.children() if module is not self.policy]
        for network in (*self.policy.children(), *others):
            network.forward = _compile_forward(network.forward, mode)

    def add_optimiser(self, name: str, parameters: Iterable[Tensor], **options: Any) -> None:
        trained = [parameter for parameter in parameters if parameter.requires_grad]
        options = {"lr": self.settings.learning_rate, "fused": True} | options
        self.optimisers[name] = torch.optim.Adam(trained, **options)

    @torch.no_grad()
    def act(self, pixels: Tensor, joints: Tensor, step: int) -> np.ndarray:
        """Return an exploring action for a batch of one observation."""
        if step < self.settings.random_steps:
            return self.random.uniform(-1, 1, self.action_size).astype(np.float32)
        self.noise = self.settings.noise_at(step)
        self.policy.encoder.eval()
        action = self.explore(self.encode(pixels, joints))
        self.policy.encoder.train()
        return action[0].cpu().numpy()

    def update(self, batch: Batch, step: int) -> dict[str, Tensor]:
        """Update the critic, the actor and the target critic once. Return the losses by name."""
        self.noise = self.settings.noise_at(step)
        # Masks and depths are shifted with the pixels, so that they still line up.
        names = [name for name in IMAGE_MODALITIES if getattr(batch, name) is not None]
        images = [getattr(batch, name) for name in names]
        pixels, *shifted = self.shift_together(batch.pixels, *images)
        batch = batch._replace(**dict(zip(names, shifted, strict=True)))

        features = self.encode_batch(batch, pixels)  # first, for BatchNorm's running statistics
        with torch.no_grad():
            target = self.target(batch)
        critic_loss = self.critic_loss(batch, pixels, features, target)
        self.descend(critic_loss, "encoder", "critic")

        actor_loss = self.actor_loss(features.detach())
        if self.settings.cloning:
            distance = self.cloning_loss(batch, features.detach())
            actor_loss = actor_loss + self.settings.cloning * distance
        self.descend(actor_loss, "actor")

        auxiliary_losses = self.auxiliary(batch, pixels)
        with torch.no_grad():
            targets = list(self.target_critic.parameters())
            online = list(self.critic.parameters())
            torch._foreach_lerp_(targets, online, self.settings.target_rate)  # type: ignore[arg-type]
        return {"critic_loss": critic_loss, "actor_loss": actor_loss, **auxiliary_losses}

    def encode_batch(self, batch: Batch, pixels: Tensor) -> Tensor:
        """Return the features of an update's shifted `pixels`."""
        return self.encode(pixels, batch.joints)

    def target(self, batch: Batch) -> Tensor:
        """Return the n-step value that the critic should learn for each transition."""
        features = self.encode(self.shift(batch.next_pixels), batch.next_joints)
        actions = self.noisy(self.policy.actor(features).tanh(), self.settings.noise_clip)
        return batch.reward + batch.discount * self.target_critic(features, actions).amin(dim=0)

    def critic_loss(self, batch: Batch, pixels: Tensor, features: Tensor, target: Tensor) -> Tensor:
        """Return the critic's loss. `pixels` are already shifted, and `features` encode them."""
        return self.value_error(features, batch.action, target)

    def actor_loss(self, features: Tensor) -> Tensor:
        return self.loss_of_outputs(features, self.policy.actor(features))

    def loss_of_outputs(self, features: Tensor, outputs: Tensor) -> Tensor:
        """Return the actor's loss, given its `outputs` before tanh."""
        actions = self.noisy(outputs.tanh(), self.settings.noise_clip)
        decay = self.settings.output_decay * outputs.square().mean()
        return decay - self.critic(features, actions).amin(dim=0).mean()

    def cloning_loss(self, batch: Batch, features: Tensor) -> Tensor:
        """Return the actor's squared distance from the expert's actions, where it has them."""
        assert batch.expert_action is not None and batch.demonstrated is not None
        distances = (self.mean_action(features) - batch.expert_action).square().mean(dim=1)
        return (distances * batch.demonstrated).mean()

    def auxiliary(self, batch: Batch, pixels: Tensor) -> dict[str, Tensor]:
        """A variant takes further gradient steps here, and returns their losses."""
        return {}

    def mean_action(self, features: Tensor) -> Tensor:
        """Return the actions without noise. These are the ones that are scored."""
        return self.policy.actor(features)[:, : self.action_size].tanh()

    def explore(self, features: Tensor) -> Tensor:
        return self.noisy(self.mean_action(features), clip=np.inf)

    def shift(self, pixels: Tensor) -> Tensor:
        return random_shift(pixels, self.random, self.settings.shift)

    def shift_together(self, pixels: Tensor, *images: Tensor) -> list[Tensor]:
        """Return `pixels` shifted, and after them each of their masks or depths, shifted alike."""
        if not images:
            return [self.shift(pixels)]
        random_state = self.random.bit_generator.state
        shifted = []
        for stacks in (pixels, *images):
            self.random.bit_generator.state = random_state  # so that each draws the same offsets
            shifted.append(self.shift(stacks))
        return shifted

    def encode(self, pixels: Tensor, joints: Tensor) -> Tensor:
        encoder = self.policy.encoder
        features = encoder(pixels if takes_bytes(encoder) else pixels.float())
        return torch.cat([features, joints], dim=1) if self.joint_size else features

    def value_error(self, features: Tensor, actions: Tensor, target: Tensor) -> Tensor:
        """Return the sum of the two critics' mean squared errors."""
        values = self.critic(features, actions)
        return 2 * functional.mse_loss(values, target.expand_as(values))

    def noisy(self, means: Tensor, clip: float) -> Tensor:
        """Return `means` plus Gaussian noise of at most `clip`, kept within the action limits."""
        actions = means + (self.noise * self.normal_like(means)).clamp(-clip, clip)
        # The gradient passes as if nothing were clamped.
        return actions + (actions.clamp(-_ACTION_LIMIT, _ACTION_LIMIT) - actions).detach()

    def normal_like(self, tensor: Tensor) -> Tensor:
        draws = self.random.standard_normal(tuple(tensor.shape), np.float32)
        return to_device(draws, tensor.device)

    def descend(self, loss: Tensor, *names: str) -> None:
        """Take one step of the named optimisers. No other weight's gradient is computed."""
        optimisers = [self.optimisers[name] for name in names]
        weights: list[Tensor] = []
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                weights += group["params"]
        loss.backward(inputs=weights)
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()
