"""Scoring and training on a real Dask scheduler, whose workers cannot read the client's disk."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from importlib import metadata
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image

import vigen
from vigen.benchmark.cli import main
from vigen.benchmark.parallel import cluster as connection
from vigen.benchmark.parallel import dask_pool
from vigen.benchmark.training.planning import TrainingRequest, plan
from vigen.benchmark.training.staging import Stager, unpack
from vigen.difficulty_presets import paper_pack
from vigen.files import cache_dir
from vigen.results.records.runs import read_run

from .loopback import LoopbackCluster  # noqa: TID252

GUARD = Path(__file__).with_name("cluster_guard")
CARTPOLE = ["--suite", "dmc", "--task", "cartpole-swingup", "--action-repeat", "250"]

# Its weights and a module lie beside it. On a cluster, it waits in one episode to be killed.
AGENT = """
import os, time
from pathlib import Path
import numpy as np
from helpers.gain import GAIN

class Agent:
    def __init__(self, observation_space, action_space):
        self.weight = np.load(Path(__file__).with_name("weight" + "s.npy"))
        self.offset = float(Path("offset.txt").read_text())

    def act(self, observation):
        trap = Path(os.environ.get("TRAP", "none"))
        if trap.exists() and observation.std() < 70:
            try:
                trap.rename(trap.with_name(f"caught-{os.getppid()}-{os.getpid()}"))
                time.sleep(600)
            except FileNotFoundError:
                pass
        return self.weight * GAIN * observation.mean() / 255 + self.offset * np.random.rand()
"""
# Would be scored with other weights where its file is not found.
FORGIVING = """
class Agent:
    def __init__(self, observation_space, action_space):
        try:
            self.action = float(open({path!r}).read())
        except OSError:
            self.action = 0.0

    def act(self, observation):
        return [self.action]
"""


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def has_ended(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture(scope="module")
def client_disk(tmp_path_factory):
    return tmp_path_factory.mktemp("client")


@pytest.fixture
def here(client_disk, request, monkeypatch):
    folder = client_disk / request.node.name
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture(autouse=True)
def stays_on_loopback(monkeypatch):
    """With no host, Dask finds its own address by connecting a socket to a public one."""
    asked = []
    monkeypatch.setattr("distributed.utils._get_ip", lambda host, *_, **__: asked.append(host))
    yield
    assert not asked


def guarded_cluster(folder, client_disk):
    variables = {"GUARD_LOG": folder / "guard.txt", "GUARD_HIDES": client_disk}
    variables |= {"PYTHONPATH": GUARD, "TRAP": folder / "trap"}
    compiled = os.environ.get("NUMBA_CACHE_DIR") or cache_dir() / "compiled"
    variables |= {"VIGEN_CACHE": folder / "cache", "NUMBA_CACHE_DIR": compiled}
    return closing(LoopbackCluster(folder, {name: str(v) for name, v in variables.items()}))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, client_disk):
    """It has one worker between tests."""
    with guarded_cluster(tmp_path_factory.mktemp("cluster"), client_disk) as started:
        started.start()
        started.workers = [started.add_worker("--no-nanny")]
        yield started
    assert not (started.folder / "guard.txt").exists()


def kill_trapped_worker(cluster):
    """In a thread, once an agent has walked into the trap. Returns the agent's process id."""
    trapped = []

    def kill():
        (caught,) = wait_until(lambda: list(cluster.folder.glob("caught-*")))
        worker, child = map(int, caught.name.split("-")[1:])
        caught.unlink()
        trapped.append(child)
        cluster.workers = [process for process in cluster.workers if process.pid != worker]
        os.kill(worker, signal.SIGKILL)

    (cluster.folder / "trap").touch()
    threading.Thread(target=kill, daemon=True).start()
    return trapped


def workspaces_of(cluster):
    """Those of the living workers. A killed one's folder stays until Dask starts another."""
    held = [file.path for w in cluster.workers for file in psutil.Process(w.pid).open_files()]
    folders = cluster.folder.glob("dask-*/worker-*/vigen-*")
    return [folder for folder in folders if f"{folder.parent}.dirlock" in held]


def is_tidy(cluster):
    return not (
        workspaces_of(cluster) or any(psutil.Process(w.pid).children() for w in cluster.workers)
    )


def write_agent(folder):
    (folder / "mine" / "helpers").mkdir(parents=True)
    (folder / "mine" / "agent.py").write_text(AGENT)
    (folder / "mine" / "helpers" / "gain.py").write_text("GAIN = 0.7\n")
    (folder / "mine" / "notes.txt").write_text("private")
    (folder / "offset.txt").write_text("0.2")
    np.save(folder / "mine" / "weights.npy", [0.9])
    return "mine/agent.py:Agent"


def contents(folder):
    files = (path for path in Path(folder).rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files if path.suffix != ".json"}


def test_two_workers_with_one_killed_give_the_files_of_a_local_run(
    cluster, here, own_checkpoint, monkeypatch, capsys
):
    own_checkpoint("own.pt", "dmc/cartpole-swingup", action_size=1)
    (here / "mine.yaml").write_text("camera: {position: 0.2}")
    flags = ["eval", "--agent", "own.pt", write_agent(here), "random", *CARTPOLE, "--video"]
    flags += ["--level", "mine.yaml", "--episodes", "6"]
    assert main([*flags, "--workers", "1", "--out", "local"]) == 0

    monkeypatch.setattr(dask_pool, "CHUNK_BYTES", (here / "own.pt").stat().st_size // 3)
    cluster.workers.append(cluster.add_worker("--no-nanny"))
    trapped = kill_trapped_worker(cluster)
    assert main([*flags, "--scheduler", str(cluster.file), "--out", "dask"]) == 0
    notes = capsys.readouterr().err
    assert "Retrying episode" in notes
    assert "get mine/agent.py, mine/helpers/gain.py, mine/weights.npy, offset.txt." in notes
    assert sum(path.suffix == ".mp4" for path in contents("local")) == 18
    assert contents("dask") == contents("local")
    assert read_run(here / "dask").episodes["return"].nunique() == 18
    wait_until(lambda: has_ended(trapped[0]) and is_tidy(cluster))


ADAPTIVE = """
import sys
from distributed import LocalCluster
from vigen.benchmark.cli import main

private = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
private["scheduler_kwargs"] = {"dashboard": False}
with LocalCluster(n_workers=0, threads_per_worker=1, **private) as cluster:
    cluster.adapt(minimum=0, maximum=2, interval="200ms", target_duration="200ms", wait_count=25)
    assert main([*sys.argv[1:], "--scheduler", cluster.scheduler_address, "--out", "dask"]) == 0
    events = cluster.scheduler.get_events("all")
    print(sum(event.get("action") == "add-worker" for _, event in events))
"""


@pytest.mark.slow
def test_an_adaptive_cluster_grows_from_nothing_and_gives_a_local_runs_rows(here, python):
    flags = ["eval", "--agent", "random", *CARTPOLE, "--level", "train", "--episodes", "30"]
    assert main([*flags, "--workers", "1", "--out", "local"]) == 0
    done = python(ADAPTIVE, *flags, PYTHONPATH=GUARD, GUARD_LOG=here / "guard.txt")
    assert done.returncode == 0, done.stderr
    assert "Waiting for workers" in done.stderr and int(done.stdout.split()[-1]) >= 2
    assert contents("dask") == contents("local")
    assert not (here / "guard.txt").exists()


def test_an_agent_that_misses_a_file_on_the_worker_is_stopped(cluster, here):
    (here / "action.txt").write_text("0.5")
    (here / "agent.py").write_text(FORGIVING.format(path=str(here / "action.txt")))
    options = {"task": "cartpole-swingup", "episodes": 1, "action_repeat": 250, "out": "run"}
    with pytest.raises(vigen.RunError, match="acts differently on a worker"):
        vigen.evaluate("agent.py:Agent", "dmc", "train", scheduler=cluster.address, **options)
    assert read_run(here / "run").episodes.empty


def test_the_papers_assets_reach_workers_that_cannot_download(cluster, here, shared, paper_cache):
    (name,) = paper_pack.fetch(["palettes/color_hard.pt"], str(shared / "assets" / "paper"))
    flags = ["--agent", "zero", *CARTPOLE, "--level", "color-hard", "--episodes", "1", "--video"]
    assert main(["eval", *flags, "--assets", "paper", "--scheduler", cluster.address]) == 0
    assert (cluster.folder / "cache/paper" / name).read_bytes() == (paper_cache / name).read_bytes()


@pytest.mark.slow
def test_a_killed_command_leaves_nothing_on_the_workers(cluster, here):
    flags = ["--agent", "random", *CARTPOLE, "--level", "train", "--episodes", "20000"]
    command = [Path(sys.executable).with_name("vigen-eval"), *flags, "--out", "run"]
    variables = os.environ | {"PYTHONPATH": GUARD, "GUARD_LOG": cluster.folder / "guard.txt"}
    with subprocess.Popen([*command, "--scheduler", cluster.address], env=variables) as client:
        try:
            episodes = here / "run" / "episodes.csv"
            wait_until(lambda: episodes.exists() and episodes.read_text().count("\n") > 1)
            assert workspaces_of(cluster)
        finally:
            client.kill()
    wait_until(lambda: is_tidy(cluster))


def test_unlike_workers_are_refused_and_a_lost_scheduler_ends_the_run(
    tmp_path, client_disk, here, capsys
):
    other = tmp_path / "packages" / "mujoco-3.2.0.dist-info"
    other.mkdir(parents=True)
    (other / "METADATA").write_text("Metadata-Version: 2.1\nName: mujoco\nVersion: 3.2.0\n")
    complaint = f"has mujoco 3.2.0 instead of {metadata.version('mujoco')}."
    with guarded_cluster(tmp_path, client_disk) as cluster:
        scheduler = cluster.start()
        flags = ["eval", "--agent", "zero", *CARTPOLE, "--level", "train", "--episodes", "20000"]
        flags += ["--scheduler", cluster.address, "--out", "run"]
        unlike = cluster.add_worker("--no-nanny", PYTHONPATH=f"{other.parent}:{GUARD}")
        assert main(flags) == 2
        (line,) = capsys.readouterr().err.splitlines()
        assert complaint in line
        assert not (here / "run").exists()

        cluster.add_worker("--no-nanny")
        assert main([*flags, "--dry-run", "--json"]) == 0
        assert json.loads(capsys.readouterr().out)["workers"] == 1
        children = []

        def kill_scheduler():
            episodes = here / "run" / "episodes.csv"
            wait_until(lambda: episodes.exists() and episodes.read_text().count("\n") > 2)
            children.extend(psutil.Process(unlike.pid).children())
            scheduler.kill()

        threading.Thread(target=kill_scheduler, daemon=True).start()
        assert main(flags) == 1
    notes = capsys.readouterr().err
    assert f"it {complaint}" in notes
    assert "Lost the scheduler" in notes.splitlines()[-1]
    assert len(read_run(here / "run").episodes) > 1
    assert not children
    assert not (tmp_path / "guard.txt").exists()


@pytest.mark.parametrize("listens", [False, True])
def test_an_address_that_does_not_answer(listens, here, monkeypatch, capsys):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.5)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listens:
            silent.listen()
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        flags = ["--agent", "zero", *CARTPOLE, "--level", "train", "--scheduler", address]
        assert main(["eval", *flags]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert f"No Dask scheduler answers at {address}" in line
    assert not list(here.iterdir())


@pytest.mark.parametrize(
    ("address", "message"),
    [
        *((bad, "Give an address") for bad in ("", " ", "inproc://x/1/1", "a:99999", "no.json")),
        ("127.0.0.1:1", "needs the dask extra"),
    ],
)
def test_a_bad_address_or_a_missing_extra(address, message, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(vigen.InputError, match=message):
        vigen.evaluate("zero", "dmc", "train", scheduler=address)


def test_a_worker_that_keeps_failing_gets_no_more_work(cluster, here, own_checkpoint, monkeypatch):
    own_checkpoint("own.pt", "dmc/cartpole-swingup", action_size=1)
    monkeypatch.setattr("vigen.benchmark.evaluation.staging.copy_of", lambda path: Path("x" * 300))
    with pytest.raises(vigen.RunError, match=r"keeps failing \(OSError: .* name too long"):
        vigen.evaluate("own.pt", "dmc", "train", episodes=15, scheduler=cluster.address, out="run")


def test_what_cannot_travel_is_refused(cluster, here):
    class Live:
        def act(self, observation):
            return [0.0]

    with pytest.raises(vigen.InputError, match="cannot go to a cluster"):
        vigen.evaluate(Live(), "dmc", "train", task="cartpole-swingup", scheduler=cluster.address)
    with pytest.raises(vigen.InputError, match="not reached through Dask"):
        vigen.evaluate("zero", "carla", "train", scheduler=cluster.address)


# SVEA, which on a cluster waits in one update to be killed.
ALGORITHM = """
import os, time
from pathlib import Path
from vigen.baselines.algorithms.svea import Svea
from naming import NAME

class Mine(Svea):
    name = NAME

    def update(self, batch, step):
        trap = Path(os.environ.get("TRAP", "none"))
        if trap.exists():
            trap.rename(trap.with_name(f"caught-{os.getppid()}-{os.getpid()}"))
            time.sleep(600)
        return super().update(batch, step)
"""
TRAIN = ["train", "--task", "cartpole-swingup", "--profile", "small", "--frames", "2000"]
TRAIN += ["--set", "action_repeat=100", "first_update=1200", "random_steps=4", "batch_size=4"]
TRAIN += ["eval_episodes=1", "save_every=5"]


@pytest.mark.slow
def test_a_run_says_which_device_its_worker_gave_it(cluster, capsys):
    flags = [*TRAIN, "--algo", "drqv2", "--frames", "400", "--no-video"]
    assert main([*flags, "--scheduler", cluster.address]) == 0
    assert "seed 1 trains on its worker's cpu." in capsys.readouterr().err


@pytest.mark.slow
def test_seeds_trained_on_workers_with_one_killed_are_those_of_a_local_run(cluster, here, capsys):
    (here / "mine.py").write_text(ALGORITHM)
    (here / "naming.py").write_text("NAME = 'Mine'")
    (here / "pictures").mkdir()
    for number, pixels in enumerate(np.random.default_rng(0).integers(256, size=(9, 8, 8, 3))):
        Image.fromarray(pixels.astype(np.uint8)).save(here / "pictures" / f"{number}.jpg")
    flags = [*TRAIN, "overlay_count=5", "--algo", "mine.py:Mine", "--overlays", "pictures"]
    flags += ["--seed", "1", "2"]
    assert main([*flags, "--workers", "1", "--out", "local"]) == 0

    cluster.workers.append(cluster.add_worker("--no-nanny"))
    trapped = kill_trapped_worker(cluster)
    assert main([*flags, "--scheduler", cluster.address, "--out", "dask"]) == 0
    assert "was lost" in capsys.readouterr().err
    local, remote = contents("local"), contents("dask")
    assert local.keys() == remote.keys()
    assert [name.name for name in local].count("final.pt") == 2
    for name in local:
        assert local[name] == remote[name] or name.name == "train.csv", name  # which has times
    wait_until(lambda: has_ended(trapped[0]) and is_tidy(cluster))

    assert main([*flags, "--scheduler", cluster.address, "--out", "dask"]) == 0
    assert "2 training runs, 2 finished" in capsys.readouterr().err


def test_staged_inputs_hold_the_demonstrations_in_order_and_the_resnet(here, tmp_path):
    (here / "demos").mkdir()
    for name in ("demos/b.npz", "demos/a.npz", "resnet.pt"):
        (here / name).write_text(name)
    settings = {"demonstrations": "demos", "resnet": "resnet.pt"}
    (run,) = plan(TrainingRequest(["pieg"], ["adroit/door"], settings=settings))
    staged, files = Stager(sys.path).inputs_of(run)
    for place, path in files.items():
        (tmp_path / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(path, tmp_path / place)
    values = unpack(staged, tmp_path).values
    episodes = sorted(Path(values["demonstrations"]).iterdir())
    assert [path.read_text() for path in episodes] == ["demos/a.npz", "demos/b.npz"]
    assert Path(values["resnet"]).read_text() == "resnet.pt"
