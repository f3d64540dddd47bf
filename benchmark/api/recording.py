"""`vigen.record` records an expert's demonstrations, to train on."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from vigen.baselines.demonstrations import Wanted
from vigen.benchmark.api.arguments import as_path, check_positive
from vigen.benchmark.training import recording
from vigen.errors import InputError
from vigen.tasks.registry import find_task, make
from vigen.tasks.render import DEFAULT_RENDERER


@dataclass(frozen=True, repr=False)
class Recording:
    """This is what `vigen.record` returns."""

    folder: Path
    returns: list[float]
    successes: int | None  # None where the task defines none

    def __repr__(self) -> str:
        summary = f"mean return {fmean(self.returns):.1f}"
        if self.successes is not None:
            summary += f", {self.successes} successes"
        return f"Wrote {len(self.returns)} episodes to {self.folder}: {summary}."


def record(
    task: str,
    *,
    expert: str | Path | None = None,
    agent: str | Path | None = None,
    episodes: int = 25,
    steps: int | None = None,
    noise: float = 0,
    noise_steps: int = 1,
    action_repeat: int | None = None,
    image_size: int | None = None,
    out: str | Path = "demonstrations",
    carla: str | None = None,
    renderer: str = DEFAULT_RENDERER,
) -> Recording:
    """Record episodes of an expert or an agent, and return their folder and their returns.

    Args:
        task: Such as `adroit/door`.
        expert: One that reads the state: a DAPG `.npz`, `file.py:function`, or `scripted`.
        agent: In place of an expert, any agent that `vigen.evaluate` takes from a file.
        episodes: How many to record.
        steps: Cuts each episode to so many actions.
        noise: The deviation of Gaussian noise on each action.
        noise_steps: For how many steps each draw of the noise lasts.
        action_repeat: By default it is the task's, or 1 for an Adroit expert.
        image_size: By default it is the task's.
        out: The folder that gets a folder for the task.
        carla: A running CARLA server, as `HOST:PORT`.
        renderer: What draws the frames.
    """
    if (expert is None) == (agent is None):
        raise InputError("Give either an expert or an agent.")
    if not 0 <= noise < math.inf:
        raise InputError(f"--noise is {noise}. Give a number from 0 up, such as 0.25.")
    check_positive(episodes=episodes, steps=steps, noise_steps=noise_steps)
    check_positive(action_repeat=action_repeat, image_size=image_size)
    spec = find_task(task)
    repeat, size = action_repeat or spec.action_repeat, image_size or spec.image_size
    wanted = Wanted(spec.id, repeat, size, spec.action_size, spec.joint_size)
    if expert and not action_repeat:
        repeat = wanted.recorded_repeat
        wanted = replace(wanted, action_repeat=repeat)
    folder = wanted.folder_in(as_path(out))
    options = {"carla": carla} if carla else {}
    with make(spec.id, action_repeat=repeat, image_size=size, renderer=renderer, **options) as env:
        if agent:
            player = recording.pixel_agent(str(agent), wanted, env)
        else:
            player = recording.StateExpert(str(expert), spec, env)
        outcomes = recording.record(
            player,
            env,
            wanted,
            episodes,
            folder,
            noise=recording.Noise(noise, noise_steps),
            most_steps=steps,
        )
    has_successes = outcomes[0].success is not None
    return Recording(
        folder,
        returns=[outcome.total_reward for outcome in outcomes],
        successes=sum(bool(outcome.success) for outcome in outcomes) if has_successes else None,
    )
