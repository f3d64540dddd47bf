"""Share this machine's GPUs out among workers, and among commands that start together.

Each reservation is a lock file in the temporary folder, which the same user's other commands count.
"""

import itertools
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from vigen.benchmark.messages import note
from vigen.benchmark.parallel.resources import GIGABYTE
from vigen.errors import InputError, RunError

CONTEXT_BYTES = GIGABYTE  # a scoring process's GPU memory, with any known network's weights
_OUT_OF_MEMORY = "OutOfMemoryError|CUDA error: out of memory|CU(BLAS|DNN)_STATUS_ALLOC_FAILED"


@dataclass
class Gpu:
    name: str  # as --device takes it
    uuid: str
    free_bytes: int
    users: int = 0  # workers of vigen's, which may not have taken their memory yet


@contextmanager
def reserved(device: str, each: int, wanted: int, advice: str) -> Iterator[list[Gpu]]:
    """Reserve a GPU for each of up to `wanted` workers that need `each` bytes.

    The least used GPU goes first, and among equals the freest. Other commands see the choice until
    the block ends. `advice` ends the error if not even one worker fits. The list has an item for
    each worker that fits, so a GPU may be in it several times.
    """
    from vigen.baselines.devices import find_device

    index = find_device(device).index
    places: list[Gpu] = []
    with ExitStack() as held:
        with FileLock(_folder() / "choosing.lock"):
            gpus = [gpu for gpu in _visible() if index is None or gpu.name == f"cuda:{index}"]
            for gpu in gpus:
                gpu.users = sum(map(_is_held, _folder().glob(f"{gpu.uuid}.*.lock")))
            room = {gpu.name: gpu.free_bytes for gpu in gpus}
            while len(places) < wanted:
                with_room = [gpu for gpu in gpus if room[gpu.name] >= each]
                if not with_room:
                    break
                gpu = min(with_room, key=lambda gpu: (gpu.users, -room[gpu.name]))
                held.callback(_reserve(gpu).release)
                room[gpu.name] -= each
                places.append(gpu)
        needs = f"needs {each / GIGABYTE:.1f} GB on a GPU"
        if not places:
            freest = max(room.values()) / GIGABYTE
            raise InputError(f"A worker {needs}, and the freest has {freest:.1f} GB. {advice}")
        if len(places) < wanted:
            note(f"Using {len(places)} of {wanted} workers: each {needs}.")
        yield places


def check_memory(error: BaseException | None) -> None:
    """Raise RunError if `error` is a GPU's lack of room: the machine's fault, and no agent's."""
    # Torch has a class for its allocator's failures only.
    if re.search(_OUT_OF_MEMORY, f"{type(error).__name__} {error}"):
        raise RunError("The GPU ran out of memory. Try fewer --workers.") from error


def is_exclusive() -> bool:
    """Tell whether a GPU is in exclusive-process mode, in which no second process can open it."""
    import pynvml

    with suppress(pynvml.NVMLError):
        pynvml.nvmlInit()
        handles = map(pynvml.nvmlDeviceGetHandleByIndex, range(pynvml.nvmlDeviceGetCount()))
        modes = map(pynvml.nvmlDeviceGetComputeMode, handles)
        return pynvml.NVML_COMPUTEMODE_EXCLUSIVE_PROCESS in modes
    return False


def _visible() -> list[Gpu]:
    """Return the GPUs that torch sees.

    NVML tells their free memory, since torch would take half a gigabyte of each to do so.
    """
    import pynvml
    import torch

    gpus = []
    for index in range(torch.cuda.device_count()):
        about = torch.cuda.get_device_properties(index)
        gpus.append(Gpu(f"cuda:{index}", str(about.uuid), about.total_memory))
        for kind in ("GPU", "MIG"):
            with suppress(pynvml.NVMLError):  # another maker's GPU counts as empty
                pynvml.nvmlInit()
                handle = pynvml.nvmlDeviceGetHandleByUUID(f"{kind}-{about.uuid}")
                gpus[-1].free_bytes = pynvml.nvmlDeviceGetMemoryInfo(handle).free
    return gpus


def _folder() -> Path:
    folder = Path(tempfile.gettempdir(), f"vigen-gpus-{os.getuid()}")
    folder.mkdir(exist_ok=True)
    return folder


def _is_held(path: Path) -> bool:
    with suppress(Timeout), FileLock(path, timeout=0):
        return False
    return True


def _reserve(gpu: Gpu) -> FileLock:
    """Take a lock that counts one more user of the GPU. A killed command holds none."""
    paths = (_folder() / f"{gpu.uuid}.{number}.lock" for number in itertools.count())
    lock = FileLock(next(path for path in paths if not _is_held(path)), thread_local=False)
    lock.acquire()
    gpu.users += 1
    return lock
