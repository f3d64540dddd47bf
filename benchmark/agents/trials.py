"""Try entries before any episode: their cameras, and the code of those that are factories."""

from collections.abc import Sequence
from dataclasses import replace

from gymnasium import spaces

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


def tried(entries: list[Entry], request: EvaluationRequest) -> list[Entry]:
    """With the model's names of cameras, and a factory's hash. A guess that fails is dropped."""
    kept, refusals = [], []
    for entry in entries:
        task, agent = entry.task, entry.agent
        space, sensors = observed_by(entry)
        try:
            if agent.kind == "code" and agent.runs_code:
                # A factory may need its GPU, or be unrepeatable only there.
                with scoring_slots(request.for_this_machine(), 1, 1) as [slot]:
                    agent = fingerprint(agent, task, space, slot.device)
            if agent.trial and (shape := agent.trial[0].shape) != (task.action_size,):
                wrong = f"{without_home(agent.label)} returns shape {shape}"
                wrong += f", and {task.id} takes {task.action_size} actions"
                if entry.task_guessed:
                    raise InputError(f"{wrong}.")
                note(f"{wrong}, so it will be stopped there. Name its own tasks with --task.")
        except InputError as refusal:
            if not entry.task_guessed:
                raise
            refusals.append(refusal)
        else:
            kept.append(replace(entry, agent=agent, sensors=sensors))
    if not kept:
        raise refusals[0]
    return kept


def observed_by(entry: Entry) -> tuple[spaces.Space, Sensors]:
    """Return the entry's observation space, and its sensors under the model's own names."""
    task, sensors = entry.task, entry.sensors
    if not sensors.needs_model:
        return sensors.space(task.checked_image_size(entry.image_size), task.joint_size), sensors
    options = sensors.changed() | entry.options
    with registry.make(task.id, pixels=False, image_size=entry.image_size, **options) as env:
        space, named = env.observation_space, env.get_wrapper_attr("sensors")
    return space, named


def note_unused_weights(entries: Sequence[Entry]) -> None:
    tried = (entry for entry in entries if entry.agent.weights and entry.agent.trial)
    for first, *others in grouped(tried, lambda entry: (entry.agent.source, entry.task)).values():
        if others and all(
            are_alike(first.agent.trial or [], e.agent.trial or [], 0) for e in others
        ):
            note(
                f"Warning: in a trial on {first.task.name}, {without_home(first.agent.source)} "
                f"acts alike with all {1 + len(others)} files. Check that it loads its `weights`."
            )
