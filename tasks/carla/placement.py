"""Where the cars start, and which cars they are.

The arguments typed `Any` are CARLA's objects: `road_map` is a town's map, `library` holds the
blueprints from which actors are spawned, a pose is a `Transform`, and a `lane` is a waypoint on a
lane's centre line. The ego is the agent's car. `name` is the road's name in its level.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import carla
import numpy as np

from vigen.difficulty_presets.schema import Road
from vigen.errors import InputError

# RL-ViGen's car, under its name since CARLA 0.9.12 and its name before.
EGO_NAMES = ("vehicle.lincoln.mkz_2017", "vehicle.lincoln.mkz2017")
NEARBY = 40.0  # m; the nearby cars start up to this far ahead of the agent's car, or behind it
_TRAFFIC_LIFT = 0.22  # m above the road
_MOST_TURN = 30.0  # degrees; a start's heading must differ from its lane's by less


def check_road(road_map: Any, name: str, road: Road) -> None:
    """Refuse a road if a start that an episode may draw lies on no driving lane."""
    for choice in range(len(road.at or road.lanes)):
        for along in road.along:  # the two ends of the range
            _pose(road_map, name, road, choice, along)


def start_pose(road_map: Any, name: str, road: Road, random: np.random.Generator) -> Any:
    """Draw the pose of the agent's car, on the road's surface."""
    choice = int(random.integers(len(road.at or road.lanes)))
    return _pose(road_map, name, road, choice, random.uniform(*road.along))


def lifted(pose: Any, height: float) -> Any:
    place = pose.location
    return carla.Transform(carla.Location(place.x, place.y, place.z + height), pose.rotation)


def blueprint(library: Any, *names: str) -> Any:
    """Return the blueprint of the first of `names` that the server has."""
    known = {candidate.id for candidate in library}
    for name in names:
        if name in known:
            return library.find(name)
    raise InputError(f"The CARLA server has no blueprint {' or '.join(names)}. See docs/carla.md.")


def traffic(
    road_map: Any, library: Any, road: Road, start: Any, random: np.random.Generator
) -> Iterator[tuple[Any, Any]]:
    """Yield the blueprint and pose of each other car."""
    # Sorted, since the server's order is no part of the protocol.
    points = sorted(road_map.get_spawn_points(), key=lambda p: (p.location.x, p.location.y))
    far = [points[k] for k in random.permutation(len(points))[: road.cars - road.nearby]]
    lanes = _lanes_beside(road_map.get_waypoint(start.location))
    near = [_waypoint_near(_choose(lanes, random), random) for _ in range(road.nearby)]
    cars = sorted(car.id for car in library.filter("vehicle.*") if _count_wheels(car) == 4)
    for pose in far + [lifted(lane.transform, _TRAFFIC_LIFT) for lane in near if lane]:
        car = library.find(_choose(cars, random))
        for name in ("color", "driver_id"):
            if car.has_attribute(name) and (values := car.get_attribute(name).recommended_values):
                car.set_attribute(name, _choose(values, random))
        car.set_attribute("role_name", "autopilot")
        yield car, pose


def _pose(road_map: Any, name: str, road: Road, choice: int, along: float) -> Any:
    """Return the pose `along` metres on from the road's start number `choice`.

    A road lists its starts either as positions (`at`) or as lanes of an OpenDRIVE road (`lanes`).
    """
    if road.at:
        x, y = road.at[choice]
        x += along * math.cos(math.radians(road.yaw))
        y += along * math.sin(math.radians(road.yaw))
        lane = road_map.get_waypoint(carla.Location(x, y), project_to_road=False)
        if lane and _degrees_between(lane.transform.rotation.yaw, road.yaw) < _MOST_TURN:
            place = carla.Location(x, y, lane.transform.location.z)
            return carla.Transform(place, carla.Rotation(yaw=road.yaw))
        lacking = f"at x {x:g}, y {y:g} that heads {road.yaw:g} degrees"
    else:
        lane = road_map.get_waypoint_xodr(road.road, road.lanes[choice], along)
        if lane and lane.lane_type == carla.LaneType.Driving:
            return lane.transform
        lacking = f"{road.lanes[choice]} at {along:g} m on road {road.road}"
    raise InputError(
        f"The layout '{name}' cannot start: this server's {road.town} has no driving lane "
        f"{lacking}. Maps change between CARLA's releases. Move or drop the layout in a level of "
        "your own: see docs/carla.md."
    )


def _degrees_between(first: float, second: float) -> float:
    return abs((first - second + 180) % 360 - 180)


def _lanes_beside(lane: Any) -> list[Any]:
    """Return the driving lanes on this side of the road."""
    lanes = [lane]
    for side in ("get_left_lane", "get_right_lane"):
        other = getattr(lane, side)()
        while other and other.lane_id * lane.lane_id > 0:  # an id's sign tells the side
            if other.lane_type == carla.LaneType.Driving:
                lanes.append(other)
            other = getattr(other, side)()
    return lanes


def _waypoint_near(lane: Any, random: np.random.Generator) -> Any:
    """Draw a waypoint ahead or behind in the lane. Return None if the lane ends before it."""
    offset = random.uniform(-NEARBY, NEARBY)
    distance = max(abs(offset), 0.1)
    reached = lane.next(distance) if offset > 0 else lane.previous(distance)
    return reached[0] if reached else None


def _count_wheels(car: Any) -> int:
    name = "number_of_wheels"
    return car.get_attribute(name).as_int() if car.has_attribute(name) else 0


def _choose(options: Sequence[Any], random: np.random.Generator) -> Any:
    return options[int(random.integers(len(options)))]
