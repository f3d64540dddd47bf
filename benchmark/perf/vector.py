"""Memory and speed of `make_vec`, beside Gymnasium's AsyncVectorEnv over `vigen.make`."""

import argparse
import time
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

from vigen.benchmark.cli.flags import Flags, positive
from vigen.tasks import registry

# Both targets are ratios of `make_vec` to AsyncVectorEnv. The exit status is 1 if one is missed.
# `make_vec` is vigen's own vector environment. This file is the command `vigen bench vector`.
_MOST_MEMORY = 0.5
_LEAST_SPEED = 1.0
_TURN = 10  # the two are timed in alternation, for this many steps at a turn


def add_arguments(add: Flags) -> None:
    add("--task T", default="robosuite/lift")
    add("--level L", default="train")
    add("--envs N", type=positive, default=16)
    add("--turns N", f"of {_TURN} steps", type=positive, default=30)


def run(args: argparse.Namespace) -> int:
    """Compare memory and wall-clock times. Run it on an idle Linux machine."""
    import psutil
    from gymnasium.vector import AsyncVectorEnv

    from vigen.tasks.vector import make_vec

    def gigabytes(*processes: Any) -> float:
        """Return the processes' memory. A shared page is divided among those that share it."""
        return sum(psutil.Process(each.pid).memory_full_info().pss for each in processes) / 2**30

    with ExitStack() as stack:
        make = partial(registry.make, args.task, args.level)
        theirs = stack.enter_context(closing(AsyncVectorEnv([make] * args.envs)))
        ours: Any = stack.enter_context(closing(make_vec(args.task, args.envs, args.level)))
        both = {"AsyncVectorEnv": theirs, "make_vec": ours}
        seconds = dict.fromkeys(both, 0.0)
        for envs in both.values():
            envs.reset(seed=1)
            envs.action_space.seed(0)
        for turn in range(1 + args.turns):
            for name, envs in both.items():
                start = time.perf_counter()
                for _ in range(_TURN):
                    envs.step(envs.action_space.sample())
                if turn > 0:  # the first turn is not timed, since it loads compiled code
                    seconds[name] += time.perf_counter() - start
        # This process counts for both, since either needs one.
        memory = {n: gigabytes(psutil.Process(), *envs.processes) for n, envs in both.items()}
    for name in both:
        speed = args.turns * _TURN * args.envs / seconds[name]
        print(f"{name:15} {memory[name]:5.1f} GB {speed:6.0f} steps/s")
    share = memory["make_vec"] / memory["AsyncVectorEnv"]
    gain = seconds["AsyncVectorEnv"] / seconds["make_vec"]
    print(f"Memory {share:.2f}x (at most {_MOST_MEMORY}), speed {gain:.2f}x (at least 1).")
    return 0 if share <= _MOST_MEMORY and gain >= _LEAST_SPEED else 1
