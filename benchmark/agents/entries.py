"""From the values of `--agent` and `--weights` to the entries that are scored."""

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
from vigen.benchmark.agents.fingerprint import can_batch, describe_apart
from vigen.benchmark.agents.naming import told_apart, without_repeats
from vigen.benchmark.agents.resolve import resolve_entries
from vigen.benchmark.agents.task_fit import OtherTask
from vigen.benchmark.agents.trials import note_unused_weights, observed_by
from vigen.benchmark.messages import note, without_home
from vigen.benchmark.request import EvaluationRequest
from vigen.difficulty_presets.schema import Level
from vigen.errors import InputError
from vigen.files import file_sha256
from vigen.results.records.run_info import name_at_frame, name_without_frame
from vigen.tasks import registry
from vigen.tasks.spec import TaskSpec


def find_entries(request: EvaluationRequest, levels: Sequence[Level] = ()) -> list[Entry]:
    return find_entries_of_suites([replace(request, levels=levels or request.levels)])[0]


def find_entries_of_suites(requests: Sequence[EvaluationRequest]) -> list[list[Entry]]:
    """For requests that have the same agents, each of which is read once."""
    for request in requests:
        _asked_tasks(request)  # a slip there is no agent's fault
    request, entries = requests[0], []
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
            entries += _entries_of_files(with_weights(expand(value)[0], request.weights), requests)
        else:
            entries += _entries_of_files(
                expand(value, every_step=request.all_checkpoints), requests
            )
    for flag in ("python", "adapt"):
        if getattr(request, flag) and not any(entry.agent.kind == "code" for entry in entries):
            raise InputError(f"--{flag} is for an agent of your own code. Give file.py:factory.")
    if request.code and not any(entry.agent.choices.code for entry in entries):
        raise InputError(
            "--code is for a pickled agent, or for a checkpoint of vigen-train that needs its "
            "method's code, and no agent is either. Leave it out, or give --agent file.py:factory."
        )
    if request.all_checkpoints:
        entries = _named_by_frame(entries)
    else:
        entries = told_apart(without_repeats(entries))
    note_unused_weights(entries)
    return [[e for e in entries if e.task.suite == request.suite] for request in requests]


def _named_by_frame(entries: list[Entry]) -> list[Entry]:
    """Tell the methods apart as usual, and then give each of their steps a name of its own."""
    for entry in entries:
        if entry.agent.train_frames is None:
            raise InputError(
                f"{without_home(entry.agent.label)} does not state how many frames it trained for, "
                "as those of vigen-train do. Leave --all-checkpoints out, and name each file."
            )
    methods = told_apart(
        without_repeats([replace(e, name=name_without_frame(e.name)) for e in entries])
    )
    return [replace(e, name=name_at_frame(e.name, e.agent.train_frames or 0)) for e in methods]


def _asked_tasks(request: EvaluationRequest) -> list[TaskSpec]:
    named = [registry.find_task(name, request.suite) for name in request.tasks or ()]
    return list(dict.fromkeys(named)) or registry.tasks_of(request.suite)


def _entries_in_suites(
    candidate: AgentSource, agent: AgentSpec, requests: Sequence[EvaluationRequest]
) -> list[Entry]:
    """Those of every suite that takes the agent: `door` names a task in two."""
    entries: list[Entry] = []
    refusals: dict[str, InputError] = {}
    for request in requests:
        try:
            entries += resolve_entries(candidate, agent, _asked_tasks(request), request)
        except InputError as refusal:
            refusals[request.suite] = refusal
    faults = {suite: r for suite, r in refusals.items() if not isinstance(r, OtherTask)}
    if not entries:
        own = refusals.get((agent.task or "").partition("/")[0])
        raise own or next(iter((faults or refusals).values()))
    for suite, fault in faults.items() if agent.kind == "code" else ():
        note(f"Left out of {suite}: {fault}")
    return entries


def _entries_of_files(
    candidates: Sequence[AgentSource], requests: Sequence[EvaluationRequest]
) -> list[Entry]:
    entries: list[Entry] = []
    passed_over = []
    describe = cache(partial(describe_apart, request=requests[0]))
    for candidate in candidates:
        try:
            _check_hash_is_known(candidate, requests[0])
            agent = describe(candidate.source)
            if candidate.weights and (agent.kind != "code" or agent.weights):
                raise InputError(f"Only a factory takes weights, and {candidate.source} is none.")
            agent = agent.with_weights(candidate.weights) if candidate.weights else agent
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
    file = candidate.weights or candidate.source
    if request.known_hashes is None or not (isinstance(file, Path) and file.is_file()):
        return
    if file_sha256(file) not in request.known_hashes:
        raise OtherTask(f"No record has the hash of {without_home(file)}, so it was not opened.")


def _entries_of_object(agent: Any, requests: Sequence[EvaluationRequest]) -> list[Entry]:
    if not callable(getattr(agent, "act", None)):
        raise InputError(
            f"A {type(agent).__name__} is no agent. Give a path, or an object with act()."
        )
    loaded = getattr(agent, "description", None) if isinstance(agent, BuiltAgent) else None
    if loaded and not loaded.changed_file() and "act" not in vars(agent):
        return _entries_in_suites(AgentSource(loaded.source, loaded.source), loaded, requests)
    name = type(agent).__name__
    description = (
        replace(loaded, path=None)
        if loaded and "act" not in vars(agent)
        # Nothing identifies an object's weights, so its episodes are never reused.
        else AgentSpec(name, "code", hashlib.sha256(uuid.uuid4().bytes).hexdigest(), None)
    )
    description = replace(description, batched=hasattr(agent, "act_batch"))
    if description.kind == "code":  # nor can its state be kept from crossing episodes
        options = getattr(agent, "vigen_options", {})
        description = replace(description, options=options, repeatable=False)
    entries = _entries_in_suites(AgentSource(name, name), description, requests)
    if any(entry.agent.flipped != description.flipped for entry in entries):
        raise InputError("This agent is loaded already. Give its orientation to load_agent.")
    if description.kind == "code" and description.batched:
        batched = can_batch(agent, observed_by(entries[0])[0])
        entries = [replace(e, agent=replace(e.agent, batched=batched)) for e in entries]
    return [replace(entry, live=agent) for entry in entries]
