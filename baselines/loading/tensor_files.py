"""Read a file of tensors: our own checkpoint, or another tool's snapshot or state dict.

A snapshot is a whole pickled agent. `known` is the description of the agent so far, which each
reader completes.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file

from vigen.baselines import checkpoint
from vigen.baselines.agent_host.user_code import explain_failure
from vigen.baselines.agents import (
    BOTTOM_UP,
    UPRIGHT,
    USE_A_FACTORY,
    USE_ITS_CODE,
    AgentSpec,
    BuiltAgent,
)
from vigen.baselines.devices import find_device
from vigen.baselines.hosted_agent import LEARNER_FACTORY, SNAPSHOT_FACTORY
from vigen.baselines.loading import layouts, weight_sets
from vigen.baselines.loading.file_kinds import FileKind
from vigen.baselines.loading.fork_source import edited_function
from vigen.baselines.loading.known_classes import ALGORITHMS, DMC_GB_CROPPING
from vigen.baselines.loading.network_checks import check_acts
from vigen.baselines.loading.pickles import StandIn, read_pickle
from vigen.baselines.network_agent import NetworkAgent
from vigen.baselines.networks import DmcGbPolicy, Policy
from vigen.baselines.probes import PROBE, Probe
from vigen.errors import InputError
from vigen.files import short_id

# A builder takes an image size, if one is asked for, and a device's name.
Builder = Callable[[int | None, str], BuiltAgent]

# The fields of an `AgentSpec` that a checkpoint of ours states.
_STATED_FIELDS = {"algorithm", "task", "train_seed", "action_repeat"}
# A network's arguments that depend on the task, and so are no part of its architecture.
_TASK_ARGUMENTS = ("action_size", "joint_size", "bottom_up")


def read_tensors(path: Path, kind: FileKind, known: AgentSpec) -> tuple[AgentSpec, Builder | None]:
    """Return the agent's description, and a function that builds the agent.

    An agent that needs the user's code is described as a factory, and has None for that function.
    """
    content = read_pickle(path) if kind == "pickle" else _read_safetensors(path)
    try:
        if isinstance(content, dict) and checkpoint.is_checkpoint(content):
            return _read_our_own(content, known)
        return _read_foreign(content, path, known)
    except InputError:
        raise
    except (RuntimeError, LookupError, TypeError) as error:  # a tensor can stand for any value
        raise InputError(
            f"it holds a value that its layout does not have ({explain_failure(error)}). "
            + USE_A_FACTORY
        ) from None


def _read_safetensors(path: Path) -> object:
    try:
        return load_file(path)
    except SafetensorError as error:
        raise InputError(f"it is truncated or damaged ({error}). Copy or save it again.") from None


def _read_our_own(content: dict[str, Any], known: AgentSpec) -> tuple[AgentSpec, Builder | None]:
    metadata = checkpoint.read_metadata(content)
    known = replace(known, **metadata.model_dump(include=_STATED_FIELDS), **metadata.training)
    # The checkpoint may hold a user's whole algorithm in place of one of our networks.
    if metadata.network == checkpoint.LEARNER_NETWORK:
        arguments = metadata.network_arguments
        if not known.choices.code:
            file = str(arguments["algorithm"]).partition(":")[0]
            example = file if file.endswith(".py") else "."
            raise InputError(
                f"its policy is {arguments['algorithm']!a}, and no network of ours acts as that "
                f"does. Give the method's code, as in --code {example}"
            )
        stated = metadata.model_dump(include={"task", "train_seed", "action_repeat"})
        options = stated | {"name": metadata.algorithm, "image_size": arguments["image_size"]}
        return _as_factory(known, LEARNER_FACTORY, options), None
    policy, _ = checkpoint.restore_checkpoint(content)
    description, build = _describe_policy(policy, known)
    if PROBE in content:  # a few observations, with the actions that it took when it was saved
        problem = Probe.stored_in(content).problem_with_policy(policy)
        if problem:
            description = description.failing("it acts differently from when it was saved", problem)
    return description, build


def _read_foreign(
    content: object, path: Path, known: AgentSpec
) -> tuple[AgentSpec, Builder | None]:
    if known.choices.code:
        pickled = content.get("agent") if isinstance(content, dict) else content
        if isinstance(pickled, StandIn):
            return _as_fork_snapshot(pickled, known), None
    agent, beside = weight_sets.choose_agent(content, known.choices.weights_key)
    foreign = layouts.recognise(agent)
    known = replace(known, algorithm=foreign.algorithm, pickled_class=foreign.pickled_class)
    description, build = _describe_policy(foreign.policy, known)
    if unexplained := [*weight_sets.unexplained_parts(beside), *foreign.unexplained]:
        description = description.failing(
            "tensors beside its weights are not played",
            f"beside its encoder and actor it holds {', '.join(map(ascii, unexplained))}, which "
            f"may change its actions, and which vigen would leave out. {USE_ITS_CODE}",
        )
    if edited := edited_function(path, foreign.acting_classes):
        description = description.failing(
            "its fork's code is not played",
            f"{edited.name} in {edited.file} is not the original's, so vigen's own network may act "
            f"differently. To play it with that code, give --code {edited.project}.",
        )
    return description, build


def _as_fork_snapshot(pickled: StandIn, known: AgentSpec) -> AgentSpec:
    """Describe a snapshot that is played with the classes of the user's fork.

    The fork's name joins the algorithm's, so that it is not taken for the original.
    """
    assert known.choices.code
    algorithm = ALGORITHMS.get(pickled.pickled_name, type(pickled).__name__)
    options: dict[str, Any] = {"name": f"{algorithm} [{known.choices.code.stem}]"}
    if algorithm in DMC_GB_CROPPING:
        options["image_size"] = layouts.CROPPED_IMAGE_SIZE
    known = replace(known, algorithm=algorithm, pickled_class=pickled.pickled_name)
    return _as_factory(known, SNAPSHOT_FACTORY, options)


def _as_factory(known: AgentSpec, factory: str, options: dict[str, Any]) -> AgentSpec:
    """Describe the file as the weights of a factory of ours, which is given the user's code."""
    return replace(
        known,
        source=factory,
        kind="code",
        path=None,
        stamp=None,
        weights=known.path,
        runs_code=True,
        options=options,
    )


def _describe_policy(policy: Policy, known: AgentSpec) -> tuple[AgentSpec, Builder]:
    sizes = [policy.image_size]
    if isinstance(policy, DmcGbPolicy) and known.algorithm is None:
        sizes.append(layouts.CROPPED_IMAGE_SIZE)  # the tensors are the same for both framings

    def build(image_size: int | None, device: str) -> BuiltAgent:
        size = image_size if image_size in sizes else policy.image_size
        agent = NetworkAgent(policy, size, find_device(device))
        try:
            check_acts(agent)
        except InputError as error:
            raise InputError(f"Cannot use agent {known.source}: {error}") from None
        return agent

    architecture = {k: v for k, v in policy.arguments.items() if k not in _TASK_ARGUMENTS}
    packages = {type(layer).__module__.partition(".")[0] for layer in policy.modules()}
    description = replace(
        known,
        action_size=policy.action_size,
        image_sizes=tuple(sizes),
        joint_size=policy.joint_size,
        batched=True,
        network=short_id([policy.name, architecture]),
        orientation=BOTTOM_UP if policy.arguments.get("bottom_up") else UPRIGHT,
        has_outside_layers=not packages <= {"torch", "vigen"},
        choices=replace(known.choices, code=None),
    )
    return description, build
