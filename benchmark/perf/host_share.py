"""Print what the host does in one of DrQ-v2's updates, apart from the networks' arithmetic.

That is to store two steps, sample a batch, apply the random shift to its images and next images,
draw the noise and log the losses. PyTorch's `meta` device has shapes but no data. On it the copies
and the device's work take no time, so the host's own is left.

The host is the CPU that feeds a GPU. `updates.py` runs this file in a process of its own, with the
device's name as its argument, and reads the JSON that it prints.
"""

import json
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from vigen.baselines.algorithms.drqv2 import DrQV2
from vigen.baselines.algorithms.settings import Settings
from vigen.baselines.replay import Replay, row_type
from vigen.benchmark.parallel.resources import keep_freed_memory
from vigen.benchmark.training.updates import Updater

_REPLAY_ROWS = 10_000
_EPISODE_STEPS = 500
_ACTION_SIZE = 7
_TIMED_UPDATES = 40


class DeviceTraffic(TorchDispatchMode):
    """This mode counts a device's operations, the bytes copied to it and the reads from it.

    A "wait" is a copy that blocks. Like a GPU, the mode refuses to mix tensors of host and device.
    """

    def __init__(self) -> None:
        super().__init__()
        self.counts: Counter[str] = Counter()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = func.overloadpacket.__name__
        leaves = torch.utils._pytree.tree_leaves((args, kwargs))
        tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]
        # A scalar on the host does not count, since a GPU accepts one as an operand.
        on_host = [tensor for tensor in tensors if tensor.is_cpu and tensor.ndim]
        on_device = [tensor for tensor in tensors if not tensor.is_cpu]
        target = args[0].device if name == "copy_" else kwargs.get("device")
        # `_local_scalar_dense` is the operation behind `Tensor.item()`.
        leaves_device = name == "_local_scalar_dense" or (target and target.type == "cpu")
        # These three operations also make the host wait for a result from the device.
        if on_device and (leaves_device or name in ("nonzero", "equal", "is_nonzero")):
            self.counts["reads"] += 1
            if on_device[0].is_meta:  # which has no values
                return 0.0 if name == "_local_scalar_dense" else torch.zeros(args[0].shape)
        elif name in ("_to_copy", "copy_") and on_host and target and target.type != "cpu":
            self.counts["bytes"] += on_host[0].nbytes
            # `copy_` may get `non_blocking` as its third positional argument.
            is_non_blocking = kwargs.get("non_blocking") or True in args[2:]
            if not is_non_blocking:
                self.counts["waits"] += 1
        elif on_host and on_device:
            raise RuntimeError(f"{func} got tensors of the host and of the device")
        if on_device:
            self.counts["operations"] += 1
        return func(*args, **kwargs)


class _WithoutNetworks(DrQV2):
    """Does all of an update but the networks' passes and the optimisers' steps."""

    def update(self, batch: Any, step: int) -> dict[str, torch.Tensor]:
        self.shift(batch.pixels)
        self.shift(batch.next_pixels)
        self.normal_like(batch.action)  # for the target's action
        self.normal_like(batch.action)  # for the actor's
        return {"critic_loss": batch.reward[0], "actor_loss": batch.reward[1]}


def main() -> None:
    keep_freed_memory()  # as training does
    device = torch.device(sys.argv[1])
    random = np.random.default_rng(0)
    with torch.device("meta"):
        learner = _WithoutNetworks(Settings(), _ACTION_SIZE, 0, random)
    frame = random.integers(256, size=(3, 84, 84), dtype=np.uint8)
    joints = np.zeros(0)  # the agent sees pixels alone, so each joint size here is 0
    with tempfile.TemporaryDirectory() as scratch:
        row = row_type(84, _ACTION_SIZE, 0)
        replay = Replay(
            Path(scratch, "replay"), row, 2 * _REPLAY_ROWS, 0, in_memory=True, device=device
        )
        updater = Updater(learner, replay, device)

        def store(steps: int) -> None:
            for _ in range(steps):
                if replay.count % _EPISODE_STEPS:
                    replay.add(np.zeros(_ACTION_SIZE), 1.0, False, frame, joints)
                else:
                    replay.begin(frame, joints)

        store(_REPLAY_ROWS)
        seconds = []
        for _ in range(_TIMED_UPDATES):
            start = time.perf_counter()
            store(2)
            updater.update(0)
            seconds.append(time.perf_counter() - start)
        with DeviceTraffic() as traffic:
            store(2)
            updater.update(0)
    share = {
        "ms": 1000 * statistics.median(seconds),
        "mb": traffic.counts["bytes"] / 1e6,
        "operations": traffic.counts["operations"],
        "reads": traffic.counts["reads"],
    }
    print(json.dumps(share))


if __name__ == "__main__":
    main()
