"""`vigen record`: an expert's demonstrations, for `vigen-train --demos`."""

import argparse
import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from vigen.benchmark.cli.flags import Flags, positive
from vigen.tasks.registry import find_task, make


def _deviation(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"'{text}' is not a number from 0 up, such as 0.25")


def add_arguments(add: Flags) -> None:
    add("--task T", "such as adroit/door", required=True)
    who = Flags(add.parser.add_mutually_exclusive_group(required=True))
    who("--expert E", "reads the state: a DAPG .npz, file.py:function(model, data), or scripted")
    who("--agent A", "sees observations: any that vigen-eval takes")
    add("--episodes N", type=positive, default=25)
    add("--steps N", "cut each episode to so many actions (default: whole)", type=positive)
    add("--noise SD", "of Gaussian noise on each action, such as 0.25", type=_deviation, default=0)
    add("--noise-steps N", "for which each draw of the noise lasts", type=positive, default=1)
    add("--action-repeat N", "(default: the task's, or 1 for an Adroit expert)", type=positive)
    add("--image-size N", "(default: the task's)", type=positive)
    add("--out DIR", type=Path, default="demonstrations")
    add("--carla HOST:PORT", "a running CARLA server")
    add.shared("--renderer")


def run(args: argparse.Namespace) -> int:
    from vigen.baselines.demonstrations import Wanted
    from vigen.benchmark.training import recording

    task = find_task(args.task)
    repeat, size = args.action_repeat or task.action_repeat, args.image_size or task.image_size
    wanted = Wanted(task.id, repeat, size, task.action_size, task.joint_size)
    if args.expert and not args.action_repeat:
        repeat = wanted.recorded_repeat
        wanted = replace(wanted, action_repeat=repeat)
    folder = wanted.folder_in(args.out.expanduser())
    options = {"carla": args.carla} if args.carla else {}
    with make(
        task.id, action_repeat=repeat, image_size=size, renderer=args.renderer, **options
    ) as env:
        if args.agent:
            agent = recording.pixel_agent(args.agent, wanted, env)
        else:
            agent = recording.StateExpert(args.expert, task, env)
        noise = recording.Noise(args.noise, args.noise_steps)
        outcomes = recording.record(
            agent, env, wanted, args.episodes, folder, noise=noise, most_steps=args.steps
        )
    summary = f"mean return {fmean(outcome.total_reward for outcome in outcomes):.1f}"
    if outcomes[0].success is not None:
        summary += f", {sum(bool(outcome.success) for outcome in outcomes)} successes"
    print(f"Wrote {len(outcomes)} episodes to {folder}: {summary}.")
    return 0
