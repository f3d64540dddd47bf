"""This is the online stage of VRL3 (Wang et al., 2022). On Adroit, every method builds on it."""

from typing import Any

import torch
from torch import Tensor

from vigen.baselines.algorithms.drqv2 import DrQV2
from vigen.baselines.replay import Batch

_SAFE_VALUE = 200  # twice what rewards of at most 1 a frame add up to
_SAFE_OUTPUT = 5  # beyond it, tanh passes almost no gradient
_SATURATION_WEIGHT = 0.001


class Vrl3(DrQV2):
    name = "VRL3"

    def target(self, batch: Batch) -> Tensor:
        """Apply the paper's safe Q technique, which pulls back values that no policy could earn."""
        target = super().target(batch)
        return torch.where(
            target > _SAFE_VALUE + 1, _SAFE_VALUE + (target - _SAFE_VALUE).sqrt(), target
        )

    def loss_of_outputs(self, features: Tensor, outputs: Tensor) -> Tensor:
        """Return the actor's loss, with a penalty on outputs that would saturate tanh."""
        saturation = (outputs.abs() - _SAFE_OUTPUT).relu().square().mean()
        return super().loss_of_outputs(features, outputs) + _SATURATION_WEIGHT * saturation


def on_vrl3(method: type[DrQV2]) -> type[DrQV2]:
    """Return a subclass of `method` that builds on VRL3 in the place of DrQ-v2."""
    if issubclass(method, Vrl3):
        return method
    attributes: dict[str, Any] = {
        "name": method.name,
        "Settings": method.Settings,
        "__module__": __name__,
    }
    return type(method.__name__, (method, Vrl3), attributes)
