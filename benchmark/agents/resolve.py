"""Settle an agent's name, seed, tasks and inputs from what is said of it, and say from where."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from vigen import names
from vigen.baselines.agents import BOTTOM_UP, AgentSpec
from vigen.baselines.loading.load import REFERENCE_PREFIX
from vigen.benchmark.agents import metadata as stated
from vigen.benchmark.agents.configs import configs_of
from vigen.benchmark.agents.discovery import AgentSource
from vigen.benchmark.agents.entry import Entry
from vigen.benchmark.agents.metadata import CheckpointMetadata
from vigen.benchmark.agents.task_fit import fitting_tasks, own_task_of
from vigen.benchmark.agents.trials import tried
from vigen.benchmark.messages import note, without_home
from vigen.benchmark.request import EvaluationRequest
from vigen.difficulty_presets.loader import load_level
from vigen.errors import InputError
from vigen.tasks import registry
from vigen.tasks.sensors import Sensors
from vigen.tasks.spec import TaskSpec

_ORIGINAL_DRQV2 = "drqv2.DrQV2Agent"  # RL-ViGen's copy is in the package `algos`
_DRQV2_QUADRUPED_CAMERA = "y"


class ResolvedMetadata:
    """The first source that states a field wins. `report` tells the user which were taken."""

    def __init__(self, stated: list[CheckpointMetadata]) -> None:
        self._stated = stated
        self.origins: dict[str, str] = {}
        self._taken: dict[str, dict[str, None]] = {}

    def take(self, field: str) -> Any:
        for source in self._stated:
            if getattr(source, field) is not None:
                break
            if field in (source.unclear or ()):
                raise InputError((source.unclear or {})[field])
        made = [
            (c.origin, getattr(c, field)) for c in self._stated if getattr(c, field) is not None
        ]
        if not made:
            return None
        self.origins[field], value = made[0]
        others = [f"{origin} says {other}" for origin, other in made[1:] if other != value]
        contrary = f" (although {others[0]})" if others and field == "action_repeat" else ""
        words = " ".join(map(str, value)) if isinstance(value, list | tuple) else value
        self.add(f"from {self.origins[field]}", f"{field.replace('_', ' ')} {words}{contrary}")
        return value

    def peek(self, field: str) -> Any:
        """The first value stated, which is not reported."""
        return next((getattr(c, field) for c in self._stated if getattr(c, field)), None)

    def is_flagged(self, field: str) -> bool:
        return any(getattr(c, field) and c.origin.startswith("--") for c in self._stated)

    def add(self, origin: str, fact: str) -> None:
        self._taken.setdefault(origin, {})[fact] = None

    def report(self) -> str:
        return "; ".join(f"{', '.join(facts)} {origin}" for origin, facts in self._taken.items())


def resolve_entries(
    candidate: AgentSource, agent: AgentSpec, tasks: Sequence[TaskSpec], request: EvaluationRequest
) -> list[Entry]:
    """An agent that states its needs only once it is built is resolved a second time."""
    entries, report = _resolved(candidate, agent, tasks, request)
    if (options := entries[0].agent.options) != agent.options:
        entries, report = _resolved(candidate, replace(agent, options=options), tasks, request)
    if report:
        note(report)
    return entries


def _resolved(
    candidate: AgentSource, agent: AgentSpec, tasks: Sequence[TaskSpec], request: EvaluationRequest
) -> tuple[list[Entry], str | None]:
    """The entries, and a line on where their facts came from."""
    label = without_home(candidate.weights or candidate.source)
    facts = ResolvedMetadata(list(_metadata(candidate, agent, request)))
    own_task, train_seed = facts.take("task"), facts.take("train_seed")
    action_repeat = facts.take("action_repeat")
    image_size = _image_size(label, agent, facts)
    is_foreign = agent.kind == "checkpoint" and not agent.task
    agent = agent.oriented(facts.take("orientation"))
    if is_foreign and agent.given_orientation == BOTTOM_UP and "orientation" not in facts.origins:
        facts.add("assumed", "bottom-up frames as in RL-ViGen (else give --orientation upright)")
    for assumption in agent.assumed:
        facts.add("assumed", assumption)
    seen = {name: facts.take(name) for name in vars(Sensors())}
    adapts = agent.kind == "code" and bool(facts.take("adapt"))
    if own_task:
        tasks = [own_task_of(candidate, own_task, facts.origins["task"], agent, tasks)]
    elif not (request.tasks or agent.action_size):
        tasks = registry.default_tasks(request.suite)
    tasks = fitting_tasks(label, agent, tasks, is_stated=bool(own_task))
    if not request.tasks:
        tasks = [task for task in tasks if task.is_guessed] or tasks
    is_trained = agent.kind in ("checkpoint", "reference") or bool(agent.weights)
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
    is_others = is_foreign or bool(agent.pickled_class)
    options = {task: _options(agent, task, request, facts, is_others) for task in tasks}
    name = facts.peek("name") or _name(agent)
    agent = replace(agent, train_seed=train_seed) if agent.weights else agent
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
            sensors=_sensors(label, agent, task, seen),
            adapts=adapts,
            options=options[task],
            settings={} if candidate.manifest else _training_settings(agent),
        )
        for task in tasks
    ]
    entries = tried(entries, request)
    if not (is_trained or candidate.manifest or agent.options):
        return entries, None
    return entries, f"{label}: {name}, {entries[0].checkpoint}; {facts.report()}."


def _sensors(label: str, agent: AgentSpec, task: TaskSpec, seen: dict[str, Any]) -> Sensors:
    sensors = Sensors.of(task, **seen)
    if agent.kind not in ("code", "floor"):
        own = Sensors.of(task, **agent.options)
        # A file does not say which camera it saw, so a lone other one can be stated.
        if replace(sensors, cameras=sensors.cameras[1:]) != own:
            raise InputError(
                f"{label} takes {own.frame_stack} frames of {', '.join(own.modalities)} from one "
                "camera. Score it without --frame-stack, --modalities and further --cameras."
            )
    return sensors


def _options(
    agent: AgentSpec,
    task: TaskSpec,
    request: EvaluationRequest,
    facts: ResolvedMetadata,
    is_another_tools: bool,
) -> dict[str, str]:
    """Return the task's options. Another tool's file states no camera or action scaling."""
    options, given = dict(request.options), set(map(names.fold, request.options))
    is_original = _ORIGINAL_DRQV2 in (facts.peek("agent_class"), agent.pickled_class)
    has_camera = "camera" in given or facts.peek("cameras")
    for name, choices in task.options if is_another_tools else ():
        if name == "camera" and is_original and "quadruped" in task.name and not has_camera:
            options[name] = _DRQV2_QUADRUPED_CAMERA
            facts.add("as the original DrQ-v2 trains it", f"--option camera={options[name]}")
        elif name not in given:
            facts.add("assumed", f"--option {name}={choices[0]}")
    return task.changed_options(options)


def _training_settings(agent: AgentSpec) -> dict[str, str]:
    """Return what our own checkpoint, or else the run's config, says of the agent's training."""
    if agent.task:
        return {name: str(value) for name, value in agent.settings.items()}
    file = agent.weights or (agent.path if agent.kind == "checkpoint" else None)
    configs = reversed(configs_of(file)) if file else ()
    return {name: value for config in configs for name, value in config.settings.items()}


def _metadata(
    candidate: AgentSource, agent: AgentSpec, request: EvaluationRequest
) -> Iterator[CheckpointMetadata]:
    flags = ["action_repeat", "orientation", "image_size", "adapt", *vars(Sensors())]
    is_shipped = agent.kind == "floor" or agent.source.startswith(REFERENCE_PREFIX)
    for flag in flags if is_shipped else [*flags, "name", "train_seed"]:
        yield CheckpointMetadata(f"--{flag.replace('_', '-')}", **{flag: getattr(request, flag)})
    if candidate.manifest:
        yield candidate.manifest
    if agent.kind == "code":
        yield stated.metadata_of_options(agent.options, without_home(agent.source))
    else:
        own = agent.task, agent.train_seed, agent.action_repeat
        yield CheckpointMetadata("the checkpoint", None, *own, **agent.options)
    is_foreign = agent.kind == "checkpoint" and not agent.task
    if not agent.task and (file := agent.weights or (agent.path if is_foreign else None)):
        yield from stated.metadata_of_configs(file)
        yield stated.metadata_of_path(file)
        # The first release took no task from a path, and its formats keep to that.
        if agent.weights or file.suffix.casefold() in (".safetensors", ".onnx", ".zip"):
            tasks = registry.tasks_of(request.suite)
            spellings = {name: t.name for t in tasks for name in (t.name, *t.aliases)}
            yield CheckpointMetadata("its path", task=stated.task_in_path(file, spellings))


def _name(agent: AgentSpec) -> str:
    if agent.source.startswith(REFERENCE_PREFIX):
        return agent.source
    if agent.kind == "code":
        return Path(agent.source).name
    return agent.algorithm or stated.name_without_seed(Path(agent.source))


def _image_size(label: str, agent: AgentSpec, facts: ResolvedMetadata) -> int | None:
    if len(agent.image_sizes) == 1 and not facts.is_flagged("image_size"):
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


def _checked_repeat(label: str, repeat: int | None, task: TaskSpec) -> int:
    if repeat and repeat > task.horizon:
        raise InputError(
            f"Action repeat {repeat} for {label} exceeds the {task.horizon} steps of {task.id}. "
            "Give a smaller --action-repeat."
        )
    return repeat or task.action_repeat
