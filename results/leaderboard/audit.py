"""Decide whether an evaluation run may go on the leaderboard.

A *protocol* is how one task was scored at one level, and its `parts` are those settings by name. It
is *off-protocol* if they depart from the benchmark's standard ones. A run that says so is refused.
One that does not is still checked against this release's tasks and levels.
"""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from vigen.difficulty_presets.loader import levels_of
from vigen.errors import InputError
from vigen.files import short_id
from vigen.results.catalog import Catalog, known_task
from vigen.results.records.run_info import ProtocolInfo
from vigen.results.records.runs import Run
from vigen.results.records.standards import departures, is_outdated, track_of
from vigen.results.sources import ranges


def audit(run: Run, agents: Sequence[str], catalog: Catalog) -> None:
    """Raise InputError if the episodes of `agents` are off-protocol, or could not have happened."""
    rows = run.episodes[run.episodes["agent"].isin(agents)]
    by_protocol = dict(iter(rows.groupby("protocol_id")))
    for protocol in (p for p in run.info.protocols if p.id in by_protocol):
        episodes = by_protocol[protocol.id]
        which = f"{episodes['agent'].iloc[0]} on {protocol.task} at {protocol.level}"
        reasons = list(protocol.off_protocol)
        problem = None
        # Of a plug-in's task that is not installed here, only the records' own word is known.
        if task := known_task(catalog, protocol.task, protocol.suite):
            level = levels_of(task.suite).get(protocol.level)
            reasons = reasons or departures(protocol.parts, task, level)
            if not reasons:
                problem = _find_mismatch(protocol, run, task, catalog)
                problem = problem or _find_impossible_value(episodes, protocol, task)
        if reasons:
            listed = "; ".join(reason.rstrip(".") for reason in reasons)
            raise InputError(f"{which} is off-protocol: {listed}. Score it with the defaults.")
        if problem:
            raise InputError(
                f"{which} cannot be ranked: {problem} in {run.folder}. Score it again."
            )


def _find_mismatch(protocol: ProtocolInfo, run: Run, task: Any, catalog: Catalog) -> str | None:
    """Return how the run's test differs from this release's, or None if it does not.

    The text is a clause that `audit` continues with "in FOLDER".
    """
    level = levels_of(task.suite)[protocol.level]
    expected: dict[str, object] = {"task": f"{protocol.suite}/{protocol.task}", "level": level.name}
    # These parts are not compared for a run of an earlier version of the task or level.
    if not is_outdated(protocol, catalog):
        expected |= {
            "task": task.id,
            "task_version": task.version,
            "level_version": level.version,
            "horizon": task.horizon,
            "variants": list(level.variants),
            "factors": short_id(level.factors(task.scene)),
        }
    for name, value in expected.items():
        if protocol.parts.get(name) != value:
            return f"its {name} is {protocol.parts.get(name)}, where this release has {value},"
    track = track_of(protocol.parts, task)
    if protocol.track != track:
        return f"its track is {protocol.track}, where its settings make {track},"
    standard = sorted(each.name for each in catalog.default_tasks(task.suite))
    if sorted(run.info.suite_tasks) != standard:
        return f"the suite's tasks are not {', '.join(standard)}"
    return None


def _find_impossible_value(episodes: pd.DataFrame, protocol: ProtocolInfo, task: Any) -> str | None:
    """Describe a value that no episode of this protocol can have, or return None.

    The text is a clause that `audit` continues with "in FOLDER".
    """
    parts = protocol.parts
    steps = math.ceil(task.horizon / parts["action_repeat"])
    own_rewards = task.simulation.startswith("vigen.")  # a plug-in's task may earn anything
    limits = {
        "return": ranges.possible(task.suite, [task.name]) if own_rewards else ranges.ANY,
        "episode": (0, parts["episodes"] - 1),
        "length": (1, steps),
        "success": (0, 1),
    }
    for column, (low, high) in limits.items():
        values = episodes[column].dropna()
        beyond = values[~values.between(low - 1e-6, high + 1e-6)]
        if len(beyond):
            return f"'{column}' is {beyond.iloc[0]:g}, outside {low:g} to {high:g},"
    if others := set(episodes["variant"]) - set(parts.get("variants") or [""]):
        return f"the level has no variant '{others.pop()}', which is"
    return None
