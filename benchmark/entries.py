"""Decide, for each agent, its name, its training seed and the tasks that it is scored on."""

import hashlib
import os
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gymnasium import spaces

from vigen import names
from vigen.baselines.agents import BOTTOM_UP, Agent, BuiltAgent, Description, observation_space_of
from vigen.baselines.loading import REFERENCE_PREFIX, describe_agent
from vigen.benchmark import claims as stated
from vigen.benchmark.agent_values import Candidate, expand
from vigen.benchmark.claims import Claims
from vigen.benchmark.messages import note, without_home
from vigen.benchmark.naming import told_apart, without_repeats
from vigen.benchmark.probe import probe
from vigen.benchmark.request import EvaluationRequest
from vigen.difficulty_presets.loader import load_level
from vigen.difficulty_presets.schema import Level
from vigen.errors import InputError
from vigen.tasks import registry
from vigen.tasks.spec import TaskSpec

_ORIGINAL_DRQV2 = "drqv2.DrQV2Agent"  # RL-ViGen's copy is in the package `algos`


@dataclass(frozen=True, eq=False)
class Entry:
    """One agent on one task."""

    name: str  # the method's, shared by its training seeds
    train_seed: int | None
    agent: Description
    task: TaskSpec
    task_guessed: bool
    action_repeat: int
    image_size: int
    value: str = ""  # of --agent
    live: Agent | None = None  # an object of the caller's, which cannot go to a worker
    repeat_stated: bool = True  # or else it is the protocol's, which a level may set
    named_by_path: bool = False

    def action_repeat_at(self, level: Level) -> int:
        return self.action_repeat if self.repeat_stated else self.task.action_repeat_at(level)

    @property
    def checkpoint(self) -> str:
        return self.agent.sha256[:12]


class _OtherTask(InputError):
    """The agent is sound, but not for the tasks asked."""


def find_entries(request: EvaluationRequest, levels: Sequence[Level] = ()) -> list[Entry]:
    return find_entries_of_suites([replace(request, levels=levels or request.levels)])[0]


def find_entries_of_suites(requests: Sequence[EvaluationRequest]) -> list[list[Entry]]:
    """For requests that have the same agents, each of which is read once."""
    for request in requests:
        _asked_tasks(request)  # a slip there is no agent's fault
    entries: list[Entry] = []
    for value in requests[0].agents:
        if isinstance(value, str | os.PathLike):
            entries += _entries_of_value(value, requests)
        else:
            entries += _entries_of_object(value, requests)
    entries = told_apart(without_repeats(entries))
    return [[e for e in entries if e.task.suite == request.suite] for request in requests]


def _asked_tasks(request: EvaluationRequest) -> list[TaskSpec]:
    named = [registry.find_task(name, request.suite) for name in request.tasks or ()]
    return list(dict.fromkeys(named)) or registry.tasks_of(request.suite)


def _entries_in_suites(
    candidate: Candidate, agent: Description, requests: Sequence[EvaluationRequest]
) -> list[Entry]:
    """Those of every suite that takes the agent: `door` names a task in two."""
    entries: list[Entry] = []
    refusals: dict[str, InputError] = {}
    for request in requests:
        try:
            entries += _entries(candidate, agent, _asked_tasks(request), request)
        except InputError as refusal:
            refusals[request.suite] = refusal
    faults = {suite: r for suite, r in refusals.items() if not isinstance(r, _OtherTask)}
    if not entries:
        own = refusals.get((agent.task or "").partition("/")[0])
        raise own or next(iter((faults or refusals).values()))
    for suite, fault in faults.items() if agent.kind == "code" else ():
        note(f"Left out of {suite}: {fault}")
    return entries


def _entries_of_value(value: str | Path, requests: Sequence[EvaluationRequest]) -> list[Entry]:
    entries: list[Entry] = []
    passed_over = []
    for candidate in expand(value):
        try:
            agent = describe_agent(candidate.source)
            entries += _entries_in_suites(candidate, agent, requests)
        except _OtherTask as reason:
            passed_over.append(reason)
        except InputError as error:
            if candidate.manifest and candidate.manifest.origin not in str(error):
                raise InputError(f"{candidate.manifest.origin}: {error}") from None
            raise
    if not entries:
        raise InputError(str(passed_over[0]))
    for skipped in passed_over:
        note(f"Left out: {skipped}")
    return entries


def _entries_of_object(agent: Any, requests: Sequence[EvaluationRequest]) -> list[Entry]:
    if not callable(getattr(agent, "act", None)):
        raise InputError(
            f"A {type(agent).__name__} is no agent. Give a path, or an object with act()."
        )
    loaded = getattr(agent, "description", None) if isinstance(agent, BuiltAgent) else None
    if loaded and loaded.is_current() and "act" not in vars(agent):
        return _entries_in_suites(Candidate(loaded.source, loaded.source), loaded, requests)
    name = type(agent).__name__
    description = (
        replace(loaded, path=None)
        if loaded and "act" not in vars(agent)
        # Nothing identifies an object's weights, so its episodes are never reused.
        else Description(name, "code", hashlib.sha256(uuid.uuid4().bytes).hexdigest(), None)
    )
    description = replace(description, batched=hasattr(agent, "act_batch"))
    entries = _entries_in_suites(Candidate(name, name), description, requests)
    if any(entry.agent.flipped != description.flipped for entry in entries):
        raise InputError("This agent is loaded already. Give its orientation to load_agent.")
    return [replace(entry, live=agent) for entry in entries]


class _Facts:
    """The first claim about a field wins. `report` tells the user which were taken."""

    def __init__(self, claims: list[Claims]) -> None:
        self._claims = claims
        self.origins: dict[str, str] = {}
        self._taken: dict[str, list[str]] = {}

    def take(self, field: str) -> Any:
        made = [
            (c.origin, getattr(c, field)) for c in self._claims if getattr(c, field) is not None
        ]
        if not made:
            return None
        self.origins[field], value = made[0]
        others = [f"{origin} says {other}" for origin, other in made[1:] if other != value]
        contrary = f" (although {others[0]})" if others and field == "action_repeat" else ""
        self.add(f"from {self.origins[field]}", f"{field.replace('_', ' ')} {value}{contrary}")
        return value

    def peek(self, field: str) -> Any:
        """The first claim, which is not reported."""
        return next((getattr(c, field) for c in self._claims if getattr(c, field)), None)

    def add(self, origin: str, fact: str) -> None:
        self._taken.setdefault(origin, []).append(fact)

    def report(self) -> str:
        return "; ".join(f"{', '.join(facts)} {origin}" for origin, facts in self._taken.items())


def _entries(
    candidate: Candidate, agent: Description, tasks: Sequence[TaskSpec], request: EvaluationRequest
) -> list[Entry]:
    label = without_home(candidate.source)
    facts = _Facts(list(_claims(candidate, agent, request)))
    own_task, train_seed = facts.take("task"), facts.take("train_seed")
    action_repeat = facts.take("action_repeat")
    image_size = _image_size(label, agent, facts)
    is_foreign = agent.kind == "checkpoint" and not agent.task
    agent = agent.oriented(facts.take("orientation"))
    if is_foreign and agent.given_orientation == BOTTOM_UP and "orientation" not in facts.origins:
        facts.add("assumed", "bottom-up frames as in RL-ViGen (else give --orientation upright)")
    if own_task:
        tasks = [_own_task(candidate, own_task, facts.origins["task"], agent, tasks)]
    elif not (request.tasks or agent.action_size):
        tasks = registry.default_tasks(request.suite)
    tasks = _fitting(label, agent, tasks, claimed=bool(own_task))
    is_trained = agent.kind in ("checkpoint", "reference")
    guessed = is_trained and not own_task and not (request.tasks and len(tasks) == 1)
    if is_trained and not own_task:
        how = "guessed from its shapes (name one with --task)" if guessed else "from --task"
        facts.add(how, f"task {' or '.join(task.name for task in tasks)}")
    if is_trained and not action_repeat:
        repeats = dict.fromkeys(
            str(task.action_repeat_at(load_level(task.suite, level)))
            for level in request.levels
            for task in tasks
        )
        facts.add("assumed", f"action repeat {' or '.join(repeats)}")
    if is_foreign:
        _assume_options(label, agent, tasks, request, facts)
    name = _name(candidate, agent)
    if is_trained or candidate.manifest:
        runs_code = " Its code is run." if agent.runs_code else ""
        note(f"{label}: {name}, {agent.sha256[:12]}; {facts.report()}.{runs_code}")
    entries = [
        Entry(
            name,
            train_seed,
            agent,
            task,
            guessed,
            _checked_repeat(label, action_repeat, task),
            image_size or task.image_size,
            candidate.value,
            repeat_stated=bool(action_repeat),
            named_by_path=is_foreign and not (agent.algorithm or facts.peek("name")),
        )
        for task in tasks
    ]
    if agent.kind == "code" and agent.runs_code:
        return [replace(e, agent=probe(agent, e.task, e.image_size)) for e in entries]
    return entries


def _assume_options(
    label: str,
    agent: Description,
    tasks: Sequence[TaskSpec],
    request: EvaluationRequest,
    facts: _Facts,
) -> None:
    """Another tool's file does not say which camera or action scaling it was trained with."""
    given = set(map(names.fold, request.options))
    usual = {
        name: choices[0] for task in tasks for name, choices in task.options if name not in given
    }
    for name, choice in usual.items():
        facts.add("assumed", f"--option {name}={choice}")
    is_original = _ORIGINAL_DRQV2 in (facts.peek("agent_class"), agent.pickled_class)
    if is_original and "camera" in usual and any("quadruped" in task.name for task in tasks):
        note(
            f"Warning: {label} is from the original DrQ-v2, which trains the quadruped on "
            f"camera y. It is scored on the protocol's, {usual['camera']}. For its own, add "
            "--option camera=y."
        )


def _claims(
    candidate: Candidate, agent: Description, request: EvaluationRequest
) -> Iterator[Claims]:
    yield Claims("--action-repeat", action_repeat=request.action_repeat)
    yield Claims("--orientation", orientation=request.orientation)
    if candidate.manifest:
        yield candidate.manifest
    yield Claims("the checkpoint", None, agent.task, agent.train_seed, agent.action_repeat)
    if agent.kind == "checkpoint" and agent.path and not agent.task:
        yield stated.claims_of_config(agent.path)
        yield stated.claims_of_path(agent.path)


def _name(candidate: Candidate, agent: Description) -> str:
    if candidate.manifest and candidate.manifest.name:
        return candidate.manifest.name
    if agent.source.startswith(REFERENCE_PREFIX):
        return agent.source
    if agent.kind == "code":
        return Path(agent.source).name
    return agent.algorithm or stated.name_without_seed(Path(agent.source))


def _image_size(label: str, agent: Description, facts: _Facts) -> int | None:
    if len(agent.image_sizes) == 1:
        return agent.image_sizes[0]
    size = facts.take("image_size")
    if agent.image_sizes and size is None:
        size, other = agent.image_sizes
        facts.add("assumed", f"image size {size} (for {other}, set image_size in a manifest)")
    if agent.image_sizes and size not in agent.image_sizes:
        raise InputError(
            f"{label} takes images of {' or '.join(map(str, agent.image_sizes))} pixels, but "
            f"{facts.origins['image_size']} says {size}. Correct that."
        )
    return size


def _own_task(
    candidate: Candidate, name: str, origin: str, agent: Description, asked: Sequence[TaskSpec]
) -> TaskSpec:
    label, suite = without_home(candidate.source), asked[0].suite
    typed = bool(candidate.manifest and candidate.manifest.task)
    try:
        task = registry.find_task(name, suite)
    except InputError as error:
        elsewhere = _suite_with_task(name, suite)
        advice = f"It belongs to --suite {elsewhere}." if elsewhere else error
        overrule = "" if typed or agent.task else " A manifest can overrule the config."
        # A manifest is typed, so an unknown name there is a slip unless it names another suite.
        raise (InputError if typed and not elsewhere else _OtherTask)(
            f"{label} is for '{name}' ({origin}), which is no task of {suite}. {advice}{overrule}"
        ) from None
    if agent.task and agent.task not in (name, task.id, task.name):
        raise InputError(f"{label} was trained on {agent.task}, but {origin} says {name}.")
    if task not in asked:
        raise _OtherTask(f"{label} is for {task.id} ({origin}). Add {task.name} to --task.")
    return task


def _suite_with_task(name: str, other_than: str) -> str | None:
    try:
        suite = registry.find_task(name).suite
    except InputError:
        return None
    return None if suite == other_than else suite


def _fitting(
    label: str, agent: Description, tasks: Sequence[TaskSpec], *, claimed: bool
) -> list[TaskSpec]:
    if agent.action_size is None:
        return list(tasks)
    size = agent.image_sizes[0]
    found = _shapes(observation_space_of(size, agent.joint_size), agent.action_size)

    def expected(task: TaskSpec) -> str:
        return _shapes(task.observation_space(size), task.action_size)

    if fitting := [task for task in tasks if expected(task) == found]:
        return fitting
    others = [task.id for task in registry.all_tasks() if expected(task) == found]
    wanted = "; ".join(f"{task.id} expects {expected(task)}" for task in tasks)
    fix = f"Tasks that fit: {', '.join(others)}." if others else "No task has those shapes."
    raise (InputError if claimed else _OtherTask)(f"{label} has {found}, but {wanted}. {fix}")


def _shapes(observations: spaces.Space, action_size: int) -> str:
    parts = (
        observations.spaces if isinstance(observations, spaces.Dict) else {"pixels": observations}
    )
    seen = " and ".join(
        f"{'x'.join(map(str, parts[name].shape or ()))} {name}" for name in sorted(parts)[::-1]
    )
    return f"{action_size} actions from {seen}"


def _checked_repeat(label: str, repeat: int | None, task: TaskSpec) -> int:
    if repeat and repeat > task.horizon:
        raise InputError(
            f"Action repeat {repeat} for {label} exceeds the {task.horizon} steps of {task.id}. "
            "Give a smaller --action-repeat."
        )
    return repeat or task.action_repeat
