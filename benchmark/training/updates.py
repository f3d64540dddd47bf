"""Gradient updates, and torch's set-up for them. The training loop and its timers share these."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from torch import Tensor

from vigen.baselines.algorithms.drqv2 import DrQV2
from vigen.baselines.replay import Replay
from vigen.benchmark.parallel.resources import keep_freed_memory

_MOST_COMPILED_VARIANTS = 64  # torch allows 8, and then silently stops compiling


class Updater:
    """Samples a batch and updates the learner on it.

    The losses stay on the device until `mean_losses` is called, so that nothing waits for a GPU.
    """

    def __init__(self, learner: DrQV2, replay: Replay, device: torch.device) -> None:
        self._learner = learner
        self._replay = replay
        self._device = device
        self._losses: dict[str, list[Tensor]] = defaultdict(list)

    def update(self, step: int) -> None:
        learner = self._learner
        settings = learner.settings
        if settings.compile:
            torch.compiler.cudagraph_mark_step_begin()
        batch = self._replay.sample(
            settings.batch_size, settings.n_step, settings.discount, learner.random, self._device
        )
        for name, loss in learner.update(batch, step).items():
            self._losses[name].append(loss.detach().reshape(()))

    def mean_losses(self) -> dict[str, float]:
        """Return the mean losses since the last call. This waits for the device."""
        losses, self._losses = self._losses, defaultdict(list)
        return {name: torch.stack(each).double().mean().item() for name, each in losses.items()}


@contextmanager
def compiling_afresh() -> Iterator[None]:
    """Forget what earlier runs of this process compiled, and allow a variant for every network."""
    torch.compiler.reset()
    with torch._dynamo.config.patch(cache_size_limit=_MOST_COMPILED_VARIANTS):
        yield


@contextmanager
def repeatable(threads: int, device: str) -> Iterator[None]:
    """Set torch up so that one seed gives the same weights twice, and put it back after."""
    keep_freed_memory()
    with ExitStack() as restore:
        restore.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(threads)
        if device != "cpu":
            os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
            before = torch.are_deterministic_algorithms_enabled()
            restore.callback(torch.use_deterministic_algorithms, before)
            torch.use_deterministic_algorithms(True, warn_only=True)
            # That mode would also fill each new tensor, which nothing here reads unwritten.
            mode, name = torch.utils.deterministic, "fill_uninitialized_memory"
            restore.callback(setattr, mode, name, getattr(mode, name))
            setattr(mode, name, False)
        yield
