"""From what a user names to an agent. Torch loads only for the sources that need it."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from gymnasium import spaces

from vigen import names
from vigen.baselines.agent_host.user_code import explain_failure
from vigen.baselines.agents import (
    BOTTOM_UP,
    FLOORS,
    UPRIGHT,
    Agent,
    AgentSpec,
    BuiltAgent,
)
from vigen.baselines.hosted_agent import HostedAgent
from vigen.baselines.loading import factories
from vigen.baselines.loading.file_kinds import RUN_CODE, FileKind, check_intact, file_kind
from vigen.errors import InputError
from vigen.files import file_sha256, file_stamp, short_id
from vigen.garbage import without_garbage_collection

REFERENCE_PREFIX = "reference:"
REFERENCE_FOLDER = Path(__file__).parents[1] / "reference"
_STATED = {"algorithm", "task", "train_seed", "action_repeat"}  # by a checkpoint of ours
_OF_THE_TASK = ("action_size", "joint_size", "bottom_up")  # among a network's arguments
# Called with the image size, if one is asked for, and the device's name.
_Builder = Callable[[int | None, str], BuiltAgent]


def load_agent(
    source: str | Path,
    observation_space: spaces.Space | None = None,
    action_space: spaces.Space | None = None,
    *,
    device: str = "cpu",
    orientation: str | None = None,
    weights: str | Path | None = None,
) -> Any:
    """Load a checkpoint, `reference:NAME`, `file.py:factory`, `module:factory`, `random` or `zero`.

    The agent has `act(observation)`, and runs on `device`. A `source` with no shapes of its own, as
    the last four, needs `observation_space` and `action_space`. `orientation` is that of the frames
    that a checkpoint was trained on, `upright` or `bottom-up`; by default, other tools' Adroit
    agents have the latter. A factory is given `weights`. The agent's code runs in this process.
    """
    description, builder = _read(source)
    description = description.oriented(orientation)
    if weights is not None:
        if description.kind != "code":
            raise InputError(f"Only a factory takes weights, and {source} is none. Leave them out.")
        description = replace(description, weights=Path(weights).expanduser())
    agent = _build(description, builder, observation_space, action_space, device)
    if isinstance(agent, BuiltAgent) and description.kind != "code":
        agent.description = _with_hash(description)
    return agent


def agent_of_file(
    observation_space: spaces.Space, action_space: spaces.Space, weights: str, device: str
) -> Any:
    """The factory of the files that run code, so that they are hosted like any other."""
    builder = _read(Path(weights), verified=True)[1]
    assert builder
    return builder(_image_size(observation_space), device)


def runs_code(source: str | Path) -> bool:
    """Whether loading the agent runs code that is not vigen's. This runs none."""
    if isinstance(source, str) and is_named_agent(source):
        return is_factory(source)
    with naming(source):
        return Path(source).suffix != ".py" and file_kind(Path(source).expanduser()) in RUN_CODE


def describe_agent(source: str | Path) -> AgentSpec:
    """A factory is not imported for this, but a file that runs code is loaded."""
    return _with_hash(_read(source)[0])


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
    """Load the very agent that was described. One that runs code is a `HostedAgent`."""
    try:
        if not description.runs_code:
            _, builder = _read(description.source, verified=True)
            return _build(description, builder, observation_space, action_space, device)
        weights = description.weights if description.kind == "code" else description.path
        offered = _offered(weights, device, task, description.train_seed)
        with naming(description.label):
            given = description, observation_space, action_space, offered
            return HostedAgent(*given, adapts=adapts, ignored_folders=ignored_folders)
    finally:
        description.check_unchanged()


def _offered(
    weights: Path | None, device: str, task: str | None = None, train_seed: int | None = None
) -> dict[str, Any]:
    offered = {"weights": str(weights), "device": device, "task": task, "train_seed": train_seed}
    return offered if weights else {"device": device}


def is_factory(source: str) -> bool:
    is_reference = source.casefold().startswith(REFERENCE_PREFIX)
    return factories.names_a_factory(source) and not (is_reference or Path(source).exists())


def is_named_agent(source: str) -> bool:
    """Whether `source` is anything but a path."""
    return names.fold(source) in FLOORS or (
        not Path(source).exists()
        and (source.casefold().startswith(REFERENCE_PREFIX) or factories.names_a_factory(source))
    )


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Say whose fault a refusal is."""
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot use agent {source}: {error}") from error.__cause__


def _read(source: str | Path, *, verified: bool = False) -> tuple[AgentSpec, _Builder | None]:
    if not (isinstance(source, str) and is_named_agent(source)):
        with naming(source):
            return _read_file(Path(source).expanduser(), verified)
    if names.fold(source) in FLOORS:
        return AgentSpec(names.fold(source), "floor", "", algorithm=names.fold(source)), None
    if source.casefold().startswith(REFERENCE_PREFIX):
        shipped = sorted(path.stem for path in REFERENCE_FOLDER.glob("*.pt"))
        name = names.resolve(source[len(REFERENCE_PREFIX) :], shipped, "reference agent")
        description, builder = _read(REFERENCE_FOLDER / f"{name}.pt")
        if (description.algorithm or "").startswith("distilled"):  # tables label this kind so
            description = replace(description, kind="reference")
        return replace(description, source=REFERENCE_PREFIX + name), builder
    whole, path = factories.absolute(source)
    if path and not path.is_file():
        raise InputError(f"Cannot use agent {source}: there is no file {path}. Check the path.")
    return AgentSpec(
        whole, "code", "", path, file_stamp(path) if path else None, runs_code=True
    ), None


def _read_file(path: Path, verified: bool) -> tuple[AgentSpec, _Builder]:
    if path.suffix == ".py":
        raise InputError(f"name the function that builds the agent, as in {path}:factory.")
    path = path.absolute()
    known = AgentSpec(str(path), "checkpoint", "", path, file_stamp(path))
    kind = file_kind(path)
    if not verified:
        check_intact(path)
    return (_read_tensors if kind in ("pickle", "safetensors") else _read_model)(path, kind, known)


def _read_tensors(path: Path, kind: FileKind, known: AgentSpec) -> tuple[AgentSpec, _Builder]:
    with without_garbage_collection():
        from vigen.baselines import checkpoint, devices, network_agent, networks
        from vigen.baselines.loading import layouts, pickles
        from vigen.baselines.loading.network_checks import check_acts

    content = pickles.read_pickle(path) if kind == "pickle" else _read_safetensors(path)
    try:
        if isinstance(content, dict) and checkpoint.is_checkpoint(content):
            policy, metadata = checkpoint.restore_checkpoint(content)
            known = replace(known, **metadata.model_dump(include=_STATED), **metadata.training)
        else:
            foreign = layouts.recognise(content)
            policy = foreign.policy
            known = replace(known, algorithm=foreign.algorithm, pickled_class=foreign.pickled_class)
    except InputError:
        raise
    except (RuntimeError, LookupError, TypeError) as error:  # a tensor can stand for any value
        raise InputError(
            f"it holds a value that its layout does not have ({explain_failure(error)}). "
            + layouts.USE_A_FACTORY
        ) from None
    sizes = [policy.image_size]
    if isinstance(policy, networks.DmcGbPolicy) and known.algorithm is None:
        sizes.append(layouts.CROPPED_IMAGE_SIZE)  # the tensors are the same for both framings

    def build(image_size: int | None, device: str) -> BuiltAgent:
        size = image_size if image_size in sizes else policy.image_size
        agent = network_agent.NetworkAgent(policy, size, devices.find_device(device))
        with naming(path):
            check_acts(agent)
        return agent

    architecture = {k: v for k, v in policy.arguments.items() if k not in _OF_THE_TASK}
    description = replace(
        known,
        action_size=policy.action_size,
        image_sizes=tuple(sizes),
        joint_size=policy.joint_size,
        batched=True,
        network=short_id([policy.name, architecture]),
        orientation=BOTTOM_UP if policy.arguments.get("bottom_up") else UPRIGHT,
    )
    return description, build


def _read_safetensors(path: Path) -> object:
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    try:
        return load_file(path)
    except SafetensorError as error:
        raise InputError(f"it is truncated or damaged ({error}). Copy or save it again.") from None


def _read_model(path: Path, kind: FileKind, known: AgentSpec) -> tuple[AgentSpec, _Builder]:
    """A file that holds its own architecture: ONNX, SB3, TorchScript or `torch.export`."""

    def build(image_size: int | None, device: str) -> Any:
        if kind == "onnx":
            from vigen.baselines.loading.onnx_agent import OnnxAgent

            return OnnxAgent(path)
        from vigen.baselines.devices import find_device
        from vigen.baselines.loading.program_agent import ProgramAgent
        from vigen.baselines.loading.sb3_agent import Sb3Agent

        place = find_device(device)
        return Sb3Agent(path, place) if kind == "sb3" else ProgramAgent(path, kind, place)

    agent = build(None, "cpu")
    known = replace(known, action_size=agent.action_space.shape[0], runs_code=kind in RUN_CODE)
    if kind in ("torchscript", "export"):
        return replace(known, image_sizes=(agent.image_size,)), build
    known = replace(known, image_sizes=(agent.layout.image_size,), options=agent.layout.options)
    files = tuple((file, None) for file in agent.files)
    assumed = tuple(agent.assumed)
    return replace(known, algorithm=agent.algorithm, assumed=assumed, files=files), build


def _with_hash(description: AgentSpec) -> AgentSpec:
    content = file_sha256(description.path) if description.path else ""
    if description.kind in ("floor", "code"):
        name = description.source.rpartition(":")[2] if description.path else description.source
        content = hashlib.sha256(f"{content}{name}".encode()).hexdigest()
    return replace(description, sha256=content, files=()).reading(p for p, _ in description.files)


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
    with naming(description.source):
        if observation_space is None or action_space is None or action_space.shape is None:
            raise InputError(
                "it needs spaces: load_agent(source, env.observation_space, env.action_space)."
            )
        if description.kind == "floor":
            return FLOORS[description.source](observation_space, action_space.shape[0])
        return factories.call_factory(
            description.source,
            (observation_space, action_space),
            _offered(description.weights, device),
        )


def _image_size(space: spaces.Space | None) -> int | None:
    if isinstance(space, spaces.Dict):
        space = space.get("pixels")
    return space.shape[-1] if space is not None and space.shape else None
