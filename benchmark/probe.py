"""Identify an agent that is code by what it does.

A factory loads its weights from anywhere, so the hash of its file cannot tell that it was
retrained. Its actions on fixed observations can.
"""

import hashlib
import sys
from contextlib import redirect_stdout
from dataclasses import replace

import numpy as np
from gymnasium import spaces

from vigen.baselines.agents import Description, Observation
from vigen.baselines.loading import load_described
from vigen.benchmark.messages import note, without_home
from vigen.benchmark.rollout import as_numbers
from vigen.benchmark.seeding import agent_randomness
from vigen.tasks.spec import TaskSpec

STEPS = 2
DECIMALS = 3  # coarser than the differences between processors


def probe(description: Description, task: TaskSpec, image_size: int) -> Description:
    """Also finds out, before any work, whether the factory runs and whether its agent batches."""
    observations, actions = task.observation_space(image_size), task.action_space()
    trials = []
    for _ in range(2):
        with agent_randomness(0, 0), redirect_stdout(sys.stderr):
            agent = load_described(description, observations, actions, "cpu")
            trials.append(_actions(agent, observations))
    if trials[0] != trials[1]:
        note(
            f"{without_home(description.source)} acts differently each time from the same seed, "
            "so its scores cannot be repeated, and new weights would go unnoticed on resuming."
        )
    behaviour = trials[0] if trials[0] == trials[1] else b""
    sha256 = hashlib.sha256(description.sha256.encode() + behaviour).hexdigest()
    return replace(description, sha256=sha256, batched=hasattr(agent, "act_batch"))


def _actions(agent: object, space: spaces.Space) -> bytes:
    random = np.random.RandomState(0)
    try:
        getattr(agent, "reset", lambda: None)()
        actions = [as_numbers(agent.act(_noise(space, random))) for _ in range(STEPS)]  # type: ignore[attr-defined]
    except (Exception, SystemExit):
        return b""  # the evaluation will report it, with its episode and step
    return b"".join((action.round(DECIMALS) + 0.0).tobytes() for action in actions)


def _noise(space: spaces.Space, random: np.random.RandomState) -> Observation:
    if isinstance(space, spaces.Dict):
        return {name: np.asarray(_noise(part, random)) for name, part in space.spaces.items()}
    scale = 255 if space.dtype == np.uint8 else 1
    return (scale * random.random_sample(space.shape or ())).astype(space.dtype)
