"""What an agent is, what is known about one, and the two that need no network."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np
from gymnasium import spaces

from vigen import names
from vigen.errors import InputError

Observation = np.ndarray | dict[str, np.ndarray]
UPRIGHT, BOTTOM_UP = ORIENTATIONS = ("upright", "bottom-up")
_OTHER_NAMES = {"upside-down": BOTTOM_UP, "flipped": BOTTOM_UP, "top-down": UPRIGHT}
Kind = Literal["checkpoint", "reference", "floor", "code"]


class Agent(Protocol):
    """`reset()` and `act_batch(observations)` are optional."""

    def act(self, observation: Any) -> Any: ...


@dataclass(frozen=True)
class Description:
    """What a source says about its agent. None means that it does not say."""

    source: str  # as `load_agent` takes it, from any working directory
    kind: Kind
    sha256: str
    path: Path | None = None
    stamp: tuple[int, int] | None = None  # of `path`, when it was hashed
    algorithm: str | None = None
    task: str | None = None
    train_seed: int | None = None
    action_repeat: int | None = None
    action_size: int | None = None
    image_sizes: tuple[int, ...] = ()  # that it may have been trained on, the likeliest first
    joint_size: int = 0
    batched: bool = False
    runs_code: bool = False
    network: str | None = None  # a hash of the architecture, without the task's own sizes
    orientation: str | None = None  # of the frames that the file implies; None for code and floors
    flipped: bool = False  # the user says that it was trained on the other orientation
    pickled_class: str | None = None  # of another tool's agent

    @property
    def given_orientation(self) -> str | None:
        """That of the frames which the network is given."""
        other = UPRIGHT if self.orientation == BOTTOM_UP else BOTTOM_UP
        return other if self.flipped else self.orientation

    def oriented(self, orientation: str | None) -> "Description":
        """The agent, if it was trained on frames of this orientation. None leaves the file's."""
        if orientation is None or self.kind == "floor":
            return self
        chosen = names.resolve(orientation, ORIENTATIONS, "orientation", _OTHER_NAMES)
        if self.orientation is None and chosen != UPRIGHT:
            raise InputError(
                f"{self.source} runs code of its own, which always gets upright frames. Flip them "
                "there, and leave the orientation out."
            )
        return replace(self, flipped=self.orientation not in (None, chosen))

    def is_current(self) -> bool:
        """Whether the file is still the one described. Training may have overwritten it."""
        return self.path is None or file_stamp(self.path) == self.stamp


def file_stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def observation_space_of(image_size: int, joint_size: int = 0) -> spaces.Space:
    pixels = spaces.Box(0, 255, (9, image_size, image_size), np.uint8)
    if not joint_size:
        return pixels
    joints = spaces.Box(-np.inf, np.inf, (joint_size,), np.float32)
    return spaces.Dict({"pixels": pixels, "joints": joints})


class BuiltAgent:
    """The agents that `load_agent` builds itself."""

    description: Description

    def __init__(self, observation_space: spaces.Space | None, action_size: int) -> None:
        self.observation_space = observation_space
        self.action_space = spaces.Box(-1.0, 1.0, (action_size,), np.float32)

    def reset(self) -> None:
        pass


class ZeroAgent(BuiltAgent):
    def act(self, observation: object) -> np.ndarray:
        return np.zeros(self.action_space.shape, np.float32)


class RandomAgent(BuiltAgent):
    """Uniform actions. Each `reset` takes a seed from NumPy's global generator."""

    def __init__(self, observation_space: spaces.Space | None, action_size: int) -> None:
        super().__init__(observation_space, action_size)
        self.reset()

    def reset(self) -> None:
        self._random = np.random.RandomState(np.random.randint(2**31))  # its stream never changes

    def act(self, observation: object) -> np.ndarray:
        return self._random.uniform(-1, 1, self.action_space.shape).astype(np.float32)


FLOORS: dict[str, type[ZeroAgent] | type[RandomAgent]] = {"zero": ZeroAgent, "random": RandomAgent}
