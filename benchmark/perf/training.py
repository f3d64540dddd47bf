"""The frames a second at which the small profile trains."""

import argparse
import csv
import tempfile
from pathlib import Path

from vigen.benchmark.cli.flags import Flags, positive
from vigen.benchmark.perf.processes import VIGEN, run_python

# A profile is a named set of training settings, as in `vigen-train --profile`.
_EPISODE = 500  # frames; the small profile's episodes end at a multiple of it


def add_arguments(add: Flags) -> None:
    add("--algo A", default="drqv2")
    add("--episodes N", f"of {_EPISODE} frames", type=positive, default=2)
    add("--set NAME=VALUE...", "as vigen-train --set", default=[])


def run(args: argparse.Namespace) -> int:
    print(f"{args.algo} on robosuite/door in the small profile, on one core, once it updates")
    print(f"{_frames_a_second(args):.1f} frames a second")
    return 0


def _frames_a_second(args: argparse.Namespace) -> float:
    """Train a short run and return its speed, without the first frames, which compile."""
    with tempfile.TemporaryDirectory() as scratch:
        flags = ["train", "--algo", args.algo, "--task", "robosuite/door", "--profile", "small"]
        flags += ["--frames", _EPISODE * (1 + args.episodes), "--device", "cpu", "--out", scratch]
        settings = ["first_update=0", "random_steps=0", "eval_episodes=0", *args.set]
        run_python(*VIGEN, *flags, "--set", *settings)
        with next(Path(scratch).rglob("train.csv")).open(newline="") as file:
            seconds = {int(row["frame"]): float(row["seconds"]) for row in csv.DictReader(file)}
    last = max(seconds)
    return (last - _EPISODE) / (seconds[last] - seconds[_EPISODE])
