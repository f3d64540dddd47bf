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

# How long each kind of call is repeated, to find its mean time.
_TIMED_SECONDS = 0.3
_NOISE_BYTES = 2**27  # the most random data in a timed replay: more than a processor's cache
_NOISE_EPISODE = 100  # rows in each episode of that replay


def estimate_seconds(runs: Sequence[TrainingRun], slots: Sequence[WorkerSlot]) -> float:
    """Return the wall-clock seconds that the runs will take on these slots.

    Each slot trains one run at a time, and the first slot is the one that is timed.
    CARLA's own time is left out, and a run that was interrupted counts in full.
    """
    slot = slots[0]
    seconds_by_task: dict[str, float] = {}
    seconds_by_method: dict[tuple[str, str, int], tuple[float, float]] = {}
    costs = []
    for run in runs:
        settings = run.settings
        method = (run.algorithm, run.spec.suite, settings.batch_size)
        with repeatable(settings.threads, slot.device):
            if run.task not in seconds_by_task:
                seconds_by_task[run.task] = 0.0 if run.spec.needs_server else _time_step(run, slot)
            if method not in seconds_by_method:
                seconds_by_method[method] = _time_learner(run, slot)
        act, update = seconds_by_method[method]
        step = seconds_by_task[run.task] + act

        learning_steps = max(run.steps - settings.first_update / settings.action_repeat, 0)
        training = run.steps * step + learning_steps / settings.update_every * update
        episodes = (settings.frames / settings.eval_every + 1) * settings.eval_episodes
        eval_steps = episodes * len(run.curve_levels) * run.spec.horizon / settings.action_repeat
        evaluating = eval_steps * step
        # With `evaluates_aside`, a second process evaluates while training goes on.
        costs.append(max(training, evaluating) if slot.evaluates_aside else training + evaluating)
    return max(sum(costs) / len(slots), *costs)


@contextmanager
def noise_replay(
    learner: DrQV2, device: torch.device | None, row: np.dtype | None = None
) -> Iterator[Replay]:
    """Yield a replay of random steps, whose frames are on `device` too if one is given."""
    if row is None:
        row = row_type(learner.settings.side, learner.action_size, learner.joint_size)
    random = np.random.default_rng(0)
    rows = min(_NOISE_BYTES // row.itemsize, 5000)
    frames = random.integers(256, size=(_NOISE_EPISODE, *row["frame"].shape), dtype=np.uint8)
    joints = np.zeros(learner.joint_size)
    action = np.zeros(learner.action_size)
    with tempfile.TemporaryDirectory() as scratch:
        replay = Replay(Path(scratch, "replay"), row, rows, 0, in_memory=True, device=device)
        for number in range(rows):
            if step := number % _NOISE_EPISODE:
                replay.add(action, random.random(), False, frames[step], joints)
            else:
                replay.begin(frames[0], joints)
        yield replay


def _time_learner(run: TrainingRun, slot: WorkerSlot) -> tuple[float, float]:
    """Return the seconds of an action, and of an update with the sampling of its batch."""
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
        return _time_calls(act, warm_ups), _time_calls(update, warm_ups)


def _time_step(run: TrainingRun, slot: WorkerSlot) -> float:
    """Return the mean seconds of a step of the run's environment, under random actions."""
    with make_env(run, slot) as env:
        env.reset(seed=0)

        def step() -> None:
            _, _, terminated, truncated, _ = env.step(env.action_space.sample())
            if terminated or truncated:
                env.reset()

        seconds = _time_calls(step)
    return seconds


def _time_calls(work: Callable[[], object], warm_ups: int = 1) -> float:
    """Return the mean seconds of a call of `work`."""
    for _ in range(warm_ups):  # the first call also compiles and allocates
        work()
    start = time.perf_counter()
    count = 0
    while time.perf_counter() - start < _TIMED_SECONDS:
        work()
        count += 1
    return (time.perf_counter() - start) / count
