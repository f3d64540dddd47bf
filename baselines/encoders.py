"""An image encoder maps a float batch of 0-255 frame stacks to feature vectors.

Attribute names are those of RL-ViGen's and DMC-GB's checkpoints, so tensors load by name.
With `small`, each is narrower or shallower, for `--profile small`, which trains on one CPU core.
"""

import math
from collections import OrderedDict
from importlib import metadata

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from vigen.baselines.devices import constant

FRAMES = 3
CHANNELS = 3 * FRAMES
FILTERS = 32
SMALL_FILTERS = 16
SMALL_OUTPUT_SIZE = 128
PLUGIN_GROUP = "vigen.encoders"
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
# The small encoders replace the frames (f0, f1, f2), oldest first, by their product with this
# matrix: 6 (f1 - f0), 6 (f2 - f1) and 3 f2.
_FRAME_MIXING = ((-6, 0, 0), (6, -6, 0), (0, 6, 3))
# A batch is split into chunks of this many pixels, whose activations stay in a CPU's cache.
_CHUNK_PIXELS = 8 * 84 * 84


def named_layers(**layers: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(layers))


def convolution_stack(depth: int, filters: int = FILTERS) -> list[nn.Module]:
    """Return unpadded 3x3 convolutions, the first of stride 2, with ReLUs between them."""
    layers: list[nn.Module] = [nn.Conv2d(CHANNELS, filters, 3, stride=2)]
    for _ in range(depth - 1):
        layers += [nn.ReLU(inplace=True), nn.Conv2d(filters, filters, 3)]
    return layers


def stack_output_size(depth: int, image_size: int, filters: int = FILTERS) -> int:
    """Return the number of features that a `convolution_stack` gives."""
    # The first convolution halves the side, and each later one takes off two pixels.
    side = (image_size - 1) // 2 - 2 * (depth - 1)
    if side < 1:
        raise ValueError(f"{depth} convolutions leave nothing of {image_size} pixels")
    return filters * side**2


def _centre(pixels: Tensor) -> Tensor:
    return (pixels / 255).sub_(0.5)


def _mix_frames(pixels: Tensor) -> Tensor:
    """Return the changes between frames and the newest frame less its mean colour, all amplified.

    Speeds and small objects are learnt from these in about half as many updates.
    """
    planes = pixels.float().flatten(2)  # (batch, channel, pixel)
    # The Kronecker product mixes red, green and blue alike: (channel in, channel out).
    mixing = torch.kron(constant(_FRAME_MIXING, planes), torch.eye(3, device=planes.device)) / 255
    # What to subtract from each channel: the newest frame's scaled mean, and 0 from the changes.
    means = functional.pad(planes[:, -3:].mean(dim=2), (CHANNELS - 3, 0)) * mixing[-1, -1]
    # One call computes `planes.mT @ mixing - means`, and leaves the channels last in memory.
    mixed = torch.baddbmm(-means[:, None], planes.mT, mixing.expand(len(planes), -1, -1))
    return mixed.mT.unflatten(2, pixels.shape[2:])


def _convolve(layers: nn.Module, pixels: Tensor, small: bool) -> Tensor:
    """Normalise the pixels, apply `layers` and flatten, in the way that is fastest here."""
    chunk_size = len(pixels)
    if layers.training and pixels.is_cpu and not torch.compiler.is_compiling():
        from vigen.baselines.cpu_kernels import small_convolutions  # numba is slow to import

        # Our own kernels do the work of `_mix_frames` and `layers` together.
        if small and small_convolutions.can_convolve(layers, pixels):
            mixing = np.array(_FRAME_MIXING, np.float32) / 255
            return small_convolutions.convolve(layers, pixels, mixing)
        chunk_size = max(_CHUNK_PIXELS // pixels.shape[-1] ** 2, 1)
    normalise = _mix_frames if small else _centre
    chunks = [layers(normalise(chunk)).flatten(1) for chunk in pixels.split(chunk_size)]
    return torch.cat(chunks) if len(chunks) > 1 else chunks[0]


class Encoder(nn.Module):
    """Every encoder is built as `Encoder(image_size, small)`, and sets `output_size`."""

    output_size: int

    def initialise(self) -> None:
        """Set the weights from which training starts."""
        self.apply(orthogonal)


def orthogonal(layer: nn.Module) -> None:
    """Give a linear or convolutional layer orthogonal weights and a zero bias, as DrQ-v2 does."""
    if isinstance(layer, nn.Linear | nn.Conv2d):
        nn.init.orthogonal_(layer.weight, 2**0.5 if isinstance(layer, nn.Conv2d) else 1)
        if layer.bias is not None:
            nn.init.zeros_(layer.bias)


class ShallowEncoder(Encoder):
    """DrQ-v2 and DrQ use these four convolutions."""

    def __init__(self, image_size: int, small: bool = False) -> None:
        super().__init__()
        self.small = small
        depth, filters = (3, SMALL_FILTERS) if small else (4, FILTERS)
        self.convnet = nn.Sequential(*convolution_stack(depth, filters), nn.ReLU(inplace=True))
        self.output_size = stack_output_size(depth, image_size, filters)

    def forward(self, pixels: Tensor) -> Tensor:
        return _convolve(self.convnet, pixels, self.small)


class ProjectedEncoder(ShallowEncoder):
    """CURL and SGQN follow the four convolutions with a linear map."""

    def __init__(self, image_size: int, small: bool = False) -> None:
        super().__init__(image_size, small)
        self.projector = nn.Linear(self.output_size, SMALL_OUTPUT_SIZE if small else 512)
        self.output_size = self.projector.out_features

    def forward(self, pixels: Tensor) -> Tensor:
        return self.projector(super().forward(pixels))


class DeepEncoder(Encoder):
    """SVEA and SRM use these eleven convolutions."""

    def __init__(self, image_size: int, small: bool = False) -> None:
        super().__init__()
        self.small = small
        depth, filters = (4, SMALL_FILTERS) if small else (11, FILTERS)
        self.layers = nn.Sequential(*convolution_stack(depth, filters))
        self.output_size = stack_output_size(depth, image_size, filters)

    def forward(self, pixels: Tensor) -> Tensor:
        return _convolve(self.layers, pixels, self.small)


def _stateless_batch_norm(channels: int) -> nn.BatchNorm2d:
    return nn.BatchNorm2d(channels, track_running_stats=False)


class _ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
        self.bn1 = _stateless_batch_norm(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, padding=1, bias=False)
        self.bn2 = _stateless_batch_norm(outputs)
        self.downsample = nn.Sequential()
        if stride != 1:
            self.downsample.append(nn.Conv2d(inputs, outputs, 1, stride, bias=False))
            self.downsample.append(_stateless_batch_norm(outputs))

    def forward(self, features: Tensor) -> Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(features)).relu()))
        return (change + self.downsample(features)).relu()


class ResNetEncoder(Encoder):
    """PIE-G runs the first half of ResNet-18 on each frame, then takes differences between frames.

    RL-ViGen tests it with BatchNorm in training mode, so the statistics are those of the three
    frames of one observation, and observations must go through one at a time. In an update, the
    statistics are those of the whole batch.
    """

    def __init__(self, image_size: int, small: bool = False) -> None:
        super().__init__()
        self.small = small
        filters = FILTERS if small else 64
        self.model = named_layers(
            conv1=nn.Conv2d(3, filters, 7, stride=2, padding=3, bias=False),
            bn1=_stateless_batch_norm(filters),
            maxpool=nn.MaxPool2d(3, stride=2, padding=1),
            relu=nn.ReLU(inplace=True),  # after the pooling: the same result, a quarter of the work
        )
        maps = 2 * (FRAMES - 1)  # each frame but the oldest, and its change from the one before
        if small:
            self.mix = nn.Sequential(nn.Conv2d(maps * filters, FILTERS, 1), nn.ReLU(inplace=True))
            self.output_size = FILTERS * math.ceil(image_size / 4) ** 2
            return
        for name, inputs, outputs in (("layer1", 64, 64), ("layer2", 64, 128)):
            first = _ResidualBlock(inputs, outputs, stride=outputs // inputs)
            self.model.add_module(name, nn.Sequential(first, _ResidualBlock(outputs, outputs)))
        self.output_size = 1024
        self.fc = nn.Linear(maps * 128 * math.ceil(image_size / 8) ** 2, self.output_size)
        self.ln = nn.LayerNorm(self.output_size)

    def initialise(self) -> None:
        """Initialise only the small encoder: RL-ViGen leaves `fc` with torch's default weights."""
        if self.small:
            super().initialise()

    def forward(self, pixels: Tensor) -> Tensor:
        stacks = _centre(pixels).unflatten(1, (FRAMES, 3))
        if self.training:
            together = stacks.flatten(0, 1).contiguous(memory_format=torch.channels_last)
            frames = self.model(together).contiguous().unflatten(0, (-1, FRAMES))
        else:
            frames = torch.stack([self.model(stack) for stack in stacks])
        # `frames` is (batch, frame, channel, height, width).
        later = frames[:, 1:]  # all but the oldest
        changes = frames.diff(dim=1)
        if self.small:
            # Centre and amplify as `_mix_frames` does. Each row loses its own mean, which removes
            # what is the same all along it, such as sky, ground and horizon.
            centred = later - later.mean(dim=-1, keepdim=True)
            return self.mix(torch.cat([centred, 3 * changes], dim=1).flatten(1, 2)).flatten(1)
        return self.ln(self.fc(torch.cat([later, changes], dim=1).flatten(1)))


class PooledEncoder(Encoder):
    """VRL3 uses five normalised convolutions with no skip connections, then a global mean."""

    def __init__(self, image_size: int, small: bool = False) -> None:
        super().__init__()
        n = SMALL_FILTERS // 2 if small else FILTERS
        self.model = named_layers(
            conv1=nn.Conv2d(CHANNELS, n, 3, stride=2), bn1=nn.BatchNorm2d(n), relu=nn.ReLU()
        )
        # Channels in, channels out and stride.
        blocks = [(n, n, 1), (n, 2 * n, 2), (2 * n, 4 * n, 2), (4 * n, 8 * n, 2)]
        for number, (inputs, outputs, stride) in enumerate(blocks, start=1):
            block = named_layers(
                conv1=nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False),
                bn1=nn.BatchNorm2d(outputs),
                relu=nn.ReLU(),
            )
            self.model.add_module(f"layer{number}", nn.Sequential(block))
        self.output_size = 8 * n

    def initialise(self) -> None:
        """Use He initialisation, and give every frame the same weights in the first convolution.

        That is how a kernel that was made for single images is extended to a stack of frames.
        """
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight, mode="fan_out", nonlinearity="relu")
        kernel = self.get_parameter("model.conv1.weight").data
        kernel.copy_(kernel[:, :3].repeat(1, FRAMES, 1, 1) / FRAMES)

    def forward(self, pixels: Tensor) -> Tensor:
        mean = constant(IMAGENET_MEAN * FRAMES, pixels).view(CHANNELS, 1, 1)
        deviation = constant(IMAGENET_STD * FRAMES, pixels).view(CHANNELS, 1, 1)
        return self.model((pixels / 255 - mean) / deviation).mean(dim=(2, 3))


ENCODERS: dict[str, type[Encoder]] = {
    "shallow": ShallowEncoder,
    "projected": ProjectedEncoder,
    "deep": DeepEncoder,
    "resnet": ResNetEncoder,
    "pooled": PooledEncoder,
}


def takes_bytes(encoder: nn.Module) -> bool:
    """Tell whether the encoder accepts uint8 frames, which saves a CPU a tenth of an update."""
    return type(encoder) in (ShallowEncoder, ProjectedEncoder, DeepEncoder) and bool(encoder.small)


def build_encoder(name: str, image_size: int, small: bool) -> Encoder:
    """Build one of our encoders, or an installed plug-in's. A checkpoint can name no other code."""
    kind = ENCODERS.get(name) or metadata.entry_points(group=PLUGIN_GROUP)[name].load()
    return kind(image_size, small)
