"""Find the agents and tasks that a diagnosis is about, with as few flags as can be."""

from contextlib import suppress
from dataclasses import dataclass, replace

from vigen.baselines.agents import AgentSpec
from vigen.baselines.loading.load import is_factory
from vigen.benchmark.agents.discovery import expand
from vigen.benchmark.agents.entries import find_entries
from vigen.benchmark.agents.entry import Entry
from vigen.benchmark.agents.fingerprint import describe_in_subprocess
from vigen.benchmark.messages import held_notes, without_home
from vigen.benchmark.request import EvaluationRequest
from vigen.errors import InputError
from vigen.tasks import registry
from vigen.tasks.spec import TaskSpec


@dataclass(frozen=True)
class Subject:
    """The subject of a diagnosis is one agent on one task."""

    entry: Entry
    notes: list[str]  # messages on what was read or assumed, such as its action repeat


def find_subjects(request: EvaluationRequest) -> list[Subject]:
    """Return the request's agents with their tasks. If its suite is empty, work that out too."""
    found: list[Subject] = []
    refusals = []
    for suite in _possible_suites(request):
        with held_notes() as notes:
            try:
                entries = find_entries(replace(request, suite=suite))
            except InputError as refusal:
                refusals.append(refusal)
            else:
                found += [Subject(entry, notes) for entry in entries]
    if not found:
        raise refusals[0]
    entries = [subject.entry for subject in found]
    tasks = list(dict.fromkeys(entry.task.id for entry in entries))
    is_doubtful = any(entry.task_guessed for entry in entries) and len(tasks) > 1
    if is_doubtful or len({entry.task.suite for entry in entries}) > 1:
        agent = without_home(str(request.agents[0]))
        raise InputError(f"{agent} may be for {', '.join(tasks)}. Choose one with --task.")
    if any(entry.adapts or "rgb" not in entry.sensors.modalities for entry in entries):
        raise InputError(
            "A diagnosis is of a zero-shot agent that sees RGB. Use vigen-eval --factor."
        )
    return found


def _possible_suites(request: EvaluationRequest) -> list[str]:
    """Return the suites that the agents may be for, by their stated task or else their shapes."""
    if request.suite:
        return [registry.find_suite(request.suite)]
    value = str(request.agents[0])
    with held_notes():  # hide the notes, which `find_entries` will give again
        candidates = [each for given in request.agents for each in expand(str(given))]
    tasks = _tasks_named(request.tasks[0]) if request.tasks else registry.all_tasks()
    if len(candidates) == 1 and not request.weights:
        agent = describe_in_subprocess(candidates[0].source, request)
        manifest = candidates[0].manifest
        stated = agent.task or agent.options.get("task") or (manifest and manifest.task)
        if stated and not request.tasks:
            tasks = _tasks_named(stated)
        elif not (request.tasks or agent.action_size):
            raise InputError(
                f"{without_home(value)} names no task. Give one, as in --task dmc/walker-walk."
            )
        # If none fits, `find_entries` says which would.
        tasks = [task for task in tasks if _fits(agent, task)] or tasks[:1]
    elif not request.tasks and any(is_factory(str(each.source)) for each in candidates):
        raise InputError(f"{without_home(value)} names no task. Give --task, or --suite.")
    return list(dict.fromkeys(task.suite for task in tasks))


def _tasks_named(name: str) -> list[TaskSpec]:
    """Return every suite's task of this name. Two suites have a `door`, for example."""
    tasks = [registry.find_task(name)]
    for suite in registry.suites():
        with suppress(InputError):
            tasks.append(registry.find_task(name, suite))
    return tasks


def _fits(agent: AgentSpec, task: TaskSpec) -> bool:
    """Tell whether the agent's shapes, as far as they are known, are the task's."""
    if agent.action_size is None:
        return True
    # An agent with `options` chooses its own observations, so only its actions must fit.
    joints_fit = bool(agent.options) or agent.joint_size == task.joint_size
    return agent.action_size == task.action_size and joints_fit
