"""Refuse what a file says about its network, if building that would fail or exhaust the machine."""

from collections.abc import Mapping

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor

from vigen import limits
from vigen.baselines.network_agent import NetworkAgent
from vigen.errors import InputError

_ARGUMENT_LIMITS = {"image_size": limits.IMAGE_SIZE, "depth": limits.NETWORK_PARTS}
_FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
_INTEGERS = (torch.bool, torch.uint8, torch.int32, torch.int64)  # which a layer may keep as state


def check_network(arguments: Mapping[str, object], tensors: Mapping[str, object]) -> None:
    """Refuse arguments and tensors that are beyond the limits, or are no plain weights."""
    for name, value in arguments.items():
        if name in _ARGUMENT_LIMITS and not (
            type(value) is int and 0 < value <= _ARGUMENT_LIMITS[name]
        ):
            raise InputError(
                f"its network's {name} is not a whole number from 1 to the limit of "
                f"{_ARGUMENT_LIMITS[name]:,}. Save it again."
            )
        if isinstance(value, Tensor):
            raise InputError(f"its network's setting {name!a} is a tensor. Save it again.")
    found = {name: tensor for name, tensor in tensors.items() if isinstance(tensor, Tensor)}
    for name, tensor in found.items():
        if flaw := _find_flaw(str(name), tensor):
            raise InputError(
                f"tensor {name!a} {flaw}. Save plain float weights, or load them in a function of "
                "your own and pass --agent file.py:factory."
            )
    # A tensor can repeat its values, and so be far larger than its file.
    size = sum(tensor.numel() * torch.float32.itemsize for tensor in found.values())
    if size > limits.CHECKPOINT_BYTES:
        raise InputError(
            f"its network takes {limits.over(size, limits.CHECKPOINT_BYTES)}. "
            "Score it with --agent file.py:factory."
        )


def check_acts(agent: NetworkAgent) -> None:
    """Refuse an agent that cannot act on a black observation.

    Tensors can all fit while the layers do not, as when the image is too small for them.
    """
    space = agent.observation_space
    assert space is not None
    try:
        agent.act(spaces.unflatten(space, np.zeros(spaces.flatdim(space), np.uint8)))
    except RuntimeError as error:
        reason = " ".join(str(error).split())
        raise InputError(f"its network cannot act ({reason}). Save it again.") from None


def _find_flaw(name: str, tensor: Tensor) -> str | None:
    """Return what makes a tensor unusable, in words that follow its name, or None."""
    is_weight = name.endswith(("weight", "bias"))
    if tensor.is_meta or (is_weight and not tensor.numel()):
        return "holds no values"
    if tensor.layout != torch.strided or tensor.is_nested:
        return "is not dense"
    allowed = _FLOATS if is_weight else _FLOATS + _INTEGERS
    if tensor.dtype not in allowed:
        return f"is of type {tensor.dtype}"
    return None
