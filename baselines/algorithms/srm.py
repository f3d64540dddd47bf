"""SRM (Huang et al., 2022): SVEA whose augmented view may lose a ring of frequencies."""

import torch
from torch import Tensor

from vigen.baselines.algorithms.svea import Svea
from vigen.baselines.devices import to_device

_CHANCE = 0.5  # the probability that a batch loses a ring
_MAX_RING_START = 0.5  # cycles per pixel
_MAX_RING_WIDTH = 0.05  # cycles per pixel


class Srm(Svea):
    name = "SRM"

    def augment(self, pixels: Tensor) -> Tensor:
        overlaid = super().augment(pixels)
        if self.random.random() >= _CHANCE:
            return overlaid
        low = round(self.random.uniform(0, _MAX_RING_START), 2)
        width = round(self.random.uniform(0, _MAX_RING_WIDTH), 2)
        return without_ring(overlaid, low, low + width)


def without_ring(pixels: Tensor, low: float, high: float) -> Tensor:
    """Zero the square ring of frequencies from `low` up to, and not including, `high`."""
    side = pixels.shape[-1]
    rows, columns = torch.fft.fftfreq(side).abs(), torch.fft.rfftfreq(side)
    radius = torch.maximum(rows[:, None], columns)
    kept = to_device(((radius < low) | (radius >= high)).numpy(), pixels.device)
    return torch.fft.irfft2(torch.fft.rfft2(pixels) * kept, s=(side, side))
