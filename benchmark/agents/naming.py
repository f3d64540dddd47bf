"""Decide which agents are one method's seeds, and give every other one a name of its own.

An entry is one agent on one task. Tables average the entries of one name as training seeds, so
unlike agents that share a name get a label in brackets, as in "SVEA [lr=1e-4]".
"""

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

_MAX_SETTINGS_IN_NAME = 3
# Words in the names of settings that say where or when a run was made, and change no agent.
_BOOKKEEPING = re.compile(
    r"(^|[._-])(seeds?|dir|folder|path|root|out|output|id|uuid|device|cuda|gpus?|workers|threads|"
    r"compile|_?wandb|tb|tensorboard|log|logdir|logging|eval|save|video|resume|timestamp|date|git|"
    r"host|hostname|port|tags?|group|notes?|comment|experiment|(exp|run|job)_?name)([._-]|$)",
    re.IGNORECASE,
)
# A date, a time or a run's number in the name of a folder.
_RUN_MARK = re.compile(r"\d{4}[.-]\d\d[.-]\d\d|\d\d-\d\d-\d\d|^\d{6}_|^(run[-_]?)?\d+$")


def drop_duplicates(entries: list[Entry]) -> list[Entry]:
    """Keep one entry for each agent, so that a copy of a file does not count as another seed."""
    # The key's `view` is the entry's other test conditions, such as its image size.
    kept: dict[tuple[object, ...], Entry] = {}
    for entry in entries:
        key = (entry.name, entry.agent.sha256, entry.task, entry.action_repeat, entry.view)
        first = kept.setdefault(key, entry)
        # `flipped` means that the agent is given its frames the other way up.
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


def separate_methods(entries: list[Entry]) -> list[Entry]:
    """Rename the agents that share a name but cannot be seeds of one method."""
    entries = _separate_by_value(entries)
    entries = _separate_by_settings(entries)
    entries = _separate_by_network(entries)
    return _separate_by_folder(entries)


def _separate_by_settings(entries: list[Entry]) -> list[Entry]:
    """Rename the runs of an ablation after the training settings in which they differ."""
    renamed: dict[Entry, Entry] = {}
    for (name, _), named in grouped(entries, lambda e: (e.name, e.task.suite)).items():
        differing: list[str] = []
        for of_task in grouped(named, lambda entry: entry.task).values():
            differing += [key for key in _differing_settings(of_task) if key not in differing]
        if not differing:
            continue
        # Each value keeps its first spelling, so that 1e-4 and 0.0001 give one name.
        spellings: dict[float | str, str] = {}
        for entry in named:
            values = {
                key: spellings.setdefault(_as_number(entry.settings[key]), entry.settings[key])
                for key in differing
                if key in entry.settings
            }
            stated = (f"{key}={value}" for key, value in values.items())
            label = ", ".join(islice(stated, _MAX_SETTINGS_IN_NAME)) or "no config"
            # The settings that are shown may not tell two runs apart, so add a hash of them all.
            if len(differing) > _MAX_SETTINGS_IN_NAME:
                label += f", {short_id(values)[:6]}"
            renamed[entry] = replace(entry, name=f"{name} [{one_line(label)}]")
        note(
            f"The runs of {name} differ in {', '.join(differing)}, so they are scored apart. To "
            "pool them as seeds, list them in a manifest."
        )
    return [renamed.get(entry, entry) for entry in entries]


def _differing_settings(entries: Sequence[Entry]) -> list[str]:
    """Return the names of the settings in which these runs differ.

    Settings that only repeat the seed or another setting are left out, and so is bookkeeping.
    """
    # The names are keyed by the runs' values, so of settings that always agree only one is kept.
    differing: dict[tuple[str | None, ...], str] = {}
    keys = dict.fromkeys(key for entry in entries for key in entry.settings)
    # Less deeply nested names come first, so that `lr` is kept rather than `agent.lr`.
    for key in sorted(keys, key=lambda key: key.count(".")):
        stating = [entry for entry in entries if key in entry.settings]
        values = {_as_number(entry.settings[key]) for entry in stating}
        # With the run's own seed cut out, values such as `svea_1` and `svea_2` become one.
        seedless = {
            re.sub(rf"(?<![\d.]){e.train_seed}(?![\d.])", "", e.settings[key]) for e in stating
        }
        if len(values) > 1 and len(seedless) > 1 and not _BOOKKEEPING.search(key):
            differing.setdefault(tuple(entry.settings.get(key) for entry in entries), key)
    return list(differing.values())


def _as_number(text: str) -> float | str:
    """Parse a setting if it is a number, so that `1e-4` and `0.0001` are one value."""
    try:
        return float(text) if math.isfinite(float(text)) else text
    except ValueError:
        return text


def _separate_by_folder(entries: list[Entry]) -> list[Entry]:
    """Rename agents that are named after their files, if those lie in different folders.

    Folders that differ only in a seed, date, time or run number count as the same.
    """
    renamed: dict[Entry, Entry] = {}
    guessed = [entry for entry in entries if entry.named_by_path and entry.train_seed is not None]
    for (name, _), pooled in grouped(guessed, lambda e: (e.name, e.task)).items():
        places = grouped(pooled, _method_folders)
        if len(places) == 1:
            continue
        for place, members in places.items():
            # A place is a path's folder names. Label it by those that not every place has.
            own = [part for part in place if not all(part in other for other in places)]
            if own:
                label = "/".join(own)
            elif place:
                label = place[-1]
            else:
                label = "."
            renamed |= {entry: replace(entry, name=f"{name} [{label}]") for entry in members}
        note(
            f"The files of {name} lie in folders of different names, so they are scored apart. To "
            "pool them as seeds, give --name."
        )
    return [renamed.get(entry, entry) for entry in entries]


def _method_folders(entry: Entry) -> tuple[str, ...]:
    """Return the folders above an agent's file, without any seed, date, time or run number."""
    folders = without_seeds(entry.agent.location).parent.parts
    names = [_RUN_MARK.sub("", folder).strip("-_., ") for folder in folders]
    return tuple(name for name in names if name)


def _separate_by_value(entries: list[Entry]) -> list[Entry]:
    """Rename agents after their values of `--agent`, where two values hold the same seed.

    With `--agent base/ mine/`, seed 1 of SVEA in both folders means two variants of SVEA.
    """
    # An entry's `value` is the argument of --agent that led to it, such as `base/`.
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


def _separate_by_network(entries: list[Entry]) -> list[Entry]:
    """Rename agents that share a name but have different architectures on one task.

    A name that comes from a path is weaker evidence, so those agents must agree across tasks too.
    """
    renamed: dict[Entry, Entry] = {}
    for (name, _), named in grouped(entries, lambda e: (e.name, e.task.suite)).items():
        alike = grouped(named, lambda entry: None if entry.named_by_path else entry.task)
        if all(len({entry.agent.network for entry in same}) == 1 for same in alike.values()):
            continue
        networks = grouped(named, lambda entry: entry.agent.network)
        labels = _network_labels(list(networks.values()))
        for label, members in zip(labels, networks.values(), strict=True):
            renamed |= {entry: replace(entry, name=f"{name} [{label}]") for entry in members}
        note(f"{name} has different networks, which are scored apart: {', '.join(labels)}.")
    return [renamed.get(entry, entry) for entry in entries]


def _network_labels(groups: Sequence[Sequence[Entry]]) -> list[str]:
    """Label each group by a folder that only it lies in, or else by its network's hash."""
    paths = [[without_seeds(entry.agent.location).parts for entry in group] for group in groups]
    labels = []
    for group, own in zip(groups, paths, strict=True):
        of_others = {part for other in paths if other is not own for path in other for part in path}
        shared = [part for part in own[0] if all(part in path for path in own)]
        distinctive = [part for part in shared if part not in of_others]
        if distinctive:
            labels.append(distinctive[0])
        else:
            network = group[0].agent.network or "none"
            labels.append(f"network {network[:6]}")
    return labels
