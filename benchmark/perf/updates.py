"""Each algorithm's updates a second, and how much of DrQ-v2's is left to the host."""

import argparse
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from vigen.baselines.algorithms.registry import SHIPPED, canonical
from vigen.benchmark.cli.flags import Flags, positive
from vigen.benchmark.perf import other_release

_MOST_HOST_SHARE = 0.2  # of the first release's


def add_arguments(add: Flags) -> None:
    add("--algo A...", "(default: all)")
    add("--profile paper|small", default="paper")
    add("--updates N", type=positive, default=3)
    add("--batch-size N", "(default: the profile's)", type=positive)
    add("--compile", "as vigen-train --compile")
    add.shared("--device", "--against")


def run(args: argparse.Namespace) -> int:
    from vigen.baselines.devices import find_device
    from vigen.benchmark.training.updates import repeatable

    device, gain = find_device(args.device), None
    algorithms = list(dict.fromkeys(map(canonical, args.algo or SHIPPED)))
    checkouts = other_release.checkouts(args.against)
    print("CPU time on one core" if device.type == "cpu" else f"Wall-clock time on {device}")
    print(f"{'algorithm':16} {'batch':>5} {'ms an update':>12} {'updates/s':>9}")
    with repeatable(1, str(device)):
        for algorithm in algorithms:
            learner = untrained_learner(algorithm, device, args.profile, _settings(args))
            seconds = _time_in_turns(learner, algorithm == "drqv2", args.updates, device)
            for name, each in seconds.items():
                size = learner.settings.batch_size
                print(f"{name:16} {size:5} {1000 * each:12.1f} {1 / each:9.2f}", flush=True)
            if algorithm == "drqv2":
                gain = seconds["plain DrQ-v2"] / seconds[learner.name]
    if gain is None:
        return 0
    print(f"DrQ-v2 is {gain:.2f}x the plain version.")
    share = _print_host_share(checkouts, "meta" if device.type == "cpu" else str(device))
    return int(share > _MOST_HOST_SHARE)


def untrained_learner(
    algorithm: str, device: Any, profile: str, settings: dict[str, Any], task: str | None = None
) -> Any:
    """Time does not depend on the weights, so PIE-G's are random and nothing is downloaded."""
    import torch

    from vigen.baselines.encoders import ResNetEncoder
    from vigen.benchmark.training.inputs import make_learner
    from vigen.benchmark.training.planning import TrainingRequest, plan

    task = task or ("adroit/door" if algorithm == "vrl3" else "robosuite/door")
    with tempfile.TemporaryDirectory() as scratch:
        settings = {"demonstrations": None} | settings
        [run] = plan(
            TrainingRequest([algorithm], [task], [1], profile, settings, out=Path(scratch))
        )
        if "resnet" in run.values:
            weights = Path(scratch, "resnet.pt")
            torch.save(ResNetEncoder(8).model.state_dict(), weights)
            run = replace(run, values=run.values | {"resnet": str(weights)})
        if "overlay_count" in run.values:  # a long run makes each picture only once
            run = replace(run, values=run.values | {"overlay_count": 8})
        return make_learner(run, device)


def _settings(args: argparse.Namespace) -> dict[str, Any]:
    return {"compile": args.compile} | ({"batch_size": args.batch_size} if args.batch_size else {})


def _time_in_turns(learner: Any, with_plain: bool, updates: int, device: Any) -> dict[str, float]:
    """The seconds of an update, with the sampling of its batch and its copies."""
    from vigen.benchmark.perf.plain import PlainDrQV2
    from vigen.benchmark.training.estimate import noise_replay
    from vigen.benchmark.training.updates import Updater

    clock: Callable[[], float] = time.process_time if device.type == "cpu" else time.perf_counter
    learners = {learner.name: learner}
    if with_plain:
        learners["plain DrQ-v2"] = PlainDrQV2(learner)
    on_cpu, seconds = device.type == "cpu", dict.fromkeys(learners, 0.0)
    # A GPU's queue is let fill, as in training.
    turns, in_a_turn = (updates, 1) if on_cpu else (1, updates)
    with noise_replay(learner, None if on_cpu else device) as replay:
        updaters = {name: Updater(each, replay, device) for name, each in learners.items()}
        warm_ups = 3 if learner.settings.compile else 1  # the first allocates
        for turn, count in enumerate([warm_ups, *[in_a_turn] * turns]):
            for name, updater in updaters.items():
                start = clock()
                for _ in range(count):
                    updater.update(0)
                updater.mean_losses()
                seconds[name] += (clock() - start) / updates if turn else 0
    return seconds


def _print_host_share(checkouts: dict[str, Path | None], device: str) -> float:
    """Returns ours over the other release's, or 0 if there is none."""
    script = Path(__file__).with_name("host_share.py")
    found = {name: other_release.measure(path, script, device) for name, path in checkouts.items()}
    print(f"\nThe host's share of DrQ-v2's update at the paper's size, with a {device} device")
    print(f"{'':16} {'ms':>6} {'operations':>10} {'MB copied':>9} {'reads':>5}")
    for name, each in found.items():
        print("{:16} {ms:6.2f} {operations:10} {mb:9.2f} {reads:5}".format(name, **each))
    ours, *others = (each["ms"] for each in found.values())
    for theirs in others:
        print(f"Ours is {ours / theirs:.2f} of the other's (target {_MOST_HOST_SHARE}).")
    return ours / others[0] if others else 0
