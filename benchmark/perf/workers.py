"""Two workers against one, and a worker's memory over 200 episodes."""

import argparse
import tempfile
import time
from contextlib import suppress

from vigen.benchmark.cli.flags import Flags, positive
from vigen.benchmark.perf.other_release import EVALUATION, output_of, start_python

_LEAST_GAIN, _MOST_GIGABYTES, _MOST_GROWTH = 1.7, 2.0, 1.05
_MEMORY_EPISODES = 200


def add_arguments(add: Flags) -> None:
    add("--episodes N", type=positive, default=60)


def run(args: argparse.Namespace) -> int:
    """Wall-clock times: run it on an idle machine."""
    _evaluate("hard", 1, 1, action_repeat=500)  # compiles, if this is the first run
    one, _ = _evaluate("train", args.episodes, 1)
    two, _ = _evaluate("train", args.episodes, 2)
    print(
        f"{args.episodes} episodes: {one:.0f} s on one worker, {two:.0f} s on two: {one / two:.2f}x"
    )

    _, memory = _evaluate("hard", _MEMORY_EPISODES, 1, action_repeat=50)
    early, peak = max(memory[: len(memory) // 4]), max(memory)
    print(
        f"a worker over {_MEMORY_EPISODES} episodes at hard: {early:.2f} GB in the first quarter, "
        f"{peak:.2f} GB at most"
    )
    fast = one / two >= _LEAST_GAIN
    return 0 if fast and peak <= min(_MOST_GIGABYTES, _MOST_GROWTH * early) else 1


def _evaluate(
    level: str, episodes: int, workers: int, action_repeat: int = 1
) -> tuple[float, list[float]]:
    """The seconds that `vigen-eval` takes, and its largest worker's GB as it went."""
    import psutil

    flags = f"--level {level} --episodes {episodes} --workers {workers}".split()
    with tempfile.TemporaryDirectory() as out:
        start, memory = time.perf_counter(), []
        flags += ["--action-repeat", str(action_repeat), "--out", out]
        with start_python(None, *EVALUATION, *flags) as command:
            while command.poll() is None:
                with suppress(psutil.Error, ValueError):  # no worker yet, or no longer
                    children = psutil.Process(command.pid).children()
                    memory += [max(child.memory_info().rss for child in children) / 2**30]
                time.sleep(0.1)
            output_of(command)
        return time.perf_counter() - start, memory
