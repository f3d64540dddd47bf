"""An episode's random numbers.

A *stream* is a generator that depends only on a seed, an episode's number and a *purpose*, which is
a label such as "light". Each use of randomness has a purpose of its own.
"""

import zlib

import numpy as np

# Purposes start with this in training, so that training never repeats a test's draws.
TRAINING_PREFIX = "training "


def random_stream(seed: int, episode: int, purpose: str) -> np.random.Generator:
    """Return an episode's generator for one purpose, so that a new factor changes no other draw."""
    key = (episode, zlib.crc32(purpose.encode()))
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
