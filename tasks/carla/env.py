"""The Gymnasium environment of the driving task.

It reaches the server through a `Link`, which runs CARLA's client in a child process. A tick is one
step of the server's simulation, and an action lasts `action_repeat` ticks.
"""

import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from typing import Any, NoReturn

import gymnasium
import numpy as np

from vigen import limits
from vigen.difficulty_presets.packs import find_pack
from vigen.difficulty_presets.schema import Level
from vigen.errors import InputError, RunError
from vigen.tasks.arguments import (
    checked_action,
    checked_int,
    episode_option,
    find_level,
    find_variant,
)
from vigen.tasks.carla.levels import check_level, road_of
from vigen.tasks.carla.link import Link, Unreachable
from vigen.tasks.carla.messages import EpisodeSetup, StepResult
from vigen.tasks.carla.servers import HOW_TO_START, find_servers
from vigen.tasks.registry import find_task
from vigen.tasks.render import DEFAULT_RENDERER, find_renderer
from vigen.tasks.sensors import Sensors


class CarlaEnv(gymnasium.Env[np.ndarray, np.ndarray]):
    """Drive on the server at `carla`, or on one that is started from the folder `carla_root`.

    Episodes, levels and variants are as in `vigen.tasks.env.PixelEnv`. An action is steering and
    a pedal, and its reward is the mean over its ticks. A failure of the server raises `RunError`;
    the next `reset` restarts a server of our own, and takes the same episode again.
    With `reload=False` the town is loaded once: resets are quicker, and episodes less repeatable.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(
        self,
        task: str,
        level: str | Path | Level | None = None,
        *,
        carla: str | None = None,
        carla_root: str | Path | None = None,
        reload: bool = True,
        factor: str | None = None,
        intensity: float | None = None,
        variant: str | None = None,
        renderer: str = DEFAULT_RENDERER,
        assets: str = "builtin",
        image_size: int | None = None,
        action_repeat: int | None = None,
        pixels: bool = True,
        render_mode: str | None = None,
        frame_stack: int | None = None,
        modalities: object = None,
        cameras: object = None,
        **options: object,
    ) -> None:
        spec = find_task(task)
        level = find_level(spec.suite, level, factor, intensity)
        self._task = spec
        self._level = level
        check_level(level)
        self._variant = find_variant(level, variant)
        self._size = checked_int(
            "image_size", image_size, spec.image_size, low=1, high=limits.IMAGE_SIZE
        )
        repeat = spec.action_repeat_at(level)
        self._repeat = checked_int("action_repeat", action_repeat, repeat, low=1, high=spec.horizon)
        spec.changed_options(options)  # refuses every option, since the task has none
        if (find_renderer(renderer), find_pack(assets)) != (DEFAULT_RENDERER, "builtin"):
            warnings.warn(
                "CARLA draws its own scenes: renderer and assets do nothing.", stacklevel=2
            )
        self._pixels = pixels
        self._reload = bool(reload)
        self.render_mode = render_mode
        self.sensors = Sensors.of(spec, frame_stack, modalities, cameras)
        self.observation_space = self.sensors.space(self._size)
        self.action_space = spec.action_space()

        self._image = np.zeros((self._size, self._size, 3), np.uint8)
        self._frames: deque[np.ndarray] = deque(maxlen=self.sensors.frame_stack)
        self._seed: int | None = None
        self._next_episode = 0
        self._ticks_left = 0
        self._link: Link | None = None
        [self._server] = find_servers([carla] if carla else [], carla_root)
        try:
            with self._use_link() as link:
                self.server_version = link.version
        except Unreachable as error:
            raise InputError(f"{error} {HOW_TO_START}") from None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None or self._seed is None:
            self._seed = int(self.np_random.integers(2**63)) if seed is None else seed
            self._next_episode = 0
        episode = episode_option(options, self._next_episode)
        self._next_episode = episode  # so that it is taken again if it fails to start
        road_name, road = road_of(self._level, self._variant)
        setup = EpisodeSetup(
            road_name=road_name,
            road=road,
            weather=self._level.weather_of(self._variant),
            first_tick=episode * self._task.horizon,
            seed=self._seed,
            episode=episode,
            image_size=self._size,
            reload=self._reload,
            # Evaluation asks for episodes by number. Other resets draw from separate streams.
            is_training="episode" not in (options or ()),
        )
        with self._use_link() as link:
            link.take_over()  # from now on the server ticks only when told to
            image = link.call("start", setup)
        self._next_episode = episode + 1
        self._ticks_left = self._task.horizon
        info = {"scene": 0, "variant": self._variant, "success": False}
        return self._observe(image, self.sensors.frame_stack), info

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Drive for `action_repeat` ticks.

        `info` has the episode's `distance` and `collisions` so far, and at last its `ending`.
        """
        if not self._ticks_left:
            raise gymnasium.error.ResetNeeded("No episode is running. Call reset() first.")
        steer, pedal = checked_action(self._task, action).tolist()
        ticks = min(self._repeat, self._ticks_left)
        try:
            with self._use_link() as link:
                result: StepResult = link.call("drive", steer, pedal, ticks)
        except RunError:
            self._next_episode -= 1
            raise
        terminated = result.ending is not None
        self._ticks_left = 0 if terminated else self._ticks_left - ticks
        truncated = self._ticks_left == 0 and not terminated
        info: dict[str, Any] = {
            "success": truncated,  # the car lasted the whole episode
            "distance": result.distance,
            "collisions": result.collisions,
            "ending": result.ending or ("time" if truncated else None),
        }
        return self._observe(result.image), fmean(result.rewards), terminated, truncated, info

    def render(self) -> Any:
        """Return the agent's newest frame: (height, width, RGB)."""
        return self._image.copy()

    def __reduce__(self) -> NoReturn:
        raise InputError("A CARLA environment cannot be copied or pickled. Make another one.")

    def close(self) -> None:
        link, self._link = self._link, None
        self._ticks_left = 0
        try:
            if link:
                link.close()
        finally:
            self._server.stop()

    @contextmanager
    def _use_link(self) -> Iterator[Link]:
        """Yield the link, after connecting if need be. A failure in the block closes all."""
        try:
            if self._link is None:
                self._server.start()
                self._link = Link(self._server.address)
            yield self._link
        except BaseException:
            self.close()
            raise

    def _observe(self, image: np.ndarray, times: int = 1) -> np.ndarray:
        """Add an image (height, width, RGB) to the frame stack `times` times.

        Return the stack, of shape (3 * frames, height, width), with the oldest frame first.
        """
        if self._pixels:  # the camera runs either way, since its image closes each tick
            self._image = image
        self._frames.extend([self._image.transpose(2, 0, 1)] * times)
        stack = np.empty((3 * self.sensors.frame_stack, self._size, self._size), np.uint8)
        return np.concatenate(self._frames, out=stack)
