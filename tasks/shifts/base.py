"""What every shift works on, and the moments at which it can act."""

from dataclasses import dataclass

import numpy as np

from vigen.tasks.engine import mujoco
from vigen.tasks.render import Renderer
from vigen.tasks.simulation import SceneParts


@dataclass(frozen=True)
class Stage:
    model: mujoco.MjModel
    parts: SceneParts
    cameras: tuple[int, ...]
    renderer: Renderer
    image_size: int
    action_repeat: int

    def distractions_by(self, agent_steps: int) -> int:
        """How often Distracting Control has changed by then: at every second control step."""
        return agent_steps * self.action_repeat // 2


class Shift:
    def carry_over(self, random: np.random.Generator, steps: int) -> None:
        """Before `start`, leave what an earlier episode with these draws and steps left."""

    def start(self, episode: int, random: np.random.Generator) -> None:
        """Change the model, which shows the training scene, for a new episode."""

    def advance(self) -> None:
        """Change the model before an agent step."""

    def pose(self, data: mujoco.MjData) -> None:
        """Before each frame, move what MuJoCo has placed and physics never reads."""

    def paint(self, frame: np.ndarray) -> np.ndarray:
        """Change a rendered (height, width, RGB) frame."""
        return frame
