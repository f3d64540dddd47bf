"""This is the base of the methods that blend other images into their frames."""

from torch import Tensor

from vigen.baselines.algorithms.drqv2 import DrQV2
from vigen.baselines.algorithms.settings import Count, Settings, setting
from vigen.baselines.overlays import Overlays


class OverlaySettings(Settings):
    feature_size: int = setting(256, "width of the actor's and critic's first layer", ge=2, le=8192)
    overlays: str | None = setting(None, "folder of images; without it, generated pictures")
    overlay_count: Count = setting(10_000, "images drawn from it, and kept in memory")


class Overlaying(DrQV2):
    Settings = OverlaySettings

    def build_extras(self) -> None:
        settings = self.settings
        self._overlays = Overlays(settings.overlays, settings.overlay_count, settings.side)
        self.sources["overlays"] = self._overlays.source

    def overlay(self, pixels: Tensor) -> Tensor:
        """Return the mean of each stack and one random image, which all its frames share."""
        images = self._overlays.draw(len(pixels), self.random, pixels.device)
        return (pixels.unflatten(1, (-1, 3)) + images[:, None]).div_(2).flatten(1, 2)
