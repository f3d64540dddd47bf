"""Time our evaluation loop and the stock stack on one core, with the same network and scene."""

import resource
import sys
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

import numpy as np
import torch
from gymnasium.wrappers import TimeLimit

from vigen.baselines.network_agent import NetworkAgent
from vigen.baselines.networks import DrQV2Policy
from vigen.benchmark.rollout import BATCH_SIZE, run_episodes
from vigen.difficulty_presets.schema import Level
from vigen.tasks import registry
from vigen.tasks.render import View, open_renderer
from vigen.tasks.robosuite import scenes
from vigen.tasks.robosuite.stock import build_stock, global_seed
from vigen.tasks.shifts.base import Stage
from vigen.tasks.shifts.scenery import Scenery, changed_surfaces
from vigen.tasks.spec import FRAME_STACK, TaskSpec

Split = dict[str, float]  # milliseconds of CPU an agent step, by part


class _Clock:
    def __init__(self) -> None:
        self.seconds: Any = Counter()

    @contextmanager
    def timing(self, part: str) -> Iterator[None]:
        start = time.process_time()
        yield
        self.seconds[part] += time.process_time() - start

    def wrap(self, owner: object, method: str, part: str) -> None:
        function: Callable[..., Any] = getattr(owner, method)
        setattr(owner, method, self.timing(part)(function))

    def split(self, steps: int) -> Split:
        return {part: 1000 * seconds / steps for part, seconds in self.seconds.items()}


def time_ours(
    task: TaskSpec, level: Level, variant: str, assets: str, steps: int
) -> tuple[Split, float]:
    """One batch of episodes, resets included. Also the process's peak memory, in GB."""
    agent = NetworkAgent(_network(task), task.image_size, torch.device("cpu"))
    envs: list[Any] = [
        registry.make(task.id, level, variant=variant, assets=assets) for _ in range(BATCH_SIZE)
    ]
    episodes = range(BATCH_SIZE)
    run_episodes([TimeLimit(env, 2) for env in envs], agent, 0, episodes)  # loads compiled code
    clock = _Clock()
    clock.wrap(agent, "act_batch", "policy")
    for env in envs:
        clock.wrap(env.unwrapped._simulation, "step", "physics")
        clock.wrap(env.unwrapped, "_draw", "render")
    with clock.timing("total"):
        outcomes = run_episodes([TimeLimit(env, steps) for env in envs], agent, 0, episodes)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gigabytes = peak / 2 ** (30 if sys.platform == "darwin" else 20)
    return clock.split(sum(outcome.length for outcome in outcomes)), gigabytes


def time_stock(task: TaskSpec, level: Level, variant: str, assets: str, steps: int) -> Split:
    """robosuite's own step, MuJoCo's OpenGL at its default quality, and the network at batch 1."""
    network, parts = _network(task), scenes.scene_parts(task.scene)
    arm = level.arm(variant) or scenes.ARMS[0]
    env = build_stock(task.scene, arm, changed_surfaces(level, task.scene))
    model, data = env.sim.model._model, env.sim.data._data
    camera = model.camera(task.camera).id
    view = View(camera, task.image_size, task.image_size, parts.hidden_geom_groups)
    with closing(open_renderer("gl", model, view)) as renderer, global_seed(0), torch.no_grad():
        scenery = Scenery(Stage(model, parts, camera, renderer), level, task.scene, assets)
        scenery.start(0, 0)
        env.reset()
        frames = deque([scenery.paint(renderer.render(data))] * FRAME_STACK, FRAME_STACK)
        clock = _Clock()
        for step in range(-1, steps):
            if step == 0:
                clock = _Clock()  # the first step compiled things
            with clock.timing("total"):
                with clock.timing("policy"):
                    stack = np.concatenate([frame.transpose(2, 0, 1) for frame in frames])
                    action = network(torch.from_numpy(stack).contiguous()[None])[0].numpy()
                with clock.timing("physics"):
                    scenery.advance()
                    env.step(action)
                with clock.timing("render"):
                    frames.append(scenery.paint(renderer.render(data)))
    return clock.split(steps)


def _network(task: TaskSpec) -> DrQV2Policy:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    return DrQV2Policy(task.action_size).eval()
