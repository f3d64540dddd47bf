"""Two workers against one, and a worker's memory over 200 episodes."""

import argparse
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from vigen.benchmark.cli.flags import Flags, positive
from vigen.errors import RunError

_LEAST_GAIN, _MOST_GIGABYTES, _MOST_GROWTH = 1.7, 2.0, 1.05
_MEMORY_EPISODES = 200
_COMMAND = "import sys; from vigen.benchmark.cli import eval_main; sys.exit(eval_main())"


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

    with tempfile.TemporaryDirectory() as scratch, Path(scratch, "log").open("w+") as log:
        flags = {
            "--agent": "reference:robosuite-lift",
            "--suite": "robosuite",
            "--level": level,
            "--episodes": episodes,
            "--workers": workers,
            "--action-repeat": action_repeat,
            "--out": Path(scratch, "run"),
        }
        words = [str(word) for pair in flags.items() for word in pair]
        start, memory = time.perf_counter(), []
        command = psutil.Popen(
            [sys.executable, "-P", "-c", _COMMAND, *words], stdout=log, stderr=log
        )
        while command.poll() is None:
            with suppress(psutil.Error, ValueError):  # no worker yet, or no longer
                memory += [max(child.memory_info().rss for child in command.children()) / 2**30]
            time.sleep(0.1)
        if command.returncode:
            log.seek(0)
            raise RunError(f"vigen-eval failed: {log.read().strip().splitlines()[-1]}")
        return time.perf_counter() - start, memory
