"""Each algorithm's updates a second, and how much of DrQ-v2's is left to the host."""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from vigen.baselines.algorithms.registry import SHIPPED, canonical
from vigen.benchmark.cli.flags import Flags, positive
from vigen.benchmark.perf.processes import run_python

# A learner is an algorithm's networks and optimisers. The plain one, in `plain.py`, is the
# reference for speed. The host is the CPU that feeds a GPU: see `host_share.py`.
_PLAIN = "plain DrQ-v2"


def add_arguments(add: Flags) -> None:
    add("--algo A...", "(default: all)")
    add("--profile paper|small", default="paper")
    add("--updates N", type=positive, default=3)
    add("--batch-size N", "(default: the profile's)", type=positive)
    add("--compile", "as vigen-train --compile")
    add.shared("--device")


def run(args: argparse.Namespace) -> int:
    from vigen.baselines.devices import find_device
    from vigen.benchmark.training.updates import repeatable

    device = find_device(args.device)
    gain = None
    algorithms = list(dict.fromkeys(map(canonical, args.algo or SHIPPED)))
    print("CPU time on one core" if device.type == "cpu" else f"Wall-clock time on {device}")
    print(f"{'algorithm':16} {'batch':>5} {'ms an update':>12} {'updates/s':>9}")
    with repeatable(1, str(device)):
        for algorithm in algorithms:
            learner = untrained_learner(algorithm, device, args.profile, _settings(args))
            seconds = _time_in_turns(learner, args.updates, device, with_plain=algorithm == "drqv2")
            for name, each in seconds.items():
                size = learner.settings.batch_size
                print(f"{name:16} {size:5} {1000 * each:12.1f} {1 / each:9.2f}", flush=True)
            if algorithm == "drqv2":
                gain = seconds[_PLAIN] / seconds[learner.name]
    if gain is None:
        return 0
    print(f"DrQ-v2 is {gain:.2f}x the plain version.")
    _print_host_share("meta" if device.type == "cpu" else str(device))
    return 0


def untrained_learner(
    algorithm: str, device: Any, profile: str, settings: dict[str, Any], task: str | None = None
) -> Any:
    """Return a learner as training would build it.

    Time does not depend on the weights, so PIE-G's are random and nothing is downloaded.
    """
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
        if "overlay_count" in run.values:  # few, as a long run makes each only once
            run = replace(run, values=run.values | {"overlay_count": 8})
        return make_learner(run, device)


def _settings(args: argparse.Namespace) -> dict[str, Any]:
    settings = {"compile": args.compile}
    if args.batch_size:
        settings["batch_size"] = args.batch_size
    return settings


def _time_in_turns(
    learner: Any, updates: int, device: Any, *, with_plain: bool
) -> dict[str, float]:
    """Return each learner's seconds an update, with the sampling of its batch and its copies."""
    from vigen.benchmark.perf.plain import PlainDrQV2
    from vigen.benchmark.training.estimate import noise_replay
    from vigen.benchmark.training.updates import Updater

    on_cpu = device.type == "cpu"
    clock: Callable[[], float] = time.process_time if on_cpu else time.perf_counter
    learners = {learner.name: learner}
    if with_plain:
        learners[_PLAIN] = PlainDrQV2(learner)

    def time_updates(updater: Updater, count: int) -> float:
        start = clock()
        for _ in range(count):
            updater.update(0)
        updater.mean_losses()  # waits for a GPU
        return clock() - start

    # On a CPU the learners alternate. On a GPU each has one turn, so that its queue fills as in
    # training.
    turns = [1] * updates if on_cpu else [updates]
    warm_ups = 3 if learner.settings.compile else 1  # untimed: they allocate and compile
    seconds = dict.fromkeys(learners, 0.0)
    with noise_replay(learner, None if on_cpu else device) as replay:
        updaters = {name: Updater(each, replay, device) for name, each in learners.items()}
        for updater in updaters.values():
            time_updates(updater, warm_ups)
        for count in turns:
            for name, updater in updaters.items():
                seconds[name] += time_updates(updater, count) / updates
    return seconds


def _print_host_share(device: str) -> None:
    share = json.loads(run_python("-m", "vigen.benchmark.perf.host_share", device))
    print(f"\nThe host's share of DrQ-v2's update at the paper's size, with a {device} device")
    print(f"{'ms':>6} {'operations':>10} {'MB copied':>9} {'reads':>5}")
    print("{ms:6.2f} {operations:10} {mb:9.2f} {reads:5}".format(**share))
