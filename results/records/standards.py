"""Compare a run's settings with the benchmark's, when it is scored and for the leaderboard.

A protocol is how one task is scored at one level, and its `parts` are those settings as `run.json`
stores them: episodes, seed, camera, versions and so on. A run is off-protocol if they differ from
the benchmark's. `task` is a `TaskSpec`.
"""

from collections.abc import Mapping
from typing import Any

from vigen.difficulty_presets.loader import levels_of
from vigen.difficulty_presets.schema import Level
from vigen.results.catalog import Catalog, known_task
from vigen.results.records.run_info import STANDARD_TRACK, ProtocolInfo

PROTOCOL_SEED = 0  # the benchmark's evaluation seed


def departures(parts: Mapping[str, Any], task: Any, level: Level | None) -> list[str]:
    """Return the reasons why these parts are off-protocol. `level` is None for an unknown one."""
    simulators = parts.get("simulators") or {}
    options = {"camera": parts.get("camera"), **(parts.get("options") or {})}
    usual = {"camera": task.camera} | {name: choices[0] for name, choices in task.options}
    episodes = level.episodes_for(task.episodes) if level else task.episodes
    repeat = task.action_repeat_at(level) if level else task.action_repeat
    settings = {  # each as it was used, and as the benchmark has it
        "episodes": (parts.get("episodes"), episodes),
        "evaluation seed": (parts.get("seed"), PROTOCOL_SEED),
        "action repeat": (parts.get("action_repeat"), repeat),
        # The server's version must be the client's. In other suites both are None.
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
    """Return the track's name, which says what the agent was given. Each track is ranked apart.

    It is "standard", or a name such as "privileged: 128 px, rgb+state".
    """
    modalities = parts.get("modalities", [])
    kinds = []
    if parts.get("adaptive"):
        kinds.append("adaptive")
    if "segmentation" in modalities or "state" in modalities:
        kinds.append("privileged")

    inputs = []
    size = parts.get("image_size")
    if size != task.image_size:
        inputs.append(f"{size} px")
    if frames := parts.get("frame_stack"):
        inputs.append(f"{frames} frame" if frames == 1 else f"{frames} frames")
    inputs += filter(None, ["+".join(modalities), "+".join(parts.get("cameras", []))])

    halves = [", ".join(half) for half in (kinds, inputs) if half]
    return ": ".join(halves) or STANDARD_TRACK


def is_test_level(suite: str, name: str | None) -> bool:
    """Tell whether an agent that was trained on the level of this name has seen a test."""
    level = levels_of(suite).get(name) if name else None
    # A test level changes something in the scene, and is not one that is meant for training.
    return bool(level and level.factor_names and not level.training)


def is_outdated(protocol: ProtocolInfo, catalog: Catalog) -> bool:
    """Tell whether the protocol's task or level has since changed in a way that changes scores."""
    task = known_task(catalog, protocol.task, protocol.suite)
    if not task:
        return False
    current = {"task_version": task.version}
    if level := levels_of(task.suite).get(protocol.level):
        current["level_version"] = level.version
    return any(protocol.parts.get(name, version) < version for name, version in current.items())
