"""The Gymnasium environment that every MuJoCo task shares.

    level         a test condition: what changes from the training scene
    factor        one kind of change in a level, such as its light or its camera
    variant       one of the robot arms of a level that has several; otherwise ""
    control step  one step of the task's `Simulation`; an action lasts `action_repeat` of them

Three names have two meanings. `self.spec` is Gymnasium's `EnvSpec`, and `self._task` is our
`TaskSpec`, which `__init__` calls `spec`. `TaskSpec.scene` is the simulator's name for the task,
and `info["scene"]` numbers the level's sets of textures, which episodes take in turn. The `options`
of `__init__` are the task's, and those of `reset` are Gymnasium's.
"""

import copy
import hashlib
import math
import pickle
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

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
from vigen.tasks.leaks import warn_of_test_level
from vigen.tasks.observations import ObservationRenderer
from vigen.tasks.registry import ensure_registered, find_task
from vigen.tasks.render import DEFAULT_RENDERER, find_renderer, open_renderer
from vigen.tasks.roles import Roles
from vigen.tasks.sensors import Sensors
from vigen.tasks.shifts.checks import changed_surfaces, check_level
from vigen.tasks.simulation import SceneParts, has_diverged
from vigen.tasks.spec import TaskSpec
from vigen.tasks.streams import TRAINING_PREFIX, random_stream

_USUAL_CONTROL_SECONDS = 0.05  # the length of a control step, unless the simulation states its own
# A copy takes these over as they are, since playing the episode again does not restore them.
_COPIED_ATTRIBUTES = (
    "spec",
    "action_space",
    "observation_space",
    "_np_random",
    "_np_random_seed",
    "_steps_left",
)


class PixelEnv(gymnasium.Env[Any, np.ndarray]):
    """A task at a level, seen through its last `frame_stack` frames, oldest first.

    `reset(seed=s, options={"episode": k})` starts episode k of seed s, whatever came before. That
    is the only way to a test's start state. Without `options`, a seed starts at episode 0 and each
    later reset takes the next one, all from start states of training's own.
    `variant` defaults to the level's first. With `pixels=False` nothing is drawn and
    observations are black, for agents that do not look. `factor` runs one factor of the level
    alone, and `intensity` scales it; with either, the level defaults to the hardest that fits.
    `assets` names the pack of textures and clips that levels draw on.
    With other `modalities` than `rgb`, or several `cameras`, the observation is a dict.
    `videos` is a folder of footage, for Distracting Control or a level of your own. With
    `training`, not even an episode's number gives a test's start state. `options` are the task's
    own, such as `camera`.

    A copy, or a pickle, is built anew and plays the episode's actions again.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}  # noqa: RUF012

    def __init__(
        self,
        task: str | TaskSpec,
        level: str | Path | Level | None = None,
        *,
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
        modalities: str | Sequence[str] | None = None,
        cameras: str | Sequence[str] | None = None,
        videos: str | Path | None = None,
        training: bool = False,
        **options: object,
    ) -> None:
        if isinstance(task, TaskSpec):  # `_build_copy` passes one, perhaps in another process
            ensure_registered(task)
            task = task.id
        spec = find_task(task)
        self._task = spec
        self.level = find_level(spec.suite, level, factor, intensity, videos)
        self._training = training
        self._variant = find_variant(self.level, variant)
        size = checked_int("image_size", image_size, spec.image_size, low=1, high=limits.IMAGE_SIZE)
        self._repeat = checked_int(
            "action_repeat",
            action_repeat,
            spec.action_repeat_at(self.level),
            low=1,
            high=spec.horizon,
        )
        task_options: dict[str, Any] = spec.changed_options(options)
        renderer = find_renderer(renderer)
        assets = find_pack(assets)
        sensors = Sensors.of(spec, frame_stack, modalities, cameras)
        self._build_copy = partial(
            type(self),
            spec,
            self.level,
            variant=self._variant,
            renderer=renderer,
            assets=assets,
            image_size=size,
            action_repeat=self._repeat,
            pixels=pixels,
            render_mode=render_mode,
            training=training,
            **sensors.changed(),
            **task_options,
        )
        if sensors.cameras and "camera" in task_options:
            raise InputError("Give either camera or cameras. The first of cameras is the main one.")
        camera = task_options.pop("camera", spec.camera)
        self.render_mode = render_mode
        self.action_space = spec.action_space()

        simulation_class = spec.simulation_class()
        parts = simulation_class.parts(spec.scene)
        check_level(self.level, spec.scene, parts)
        arm = self.level.arm(self._variant)
        # The model is built with a texture that can be replaced on each of these surfaces.
        slots = changed_surfaces(self.level, spec.scene) if pixels else ()
        self._simulation: Any = simulation_class(spec.scene, arm, slots, **task_options)
        self.model = self._simulation.model
        self.data = self._simulation.data
        seconds = getattr(self._simulation, "control_seconds", _USUAL_CONTROL_SECONDS)
        self.metadata = self.metadata | {"render_fps": 1 / (seconds * self._repeat)}

        camera_names = [self.model.camera(number).name for number in range(self.model.ncam)]
        self.sensors = sensors.with_cameras_of(camera_names, camera)
        self._vector_readers = self._find_vector_readers(parts)
        self.observation_space = self.sensors.space(
            size,
            joint_size=spec.joint_size or self._vector_size("joints"),
            eef_size=self._vector_size("eef"),
            state_size=self._vector_size("state"),
        )
        self._black = np.zeros((size, size, 3), np.uint8)
        self._viewer = None
        if pixels:
            self._viewer = ObservationRenderer(
                self.model,
                spec,
                self.level.model_copy(update={"training": True}) if training else self.level,
                open_renderer=partial(open_renderer, renderer),
                assets=assets,
                cameras=self.sensors.cameras or [camera],
                image_size=size,
                modalities=self.sensors.modalities,
                action_repeat=self._repeat,
            )

        self._image_keys = self.sensors.image_keys()
        self._frames: deque[dict[str, np.ndarray]] = deque(maxlen=self.sensors.frame_stack)
        self._seed: int | None = None
        self._episode = -1
        self._is_numbered = False  # whether the present episode was asked for by its number
        self._unnumbered_resets = 0  # many of them show that a trainer is at work
        self._steps_left = 0  # control steps; 0 when no episode is running
        self._solved = False
        self._actions: list[np.ndarray] = []  # the present episode's, for a copy to replay

    @property
    def spec(self) -> EnvSpec | None:
        return vars(self).get("spec")

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        """Fill in the step limit, which depends on the action repeat and so is not registered."""
        if spec is not None:
            spec = replace(spec, max_episode_steps=math.ceil(self._task.horizon / self._repeat))
        vars(self)["spec"] = spec

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None or self._seed is None:
            self._seed = int(self.np_random.integers(2**63)) if seed is None else seed
            self._episode = -1
        self._episode = episode_option(options, self._episode + 1)
        self._actions = []
        self._is_numbered = "episode" in (options or ())
        if not self._is_numbered:
            self._unnumbered_resets += 1
        # A test resets once for each episode, and perhaps once more at its end. More resets than
        # that suggest training, so warn if it is on a test's level.
        if self._unnumbered_resets == self._task.episodes + 2:
            warn_of_test_level(self._task, self.level)
        if self._viewer:
            self._viewer.start(self._seed, self._episode)
        is_test = self._is_numbered and not self._training
        prefix = "" if is_test else TRAINING_PREFIX
        start = random_stream(self._seed, self._episode, f"{prefix}start state")
        self._simulation.reset(int(start.integers(2**32)))
        self._steps_left = self._task.horizon
        self._solved = False
        self._frames.extend([self._planes()] * self.sensors.frame_stack)
        scene = self._episode % len(self.level.scenes(self._task.scene))
        return self._observation(), {"scene": scene, "variant": self._variant, "success": False}

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Repeat the action for `action_repeat` control steps, and sum their rewards.

        `info["success"]`, if the task has one, turns true when it is solved, and stays true.
        """
        if not self._steps_left:
            raise gymnasium.error.ResetNeeded("No episode is running. Call reset() first.")
        action = checked_action(self._task, action)
        self._actions.append(action)
        if self._viewer:
            self._viewer.advance()
        reward = 0.0
        for _ in range(min(self._repeat, self._steps_left)):
            outcome = self._simulation.step(action)
            reward += outcome.reward
            if outcome.success:
                self._solved = True
            self._steps_left -= 1
            if outcome.terminated or getattr(self._simulation, "is_truncated", False):
                self._steps_left = 0
                break
        if has_diverged(self.data) and not outcome.terminated:
            # MuJoCo has put everything back to its default pose; to go on would score nonsense.
            raise RunError(f"The physics of {self._task.id} diverged in episode {self._episode}.")
        self._frames.append(self._planes())
        terminated = bool(outcome.terminated)
        truncated = self._steps_left == 0 and not terminated
        info = {} if outcome.success is None else {"success": self._solved}
        return self._observation(), reward, terminated, truncated, info

    def render(self) -> Any:
        """Return the present state as the agent would see it: (height, width, RGB)."""
        frame = self._viewer.draw(self.data) if self._viewer else self._black
        return np.ascontiguousarray(frame)

    def warm_up(self) -> None:
        """Load all that a step needs, and leave the environment as unseeded as it was."""
        self.reset(seed=0, options={"episode": 0})
        self.step(np.zeros(self._task.action_size))
        self._seed = None
        self._np_random = None
        self._np_random_seed = None
        self._steps_left = 0

    def close(self) -> None:
        if self._viewer:
            self._viewer.close()
        # The simulation stays open, even if it wraps another Gymnasium environment: `make_vec`
        # forks an environment that Gymnasium has closed.
        self._steps_left = 0

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle how to replay the episode. A copied simulator's array views would go stale."""
        attributes = {name: getattr(self, name) for name in _COPIED_ATTRIBUTES}
        history = self._seed, self._episode, self._is_numbered, self._actions
        return self._build_copy, (), (history, self._state_hash(), attributes)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        (seed, episode, is_numbered, actions), state_hash, attributes = state
        if seed is not None and is_numbered:
            self.reset(seed=seed, options={"episode": episode})
        elif seed is not None:
            self._seed = seed
            self._episode = episode - 1
            self.reset()
        for action in actions:
            self.step(action)
        if self._state_hash() != state_hash:
            raise InputError(
                f"{self._task.id} cannot be copied: playing its episode again gives another state. "
                "If you changed its model or data, make a new one, and change that alike."
            )
        vars(self).update(attributes)

    def _state_hash(self) -> bytes:
        """Return a hash of the model and the physical state, to check a copy against."""
        model = copy.copy(self.model)
        model.tex_data[:] = 0  # it may hold remains of earlier episodes' larger textures
        state = self.data.qpos, self.data.qvel, self.data.act, self.data.xfrc_applied
        return hashlib.sha256(pickle.dumps(model) + b"".join(map(bytes, state))).digest()

    def _find_vector_readers(self, parts: SceneParts) -> dict[str, Callable[[], np.ndarray]]:
        """Return a function for each key of the observation that is not an image."""
        readers: dict[str, Callable[[], np.ndarray]] = {}
        asked = self.sensors.modalities
        if self._task.joint_size or "proprio" in asked:
            own = getattr(self._simulation, "joints", None)
            readers["joints"] = own or partial(Roles(self.model, parts).joints, self.data)
        if "eef" in asked:
            if not parts.end_effectors:
                raise InputError(
                    f"{self._task.id} has no end effector. Leave the modality eef out."
                )
            readers["eef"] = partial(Roles(self.model, parts).end_effectors, self.data)
        if "state" in asked:
            readers["state"] = partial(Roles(self.model, parts).state, self.data)
        return readers

    def _vector_size(self, key: str) -> int:
        read = self._vector_readers.get(key)
        return len(read()) if read else 0

    def _planes(self) -> dict[str, np.ndarray]:
        """Draw the newest frame of each image in the observation, with channels first."""
        planes: dict[str, np.ndarray] = {}
        for camera, keys in enumerate(self._image_keys):
            images = (
                self._viewer.observe(self.data, camera) if self._viewer else self._blank_images()
            )
            for modality, key in keys.items():
                planes[key] = images[modality]
        return planes

    def _blank_images(self) -> dict[str, np.ndarray]:
        """Return zeros of each modality's shape and type, for `pixels=False`."""
        rgb = self._black.reshape(3, *self._black.shape[:2])
        return {"rgb": rgb, "depth": rgb[:1].astype(np.float32), "segmentation": rgb[:1]}

    def _observation(self) -> Any:
        """Stack the frames along the channels, and add the vectors. RGB alone is not a dict."""
        observation = {}
        for key in self._frames[0]:
            observation[key] = np.concatenate([frame[key] for frame in self._frames])
        for key, read in self._vector_readers.items():
            observation[key] = np.array(read(), np.float32)
        if list(observation) == ["pixels"]:
            return observation["pixels"]
        return observation
