"""The Gymnasium environment that every MuJoCo task shares."""

from collections import deque
from numbers import Integral
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from vigen import names
from vigen.difficulty_presets.loader import load_level
from vigen.difficulty_presets.packs import find_pack
from vigen.difficulty_presets.schema import Level
from vigen.errors import InputError, RunError
from vigen.tasks.engine import mujoco
from vigen.tasks.registry import find_task
from vigen.tasks.render import DEFAULT_RENDERER, View, find_renderer, open_renderer
from vigen.tasks.shifts.base import Stage
from vigen.tasks.shifts.scenery import Scenery, changed_surfaces, check_level, random_stream
from vigen.tasks.spec import FRAME_STACK

MAX_IMAGE_SIZE = 2048
_DIVERGED = [
    int(getattr(mujoco.mjtWarning, f"mjWARN_BAD{name}")) for name in ("QPOS", "QVEL", "QACC")
]


class PixelEnv(gymnasium.Env[np.ndarray, np.ndarray]):
    """A task at a level, seen through its last three frames, oldest first.

    `reset(seed=s, options={"episode": k})` starts episode k of seed s, whatever came before.
    Without `options`, a seed starts at episode 0 and each later reset takes the next one.
    `variant` defaults to the level's first. With `pixels=False` nothing is drawn and
    observations are black, for agents that do not look.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}  # noqa: RUF012

    def __init__(
        self,
        task: str,
        level: str | Path | Level = "train",
        *,
        variant: str | None = None,
        renderer: str = DEFAULT_RENDERER,
        assets: str = "builtin",
        image_size: int | None = None,
        action_repeat: int | None = None,
        pixels: bool = True,
        render_mode: str | None = None,
    ) -> None:
        self._task = spec = find_task(task)
        self._level = level = load_level(spec.suite, level)
        self._variant = _find_variant(level, variant)
        size = _whole("image_size", image_size, spec.image_size, 1, MAX_IMAGE_SIZE)
        self._repeat = _whole("action_repeat", action_repeat, spec.action_repeat, 1, spec.horizon)
        renderer, assets = find_renderer(renderer), find_pack(assets)
        self.render_mode = render_mode
        self.observation_space = spec.observation_space(size)
        self.action_space = spec.action_space()

        simulation = spec.simulation_class()
        parts = simulation.parts(spec.scene)
        check_level(level, spec.scene, parts)
        slots = changed_surfaces(level, spec.scene) if pixels else ()
        self._simulation = simulation(spec.scene, level.arm(self._variant), slots)
        self.model, self.data = self._simulation.model, self._simulation.data
        self._black = np.zeros((size, size, 3), np.uint8)
        self._renderer = self._scenery = None
        if pixels:
            camera = self.model.camera(spec.camera).id
            view = View(camera, size, size, parts.hidden_geom_groups)
            self._renderer = open_renderer(renderer, self.model, view)
            stage = Stage(self.model, parts, camera, self._renderer)
            self._scenery = Scenery(stage, level, spec.scene, assets)

        self._frames: deque[np.ndarray] = deque(maxlen=FRAME_STACK)
        self._seed: int | None = None
        self._episode = -1
        self._steps_left = 0
        self._solved = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None or self._seed is None:
            self._seed = int(self.np_random.integers(2**63)) if seed is None else seed
            self._episode = -1
        self._episode = _whole("episode", (options or {}).get("episode"), self._episode + 1, 0)
        if self._scenery:
            self._scenery.start(self._seed, self._episode)
        start = random_stream(self._seed, self._episode, "start state")
        self._simulation.reset(int(start.integers(2**32)))
        self._steps_left, self._solved = self._task.horizon, False
        self._frames.extend([self._draw().transpose(2, 0, 1)] * FRAME_STACK)
        scene = self._episode % len(self._level.scenes(self._task.scene))
        return self._observation(), {"scene": scene, "variant": self._variant, "success": False}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """`info["success"]` turns true at the step that solves the task, and stays true."""
        if not self._steps_left:
            raise gymnasium.error.ResetNeeded("No episode is running. Call reset() first.")
        action = np.asarray(action, np.float64)
        if action.shape != (self._task.action_size,) or not np.isfinite(action).all():
            raise InputError(
                f"{self._task.id} takes {self._task.action_size} finite actions, not {action}."
            )
        action = np.clip(action, -1, 1)
        if self._scenery:
            self._scenery.advance()
        reward = 0.0
        for _ in range(min(self._repeat, self._steps_left)):
            outcome = self._simulation.step(action)
            reward += outcome.reward
            self._solved |= outcome.success
            self._steps_left -= 1
        if self.data.warning.number[_DIVERGED].any():
            # MuJoCo has put everything back to its default pose; to go on would score nonsense.
            raise RunError(f"The physics of {self._task.id} diverged in episode {self._episode}.")
        self._frames.append(self._draw().transpose(2, 0, 1))
        return self._observation(), reward, False, not self._steps_left, {"success": self._solved}

    def render(self) -> Any:
        """The present state as the agent would see it: (height, width, RGB)."""
        return self._draw()

    def close(self) -> None:
        if self._renderer:
            self._renderer.close()
        self._steps_left = 0

    def _draw(self) -> np.ndarray:
        if not (self._renderer and self._scenery):
            return self._black
        return self._scenery.paint(self._renderer.render(self.data))

    def _observation(self) -> np.ndarray:
        stack = np.empty((3 * FRAME_STACK, *self._black.shape[:2]), np.uint8)
        return np.concatenate(self._frames, out=stack)


def _find_variant(level: Level, variant: str | None) -> str:
    if not variant:
        return level.variants[0]
    return names.resolve(variant, filter(None, level.variants), f"variant of '{level.name}':")


def _whole(name: str, given: Any, default: int, low: int, high: int = 2**32 - 1) -> int:
    value = default if given is None else given
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high}, not {value!r}.")
    return int(value)
