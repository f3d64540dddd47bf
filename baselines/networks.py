"""A policy is a network that maps a batch of 0-255 frame stacks to actions in [-1, 1].

A stack is three RGB frames, oldest first, so `pixels` is (batch, 9, side, side). `joints` is
(batch, joint_size). The networks from other projects keep those projects' names for their layers,
so that their weights load as they are.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from vigen.baselines import encoders
from vigen.baselines.encoders import CHANNELS, named_layers


class Policy(nn.Module):
    """A policy keeps its constructor's arguments, so `POLICIES[name](**arguments)` rebuilds it.

    A subclass must pass on every one of its arguments, since a checkpoint stores only these.
    """

    name: str

    def __init__(self, **arguments: Any) -> None:
        super().__init__()
        self.arguments = arguments
        self.action_size: int = arguments["action_size"]
        self.image_size: int = arguments["image_size"]
        self.joint_size: int = arguments.get("joint_size", 0)


class SmallPolicy(Policy):
    """This network is that of the trained agent for Lift that ships in the package."""

    name = "small"

    def __init__(self, action_size: int, image_size: int = 84) -> None:
        super().__init__(action_size=action_size, image_size=image_size)
        self.convolutions = nn.Sequential()
        channels, side = CHANNELS, image_size
        for filters, kernel, stride in [(32, 4, 2), (32, 3, 2), (64, 3, 2), (64, 3, 1)]:
            self.convolutions.extend([nn.Conv2d(channels, filters, kernel, stride), nn.ReLU()])
            channels, side = filters, (side - kernel) // stride + 1
        self.head = nn.Sequential(
            nn.Linear(channels * side**2, 128),
            nn.LayerNorm(128),
            nn.ReLU(),
            nn.Linear(128, 256),
            nn.ReLU(),
            nn.Linear(256, action_size),
            nn.Tanh(),
        )

    def forward(self, pixels: Tensor) -> Tensor:
        return self.head(self.convolutions(pixels.float() / 255 - 0.5).flatten(1))


class PatchPolicy(Policy):
    """This network is as small as `SmallPolicy`, and trains faster by reading 4x4 patches.

    It is given the newest frame and the changes between frames, from which speeds are learnt in
    fewer updates, and joint angles where the task has them.
    """

    name = "patch"
    _CHANGE_GAIN = 2.0

    def __init__(self, action_size: int, image_size: int = 84, joint_size: int = 0) -> None:
        super().__init__(action_size=action_size, image_size=image_size, joint_size=joint_size)
        self.patches = nn.Conv2d(CHANNELS, 32, 4, stride=4, bias=False)
        self.convolutions = nn.Sequential(
            nn.GroupNorm(1, 32),
            nn.ReLU(inplace=True),
            nn.Conv2d(32, 48, 3, stride=2),
            nn.ReLU(inplace=True),
            nn.Conv2d(48, 48, 3),
            nn.ReLU(inplace=True),
        )
        side = (image_size // 4 - 1) // 2 - 2
        self.trunk = nn.Sequential(nn.Linear(48 * side**2, 128), nn.LayerNorm(128), nn.ReLU())
        self.head = mlp(128 + joint_size, 192, action_size)

    def forward(self, pixels: Tensor, joints: Tensor | None = None) -> Tensor:
        # Taking differences of the filters is the same as of the frames, and far less work.
        on_change, on_last_change, on_frame = self.patches.weight.chunk(3, dim=1)
        earlier = self._CHANGE_GAIN * on_change
        later = self._CHANGE_GAIN * on_last_change
        filters = torch.cat([-earlier, earlier - later, later + on_frame], dim=1)
        centring = -0.5 * on_frame.sum(dim=(1, 2, 3))
        patches = torch.conv2d(pixels.float(), filters / 255, centring, stride=4)
        features = self.trunk(self.convolutions(patches).flatten(1))
        if joints is not None:
            features = torch.cat([features, joints.float()], dim=1)
        return self.head(features).tanh()


def projection(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, outputs), nn.LayerNorm(outputs), nn.Tanh())


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, hidden),
        nn.ReLU(),
        nn.Linear(hidden, hidden),
        nn.ReLU(),
        nn.Linear(hidden, outputs),
    )


def shrunk(pixels: Tensor, factor: int) -> Tensor:
    """Return the frames as floats, with each square of `factor` pixels a side averaged."""
    if factor == 1:
        return pixels.float()
    # Whole values can be kept as bytes in the replay buffer.
    return functional.avg_pool2d(pixels.float(), factor).round_()


class DrQV2Policy(Policy):
    """This is DrQ-v2's actor on any encoder. All of RL-ViGen's algorithms but DrQ use it."""

    name = "drqv2"

    def __init__(
        self,
        action_size: int,
        image_size: int = 84,
        encoder: str = "shallow",
        feature_size: int = 50,
        hidden_size: int = 1024,
        joint_size: int = 0,
        bottom_up: bool = False,  # trained on vertically flipped frames, as Adroit's agents were
        shrink: int = 1,  # squares of this many pixels a side are averaged before the encoder
        small_encoder: bool = False,
    ) -> None:
        super().__init__(
            action_size=action_size,
            image_size=image_size,
            encoder=encoder,
            feature_size=feature_size,
            hidden_size=hidden_size,
            joint_size=joint_size,
            bottom_up=bottom_up,
            shrink=shrink,
            small_encoder=small_encoder,
        )
        self.bottom_up = bottom_up
        self.shrink = shrink
        self.encoder = encoders.build_encoder(encoder, image_size // shrink, small_encoder)
        self.actor = named_layers(
            trunk=projection(self.encoder.output_size + joint_size, feature_size),
            policy=mlp(feature_size, hidden_size, action_size),
        )

    def forward(self, pixels: Tensor, joints: Tensor | None = None) -> Tensor:
        if self.bottom_up:
            pixels = pixels.flip(2)
        # The encoder of `cpu_kernels.inference` turns bytes into floats by itself.
        if self.shrink != 1 or not hasattr(self.encoder, "makes_floats"):
            pixels = shrunk(pixels, self.shrink)
        features = self.encoder(pixels)
        if joints is not None:
            features = torch.cat([features, joints.float()], dim=1)
        return self.actor(features).tanh()


class SacPolicy(DrQV2Policy):
    """This is DMC-GB2's actor. It gives means and then log deviations, and acts by the mean."""

    name = "sac"

    def __init__(self, action_size: int, **sizes: Any) -> None:
        super().__init__(2 * action_size, **sizes)
        self.action_size = self.arguments["action_size"] = action_size

    def forward(self, pixels: Tensor, joints: Tensor | None = None) -> Tensor:
        return super().forward(pixels, joints)[:, : self.action_size]


class DrQPolicy(Policy):
    """This is RL-ViGen's DrQ actor. It gives means, then log deviations, and acts by the mean."""

    name = "drq"

    def __init__(
        self,
        action_size: int,
        image_size: int = 84,
        hidden_size: int = 1024,
        shrink: int = 1,
        small_encoder: bool = False,
    ) -> None:
        super().__init__(
            action_size=action_size,
            image_size=image_size,
            hidden_size=hidden_size,
            shrink=shrink,
            small_encoder=small_encoder,
        )
        self.shrink = shrink
        self.encoder = encoders.ShallowEncoder(image_size // shrink, small_encoder)
        self.actor = named_layers(trunk=mlp(self.encoder.output_size, hidden_size, 2 * action_size))

    def forward(self, pixels: Tensor) -> Tensor:
        return self.actor(self.encoder(shrunk(pixels, self.shrink)))[:, : self.action_size].tanh()


class _CentreCrop(nn.Module):
    SIZE = 84

    def forward(self, pixels: Tensor) -> Tensor:
        start = (pixels.shape[-1] - self.SIZE) // 2
        return pixels[..., start : start + self.SIZE, start : start + self.SIZE]


class _UnitRange(nn.Module):
    def forward(self, pixels: Tensor) -> Tensor:
        return pixels / 255


class DmcGbPolicy(Policy):
    """All of DMC-GB's agents share this actor. It sees the middle 84 pixels of a frame."""

    name = "dmc-gb"

    def __init__(
        self,
        action_size: int,
        image_size: int = 84,
        depth: int = 11,
        feature_size: int = 100,
        hidden_size: int = 1024,
    ) -> None:
        super().__init__(
            action_size=action_size,
            image_size=image_size,
            depth=depth,
            feature_size=feature_size,
            hidden_size=hidden_size,
        )
        layers = nn.Sequential(_CentreCrop(), _UnitRange(), *encoders.convolution_stack(depth))
        trunk = projection(encoders.stack_output_size(depth, _CentreCrop.SIZE), feature_size)
        self.actor = named_layers(
            encoder=named_layers(
                shared_cnn=named_layers(layers=layers),
                flatten=nn.Flatten(),
                projection=named_layers(projection=trunk),
            ),
            mlp=mlp(feature_size, hidden_size, 2 * action_size),
        )

    def forward(self, pixels: Tensor) -> Tensor:
        return self.actor(pixels.float())[:, : self.action_size].tanh()


POLICIES: dict[str, type[Policy]] = {
    policy.name: policy
    for policy in (SmallPolicy, PatchPolicy, DrQV2Policy, SacPolicy, DrQPolicy, DmcGbPolicy)
}
