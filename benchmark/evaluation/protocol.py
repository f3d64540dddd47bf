"""The protocol of one task at one level: all that defines the test, and its id.

The definition is the dict `parts`, and the id is its hash, so scores with one id took the same
test. An entry is one agent on one task. `off_protocol` lists where the test departs from the
standard one.
"""

from vigen.benchmark.agents.entry import Entry
from vigen.benchmark.request import EvaluationRequest
from vigen.difficulty_presets.schema import Level
from vigen.files import short_id
from vigen.results.records.run_info import ProtocolInfo
from vigen.results.records.standards import departures, track_of
from vigen.tasks.carla import levels as driving
from vigen.tasks.carla.versions import RELEASE
from vigen.tasks.identity import describe


def protocol_of(
    entry: Entry, level: Level, request: EvaluationRequest, server_version: str = RELEASE
) -> ProtocolInfo:
    """Return the entry's protocol at a level. This also fetches assets and tries the renderer."""
    task = entry.task
    episodes = request.episodes or level.episodes_for(task.episodes)
    repeat = entry.action_repeat_at(level)
    if task.needs_server:
        parts = driving.describe(task, level, entry.image_size, repeat, server_version)
    else:
        parts = describe(
            task, level, request.renderer, request.assets, entry.image_size, repeat, entry.options
        )
    parts |= {"episodes": episodes, "seed": request.seed} | entry.sensors.changed()
    if entry.adapts:
        parts["adaptive"] = True
    if entry.agent.failed_checks:
        parts["failed_checks"] = list(entry.agent.failed_checks)
    return ProtocolInfo(
        id=short_id(parts),
        suite=task.suite,
        task=task.name,
        level=level.name,
        parts=parts,
        off_protocol=departures(parts, task, level),
        track=track_of(parts, task),
    )
