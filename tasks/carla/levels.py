"""Check a level for CARLA, choose its road, and list what its protocol id is a hash of.

A level is a test condition. On CARLA it sets the weather, the layout (the roads to start on), or
both. Each of its roads, or else each weather, is a variant. A protocol id is the same for two
scores only if they were measured in the same way.
"""

from typing import Any

from vigen.difficulty_presets.schema import DRIVING_FACTORS, Level, Road
from vigen.errors import InputError
from vigen.tasks.carla.versions import RELEASE
from vigen.tasks.identity import common_parts
from vigen.tasks.spec import TaskSpec

# The training road. `at` holds the x and y of a start in each of its four lanes, in metres.
HIGHWAY = Road(
    town="Town04",
    at=tuple((1.5 + 3.5 * lane, 0.0) for lane in (1, 2, 3, 4)),
    yaw=-90,  # the heading, in degrees
    cars=40,  # other cars in the town
    nearby=8,  # how many of those are placed around the start
)


def check_level(level: Level) -> None:
    """Refuse a level that changes anything but the weather and the layout."""
    if others := [name for name in level.factor_names if name not in DRIVING_FACTORS]:
        raise InputError(
            f"Level '{level.name}' changes {others[0]}, which CARLA's tasks cannot. "
            f"They take {' and '.join(DRIVING_FACTORS)}."
        )


def road_of(level: Level, variant: str) -> tuple[str, Road]:
    """Return the name and the road of a variant. Without a layout, it is the training highway."""
    road = level.road(variant)
    return (variant, road) if road else ("highway", HIGHWAY)


def describe(
    spec: TaskSpec, level: Level, image_size: int, action_repeat: int, server_version: str
) -> dict[str, Any]:
    """Return all that decides a CARLA task's episodes, as JSON data."""
    return {
        **common_parts(spec, level, image_size, action_repeat),
        "renderer": "carla",
        "simulators": {"carla": RELEASE, "carla-server": server_version},
    }
