"""Decide which agents are one method's seeds, and give every other one a name of its own."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from vigen.benchmark.agents.entry import Entry
from vigen.benchmark.agents.metadata import without_seeds
from vigen.benchmark.messages import note, without_home
from vigen.errors import InputError
from vigen.results.scoring.scores import grouped


def without_repeats(entries: list[Entry]) -> list[Entry]:
    """A copy of a file is not another seed."""
    kept: dict[tuple[object, ...], Entry] = {}
    for entry in entries:
        key = (entry.name, entry.agent.sha256, entry.task, entry.action_repeat, entry.view)
        first = kept.setdefault(key, entry)
        if first.agent.flipped != entry.agent.flipped:
            raise InputError(
                f"{without_home(entry.agent.source)} is listed with two orientations under one "
                "name. Give each a name of its own."
            )
        if (first.agent.label, first.train_seed) != (entry.agent.label, entry.train_seed):
            note(
                f"{without_home(entry.agent.label)} is the same agent as "
                f"{without_home(first.agent.label)} on {entry.task.name}, so it counts once."
            )
    return list(kept.values())


def told_apart(entries: list[Entry]) -> list[Entry]:
    """Rename the agents that share a name but cannot be seeds of one method."""
    entries = _by_network(_by_value(entries))
    guessed = [entry for entry in entries if entry.named_by_path and entry.train_seed is not None]
    for (name, task), pooled in grouped(guessed, lambda e: (e.name, e.task)).items():
        places = sorted({without_home(without_seeds(e.agent.location)) for e in pooled})
        if len(places) > 1:
            note(
                f"Taken as seeds of one method, {name}, on {task.name}: {', '.join(places)}. "
                "If they are several methods, name each in a manifest."
            )
    return entries


def _by_value(entries: list[Entry]) -> list[Entry]:
    """Two values that hold the same seed of one algorithm are two methods, named by their paths."""
    seeds = grouped(entries, lambda entry: (entry.name, entry.task, entry.train_seed))
    clashing = {name for (name, _, _), same in seeds.items() if len({e.value for e in same}) > 1}
    paths = {e.value: Path(e.value).expanduser().absolute() for e in entries if e.name in clashing}
    common = os.path.commonpath([path.parent for path in paths.values()]) if paths else ""
    return [
        replace(entry, name=f"{entry.name} [{paths[entry.value].relative_to(common)}]")
        if entry.name in clashing
        else entry
        for entry in entries
    ]


def _by_network(entries: list[Entry]) -> list[Entry]:
    """Unlike networks on one task are two methods. A name from a path proves less, on any task."""
    renamed: dict[Entry, Entry] = {}
    for (name, _), named in grouped(entries, lambda e: (e.name, e.task.suite)).items():
        alike = grouped(named, lambda entry: None if entry.named_by_path else entry.task)
        if all(len({entry.agent.network for entry in same}) == 1 for same in alike.values()):
            continue
        networks = grouped(named, lambda entry: entry.agent.network)
        labels = _labels(list(networks.values()))
        for label, members in zip(labels, networks.values(), strict=True):
            renamed |= {entry: replace(entry, name=f"{name} [{label}]") for entry in members}
        note(f"{name} has different networks, which are scored apart: {', '.join(labels)}.")
    return [renamed.get(entry, entry) for entry in entries]


def _labels(groups: Sequence[Sequence[Entry]]) -> list[str]:
    """For each group, a folder that all of it and no other lies in; or else its network's hash."""
    parts = [[without_seeds(entry.agent.location).parts for entry in group] for group in groups]
    labels = []
    for group, own in zip(groups, parts, strict=True):
        others = {part for paths in parts if paths is not own for path in paths for part in path}
        shared = [p for p in own[0] if p not in others and all(p in path for path in own)]
        labels.append(shared[0] if shared else f"network {(group[0].agent.network or 'none')[:6]}")
    return labels
