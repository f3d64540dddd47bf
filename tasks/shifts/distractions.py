"""Distracting Control's colours and camera (Stone et al., 2021), which wander within an episode."""

import math

import numpy as np

from vigen.tasks.engine import mujoco
from vigen.tasks.shifts.base import Shift, ShiftContext
from vigen.tasks.shifts.turn import X, Z, rotation, turned

_TRACKED_BODY = 1  # the model's first; a camera tracks the centre of mass of its subtree


class _Wandering(Shift):
    """A shift that takes one random step every second control step, as in Distracting Control.

    `strength` is that benchmark's difficulty, from 0 to 1.
    """

    def __init__(self, context: ShiftContext, strength: float) -> None:
        self._context = context
        self._strength = strength

    def start(self, episode: int, random: np.random.Generator) -> None:
        self._random = random
        self._steps = 0

    def advance(self) -> None:
        self._steps += 1
        changes_by = self._context.distractions_by
        for _ in range(changes_by(self._steps - 1), changes_by(self._steps)):
            self._wander()

    def _wander(self) -> None:
        raise NotImplementedError


class ColorDrift(_Wandering):
    """Lets each material's colour wander, within `strength` of its own."""

    def start(self, episode: int, random: np.random.Generator) -> None:
        super().start(episode, random)
        colors = self._context.model.mat_rgba[:, :3]
        self._colors = colors
        self._range = (colors - self._strength).clip(0, 1), (colors + self._strength).clip(0, 1)
        colors[:] = random.uniform(*self._range)

    def _wander(self) -> None:
        step = self._random.normal(0, 0.03 * self._strength, self._colors.shape)
        self._colors[:] = (self._colors + step).clip(*self._range)


class CameraOrbit(_Wandering):
    """Lets the camera wander about the origin or a tracked body, while it faces its target.

    `number` is the camera's MuJoCo id. `place` is its position about that centre, as a radius, an
    azimuth and a polar angle. `roll` is its turn about the line of sight. Angles are in radians.
    """

    def __init__(self, context: ShiftContext, number: int, strength: float) -> None:
        super().__init__(context, min(strength, 1))
        model = context.model
        self._number = number
        is_fixed = model.cam_mode[number] == mujoco.mjtCamLight.mjCAMLIGHT_FIXED
        self._tracks = not is_fixed or model.cam_bodyid[number] > 0

    def start(self, episode: int, random: np.random.Generator) -> None:
        super().start(episode, random)
        self._is_placed = False  # until the start state is known

    def pose(self, data: mujoco.MjData) -> None:
        if not self._strength:
            return
        centre = data.subtree_com[_TRACKED_BODY] if self._tracks else np.zeros(3)
        position = data.cam_xpos[self._number]
        axes = data.cam_xmat[self._number].reshape(3, 3)
        if self._tracks or not self._is_placed:
            self._target = (
                position - math.dist(position, data.subtree_com[_TRACKED_BODY]) * axes[:, 2]
            )
        if not self._is_placed:
            self._place_near(_to_spherical(position - centre, 0))
        position[:] = centre + _to_cartesian(self.place)
        axes[:] = turned(self._look_along(self._target - position), rotation(Z, self.roll))

    def _place_near(self, own: np.ndarray) -> None:
        """Set the bounds around the camera's own place, and draw a start and a velocity in them.

        `own` is where the camera is before it wanders, in the same coordinates as `place`.
        """
        strength = self._strength
        random = self._random
        radius, azimuth, polar = own
        self._reach = math.pi / 2 * strength  # how far each angle may stray
        self._low = np.array([1 - 0.5 * strength, 1, 1]) * own - [0, self._reach, self._reach]
        self._high = np.array([1 + 1.5 * strength, 1, 1]) * own + [0, self._reach, self._reach]
        self._is_overhead = polar < 1e-6
        if not self._is_overhead:
            self._low[2], self._high[2] = np.clip([self._low[2], self._high[2]], 0, math.pi / 2)
            if -math.pi < azimuth < 0:  # it stays on its own side of a planar scene
                self._low[1] = max(self._low[1], -math.pi)
                self._high[1] = min(self._high[1], 0)
        self._scale = radius / 4
        self._azimuth = azimuth
        self.place = random.uniform(self._low, self._high)
        self.roll = random.uniform(-self._reach, self._reach)
        heading = random.normal(size=3)
        self._velocity = heading / math.hypot(*heading) * random.uniform(0, 0.4 * strength)
        self._spin = random.uniform(-1, 1) * math.pi / 50 * strength  # change of roll a step
        self._is_placed = True
        self._wander()

    def _wander(self) -> None:
        if not self._is_placed:
            return
        strength = self._strength
        random = self._random
        top_speed = 0.4 * strength * self._scale
        top_spin = math.pi / 50 * strength
        velocity = self._velocity + random.normal(0, 0.1 * strength * self._scale, 3)
        velocity *= top_speed / max(math.hypot(*velocity), top_speed)
        before = _to_cartesian(self.place)
        self.place = _to_spherical(before + velocity, self._azimuth).clip(self._low, self._high)
        self._velocity = _to_cartesian(self.place) - before
        spin = _clip(self._spin + random.normal(0, math.pi / 300 * strength), top_spin)
        roll = _clip(self.roll + spin, self._reach)
        self._spin = roll - self.roll
        self.roll = roll

    def _look_along(self, line: np.ndarray) -> np.ndarray:
        """Return the axes of an upright camera that looks along `line`.

        An overhead camera takes the least turn instead, or it would spin.
        """
        x, y, z = line
        across = math.hypot(x, y)
        tilt = math.atan2(across, -z)
        if self._is_overhead:
            return rotation(np.array([y, -x, 0]) / (across or 1), tilt)
        return turned(rotation(Z, -math.atan2(x, y)), rotation(X, tilt))


def _clip(value: float, limit: float) -> float:
    return max(-limit, min(value, limit))


def _to_spherical(point: np.ndarray, near_azimuth: float) -> np.ndarray:
    """Return a point's radius, azimuth and polar angle, within half a turn of `near_azimuth`."""
    x, y, z = point
    azimuth = near_azimuth + math.remainder(math.atan2(y, x) - near_azimuth, math.tau)
    return np.array([math.hypot(x, y, z), azimuth, math.atan2(math.hypot(x, y), z)])


def _to_cartesian(place: np.ndarray) -> np.ndarray:
    radius, azimuth, polar = place
    out = radius * math.sin(polar)
    return np.array([out * math.cos(azimuth), out * math.sin(azimuth), radius * math.cos(polar)])
