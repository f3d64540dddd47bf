"""SVEA (Hansen et al., 2021): the critic also learns on strongly augmented frames."""

from typing import ClassVar

from torch import Tensor

from vigen.baselines.algorithms.overlaying import Overlaying, OverlaySettings
from vigen.baselines.replay import Batch


class SveaSettings(OverlaySettings):
    encoder: str = "deep"


class Svea(Overlaying):
    name = "SVEA"
    Settings: ClassVar[type[SveaSettings]] = SveaSettings

    def augment(self, pixels: Tensor) -> Tensor:
        return self.overlay(pixels)

    def critic_loss(self, batch: Batch, pixels: Tensor, features: Tensor, target: Tensor) -> Tensor:
        """Return the mean of the critic's losses on the clean and the augmented view.

        The target and the actor never see the augmented view.
        """
        augmented = self.encode(self.augment(pixels), batch.joints)
        clean_loss = super().critic_loss(batch, pixels, features, target)
        return (clean_loss + self.value_error(augmented, batch.action, target)) / 2
