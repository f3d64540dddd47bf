"""Merge a user's flags with the file that `--config` names.

That file is either written by hand, or is the `settings.yaml` of an earlier training run.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from vigen.baselines.algorithms.registry import canonical, find_algorithm
from vigen.benchmark.messages import note
from vigen.benchmark.training.hyperparameters import settings_of
from vigen.benchmark.training.runs import read_settings_file
from vigen.names import fold
from vigen.tasks.registry import find_task

# A run's own settings.yaml has all of these, and a file that a person wrote hardly ever does.
_IN_A_RUNS_FILE = {"renderer", "threads", "save_every", "noise_clip"}
# The keys that say which runs to train, in each spelling, and their flags.
_RUN_KEYS = {
    "algo": "algo",
    "algos": "algo",
    "algorithm": "algo",
    "algorithms": "algo",
    "task": "task",
    "tasks": "task",
    "seed": "seed",
    "seeds": "seed",
    "profile": "profile",
    "name": "name",
}


def merged_with_config(
    path: Path | None, flags: Mapping[str, Any], settings: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return two mappings: which runs to train, and their hyperparameters.

    The first has those of algo, task, seed, profile and name that were given. `flags` and
    `settings` are the same two from the command line, and they win over the file at `path`.
    """
    flagged = {key: value for key, value in flags.items() if value}
    if path is None:
        return flagged, dict(settings)
    saved = read_settings_file(path)
    about = {_RUN_KEYS[key]: saved.pop(key) for key in list(saved) if key in _RUN_KEYS}
    saved = _settings_to_keep(path, about, saved, flagged)
    if flagged.keys() & {"algo", "profile"}:
        about.pop("name", None)  # the file's would mislabel another method
    return about | flagged, saved | dict(settings)


def _settings_to_keep(
    path: Path, about: dict[str, Any], saved: dict[str, Any], flagged: dict[str, Any]
) -> dict[str, Any]:
    """Return the file's settings.

    If a run wrote the file and the flags name another method, task or profile, return only the
    settings in which that run differed from its defaults.

    `about` holds the file's algo, task and so on, `saved` the rest of the file, and `flagged` the
    command line's algo, task and so on.
    """
    settings = {key: value for key, value in saved.items() if key != "code_sha256"}
    keys = ("algo", "task", "profile")
    names_one_run = all(isinstance(about.get(key), str) for key in keys)
    is_a_runs_file = names_one_run and saved.keys() >= _IN_A_RUNS_FILE
    if not (is_a_runs_file and flagged.keys() & keys):
        return settings
    task = find_task(about["task"])
    kind = find_algorithm(about["algo"], task.suite)
    defaults = settings_of(kind, task, about["profile"], {})
    is_same_run = (
        {*map(canonical, flagged.get("algo", ()))} <= {canonical(about["algo"])}
        and {*map(find_task, flagged.get("task", ()))} <= {task}
        and fold(flagged.get("profile", about["profile"])) == about["profile"]
    )
    if is_same_run:
        return settings
    chosen = {key: value for key, value in settings.items() if value != defaults.get(key)}
    listed = ", ".join(f"{key}={value}" for key, value in chosen.items()) or "nothing"
    note(
        f"{path} is of {kind.name} on {task.id}, in the profile {about['profile']}. Only what it "
        f"changed there is taken over: {listed}."
    )
    return chosen
