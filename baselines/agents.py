"""This module defines an agent, its description, and the zero and random agents.

A source is what a user gives as `--agent`: a file, `reference:NAME`, a floor (`zero` or `random`),
or a factory. A factory is a function or class that builds an agent, and is named as `file.py:name`
or `module:name`. `loading/load.py` turns a source into an `AgentSpec`, which other modules call the
agent's description, and into the agent itself.
"""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Protocol, Self

import numpy as np
from gymnasium import spaces

from vigen import names
from vigen.errors import InputError
from vigen.files import file_sha256, file_stamp

Observation = np.ndarray | dict[str, np.ndarray]
UPRIGHT = "upright"
BOTTOM_UP = "bottom-up"
ORIENTATIONS = (UPRIGHT, BOTTOM_UP)
_ORIENTATION_ALIASES = {"upside-down": BOTTOM_UP, "flipped": BOTTOM_UP, "top-down": UPRIGHT}
# What the source is: any file of a trained agent, a distilled agent that ships with vigen, a floor,
# or a factory. A file that is played with `--code` also counts as "code".
Kind = Literal["checkpoint", "reference", "floor", "code"]
# Advice with which error messages end.
USE_A_FACTORY = "Score a network of your own with --agent file.py:factory."
USE_ITS_CODE = (
    "Play it with its own classes: give --code DIR for a snapshot, or --agent file.py:factory."
)
TRUST_ITS_CODE = "If you trust whoever made it, give --trust-code."
OR_SKIP_CHECKS = "To score it all the same, off-protocol, give --skip-checks."
# A network's output changes with the size of its batch, so short batches are padded to this.
BATCH_SIZE = 5
TIMEOUT_SECONDS = 600.0  # for any one call of an agent's code
Stamp = tuple[int, int] | None  # from `file_stamp`; it changes when the file does


class Agent(Protocol):
    """An agent maps an observation to an action.

    It may also have `reset()`, `close()`, `act_batch(observations)` and `vigen_options`.
    """

    def act(self, observation: Any) -> Any: ...


@dataclass(frozen=True)
class LoadingChoices:
    """Loading choices say how to read an agent's file. Each is a flag of `vigen-eval`."""

    code: Path | None = None  # a file or folder with the classes that the agent's file needs
    trust_code: bool = False  # load even a file that can run code
    weights_key: str | None = None  # which of a file's several sets of weights to use
    black_start: bool = False  # pad a Stable-Baselines3 agent's first stacks with black frames
    skip_checks: bool = False  # score an agent that fails a check, and mark its scores


DEFAULT_CHOICES = LoadingChoices()


@dataclass(frozen=True)
class AgentSpec:
    """A spec holds what a source says about its agent. None means that it does not say."""

    source: str  # as `load_agent` takes it, from any working directory
    kind: Kind
    sha256: str  # identifies the agent: its files, and how they are read
    path: Path | None = None  # the checkpoint, or the factory's .py file
    stamp: Stamp = None  # of `path`, when it was hashed
    algorithm: str | None = None
    task: str | None = None  # the id of the task that it was trained on, such as robosuite/door
    train_seed: int | None = None
    action_repeat: int | None = None
    trained_on: str | None = None  # the level of visual change that it was trained at
    train_frames: int | None = None
    trained_with: tuple[str, ...] | None = None  # in words, such as "demonstrations"
    action_size: int | None = None
    image_sizes: tuple[int, ...] = ()  # possible training sizes, the likeliest first
    joint_size: int = 0  # how many joint angles it reads beside the pixels
    batched: bool = False  # it can be given batches, through `act_batch`
    runs_code: bool = False  # loading it runs code that is not vigen's
    network: str | None = None  # a hash of the architecture, without the task's own sizes
    orientation: str | None = None  # of the frames that the file implies; None for code and floors
    flipped: bool = False  # the user says that it was trained on the other orientation
    pickled_class: str | None = None  # the class that another tool's pickled agent names
    assumed: tuple[str, ...] = ()  # assumptions about its inputs and outputs, to be printed
    # Its `vigen_options`: what it states about itself, such as its name or image size.
    options: dict[str, Any] = field(default_factory=dict, hash=False)
    choices: LoadingChoices = DEFAULT_CHOICES  # only the choices that apply to this agent
    failed_checks: tuple[str, ...] = ()  # checks that --skip-checks waived, each in a few words
    has_outside_layers: bool = False  # it uses a plug-in's layers, which its hash does not cover
    # How it was trained, where its own file says.
    settings: dict[str, Any] = field(default_factory=dict, hash=False)

    # The remaining fields describe an agent that is a factory, or that has more than one file.
    weights: Path | None = None  # the file that the factory is given
    weights_sha256: str | None = None  # of `weights` or the checkpoint, if `sha256` covers more
    files: tuple[tuple[Path, Stamp], ...] = ()  # the files that its hash covers, beside `path`
    python: str | None = None  # the interpreter that runs it, if not this one
    timeout: float = TIMEOUT_SECONDS
    repeatable: bool = True  # it takes the same actions each time from the same seed
    trial: list[np.ndarray] | None = field(default=None, compare=False)  # actions on fixed noise
    failure: str | None = None  # how it crashed or hung before it could be identified

    @property
    def label(self) -> str:
        """Return the agent's name for messages."""
        if self.choices.code:
            return f"{self.weights} with {self.choices.code}"
        return f"{self.source} with {self.weights}" if self.weights else self.source

    def failing(self, check: str, explanation: str) -> Self:
        """Refuse the agent with `explanation`, since it has failed a check.

        With `--skip-checks`, return a copy that lists `check` among its `failed_checks`.
        """
        if not self.choices.skip_checks:
            raise InputError(f"{explanation} {OR_SKIP_CHECKS}")
        return replace(self, failed_checks=(*self.failed_checks, check))

    @property
    def location(self) -> Path:
        """Return the file of this training seed: a factory's weights, or else the source."""
        return self.weights or Path(self.source)

    def with_weights(self, weights: Path) -> Self:
        """Return a copy that has this file of weights, and a hash that covers it."""
        weights = weights.absolute()
        stamp = file_stamp(weights)
        weights_sha256 = file_sha256(weights)
        return replace(
            self,
            sha256=hashlib.sha256(f"{self.sha256} {weights_sha256}".encode()).hexdigest(),
            weights=weights,
            weights_sha256=weights_sha256,
            files=((weights, stamp),),
        )

    def reading(self, files: Iterable[Path]) -> Self:
        """Return a copy whose hash also covers the names and contents of these files."""
        known = {path.resolve() for path in (self.path, self.weights) if path}
        others = tuple((path, file_stamp(path)) for path in files if path.resolve() not in known)
        if not others:
            return self
        contents = sorted(f"{path.name} {file_sha256(path)}" for path, _ in others)
        sha256 = hashlib.sha256("\n".join([self.sha256, *contents]).encode()).hexdigest()
        weights_sha256 = self.weights_sha256 if self.kind == "code" else self.sha256
        return replace(
            self, sha256=sha256, weights_sha256=weights_sha256, files=self.files + others
        )

    @property
    def given_orientation(self) -> str | None:
        """Return the orientation of the frames that the network is given."""
        other = UPRIGHT if self.orientation == BOTTOM_UP else BOTTOM_UP
        return other if self.flipped else self.orientation

    def oriented(self, orientation: str | None) -> "AgentSpec":
        """Return a copy for an agent that was trained on frames of this orientation.

        None keeps the orientation that the file implies.
        """
        if orientation is None or self.kind == "floor":
            return self
        chosen = names.resolve(orientation, ORIENTATIONS, "orientation", _ORIENTATION_ALIASES)
        if self.orientation is None and chosen != UPRIGHT:
            raise InputError(
                f"{self.source} runs code of its own, which always gets upright frames. Flip them "
                "there, and leave the orientation out."
            )
        flipped = self.orientation is not None and self.orientation != chosen
        return replace(self, flipped=flipped)

    def changed_file(self) -> Path | None:
        """Return a file that has changed since it was hashed, as when training overwrites it."""
        stamps = list(self.files)
        if self.path:
            stamps.append((self.path, self.stamp))
        for path, stamp in stamps:
            if file_stamp(path) != stamp:
                return path
        return None

    def check_unchanged(self) -> None:
        if path := self.changed_file():
            raise InputError(f"{path} changed during the run. Score a copy that nothing writes to.")


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into advice to install this optional extra."""
    try:
        yield
    except ImportError as error:
        raise InputError(f"it needs {error.name}. In a clone: pip install '.[{extra}]'") from None


def named_parts(observation: Observation) -> dict[str, np.ndarray]:
    """Return the observation as a dict. A bare array is the pixels."""
    return observation if isinstance(observation, dict) else {"pixels": observation}


def observation_space_of(image_size: int, joint_size: int = 0) -> spaces.Space:
    """Return the space of three stacked RGB frames, with joint angles if there are any."""
    pixels = spaces.Box(0, 255, (9, image_size, image_size), np.uint8)
    if not joint_size:
        return pixels
    joints = spaces.Box(-np.inf, np.inf, (joint_size,), np.float32)
    return spaces.Dict({"pixels": pixels, "joints": joints})


class BuiltAgent:
    """This is the base class of the agents that `load_agent` builds itself."""

    description: AgentSpec

    def __init__(self, observation_space: spaces.Space | None, action_size: int) -> None:
        self.observation_space = observation_space
        self.action_space = spaces.Box(-1.0, 1.0, (action_size,), np.float32)

    def reset(self) -> None:
        pass


class ZeroAgent(BuiltAgent):
    def act(self, observation: object) -> np.ndarray:
        return np.zeros(self.action_space.shape, np.float32)


class RandomAgent(BuiltAgent):
    """This agent draws uniform actions. Each `reset` takes a seed from NumPy's global generator."""

    def __init__(self, observation_space: spaces.Space | None, action_size: int) -> None:
        super().__init__(observation_space, action_size)
        self.reset()

    def reset(self) -> None:
        # RandomState's stream is the same in every release of NumPy.
        self._random = np.random.RandomState(np.random.randint(2**31))

    def act(self, observation: object) -> np.ndarray:
        return self._random.uniform(-1, 1, self.action_space.shape).astype(np.float32)


# The agents whose scores any trained agent should beat.
FLOORS: dict[str, type[ZeroAgent] | type[RandomAgent]] = {"zero": ZeroAgent, "random": RandomAgent}
