"""What your own code costs over our loader, and what depth and masks cost over RGB."""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from vigen.benchmark.cli.flags import Flags, positive
from vigen.benchmark.perf import options
from vigen.errors import InputError
from vigen.tasks import registry
from vigen.tasks.spec import TaskSpec

# One network is played twice: as a checkpoint that vigen loads into this process, and through a
# factory (`--agent file.py:make`), which runs in a process of its own. These are the limits.
_MOST_FOR_CODE = 1.10  # a factory's time over our loader's
_MOST_FOR_SENSORS = 1.25  # the time with depth and masks over that with RGB alone
_DEFAULT_TASKS = ("robosuite/door", "dmc/walker-walk", "adroit/door")
_SENSORS = ("rgb", "depth", "segmentation")
_TURN = 10  # steps that one agent takes before the other goes on
_WRAPPER = """
import vigen

def make(observation_space, action_space, weights):
    return vigen.load_agent(weights)
"""


def add_arguments(add: Flags) -> None:
    options.add_selection(add, tasks=_DEFAULT_TASKS, levels=["train", "hard"])
    add("--steps N", "an episode", type=positive, default=500)
    add("--turns N", type=positive, default=3)


def run(args: argparse.Namespace) -> int:
    """Compare wall-clock times, since a factory has its own process. Run it on an idle machine."""
    if args.steps < 2:
        raise InputError("--steps must be 2 or more, so that both agents act.")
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
    """Return the milliseconds of a step under our loader, and the ratios for code and sensors.

    The sensors are timed with a random agent, so no network's time is in their ratio.
    """
    from gymnasium.wrappers import TimeLimit

    from vigen.baselines.agents import BATCH_SIZE, FLOORS
    from vigen.baselines.checkpoint import save_checkpoint
    from vigen.baselines.loading.load import describe_agent, load_described
    from vigen.benchmark.evaluation.rollout import run_episodes
    from vigen.benchmark.perf.stacks import untrained_network

    weights = folder / "weights.pt"
    code = folder / "wrapper.py"
    network = untrained_network(task)
    save_checkpoint(weights, network, algorithm="", task=task.id, train_seed=1, action_repeat=1)
    code.write_text(_WRAPPER)
    # An evaluation finds out by a trial whether a factory's agent takes batches. This one does.
    factory = replace(
        describe_agent(f"{code}:make"), weights=weights, python=sys.executable, batched=True
    )
    envs = [TimeLimit(make(), steps) for _ in range(BATCH_SIZE)]
    with_sensors = TimeLimit(make(modalities=_SENSORS), steps)
    spaces = envs[0].observation_space, envs[0].action_space
    native = load_described(describe_agent(weights), *spaces, "cpu")
    blind = FLOORS["random"](spaces[0], task.action_size)
    hosted: Any = load_described(factory, *spaces, "cpu")

    def seconds_alone(env: Any) -> float:
        start = time.perf_counter()
        [outcome] = run_episodes([env], blind, 0, [0])
        return (time.perf_counter() - start) / outcome.length

    ratios = []
    with closing(hosted):
        for _ in range(1 + turns):  # the first warms up
            both = _InTurns(native, hosted)
            run_episodes(envs, both, 0, range(BATCH_SIZE))
            ours, theirs = both.seconds_a_step()
            rgb = seconds_alone(envs[0])
            all_sensors = seconds_alone(with_sensors)
            # `ours` is the checkpoint's time for a step of the whole batch, and `theirs` the
            # factory's.
            ratios.append((1000 * ours / BATCH_SIZE, theirs / ours, all_sensors / rgb))
    step, code_ratio, sensors = map(statistics.median, zip(*ratios[1:], strict=True))
    return step, code_ratio, sensors


class _InTurns:
    """This agent lets several agents that act alike take turns, and times each one's steps.

    They share the episodes, so that a change in the machine's load reaches all alike.
    """

    def __init__(self, *agents: Any) -> None:
        self._agents = agents
        self._resets: list[float] = []
        self._steps: list[tuple[int, float]] = []  # who took each, and when it began

    def reset(self) -> None:
        for agent in self._agents:
            start = time.perf_counter()
            agent.reset()
            self._resets.append(time.perf_counter() - start)

    def act_batch(self, observations: Any) -> Any:
        number = (len(self._steps) + _TURN - 1) // _TURN % len(self._agents)
        self._steps.append((number, time.perf_counter()))
        return self._agents[number].act_batch(observations)

    def seconds_a_step(self) -> list[float]:
        """Return each agent's time, with the environments' and with a share of its reset."""
        steps = [*self._steps, (0, time.perf_counter())]
        spans = [(number, end - start) for (number, start), (_, end) in pairwise(steps)]
        return [
            statistics.fmean(span for number, span in spans if number == own) + reset / len(spans)
            for own, reset in enumerate(self._resets)
        ]
