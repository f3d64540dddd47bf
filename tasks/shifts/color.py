"""Change the colours of a model's shapes."""

import numpy as np

from vigen.difficulty_presets.schema import Color
from vigen.tasks.engine import mujoco
from vigen.tasks.shifts.base import Shift, ShiftContext

_UNSET = (0.5, 0.5, 0.5, 1.0)  # a geom of this colour shows its material's
# Jitter keeps each channel at or above this, since a video background replaces all black pixels.
_DARKEST = 0.1


class ColorShift(Shift):
    """Tints the untextured shapes, and paints the robot one colour."""

    def __init__(self, context: ShiftContext, color: Color) -> None:
        model = context.model
        self._model = model
        self._color = color
        # A boolean for each geom. Unless the task says otherwise, the robot is all that can move.
        self._is_robot = model.body_weldid[model.geom_bodyid] > 0
        is_robot = context.parts.is_robot
        if is_robot:
            self._is_robot[:] = [is_robot(model.geom(geom).name) for geom in range(model.ngeom)]

    def carry_over(self, random: np.random.Generator, steps: int) -> None:
        # `start` blends into the colours that it finds, so tints build up over episodes.
        self.start(0, random)

    def start(self, episode: int, random: np.random.Generator) -> None:
        model = self._model
        tint = self._color.tint
        robot_color = random.uniform(size=3)
        if tint:
            textures = model.mat_texid[model.geom_matid, mujoco.mjtTextureRole.mjTEXROLE_RGB]
            textured = (model.geom_matid >= 0) & (textures >= 0)
            plain = ~self._is_robot & ~textured
            colors = random.uniform(size=(plain.sum(), 3))
            model.geom_rgba[plain, :3] = (1 - tint) * model.geom_rgba[plain, :3] + tint * colors
            # As in the paper's code, a material's own colour no longer dims its texture.
            model.geom_rgba[~self._is_robot & textured, :3] = 1
        if self._color.robot:
            model.geom_rgba[self._is_robot, :3] = robot_color


class JitterShift(Shift):
    """Adds a random offset to each colour. Shapes that share a colour still match after it."""

    def __init__(self, context: ShiftContext, half_width: float) -> None:
        self._model = context.model
        self._half_width = half_width

    def start(self, episode: int, random: np.random.Generator) -> None:
        model = self._model
        shown = model.geom_rgba.copy()
        of_material = (model.geom_matid >= 0) & (shown == _UNSET).all(axis=1)
        shown[of_material] = model.mat_rgba[model.geom_matid[of_material]]
        colors, which = np.unique(shown[:, :3], axis=0, return_inverse=True)
        colors += random.uniform(-self._half_width, self._half_width, colors.shape)
        shown[:, :3] = colors.clip(_DARKEST, 1)[which]
        model.geom_rgba[:] = shown
