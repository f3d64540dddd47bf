"""Time our evaluation loop and the stock stack on one core, with the same network and scene.

A stack is all that plays a step: policy, physics and renderer. The stock one uses the simulator's
own package and OpenGL. The `speed` benchmark calls `compare_stacks`.
"""

import resource
import sys
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium.wrappers import TimeLimit

from vigen.baselines.agents import BATCH_SIZE
from vigen.baselines.network_agent import NetworkAgent
from vigen.baselines.networks import DrQV2Policy
from vigen.benchmark.evaluation.rollout import run_episodes
from vigen.benchmark.perf.stock import open_stock
from vigen.difficulty_presets.schema import Level
from vigen.tasks import registry
from vigen.tasks.observations import ObservationRenderer
from vigen.tasks.render import open_renderer
from vigen.tasks.spec import FRAME_STACK, TaskSpec

Split = dict[str, float]  # CPU ms an agent step, by "policy", "physics", "render" and "total"
_TURN = 20  # steps that each stack takes before the other goes on


class Comparison(NamedTuple):
    stock: Split
    ours: Split
    gigabytes: float  # our peak memory


class _Stopwatch:
    """Adds up CPU time, by the part of a step that took it."""

    def __init__(self) -> None:
        self.seconds: Any = Counter()

    @contextmanager
    def timing(self, part: str) -> Iterator[None]:
        start = time.process_time()
        yield
        self.seconds[part] += time.process_time() - start

    def wrap(self, owner: object, method: str, part: str) -> None:
        """Time every later call of the owner's method."""
        function: Callable[..., Any] = getattr(owner, method)

        def timed(*arguments: Any) -> Any:  # `timing` would add its own cost to so short a call
            start = time.process_time()
            result = function(*arguments)
            self.seconds[part] += time.process_time() - start
            return result

        setattr(owner, method, timed)

    def split(self, steps: int) -> Split:
        return {part: 1000 * seconds / steps for part, seconds in self.seconds.items()}


def compare_stacks(
    task: TaskSpec, level: Level, variant: str, assets: str, steps: int
) -> Comparison:
    """Time one batch of our episodes, resets included, and as many steps of one stock episode.

    They take turns, so that a change in the machine's load reaches both alike.
    """
    agent = NetworkAgent(untrained_network(task), task.image_size, torch.device("cpu"))
    settings = {"variant": variant, "assets": assets, "image_size": task.image_size}
    envs: list[Any] = [registry.make(task.id, level, **settings) for _ in range(BATCH_SIZE)]
    episodes = range(BATCH_SIZE)
    run_episodes([TimeLimit(env, 2) for env in envs], agent, 0, episodes)  # loads compiled code
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gigabytes = peak / 2 ** (30 if sys.platform == "darwin" else 20)  # macOS counts bytes

    stopwatch = _Stopwatch()
    stopwatch.wrap(agent, "act_batch", "policy")
    for env in envs:
        stopwatch.wrap(env.unwrapped._simulation, "step", "physics")
        stopwatch.wrap(env.unwrapped, "_planes", "render")
    with closing(_StockStack(task, level, variant, assets)) as stock:
        shown: Counter[int] = Counter()  # the steps that each of our episodes has taken

        def take_turns(episode: int, _: object) -> None:
            shown[episode] += 1
            if shown[episode] >= stock.steps + _TURN:
                stock.run(_TURN)

        limited = [TimeLimit(env, steps) for env in envs]
        with stopwatch.timing("total"):
            outcomes = run_episodes(limited, agent, 0, episodes, take_turns)
            stock.run(max(shown.values()) - stock.steps)
    # The stock stack's turns ran inside our total.
    stopwatch.seconds["total"] -= stock.stopwatch.seconds["total"]
    ours = stopwatch.split(sum(outcome.length for outcome in outcomes))
    return Comparison(stock.stopwatch.split(stock.steps), ours, gigabytes)


class _StockStack:
    """The simulator's own step, OpenGL at its default quality, and the network at batch 1."""

    def __init__(self, task: TaskSpec, level: Level, variant: str, assets: str) -> None:
        self._network = untrained_network(task)
        self._stock = stock = open_stock(task, level, variant)
        self._repeat = task.action_repeat_at(level)
        # A view of the state: which joints they are makes no difference to the time.
        self._joints = [stock.data.qpos[: task.joint_size]] if task.joint_size else []
        self._viewer = ObservationRenderer(
            stock.model, task, level, partial(open_renderer, "gl"), assets
        )
        self._viewer.start(0, 0)
        self._frames = deque([self._viewer.draw(stock.data)] * FRAME_STACK, FRAME_STACK)
        self._restart_timing()
        self.run(1)  # compiles things
        self._restart_timing()

    def _restart_timing(self) -> None:
        self.stopwatch = _Stopwatch()
        self.steps = 0

    def run(self, steps: int) -> None:
        stopwatch = self.stopwatch
        with stopwatch.timing("total"), torch.no_grad():
            for _ in range(steps):
                with stopwatch.timing("policy"):
                    stack = np.concatenate([frame.transpose(2, 0, 1) for frame in self._frames])
                    parts = (torch.from_numpy(part) for part in (stack, *self._joints))
                    action = self._network(*(part.contiguous()[None] for part in parts))[0].numpy()
                self._viewer.advance()
                with stopwatch.timing("physics"):
                    for _ in range(self._repeat):
                        self._stock.step(action)
                with stopwatch.timing("render"):
                    self._frames.append(self._viewer.draw(self._stock.data))
        self.steps += steps

    def close(self) -> None:
        self._viewer.close()


def untrained_network(task: TaskSpec) -> DrQV2Policy:
    """Return a seeded random policy for the task, and put torch on one thread."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    return DrQV2Policy(task.action_size, task.image_size, joint_size=task.joint_size).eval()
