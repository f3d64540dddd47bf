"""DrQ (Kostrikov et al., 2021), as RL-ViGen has it: soft actor-critic on two views."""

import math
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from vigen.baselines.algorithms.drqv2 import DrQV2
from vigen.baselines.algorithms.settings import Rate, Settings, setting
from vigen.baselines.networks import DrQPolicy
from vigen.baselines.replay import Batch

_MIN_LOG_DEVIATION = -10
_MAX_LOG_DEVIATION = 2


class DrQSettings(Settings):
    encoder: Literal["shallow"] = "shallow"
    n_step: int = setting(1, "rewards summed before the critic takes over", ge=1, le=100)
    temperature: Rate = setting(0.1, "weight of the entropy, at first")


class DrQ(DrQV2):
    name = "DrQ"
    Settings = DrQSettings

    def build_policy(self) -> DrQPolicy:
        return DrQPolicy(
            self.action_size,
            image_size=self.settings.image_size,
            hidden_size=self.settings.hidden_size,
            shrink=self.settings.shrink,
            small_encoder=self.settings.small_encoder,
        )

    def build_extras(self) -> None:
        super().build_extras()
        self.log_temperature = nn.Parameter(torch.tensor(math.log(self.settings.temperature)))

    def start(self, device: torch.device) -> None:
        super().start(device)
        self.add_optimiser("temperature", [self.log_temperature])

    def sample(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Return actions from a Gaussian squashed by tanh, and their log densities."""
        mean, spread = self.policy.actor(features).chunk(2, dim=1)
        span = _MAX_LOG_DEVIATION - _MIN_LOG_DEVIATION
        log_deviation = _MIN_LOG_DEVIATION + span * (spread.tanh() + 1) / 2
        draws = self.normal_like(mean)
        raw = mean + log_deviation.exp() * draws
        gaussian = -(draws.square() + math.log(2 * math.pi)) / 2 - log_deviation
        log_slope = 2 * (math.log(2) - raw - functional.softplus(-2 * raw))  # log of tanh's slope
        return raw.tanh(), (gaussian - log_slope).sum(dim=1)

    def explore(self, features: Tensor) -> Tensor:
        return self.sample(features)[0]

    def soft_value(self, critic: nn.Module, features: Tensor) -> tuple[Tensor, Tensor]:
        """Return the entropy-regularised value of sampled actions, and their log densities."""
        actions, log_density = self.sample(features)
        temperature = self.log_temperature.detach().exp()
        return critic(features, actions).amin(dim=0) - temperature * log_density, log_density

    def target(self, batch: Batch) -> Tensor:
        """Return the critic's target, averaged over the plain and a shifted next observation."""
        plain, shifted = (
            self.soft_value(self.target_critic, self.encode(view, batch.next_joints))[0]
            for view in (batch.next_pixels, self.shift(batch.next_pixels))
        )
        return batch.reward + batch.discount * (plain + shifted) / 2

    def critic_loss(self, batch: Batch, pixels: Tensor, features: Tensor, target: Tensor) -> Tensor:
        """Return the sum of the critic's losses on the shifted and the unshifted view."""
        unshifted = self.encode(batch.pixels, batch.joints)
        self._unshifted = unshifted.detach()
        shifted_loss = super().critic_loss(batch, pixels, features, target)
        return shifted_loss + self.value_error(unshifted, batch.action, target)

    def actor_loss(self, features: Tensor) -> Tensor:
        """Return the actor's loss on the unshifted view, which `critic_loss` has encoded."""
        value, log_density = self.soft_value(self.critic, self._unshifted)
        self._entropy = -log_density.detach().mean()
        return -value.mean()

    def auxiliary(self, batch: Batch, pixels: Tensor) -> dict[str, Tensor]:
        """Tune the temperature, to steer the entropy towards minus the action's dimension."""
        loss = self.log_temperature.exp() * (self._entropy + self.action_size)
        self.descend(loss, "temperature")
        return {"temperature_loss": loss}
