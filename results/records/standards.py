"""Compare a protocol's parts with the benchmark's. A run does so, and the leaderboard again."""

from collections.abc import Mapping
from typing import Any

from vigen.difficulty_presets.loader import levels_of
from vigen.difficulty_presets.schema import Level
from vigen.results.catalog import Catalog, known_task
from vigen.results.records.run_info import STANDARD_TRACK, ProtocolInfo

PROTOCOL_SEED = 0


def departures(parts: Mapping[str, Any], task: Any, level: Level | None) -> list[str]:
    """Why the scores of these parts are off-protocol. `level` is None for an unknown one."""
    simulators = parts.get("simulators") or {}
    options = {"camera": parts.get("camera"), **(parts.get("options") or {})}
    usual = {"camera": task.camera} | {name: choices[0] for name, choices in task.options}
    episodes = level.episodes_for(task.episodes) if level else task.episodes
    repeat = task.action_repeat_at(level) if level else task.action_repeat
    settings = {
        "episodes": (parts.get("episodes"), episodes),
        "evaluation seed": (parts.get("seed"), PROTOCOL_SEED),
        "action repeat": (parts.get("action_repeat"), repeat),
        "CARLA server": (simulators.get("carla-server"), simulators.get("carla")),
        **{name: (options[name], usual.get(name)) for name in sorted(options)},
    }
    reasons = [
        f"{setting} {used} instead of {standard}"
        for setting, (used, standard) in settings.items()
        if used != standard
    ]
    reasons += [f"a check was skipped: {check}" for check in parts.get("failed_checks", ())]
    if level is None or level.custom:
        reasons.append(f"level {parts.get('level')} is not one of the benchmark's")
    elif parts.get("videos") and not parts["videos"]["is_davis"]:
        reasons.append("its footage is not DAVIS")
    return reasons


def track_of(parts: Mapping[str, Any], task: Any) -> str:
    """Words for what the agent was given. Each track has rankings of its own."""
    size, frames = parts.get("image_size"), parts.get("frame_stack")
    modalities, cameras = parts.get("modalities", []), parts.get("cameras", [])
    kinds = ["adaptive"] * bool(parts.get("adaptive"))
    kinds += ["privileged"] * (not {"segmentation", "state"}.isdisjoint(modalities))
    given = [
        size != task.image_size and f"{size} px",
        frames and f"{frames} frame{'s' * (frames != 1)}",
        "+".join(modalities),
        "+".join(cameras),
    ]
    halves = ", ".join(kinds), ", ".join(filter(None, given))
    return ": ".join(filter(None, halves)) or STANDARD_TRACK


def is_test_level(suite: str, name: str | None) -> bool:
    """Tell whether an agent that was trained on the level of this name has seen a test."""
    level = levels_of(suite).get(name) if name else None
    return bool(level and level.factor_names and not level.training)


def is_outdated(protocol: ProtocolInfo, catalog: Catalog) -> bool:
    """Whether its task or level has since been changed in a way that changes scores."""
    if not (task := known_task(catalog, protocol.task, protocol.suite)):
        return False
    level = levels_of(task.suite).get(protocol.level)
    today = {"task_version": task.version} | ({"level_version": level.version} if level else {})
    return any(protocol.parts.get(name, version) < version for name, version in today.items())
