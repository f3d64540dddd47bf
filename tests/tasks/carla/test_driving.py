"""The environment, through the real client."""

import math
from collections import Counter

import carla
import gymnasium
import numpy as np
import pytest
import stand_in
import traffic_double
from gymnasium.utils.env_checker import check_env
from small_towns import TOWNS
from stand_in import LaneFollower, Script, StandIn

import vigen
from vigen.tasks.carla.rules import RewardTracker
from vigen.tasks.carla.weather import training_weather


@pytest.fixture(scope="module")
def highway(traffic_log):
    server = StandIn()
    with vigen.make("carla/highway", carla=server.address) as env:
        yield env, server
    server.close()
    assert server.is_tidy and not server.unknown_calls


@pytest.fixture
def env(highway):
    return highway[0]


@pytest.fixture
def server(highway):
    highway[1].script = Script()
    return highway[1]


def drive(env, policy, episode=0, steps=math.inf):
    """The rewards, and the last step's ending flags and `info`."""
    observation, _ = env.reset(seed=0, options={"episode": episode})
    rewards, ends = [], ()
    while not any(ends) and len(rewards) < steps:
        action = policy.act(observation) if hasattr(policy, "act") else policy
        observation, reward, *ends, info = env.step(np.array(action))
        rewards.append(reward)
    return rewards, tuple(ends), info


def test_a_lane_follower_earns_what_the_formula_predicts(env, server):
    rewards, ends, info = drive(env, LaneFollower())
    speeds = np.minimum(0.05 * stand_in.THRUST * np.arange(1, 1001), stand_in.TOP_SPEED)
    assert (len(rewards), ends, info["ending"]) == (500, (False, True), "time")
    assert info["distance"] == pytest.approx(0.05 * speeds.sum())
    assert sum(rewards) == pytest.approx(0.05 * speeds.sum() / 2)  # a repeat is averaged
    assert (info["success"], info["collisions"]) == (True, 0)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(np.zeros(2))


def test_steering_and_blows_cost_and_only_speed_along_the_lane_pays(env, server):
    server.script.impulses = {3: [(300, 400, 0), (0, 0, 100)], 4: [(50, 0, 0)], 9: [(0, 10, 0)]}
    rewards, _, info = drive(env, [-0.25, 1], steps=15)
    places = [record["place"] for record in server.drives[-1]]
    assert places[-1][0] < places[0][0] - 1  # it has turned left
    assert info["distance"] == pytest.approx(-places[-1][1], abs=1e-4)
    assert 2 * sum(rewards) == pytest.approx(info["distance"] - 30 * 0.25 - 1e-4 * 660)
    assert info["collisions"] == 2


@pytest.mark.parametrize(("pedal", "control"), [(0.5, (0.5, 0.25, 0)), (-3, (0, 0.25, 1))])
def test_the_pedal_is_throttle_or_brake(env, server, pedal, control):
    drive(env, [0.25, pedal], steps=1)
    assert [record["control"] for record in server.drives[-1]] == [control] * 2


def test_twenty_ticks_of_contact_in_a_row_are_a_crash(env, server):
    contacts = [*range(2, 21), *range(22, 99)]
    server.script.impulses = {tick: [(1, 0, 0)] for tick in contacts}
    _, ends, info = drive(env, [0, 1])
    assert (info["ending"], info["collisions"], ends) == ("crash", 2, (True, False))

    # A blow can reach the client after its tick's image, so the tick is checked without one.
    tracker = RewardTracker(carla.Map("Town04", TOWNS["Town04"]), ground=0)
    place = carla.Location(*server.drives[-1][0]["place"])
    while not tracker.ending:
        tick = tracker.ticks + 1
        tracker.score(place, carla.Vector3D(0, -1, 0), 0, [(tick, 1)] * (tick in contacts))
    assert (tracker.ending, tracker.ticks) == ("crash", 41)


@pytest.mark.parametrize(
    ("script", "action", "ending", "ticks"),
    [
        (Script(), [0, 0], "stuck", 100),
        (Script(thrown={7: (0.6, 0)}), [0, 1], "thrown", 7),
        (Script(thrown={3: (0.4, 0.9), 20: (0, 1.1)}), [0, 1], "thrown", 20),
        (Script(thrown={21: (0.6, 1.1)}), [0, -1], "stuck", 100),
    ],
)
def test_endings(env, server, script, action, ending, ticks):
    server.script = script
    rewards, ends, info = drive(env, action)
    assert (info["ending"], len(server.drives[-1]), ends) == (ending, ticks, (True, False))
    assert len(rewards) == math.ceil(ticks / 2) and not info["success"]


def test_leaving_the_road_ends_the_drive_and_that_tick_earns_nothing(env, server):
    rewards, ends, info = drive(env, [0.125, 1])
    *_, on_road, off_road = (record["place"][0] for record in server.drives[-1])
    assert (info["ending"], ends) == ("off-road", (True, False))
    assert on_road < 17.25 < off_road
    assert info["distance"] == pytest.approx(-server.drives[-1][-2]["place"][1], abs=1e-4)
    assert rewards[-1] < rewards[-2]


def test_the_narrow_road_is_found_under_another_id_and_its_end_ends_the_drive(serve):
    server = serve()
    with vigen.make("carla/highway", "scene-structure", carla=server.address) as env:
        _, ends, info = drive(env, [0, 0])
    first, *_, last = server.drives[-1]
    assert (first["town"], first["speed"]) == ("Town01", 10)
    assert (first["weather"]["precipitation"], first["weather"]["sun_altitude_angle"]) == (60, 5)
    assert (info["ending"], ends) == ("road-end", (True, False))
    assert last["place"][0] == pytest.approx(150 - 5, abs=0.6)
    assert server.is_tidy


def test_frames_are_upright_rgb_of_their_own_ticks_oldest_first(env, server):
    first, _ = env.reset(seed=0, options={"episode": 1})
    assert (first[:3] == first[3:6]).all() and (first[:3] == first[6:]).all()
    assert first[:3, -1, 0].tolist() == [128, 128, 60]  # centred, straight, and overcast
    for _ in range(3):
        observation, *_ = env.step(np.array([0.5, 1]))
    assert observation[::3, 0, 0].tolist() == [2, 4, 6]
    assert (env.unwrapped.render().transpose(2, 0, 1) == observation[6:]).all()


def test_the_scene_is_the_papers(env, server, traffic_log):
    env.reset(seed=0)
    traffic_log()
    env.reset(seed=0)
    (ego, _, ((x, y, z), rotation)), camera, bumper, *others = server.spawned
    assert (ego, x in (5, 8.5, 12, 15.5), rotation) == (stand_in.EGO, True, [0, -90, 0])
    assert (y, z) == pytest.approx((0, 0), abs=0.11)
    assert camera[1] == {
        "image_size_x": "84",
        "image_size_y": "84",
        "fov": "60",
        "enable_postprocess_effects": "true",
    }
    assert camera[2][0] == pytest.approx([1.6, 0, 1.7]) and bumper[0] == "sensor.other.collision"
    assert {attributes["number_of_wheels"] for _, attributes, _ in others} == {"4"}
    nearby = [place for *_, (place, _) in others if place[2] == pytest.approx(0.22)]
    assert 36 <= len(others) <= 40 and 5 <= len(nearby) <= 8
    assert all(x > 3.25 and abs(y) <= 40 for x, y, _ in nearby)
    assert server.loads[-2:] == [("Town04", True)] * 2
    assert server.settings["fixed_delta_seconds"] == [True, 0.05]

    closing, (_, port), sync, (seeding, _), *rest = traffic_log()
    assert (closing, sync) == (("shut_down",), ("set_synchronous_mode", True))
    assert seeding == "set_random_device_seed"
    assert Counter(rest) == {
        ("set_global_distance_to_leading_vehicle", 2.0): 1,
        ("global_percentage_speed_difference", 30.0): 1,
        ("set_autopilot", True, port): len(others),
    }


def test_an_episode_depends_on_its_seed_and_index_alone(env, server, traffic_log):
    def play(seed, episode):
        traffic_log()
        env.reset(seed=seed, options={"episode": episode})
        frames = [env.step(np.array([0.1, 1]))[0].tobytes() for _ in range(3)]
        [seeding] = [call for call in traffic_log() if call[0] == "set_random_device_seed"]
        return server.spawned, seeding, server.drives[-1], frames

    first, other_episode, other_seed, again = play(0, 3), play(0, 4), play(1, 3), play(0, 3)
    assert first == again
    assert all(
        first[part] != other[part] for other in (other_episode, other_seed) for part in (0, 1)
    )
    azimuths = [record["weather"]["sun_azimuth_angle"] for record in first[2]]
    assert azimuths == pytest.approx([0.025 * tick for tick in range(3000, 3006)])


def test_the_training_weather_is_that_of_a_storm_stepped_tick_by_tick():
    storm, change = -50, 0.13
    for tick in range(12000):
        if tick % 100 == 0:
            weather = training_weather(tick)
            # RL-ViGen's storm loses part of a step at each turn.
            assert weather.cloudiness == pytest.approx(np.clip(storm + 40, 0, 60), abs=0.5)
            assert weather.precipitation == pytest.approx(np.clip(storm, 0, 80), abs=0.5)
            assert weather.wind_intensity == (5 if weather.cloudiness <= 20 else 40)
        storm = min(max(storm + change, -250), 100)
        change = -change if storm in (-250, 100) else change
    altitudes = [training_weather(tick).sun_altitude_angle for tick in (0, 1963, 3927)]
    assert altitudes == pytest.approx([90, 60, 30], abs=0.1)


def test_gymnasiums_checks_pass(env, server):
    check_env(env.unwrapped, skip_render_check=True, skip_close_check=True)
    with pytest.raises(vigen.InputError, match="2 finite actions"):
        env.step(np.array([np.nan, 0]))


def test_without_reloading_no_actor_piles_up_and_an_old_blueprint_name_works(serve):
    server = serve()
    server.blueprints["vehicle.lincoln.mkz2017"] = server.blueprints.pop(stand_in.EGO)
    options = {"reload": False, "image_size": 32, "action_repeat": 3}
    with gymnasium.make("vigen/carla-highway-v0", carla=server.address, **options) as env:
        counts = [(env.reset(seed=0), len(server.actors))[1] for _ in range(2)]
        assert env.step(np.zeros(2, np.float32))[0][::3, 0].tolist() == [[0] * 32] * 2 + [[3] * 32]
    assert counts[0] == counts[1] and len(server.loads) == 1 and server.is_tidy
    assert server.spawned[0][0] == "vehicle.lincoln.mkz2017"


@pytest.mark.parametrize(
    ("level", "town", "steps"), [("hard", "Town04", 500), ("scene-structure", "Town01", 150)]
)
def test_a_lane_follower_on_the_real_road_networks(serve, shared, level, town, steps):
    server = serve(towns={town: (shared / f"assets/opendrive/{town}.xodr").read_text()})
    with vigen.make("carla/highway", level, carla=server.address) as env:
        rewards, ends, _ = drive(env, LaneFollower(), 1, steps)  # not beside the highway's exit
    predicted = sum(0.05 * tick["speed"] - abs(tick["control"][1]) for tick in server.drives[-1])
    assert (len(rewards), ends[0]) == (steps, False)
    assert sum(rewards) == pytest.approx(predicted / 2, rel=0.005)
    assert len(server.spawned) > {"Town04": 35, "Town01": 6}[town]


@pytest.mark.parametrize(
    ("real", "arguments"),
    [
        (carla.TrafficManager.set_random_device_seed, (1.5,)),
        (carla.TrafficManager.set_random_device_seed, (np.int64(1),)),
        (carla.TrafficManager.set_synchronous_mode, ()),
        (carla.TrafficManager.shut_down, (True,)),
        (carla.Vehicle.set_autopilot, (True, 70000)),
    ],
)
def test_the_double_refuses_what_the_real_signature_does_not_take(real, arguments):
    with pytest.raises(TypeError):
        traffic_double.check(real, arguments)
    assert not hasattr(traffic_double.TrafficManager(), "set_seed")
