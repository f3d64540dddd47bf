"""These models define and check the fields of `run.json`."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, Self

import pydantic

from vigen.errors import InputError
from vigen.files import short_id

FORMAT_VERSION = 1
STANDARD_TRACK = "standard"  # 84 x 84 RGB, three frames, zero-shot
MOST_SHARDS = 100_000


class _Fields(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="allow")  # later releases may add fields


class _Assets(_Fields):
    pack: str


class _Videos(_Fields):
    is_davis: bool
    sha256: str


class _Parts(_Fields):
    """This model checks the parts of a protocol that tables read."""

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
    failed_checks: list[str] = []


class ProtocolInfo(_Fields):
    """A protocol is how one task is scored at one level. Its `id` is the hash of its `parts`."""

    id: str
    suite: str
    task: str
    level: str
    parts: dict[str, Any]
    off_protocol: list[str] = []
    track: str = STANDARD_TRACK

    @pydantic.field_validator("parts")
    @classmethod
    def _check_parts(cls, parts: dict[str, Any]) -> dict[str, Any]:
        _Parts.model_validate(parts)
        return parts  # as given, since the id is their hash


class AgentInfo(_Fields):
    """This describes one scored agent, such as one training seed's checkpoint."""

    agent: str
    train_seed: int | None = None
    sha256: str
    checkpoint: str
    source: str = ""
    algorithm: str | None = None
    kind: Literal["checkpoint", "reference", "floor", "code"]
    tasks: list[str]
    task_guessed: bool = False
    network: str | None = None  # a hash of a checkpoint's architecture
    flipped: bool = False  # whether it was given frames the other way up than its file implies
    weights: str | None = None  # the file that a factory was given
    weights_sha256: str | None = None  # where `sha256` covers more than that one file
    repeatable: bool = True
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
    suite_tasks: list[str]
    metric: Literal["return", "success_percent"] = "return"  # the paper's suites keep theirs
    complete: bool = False
    command: list[str] = []
    versions: dict[str, str] = {}
    processor: str = ""  # of the machine that began the run
    protocol_id: str = ""
    protocols: list[ProtocolInfo]
    agents: list[AgentInfo]
    episodes_sha256: str | None = None
    shard: Shard | None = None  # then the run holds, and is `complete` with, that part alone

    def agent_identities(self) -> frozenset[tuple[object, ...]]:
        return frozenset((*agent.identity, *sorted(agent.tasks)) for agent in self.agents)


def name_at_frame(method: str, frame: int) -> str:
    """Return a step's own name, under which it is never pooled with other steps as a seed."""
    return f"{name_without_frame(method)} at {frame:,} frames"


def name_without_frame(method: str) -> str:
    """Return a method's name without the step, or the word that it is unfinished."""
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
