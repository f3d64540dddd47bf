"""What is known of a wrapped environment. It is plain data, which travels to the workers.

A *wrapped* environment is a Gymnasium environment that vigen has made into a task. A *surface* is a
part of its scene that levels can give a texture, such as the floor.
"""

from dataclasses import dataclass, field
from typing import Literal

Names = tuple[str, ...]
SIMULATION = "vigen.tasks.wrapped.simulation:WrappedSimulation"
DEFAULT_CAMERA = "default"  # our name for a camera that has none, or that we add
UNNAMED_SKY = "vigen_own_sky"  # our name for a skybox that has none


@dataclass(frozen=True)
class FreeView:
    """The pose of the camera that we add to a model that has none: Gymnasium's default view."""

    position: tuple[float, ...]
    quaternion: tuple[float, ...]


@dataclass(frozen=True)
class FoundSurface:
    """A surface, such as the floor, and the geoms that make it up."""

    name: str
    geoms: tuple[int, ...]  # MuJoCo's ids; empty if the model lacks the surface
    texture_kind: Literal["2d", "cube"]


@dataclass(frozen=True)
class Survey:
    """What was found in an environment and its model."""

    action_size: int
    horizon: int | None  # None if the environment states no limit
    success: str | None  # the key of a step's `info` that tells of success, if there is one
    camera: str
    free_view: FreeView | None  # None if the model has a camera of its own
    surfaces: tuple[FoundSurface, ...]
    sky: str  # the name of the model's own skybox, if it has one
    objects: tuple[int, ...]  # MuJoCo's ids of the bodies that the task is about
    physics: str  # a hash of the model's bodies, joints, geoms, actuators and options
    fingerprint: str  # a hash of all that makes the test: the model, the code and the parts
    package: str | None  # the distribution that the environment's class comes from
    lines: tuple[str, ...]  # the findings in words, which `register_env` prints


@dataclass(frozen=True)
class WrappedEnv:
    """An environment, with the user's corrections to what would be found in it.

    `camera`, `surfaces`, `objects` and `success` are the arguments of `vigen.register_env`.
    """

    name: str
    pickled_factory: bytes = field(repr=False)  # the function that makes the environment
    camera: str | None = None
    surfaces: tuple[tuple[str, Names], ...] = ()
    objects: Names | None = None
    success: str | None = None
    survey: Survey | None = None  # None for our listed tasks, which `survey_of` surveys on demand
