"""A stand-in for a CARLA server, for the real client: a kinematic car, and parked traffic.

Its camera draws the car's errors as colours, so that a driver which sees only pixels can follow a
lane. Its version says what it is, which marks any score on it as off-protocol.
"""

import itertools
import json
import math
import os
import signal
import struct
import sys
import threading
import time
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import carla
import msgpack
from small_towns import TOWNS
from wire import Refusal, Wire, response

VERSION = "0.9.16-stand-in"
EGO = "vehicle.lincoln.mkz_2017"
THRUST, BRAKING, TOP_SPEED = 4.0, 8.0, 12.0  # m/s2, m/s2, m/s
WHEELBASE, LOCK = 2.9, math.radians(70)
RED_A_METRE, GREEN_A_DEGREE = 40, 4
SETTINGS = (
    *("synchronous_mode", "no_rendering_mode", "fixed_delta_seconds", "substepping"),
    *("max_substep_delta_time", "max_substeps", "max_culling_distance", "deterministic_ragdolls"),
    *("tile_stream_distance", "actor_active_distance", "spectator_as_ego"),
)
OWN_SETTINGS = (False, True, [False], True, 0.02, 7, 50.0, True, 1000.0, 900.0, False)
WEATHER = (
    *("cloudiness", "precipitation", "precipitation_deposits", "wind_intensity"),
    *("sun_azimuth_angle", "sun_altitude_angle", "fog_density", "fog_distance", "fog_falloff"),
    *("wetness", "scattering_intensity", "mie_scattering_scale", "rayleigh_scattering_scale"),
    "dust_storm",
)

# Places in the client's lists of sensors, commands and kinds of attribute.
_COLLISION, _CAMERA, _OBSERVER = 0, 13, 17
_COMMANDS = {0: "_spawn", 1: "_destroy", 2: "_control", 8: "_set_velocity"}
_BOOL, _INT, _FLOAT, _TEXT, _COLOR = range(1, 6)
_WORLD_STREAM = 1


def _attribute(name, kind, *values, modifiable=True):
    return [name, kind, values[0], list(values), modifiable, False]


def _vehicle(wheels):
    return [
        _attribute("number_of_wheels", _INT, str(wheels), modifiable=False),
        _attribute("color", _COLOR, "1,2,3", "200,0,0"),
        _attribute("role_name", _TEXT, "autopilot"),
    ]


BLUEPRINTS = {
    EGO: _vehicle(4),
    "vehicle.audi.tt": _vehicle(4),
    "vehicle.vespa.zx125": _vehicle(2),
    "sensor.camera.rgb": [
        _attribute("image_size_x", _INT, "800"),
        _attribute("image_size_y", _INT, "600"),
        _attribute("fov", _FLOAT, "90"),
        _attribute("enable_postprocess_effects", _BOOL, "true"),
    ],
    "sensor.other.collision": [],
}
_read_map = cache(carla.Map)


@dataclass
class Actor:
    id: int
    description: list
    place: list
    yaw: float
    parent: int = 0
    speed: float = 0.0
    climb: float = 0.0
    control: tuple | None = None  # throttle, steer, brake
    driven: int = 0  # ticks since its first control

    @property
    def kind(self):
        return self.description[1]

    @property
    def attributes(self):
        return {name: value for name, _, value in self.description[2]}


@dataclass
class Script:
    """What goes wrong, by the tick of a drive."""

    impulses: dict = field(default_factory=dict)  # tick: a list of (x, y, z)
    thrown: dict = field(default_factory=dict)  # tick: height and vertical speed
    # The rest happen once.
    drop_image: int = 0
    die: int = 0
    die_in_load: int = 0
    hang: int = 0
    extra_tick: int = 0
    in_drive: int = 1


class StandIn:
    def __init__(self, port=0, towns=TOWNS, version=VERSION, script=None, die=None):
        self.towns, self.version, self.script = dict(towns), version, script or Script()
        self.blueprints = dict(BLUEPRINTS)
        self.settings = dict(zip(SETTINGS, OWN_SETTINGS, strict=True))
        self.weather = {}
        self.actors = {}
        self.spawned = []  # since the town was loaded
        self.loads = []  # the town, and whether the clock was stopped
        self.drives = []  # of each, a record a tick
        self.unknown_calls = []
        self.town, self.frame, self._episode = next(iter(towns)), 1000, 1
        self._new_map = False
        self._ids = itertools.count(10)
        self._lock, self._ended = threading.Lock(), threading.Event()
        self._wire = Wire(self._answer, port)
        self.die = die or self._wire.drop
        self.address = f"127.0.0.1:{self._wire.port}"
        threading.Thread(target=self._run_freely, daemon=True).start()

    @property
    def is_tidy(self):
        return not self.actors and tuple(self.settings.values()) == OWN_SETTINGS

    def subscribe_late(self):
        """Each subscription misses frames, as it does when ticks outrun it.

        Two, since the client itself ticks once on loading a town, and subscribes anew.
        """
        self._wire.missed_by_newcomers[_WORLD_STREAM] = 2

    def close(self):
        self._ended.set()
        self._wire.close()

    def _run_freely(self):
        while not self._ended.wait(0.02):
            with self._lock:
                if not self.settings["synchronous_mode"]:
                    self._tick()

    def _answer(self, method, arguments):
        if method == "tick_cue":
            # A client subscribes in the background, and a real server is slow enough for that.
            for sensor in [a for a in list(self.actors.values()) if a.parent]:
                self._wire.await_subscriber(sensor.id)
        with self._lock:
            if method == "apply_batch":
                commands, do_tick = arguments
                assert not do_tick
                return [
                    response(getattr(self, _COMMANDS[k]), *fields) for [[k, fields]] in commands
                ]
            if not hasattr(self, f"rpc_{method}"):
                self.unknown_calls.append(method)
                return [[0, [f"the stand-in has no {method}"]]]
            return response(getattr(self, f"rpc_{method}"), *arguments)

    def rpc_is_traffic_manager_running(self, port):
        # The real one asks this first, and so never gets as far as its sockets.
        raise Refusal("the tests must use the double of the traffic manager")

    def rpc_version(self):
        return self.version

    def rpc_get_episode_info(self):
        return [self._episode, [self._wire.token(_WORLD_STREAM)]]

    def rpc_get_sensor_token(self, stream):
        return [self._wire.token(stream)]

    def rpc_get_episode_settings(self):
        return list(self.settings.values())

    def rpc_set_episode_settings(self, values):
        self.settings = dict(zip(SETTINGS, values, strict=True))
        return self.frame

    def rpc_query_lights_state(self, client):
        return []

    def rpc_get_required_files(self, folder):
        return []

    def rpc_get_available_maps(self):
        return [f"/Game/Carla/Maps/{town}" for town in self.towns]

    def rpc_load_new_episode(self, town, reset_settings, layers):
        assert town in self.towns and not reset_settings
        self.loads.append((town, self.settings["synchronous_mode"]))
        if len(self.loads) == self.script.die_in_load:
            self.die()
        self.town, self._new_map, self._episode = town, True, self._episode + 1
        self.actors, self.spawned, self.weather = {}, [], {}

    def rpc_get_map_info(self):
        points = [lane.transform for lane in self._map.generate_waypoints(60)]
        listed = [
            [[p.location.x, p.location.y, p.location.z + 0.3], [0, p.rotation.yaw, 0]]
            for p in points
        ]
        return [f"Carla/Maps/{self.town}", listed]

    def rpc_get_map_data(self):
        return self.towns[self.town]

    def rpc_get_actor_definitions(self):
        return [
            [uid, name, name.replace(".", ","), attributes]
            for uid, (name, attributes) in enumerate(self.blueprints.items(), 1)
        ]

    def rpc_set_weather_parameters(self, values):
        self.weather = dict(zip(WEATHER, values, strict=True))

    def rpc_get_actors_by_id(self, ids):
        return [self._described(self.actors[i]) for i in ids if i in self.actors]

    def rpc_spawn_actor(self, description, transform):
        return self._described(self.actors[self._spawn(description, transform)])

    def rpc_spawn_actor_with_parent(self, description, transform, parent, attachment, socket):
        assert attachment == 0  # rigid
        return self._described(self.actors[self._spawn(description, transform, [True, parent])])

    def rpc_tick_cue(self):
        self._tick()
        return self.frame

    @property
    def _map(self):
        return _read_map(self.town, self.towns[self.town])

    def _described(self, actor):
        box = [[0, 0, 0], [2.4, 1, 0.7], [0, 0, 0]]
        token = self._wire.token(actor.id) if actor.parent else b""
        return [actor.id, actor.parent, actor.description, box, b"", token]

    def _spawn(self, description, transform, parent=(False,), *_):
        place, (_, yaw, _) = transform
        cars = [] if parent[0] else [a for a in self.actors.values() if not a.parent]
        if any(math.dist(car.place, place) < 3 for car in cars):
            raise Refusal("Spawn failed because of collision at spawn position")
        actor = Actor(next(self._ids), description, [*place], yaw, parent[1] if parent[0] else 0)
        self.actors[actor.id] = actor
        self.spawned.append((actor.kind, actor.attributes, transform))
        return actor.id

    def _destroy(self, actor):
        return self.actors.pop(actor).id

    def _control(self, actor, control):
        assert not any(control[3:])  # no hand brake, reverse or gears
        self.drives += [[]] if self.actors[actor].control is None else []
        self.actors[actor].control = tuple(control[:3])
        return actor

    def _set_velocity(self, actor, velocity):
        car = self.actors[actor]
        yaw = math.radians(car.yaw)
        car.speed = velocity[0] * math.cos(yaw) + velocity[1] * math.sin(yaw)
        return actor

    def _is_due(self, fault, car):
        due = car.driven and (getattr(self.script, fault), self.script.in_drive)
        if due == (car.driven, len(self.drives)):
            setattr(self.script, fault, 0)
            return True
        return False

    def _tick(self):
        self.frame += 1
        step = [*self.settings["fixed_delta_seconds"][1:], 0.02][0]
        sensors = [actor for actor in self.actors.values() if actor.parent]
        for car in {sensor.parent: self.actors[sensor.parent] for sensor in sensors}.values():
            self._move(car, step)
            self.frame += self._is_due("extra_tick", car)
            if self._is_due("die", car):
                self.die()
            if self._is_due("hang", car):
                self._ended.wait()
        for sensor in sensors:
            car = self.actors[sensor.parent]
            if sensor.kind == "sensor.other.collision":
                for impulse in self.script.impulses.get(car.driven, ()):
                    event = msgpack.packb([self._described(car), self._described(car), impulse])
                    self._publish(sensor.id, _COLLISION, event)
        header = struct.pack("<Qdf3iI", self._episode, time.time(), step, 0, 0, 0, self._new_map)
        self._new_map = False
        self._publish(
            _WORLD_STREAM, _OBSERVER, header + b"".join(map(_state, self.actors.values()))
        )
        if self.settings["no_rendering_mode"]:
            return
        for sensor in sensors:
            car = self.actors[sensor.parent]
            if sensor.kind == "sensor.camera.rgb" and not self._is_due("drop_image", car):
                self._publish(sensor.id, _CAMERA, self._image(sensor, car))

    def _move(self, car, step):
        throttle, steer, brake = car.control or (0, 0, 0)
        car.speed = min(max(car.speed + step * (THRUST * throttle - BRAKING * brake), 0), TOP_SPEED)
        car.yaw += math.degrees(step * car.speed * math.tan(steer * LOCK) / WHEELBASE)
        car.place[0] += step * car.speed * math.cos(math.radians(car.yaw))
        car.place[1] += step * car.speed * math.sin(math.radians(car.yaw))
        car.driven += car.control is not None
        ground = self._map.get_waypoint(carla.Location(*car.place)).transform.location.z
        height, car.climb = self.script.thrown.get(car.driven, (0, 0))
        car.place[2] = ground + height
        if car.control:
            record = {"speed": car.speed, "control": car.control, "weather": self.weather}
            self.drives[-1].append(record | {"town": self.town, "place": tuple(car.place)})

    def _image(self, camera, car):
        """Red: how far right of its lane the car is. Green: how far right it heads. Blue: clouds.

        The top row is black, but for the tick of the drive in its red.
        """
        width, height = (int(camera.attributes[f"image_size_{axis}"]) for axis in "xy")
        lane = self._map.get_waypoint(carla.Location(*car.place)).transform
        right = lane.get_right_vector()
        x, y = car.place[0] - lane.location.x, car.place[1] - lane.location.y
        red = 128 + RED_A_METRE * (x * right.x + y * right.y)
        green = 128 + GREEN_A_DEGREE * ((car.yaw - lane.rotation.yaw + 180) % 360 - 180)
        bgra = [self.weather.get("cloudiness", 0), green, red, 255]
        pixel = bytes(min(max(round(value), 0), 255) for value in bgra)
        top = bytes([0, 0, car.driven % 256, 255]) * width
        fov = float(camera.attributes["fov"])
        return struct.pack("<IIf", width, height, fov) + top + pixel * width * (height - 1)

    def _publish(self, stream, sensor, payload):
        self._wire.send(
            stream, struct.pack("<QQd24x", sensor, self.frame, self.frame / 20) + payload
        )


def _state(actor):
    yaw = math.radians(actor.yaw)
    velocity = actor.speed * math.cos(yaw), actor.speed * math.sin(yaw), actor.climb
    return struct.pack("<IB9f78x", actor.id, 1, *actor.place, 0, actor.yaw, 0, *velocity)


class LaneFollower:
    """An agent that steers by the stand-in's colours."""

    def act(self, observation):
        red, green = observation[-3:-1, -1, 0].astype(float) - 128
        steer = -0.04 * red / RED_A_METRE - 0.008 * green / GREEN_A_DEGREE
        return [steer, 1.0]


def main():
    """As `CarlaUE4.sh` would run it. The nth launch follows the nth of `scripts.json`."""
    folder, *flags = sys.argv[1:]
    launches = Path(folder, "launches")
    with launches.open("a") as file:
        print(json.dumps({"pid": os.getpid(), "flags": flags}), file=file)
    scripts = json.loads(Path(folder, "scripts.json").read_text())
    script = [*scripts[len(launches.read_text().splitlines()) - 1 :], {}][0]
    [port] = [int(flag.partition("=")[2]) for flag in flags if flag.startswith("-carla-rpc-port=")]
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    StandIn(port, script=Script(**script), die=lambda: os.kill(os.getpid(), signal.SIGKILL))
    signal.pause()


if __name__ == "__main__":
    main()
