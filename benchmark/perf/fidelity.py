"""Draw the same states with both renderers, and measure how far apart the frames are.

The renderers are `portable`, which is vigen's own and runs on the CPU, and `gl`, which is MuJoCo's
OpenGL. The `pixels` and `speed` benchmarks use this.
"""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from vigen.difficulty_presets.schema import Level
from vigen.tasks.engine import mujoco
from vigen.tasks.observations import ObservationRenderer
from vigen.tasks.render import RENDERERS, Renderer, View, open_renderer
from vigen.tasks.shifts.checks import changed_surfaces
from vigen.tasks.spec import TaskSpec

STATES_AN_EPISODE = 5
_STEPS_BETWEEN = 8  # steps of the simulation between two states, all with one random action


@dataclass(frozen=True)
class FramePair:
    portable: np.ndarray  # uint8 (row, column, RGB), as is `gl`
    gl: np.ndarray
    foreground: np.ndarray  # bool (row, column): true on the robot and the objects


@dataclass(frozen=True)
class PixelError:
    """How far the portable renderer's frames are from OpenGL's."""

    mean: float  # the mean absolute error, out of 255
    psnr: float  # dB, of all frames together
    worst_psnr: float  # of one frame
    foreground: float  # the same as `mean`, over the robot and the objects only


def pixel_error(pairs: list[FramePair]) -> PixelError:
    # The axes are (frame, row, column, RGB).
    errors = np.array([abs(pair.portable - pair.gl.astype(float)) for pair in pairs])
    squares = (errors**2).mean(axis=(1, 2, 3))
    foreground = errors[np.array([pair.foreground for pair in pairs])]
    return PixelError(
        mean=errors.mean(),
        psnr=_psnr(squares.mean()),
        worst_psnr=_psnr(squares.max()),
        foreground=foreground.mean(),
    )


def frame_pairs(
    task: TaskSpec, level: Level, variant: str, assets: str, states: int
) -> Iterator[FramePair]:
    """Yield frames of random motion, spread over the level's scenes and its light's whole path."""
    # `task.scene` is the simulator's name for the task. The slots are the surfaces that the level
    # textures or colours.
    slots = changed_surfaces(level, task.scene)
    simulation = task.simulation_class()(task.scene, level.arm(variant), slots)
    model, data = simulation.model, simulation.data
    random = np.random.default_rng(0)
    with closing(
        ObservationRenderer(model, task, level, cast(Any, _BothRenderers), assets)
    ) as viewer:
        both: Any = viewer.renderer
        for state in range(states):
            episode, within = divmod(state, STATES_AN_EPISODE)
            if within == 0:
                viewer.start(0, episode)
                simulation.reset(episode)
            action = random.uniform(-0.6, 0.6, task.action_size)
            for _ in range(_STEPS_BETWEEN):
                simulation.step(action)
            agent_steps = task.horizon // task.action_repeat
            # Move the visual shifts on, such as a light or a clip, while the physics stands still.
            for _ in range(random.integers(max(2 * agent_steps // STATES_AN_EPISODE, 1))):
                viewer.advance()
            mujoco.mj_forward(model, data)
            both.chosen = "gl"
            gl = viewer.draw(data)
            both.chosen = "portable"
            yield FramePair(viewer.draw(data), gl, _foreground(viewer.renderer, model, data))


class _BothRenderers:
    """Holds both renderers of one model, and draws colour with the one that is `chosen`."""

    def __init__(self, model: mujoco.MjModel, view: View) -> None:
        self.chosen = "portable"
        self._renderers = {name: open_renderer(name, model, view) for name in RENDERERS}

    def render(self, data: mujoco.MjData, camera: int | None = None) -> np.ndarray:
        return self._renderers[self.chosen].render(data, camera)

    def reload_texture(self, texture: int) -> None:
        for renderer in self._renderers.values():
            renderer.reload_texture(texture)

    def close(self) -> None:
        for renderer in self._renderers.values():
            renderer.close()


def _foreground(renderer: Renderer, model: mujoco.MjModel, data: mujoco.MjData) -> np.ndarray:
    """Return a mask of the robot and the objects.

    Whatever belongs to a jointed tree is painted black, then white, to see which pixels change.
    """
    movable = np.isin(model.body_rootid[model.geom_bodyid], model.body_rootid[model.jnt_bodyid])
    rgba, materials = model.geom_rgba.copy(), model.geom_matid.copy()
    frames = []
    for shade in (0, 1):
        model.geom_rgba[movable, :3] = shade
        model.geom_matid[movable] = -1
        frames.append(renderer.render(data).astype(int))
    model.geom_rgba[:] = rgba
    model.geom_matid[:] = materials
    return (frames[1] - frames[0]).max(axis=2) > 8  # the floor's faint mirror stays below this


def _psnr(mean_square: float) -> float:
    return 10 * math.log10(255**2 / mean_square) if mean_square else math.inf
