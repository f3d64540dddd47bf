"""Whole evaluations. Their folders are temporary, and their scores are off-protocol."""

import json
import threading
from contextlib import ExitStack

import av
import carla
import pandas as pd
import pytest
import torch
from stand_in import VERSION, LaneFollower, Script

import vigen
from vigen.baselines.checkpoint import save_checkpoint
from vigen.baselines.networks import SmallPolicy
from vigen.benchmark import cli
from vigen.benchmark.parallel import resources
from vigen.difficulty_presets.loader import levels_of
from vigen.results.records.runs import read_episode_table, read_run
from vigen.results.sources import paper
from vigen.tasks.carla import servers

pytestmark = pytest.mark.usefixtures("short_highway")
TWELVE_TICKS = 0.05 * 0.2 * sum(range(1, 13))  # m, at full throttle

# Cloud, rain, puddles, wind, fog and the sun's altitude, in RL-ViGen.
WEATHERS = {
    "soft_high_light": (20, 0, 0, 0, 20, 10),
    "soft_noisy_low_light": (80, 50, 50, 0, 30, 20),
    "HardRainSunset": (80, 60, 100, 1, 0, 5),
    "SoftRainSunset": (90, 15, 50, 0.35, 0, 5),
    "hard_low_light": (100, 0, 0, 0, 100, -90),
    "hard_noisy_low_light": (100, 100, 100, 100, 100, -90),
}


def evaluate(agent, level, **options):
    return vigen.evaluate(agent, "carla", level, **{"out": "run", "progress": False} | options)


def test_the_names_are_the_published_ones():
    assert paper.tasks("carla") == ("highway",)
    for level in ("easy", "medium", "hard"):
        assert tuple(sorted(levels_of("carla")[level].variants)) == paper.variants("carla", level)


def test_every_weather_with_video_and_the_report(serve, here, capsys):
    server = serve(script=Script(impulses={5: [(100, 0, 0)]}))
    options = {"carla": server.address, "video": True, "episodes": 1}
    episodes = evaluate(LaneFollower(), ["easy", "medium", "hard"], renderer="gl", **options)
    assert "--renderer and --assets change nothing" in capsys.readouterr().err
    assert set(episodes["variant"]) == set(WEATHERS) and server.is_tidy
    assert episodes["return"].tolist() == pytest.approx([(TWELVE_TICKS - 0.01) / 2] * 6)
    assert episodes["distance"].tolist() == pytest.approx([TWELVE_TICKS] * 6)
    assert set(zip(episodes["collisions"], episodes["success"], strict=True)) == {(1, 1)}
    stored = episodes.drop(columns=["assets", "track", "marks"])
    pd.testing.assert_frame_equal(read_episode_table(here / "run/episodes.csv"), stored)

    assert len({drive[-1]["place"] for drive in server.drives}) == 1  # paired across weathers
    for drive, (variant, numbers) in zip(server.drives, WEATHERS.items(), strict=True):
        [sent] = {tuple(tick["weather"].values()) for tick in drive}
        cloud, rain, puddles, wind, fog, sun = numbers
        day_haze = 0.1, 0, 1, 0.03, 0.0331, 0
        assert sent == pytest.approx((cloud, rain, puddles, wind, 0, sun, fog, 0, *day_haze))
        [path] = here.glob(f"run/videos/*/highway-*-{variant}-000.mp4")
        with av.open(path) as film:
            frames = [frame.to_ndarray(format="rgb24") for frame in film.decode()]
        assert [(f[0, 0, 0], f[-1, 0, 2]) for f in frames] == [(t, cloud) for t in range(0, 12, 2)]

    for protocol in read_run(here / "run").info.protocols:
        assert protocol.parts["simulators"] == {"carla": "0.9.16", "carla-server": VERSION}
        assert (protocol.parts["renderer"], protocol.parts["assets"]) == ("carla", None)
        assert f"CARLA server {VERSION} instead of 0.9.16" in protocol.off_protocol
    assert cli.main(["report", "run", "--json"]) == 0
    for row in json.loads(capsys.readouterr().out)["rows"]:
        assert (row["distance"], row["collisions"]) == pytest.approx((TWELVE_TICKS, 1))
        assert (row["marks"], row["floor"]) == (["off-protocol", "unrepeatable"], None)


def test_a_floor_plays_each_road_but_not_each_weather_and_cannot_be_submitted(serve, capsys):
    server = serve()
    levels = ["--level", "train", "hard", "scene-structure", "--carla", server.address, "--verbose"]
    assert cli.main(["eval", "--agent", "zero", "--suite", "carla", *levels, "--out", "run"]) == 0
    assert "distance (m)" in capsys.readouterr().out and server.is_tidy
    towns = [drive[0]["town"] for drive in server.drives]
    assert towns == ["Town04"] * 2 + ["Town01"] * 2 + ["Town03"] * 4
    distances = (
        pd.read_csv("run/episodes.csv", na_filter=False).groupby("variant")["distance"].sum()
    )
    assert distances.pop("narrow") == pytest.approx(2 * 12 * 0.05 * 10)
    assert distances.tolist() == [0] * 5
    assert cli.main(["submit", "run", "--name", "mine", "--leaderboard", "board.csv"]) == 2
    assert VERSION in capsys.readouterr().err


@pytest.mark.slow
def test_a_checkpoint_on_two_servers_of_which_one_dies(serve, here, capsys, monkeypatch):
    monkeypatch.setattr(resources, "free_memory", lambda: 2**40)
    torch.manual_seed(0)
    facts = {"algorithm": "mine", "task": "carla/highway", "train_seed": 1, "action_repeat": 2}
    save_checkpoint(here / "ckpt.pt", SmallPolicy(2), **facts)
    both = serve(script=Script(die=3)), serve()
    episodes = evaluate("ckpt.pt", "train", carla=[server.address for server in both])
    assert "The other servers go on" in capsys.readouterr().err
    assert [len(drive) for server in both for drive in server.drives] == [3, 12, 12]
    assert episodes["length"].tolist() == [6, 6] and both[1].is_tidy


def test_a_run_whose_server_dies_is_incomplete_and_resumes_on_another(serve, here):
    first, second = serve(script=Script(die=5, in_drive=2)), serve()
    with pytest.raises(vigen.RunError, match=r"No CARLA server answers.*\n1 of 2 episodes are"):
        evaluate("random", "train", carla=first.address)
    assert read_run(here / "run").episodes["episode"].tolist() == [0]
    episodes = evaluate("random", "train", carla=second.address)
    assert episodes["length"].tolist() == [6, 6] and episodes["distance"].notna().all()
    [repeated] = second.drives
    assert repeated[:5] == first.drives[1]


def test_our_own_server_is_restarted_after_a_crash(carla_root, capsys):
    carla_root.plan({"die": 3})
    episodes = evaluate(LaneFollower(), "train", carla_root=carla_root.folder, episodes=1)
    assert "closed the connection" in capsys.readouterr().err
    assert episodes["return"].tolist() == pytest.approx([TWELVE_TICKS / 2])
    assert len(carla_root.launches) == 2 and not carla_root.running
    assert "-RenderOffScreen" in carla_root.launches[0]["flags"]


@pytest.mark.usefixtures("impatient")
@pytest.mark.slow
def test_each_worker_gets_a_server_and_one_that_hangs_is_replaced(carla_root, capsys, monkeypatch):
    monkeypatch.setattr(resources, "free_memory", lambda: 2**40)
    carla_root.plan({"hang": 3})
    episodes = evaluate("zero", "train", carla_root=carla_root.folder, workers=2)
    assert "time-out" in capsys.readouterr().err and episodes["length"].tolist() == [6, 6]
    assert len({launch["flags"][0] for launch in carla_root.launches[:2]}) == 2
    assert len(carla_root.launches) == 3 and not carla_root.running


@pytest.mark.parametrize("load", [1, 2], ids=["in the checks", "in an episode"])
@pytest.mark.slow
def test_a_users_server_that_crashes_on_loading_a_town_is_waited_for(serve, monkeypatch, load):
    monkeypatch.setattr(servers, "RESTART_TICKS", 1)
    first, restarted = serve(script=Script(die_in_load=load)), []

    def restart():
        first.close()
        restarted.append(serve(port=int(first.address.split(":")[1])))

    crash, restarting = first.die, threading.Timer(2, restart)
    first.die = lambda: (crash(), restarting.start())
    episodes = evaluate("zero", "train", carla=first.address, episodes=1)
    assert episodes["length"].tolist() == [6] and len(restarted[0].drives) == 1


def test_our_servers_are_spread_over_the_gpus_and_take_further_flags(carla_root, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2, 5")
    monkeypatch.setenv("VIGEN_CARLA_FLAGS", "-fps=20 -log='a b'")
    with ExitStack() as running:
        for server in servers.find_servers([], carla_root.folder, 3):
            running.callback(server.stop)
            server.start()
    assert [launch["flags"][-3:] for launch in carla_root.launches] == [
        ["-fps=20", "-log=a b", f"-graphicsadapter={gpu}"] for gpu in (2, 5, 2)
    ]
    monkeypatch.setenv("VIGEN_CARLA_FLAGS", "-Quality-Level=Low")
    with pytest.raises(vigen.InputError, match="Drop -Quality-Level=Low"):
        servers.find_servers([], carla_root.folder)


def test_a_weather_has_the_haze_of_carlas_presets_unless_its_level_says_otherwise(serve, here):
    (here / "mine.yaml").write_text("extends: train\nweather: {haze: {mie_scattering_scale: 0.5}}")
    server = serve()
    evaluate("zero", "mine.yaml", carla=server.address, episodes=1)
    shown = server.drives[0][0]["weather"]
    assert shown["mie_scattering_scale"] == 0.5
    for name in ("fog_falloff", "scattering_intensity", "rayleigh_scattering_scale"):
        assert shown[name] == pytest.approx(getattr(carla.WeatherParameters.ClearNoon, name))
