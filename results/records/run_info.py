"""Define and check `run.json`, which says what an evaluation run scored, and how.

It lies in the run's folder beside `episodes.csv`. Start reading at `RunInfo`.
"""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, Self

import pydantic

from vigen.errors import InputError
from vigen.files import short_id

FORMAT_VERSION = 1
# A track is what the agent is given, and each is ranked separately. The standard one is three
# RGB frames of 84 x 84, with no adaptation at test time.
STANDARD_TRACK = "standard"
MOST_SHARDS = 100_000


class _Fields(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="allow")  # later releases may add fields


class _Assets(_Fields):
    pack: str


class _Videos(_Fields):
    is_davis: bool  # whether the background clips are those of the DAVIS data set
    sha256: str


class _Parts(_Fields):
    """This model checks the types of the keys of `ProtocolInfo.parts` that reports read."""

    episodes: int | None = None
    variants: list[str] = []
    assets: _Assets | None = None
    videos: _Videos | None = None
    task_version: int = 1
    level_version: int = 1
    options: dict[str, str] = {}
    simulators: dict[str, Any] = {}
    modalities: list[str] = []
    cameras: list[str] = []
    failed_checks: list[str] = []  # checks of the agent that --skip-checks waived


class ProtocolInfo(_Fields):
    """A protocol is how one task is scored at one level. Its `id` is the hash of its `parts`."""

    id: str
    suite: str
    task: str
    level: str
    parts: dict[str, Any]  # all that defines the test: versions, camera, episodes and so on
    off_protocol: list[str] = []  # each departure from the benchmark's settings, in words
    track: str = STANDARD_TRACK

    @pydantic.field_validator("parts")
    @classmethod
    def _check_parts(cls, parts: dict[str, Any]) -> dict[str, Any]:
        _Parts.model_validate(parts)
        return parts  # as given, since the id is their hash


class AgentInfo(_Fields):
    """This describes one scored agent, such as one training seed's checkpoint."""

    agent: str  # the method's name, shared by its training seeds
    train_seed: int | None = None
    sha256: str
    checkpoint: str  # the first 12 digits of `sha256`, which identify it in the records
    source: str = ""  # what was loaded: a path, or a name such as `random` or `file.py:factory`
    algorithm: str | None = None
    # A "reference" agent ships with vigen, a "floor" is `zero` or `random`, and "code" is built
    # by the user's own function, its factory.
    kind: Literal["checkpoint", "reference", "floor", "code"]
    tasks: list[str]
    task_guessed: bool = False  # whether the task was inferred from its shapes
    network: str | None = None  # a hash of a checkpoint's architecture
    flipped: bool = False  # whether it was given frames the other way up than its file implies
    weights: str | None = None  # the file that a factory was given
    weights_sha256: str | None = None  # where `sha256` covers more than that one file
    repeatable: bool = True  # whether scoring it again is expected to give the same actions
    trained_on: str | None = None  # the level, where its checkpoint says
    train_frames: int | None = None
    trained_with: list[str] | None = None  # in words, such as "demonstrations"

    @property
    def identity(self) -> tuple[object, ...]:
        """Return the fields that tell this agent from another."""
        identity = (self.agent, self.train_seed, self.sha256, self.task_guessed)
        # `flipped` is added only if set, so that earlier runs keep their names.
        return (*identity, "flipped") if self.flipped else identity


class Shard(_Fields):
    """A shard is one of `count` parts of an evaluation, numbered from 1."""

    index: int = pydantic.Field(ge=1)
    count: int = pydantic.Field(le=MOST_SHARDS)

    @pydantic.model_validator(mode="after")
    def _check_index(self) -> Self:
        if self.index > self.count:
            raise ValueError("its index exceeds its count")
        return self

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"


class RunInfo(_Fields):
    """This is the whole of `run.json`."""

    format_version: int = FORMAT_VERSION
    suite: str
    suite_tasks: list[str]  # the tasks that count in the suite's score, whether played or not
    metric: Literal["return", "success_percent"] = "return"  # what the suite is scored by
    complete: bool = False
    command: list[str] = []
    versions: dict[str, str] = {}
    processor: str = ""  # of the machine that began the run
    protocol_id: str = ""  # of all the `protocols` together
    protocols: list[ProtocolInfo]
    agents: list[AgentInfo]
    episodes_sha256: str | None = None
    shard: Shard | None = None  # if set, the run holds only that shard, and `complete` is about it

    def agent_identities(self) -> frozenset[tuple[object, ...]]:
        return frozenset((*agent.identity, *sorted(agent.tasks)) for agent in self.agents)


def name_at_frame(method: str, frame: int) -> str:
    """Return the method name of a checkpoint from mid-training, such as "SVEA at 50,000 frames".

    Checkpoints of one name are averaged as training seeds, so each frame needs a name of its own.
    """
    return f"{name_without_frame(method)} at {frame:,} frames"


def name_without_frame(method: str) -> str:
    """Return a method's name without the ending " at N frames" or ", unfinished"."""
    return re.sub(r" at [\d,]+ frames|, unfinished", "", method)


def combined_id(protocol_ids: Iterable[str]) -> str:
    """Return the id of several protocols together, such as a suite's tasks at one level."""
    return short_id(sorted(set(protocol_ids)))


def read_run_info(path: Path) -> RunInfo:
    try:
        fields = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not JSON ({error}). Restore it, or score again.") from None
    version = fields.get("format_version") if isinstance(fields, dict) else None
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path} has format_version {version}, and this release reads {FORMAT_VERSION}. "
            "If a later release wrote it, run: pip install --upgrade rl-vigen"
        )
    try:
        return RunInfo.model_validate(fields)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}. "
            "Restore the file, or score again."
        ) from None
