"""Extract the policy that a learner acts by, so that a checkpoint can hold it.

A learner is an instance of `DrQV2` or of a subclass, which may override `encode`, wrap its encoder,
or act through modules of its own. Where one of our networks takes the same actions, that network is
saved. Otherwise the whole learner is, and loading it needs the subclass's code.
"""

import copy
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor

from vigen.baselines.algorithms.drqv2 import DrQV2
from vigen.baselines.algorithms.registry import find_algorithm
from vigen.baselines.checkpoint import LEARNER_NETWORK, build_policy
from vigen.baselines.devices import find_device
from vigen.baselines.loading import factories
from vigen.baselines.network_agent import NetworkAgent
from vigen.baselines.networks import Policy, shrunk
from vigen.baselines.probes import Probe
from vigen.errors import InputError

_ACTION_TOLERANCE = 1e-4  # allows for rounding between two ways of computing one network


class LearnerPolicy(Policy):
    """This policy is a whole learner, which acts without noise."""

    name = LEARNER_NETWORK

    def __init__(self, learner: DrQV2, algorithm: str) -> None:
        """`algorithm` names the learner's class, as `--algo` does."""
        super().__init__(
            action_size=learner.action_size,
            image_size=learner.settings.image_size,
            joint_size=learner.joint_size,
            algorithm=Path(algorithm).name,  # without its folder, which differs between machines
            settings=_portable_settings(learner),
        )
        self.learner = learner

    def forward(self, pixels: Tensor, joints: Tensor | None = None) -> Tensor:
        if joints is None:
            joints = torch.zeros(len(pixels), 0, device=pixels.device)
        pixels = shrunk(pixels, self.learner.settings.shrink).byte()
        return self.learner.mean_action(self.learner.encode(pixels, joints.float()))


def copy_policy(learner: DrQV2, algorithm: str, probe: Probe) -> Policy:
    """Return a policy on the CPU that acts as the learner does now, and shares nothing with it.

    `probe` holds the few observations on which their actions are compared.
    """
    with _evaluation_mode(learner):
        device = next(learner.parameters()).device
        expected = probe.actions_of(LearnerPolicy(learner, algorithm), device)

        def acts_like_learner(candidate: Policy) -> bool:
            actions = probe.actions_of(candidate.to(device), device)
            return torch.allclose(actions, expected, rtol=0, atol=_ACTION_TOLERANCE)

        plain = _rebuild(learner.policy)
        if plain and acts_like_learner(plain):
            return plain.cpu()
        twin = type(learner)(
            learner.settings, learner.action_size, learner.joint_size, np.random.default_rng(0)
        )
        twin.load_state_dict(learner.state_dict())
        policy = LearnerPolicy(twin, algorithm).eval()
        if not acts_like_learner(policy):
            raise InputError(
                f"A copy of {learner.name} acts differently from the learner, so no checkpoint "
                "could hold its policy. Keep all that `encode` reads in parameters or buffers, and "
                "let it draw random numbers only while `self.training`."
            )
        return policy.cpu()


def agent_of_checkpoint(
    observation_space: spaces.Space,
    action_space: spaces.Space,
    weights: str,
    device: str,
    code: str,
) -> NetworkAgent:
    """This factory builds the learner that a checkpoint holds, from the user's `code`."""
    content = torch.load(weights, "cpu", weights_only=True)
    stated = content["network_arguments"]
    algorithm = _locate_algorithm(stated["algorithm"], Path(code))
    kind = find_algorithm(algorithm, suite=content["task"].partition("/")[0])
    settings = kind.Settings(**stated["settings"])
    learner = kind(settings, stated["action_size"], stated["joint_size"], np.random.default_rng(0))
    policy = LearnerPolicy(learner, algorithm)
    policy.load_state_dict(content["state_dict"])
    if problem := Probe.stored_in(content).problem_with_policy(policy.eval()):
        raise InputError(problem)
    return NetworkAgent(policy, policy.image_size, find_device(device))


def _locate_algorithm(algorithm: str, code: Path) -> str:
    """Return the algorithm's source as it is found in `code`, a file or a folder."""
    location, _, name = algorithm.rpartition(":")
    if factories.names_a_factory(algorithm) and location.endswith(".py"):
        return f"{code / location if code.is_dir() else code}:{name}"
    sys.path.insert(0, str(code if code.is_dir() else code.parent))
    return algorithm


def _portable_settings(learner: DrQV2) -> dict[str, Any]:
    """Return the settings without demonstrations and overlays, whose folders may be gone later."""
    unneeded = {"demonstrations": None, "cloning": 0, "overlays": None}
    return {
        name: unneeded.get(name, value) for name, value in learner.settings.model_dump().items()
    }


def _rebuild(policy: Policy) -> Policy | None:
    """Return the network as a checkpoint's reader would build it, or None if it cannot."""
    if not isinstance(policy, Policy):
        return None
    tensors = {name: tensor.detach().cpu().clone() for name, tensor in policy.state_dict().items()}
    try:
        return build_policy(getattr(policy, "name", ""), policy.arguments, tensors)
    except InputError:
        return None


@contextmanager
def _evaluation_mode(learner: DrQV2) -> Iterator[None]:
    """Put the learner in evaluation mode, and afterwards leave no trace on its training."""
    modes = {module: module.training for module in learner.modules()}
    draws = copy.deepcopy(learner.random.bit_generator.state)
    gpus = {weight.device for weight in learner.parameters() if weight.is_cuda}
    learner.eval()
    try:
        with torch.random.fork_rng(list(gpus)), torch.compiler.set_stance("force_eager"):
            yield
    finally:
        learner.random.bit_generator.state = draws
        for module, mode in modes.items():
            module.training = mode
