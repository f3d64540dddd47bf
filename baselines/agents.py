"""What an agent is, what is known about one, and the two that need no network."""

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
UPRIGHT, BOTTOM_UP = ORIENTATIONS = ("upright", "bottom-up")
_OTHER_NAMES = {"upside-down": BOTTOM_UP, "flipped": BOTTOM_UP, "top-down": UPRIGHT}
Kind = Literal["checkpoint", "reference", "floor", "code"]
USE_A_FACTORY = "Score a network of your own with --agent file.py:factory."
USE_ITS_CODE = (
    "Play it with its own classes: give --code DIR for a snapshot, or --agent file.py:factory."
)
TRUST_ITS_CODE = "If you trust whoever made it, give --trust-code."
OR_SKIP_CHECKS = "To score it all the same, off-protocol, give --skip-checks."
# A network's output changes with the size of its batch, so short batches are padded to this.
BATCH_SIZE = 5
TIMEOUT_SECONDS = 600.0  # for any one call of an agent's code
Stamp = tuple[int, int] | None


class Agent(Protocol):
    """`reset()`, `close()`, `act_batch(observations)` and `vigen_options` are optional."""

    def act(self, observation: Any) -> Any: ...


@dataclass(frozen=True)
class LoadingChoices:
    """What the user says of how to read an agent's file. Each field is a flag of `vigen-eval`."""

    code: Path | None = None  # holds the classes that the file needs
    trust_code: bool = False
    weights_key: str | None = None
    black_start: bool = False
    skip_checks: bool = False


DEFAULT_CHOICES = LoadingChoices()


@dataclass(frozen=True)
class AgentSpec:
    """What a source says about its agent. None means that it does not say."""

    source: str  # as `load_agent` takes it, from any working directory
    kind: Kind
    sha256: str
    path: Path | None = None
    stamp: Stamp = None  # of `path`, when it was hashed
    algorithm: str | None = None
    task: str | None = None
    train_seed: int | None = None
    action_repeat: int | None = None
    trained_on: str | None = None  # the level
    train_frames: int | None = None
    trained_with: tuple[str, ...] | None = None  # in words, such as "demonstrations"
    action_size: int | None = None
    image_sizes: tuple[int, ...] = ()  # that it may have been trained on, the likeliest first
    joint_size: int = 0
    batched: bool = False
    runs_code: bool = False
    network: str | None = None  # a hash of the architecture, without the task's own sizes
    orientation: str | None = None  # of the frames that the file implies; None for code and floors
    flipped: bool = False  # the user says that it was trained on the other orientation
    pickled_class: str | None = None  # of another tool's agent
    assumed: tuple[str, ...] = ()  # about a file's inputs and outputs, to be printed
    options: dict[str, Any] = field(default_factory=dict, hash=False)  # its `vigen_options`
    choices: LoadingChoices = DEFAULT_CHOICES  # those that apply to it
    failed_checks: tuple[str, ...] = ()  # that --skip-checks let pass, each in a few words
    has_outside_layers: bool = False  # a plug-in's, whose code its hash does not cover
    # How it was trained, where its own file says.
    settings: dict[str, Any] = field(default_factory=dict, hash=False)

    # Of an agent that is a factory, or that has more than one file.
    weights: Path | None = None
    weights_sha256: str | None = None
    files: tuple[tuple[Path, Stamp], ...] = ()  # that its hash covers, beside `path`
    python: str | None = None
    timeout: float = TIMEOUT_SECONDS
    repeatable: bool = True
    trial: list[np.ndarray] | None = field(default=None, compare=False)  # actions on fixed noise
    failure: str | None = None  # how it crashed or hung before it could be identified

    @property
    def label(self) -> str:
        if self.choices.code:
            return f"{self.weights} with {self.choices.code}"
        return f"{self.source} with {self.weights}" if self.weights else self.source

    def failing(self, check: str, explanation: str) -> Self:
        """Refuse the agent, unless the user skips the checks. Then `check` marks its rows."""
        if not self.choices.skip_checks:
            raise InputError(f"{explanation} {OR_SKIP_CHECKS}")
        return replace(self, failed_checks=(*self.failed_checks, check))

    @property
    def location(self) -> Path:
        """The file that tells it from its method's other seeds."""
        return self.weights or Path(self.source)

    def with_weights(self, weights: Path) -> Self:
        weights = weights.absolute()
        stamp, content = file_stamp(weights), file_sha256(weights)
        sha256 = hashlib.sha256(f"{self.sha256} {content}".encode()).hexdigest()
        files = ((weights, stamp),)
        return replace(self, sha256=sha256, weights=weights, weights_sha256=content, files=files)

    def reading(self, files: Iterable[Path]) -> Self:
        """With a hash that covers these files too, by their names and contents."""
        known = {path.resolve() for path in (self.path, self.weights) if path}
        others = tuple((path, file_stamp(path)) for path in files if path.resolve() not in known)
        if not others:
            return self
        contents = sorted(f"{path.name} {file_sha256(path)}" for path, _ in others)
        sha256 = hashlib.sha256("\n".join([self.sha256, *contents]).encode()).hexdigest()
        own = self.weights_sha256 if self.kind == "code" else self.sha256
        return replace(self, sha256=sha256, weights_sha256=own, files=self.files + others)

    @property
    def given_orientation(self) -> str | None:
        """That of the frames which the network is given."""
        other = UPRIGHT if self.orientation == BOTTOM_UP else BOTTOM_UP
        return other if self.flipped else self.orientation

    def oriented(self, orientation: str | None) -> "AgentSpec":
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

    def changed_file(self) -> Path | None:
        """One that is no longer as described. Training may have overwritten it."""
        stamps = [*self.files, *([(self.path, self.stamp)] if self.path else [])]
        return next((path for path, stamp in stamps if file_stamp(path) != stamp), None)

    def check_unchanged(self) -> None:
        if path := self.changed_file():
            raise InputError(f"{path} changed during the run. Score a copy that nothing writes to.")


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise InputError(f"it needs {error.name}. In a clone: pip install '.[{extra}]'") from None


def named_parts(observation: Observation) -> dict[str, np.ndarray]:
    return observation if isinstance(observation, dict) else {"pixels": observation}


def observation_space_of(image_size: int, joint_size: int = 0) -> spaces.Space:
    pixels = spaces.Box(0, 255, (9, image_size, image_size), np.uint8)
    if not joint_size:
        return pixels
    joints = spaces.Box(-np.inf, np.inf, (joint_size,), np.float32)
    return spaces.Dict({"pixels": pixels, "joints": joints})


class BuiltAgent:
    """The agents that `load_agent` builds itself."""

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
    """Uniform actions. Each `reset` takes a seed from NumPy's global generator."""

    def __init__(self, observation_space: spaces.Space | None, action_size: int) -> None:
        super().__init__(observation_space, action_size)
        self.reset()

    def reset(self) -> None:
        self._random = np.random.RandomState(np.random.randint(2**31))  # its stream never changes

    def act(self, observation: object) -> np.ndarray:
        return self._random.uniform(-1, 1, self.action_space.shape).astype(np.float32)


FLOORS: dict[str, type[ZeroAgent] | type[RandomAgent]] = {"zero": ZeroAgent, "random": RandomAgent}
