"""`vigen record`: an expert's demonstrations, for `vigen-train --demos`."""

import argparse
from pathlib import Path

from vigen.benchmark.cli.flags import Flags, keywords_for, positive


def add_arguments(add: Flags) -> None:
    add("--task T", "the task, such as adroit/door")
    who = Flags(add.parser.add_mutually_exclusive_group(required=True))
    who("--expert E", "reads the state: a DAPG .npz, file.py:function(model, data), or scripted")
    who("--agent A", "sees observations: any that vigen-eval takes")
    who("--replay DIR", "draw these recorded episodes again, at --level")
    add("--level L", "the level to record in (default: train)")
    add("--cameras C...", "the cameras, the main one first (default: the task's own)")
    add("--modalities M...", "also store depth, segmentation, proprio, eef or state")
    formats = ["npz", "minari", "robomimic"]
    add(f"--format {'|'.join(formats)}", "vigen-train reads npz", choices=formats, default="npz")
    add(
        "--episodes N",
        "how many episodes to record (default: 25, or all that are replayed)",
        type=positive,
    )
    add("--steps N", "cut each episode to so many actions (default: whole)", type=positive)
    add(
        "--noise SD",
        "add Gaussian noise of this standard deviation to each action, such as 0.25",
        type=float,
        default=0,
    )
    add("--noise-steps N", "how many steps each draw of the noise lasts", type=positive, default=1)
    add(
        "--action-repeat N",
        "frames per step (default: the task's, or 1 for an Adroit expert)",
        type=positive,
    )
    add("--image-size N", "a frame's side in pixels (default: the task's)", type=positive)
    add("--out DIR", "where to make the task's folder", type=Path, default="demonstrations")
    add("--carla HOST:PORT", "a running CARLA server")
    add.shared("--renderer")


def run(args: argparse.Namespace) -> int:
    from vigen.benchmark.api.recording import record

    print(record(args.task, **keywords_for(record, args)))
    return 0
