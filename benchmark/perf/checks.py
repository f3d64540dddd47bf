"""What the checks on an agent add to a short run, and to a whole one."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from vigen.benchmark.cli.flags import Flags, positive
from vigen.benchmark.perf import other_release
from vigen.tasks import registry

_MOST_SHARE, _MOST_SECONDS = 0.1, 3
_TASK = "robosuite/lift"
_LOG = "frame,episode_reward\n1000,1\n"  # which any agent lives up to
_FACTORY = """
import vigen

def make(observation_space, action_space, weights):
    return vigen.load_agent(weights)
"""


def add_arguments(add: Flags) -> None:
    add("--episodes N", "of the whole run (default: the protocol's)", type=positive)
    add("--turns N", "of each short run", type=positive, default=2)
    add("--against DIR", "a checkout of a release without the checks, such as ae18785", type=Path)


def run(args: argparse.Namespace) -> int:
    """These are wall-clock times of whole commands: run it on an idle machine."""
    import torch

    from vigen.benchmark.perf.stacks import untrained_network

    checkouts, task = other_release.checkouts(args.against), registry.find_task(_TASK)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        snapshot = folder / "snapshot.pt"
        torch.save(untrained_network(task).state_dict(), snapshot)
        (folder / "mine.py").write_text(_FACTORY)
        agents: dict[str, list[str | Path]] = {
            "a snapshot": [snapshot],
            "a factory": [f"{folder}/mine.py:make", "--weights", snapshot],
        }
        for checkout in checkouts.values():
            _seconds(checkout, [snapshot], episodes=1)  # this compiles

        holds, alone = True, {}
        for name, agent in agents.items():
            turns = [[_seconds(c, agent, 1) for c in checkouts.values()] for _ in range(args.turns)]
            alone[name], *others = map(statistics.fmean, zip(*turns, strict=True))
            more = "".join(f", {alone[name] - other:+.1f} s beside the other's" for other in others)
            print(f"One episode of {name} with no log: {alone[name]:.1f} s{more}.", flush=True)
            holds &= all(alone[name] - other <= _MOST_SECONDS for other in others)

        whole = _seconds(None, [snapshot], args.episodes or task.episodes)
        (folder / "eval.csv").write_text(_LOG)
        with_log = statistics.fmean(_seconds(None, [snapshot], 1) for _ in range(args.turns))
    added = with_log - alone["a snapshot"]
    print(f"The check against a log: {added:.1f} s, {added / whole:.0%} of a whole run.")
    print(f"Targets: at most {_MOST_SECONDS} s more, and {_MOST_SHARE:.0%}.")
    return 0 if holds and added <= _MOST_SHARE * whole else 1


def _seconds(checkout: Path | None, agent: list, episodes: int) -> float:
    suite, task = _TASK.split("/")
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        other_release.run_python(
            checkout,
            *(*other_release.COMMAND, "eval", "--agent", *agent, "--suite", suite, "--task", task),
            *("--level", "hard", "--episodes", episodes, "--workers", 1, "--out", out),
        )
        return time.perf_counter() - start
