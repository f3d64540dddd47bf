"""SADA (Almuzairee et al., 2024): the actor learns on augmented frames too, geometric ones among
them, and the critic judges its actions on the plain view."""

import numpy as np
import torch
from torch import Tensor

from vigen.baselines.algorithms.drq import DrQ, DrQSettings
from vigen.baselines.algorithms.overlaying import Overlaying, OverlaySettings
from vigen.baselines.algorithms.settings import setting
from vigen.baselines.augmentations import random_convolution, random_rotation, random_shift
from vigen.baselines.devices import to_device
from vigen.baselines.networks import SacPolicy
from vigen.baselines.replay import Batch


class SadaSettings(DrQSettings, OverlaySettings):
    feature_size: int = setting(50, "width of the actor's and critic's first layer", ge=2, le=8192)
    strong_shift: int = setting(16, "pixels by which SADA's strong shift moves", ge=0, le=512)


class Sada(DrQ, Overlaying):
    name = "SADA"
    Settings = SadaSettings  # type: ignore[assignment]

    def build_policy(self) -> SacPolicy:  # type: ignore[override]
        shared = ("image_size", "shrink", "small_encoder", "feature_size", "hidden_size")
        return SacPolicy(self.action_size, **{n: getattr(self.settings, n) for n in shared})

    def augment(self, pixels: Tensor) -> Tensor:
        """Each stack gets one of six: the first, the second or both of either pair."""
        random, most = self.random, self.settings.strong_shift // self.settings.shrink
        pair, choice = np.divmod(random.integers(6, size=len(pixels)), 3)
        pairs = [
            (lambda part: random_convolution(part, random), self.overlay),
            (lambda part: random_rotation(part, random), lambda p: random_shift(p, random, most)),
        ]
        pixels = pixels.to(torch.float32, copy=True)
        for number, changes in enumerate(pairs):
            for change, without_it in zip(changes, (1, 0), strict=True):
                if len(chosen := np.flatnonzero((pair == number) & (choice != without_it))):
                    rows = to_device(chosen, pixels.device)
                    pixels.index_copy_(0, rows, change(pixels.index_select(0, rows)))
        return pixels

    def target(self, batch: Batch) -> Tensor:
        features = self.encode(self.shift(batch.next_pixels), batch.next_joints)
        return batch.reward + batch.discount * self.soft_value(self.target_critic, features)[0]

    def critic_loss(self, batch: Batch, pixels: Tensor, features: Tensor, target: Tensor) -> Tensor:
        both = torch.cat([features, self.encode(self.augment(pixels), batch.joints)])
        self._both_views = both.detach()
        return self.value_error(both, batch.action.repeat(2, 1), target.repeat(2)) / 2

    def actor_loss(self, features: Tensor) -> Tensor:
        actions, log_density = self.sample(self._both_views)
        self._entropy = -log_density.detach().mean()
        values = self.critic(features.repeat(2, 1), actions).amin(dim=0)
        return (self.log_temperature.detach().exp() * log_density - values).mean()
