"""What a user's flags ask for is merged here with the file that `--config` names."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from vigen.baselines.algorithms.registry import canonical, find_algorithm
from vigen.benchmark.messages import note
from vigen.benchmark.training.hyperparameters import settings_of
from vigen.benchmark.training.runs import read_settings_file, recipes_version_of
from vigen.names import fold
from vigen.tasks.registry import find_task

_IN_A_RUNS_FILE = {"renderer", "threads", "save_every", "noise_clip"}  # and hardly in a typed one
_RUN_KEYS = {
    **dict.fromkeys(("algo", "algos", "algorithm", "algorithms"), "algo"),
    **{"task": "task", "tasks": "task", "seed": "seed", "seeds": "seed"},
    **{"profile": "profile", "name": "name"},
}


def merged_with_config(
    path: Path | None, flags: Mapping[str, Any], settings: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the algo, task, seed, profile and name, and the settings. Flags win over the file."""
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
    """Return the file's settings. Of a run's, another method or task takes only those changed."""

    version = recipes_version_of(saved)
    settings = {k: v for k, v in saved.items() if k not in ("recipes_version", "code_sha256")}
    keys = ("algo", "task", "profile")
    by_a_run = all(isinstance(about.get(key), str) for key in keys) and {*saved} >= _IN_A_RUNS_FILE
    if not (by_a_run and flagged.keys() & keys):
        return settings
    task = find_task(about["task"])
    kind = find_algorithm(about["algo"], task.suite)
    usual = settings_of(kind, task, about["profile"], {}, version)
    same = (
        {*map(canonical, flagged.get("algo", ()))} <= {canonical(about["algo"])}
        and {*map(find_task, flagged.get("task", ()))} <= {task}
        and fold(flagged.get("profile", about["profile"])) == about["profile"]
    )
    if same:
        return settings
    chosen = {key: value for key, value in settings.items() if value != usual.get(key)}
    listed = ", ".join(f"{key}={value}" for key, value in chosen.items()) or "nothing"
    note(
        f"{path} is of {kind.name} on {task.id}, in the profile {about['profile']}. Only what it "
        f"changed there is taken over: {listed}."
    )
    return chosen
