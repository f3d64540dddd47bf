"""Which of the asked tasks an agent is for, by what is stated of it and by its shapes."""

from collections.abc import Sequence

from gymnasium import spaces

from vigen.baselines.agents import AgentSpec, observation_space_of
from vigen.benchmark.agents.discovery import AgentSource
from vigen.benchmark.messages import without_home
from vigen.errors import InputError
from vigen.tasks import registry
from vigen.tasks.spec import TaskSpec


class OtherTask(InputError):
    """The agent is sound, but not for the tasks asked."""


def own_task_of(
    candidate: AgentSource, name: str, origin: str, agent: AgentSpec, asked: Sequence[TaskSpec]
) -> TaskSpec:
    label, suite = without_home(candidate.weights or candidate.source), asked[0].suite
    typed = bool(candidate.manifest and candidate.manifest.task)
    try:
        task = registry.find_task(name, suite)
    except InputError as error:
        elsewhere = _suite_with_task(name, suite)
        advice = f"It belongs to --suite {elsewhere}." if elsewhere else error
        overrule = "" if typed or agent.task else " A manifest can overrule the config."
        # A manifest is typed, so an unknown name there is a slip unless it names another suite.
        raise (InputError if typed and not elsewhere else OtherTask)(
            f"{label} is for '{name}' ({origin}), which is no task of {suite}. {advice}{overrule}"
        ) from None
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
    if agent.action_size is None:
        return list(tasks)
    size = agent.image_sizes[0]
    found = _shapes(observation_space_of(size, agent.joint_size), agent.action_size)

    def expected(task: TaskSpec) -> str:
        return _shapes(task.observation_space(size), task.action_size)

    def fits(task: TaskSpec) -> bool:
        """An agent with options picks what it needs from any task's observation."""
        return task.action_size == agent.action_size if agent.options else expected(task) == found

    if fitting := list(filter(fits, tasks)):
        return fitting
    others = [task.id for task in registry.all_tasks() if fits(task)]
    wanted = "; ".join(f"{task.id} expects {expected(task)}" for task in tasks)
    fix = f"Tasks that fit: {', '.join(others)}." if others else "No task has those shapes."
    raise (InputError if is_stated else OtherTask)(f"{label} has {found}, but {wanted}. {fix}")


def _shapes(observations: spaces.Space, action_size: int) -> str:
    parts = (
        observations.spaces if isinstance(observations, spaces.Dict) else {"pixels": observations}
    )
    seen = " and ".join(
        f"{'x'.join(map(str, parts[name].shape or ()))} {name}" for name in sorted(parts)[::-1]
    )
    return f"{action_size} actions from {seen}"
