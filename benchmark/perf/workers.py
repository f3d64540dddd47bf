"""Two workers against one, and a worker's memory over 200 episodes."""

import argparse
import tempfile
import time
from contextlib import suppress

from vigen.benchmark.cli.flags import Flags, positive
from vigen.benchmark.perf.processes import EVALUATION, start_python, wait_for_output

# These three are the targets. The exit status is 1 if one is missed.
_LEAST_GAIN = 1.7  # the speed of two workers, as a multiple of one worker's
_MOST_GIGABYTES = 2.0  # a worker's peak memory
_MOST_GROWTH = 1.05  # that peak, as a multiple of the peak in the first quarter of the run
_MEMORY_EPISODES = 200


def add_arguments(add: Flags) -> None:
    add("--episodes N", type=positive, default=60)


def run(args: argparse.Namespace) -> int:
    """Compare wall-clock times. Run it on an idle machine."""
    # This run is not timed. It compiles the kernels, if they are not cached yet.
    _evaluate("hard", episodes=1, workers=1, action_repeat=500)
    one, _ = _evaluate("train", args.episodes, workers=1)
    two, _ = _evaluate("train", args.episodes, workers=2)
    print(
        f"{args.episodes} episodes: {one:.0f} s on one worker, {two:.0f} s on two: {one / two:.2f}x"
    )

    _, memory = _evaluate("hard", _MEMORY_EPISODES, workers=1, action_repeat=50)
    early = max(memory[: len(memory) // 4])
    peak = max(memory)
    print(
        f"a worker over {_MEMORY_EPISODES} episodes at hard: {early:.2f} GB in the first quarter, "
        f"{peak:.2f} GB at most"
    )
    fast = one / two >= _LEAST_GAIN
    return 0 if fast and peak <= min(_MOST_GIGABYTES, _MOST_GROWTH * early) else 1


def _evaluate(
    level: str, episodes: int, workers: int, action_repeat: int = 1
) -> tuple[float, list[float]]:
    """Return the seconds that `vigen-eval` takes, and its largest worker's GB every 0.1 s."""
    import psutil

    flags = f"--level {level} --episodes {episodes} --workers {workers}".split()
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        memory = []
        flags += ["--action-repeat", str(action_repeat), "--out", out]
        with start_python(*EVALUATION, *flags) as command:
            while command.poll() is None:
                with suppress(psutil.Error, ValueError):  # no worker yet, or no longer
                    children = psutil.Process(command.pid).children()
                    memory += [max(child.memory_info().rss for child in children) / 2**30]
                time.sleep(0.1)
            wait_for_output(command)
        return time.perf_counter() - start, memory
