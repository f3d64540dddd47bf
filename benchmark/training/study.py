"""Check all that a set of runs needs, say what it will cost, and train it.

A *study* is such a set of runs. A *slot* is the device and memory with which one run trains.
"""

from collections.abc import Sequence

import torch

from vigen.benchmark.messages import duration, note
from vigen.benchmark.parallel.local import InProcessPool, ProcessPool
from vigen.benchmark.parallel.pool import WorkerSlot
from vigen.benchmark.training.estimate import estimate_seconds
from vigen.benchmark.training.inputs import make_learner
from vigen.benchmark.training.launch import TrainingQueue
from vigen.benchmark.training.runs import TrainingRun
from vigen.benchmark.training.saving import tidy
from vigen.benchmark.training.slots import Machine, find_slots
from vigen.results.render.output import write_files

SLOW_ON_A_CPU = "On a CPU the paper's settings take weeks a run. --profile small takes minutes."


def unfinished(runs: Sequence[TrainingRun]) -> list[TrainingRun]:
    """Return the runs that are left to train, and tell the user how many have finished."""
    left = [run for run in runs if not run.is_finished]
    noun = "runs" if len(runs) > 1 else "run"
    note(f"{len(runs)} training {noun}, {len(runs) - len(left)} finished.")
    return left


def run_study(
    runs: Sequence[TrainingRun], machine: Machine, *, estimate: bool = False, dry_run: bool = False
) -> None:
    """Train the unfinished runs on this machine. With `dry_run`, only estimate their time."""
    if left := unfinished(runs):
        with find_slots(left, machine) as slots:
            _announce(left, slots, estimate=estimate or dry_run)
            if not dry_run:
                write_files(left[0].folder, {})  # fails now if --out cannot be written
                pool = ProcessPool(slots) if len(slots) > 1 else InProcessPool(slots)
                TrainingQueue(left).train_in(pool)
    if not dry_run:
        for run in runs:
            tidy(run)


def _announce(runs: Sequence[TrainingRun], slots: Sequence[WorkerSlot], *, estimate: bool) -> None:
    devices = ", ".join(dict.fromkeys(slot.device for slot in slots))
    note(f"{len(slots)} at a time, on {devices}.")
    if estimate:
        uses_carla = any(run.spec.needs_server for run in runs)
        without = ", without CARLA's own time" if uses_carla else ""
        note(f"Estimated time: {duration(estimate_seconds(runs, slots))}{without}.")
    elif len(runs) > 1:  # a missing file must not show only when its run's turn comes
        # Build each kind of learner once, only to raise its errors now.
        for run in {(run.algorithm, run.task): run for run in runs}.values():
            make_learner(run, torch.device("cpu"))
    if devices == "cpu" and any(run.profile == "paper" for run in runs):
        note(SLOW_ON_A_CPU)
