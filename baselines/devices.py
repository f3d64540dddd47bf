"""Find a torch device, copy to it without waiting, and compute on it repeatably."""

import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from operator import attrgetter
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vigen.errors import InputError

# The parts of `torch.backends` that can be set to compute float32 at a lower precision.
_ROUNDING_BACKENDS = ("cudnn.conv", "cudnn.rnn", "cuda.matmul", "mkldnn.conv", "mkldnn.matmul")


def find_device(name: str) -> torch.device:
    """Return the device of this name, or explain why torch cannot use it."""
    try:
        device = torch.device(name)
    except RuntimeError:
        raise InputError(f"Unknown device '{name}'. Write cpu, cuda or cuda:N.") from None
    if device.type == "cpu":
        return device
    if device.type != "cuda":
        raise InputError(f"Device '{name}' is not supported. Write cpu, cuda or cuda:N.")
    if (device.index or 0) >= torch.cuda.device_count():
        raise InputError(
            f"There is no device '{name}': torch {torch.__version__} sees "
            f"{torch.cuda.device_count()} GPUs. Use --device cpu, or a CUDA build of torch."
        )
    try:
        with warnings.catch_warnings(action="ignore"):  # the error says the same
            torch.cuda.init()  # loads the driver, and takes no memory on any GPU
    except RuntimeError as error:
        raise InputError(
            f"torch {torch.__version__} cannot use the GPUs: {str(error).partition('. ')[0]}. "
            "Update the driver, install a torch for its CUDA version, or use --device cpu."
        ) from None
    _check_generation(device)
    return device


def _check_generation(device: torch.device) -> None:
    """Refuse a GPU that is older than any for which this build of torch has kernels."""
    # The names are like `sm_86`, for compute capability 8.6.
    built = [int(re.sub(r"\D", "", name)) for name in torch.cuda.get_arch_list() if "sm_" in name]
    if not built:
        return
    numbers = range(torch.cuda.device_count()) if device.index is None else [device.index]
    for number in numbers:
        major, minor = torch.cuda.get_device_capability(number)
        if 10 * major + minor < min(built):
            model = torch.cuda.get_device_name(number)
            raise InputError(
                f"torch {torch.__version__} does not support the {model} "
                f"at cuda:{number}: it needs compute capability {min(built) / 10}, and that has "
                f"{major}.{minor}. Install a torch for an earlier CUDA, or use another --device."
            )


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    """Return the array as a tensor on `device`, without waiting for the copy."""
    tensor = torch.from_numpy(array)
    if device.type == "cuda":
        # A copy from ordinary memory would first wait for all of the GPU's earlier work.
        tensor = tensor.pin_memory()
    return tensor.to(device, non_blocking=True)


def constant(values: tuple, like: Tensor) -> Tensor:
    """Return `like.new_tensor(values)` from a cache. The caller must not change it."""
    if torch.compiler.is_compiling():
        return like.new_tensor(values)
    return _constant(values, like.dtype, like.device)


@cache
def _constant(values: tuple, dtype: torch.dtype, device: torch.device) -> Tensor:
    with torch.inference_mode(False):  # training could not use a cached inference tensor
        return torch.tensor(values, dtype=dtype).to(device)


@contextmanager
def full_precision(device: torch.device) -> Iterator[None]:
    """Compute in float32 with deterministic cuDNN kernels, whatever the caller chose.

    TF32, the GPUs' faster format with fewer digits, changes actions by more than rounding.
    """
    with ExitStack() as restore:

        def set_until_exit(owner: Any, name: str, value: object) -> None:
            before = getattr(owner, name)
            if before != value:
                restore.callback(setattr, owner, name, before)
                setattr(owner, name, value)

        restore.enter_context(torch.autocast(device.type, enabled=False))
        set_until_exit(torch.backends.cudnn, "deterministic", True)
        set_until_exit(torch.backends.cudnn, "benchmark", False)
        if hasattr(torch.backends, "fp32_precision"):  # since 2.9, which refuses the older flags
            for backend in _ROUNDING_BACKENDS:
                owner = attrgetter(backend)(torch.backends)
                if owner.fp32_precision != "none":  # "none" means unset, and so is full float32
                    set_until_exit(owner, "fp32_precision", "ieee")
        else:
            set_until_exit(torch.backends.cudnn, "allow_tf32", False)
            set_until_exit(torch.backends.cuda.matmul, "allow_tf32", False)
        yield
