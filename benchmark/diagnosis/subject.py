"""Find the one agent and task that a diagnosis is about, with as few flags as can be."""

import io
from collections.abc import Sequence
from contextlib import redirect_stderr, suppress
from dataclasses import dataclass, replace

from vigen.baselines.agent_process import find_python
from vigen.baselines.agents import Description
from vigen.benchmark.agent_values import expand
from vigen.benchmark.entries import find_entries
from vigen.benchmark.entry import Entry
from vigen.benchmark.fingerprint import describe_apart
from vigen.benchmark.messages import without_home
from vigen.benchmark.request import EvaluationRequest
from vigen.errors import InputError
from vigen.tasks import registry
from vigen.tasks.spec import TaskSpec

_MOST_NAMED = 6


@dataclass(frozen=True)
class Subject:
    entry: Entry
    notes: list[str]  # what was read or assumed about it


def find_subject(request: EvaluationRequest) -> Subject:
    """`request.suite` may be empty."""
    found: list[Subject] = []
    refusals = []
    for suite in _possible_suites(request):
        with redirect_stderr(io.StringIO()) as notes:
            try:
                entries = find_entries(replace(request, suite=suite))
            except InputError as refusal:
                refusals.append(refusal)
            else:
                found += [Subject(entry, notes.getvalue().splitlines()) for entry in entries]
    if not found:
        raise refusals[0]
    if len(found) > 1:
        raise InputError(_too_many(without_home(str(request.agents[0])), found))
    if found[0].entry.adapts or "rgb" not in found[0].entry.sensors.modalities:
        raise InputError(
            "A diagnosis is of a zero-shot agent that sees RGB. Use vigen-eval --factor."
        )
    return found[0]


def _possible_suites(request: EvaluationRequest) -> list[str]:
    if request.suite:
        return [registry.find_suite(request.suite)]
    value = str(request.agents[0])
    with redirect_stderr(io.StringIO()):  # `find_entries` says it all again
        candidates = expand(value)
    tasks = _tasks_named(request.tasks[0]) if request.tasks else registry.all_tasks()
    if len(candidates) > 1 and not request.tasks:
        raise InputError(
            f"{without_home(value)} holds {len(candidates)} agents, and a diagnosis is of one. "
            "Name one file, or choose among them with --task."
        )
    if len(candidates) == 1:
        python = find_python(request.python) if request.python else None
        agent, manifest = (
            describe_apart(candidates[0].source, request.timeout, python),
            candidates[0].manifest,
        )
        stated = agent.task or agent.options.get("task") or (manifest and manifest.task)
        if stated and not request.tasks:
            tasks = _tasks_named(stated)
        elif not (request.tasks or agent.action_size):
            raise InputError(
                f"{without_home(value)} names no task. Give one, as in --task dmc/walker-walk."
            )
        # If none fits, `find_entries` says which would.
        tasks = [task for task in tasks if _fits(agent, task)] or tasks[:1]
    return list(dict.fromkeys(task.suite for task in tasks))


def _tasks_named(name: str) -> list[TaskSpec]:
    """Two suites have a `door`."""
    tasks = [registry.find_task(name)]
    for suite in registry.suites():
        with suppress(InputError):
            tasks.append(registry.find_task(name, suite))
    return tasks


def _fits(agent: Description, task: TaskSpec) -> bool:
    shapes = agent.action_size, task.joint_size if agent.options else agent.joint_size
    return agent.action_size is None or shapes == (task.action_size, task.joint_size)


def _too_many(value: str, found: Sequence[Subject]) -> str:
    tasks = list(dict.fromkeys(subject.entry.task.id for subject in found))
    if len(tasks) > 1:
        return f"{value} may be for {', '.join(tasks)}. Choose one with --task."
    files = ", ".join(without_home(subject.entry.agent.source) for subject in found[:_MOST_NAMED])
    return (
        f"{value} holds {len(found)} agents of {tasks[0]}, and a diagnosis is of one. "
        f"Name one, such as {files}."
    )
