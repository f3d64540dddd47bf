"""What is known of a wrapped environment. It is plain data, which travels to the workers."""

from dataclasses import dataclass, field
from typing import Literal

Names = tuple[str, ...]
SIMULATION = "vigen.tasks.wrapped.simulation:WrappedSimulation"
DEFAULT_CAMERA = "default"  # our name for a camera that has none, or that we add
UNNAMED_SKY = "vigen_own_sky"  # our name for a skybox that has none


@dataclass(frozen=True)
class FreeView:
    """Gymnasium's view of a model that has no camera."""

    position: tuple[float, ...]
    quaternion: tuple[float, ...]


@dataclass(frozen=True)
class FoundSurface:
    name: str
    geoms: tuple[int, ...]  # their numbers; none if the model lacks the surface
    texture_kind: Literal["2d", "cube"]


@dataclass(frozen=True)
class Survey:
    """What was found in an environment and its model."""

    action_size: int
    horizon: int | None  # None if the environment states no limit
    success: str | None  # the key of `info`
    camera: str
    free_view: FreeView | None  # of the camera that we add
    surfaces: tuple[FoundSurface, ...]
    sky: str  # the name of the model's own skybox, if it has one
    objects: tuple[int, ...]  # the numbers of their bodies
    physics: str  # a hash of the model's bodies, joints, geoms, actuators and options
    fingerprint: str  # a hash of all that makes the test: the model, the code and the parts
    package: str | None  # the distribution that the environment's class comes from
    lines: tuple[str, ...]  # the findings in words


@dataclass(frozen=True)
class WrappedEnv:
    """An environment, with the user's corrections to what would be found in it."""

    name: str
    pickled_factory: bytes = field(repr=False)
    camera: str | None = None
    surfaces: tuple[tuple[str, Names], ...] = ()
    objects: Names | None = None
    success: str | None = None
    survey: Survey | None = None  # the shipped tasks get theirs at first need
