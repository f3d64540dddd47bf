"""Decide which of the asked tasks an agent is for, by its metadata and by its shapes."""

from collections.abc import Sequence

from gymnasium import spaces

from vigen.baselines.agents import AgentSpec, observation_space_of
from vigen.benchmark.agents.discovery import AgentSource
from vigen.benchmark.messages import without_home
from vigen.errors import InputError
from vigen.tasks import registry
from vigen.tasks.spec import TaskSpec


class OtherTask(InputError):
    """The agent is sound, but not for the tasks asked, so a caller may skip it and go on."""


def find_stated_task(
    candidate: AgentSource, name: str, origin: str, agent: AgentSpec, asked: Sequence[TaskSpec]
) -> TaskSpec:
    """Return the task called `name`, which is stated to be the agent's and must be among `asked`.

    `origin` says, for messages, where that was stated: in the checkpoint, in its training config,
    or in a manifest, which is a table in which the user lists checkpoints.
    """
    label = without_home(candidate.weights or candidate.source)
    suite = asked[0].suite
    from_manifest = bool(candidate.manifest and candidate.manifest.task)
    try:
        task = registry.find_task(name, suite)
    except InputError as error:
        elsewhere = _suite_with_task(name, suite)
        advice = f"It belongs to --suite {elsewhere}." if elsewhere else error
        message = f"{label} is for '{name}' ({origin}), which is no task of {suite}. {advice}"
        if not (from_manifest or agent.task):
            message += " A manifest can overrule the config."
        # A person wrote the manifest, so a name that no suite has is a typo and stops the run.
        if from_manifest and not elsewhere:
            raise InputError(message) from None
        raise OtherTask(message) from None
    if agent.task and agent.task not in (name, task.id, task.name):
        raise InputError(f"{label} was trained on {agent.task}, but {origin} says {name}.")
    if task not in asked:
        raise OtherTask(f"{label} is for {task.id} ({origin}). Add {task.name} to --task.")
    return task


def _suite_with_task(name: str, other_than: str) -> str | None:
    try:
        suite = registry.find_task(name).suite
    except InputError:
        return None
    return None if suite == other_than else suite


def fitting_tasks(
    label: str, agent: AgentSpec, tasks: Sequence[TaskSpec], *, is_stated: bool
) -> list[TaskSpec]:
    """Return the tasks whose observations and actions have the agent's shapes.

    `is_stated` says that the agent is known to be for one of `tasks`. Then it is an InputError if
    none fits. Otherwise the agent is taken to be for another task, and OtherTask is raised.
    """
    if agent.action_size is None:  # it states no shapes, so it may fit any task
        return list(tasks)
    size = agent.image_sizes[0]  # the likeliest of the sizes that it may have been trained on
    found = _describe_shapes(observation_space_of(size, agent.joint_size), agent.action_size)

    def expected(task: TaskSpec) -> str:
        return _describe_shapes(task.observation_space(size), task.action_size)

    def fits(task: TaskSpec) -> bool:
        # An agent with `vigen_options` chooses its own observations, so only actions must fit.
        if agent.options:
            return task.action_size == agent.action_size
        return expected(task) == found

    if fitting := list(filter(fits, tasks)):
        return fitting
    others = [task.id for task in registry.all_tasks() if fits(task)]
    wanted = "; ".join(f"{task.id} expects {expected(task)}" for task in tasks)
    fix = f"Tasks that fit: {', '.join(others)}." if others else "No task has those shapes."
    message = f"{label} has {found}, but {wanted}. {fix}"
    if is_stated:
        raise InputError(message)
    raise OtherTask(message)


def _describe_shapes(observations: spaces.Space, action_size: int) -> str:
    """Return words such as "7 actions from 9x84x84 pixels"."""
    parts = (
        observations.spaces if isinstance(observations, spaces.Dict) else {"pixels": observations}
    )
    seen = " and ".join(
        f"{'x'.join(map(str, parts[name].shape or ()))} {name}"
        for name in sorted(parts, reverse=True)  # pixels before joints
    )
    return f"{action_size} actions from {seen}"
