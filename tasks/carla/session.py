"""Set episodes up on a CARLA server and drive them. This runs in the child process of a `Link`.

A tick is one step of the simulator, and a frame is the server's number for a tick. "The clock is
stopped" means CARLA's synchronous mode, in which the server moves only when we tick it. The ego is
the agent's car, and an actor is anything that is spawned: a car or a sensor.
"""

import math
import socket
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import carla
import numpy as np

from vigen.difficulty_presets.schema import Road, Weather
from vigen.errors import InputError, RunError
from vigen.tasks.carla import placement, sensors
from vigen.tasks.carla.addresses import LOADING_TICKS, tick_seconds
from vigen.tasks.carla.messages import EpisodeSetup, StepResult
from vigen.tasks.carla.rules import TICK, RewardTracker
from vigen.tasks.carla.weather import training_weather
from vigen.tasks.streams import TRAINING_PREFIX, random_stream

SETTLING_TICKS = 40  # ticks for the car to land, and for a new camera's exposure to adapt
LEAD_TICKS = 5  # ticks from the traffic's start to the first observation
GAP = 2.0  # m; each other car keeps this far behind the one ahead
SLOWER = 30.0  # the other cars drive this many percent below the speed limit
_LIFTS = (0.1, 0.3, 0.6)  # m; heights to try, since a car that touches the road cannot spawn
_SETTLING_SECONDS = 0.5  # to wait for an image that may never come, as the first often do not
_JOINING_SECONDS = 0.2  # to wait for a frame that a new client may have missed
# The server's settings that are saved before we change them, and restored by `close`.
_SETTINGS = (
    "synchronous_mode",
    "no_rendering_mode",
    "fixed_delta_seconds",
    "substepping",
    "max_substep_delta_time",
    "max_substeps",
    "max_culling_distance",
    "deterministic_ragdolls",
    "tile_stream_distance",
    "actor_active_distance",
    "spectator_as_ego",
)


class Session:
    """CARLA's client. `Link.call` runs the public methods by name."""

    def __init__(self, host: str, port: int) -> None:
        # One thread hands over the sensors' data, so a collision comes before its tick's image.
        self._client = carla.Client(host, port, 1)
        self._timeout = tick_seconds()
        self._original_settings: Mapping[str, Any] | None = None
        self._world: Any = None
        self._map: Any = None
        self._town: str | None = None
        self._actors: list[int] = []
        self._sensors: sensors.Sensors | None = None
        self._traffic_manager: Any = None

    def version(self, seconds: float) -> str:
        """Return the server's version, waiting up to `seconds` for it."""
        self._client.set_timeout(seconds)
        return self._client.get_server_version()

    def towns(self) -> list[str]:
        return sorted(path.rpartition("/")[2] for path in self._client.get_available_maps())

    def settings(self) -> dict[str, Any]:
        self._client.set_timeout(LOADING_TICKS * self._timeout)
        self._world = self._client.get_world()
        settings = self._world.get_settings()
        return {name: getattr(settings, name) for name in _SETTINGS}

    def take_over(self, original_settings: Mapping[str, Any]) -> None:
        """Stop the server's clock, and remember the settings that `close` puts back."""
        self._original_settings = original_settings
        self._wait_for_first_frame()
        self._set_fixed_time_step()

    def adopt(self, original_settings: Mapping[str, Any]) -> None:
        """Take over the actors and saved settings of a session that died, for `close` to tidy."""
        self._client.set_timeout(self._timeout)
        self._world = self._client.get_world()
        self._original_settings = original_settings
        self._wait_for_first_frame()
        # The town was loaded by that session, so each car and sensor in it is ours.
        ours = ("vehicle.", "sensor.")
        self._actors = sorted(a.id for a in self._world.get_actors() if a.type_id.startswith(ours))

    def check(self, roads: Mapping[str, Road]) -> None:
        """Refuse now a server that lacks a town, lane or blueprint that an episode would need."""
        for name, road in roads.items():
            self._load_town(road.town, afresh=False)
            placement.check_road(self._map, name, road)
        library = self._world.get_blueprint_library()
        placement.blueprint(library, *placement.EGO_NAMES)
        sensors.blueprints(library, 1)

    def start(self, setup: EpisodeSetup) -> np.ndarray:
        """Set an episode up, and return its first image."""
        self._client.set_timeout(LOADING_TICKS * self._timeout)
        self._remove_actors()
        self._load_town(setup.road.town, afresh=setup.reload)
        self._setup = setup
        self._set_weather(setup.weather or training_weather(setup.first_tick))
        random = _stream(setup, "start state")
        pose = placement.start_pose(self._map, setup.road_name, setup.road, random)
        library = self._world.get_blueprint_library()
        self._ego = self._spawn_ego(library, pose)
        self._sensors = sensors.Sensors(
            *(self._attach(*sensor) for sensor in sensors.blueprints(library, setup.image_size))
        )
        for _ in range(SETTLING_TICKS):
            frame = self._world.tick()
            with suppress(RunError):
                self._sensors.image(frame, _SETTLING_SECONDS)
        self._start_traffic(library, pose)
        if setup.road.speed:
            velocity = pose.get_forward_vector() * setup.road.speed
            self._apply_command(carla.command.ApplyTargetVelocity(self._ego.id, velocity))
        for _ in range(LEAD_TICKS):
            self._first_frame = self._world.tick()
            image = self._sensors.image(self._first_frame, 3 * self._timeout)
        self._sensors.impacts()  # discards those of the landing
        self._tracker = RewardTracker(self._map, pose.location.z)
        self._client.set_timeout(self._timeout)
        return image

    def drive(self, steer: float, pedal: float, ticks: int) -> StepResult:
        """Hold the controls for `ticks` ticks, or until the episode ends.

        Both controls run from -1 to 1. A positive `pedal` is throttle, and a negative one brake.
        """
        assert self._sensors
        control = carla.VehicleControl(throttle=max(pedal, 0), steer=steer, brake=max(-pedal, 0))
        self._apply_command(carla.command.ApplyVehicleControl(self._ego.id, control))
        tracker = self._tracker
        rewards: list[float] = []
        while len(rewards) < ticks and not tracker.ending:
            # Without a weather of the level's, the training weather drifts on at each tick.
            if not self._setup.weather:
                self._set_weather(training_weather(self._setup.first_tick + tracker.ticks))
            frame = self._world.tick()
            snapshot = self._world.get_snapshot()
            if not snapshot.frame == frame == self._first_frame + tracker.ticks + 1:
                raise RunError("another client is moving the server's clock")
            image = self._sensors.image(frame, self._timeout)
            car = snapshot.find(self._ego.id)
            if car is None:
                raise RunError("the agent's car has vanished")
            impacts = [(at - self._first_frame, impulse) for at, impulse in self._sensors.impacts()]
            location = car.get_transform().location
            rewards.append(tracker.score(location, car.get_velocity(), steer, impacts))
        if not math.isfinite(sum(rewards)):
            raise RunError("the car's physics diverged")
        return StepResult(image, rewards, tracker.distance, tracker.collisions, tracker.ending)

    def close(self) -> None:
        """Destroy our actors, and restore the server's settings."""
        if self._original_settings is None:  # the server was never taken over
            return
        self._client.set_timeout(self._timeout / 2)
        for step in (self._remove_actors, self._restore_settings):
            try:
                step()
            except RuntimeError as error:
                if "time-out" in str(error):  # the server hangs, and would again
                    return

    def _wait_for_first_frame(self) -> None:
        """Tick until the client has a frame. Before that, it knows no actor and no tick's end.

        It subscribes in the background, so on a stopped clock it can miss the first ticks.
        """
        deadline = time.monotonic() + self._timeout
        while not self._world.get_snapshot().frame:
            if time.monotonic() > deadline:
                raise RunError(f"it sent no frame within {self._timeout:g} s")
            with suppress(RuntimeError):
                self._world.tick(_JOINING_SECONDS)

    def _restore_settings(self) -> None:
        assert self._original_settings
        settings = carla.WorldSettings()
        for name, value in self._original_settings.items():
            setattr(settings, name, value)
        self._client.get_world().apply_settings(settings)

    def _set_fixed_time_step(self) -> None:
        # New settings, so that nothing of the server's own reaches the score.
        settings = carla.WorldSettings(synchronous_mode=True, fixed_delta_seconds=TICK)
        self._world.apply_settings(settings)

    def _load_town(self, town: str, *, afresh: bool) -> None:
        """Load the town, unless it is loaded and need not be fresh.

        CARLA's physics repeats only in a town that was loaded with the clock stopped.
        """
        if town != self._town:
            towns = self.towns()
            if town not in towns:
                raise InputError(
                    f"The CARLA server has no {town}, only {', '.join(towns) or 'no town'}. "
                    "Use the full release, which has Town01 to Town05."
                )
        elif not afresh:
            return
        self._world = self._client.load_world(town, reset_settings=False)
        self._wait_for_first_frame()  # the client subscribes anew for each town that it loads
        self._set_fixed_time_step()
        if town != self._town:
            self._world.tick()  # until then the client may keep the last town's map
            self._map = self._world.get_map()
            self._town = town
            if self._map.name.rpartition("/")[2] != town:
                raise RunError(f"it loaded {self._map.name} in place of {town}")

    def _set_weather(self, weather: Weather) -> None:
        self._world.set_weather(carla.WeatherParameters(**weather.model_dump()))

    def _spawn_ego(self, library: Any, pose: Any) -> Any:
        car = placement.blueprint(library, *placement.EGO_NAMES)
        for lift in _LIFTS:
            if ego := self._world.try_spawn_actor(car, placement.lifted(pose, lift)):
                self._actors.append(ego.id)
                return ego
        raise RunError(f"the start of '{self._setup.road_name}' is blocked at {pose.location}")

    def _attach(self, blueprint: Any, place: Any) -> Any:
        sensor = self._world.spawn_actor(blueprint, place, attach_to=self._ego)
        self._actors.append(sensor.id)
        return sensor

    def _start_traffic(self, library: Any, start: Any) -> None:
        setup = self._setup
        if not setup.road.cars:
            return
        random = _stream(setup, "traffic")
        # Find a free port for the traffic manager: other servers' clients share CARLA's default.
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self._traffic_manager = self._client.get_trafficmanager(port)
        self._traffic_manager.set_synchronous_mode(True)
        self._traffic_manager.set_random_device_seed(int(random.integers(2**31)))
        self._traffic_manager.set_global_distance_to_leading_vehicle(GAP)
        self._traffic_manager.global_percentage_speed_difference(SLOWER)
        cars = placement.traffic(self._map, library, setup.road, start, random)
        answers = self._client.apply_batch_sync([carla.command.SpawnActor(*car) for car in cars])
        # As in RL-ViGen, a car whose place is taken is left out.
        spawned = [answer.actor_id for answer in answers if not answer.has_error()]
        self._actors += spawned
        for car in self._world.get_actors(spawned):
            car.set_autopilot(True, port)

    def _apply_command(self, command: Any) -> None:
        """Send a command as a batch, which is answered. A plain call could miss the next tick."""
        [answer] = self._client.apply_batch_sync([command])
        if answer.has_error():
            raise RunError(answer.error)

    def _remove_actors(self) -> None:
        manager, self._traffic_manager = self._traffic_manager, None
        if manager:
            manager.shut_down()  # first: it aborts on a car that is gone
        listening, self._sensors = self._sensors, None
        if listening:
            listening.stop()
        if self._actors:
            destroy = [carla.command.DestroyActor(actor) for actor in reversed(self._actors)]
            self._client.apply_batch_sync(destroy)
            self._actors = []
            self._world.tick()  # their places are free only after a tick


def _stream(setup: EpisodeSetup, purpose: str) -> np.random.Generator:
    """Return the episode's random generator for a purpose. Training and tests share none."""
    prefix = TRAINING_PREFIX if setup.is_training else ""
    return random_stream(setup.seed, setup.episode, prefix + purpose)
