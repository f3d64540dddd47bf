"""The frames a second at which the small profile trains, beside another release's."""

import argparse
import csv
import tempfile
from pathlib import Path

from vigen.benchmark.cli.flags import Flags, positive
from vigen.benchmark.perf import other_release

_LEAST_GAIN = 1.5  # over the first release, on Door
_EPISODE = 500  # frames; each release's episodes end at a multiple of it


def add_arguments(add: Flags) -> None:
    add("--algo A", default="drqv2")
    add("--episodes N", f"of {_EPISODE} frames", type=positive, default=2)
    add("--set NAME=VALUE...", "for both", default=[])
    add.shared("--against")


def run(args: argparse.Namespace) -> int:
    print(f"{args.algo} on robosuite/door in the small profile, on one core, once it updates")
    speeds = []
    for name, checkout in other_release.checkouts(args.against).items():
        speeds.append(_frames_a_second(checkout, args))
        print(f"{name:16} {speeds[-1]:6.1f} frames a second", flush=True)
    if len(speeds) == 1:
        return 0
    print(f"Ours is {speeds[0] / speeds[1]:.2f}x the other (target {_LEAST_GAIN}x).")
    return int(speeds[0] < _LEAST_GAIN * speeds[1])


def _frames_a_second(checkout: Path | None, args: argparse.Namespace) -> float:
    """The first frames compile and allocate, so they are not timed."""
    with tempfile.TemporaryDirectory() as scratch:
        flags = ["train", "--algo", args.algo, "--task", "robosuite/door", "--profile", "small"]
        flags += ["--frames", _EPISODE * (1 + args.episodes), "--device", "cpu", "--out", scratch]
        settings = ["first_update=0", "random_steps=0", "eval_episodes=0", *args.set]
        other_release.run_python(checkout, *other_release.COMMAND, *flags, "--set", *settings)
        with next(Path(scratch).rglob("train.csv")).open(newline="") as file:
            seconds = {int(row["frame"]): float(row["seconds"]) for row in csv.DictReader(file)}
    last = max(seconds)
    return (last - _EPISODE) / (seconds[last] - seconds[_EPISODE])
