"""An episode's random numbers."""

import zlib

import numpy as np

TRAINING_PREFIX = "training "  # starts the purpose of each stream that no test draws from


def random_stream(seed: int, episode: int, purpose: str) -> np.random.Generator:
    """Return an episode's generator for one purpose, so that a new factor changes no other draw."""
    key = (episode, zlib.crc32(purpose.encode()))
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
