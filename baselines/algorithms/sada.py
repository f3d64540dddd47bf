"""SADA (Almuzairee et al., 2024): the actor also learns on augmented frames.

Some of the augmentations are geometric. The critic judges the actor's actions on the plain view.
"""

from collections.abc import Callable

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
        return SacPolicy(
            self.action_size,
            image_size=self.settings.image_size,
            feature_size=self.settings.feature_size,
            hidden_size=self.settings.hidden_size,
            shrink=self.settings.shrink,
            small_encoder=self.settings.small_encoder,
        )

    def augment(self, pixels: Tensor) -> Tensor:
        """Give each stack one of six augmentations, all equally likely.

        The photometric ones are a convolution, an overlay, or both. The geometric ones are a
        rotation, a strong shift, or both.
        """
        random = self.random
        # The setting is in pixels of the full frame, and these frames are scaled down by `shrink`.
        strong_shift = self.settings.strong_shift // self.settings.shrink
        family, choice = np.divmod(random.integers(6, size=len(pixels)), 3)
        photometric = family == 0
        geometric = family == 1
        # Choice 0 is the family's first augmentation, 1 is its second, and 2 is both.
        first = choice != 1
        second = choice != 0
        augmented = pixels.to(torch.float32, copy=True)

        def apply(selected: np.ndarray, change: Callable[[Tensor], Tensor]) -> None:
            if selected.any():
                rows = to_device(np.flatnonzero(selected), augmented.device)
                augmented.index_copy_(0, rows, change(augmented.index_select(0, rows)))

        apply(photometric & first, lambda part: random_convolution(part, random))
        apply(photometric & second, self.overlay)
        apply(geometric & first, lambda part: random_rotation(part, random))
        apply(geometric & second, lambda part: random_shift(part, random, strong_shift))
        return augmented

    def target(self, batch: Batch) -> Tensor:
        features = self.encode(self.shift(batch.next_pixels), batch.next_joints)
        next_value, _ = self.soft_value(self.target_critic, features)
        return batch.reward + batch.discount * next_value

    def critic_loss(self, batch: Batch, pixels: Tensor, features: Tensor, target: Tensor) -> Tensor:
        """Return the error on the plain and the augmented view, against the same target."""
        both = torch.cat([features, self.encode(self.augment(pixels), batch.joints)])
        self._both_views = both.detach()  # for `actor_loss`, which runs next
        # `value_error` sums over the two critics, so half of it is their mean.
        return self.value_error(both, batch.action.repeat(2, 1), target.repeat(2)) / 2

    def actor_loss(self, features: Tensor) -> Tensor:
        """Return SAC's actor loss, with actions from both views and values from the plain one."""
        actions, log_density = self.sample(self._both_views)
        self._entropy = -log_density.detach().mean()  # `DrQ.auxiliary` tunes the temperature by it
        values = self.critic(features.repeat(2, 1), actions).amin(dim=0)
        return (self.log_temperature.detach().exp() * log_density - values).mean()
