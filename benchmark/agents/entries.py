"""Turn the values of `--agent` and `--weights` into the entries that are scored.

An entry is one agent on one task. A candidate is a file or name that a value expands to, before it
is opened. An agent of kind "code" is the user's own code: an object, or a factory that builds one.
"""

import hashlib
import os
import uuid
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from vigen.baselines.agents import AgentSpec, BuiltAgent
from vigen.baselines.loading.load import is_factory
from vigen.benchmark.agents.discovery import AgentSource, expand, with_weights
from vigen.benchmark.agents.entry import Entry
from vigen.benchmark.agents.fingerprint import can_batch, describe_in_subprocess
from vigen.benchmark.agents.naming import drop_duplicates, separate_methods
from vigen.benchmark.agents.resolve import resolve_entries
from vigen.benchmark.agents.task_fit import OtherTask
from vigen.benchmark.agents.trials import find_observation, note_unused_weights
from vigen.benchmark.messages import note, without_home
from vigen.benchmark.request import EvaluationRequest
from vigen.difficulty_presets.schema import Level
from vigen.errors import InputError
from vigen.files import file_sha256
from vigen.results.records.run_info import name_at_frame, name_without_frame
from vigen.tasks import registry
from vigen.tasks.spec import TaskSpec


def find_entries(request: EvaluationRequest, levels: Sequence[Level] = ()) -> list[Entry]:
    """Return the entries of a request for one suite. `levels` replace the request's own."""
    return find_entries_of_suites([replace(request, levels=levels or request.levels)])[0]


def find_entries_of_suites(requests: Sequence[EvaluationRequest]) -> list[list[Entry]]:
    """Return the entries of each request. There is one request for each suite.

    The requests name the same agents, so each agent is read only once.
    """
    for request in requests:
        _asked_tasks(request)  # refuse a misspelt task now, so that no agent is blamed for it
    request = requests[0]
    entries: list[Entry] = []
    factories = [value for value in request.agents if isinstance(value, str) and is_factory(value)]
    if request.weights and len(factories) != 1:
        raise InputError(
            f"--weights go to one factory, and --agent has {len(factories)}. Give one "
            "file.py:factory, or a manifest with a column `weights`."
        )
    for value in request.agents:
        if not isinstance(value, str | os.PathLike):
            entries += _entries_of_object(value, requests)
        elif request.weights and value in factories:
            candidates = with_weights(expand(value)[0], request.weights)
            entries += _entries_of_files(candidates, requests)
        else:
            candidates = expand(value, every_step=request.all_checkpoints)
            entries += _entries_of_files(candidates, requests)
    _check_code_flags(request, entries)
    if request.all_checkpoints:
        entries = _name_by_frame(entries)
    else:
        entries = separate_methods(drop_duplicates(entries))
    note_unused_weights(entries)
    return [[e for e in entries if e.task.suite == request.suite] for request in requests]


def _check_code_flags(request: EvaluationRequest, entries: Sequence[Entry]) -> None:
    """Refuse a flag for the user's own code if it applies to none of the agents."""
    for flag in ("python", "adapt"):
        if getattr(request, flag) and not any(entry.agent.kind == "code" for entry in entries):
            raise InputError(f"--{flag} is for an agent of your own code. Give file.py:factory.")
    if request.code and not any(entry.agent.choices.code for entry in entries):
        raise InputError(
            "--code is for a pickled agent, or for a checkpoint of vigen-train that needs its "
            "method's code, and no agent is either. Leave it out, or give --agent file.py:factory."
        )


def _name_by_frame(entries: list[Entry]) -> list[Entry]:
    """Name each entry by its method and training frame, such as "SVEA at 50,000 frames"."""
    for entry in entries:
        if entry.agent.train_frames is None:
            raise InputError(
                f"{without_home(entry.agent.label)} does not state how many frames it trained for, "
                "as those of vigen-train do. Leave --all-checkpoints out, and name each file."
            )
    entries = [replace(entry, name=name_without_frame(entry.name)) for entry in entries]
    return [
        replace(entry, name=name_at_frame(entry.name, entry.agent.train_frames or 0))
        for entry in separate_methods(drop_duplicates(entries))
    ]


def _asked_tasks(request: EvaluationRequest) -> list[TaskSpec]:
    """Return the tasks of `--task`, or else all tasks of the suite."""
    named = [registry.find_task(name, request.suite) for name in request.tasks or ()]
    return list(dict.fromkeys(named)) or registry.tasks_of(request.suite)


def _entries_in_suites(
    candidate: AgentSource, agent: AgentSpec, requests: Sequence[EvaluationRequest]
) -> list[Entry]:
    """Return the agent's entries in every suite that takes it: `door` names a task in two."""
    entries: list[Entry] = []
    refusals: dict[str, InputError] = {}
    for request in requests:
        try:
            entries += resolve_entries(candidate, agent, _asked_tasks(request), request)
        except InputError as refusal:
            refusals[request.suite] = refusal
    # `OtherTask` means only that the agent is not for that suite. Other refusals are faults.
    faults = {suite: r for suite, r in refusals.items() if not isinstance(r, OtherTask)}
    if not entries:
        # The most useful refusal is that of the agent's own suite, and then one for a real fault.
        own_suite = (agent.task or "").partition("/")[0]
        if own_suite in refusals:
            raise refusals[own_suite]
        raise next(iter((faults or refusals).values()))
    if agent.kind == "code":
        for suite, fault in faults.items():
            note(f"Left out of {suite}: {fault}")
    return entries


def _entries_of_files(
    candidates: Sequence[AgentSource], requests: Sequence[EvaluationRequest]
) -> list[Entry]:
    """Return the entries of one value's agents, and leave out those that are for other tasks."""
    entries: list[Entry] = []
    passed_over = []
    describe = cache(partial(describe_in_subprocess, request=requests[0]))
    for candidate in candidates:
        try:
            _check_hash_is_known(candidate, requests[0])
            agent = describe(candidate.source)
            if candidate.weights:
                if agent.kind != "code" or agent.weights:
                    raise InputError(
                        f"Only a factory takes weights, and {candidate.source} is none."
                    )
                agent = agent.with_weights(candidate.weights)
            entries += _entries_in_suites(candidate, agent, requests)
        except OtherTask as reason:
            passed_over.append(reason)
        except InputError as error:
            if candidate.manifest and candidate.manifest.origin not in str(error):
                raise InputError(f"{candidate.manifest.origin}: {error}") from None
            raise
    if not entries:
        raise passed_over[0]
    for skipped in passed_over:
        note(f"Left out: {skipped}")
    return entries


def _check_hash_is_known(candidate: AgentSource, request: EvaluationRequest) -> None:
    """Raise OtherTask, before a file is opened, if its hash is not one that the request lists.

    Only `vigen verify` lists hashes: those of the agents whose episodes it plays again.
    """
    file = candidate.weights or candidate.source
    if request.known_hashes is None or not (isinstance(file, Path) and file.is_file()):
        return
    if file_sha256(file) not in request.known_hashes:
        raise OtherTask(f"No record has the hash of {without_home(file)}, so it was not opened.")


def _entries_of_object(agent: Any, requests: Sequence[EvaluationRequest]) -> list[Entry]:
    """Return the entries of an object that was passed to `vigen.evaluate`."""
    if not callable(getattr(agent, "act", None)):
        raise InputError(
            f"A {type(agent).__name__} is no agent. Give a path, or an object with act()."
        )
    # An object from `load_agent` is still its file's agent, unless its `act` was replaced.
    loaded = getattr(agent, "description", None) if isinstance(agent, BuiltAgent) else None
    if loaded and "act" in vars(agent):
        loaded = None
    if loaded and not loaded.changed_file():
        candidate = AgentSource(loaded.source, value=loaded.source)
        return _entries_in_suites(candidate, loaded, requests)

    name = type(agent).__name__
    if loaded:
        description = replace(loaded, path=None)
    else:
        # Nothing identifies an object's weights, so a random hash keeps its episodes from reuse.
        random_hash = hashlib.sha256(uuid.uuid4().bytes).hexdigest()
        description = AgentSpec(source=name, kind="code", sha256=random_hash)
    description = replace(description, batched=hasattr(agent, "act_batch"))
    if description.kind == "code":
        # An object may carry state from one episode to the next, so it is not repeatable.
        options = getattr(agent, "vigen_options", {})
        description = replace(description, options=options, repeatable=False)

    entries = _entries_in_suites(AgentSource(name, value=name), description, requests)
    if any(entry.agent.flipped != description.flipped for entry in entries):
        raise InputError("This agent is loaded already. Give its orientation to load_agent.")
    if description.kind == "code" and description.batched:
        observation_space, _ = find_observation(entries[0])
        batched = can_batch(agent, observation_space)
        entries = [replace(entry, agent=replace(entry.agent, batched=batched)) for entry in entries]
    return [replace(entry, live=agent) for entry in entries]
