"""Settle an agent's name, seed, tasks and inputs, and tell the user where each came from.

The first of these sources to state a fact wins: the flags, a manifest (the user's table of
checkpoints), the agent itself, its training run's config, and its path. The result is an entry for
each task that the agent is for. Only vigen's own checkpoints state their task, so `if agent.task`
tests for one of those.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from vigen import names
from vigen.baselines.agents import BOTTOM_UP, AgentSpec
from vigen.baselines.loading.load import REFERENCE_PREFIX
from vigen.benchmark.agents import metadata
from vigen.benchmark.agents.configs import configs_of
from vigen.benchmark.agents.discovery import AgentSource
from vigen.benchmark.agents.entry import Entry
from vigen.benchmark.agents.metadata import CheckpointMetadata
from vigen.benchmark.agents.task_fit import find_stated_task, fitting_tasks
from vigen.benchmark.agents.trials import try_entries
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
    """This class looks up facts in several sources, of which the first to state one wins.

    It remembers each fact that was taken or assumed, so that `report` can tell the user.
    """

    def __init__(self, sources: list[CheckpointMetadata]) -> None:
        self._sources = sources
        self.origins: dict[str, str] = {}  # for each field that was taken, the source that won
        self._facts: dict[str, list[str]] = {}  # for the report, by origin

    def take(self, field: str) -> Any:
        """Return the first value that is stated for a field, or None, and add it to the report.

        Raise InputError if an earlier source has the field, but it cannot be read there.
        """
        for source in self._sources:
            if getattr(source, field) is not None:
                break
            if source.unclear and field in source.unclear:
                raise InputError(source.unclear[field])
        stating = [source for source in self._sources if getattr(source, field) is not None]
        if not stating:
            return None
        origin = stating[0].origin
        value = getattr(stating[0], field)
        self.origins[field] = origin

        words = " ".join(map(str, value)) if isinstance(value, list | tuple) else value
        fact = f"{field.replace('_', ' ')} {words}"
        if field == "action_repeat":
            contrary = [source for source in stating if source.action_repeat != value]
            if contrary:
                fact += f" (although {contrary[0].origin} says {contrary[0].action_repeat})"
        self.add(f"from {origin}", fact)
        return value

    def peek(self, field: str) -> Any:
        """Return the first value that is stated for a field, and leave it out of the report."""
        for source in self._sources:
            if value := getattr(source, field):
                return value
        return None

    def is_flagged(self, field: str) -> bool:
        """Tell whether a command-line flag states the field."""
        flags = [source for source in self._sources if source.origin.startswith("--")]
        return any(getattr(flag, field) for flag in flags)

    def add(self, origin: str, fact: str) -> None:
        """Add a fact to the report, once."""
        facts = self._facts.setdefault(origin, [])
        if fact not in facts:
            facts.append(fact)

    def report(self) -> str:
        """Return a line such as "task door, train seed 1 from the checkpoint; ... assumed"."""
        return "; ".join(f"{', '.join(facts)} {origin}" for origin, facts in self._facts.items())


def resolve_entries(
    candidate: AgentSource, agent: AgentSpec, tasks: Sequence[TaskSpec], request: EvaluationRequest
) -> list[Entry]:
    """Return an entry for each of `tasks` that the agent is for, and print what was settled."""
    entries, report = _resolve(candidate, agent, tasks, request)
    options = entries[0].agent.options
    if options != agent.options:  # it stated its needs only once it was built for its trial
        entries, report = _resolve(candidate, replace(agent, options=options), tasks, request)
    # `vigen verify` takes the settings from the records, and the report would credit flags.
    is_verifying = request.known_hashes is not None
    if report and not is_verifying:
        note(report)
    return entries


def _resolve(
    candidate: AgentSource, agent: AgentSpec, tasks: Sequence[TaskSpec], request: EvaluationRequest
) -> tuple[list[Entry], str | None]:
    """Return the entries, and a line that says where their facts came from."""
    label = without_home(candidate.weights or candidate.source)
    is_foreign = _is_foreign(agent)
    facts = ResolvedMetadata(list(_metadata_sources(candidate, agent, request)))
    own_task = facts.take("task")
    train_seed = facts.take("train_seed")
    action_repeat = facts.take("action_repeat")
    image_size = _resolve_image_size(label, agent, facts)
    agent = agent.oriented(facts.take("orientation"))
    if is_foreign and agent.given_orientation == BOTTOM_UP and "orientation" not in facts.origins:
        facts.add("assumed", "bottom-up frames as in RL-ViGen (else give --orientation upright)")
    for assumption in agent.assumed:
        facts.add("assumed", assumption)
    # The fields of `Sensors` are frame_stack, modalities and cameras.
    stated_sensors = {name: facts.take(name) for name in vars(Sensors())}
    adapts = agent.kind == "code" and bool(facts.take("adapt"))

    if own_task:
        tasks = [find_stated_task(candidate, own_task, facts.origins["task"], agent, tasks)]
    elif not (request.tasks or agent.action_size):
        # No task was asked for, and the agent has no known shapes to choose one by.
        tasks = registry.default_tasks(request.suite)
    tasks = fitting_tasks(label, agent, tasks, is_stated=bool(own_task))
    if not request.tasks:
        # Of the tasks that fit, prefer those marked as likely guesses, such as the paper's.
        tasks = [task for task in tasks if task.is_guessed] or tasks

    is_trained = agent.kind in ("checkpoint", "reference") or bool(agent.weights)
    task_guessed = False
    if is_trained and not own_task:
        task_guessed = not (request.tasks and len(tasks) == 1)
        how = "guessed from its shapes (name one with --task)" if task_guessed else "from --task"
        facts.add(how, f"task {' or '.join(task.name for task in tasks)}")
    if is_trained and not action_repeat:
        repeats = dict.fromkeys(
            str(task.action_repeat_at(load_level(task.suite, level)))
            for level in request.levels
            for task in tasks
        )
        facts.add("assumed", f"action repeat {' or '.join(repeats)}")

    options = {task: _resolve_task_options(agent, task, request, facts) for task in tasks}
    name = facts.peek("name") or _default_name(agent)
    if agent.weights:
        agent = replace(agent, train_seed=train_seed)
    entries = [
        Entry(
            name=name,
            train_seed=train_seed,
            agent=agent,
            task=task,
            task_guessed=task_guessed,
            action_repeat=_checked_repeat(label, action_repeat, task),
            image_size=image_size or task.image_size,
            value=candidate.value,
            repeat_stated=bool(action_repeat),
            named_by_path=is_foreign and not (agent.algorithm or facts.peek("name")),
            sensors=_resolve_sensors(label, agent, task, stated_sensors),
            adapts=adapts,
            options=options[task],
            # Runs whose settings differ are named apart, but a manifest's are pooled as listed.
            settings={} if candidate.manifest else _training_settings(agent),
        )
        for task in tasks
    ]
    entries = try_entries(entries, request)
    if not (is_trained or candidate.manifest or agent.options):
        return entries, None
    return entries, f"{label}: {name}, {entries[0].checkpoint}; {facts.report()}."


def _is_foreign(agent: AgentSpec) -> bool:
    """Tell whether the agent is another tool's checkpoint. Ours always state their task."""
    return agent.kind == "checkpoint" and not agent.task


def _resolve_sensors(
    label: str, agent: AgentSpec, task: TaskSpec, stated: dict[str, Any]
) -> Sensors:
    """Return the sensors that were stated, which a checkpoint's network must be able to take."""
    sensors = Sensors.of(task, **stated)
    if agent.kind not in ("code", "floor"):
        # A checkpoint's `options` are the sensors that its network was built for.
        own = Sensors.of(task, **agent.options)
        # A file does not say which camera it saw, so the first stated camera may be any.
        if replace(sensors, cameras=sensors.cameras[1:]) != own:
            raise InputError(
                f"{label} takes {own.frame_stack} frames of {', '.join(own.modalities)} from one "
                "camera. Score it without --frame-stack, --modalities and further --cameras."
            )
    return sensors


def _resolve_task_options(
    agent: AgentSpec, task: TaskSpec, request: EvaluationRequest, facts: ResolvedMetadata
) -> dict[str, str]:
    """Return the task's options that differ from the protocol's."""
    options = dict(request.options)
    # Another tool's file states no camera or action scaling, so each choice is reported.
    if _is_foreign(agent) or agent.pickled_class:
        given = set(map(names.fold, request.options))
        is_original = _ORIGINAL_DRQV2 in (facts.peek("agent_class"), agent.pickled_class)
        has_camera = "camera" in given or facts.peek("cameras")
        for name, choices in task.options:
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
    settings: dict[str, str] = {}
    if file := _file_of_another_tool(agent):
        for config in reversed(configs_of(file)):  # so that the nearest config wins
            settings |= config.settings
    return settings


def _file_of_another_tool(agent: AgentSpec) -> Path | None:
    """Return the agent's weights or checkpoint, unless that is one of ours."""
    if agent.task:
        return None
    if agent.weights:
        return agent.weights
    return agent.path if agent.kind == "checkpoint" else None


def _metadata_sources(
    candidate: AgentSource, agent: AgentSpec, request: EvaluationRequest
) -> Iterator[CheckpointMetadata]:
    """Yield what each source states about the agent, in order of precedence."""
    flags = ["action_repeat", "orientation", "image_size", "adapt", *vars(Sensors())]
    # vigen's own agents (zero, random and reference:NAME) keep their names and seeds.
    is_shipped = agent.kind == "floor" or agent.source.startswith(REFERENCE_PREFIX)
    if not is_shipped:
        flags += ["name", "train_seed"]
    for flag in flags:
        yield CheckpointMetadata(f"--{flag.replace('_', '-')}", **{flag: getattr(request, flag)})
    if candidate.manifest:
        yield candidate.manifest
    if agent.kind == "code":
        yield metadata.metadata_of_options(agent.options, without_home(agent.source))
    else:
        yield CheckpointMetadata(
            "the checkpoint",
            task=agent.task,
            train_seed=agent.train_seed,
            action_repeat=agent.action_repeat,
            **agent.options,
        )
    if file := _file_of_another_tool(agent):
        yield from metadata.metadata_of_configs(file)
        yield metadata.metadata_of_path(file)
        # The task of a .pt file and the like is not read from its path, as in the first release.
        if agent.weights or file.suffix.casefold() in (".safetensors", ".onnx", ".zip"):
            tasks = registry.tasks_of(request.suite)
            spellings = {name: task.name for task in tasks for name in (task.name, *task.aliases)}
            yield CheckpointMetadata("its path", task=metadata.task_in_path(file, spellings))


def _default_name(agent: AgentSpec) -> str:
    """Return the method's name for an agent that no flag, manifest or option names."""
    if agent.source.startswith(REFERENCE_PREFIX):
        return agent.source
    if agent.kind == "code":
        return Path(agent.source).name
    return agent.algorithm or metadata.name_without_seed(Path(agent.source))


def _resolve_image_size(label: str, agent: AgentSpec, facts: ResolvedMetadata) -> int | None:
    """Return the image size that the network implies or a source states, or None if neither."""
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
    """Return the stated action repeat, which must fit in an episode, or else the task's."""
    if repeat and repeat > task.horizon:
        raise InputError(
            f"Action repeat {repeat} for {label} exceeds the {task.horizon} steps of {task.id}. "
            "Give a smaller --action-repeat."
        )
    return repeat or task.action_repeat
