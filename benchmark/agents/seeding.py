"""Give an agent random numbers that depend only on its episode."""

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np


def agent_seed(seed: int, episode: int) -> int:
    """Return the seed of an agent's random numbers in one episode of an evaluation."""
    return int(np.random.SeedSequence([seed, episode]).generate_state(1)[0])


@contextmanager
def agent_randomness(seed: int, episode: int, *, with_torch: bool = True) -> Iterator[None]:
    """Seed the global generators, and put them back after: the caller may be training."""
    number = agent_seed(seed, episode)
    with ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())
        random.seed(number)
        np.random.seed(number)
        if with_torch:
            import torch

            gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
            restore.enter_context(torch.random.fork_rng(gpus))
            restore.callback(torch.set_num_threads, torch.get_num_threads())
            torch.manual_seed(number)
            torch.set_num_threads(1)  # the count changes the last digits of a convolution
        yield
