"""A stranger's code hangs, crashes and starts children."""

import os
import time

import psutil

AGENTS = """
    import multiprocessing, os, pathlib, signal, subprocess, time

    def record(*numbers):
        print(*numbers, file=open("processes.log", "a"))

    record(os.getpid())

    class Fine:
        def __init__(self, observation_space, action_space): pass
        def reset(self): self.steps = 0
        def act(self, observation): return [0.5]

    class Segfaults(Fine):
        def act(self, observation): os.kill(os.getpid(), signal.SIGSEGV)

    class Hangs(Fine):
        def act(self, observation):
            self.steps += 1
            while self.steps > 4: pass
            return [0.5]

    class Pooled(Fine):
        def __init__(self, *spaces):
            self.pool = multiprocessing.Pool(2)
            record(*(child.pid for child in multiprocessing.active_children()))
        def act(self, observation): return self.pool.map(abs, [-0.5])

    class KillsItsWorker(Fine):
        def __init__(self, *spaces):
            record(subprocess.Popen(["sleep", "600"], close_fds=False).pid)
        def act(self, observation):
            self.steps += 1
            if self.steps > 4 and not pathlib.Path("killed").exists():
                pathlib.Path("killed").touch()
                os.kill(os.getppid(), signal.SIGKILL)
                time.sleep(600)
            return [0.5]
"""


def is_running(number):
    try:
        return psutil.Process(number).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def assert_none_is_left(here):
    numbers = set(map(int, (here / "processes.log").read_text().split()))
    assert os.getpid() not in numbers
    deadline = time.monotonic() + 30
    while any(map(is_running, numbers)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_one_that_crashes_or_hangs_is_named_and_the_others_go_on(score, write, here):
    write("a.py", AGENTS)
    write("b.py", "import os; os.abort()")
    agents = ["a.py:Segfaults", "a.py:Hangs", "b.py:Aborts", "a.py:Fine"]
    assert len(score("--agent", *agents, "--timeout", 5, status=1)) == 3
    assert [row["agent"] for row in score.rows] == ["a.py:Fine"]
    for name, words in {
        "a.py:Segfaults": "it crashed (Segmentation fault)",
        "a.py:Hangs": "in episode 0 at step 4, it gave no answer in 5 s",
        "b.py:Aborts": "on import, it crashed (Aborted)",
    }.items():
        assert any(f"Stopped {name}" in line and words in line for line in score.said.splitlines())
    assert_none_is_left(here)


def test_a_killed_worker_is_retried_and_no_child_outlives_the_command(
    score, write, here, real_workers
):
    write("a.py", AGENTS)
    returns = score("--agent", "a.py:KillsItsWorker", "a.py:Pooled")
    assert "Retrying episode 0" in score.said and returns[:3] == returns[3:]
    assert_none_is_left(here)
