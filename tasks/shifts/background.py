"""Play a video clip on some surfaces of the scene, such as the sky and the floor.

The clip is either their texture, or it is keyed in as on a green screen: the surfaces are painted
one colour, and the clip replaces that colour in the rendered frame.
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from vigen.difficulty_presets.schema import Background
from vigen.tasks.engine import mujoco
from vigen.tasks.shifts.base import Shift, ShiftContext
from vigen.tasks.shifts.surfaces import cover, largest_side

# A texture is halved while its side is this many times the image's, or more: the camera would read
# only its smaller mipmaps.
_MOST_TEXELS_A_PIXEL = 4.5


class Frames(Protocol):
    """A video clip, read one frame at a time."""

    def __len__(self) -> int: ...

    def frame(self, step: int) -> np.ndarray:
        """Return a frame: (size, size, RGB)."""


# Takes an episode's number, its random stream and a size in pixels, and opens the episode's clip.
OpenClip = Callable[[int, np.random.Generator, int], Frames]


def bounced_frame(count: int, first: int, direction: int, changes: int) -> int:
    """Return the frame that a clip shows after some changes, if it plays to and fro.

    It has `count` frames, starts at `first` in `direction` (1 or -1), and moves one frame at each
    change. As in Distracting Control, a round trip shows the last frame twice and frame 0 once.
    """
    round_trip = 2 * count - 1
    if direction > 0:
        start = first
    elif first > 0:
        start = round_trip - first
    else:
        start = -1  # it turns on the spot, which takes one change
    place = max(start + changes, 0) % round_trip
    return int(min(place, round_trip - place))


class _ClipShift(Shift):
    """The base of both ways to show a clip. It opens the episode's clip and picks each frame.

    `task` is the simulator's name for the task. `bgr` swaps the clip's red and blue.
    """

    def __init__(
        self,
        context: ShiftContext,
        background: Background,
        task: str,
        open_clip: OpenClip,
        bgr: bool,
    ) -> None:
        self._context = context
        self._background = background
        self._open_clip = open_clip
        self._floor_alpha = background.floor_alpha_for(task)
        self._rows = slice(None, None, -1 if background.upside_down else 1)
        self._channels = slice(None, None, -1 if bgr else 1)
        self._size = context.image_size

    def start(self, episode: int, random: np.random.Generator) -> None:
        self._clip = self._open_clip(episode, random, self._size)
        self._step = 0
        if self._background.play == "bounce":
            self._first = int(random.integers(len(self._clip)))
            self._direction = int(random.choice([-1, 1]))
        if self._floor_alpha is not None:
            floor = self._context.parts.surfaces["floor"].material
            self._context.model.material(floor).rgba[3] = self._floor_alpha

    def advance(self) -> None:
        self._step += 1

    def frame_number(self) -> int:
        """Return which of the clip's frames to show at the current agent step."""
        if self._background.play == "loop":
            return self._step
        changes = self._context.distractions_by(self._step)
        return bounced_frame(len(self._clip), self._first, self._direction, changes)

    def _picture(self) -> np.ndarray:
        return self._clip.frame(self.frame_number())[self._rows, :, self._channels]


class KeyedClipShift(_ClipShift):
    """Paints the surfaces one colour, and shows the clip in the pixels that have that colour."""

    def start(self, episode: int, random: np.random.Generator) -> None:
        super().start(episode, random)
        for surface in self._background.surfaces:
            cover(self._context, surface, np.full((4, 4, 3), self._background.paint, np.uint8))

    def paint(self, frame: np.ndarray) -> np.ndarray:
        planes = frame.transpose(2, 0, 1).copy()  # NumPy is slow along an axis of three
        if self._background.key == "green":
            keyed = is_green(frame)
        else:
            red, green, blue = self._background.paint
            keyed = (planes[0] == red) & (planes[1] == green) & (planes[2] == blue)
        picture = self._picture().transpose(2, 0, 1)
        # This takes the picture where keyed, without a branch. Bytes wrap around, so it is exact.
        planes += (picture - planes) * keyed
        return planes.transpose(1, 2, 0)


class TextureClipShift(_ClipShift):
    """Plays the clip as the surfaces' texture, so it is lit, shadowed and seen in perspective."""

    def start(self, episode: int, random: np.random.Generator) -> None:
        context = self._context
        background = self._background
        largest_sides = (largest_side(context, surface) for surface in background.surfaces)
        self._size = min(background.texture_size, *largest_sides)
        while self._size >= max(_MOST_TEXELS_A_PIXEL * context.image_size, 64):
            self._size //= 2
        super().start(episode, random)
        self._shown = -1

    def pose(self, data: mujoco.MjData) -> None:
        if self._shown != self.frame_number():
            self._shown = self.frame_number()
            for surface in self._background.surfaces:
                cover(self._context, surface, self._picture())
        for surface in self._background.surfaces:
            follow = self._context.parts.surfaces[surface].follow
            if follow:
                follow(data)


def is_green(frame: np.ndarray) -> np.ndarray:
    """Return the mask of the pixels that DMC-GB's green screen replaces.

    They have a hue of 100 to 185 degrees, a saturation from 80 and a value from 70 of 255.
    """
    red, green, blue = frame.transpose(2, 0, 1).astype(np.int32, order="C")
    value = np.maximum(green, blue)  # red is never the largest at these hues
    spread = value - np.minimum(red, np.minimum(green, blue))
    # The hue times the spread, which keeps the test in whole numbers.
    hue = np.where(
        green >= blue, 120 * spread + 60 * (blue - red), 240 * spread + 60 * (red - green)
    )
    in_range = (red < value) & (100 * spread <= hue) & (hue <= 185 * spread)
    return in_range & (255 * spread >= 80 * value) & (value >= 70)
