"""Decide which agents are one method's seeds, and give every other one a name of its own."""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from vigen.benchmark.agents.entry import Entry
from vigen.benchmark.agents.metadata import without_seeds
from vigen.benchmark.messages import note, without_home
from vigen.errors import InputError
from vigen.files import short_id
from vigen.results.grouping import grouped
from vigen.results.render.text import one_line

_MOST_SETTINGS_IN_A_NAME = 3
# Words in the names of settings that say where or when a run was made, and change no agent.
_BOOKKEEPING = re.compile(
    r"(^|[._-])(seeds?|dir|folder|path|root|out|output|id|uuid|device|cuda|gpus?|workers|threads|"
    r"compile|_?wandb|tb|tensorboard|log|logdir|logging|eval|save|video|resume|timestamp|date|git|"
    r"host|hostname|port|tags?|group|notes?|comment|experiment|(exp|run|job)_?name)([._-]|$)",
    re.IGNORECASE,
)
_RUN_MARK = re.compile(r"\d{4}[.-]\d\d[.-]\d\d|\d\d-\d\d-\d\d|^\d{6}_|^(run[-_]?)?\d+$")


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
    return _by_folder(_by_network(_by_settings(_by_value(entries))))


def _by_settings(entries: list[Entry]) -> list[Entry]:
    """Runs of one task whose settings differ are an ablation. Each is named by those settings."""
    renamed: dict[Entry, Entry] = {}
    for (name, _), named in grouped(entries, lambda e: (e.name, e.task.suite)).items():
        of_each_task = grouped(named, lambda entry: entry.task).values()
        differing = list({key: None for same in of_each_task for key in _differing_settings(same)})
        if not differing:
            continue
        spellings: dict[float | str, str] = {}  # the first of each value's, so that names agree
        for entry in named:
            values = {
                key: spellings.setdefault(_as_number(entry.settings[key]), entry.settings[key])
                for key in differing
                if key in entry.settings
            }
            stated = (f"{key}={value}" for key, value in values.items())
            label = ", ".join(islice(stated, _MOST_SETTINGS_IN_A_NAME)) or "no config"
            if len(differing) > _MOST_SETTINGS_IN_A_NAME:
                label += f", {short_id(values)[:6]}"
            renamed[entry] = replace(entry, name=f"{name} [{one_line(label)}]")
        note(
            f"The runs of {name} differ in {', '.join(differing)}, so they are scored apart. To "
            "pool them as seeds, list them in a manifest."
        )
    return [renamed.get(entry, entry) for entry in entries]


def _differing_settings(entries: Sequence[Entry]) -> list[str]:
    """Return the settings that tell these runs apart, but for copies of others or of the seed."""
    differing: dict[tuple[str | None, ...], str] = {}
    keys = {key: None for entry in entries for key in entry.settings}
    for key in sorted(keys, key=lambda key: key.count(".")):
        stating = [entry for entry in entries if key in entry.settings]
        values = {_as_number(entry.settings[key]) for entry in stating}
        seedless = {
            re.sub(rf"(?<![\d.]){e.train_seed}(?![\d.])", "", e.settings[key]) for e in stating
        }
        if len(values) > 1 and len(seedless) > 1 and not _BOOKKEEPING.search(key):
            differing.setdefault(tuple(entry.settings.get(key) for entry in entries), key)
    return list(differing.values())


def _as_number(text: str) -> float | str:
    """`1e-4` and `0.0001` are one value."""
    try:
        return float(text) if math.isfinite(float(text)) else text
    except ValueError:
        return text


def _by_folder(entries: list[Entry]) -> list[Entry]:
    """Files that only their paths name are seeds only if those differ in no more than the run."""
    renamed: dict[Entry, Entry] = {}
    guessed = [entry for entry in entries if entry.named_by_path and entry.train_seed is not None]
    for (name, _), pooled in grouped(guessed, lambda e: (e.name, e.task)).items():
        places = grouped(pooled, _method_folders)
        if len(places) == 1:
            continue
        for place, members in places.items():
            own = [part for part in place if not all(part in other for other in places)]
            label = "/".join(own) or (place[-1] if place else ".")
            renamed |= {entry: replace(entry, name=f"{name} [{label}]") for entry in members}
        note(
            f"The files of {name} lie in folders of different names, so they are scored apart. To "
            "pool them as seeds, give --name."
        )
    return [renamed.get(entry, entry) for entry in entries]


def _method_folders(entry: Entry) -> tuple[str, ...]:
    """Return the folders above an agent's file, without any seed, date, time or run number."""
    parts = (_RUN_MARK.sub("", part) for part in without_seeds(entry.agent.location).parent.parts)
    return tuple(filter(None, (part.strip("-_., ") for part in parts)))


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
