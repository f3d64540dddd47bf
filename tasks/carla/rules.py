"""RL-ViGen's reward, and the ways in which a drive ends."""

import math
from collections.abc import Iterable
from typing import Any

TICK = 0.05  # s
LOOK_AHEAD = 5.0  # m; progress is measured along the lane's direction there
IMPULSE_COST = 1e-4  # for each N s
CRASH_TICKS = 20  # of contact in a row
STUCK_SPEED, STUCK_TICKS = 0.02, 100  # m/s; checked at multiples of the ticks
# A car that the simulator throws into the air at its start.
THROWN_TICKS, THROWN_SPEED, THROWN_HEIGHT = 20, 1.0, 0.5  # m/s; m above the road at the start


class RewardTracker:
    """Scores one episode, tick by tick."""

    def __init__(self, road_map: Any, ground: float) -> None:
        self.ticks = 0
        self.distance = 0.0  # m along the lanes
        self.ending: str | None = None
        self._map, self._ground = road_map, ground
        self._contacts: set[int] = set()

    @property
    def collisions(self) -> int:
        """Ticks of contact in a row are one collision."""
        return sum(tick - 1 not in self._contacts for tick in self._contacts)

    def score(
        self, location: Any, velocity: Any, steer: float, impacts: Iterable[tuple[int, float]]
    ) -> float:
        """The next tick's reward. A blow is its tick, which may have passed, and its impulse."""
        self.ticks += 1
        impacts = [(tick, impulse) for tick, impulse in impacts if impulse > 0]
        self._contacts.update(tick for tick, _ in impacts)
        progress = 0.0
        lane = self._map.get_waypoint(location, project_to_road=False)
        ahead = lane.next(LOOK_AHEAD) if lane else []
        if not lane:
            self.ending = "off-road"
        elif not (ahead and ahead[0].next(0.1)):
            self.ending = "road-end"
        else:
            yaw = math.radians(ahead[0].transform.rotation.yaw)
            progress = TICK * (velocity.x * math.cos(yaw) + velocity.y * math.sin(yaw))
        self.ending = self.ending or self._other_ending(location, velocity)
        self.distance += progress
        return progress - IMPULSE_COST * sum(impulse for _, impulse in impacts) - abs(steer)

    def _other_ending(self, location: Any, velocity: Any) -> str | None:
        if self._contacts.issuperset(range(self.ticks - CRASH_TICKS + 1, self.ticks + 1)):
            return "crash"
        if self.ticks % STUCK_TICKS == 0 and math.hypot(velocity.x, velocity.y) < STUCK_SPEED:
            return "stuck"
        airborne = velocity.z > THROWN_SPEED or location.z - self._ground > THROWN_HEIGHT
        return "thrown" if airborne and self.ticks <= THROWN_TICKS else None
