"""`vigen.record` records an expert's demonstrations, to train on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from vigen.baselines.demonstrations import Wanted, read_trajectory, recorded_setup
from vigen.benchmark.api.arguments import as_path, check_choice, check_positive, listed
from vigen.benchmark.training import datasets, recording
from vigen.errors import InputError
from vigen.tasks.arguments import find_level
from vigen.tasks.registry import find_task, make
from vigen.tasks.render import DEFAULT_RENDERER

_DEFAULT_EPISODES = 25


@dataclass(frozen=True, repr=False)
class Recording:
    """`vigen.record` returns this: where the episodes were written, and how they went."""

    path: Path
    returns: list[float]  # one for each episode
    successes: int | None  # how many episodes succeeded; None if the task defines no success

    def __repr__(self) -> str:
        summary = f"mean return {fmean(self.returns):.1f}"
        if self.successes is not None:
            summary += f", {self.successes} successes"
        return f"Wrote {len(self.returns)} episodes to {self.path}: {summary}."


def record(
    task: str | None = None,
    *,
    expert: str | Path | None = None,
    agent: str | Path | None = None,
    replay: str | Path | None = None,
    level: str | Path | None = None,
    cameras: str | Sequence[str] | None = None,
    modalities: str | Sequence[str] | None = None,
    format: str = "npz",
    episodes: int | None = None,
    steps: int | None = None,
    noise: float = 0,
    noise_steps: int = 1,
    action_repeat: int | None = None,
    image_size: int | None = None,
    out: str | Path = "demonstrations",
    carla: str | None = None,
    renderer: str = DEFAULT_RENDERER,
) -> Recording:
    """Record episodes of an expert or an agent, and return their path and their returns.

    Args:
        task: The task's id, such as `adroit/door`. Replayed episodes state their own.
        expert: A policy that reads the state: a DAPG `.npz`, `file.py:function`, or `scripted`.
        agent: In place of an expert, any agent that `vigen.evaluate` takes from a file.
        replay: In place of either, a folder of recorded episodes to draw again at `level`.
        level: The level to record in. The default is `train`.
        cameras: The cameras to record, the main one first. The default is the task's own.
        modalities: What is stored beside the pixels: depth, segmentation, proprio, eef or state.
        format: `npz`, which `vigen.train` reads, `minari` or `robomimic`.
        episodes: How many episodes to record. The default is 25, or all that are replayed.
        steps: Cuts each episode to so many actions.
        noise: The standard deviation of Gaussian noise that is added to each action.
        noise_steps: For how many steps each draw of the noise lasts.
        action_repeat: Control steps for each action. The default is the task's, or 1 for an
            Adroit expert.
        image_size: The side of a frame in pixels. The default is the task's.
        out: The folder in which a folder for the task is made.
        carla: A running CARLA server, as `HOST:PORT`.
        renderer: The renderer that draws the frames, as for `vigen.make`.
    """
    if [expert, agent, replay].count(None) != 2:
        raise InputError("Give an expert or an agent, or episodes to replay.")
    if not 0 <= noise < math.inf:
        raise InputError(f"--noise is {noise}. Give a number from 0 up, such as 0.25.")
    check_choice("format", format, datasets.FORMATS)
    check_positive(episodes=episodes, steps=steps, noise_steps=noise_steps)
    check_positive(action_repeat=action_repeat, image_size=image_size)

    files: list[Path] = []
    if replay:
        if steps or noise or action_repeat or carla:
            raise InputError("--replay keeps each episode as it was. Choose only what is seen.")
        files = _files_to_replay(as_path(replay), task)[:episodes]
        task, action_repeat = recorded_setup(files[0])
    if not task:
        raise InputError("Give --task, such as robosuite/lift.")
    spec = find_task(task)
    if replay and spec.needs_server:
        raise InputError(f"{spec.id} does not repeat exactly, so it cannot be replayed.")

    scene = find_level(spec.suite, level, factor=None, intensity=None)  # a `Level`
    # `wanted` holds the task, action repeat and sizes that every episode must have.
    wanted = Wanted(
        task=spec.id,
        action_repeat=action_repeat or spec.action_repeat_at(scene),
        image_size=image_size or spec.image_size,
        action_size=spec.action_size,
        joint_size=spec.joint_size,
    )
    if expert and not action_repeat:
        # This changes only Adroit's, to 1, as in RL-ViGen's demonstrations.
        wanted = replace(wanted, action_repeat=wanted.recorded_repeat)
    options: dict[str, Any] = {
        "action_repeat": wanted.action_repeat,
        "image_size": wanted.image_size,
    }
    if carla:
        options["carla"] = carla
    if cameras or modalities:
        options |= {"cameras": listed(cameras), "modalities": ["rgb", *listed(modalities)]}
    destination = datasets.destination(as_path(out), wanted, format)

    with make(spec.id, scene, renderer=renderer, **options) as env:
        if replay:
            originals = {file: read_trajectory(file, wanted) for file in files}
            recorded = recording.replay(originals, env, spec, scene.name)
        else:
            if agent:
                player = recording.pixel_agent(str(agent), wanted, env)
            else:
                player = recording.StateExpert(str(expert), spec, env)
            count = episodes or _DEFAULT_EPISODES
            action_noise = recording.Noise(noise, noise_steps)
            recorded = recording.record(
                player, env, spec, scene.name, count, noise=action_noise, most_steps=steps
            )

    # The episodes are written last, so that a failure leaves no partial set.
    datasets.write_dataset(destination, [episode for episode, _ in recorded], wanted, format)
    outcomes = [outcome for _, outcome in recorded]
    has_successes = outcomes[0].success is not None
    return Recording(
        destination,
        returns=[outcome.total_reward for outcome in outcomes],
        successes=sum(bool(outcome.success) for outcome in outcomes) if has_successes else None,
    )


def _files_to_replay(source: Path, task: str | None) -> list[Path]:
    """Return the episodes in a file or folder, which must share one task and action repeat."""
    files = [source] if source.is_file() else sorted(source.rglob("[!.]*.npz"))
    setups = {file: recorded_setup(file) for file in files}  # each is (task, action repeat)
    if task:
        setups = {file: own for file, own in setups.items() if own[0] == find_task(task).id}
    if not setups:
        raise InputError(f"{source} holds no episode of {task or 'vigen record'}. Check the path.")
    if len(set(setups.values())) > 1:
        raise InputError(f"{source} holds several tasks or action repeats. Name one's folder.")
    return list(setups)
