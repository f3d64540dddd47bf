"""RL-ViGen's reward, and the ways in which a drive ends.

A tick is one step of the simulator. Its reward is the metres gained along the lane, less a cost for
collisions and the magnitude of the steering.
"""

import math
from collections.abc import Iterable
from typing import Any

TICK = 0.05  # s
LOOK_AHEAD = 5.0  # m; progress is measured along the lane's direction there
IMPULSE_COST = 1e-4  # reward lost for each newton-second of a collision's impulse
CRASH_TICKS = 20  # this many ticks of contact in a row end the drive
STUCK_SPEED = 0.02  # m/s
STUCK_TICKS = 100  # the speed is checked at each multiple of this
# The simulator may throw a car into the air at its start. The drive then ends as "thrown": that
# is, if the car passes this speed or height within this many ticks.
THROWN_TICKS = 20
THROWN_SPEED = 1.0  # m/s upwards
THROWN_HEIGHT = 0.5  # m above the road at the start


class RewardTracker:
    """Scores one episode, tick by tick."""

    def __init__(self, road_map: Any, ground: float) -> None:
        self.ticks = 0
        self.distance = 0.0  # m along the lanes
        self.ending: str | None = None  # why the drive ended; None while it goes on
        self._map = road_map
        self._ground = ground  # m, the road's height at the start
        self._contact_ticks: set[int] = set()

    @property
    def collisions(self) -> int:
        """Count the collisions so far. Ticks of contact in a row are one collision."""
        return sum(tick - 1 not in self._contact_ticks for tick in self._contact_ticks)

    def score(
        self, location: Any, velocity: Any, steer: float, impacts: Iterable[tuple[int, float]]
    ) -> float:
        """Count one more tick, return its reward, and set `ending` if it ends the drive.

        Each impact is the number of its tick in the episode, and its impulse. One that was reported
        late belongs to an earlier tick, but is paid for in this one.
        """
        self.ticks += 1
        impacts = [(tick, impulse) for tick, impulse in impacts if impulse > 0]
        self._contact_ticks.update(tick for tick, _ in impacts)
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
        if self._contact_ticks.issuperset(range(self.ticks - CRASH_TICKS + 1, self.ticks + 1)):
            return "crash"
        if self.ticks % STUCK_TICKS == 0 and math.hypot(velocity.x, velocity.y) < STUCK_SPEED:
            return "stuck"
        airborne = velocity.z > THROWN_SPEED or location.z - self._ground > THROWN_HEIGHT
        return "thrown" if airborne and self.ticks <= THROWN_TICKS else None
