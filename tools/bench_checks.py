"""Time an evaluation with and without the check against a log: `python -m tools.bench_checks`.

The other checks on an agent cannot be turned off, so they are part of every time printed. These
are wall-clock times of whole commands: run it on an idle machine.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import torch

from vigen.benchmark.cli.flags import Flags, positive
from vigen.benchmark.perf.processes import VIGEN, run_python
from vigen.benchmark.perf.stacks import untrained_network
from vigen.tasks import registry

# If a training log lies beside a checkpoint, `vigen eval` first plays a few episodes to check that
# the agent earns about what the log says. That check may take this share of a whole run's time.
_MOST_SHARE = 0.1
_TASK = "robosuite/lift"
_LOG = "frame,episode_reward\n1000,1\n"  # a log of a return so low that any agent passes
# A factory is a user's function that builds the agent. This one only loads the same checkpoint.
_FACTORY = """
import vigen

def make(observation_space, action_space, weights):
    return vigen.load_agent(weights)
"""


def time_evaluation(agent: Sequence[str | Path], episodes: int, repeats: int = 1) -> float:
    """Return the mean seconds of `vigen eval --agent`, followed by the words of `agent`."""
    suite, task = _TASK.split("/")
    flags = f"--suite {suite} --task {task} --level hard --episodes {episodes} --workers 1"
    seconds = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as out:
            start = time.perf_counter()
            run_python(*VIGEN, "eval", "--agent", *agent, *flags.split(), "--out", out)
            seconds.append(time.perf_counter() - start)
    return statistics.fmean(seconds)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add = Flags(parser)
    add("--episodes N", "of the whole run (default: the protocol's)", type=positive)
    add("--turns N", "of each short run", type=positive, default=2)
    args = parser.parse_args(arguments)

    task = registry.find_task(_TASK)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        snapshot = folder / "snapshot.pt"
        torch.save(untrained_network(task).state_dict(), snapshot)
        (folder / "mine.py").write_text(_FACTORY)
        time_evaluation([snapshot], episodes=1)  # this compiles

        without_log = time_evaluation([snapshot], episodes=1, repeats=args.turns)
        print(f"One episode of a snapshot with no log: {without_log:.1f} s.", flush=True)
        factory = [f"{folder}/mine.py:make", "--weights", str(snapshot)]
        by_factory = time_evaluation(factory, episodes=1, repeats=args.turns)
        print(f"One episode of a factory with no log: {by_factory:.1f} s.", flush=True)
        whole = time_evaluation([snapshot], episodes=args.episodes or task.episodes)

        (folder / "eval.csv").write_text(_LOG)
        with_log = time_evaluation([snapshot], episodes=1, repeats=args.turns)
    added = with_log - without_log
    print(f"The check against a log: {added:.1f} s, {added / whole:.0%} of a whole run.")
    print(f"Target: at most {_MOST_SHARE:.0%}.")
    return 0 if added <= _MOST_SHARE * whole else 1


if __name__ == "__main__":
    sys.exit(main())
