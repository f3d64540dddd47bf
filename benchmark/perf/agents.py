"""What your own code costs over our loader, and what depth and masks cost over RGB."""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from operator import truediv
from pathlib import Path
from typing import Any

from vigen.benchmark.cli.flags import positive
from vigen.benchmark.perf import options
from vigen.tasks import registry
from vigen.tasks.spec import TaskSpec

_MOST_FOR_CODE, _MOST_FOR_SENSORS = 1.10, 1.25
_DEFAULT_TASKS = ("robosuite/door", "dmc/walker-walk", "adroit/door")
_SENSORS = ("rgb", "depth", "segmentation")
_WRAPPER = """
import vigen

def make(observation_space, action_space, weights):
    return vigen.load_agent(weights)
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_selection(parser, tasks=_DEFAULT_TASKS, levels=["train", "hard"])
    parser.add_argument("--steps", type=positive, default=250, help="(default: 250)")
    parser.add_argument("--turns", type=positive, default=3, help="(default: 3)")


def run(args: argparse.Namespace) -> int:
    """Wall-clock times, since a factory has a process of its own: run it on an idle machine."""
    cases = options.selected(args, _DEFAULT_TASKS)
    print(f"{'task':29} {'level':8} {'ms a step':>9} {'--python':>9} {'depth and masks':>16}")
    holds = True
    for task, level, variant in cases:
        make = partial(registry.make, task.id, level, variant=variant, assets=args.assets)
        with tempfile.TemporaryDirectory() as scratch:
            step, code, sensors = _measure(task, make, Path(scratch), args.steps, args.turns)
        holds &= code <= _MOST_FOR_CODE and sensors <= _MOST_FOR_SENSORS
        print(f"{task.id:29} {variant or level.name:8} {step:9.2f} {code:8.2f}x {sensors:15.2f}x")
    print(f"Targets: at most {_MOST_FOR_CODE:.2f}x and {_MOST_FOR_SENSORS:.2f}x.")
    return 0 if holds else 1


def _measure(
    task: TaskSpec, make: Callable[..., Any], folder: Path, steps: int, turns: int
) -> tuple[float, float, float]:
    """Milliseconds a step under our loader, and the two ratios. No network sees the depth."""
    from gymnasium.wrappers import TimeLimit

    from vigen.baselines.agents import FLOORS
    from vigen.baselines.checkpoint import save_checkpoint
    from vigen.baselines.loading.load import describe_agent, load_described
    from vigen.benchmark.evaluation.rollout import BATCH_SIZE, run_episodes
    from vigen.benchmark.perf.stacks import untrained_network

    weights, code = folder / "weights.pt", folder / "wrapper.py"
    network = untrained_network(task)
    save_checkpoint(weights, network, algorithm="", task=task.id, train_seed=1, action_repeat=1)
    code.write_text(_WRAPPER)
    factory = replace(describe_agent(f"{code}:make"), weights=weights, python=sys.executable)
    envs = [TimeLimit(make(), steps) for _ in range(BATCH_SIZE)]
    seeing_more = TimeLimit(make(modalities=_SENSORS), steps)
    spaces = envs[0].observation_space, envs[0].action_space
    native = load_described(describe_agent(weights), *spaces, "cpu")
    blind = FLOORS["random"](spaces[0], task.action_size)
    hosted: Any = load_described(factory, *spaces, "cpu")

    def play(envs: list[Any], agent: Any) -> Callable[[], int]:
        return lambda: sum(o.length for o in run_episodes(envs, agent, 0, range(len(envs))))

    with closing(hosted):
        times = _milliseconds_a_step(
            {
                "native": play(envs, native),
                "hosted": play(envs, hosted),
                "rgb": play(envs[:1], blind),
                "more": play([seeing_more], blind),
            },
            turns,
        )

    def ratio(name: str, other: str) -> float:
        return statistics.median(map(truediv, times[name], times[other]))

    return statistics.median(times["native"]), ratio("hosted", "native"), ratio("more", "rgb")


def _milliseconds_a_step(
    players: Mapping[str, Callable[[], int]], turns: int
) -> dict[str, list[float]]:
    """In turns, so that a change in the machine's load reaches all alike. One more warms up."""
    times: dict[str, list[float]] = {name: [] for name in players}
    for _ in range(1 + turns):
        for name, play in players.items():
            start, steps = time.perf_counter(), play()
            times[name].append(1000 * (time.perf_counter() - start) / steps)
    return {name: each[1:] for name, each in times.items()}
