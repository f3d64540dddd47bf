"""Play a clip in place of some surfaces: paint them black, and key on black."""

from pathlib import Path

import numpy as np

from vigen.difficulty_presets.media import read_clip
from vigen.tasks.shifts.base import Shift, Stage
from vigen.tasks.shifts.texture import cover

_BLACK = np.zeros((4, 4, 3), np.uint8)


class BackgroundShift(Shift):
    def __init__(self, stage: Stage, surfaces: list[str], clips: list[Path], bgr: bool) -> None:
        self._stage = stage
        self._surfaces = surfaces
        self._clips = clips
        self._channels = slice(None, None, -1 if bgr else 1)
        self._episode = self._step = 0

    def start(self, episode: int, random: np.random.Generator) -> None:
        for surface in self._surfaces:
            cover(self._stage, surface, _BLACK)
        self._episode, self._step = episode, 0

    def advance(self) -> None:
        self._step += 1

    def paint(self, frame: np.ndarray) -> np.ndarray:
        clip = read_clip(self._clips[self._episode % len(self._clips)], len(frame))
        black = (frame[..., 0] | frame[..., 1] | frame[..., 2]) == 0
        return np.where(black[..., None], clip.frame(self._step)[..., self._channels], frame)
