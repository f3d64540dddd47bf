"""An episode's random numbers."""

import zlib

import numpy as np

TRAINING_PREFIX = "training "  # of the purposes that no test draws for


def random_stream(seed: int, episode: int, purpose: str) -> np.random.Generator:
    """A stream for each purpose, so that adding a factor changes no other draw."""
    key = (episode, zlib.crc32(purpose.encode()))
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
