"""A few frames of the training scene, kept in a checkpoint with the states that they show.

Training and distillation store them with `capture`. Before an evaluation, `frame_check.py` draws
the same states again, to see whether this install shows the agent what it was trained on.
"""

from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import pydantic

from vigen import limits
from vigen.errors import InputError
from vigen.tasks import registry
from vigen.tasks.render import describe_renderer, find_renderer
from vigen.tasks.spec import TaskSpec

FORMAT_VERSION = 1
_STEPS_BEFORE_FRAMES = (0, 5, 20)  # random actions before each frame, in an episode of its own
_SEED = 2_000_000  # far from the evaluation's seed, so that no test state is stored


class State(pydantic.BaseModel, frozen=True, allow_inf_nan=False):
    """A state of the simulator.

    The seed and the episode place what a task draws at its start, such as a door or a target.
    """

    seed: Annotated[int, pydantic.Field(ge=0, lt=2**32)]
    episode: Annotated[int, pydantic.Field(ge=0, lt=2**32)]
    qpos: tuple[Annotated[float, pydantic.Field(gt=-1e6, lt=1e6)], ...]  # m and rad


class Origin(pydantic.BaseModel, frozen=True):
    """An origin records all that drew the frames, so that a later difference can be explained."""

    task_version: int
    renderer: str
    renderer_version: str
    simulators: dict[str, str]  # each package's version
    camera: str
    camera_pose: tuple[float, ...]  # position, quaternion and field of view
    bodies: tuple[str, ...]  # the names of the MuJoCo model's bodies


class TrainingFrames(pydantic.BaseModel, arbitrary_types_allowed=True):
    origin: Origin
    states: Annotated[
        tuple[State, ...], pydantic.Field(min_length=1, max_length=len(_STEPS_BEFORE_FRAMES))
    ]
    pixels: np.ndarray  # frame, row, column, RGB

    @pydantic.model_validator(mode="after")
    def _has_a_frame_a_state(self) -> Self:
        size = self.pixels.shape[1] if self.pixels.ndim == 4 else 0
        expected = (len(self.states), size, size, 3), np.uint8
        if not 0 < size <= limits.IMAGE_SIZE or (self.pixels.shape, self.pixels.dtype) != expected:
            raise ValueError("the frames do not fit the states")
        return self

    @property
    def image_size(self) -> int:
        return self.pixels.shape[1]


class StateRenderer:
    """This renderer draws states of a task's training scene. Use it in a `with` block."""

    def __init__(
        self, task: TaskSpec, image_size: int, renderer: str, options: Mapping[str, str]
    ) -> None:
        self._task = task
        renderer = find_renderer(renderer)
        env: Any = registry.make(task.id, image_size=image_size, renderer=renderer, **options)
        self._env = env.unwrapped
        model = self._env.model
        camera = model.camera(task.changed_options(options).get("camera", task.camera))
        self.origin = Origin(
            task_version=task.version,
            renderer=renderer,
            renderer_version=describe_renderer(renderer),
            simulators={name: metadata.version(name) for name in task.simulators},
            camera=camera.name,
            camera_pose=(*camera.pos, *camera.quat, *camera.fovy),
            bodies=tuple(model.body(number).name for number in range(model.nbody)),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._env.close()

    def wander(self, episode: int, steps: int) -> State:
        """Return the state after some random actions from an episode's start."""
        random = np.random.default_rng([_SEED, episode])
        self._env.reset(seed=_SEED, options={"episode": episode})
        for _ in range(steps):
            action = random.uniform(-1, 1, self._task.action_size)
            _, _, terminated, truncated, _ = self._env.step(action)
            if terminated or truncated:
                break
        return State(seed=_SEED, episode=episode, qpos=self._env.data.qpos.tolist())

    def fits(self, state: State) -> bool:
        """Tell whether the state has as many joint coordinates as this model."""
        return len(state.qpos) == self._env.model.nq

    def draw(self, state: State) -> np.ndarray:
        """Return the state's frame. For a state of another robot, it is the episode's first."""
        from vigen.tasks.engine import mujoco

        self._env.reset(seed=state.seed, options={"episode": state.episode})
        if self.fits(state):
            self._env.data.qpos[:] = state.qpos
            mujoco.mj_forward(self._env.model, self._env.data)
        return self._env.render()


def capture(task: TaskSpec, *, image_size: int, renderer: str) -> dict[str, Any] | None:
    """Return the value for `save_checkpoint(training_frames=...)`, or None without MuJoCo.

    It uses an environment of its own, and none of the global random generators.
    """
    import torch

    if task.needs_server:
        return None
    with StateRenderer(task, image_size, renderer, {}) as state_renderer:
        states = [
            state_renderer.wander(episode, steps)
            for episode, steps in enumerate(_STEPS_BEFORE_FRAMES)
        ]
        pixels = np.stack([state_renderer.draw(state) for state in states])
    return {
        "format_version": FORMAT_VERSION,
        "origin": state_renderer.origin.model_dump(mode="json"),
        "states": [state.model_dump(mode="json") for state in states],
        "pixels": torch.from_numpy(pixels),
    }


def read_training_frames(path: Path) -> TrainingFrames | None:
    """Return the frames that a checkpoint of ours carries, or None if it has none.

    The message of an InputError is a clause about the frames, for the caller's own sentence.
    """
    from vigen.baselines.checkpoint import TRAINING_FRAMES
    from vigen.baselines.loading.pickles import read_pickle

    content = read_pickle(path)
    stored = content.get(TRAINING_FRAMES) if isinstance(content, dict) else None
    if stored is None:
        return None
    try:
        version = int(stored["format_version"])
        if version == FORMAT_VERSION:
            frames = TrainingFrames.model_validate(stored | {"pixels": stored["pixels"].numpy()})
            # The pixels are memory-mapped from the file, so they are copied.
            return frames.model_copy(update={"pixels": frames.pixels.copy()})
    except (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError):
        raise InputError("they are damaged") from None
    raise InputError(f"they have format {version}, and this release reads {FORMAT_VERSION}")
