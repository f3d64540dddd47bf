"""Turn what a user names into an agent. Torch is imported only for the sources that need it.

What the user names is the source. It is a file, a floor (`zero` or `random`), a reference agent
that ships with vigen, or a factory: a function or class that builds an agent.

`load_agent` does everything in this process. An evaluation takes two steps: `describe_agent` gives
a description (an `AgentSpec`), from which `load_described` later builds the agent.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from gymnasium import spaces

from vigen import names
from vigen.baselines.agents import (
    DEFAULT_CHOICES,
    FLOORS,
    TRUST_ITS_CODE,
    Agent,
    AgentSpec,
    BuiltAgent,
    LoadingChoices,
)
from vigen.baselines.hosted_agent import HostedAgent
from vigen.baselines.loading import factories, hub
from vigen.baselines.loading.file_kinds import PROGRAMS, FileKind, check_intact, file_kind
from vigen.errors import InputError
from vigen.files import file_sha256, file_stamp
from vigen.garbage import without_garbage_collection

REFERENCE_PREFIX = "reference:"
REFERENCE_FOLDER = Path(__file__).parents[1] / "reference"
# A builder takes an image size, if one is asked for, and a device's name.
_Builder = Callable[[int | None, str], BuiltAgent]


def load_agent(
    source: str | Path,
    observation_space: spaces.Space | None = None,
    action_space: spaces.Space | None = None,
    *,
    device: str = "cpu",
    orientation: str | None = None,
    weights: str | Path | None = None,
    code: str | Path | None = None,
    trust_code: bool = False,
    weights_key: str | None = None,
    black_start: bool = False,
    skip_checks: bool = False,
) -> Any:
    """Load a checkpoint, `reference:NAME`, `file.py:factory`, `module:factory`, `random` or `zero`.

    The agent has `act(observation)`, and runs on `device`. A `source` with no shapes of its own, as
    the last four, needs `observation_space` and `action_space`. `orientation` is that of the frames
    that a checkpoint was trained on, `upright` or `bottom-up`; by default, other tools' Adroit
    agents have the latter. A factory is given `weights`. `code`, `trust_code`, `weights_key`,
    `black_start` and `skip_checks` are `vigen-eval`'s flags. The agent's code runs in this process.
    """
    choices = LoadingChoices(
        code=find_code(code),
        trust_code=trust_code,
        weights_key=weights_key,
        black_start=black_start,
        skip_checks=skip_checks,
    )
    description, builder = _read_source(source, choices)
    description = description.oriented(orientation)
    if weights is not None:
        if description.kind != "code" or description.weights:
            raise InputError(f"Only a factory takes weights, and {source} is none. Leave them out.")
        description = replace(description, weights=hub.local_path(weights))
    agent = _build(description, builder, observation_space, action_space, device)
    if isinstance(agent, BuiltAgent) and description.kind != "code":
        agent.description = _with_hash(description)
    return agent


def find_code(given: str | Path | None) -> Path | None:
    """Return the file or folder that `--code` names."""
    if given is None:
        return None
    path = Path(given).expanduser()
    if not path.exists():
        raise InputError(f"--code {given} does not exist. Give the method's file, or its folder.")
    return path.resolve()


def agent_of_file(
    observation_space: spaces.Space,
    action_space: spaces.Space,
    weights: str,
    device: str,
    black_start: bool,
) -> Any:
    """Load the trusted file at `weights`. This is the factory by which `HostedAgent` runs one."""
    choices = LoadingChoices(trust_code=True, black_start=black_start)
    _, builder = _read_source(Path(weights), choices, verified=True)
    assert builder
    return builder(_image_size(observation_space), device)


def file_runs_code(path: Path, choices: LoadingChoices) -> bool:
    """Tell whether describing the file would run code that is not vigen's. This runs none."""
    with naming(path):
        return choices.trust_code and path.suffix != ".py" and file_kind(path) in (*PROGRAMS, "sb3")


def describe_agent(source: str | Path, choices: LoadingChoices = DEFAULT_CHOICES) -> AgentSpec:
    """Return what a source says about its agent, with the agent's hash.

    A factory is not imported for this, but a trusted file that runs code is loaded.
    """
    description, _ = _read_source(source, choices)
    return _with_hash(description)


def load_described(
    description: AgentSpec,
    observation_space: spaces.Space,
    action_space: spaces.Space,
    device: str,
    *,
    task: str | None = None,
    adapts: bool = False,
    ignored_folders: Sequence[Path] | None = None,
) -> Agent:
    """Load the very agent that was described. One that runs code is a `HostedAgent`.

    `task` is a task's id, on offer to a factory that has weights. `adapts` and `ignored_folders`
    are passed to `HostedAgent`.
    """
    try:
        if not description.runs_code:
            _, builder = _read_source(description.source, description.choices, verified=True)
            return _build(description, builder, observation_space, action_space, device)
        offered = _factory_keywords(description, device, task)
        with naming(description.label):
            return HostedAgent(
                description,
                observation_space,
                action_space,
                offered,
                adapts=adapts,
                ignored_folders=ignored_folders,
            )
    finally:
        description.check_unchanged()


def _factory_keywords(
    description: AgentSpec, device: str, task: str | None = None
) -> dict[str, Any]:
    """Return the keywords on offer to a factory, which gets those that its signature names."""
    offered: dict[str, Any] = {"device": device}
    if description.kind != "code":  # a file that holds code, whose factory is `agent_of_file`
        offered["weights"] = str(description.path)
        offered["black_start"] = description.choices.black_start
    elif description.weights:
        offered["weights"] = str(description.weights)
        offered["task"] = task
        offered["train_seed"] = description.train_seed
    if description.choices.code:
        offered["code"] = str(description.choices.code)
    return offered


def is_factory(source: str) -> bool:
    is_reference = source.casefold().startswith(REFERENCE_PREFIX)
    return factories.names_a_factory(source) and not (is_reference or Path(source).exists())


def is_named_agent(source: str) -> bool:
    """Tell whether `source` names a floor, a reference agent or a factory, and so is no path."""
    if names.fold(source) in FLOORS:
        return True
    if Path(source).exists():
        return False
    return source.casefold().startswith(REFERENCE_PREFIX) or factories.names_a_factory(source)


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put the agent's name in front of any `InputError` that the block raises."""
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot use agent {source}: {error}") from error.__cause__


def _read_source(
    source: str | Path, choices: LoadingChoices = DEFAULT_CHOICES, *, verified: bool = False
) -> tuple[AgentSpec, _Builder | None]:
    """Return the agent's description, without a hash, and its builder.

    Floors and factories have no builder. `verified` skips the check of an archive's checksums.
    """
    if not (isinstance(source, str) and is_named_agent(source)):
        file = hub.local_path(source)
        with naming(source):
            return _read_file(file, choices, verified)
    if names.fold(source) in FLOORS:
        floor = names.fold(source)
        return AgentSpec(floor, kind="floor", sha256="", algorithm=floor), None
    if source.casefold().startswith(REFERENCE_PREFIX):
        shipped = sorted(path.stem for path in REFERENCE_FOLDER.glob("*.pt"))
        name = names.resolve(source[len(REFERENCE_PREFIX) :], shipped, "reference agent")
        description, builder = _read_source(REFERENCE_FOLDER / f"{name}.pt")
        if (description.algorithm or "").startswith("distilled"):  # tables mark these as references
            description = replace(description, kind="reference")
        return replace(description, source=REFERENCE_PREFIX + name), builder
    factory, path = factories.make_absolute(source)
    if path and not path.is_file():
        raise InputError(f"Cannot use agent {source}: there is no file {path}. Check the path.")
    stamp = file_stamp(path) if path else None
    return AgentSpec(factory, kind="code", sha256="", path=path, stamp=stamp, runs_code=True), None


def _read_file(
    path: Path, choices: LoadingChoices, verified: bool
) -> tuple[AgentSpec, _Builder | None]:
    if path.suffix == ".py":
        raise InputError(f"name the function that builds the agent, as in {path}:factory.")
    path = path.absolute()
    known = AgentSpec(
        str(path), kind="checkpoint", sha256="", path=path, stamp=file_stamp(path), choices=choices
    )
    kind = file_kind(path)
    if not verified:
        check_intact(path)
    if choices.black_start and kind != "sb3":
        raise InputError("--black-start is for files of Stable-Baselines3. Leave it out.")
    if kind not in ("pickle", "safetensors"):
        return _read_model(path, kind, replace(known, choices=replace(choices, code=None)))
    with without_garbage_collection():
        from vigen.baselines.loading.tensor_files import read_tensors
    return read_tensors(path, kind, known)


def _read_model(path: Path, kind: FileKind, known: AgentSpec) -> tuple[AgentSpec, _Builder]:
    """Read a file that holds its own architecture: ONNX, SB3, TorchScript or `torch.export`.

    `known` is the description so far, which this completes.
    """
    choices = known.choices
    if kind in PROGRAMS and not choices.trust_code:
        made_by = "TorchScript" if kind == "torchscript" else "torch.export"
        raise InputError(f"it is a program of {made_by}, which can run any code. {TRUST_ITS_CODE}")

    def build(image_size: int | None, device: str) -> Any:
        if kind == "onnx":
            from vigen.baselines.loading.onnx_agent import OnnxAgent

            return OnnxAgent(path)
        from vigen.baselines.devices import find_device
        from vigen.baselines.loading.program_agent import ProgramAgent
        from vigen.baselines.loading.sb3_agent import Sb3Agent

        if kind == "sb3":
            return Sb3Agent(path, find_device(device), choices)
        return ProgramAgent(path, kind, find_device(device))

    agent = build(None, "cpu")
    known = replace(
        known, action_size=agent.action_space.shape[0], runs_code=file_runs_code(path, choices)
    )
    if kind in PROGRAMS:
        return replace(known, image_sizes=(agent.image_size,)), build
    description = replace(
        known,
        algorithm=agent.algorithm,
        image_sizes=(agent.layout.image_size,),
        options=agent.layout.options,
        assumed=tuple(agent.assumed),
        files=tuple((file, None) for file in agent.files),  # `_with_hash` adds their stamps
    )
    return description, build


def _with_hash(description: AgentSpec) -> AgentSpec:
    """Return the description with a hash of the agent's files, and of how they are read."""
    content = file_sha256(description.path) if description.path else ""
    if description.kind in ("floor", "code"):
        name = description.source.rpartition(":")[2] if description.path else description.source
        content = hashlib.sha256(f"{content}{name}".encode()).hexdigest()
    hashed = replace(description, sha256=content, files=())
    if description.weights:
        return hashed.with_weights(description.weights)
    hashed = hashed.reading(path for path, _ in description.files)
    choices = description.choices
    if choices.weights_key or choices.black_start:  # one file then holds several agents
        text = f"{hashed.sha256} {choices.weights_key} {choices.black_start}"
        hashed = replace(
            hashed, sha256=hashlib.sha256(text.encode()).hexdigest(), weights_sha256=content
        )
    return hashed


def _build(
    description: AgentSpec,
    builder: _Builder | None,
    observation_space: spaces.Space | None,
    action_space: spaces.Space | None,
    device: str,
) -> Any:
    if builder:
        agent: Any = builder(_image_size(observation_space), device)
        if description.flipped:
            agent.flips = True
        return agent
    with naming(description.label):
        if observation_space is None or action_space is None or action_space.shape is None:
            raise InputError(
                "it needs spaces: load_agent(source, env.observation_space, env.action_space)."
            )
        if description.kind == "floor":
            return FLOORS[description.source](observation_space, action_space.shape[0])
        return factories.call_factory(
            description.source,
            (observation_space, action_space),
            _factory_keywords(description, device),
        )


def _image_size(space: spaces.Space | None) -> int | None:
    if isinstance(space, spaces.Dict):
        space = space.get("pixels")
    return space.shape[-1] if space is not None and space.shape else None
