"""Try entries before any episode: their cameras, and the code of those that are factories.

An entry is one agent on one task, and a factory is the user's function that builds an agent. "The
model" is the simulator's model of the task, which knows its cameras and the size of its state.
"""

from collections.abc import Sequence
from dataclasses import replace

from gymnasium import spaces

from vigen.baselines.agents import AgentSpec
from vigen.baselines.hosted_agent import are_alike
from vigen.benchmark.agents.entry import Entry
from vigen.benchmark.agents.fingerprint import fingerprint
from vigen.benchmark.messages import note, without_home
from vigen.benchmark.parallel.local import scoring_slots
from vigen.benchmark.request import EvaluationRequest
from vigen.errors import InputError
from vigen.results.grouping import grouped
from vigen.tasks import registry
from vigen.tasks.sensors import Sensors


def try_entries(entries: list[Entry], request: EvaluationRequest) -> list[Entry]:
    """Return the entries with their cameras named as in the model, and with each factory's hash.

    An entry that fails is dropped if its task was only a guess.
    """
    kept = []
    refusals = []
    for entry in entries:
        space, sensors = find_observation(entry)
        try:
            agent = _try_agent(entry, space, request)
        except InputError as refusal:
            if not entry.task_guessed:
                raise
            refusals.append(refusal)
        else:
            kept.append(replace(entry, agent=agent, sensors=sensors))
    if not kept:
        raise refusals[0]
    return kept


def _try_agent(entry: Entry, space: spaces.Space, request: EvaluationRequest) -> AgentSpec:
    """Return the agent's description after a trial of its code, and check its actions' shape."""
    task, agent = entry.task, entry.agent
    if agent.kind == "code" and agent.runs_code:
        # Try it on a scoring worker's device: it may need a GPU, or be unrepeatable only there.
        with scoring_slots(request.for_this_machine(), 1, 1) as [slot]:
            agent = fingerprint(agent, task, space, slot.device)
    # `agent.trial` holds the actions that it took in the trial, if it is repeatable.
    if agent.trial and agent.trial[0].shape != (task.action_size,):
        problem = (
            f"{without_home(agent.label)} returns shape {agent.trial[0].shape}, "
            f"and {task.id} takes {task.action_size} actions"
        )
        if entry.task_guessed:
            raise InputError(f"{problem}.")
        note(f"{problem}, so it will be stopped there. Name its own tasks with --task.")
    return agent


def find_observation(entry: Entry) -> tuple[spaces.Space, Sensors]:
    """Return the entry's observation space, and its sensors under the model's own names."""
    task, sensors = entry.task, entry.sensors
    if not sensors.needs_model:
        return sensors.space(task.checked_image_size(entry.image_size), task.joint_size), sensors
    options = sensors.changed() | entry.options
    with registry.make(task.id, pixels=False, image_size=entry.image_size, **options) as env:
        space = env.observation_space
        named_sensors = env.get_wrapper_attr("sensors")
    return space, named_sensors


def note_unused_weights(entries: Sequence[Entry]) -> None:
    """Warn of a factory that acts the same with each file of `--weights`, so may load none."""
    tried = (entry for entry in entries if entry.agent.weights and entry.agent.trial)
    by_factory = grouped(tried, lambda entry: (entry.agent.source, entry.task))
    for first, *others in by_factory.values():
        actions = first.agent.trial or []
        alike = (are_alike(actions, other.agent.trial or [], tolerance=0) for other in others)
        if others and all(alike):
            note(
                f"Warning: in a trial on {first.task.name}, {without_home(first.agent.source)} "
                f"acts alike with all {1 + len(others)} files. Check that it loads its `weights`."
            )
