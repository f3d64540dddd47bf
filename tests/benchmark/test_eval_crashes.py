"""The real command, killed at random moments and on a full disk."""

import csv
import json
import random
import resource
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from vigen.results.records.runs import COLUMNS, read_run

EPISODES = 60
COMMAND = [
    str(Path(sys.executable).with_name("vigen-eval")),
    *("--agent", "random", "--suite", "dmc", "--task", "cartpole-swingup", "--level", "train"),
    *("--action-repeat", "500", "--episodes", str(EPISODES), "--workers", "1"),
]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
# In a mount namespace of its own, so the disk goes with the process.
ON_A_SMALL_DISK = """
mount -t tmpfs -o size=8k none disk || exit 77
"$@" --out disk/run; echo $? > first-status; cp -a disk/run full
mount -o remount,size=1m disk
"$@" --out disk/run; echo $? > second-status; cp -a disk/run resumed
"""


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    subprocess.run([*COMMAND, "--out", folder], check=True, capture_output=True)
    assert read_run(folder).episodes["return"].nunique() == EPISODES
    return (folder / "episodes.csv").read_text()


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def processes_in(folder):
    found = psutil.process_iter(["cwd"])
    return [process for process in found if process.info["cwd"] == str(folder.resolve())]


def stored_lines(run):
    """Those that another reader could see by now."""
    with suppress(FileNotFoundError):
        return (run / "episodes.csv").read_text().split("\n")[1:-1]
    return []


def assert_readable(run, undisturbed):
    """By vigen, and by tools that know nothing of torn lines."""
    if not (run / "run.json").exists():
        assert not (run / "episodes.csv").exists()
        return
    json.loads((run / "run.json").read_text())
    assert not read_run(run).altered
    assert len(read_run(run).episodes) == len(set(stored_lines(run))) == len(stored_lines(run))
    with suppress(FileNotFoundError):
        lines = (run / "episodes.csv").read_text().splitlines(keepends=True)
        assert tuple(next(csv.reader(lines))) == COLUMNS
        assert set(lines) <= set(undisturbed.splitlines(keepends=True))


def assert_finished(run, undisturbed):
    assert (run / "episodes.csv").read_text() == undisturbed
    assert read_run(run).info.complete
    assert {path.name for path in run.iterdir()} - {".lock"} == {"episodes.csv", "run.json"}


def kill_at_random(folder, dice):
    """Returns the episodes that were stored just before."""
    run, stage = folder / "run", dice.choice(["start", "worker", "episode", "episode"])
    before = len(stored_lines(run))
    with psutil.Popen([*COMMAND, "--out", run], cwd=folder, **QUIET) as command:
        try:
            if stage == "worker":
                wait_until(lambda: command.poll() is not None or command.children())
            elif stage == "episode":
                wait_until(lambda: command.poll() is not None or len(stored_lines(run)) > before)
            time.sleep(dice.uniform(0, 1 if stage == "start" else 0.05))
            finished, with_worker = stored_lines(run), dice.random() < 0.3
            assert command.poll() in (None, 0)
            with suppress(psutil.NoSuchProcess):
                for worker in command.children() if with_worker else ():
                    worker.kill()
        finally:
            with suppress(psutil.NoSuchProcess):
                command.kill()
    return finished


@pytest.mark.parametrize("kills", [5, pytest.param(20, marks=pytest.mark.slow)])
@pytest.mark.slow
def test_kills_lose_nothing_and_leave_nothing(tmp_path, undisturbed, kills):
    dice, run = random.Random(0), tmp_path / "run"
    for kill in range(kills):
        finished = kill_at_random(tmp_path, dice)
        wait_until(lambda: not processes_in(tmp_path))
        assert set(finished) <= set(stored_lines(run))
        assert_readable(run, undisturbed)
        if len(stored_lines(run)) == EPISODES:  # so that the next kill meets work too
            run.rename(tmp_path / f"finished-{kill}")
    run.mkdir(exist_ok=True)
    (run / ".run.json.0123abcd.tmp").write_text("{")  # as a kill within a write leaves it
    subprocess.run([*COMMAND, "--out", run], check=True, capture_output=True)
    assert_finished(run, undisturbed)


def assert_stopped_cleanly(run, said, undisturbed):
    assert "Make room" in said
    assert "Traceback" not in said
    assert_readable(run, undisturbed)
    assert 0 < len(stored_lines(run)) < EPISODES
    assert not list(run.glob(".*.tmp"))


@pytest.mark.slow
def test_a_full_disk_keeps_whole_rows_and_the_run_resumes(tmp_path, undisturbed):
    (tmp_path / "disk").mkdir()
    script = ["unshare", "--map-root-user", "--mount", "sh", "-c", ON_A_SMALL_DISK, "sh", *COMMAND]
    with suppress(FileNotFoundError):
        said = subprocess.run(script, cwd=tmp_path, capture_output=True, text=True).stderr
    if not (tmp_path / "first-status").exists():
        pytest.skip("needs the right to mount a tmpfs in a namespace of its own")
    assert "No space left on device" in said
    assert [(tmp_path / f"{n}-status").read_text() for n in ("first", "second")] == ["1\n", "0\n"]
    assert_stopped_cleanly(tmp_path / "full", said, undisturbed)
    assert f"{len(stored_lines(tmp_path / 'full'))} of {EPISODES} episodes are done" in said
    assert_finished(tmp_path / "resumed", undisturbed)
    assert not processes_in(tmp_path)


@pytest.mark.slow
def test_a_limit_on_file_size_keeps_whole_rows(tmp_path, undisturbed):
    limit = len("".join(undisturbed.splitlines(keepends=True)[:40])) + 45  # within a return
    limited = (
        f"import resource, os, sys; resource.setrlimit({resource.RLIMIT_FSIZE}, [{limit}] * 2)"
    )
    limited += "; os.execv(sys.argv[1], sys.argv[1:])"
    command = [sys.executable, "-c", limited, *COMMAND, "--out", "run"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert_stopped_cleanly(tmp_path / "run", done.stderr, undisturbed)
    assert len(stored_lines(tmp_path / "run")) == 39
    assert not processes_in(tmp_path)
