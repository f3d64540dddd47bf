"""Time an environment's step, and hash its frames: `python -m tools.bench_steps`.

The actions are seeded, so a change to the code that keeps every pixel keeps the hashes.
"""

import argparse
import hashlib
import os
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

import vigen
from vigen.benchmark.cli.flags import Flags, positive
from vigen.benchmark.perf import options

_DEFAULT_TASKS = ("robosuite/door", "robosuite/two-arm-peg-in-hole")
_EPISODE_STEPS = 50


def measure(task: str, level: str, variant: str, assets: str, episodes: int) -> tuple[float, str]:
    """Return the milliseconds of CPU that a step takes, and a hash of all frames."""
    random = np.random.default_rng(0)
    frames = hashlib.sha256()
    seconds = []
    with vigen.make(task, level, variant=variant or None, assets=assets) as env:
        for episode in range(1 + episodes):
            env.reset(seed=0, options={"episode": episode})
            for _ in range(_EPISODE_STEPS):
                action = random.uniform(-1, 1, env.action_space.shape)
                start = time.process_time()
                observation, _, terminated, truncated, _ = env.step(action)
                if episode > 0:  # the first compiles
                    seconds.append(time.process_time() - start)
                pixels = observation["pixels"] if isinstance(observation, dict) else observation
                frames.update(pixels.tobytes())
                if terminated or truncated:
                    break
    return 1000 * sum(seconds) / len(seconds), frames.hexdigest()[:12]


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add = Flags(parser)
    options.add_selection(add, tasks=_DEFAULT_TASKS, levels=["train", "hard"])
    add("--episodes N", f"of {_EPISODE_STEPS} steps each", type=positive, default=10)
    args = parser.parse_args(arguments)
    try:
        cases = options.selected(args, _DEFAULT_TASKS)
    except vigen.InputError as error:
        parser.error(str(error))

    # BLAS reads these when it loads, so the measuring happens in a new process.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    print(f"{'task':29} {'level':8} {'CPU ms a step':>13}  frames")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for task, level, variant in cases:
            job = pool.submit(measure, task.id, level.name, variant, args.assets, args.episodes)
            ms, digest = job.result()
            print(f"{task.id:29} {variant or level.name:8} {ms:13.2f}  {digest}", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
