"""`vigen record`: an expert's demonstrations, for `vigen-train --demos`."""

import argparse
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from vigen.benchmark.cli.flags import add_renderer, positive
from vigen.tasks.registry import find_task, make


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--task", required=True, metavar="T", help="such as adroit/door")
    who = parser.add_mutually_exclusive_group(required=True)
    who.add_argument(
        "--expert",
        metavar="E",
        help="reads the state: a DAPG .npz, file.py:function of (model, data), or scripted",
    )
    who.add_argument("--agent", metavar="A", help="sees observations: any that vigen-eval takes")
    parser.add_argument("--episodes", type=positive, default=25, metavar="N", help="(default: 25)")
    parser.add_argument(
        "--action-repeat",
        type=positive,
        metavar="N",
        help="(default: the task's, or 1 for an Adroit expert)",
    )
    parser.add_argument("--image-size", type=positive, metavar="N", help="(default: the task's)")
    parser.add_argument(
        "--out", type=Path, default="demonstrations", metavar="DIR", help="(default: %(default)s)"
    )
    add_renderer(parser)
    parser.add_argument("--carla", metavar="HOST:PORT", help="a running CARLA server")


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
        outcomes = recording.record(agent, env, wanted, args.episodes, folder)
    summary = f"mean return {fmean(outcome.total_reward for outcome in outcomes):.1f}"
    if outcomes[0].success is not None:
        summary += f", {sum(bool(outcome.success) for outcome in outcomes)} successes"
    print(f"Wrote {len(outcomes)} episodes to {folder}: {summary}.")
    return 0
