"""What goes wrong with a server ends in a clear error, and leaves nothing behind."""

import argparse
import json
import select
import signal
import socket
import subprocess
import sys
from importlib import metadata

import numpy as np
import psutil
import pytest
from small_towns import TOWNS
from stand_in import EGO, VERSION, Script

import vigen
from vigen.benchmark import cli
from vigen.benchmark.doctor import checks
from vigen.benchmark.perf.options import selected
from vigen.tasks.carla import link
from vigen.tasks.carla.addresses import Address
from vigen.tasks.carla.link import wait_until_free
from vigen.tasks.carla.versions import check_server

FORWARD = np.array([0, 1.0])


def refusal(capsys, *flags, level="hard", status=2):
    command = ["eval", "--agent", "zero", "--suite", "carla", "--level", level, *flags]
    assert cli.main(command) == status
    printed = capsys.readouterr()
    assert not printed.out
    return printed.err


def test_with_no_server_given_nothing_is_contacted(here, capsys, monkeypatch, no_workers):
    monkeypatch.setattr(socket, "socket", None)
    monkeypatch.setattr(subprocess, "Popen", None)
    message = refusal(capsys)
    assert all(word in message for word in ("--carla-root", "--carla ", "-RenderOffScreen"))
    with pytest.raises(vigen.InputError, match="none is given"):
        vigen.make("carla/highway")
    assert not list(here.iterdir())


def test_benchmarks_leave_carla_out_unless_asked_and_then_say_why(here, monkeypatch):
    asked = argparse.Namespace(
        suite=None, task=["carla/highway"], level=["train"], assets="builtin"
    )
    with pytest.raises(vigen.InputError, match="drawn by its server"):
        list(selected(asked))
    monkeypatch.setattr("vigen.tasks.identity.describe", lambda *_: None)
    asked.task = None
    assert {"dmc", "carla"} & {task.suite for task, *_ in selected(asked)} == {"dmc"}


def test_the_gallery_does_likewise(here, capsys):
    assert cli.main(["gallery", "--factor", "weather"]) == 2
    assert "No level of robosuite changes weather" in capsys.readouterr().err
    assert cli.main(["gallery", "--suite", "carla"]) == 2
    assert "vigen-eval with --video" in capsys.readouterr().err


def test_a_closed_port(here, capsys):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        message = refusal(capsys, "--carla", address)
    assert f"No CARLA server answers at {address}" in message and "-RenderOffScreen" in message


def test_a_port_of_another_program(here, capsys, monkeypatch):
    monkeypatch.setenv("VIGEN_CARLA_TIMEOUT", "0.2")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        assert "time-out" in refusal(capsys, "--carla", address, status=1)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--carla", "2000"], "Write HOST:PORT"),
        (["--carla", "127.0.0.1:70000"], "Write HOST:PORT"),
        (["--carla", "x", "--carla-root", "."], "not both"),
        (["--carla-root", "."], "has no CarlaUE4.sh"),
        (["--intensity", "0.5"], "has no intensity"),
        (["--suite", "dmc", "--carla-root", "."], "uses no CARLA server"),
    ],
)
def test_bad_flags(here, capsys, flags, words):
    assert words in refusal(capsys, *flags)


@pytest.mark.parametrize(
    ("text", "suite", "words"),
    [
        ("camera: {fov: 3}", "carla", "which CARLA's tasks cannot"),
        ("weather: {fog: {fog_density: 50}}", "dmc", "which only CARLA has"),
        ("weather: {fog: {fog: 50}}", "carla", "no such field"),
        ("weather: {fog: null}", "carla", "at least 1 item"),
        ("{extends: scene-structure, weather: {fog: {}}}", "carla", "one weather at most"),
        ("layout: {mine: {town: Town02, road: 3}}", "carla", "`road` and `lanes`"),
    ],
)
def test_bad_levels(here, capsys, text, suite, words):
    (here / "mine.yaml").write_text(text)
    assert words in refusal(capsys, "--suite", suite, level="mine.yaml")


@pytest.mark.parametrize("installed", [None, "0.9.15"])
def test_without_the_client(here, capsys, monkeypatch, installed):
    def version(name):
        if installed is None:
            raise metadata.PackageNotFoundError(name)
        return installed

    monkeypatch.setattr(metadata, "version", version)
    assert "pip install carla==0.9.16" in refusal(capsys)


def test_more_workers_than_servers(serve, capsys):
    assert "server of its own" in refusal(capsys, "--carla", serve().address, "--workers", "2")


def test_a_wrong_version_is_refused_before_anything_changes(serve, capsys):
    server = serve(version="0.9.15")
    assert "is CARLA 0.9.15, and vigen needs 0.9.16" in refusal(capsys, "--carla", server.address)
    assert server.is_tidy and not server.loads
    for built_from_source in ("0.9.16-dirty", "784d9b9f"):
        check_server(built_from_source, server.address)


def test_a_missing_town_or_car_is_named(serve, capsys, here):
    server = serve(towns={"Town04": TOWNS["Town04"]})
    flags = "--carla", server.address
    assert "has no Town01, only Town04" in refusal(capsys, *flags, level="scene-structure")
    del server.blueprints[EGO]
    assert f"no blueprint {EGO}" in refusal(capsys, *flags)
    assert server.is_tidy and not (here / "runs").exists()


@pytest.mark.parametrize(
    ("kept", "dropped", "road"), [("roundabout", "tunnel", 1100), ("tunnel", "roundabout", 1166)]
)
def test_the_lanes_that_a_real_town03_lacks_are_named(
    serve, capsys, here, shared, kept, dropped, road
):
    server = serve(towns={"Town03": (shared / "assets/opendrive/Town03.xodr").read_text()})
    level = {"extends": "scene-structure", "layout": {"narrow": None, dropped: None}}
    (here / "mine.yaml").write_text(json.dumps(level))
    message = refusal(capsys, "--carla", server.address, level="mine.yaml")
    assert f"'{kept}' cannot start" in message and f"on road {road}" in message
    assert server.is_tidy


@pytest.mark.parametrize(
    ("fault", "words"), [("drop_image", "sent no image"), ("extra_tick", "another client")]
)
@pytest.mark.slow
def test_a_fault_raises_and_the_next_reset_repeats_the_episode(serve, request, fault, words):
    if fault == "drop_image":
        request.getfixturevalue("impatient")
    server = serve(script=Script(**{fault: 2}))
    with vigen.make("carla/highway", carla=server.address) as env:
        env.reset(seed=5)
        scene = server.spawned
        with pytest.raises(vigen.RunError, match=words):
            env.step(FORWARD)
        assert server.is_tidy
        env.reset()
        assert server.spawned == scene


def test_a_server_has_one_client_and_is_tidied_after_one_that_crashes(serve, monkeypatch):
    server = serve()
    before = set(psutil.Process().children())
    with vigen.make("carla/highway", carla=server.address) as env:
        env.reset(seed=0)
        with monkeypatch.context() as patch, pytest.raises(vigen.InputError, match="Another env"):
            patch.setenv("VIGEN_CARLA_TIMEOUT", "0.01")
            vigen.make("carla/highway", carla=server.address)
        [client] = set(psutil.Process().children()) - before
        server.subscribe_late()
        client.kill()
        with pytest.raises(vigen.RunError, match="client crashed"):
            env.step(FORWARD)
        assert server.is_tidy


@pytest.mark.usefixtures("impatient")
def test_a_server_whose_clock_was_stopped_is_driven_and_left_so(serve):
    server = serve()
    found = server.settings = server.settings | {"synchronous_mode": True}
    server.subscribe_late()
    with vigen.make("carla/highway", carla=server.address) as env:
        env.reset(seed=0)
        env.step(FORWARD)
    assert server.settings == found and not server.actors


def kill_while_driving(**options):
    """Returns the processes that it had started."""
    code = f"""
import vigen
env = vigen.make("carla/highway", **{options!r})
env.reset(seed=0)
print(flush=True)
input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-P", "-c", code], **pipes) as caller:
        assert caller.stdout.readline()
        started = psutil.Process(caller.pid).children(recursive=True)
        caller.send_signal(signal.SIGKILL)
    return started


def test_a_caller_that_is_killed_leaves_the_users_server_tidy(serve):
    server = serve()
    kill_while_driving(carla=server.address)
    wait_until_free(Address.parse(server.address))
    assert server.spawned and server.is_tidy


def test_a_caller_that_is_killed_takes_its_own_server_along(carla_root, all_end):
    started = kill_while_driving(carla_root=str(carla_root.folder))
    assert carla_root.launches[0]["pid"] in [process.pid for process in started]
    assert all_end(started)


@pytest.mark.parametrize(
    ("script", "words"),
    [("echo No Vulkan; exit 3", "No Vulkan (exit status 3)"), ("sleep 600", "did not listen")],
)
def test_a_server_that_does_not_start(carla_root, capsys, monkeypatch, script, words):
    monkeypatch.setenv("CARLA_ROOT", str(carla_root.folder))
    if "sleep" in script:
        monkeypatch.setenv("VIGEN_CARLA_TIMEOUT", "0.02")
    (carla_root.folder / "CarlaUE4.sh").write_text(f"#!/bin/sh\n{script}\n")
    assert words in refusal(capsys, status=1)


def test_a_host_that_never_answers_is_given_up_within_seconds(here, capsys, monkeypatch):
    assert link.CONNECT_SECONDS < 10
    monkeypatch.setattr(link, "CONNECT_SECONDS", 0.2)
    # With its queue full, a port drops what it is sent, as a firewall does.
    with socket.create_server(("127.0.0.1", 0), backlog=0) as full:
        host, port = full.getsockname()
        with socket.create_connection((host, port)):
            select.select([full], [], [])
            message = refusal(capsys, "--carla", f"{host}:{port}")
    assert "timed out" in message and "-RenderOffScreen" in message


def test_the_doctor_asks_the_named_servers_and_changes_nothing(serve):
    servers = serve(), serve(towns={"Town04": TOWNS["Town04"]}), serve(version="0.9.15")
    assert checks.check_carla_server(servers[0].address) == (
        "ok",
        f"CARLA {VERSION} at {servers[0].address} has Town01, Town03, Town04.",
    )
    status, detail = checks.check_carla_server(servers[1].address)
    assert status == "failed" and "has no Town01, Town03" in detail
    with pytest.raises(vigen.InputError, match=r"is CARLA 0\.9\.15"):
        checks.check_carla_server(servers[2].address)
    assert all(server.is_tidy and not server.loads for server in servers)


def test_the_doctor_starts_no_server(carla_root):
    status, _ = checks.check_carla_install(str(carla_root.folder))
    assert status == "ok" and not (carla_root.folder / "launches").exists()
