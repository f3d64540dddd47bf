"""Run an encoder's stack of convolutions on our compiled CPU `kernels`, for acting.

The outputs differ from PyTorch's only by rounding.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from vigen.baselines.cpu_kernels import kernels
from vigen.lanes import aligned_copy

# Lower limits of a layer's output, with and without a ReLU.
_ZERO = np.float32(0)
_NO_FLOOR = np.float32(-np.inf)


def _winograd_transform(filters: Tensor) -> np.ndarray:
    """Return 3x3 filters as `kernels.convolution` takes them: (points, inputs, outputs).

    Winograd's method saves multiplications by turning each filter into 6x6 numbers, the points.
    `inputs` and `outputs` are channels.
    """
    transform = torch.from_numpy(kernels.FILTER_TRANSFORM)
    points = transform @ filters.double() @ transform.T
    return aligned_copy(points.permute(2, 3, 1, 0).flatten(0, 1))


class CompiledStack:
    """This class applies a copy of an `encoders.convolution_stack`, which may end in a ReLU.

    `rectified` tells whether it does. `sides` has the side of each layer's square output.
    """

    def __init__(self, layers: nn.Module, image_size: int) -> None:
        weights = [weight.detach() for weight in layers.parameters()]
        self.rectified = isinstance(list(layers.children())[-1], nn.ReLU)
        # `weights` alternates filters and biases. The first layer has stride 2 and halves the
        # side, and each later one takes off two pixels.
        self.sides = [(image_size - 1) // 2 - 2 * k for k in range(len(weights) // 2)]
        self._size = image_size
        filters, bias = weights[0].double(), weights[1].double()
        # Nothing is padded, so `pixels / 255 - 0.5` can be folded into the first layer's weights.
        bias = bias - 0.5 * filters.sum(dim=(1, 2, 3))
        self._first = aligned_copy(filters.permute(1, 2, 3, 0) / 255), aligned_copy(bias)
        self._later = [
            (_winograd_transform(weights[k]), aligned_copy(weights[k + 1]))
            for k in range(2, len(weights), 2)
        ]

    def apply(self, image: np.ndarray, maps: Sequence[np.ndarray], work: np.ndarray) -> None:
        """Write each layer's output for one observation into `maps`, flat and channels-last.

        `image` is channels-first floats from 0 to 255. `work` is scratch space of
        `kernels.WORK_SIZE` numbers.
        """
        kernels.first_convolution(image.ravel(), self._size, *self._first, maps[0])
        for k, layer in enumerate(self._later):
            floor = _ZERO if self.rectified or k + 1 < len(self._later) else _NO_FLOOR
            kernels.convolution(maps[k], self.sides[k], *layer, floor, work, maps[k + 1])
