"""How long runs will take, from timing a few of their steps and updates here."""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import torch

from vigen.baselines.algorithms.drqv2 import DrQV2
from vigen.baselines.replay import Replay, row_type
from vigen.benchmark.parallel.pool import WorkerSlot
from vigen.benchmark.training.inputs import make_env, make_learner
from vigen.benchmark.training.runs import TrainingRun
from vigen.benchmark.training.sizes import row_of, sizes_of
from vigen.benchmark.training.updates import Updater, repeatable

_TIMED_SECONDS = 0.3
_NOISE_BYTES = 2**27  # of a replay that is timed: more than a processor's cache holds
_NOISE_EPISODE = 100


def estimate_seconds(runs: Sequence[TrainingRun], slots: Sequence[WorkerSlot]) -> float:
    """CARLA's own time is left out, and a run that was interrupted counts in full."""
    slot, step_of, update_of, costs = slots[0], {}, {}, []
    for run in runs:
        settings, method = run.settings, (run.algorithm, run.spec.suite, run.values["batch_size"])
        with repeatable(settings.threads, slot.device):
            if run.task not in step_of:
                step_of[run.task] = 0.0 if run.spec.needs_server else _simulator_seconds(run, slot)
            if method not in update_of:
                update_of[method] = _learner_seconds(run, slot)
        step, (act, update) = step_of[run.task], update_of[method]
        updates = max(run.steps - settings.first_update / settings.action_repeat, 0)
        tests = (settings.frames / settings.eval_every + 1) * settings.eval_episodes
        test_steps = tests * len(run.curve_levels) * run.spec.horizon / settings.action_repeat
        training = run.steps * (step + act) + updates / settings.update_every * update
        testing = test_steps * (step + act)
        costs.append(max(training, testing) if slot.evaluates_aside else training + testing)
    return max(sum(costs) / len(slots), *costs)


@contextmanager
def noise_replay(
    learner: DrQV2, device: torch.device | None, row: np.dtype | None = None
) -> Iterator[Replay]:
    """A replay of random steps, whose frames are on `device` too if one is given."""
    if row is None:
        row = row_type(learner.settings.side, learner.action_size, learner.joint_size)
    random, rows = np.random.default_rng(0), min(_NOISE_BYTES // row.itemsize, 5000)
    frames = random.integers(256, size=(_NOISE_EPISODE, *row["frame"].shape), dtype=np.uint8)
    joints, action = np.zeros(learner.joint_size), np.zeros(learner.action_size)
    with tempfile.TemporaryDirectory() as scratch:
        replay = Replay(Path(scratch, "replay"), row, rows, 0, in_memory=True, device=device)
        for number in range(rows):
            if step := number % _NOISE_EPISODE:
                replay.add(action, random.random(), False, frames[step], joints)
            else:
                replay.begin(frames[0], joints)
        yield replay


def _learner_seconds(run: TrainingRun, slot: WorkerSlot) -> tuple[float, float]:
    """Of an action, and of an update with the sampling of its batch."""
    device = torch.device(slot.device)
    learner = make_learner(run, device)
    fits = sizes_of(run, 0).replay_bytes <= slot.device_replay_bytes
    with noise_replay(learner, device if fits else None, row_of(run)) as replay:
        updater = Updater(learner, replay, device)
        one = replay.sample(1, 1, 1, learner.random, device)
        act = partial(learner.act, one.pixels, one.joints, run.values["random_steps"])

        def update() -> None:
            updater.update(0)
            updater.mean_losses()  # waits for a GPU

        warm_ups = 3 if learner.settings.compile else 1  # CUDA graphs are recorded at the third
        return _seconds(act, warm_ups), _seconds(update, warm_ups)


def _simulator_seconds(run: TrainingRun, slot: WorkerSlot) -> float:
    with make_env(run, slot) as env:
        env.reset(seed=0)

        def step() -> None:
            if any(env.step(env.action_space.sample())[2:4]):
                env.reset()

        seconds = _seconds(step)
    return seconds


def _seconds(work: Callable[[], object], warm_ups: int = 1) -> float:
    for _ in range(warm_ups):  # the first call also compiles and allocates
        work()
    start, count = time.perf_counter(), 0
    while time.perf_counter() - start < _TIMED_SECONDS:
        work()
        count += 1
    return (time.perf_counter() - start) / count
