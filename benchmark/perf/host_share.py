"""Print what the host does in one of DrQ-v2's updates, apart from the networks' arithmetic.

That is to store two steps, sample a batch, shift it twice, draw the noise and log the losses. The
script runs under the first release too. On a `meta` device the copies and the device's work take
no time, so the host's own is left.
"""

import inspect
import json
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from vigen.baselines.algorithms.drqv2 import DrQV2
from vigen.baselines.algorithms.settings import Settings
from vigen.baselines.replay import Replay, row_type

_ROWS, _EPISODE, _ACTIONS, _UPDATES = 10_000, 500, 7, 40


class DeviceTraffic(TorchDispatchMode):
    """Counts operations, bytes copied in and reads back. Like a GPU, it refuses mixed devices."""

    def __init__(self) -> None:
        super().__init__()
        self.counts: Counter[str] = Counter()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, func.overloadpacket.__name__
        leaves = torch.utils._pytree.tree_leaves((args, kwargs))
        tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]
        on_host = [tensor for tensor in tensors if tensor.is_cpu and tensor.ndim]
        on_device = [tensor for tensor in tensors if not tensor.is_cpu]
        target = args[0].device if name == "copy_" else kwargs.get("device")
        leaves_device = name == "_local_scalar_dense" or (target and target.type == "cpu")
        if on_device and (leaves_device or name in ("nonzero", "equal", "is_nonzero")):
            self.counts["reads"] += 1
            if on_device[0].is_meta:  # which has no values
                return 0.0 if name == "_local_scalar_dense" else torch.zeros(args[0].shape)
        elif name in ("_to_copy", "copy_") and on_host and target and target.type != "cpu":
            self.counts["bytes"] += on_host[0].nbytes
            self.counts["waits"] += not (kwargs.get("non_blocking") or True in args[2:])
        elif on_host and on_device:
            raise RuntimeError(f"{func} got tensors of the host and of the device")
        self.counts["operations"] += bool(on_device)
        return func(*args, **kwargs)


class _WithoutNetworks(DrQV2):
    def update(self, batch: Any, step: int) -> dict[str, torch.Tensor]:
        self.shift(batch.pixels), self.shift(batch.next_pixels)
        self.normal_like(batch.action), self.normal_like(batch.action)
        return {"critic_loss": batch.reward[0], "actor_loss": batch.reward[1]}


def _update_of(learner: DrQV2, replay: Replay, device: torch.device) -> Callable[[], object]:
    """The training loop's own code for an update, in whichever release this is."""
    if find_spec("vigen.benchmark.training.updates"):
        from vigen.benchmark.training import updates

        vars(updates)["keep_freed_memory"]()
        updater = updates.Updater(learner, replay, device)
        return lambda: updater.update(0)
    from vigen.benchmark.training import loop

    vars(loop)["keep_freed_memory"]()
    parts = {"learner": learner, "settings": learner.settings, "replay": replay, "device": device}
    trainer = SimpleNamespace(**parts, clock=SimpleNamespace(step=0, updates=0))
    if device.type == "meta":  # it reads its losses, and meta tensors have no values
        vars(loop)["float"] = lambda loss: loss.item() if _counting() else 0.0
    return lambda: vars(loop._Trainer)["_update"](trainer)


def _counting() -> bool:
    return bool(torch._C._len_torch_dispatch_stack())


def main() -> None:
    device, random = torch.device(sys.argv[1]), np.random.default_rng(0)
    with torch.device("meta"):
        learner = _WithoutNetworks(Settings(), _ACTIONS, 0, random)
    frame, joints = random.integers(256, size=(3, 84, 84), dtype=np.uint8), np.zeros(0)
    place = {"device": device} if "device" in inspect.signature(Replay).parameters else {}
    with tempfile.TemporaryDirectory() as scratch:
        row = row_type(84, _ACTIONS, 0)
        replay = Replay(Path(scratch, "replay"), row, 2 * _ROWS, 0, in_memory=True, **place)  # type: ignore[arg-type]
        update = _update_of(learner, replay, device)

        def store(steps: int) -> None:
            for _ in range(steps):
                if replay.count % _EPISODE:
                    replay.add(np.zeros(_ACTIONS), 1.0, False, frame, joints)
                else:
                    replay.begin(frame, joints)

        store(_ROWS)
        seconds = []
        for _ in range(_UPDATES):
            start = time.perf_counter()
            store(2)
            update()
            seconds.append(time.perf_counter() - start)
        with DeviceTraffic() as traffic:
            store(2)
            update()
    counts = {name: traffic.counts[name] for name in ("operations", "reads")}
    ms, mb = 1000 * statistics.median(seconds), traffic.counts["bytes"] / 1e6
    print(json.dumps({"ms": ms, "mb": mb, **counts}))


if __name__ == "__main__":
    main()
