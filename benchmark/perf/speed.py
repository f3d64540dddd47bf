"""Agent steps a second on one core, ours beside the stock stack."""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from typing import Any

from vigen.benchmark.cli.flags import Flags, positive
from vigen.benchmark.perf import options
from vigen.errors import InputError
from vigen.tasks.catalog import shipped_tasks

# The stock stack is the usual way to play a task: the simulator's own package, OpenGL, and the
# network on one observation at a time. `stacks.py` times it and ours.
_LEAST_GAIN = 10  # our speed over the stock stack's, at 84 pixels a side
_LEAST_GAIN_AT_OTHER_SIZES = 5
_PARTS = ("policy", "physics", "render")
_ERROR_STATES = 5  # the pixel error is measured on this many states
_DEFAULT_TASKS = (
    "robosuite/door",
    "robosuite/lift",
    "robosuite/two-arm-peg-in-hole",
    "dmc/walker-walk",
    "locomotion/unitree-walk",
    "adroit/door",
)


def add_arguments(add: Flags) -> None:
    options.add_selection(add, tasks=_DEFAULT_TASKS, levels=["train", "hard"])
    add("--steps N", type=positive, default=100)
    add("--image-size N", "(default: 84)", type=positive)


def run(args: argparse.Namespace) -> int:
    from vigen.tasks.render import describe_renderer

    cases = options.selected(args, _DEFAULT_TASKS)
    # A wrapped task is a user's Gymnasium environment, which serves as its own stock simulator.
    unwrapped = {task.id for task, _, _ in cases if not task.wrapped}
    if foreign := unwrapped - {task.id for task in shipped_tasks()}:
        raise InputError(f"{min(foreign)} has no stock stack to time. Name a task of vigen's own.")
    # Inherited by the measuring processes: Mesa and BLAS then start no threads of their own.
    os.environ.update(LP_NUM_THREADS="0", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    print(
        f"CPU time on one core; ms a step as policy + physics + render. {describe_renderer('gl')}"
    )
    print(
        f"{'task':29} {'level':8} {'stock, ms':>19} {'steps/s':>7} {'ours, ms':>17} {'steps/s':>7} "
        f"{'gain':>6} {'error':>5} {'GB':>4}"
    )
    gains = []
    # A process for each, so that peak memory is that case's own.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for task, level, variant in cases:
            task = replace(task, image_size=args.image_size or task.image_size)
            job = pool.submit(_measure, task, level, variant, args.assets, args.steps)
            stock, ours, error, gigabytes = job.result()
            gains.append(stock["total"] / ours["total"])
            print(
                f"{task.id:29} {variant or level.name:8} {_columns(stock):>27} "
                f"{_columns(ours):>25} {gains[-1]:5.1f}x {error:5.2f} {gigabytes:4.2f}",
                flush=True,
            )
    target = _LEAST_GAIN if args.image_size in (None, 84) else _LEAST_GAIN_AT_OTHER_SIZES
    print(f"Least gain: {min(gains):.1f}x (target {target}x). Error is out of 255.")
    return 0 if min(gains) >= target else 1


def _measure(
    task: Any, level: Any, variant: str, assets: str, steps: int
) -> tuple[Any, Any, float, float]:
    """Return the stock stack's times, ours, the mean pixel error and our peak gigabytes."""
    from vigen.benchmark.perf.fidelity import frame_pairs, pixel_error
    from vigen.benchmark.perf.stacks import compare_stacks

    stock, ours, gigabytes = compare_stacks(task, level, variant, assets, steps)
    pairs = list(frame_pairs(task, level, variant, assets, _ERROR_STATES))
    return stock, ours, pixel_error(pairs).mean, gigabytes


def _columns(split: dict[str, float]) -> str:
    """Format the milliseconds of each part of a step, and then the steps a second."""
    return " + ".join(f"{split[part]:.1f}" for part in _PARTS) + f" {1000 / split['total']:7.1f}"
