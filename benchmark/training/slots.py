"""How many runs this machine can train side by side, and on what.

A *slot* is what one worker gets: a device, memory for its replay buffer, and any CARLA server.
"""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import torch

from vigen.baselines.devices import find_device
from vigen.benchmark.messages import note
from vigen.benchmark.parallel import gpus
from vigen.benchmark.parallel.pool import WorkerSlot
from vigen.benchmark.parallel.resources import GIGABYTE, WORKER_BYTES, free_memory, usable_cores
from vigen.benchmark.training.inputs import read_demonstrations
from vigen.benchmark.training.runs import RESUME_FOLDER, TrainingRun
from vigen.benchmark.training.sizes import sizes_of
from vigen.errors import InputError

_REPLAY_SHARE = 0.8  # a replay buffer may take this share of the memory that its run leaves free
_CARLA_SERVER_BYTES = 8 * GIGABYTE  # on the GPU
_DISK_MARGIN = GIGABYTE // 2  # for a run's state, checkpoints and videos


@dataclass(frozen=True)
class Machine:
    """What the user lets training use. A field that is None is chosen automatically."""

    device: str | None = None
    workers: int | None = None
    replay_gigabytes: float | None = None  # the most memory for each run's replay buffer
    carla: Sequence[str] = ()  # HOST:PORT of running servers
    carla_root: str | None = None  # CARLA's folder, from which servers are started

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise InputError(f"--workers is {self.workers}. Give 1 or more.")
        if not 0 <= (self.replay_gigabytes or 0) < 2**20:
            raise InputError(f"--replay-memory is {self.replay_gigabytes}. Give GB, from 0 up.")


@contextmanager
def find_slots(runs: Sequence[TrainingRun], machine: Machine) -> Iterator[list[WorkerSlot]]:
    """Yield a slot for each run that can train at a time, with its GPU reserved.

    A run that cannot fit even alone is refused.
    """
    kinds = {(run.name, run.task): run for run in runs}.values()  # seeds take the same room
    sizes = [sizes_of(run, sum(len(e.pixels) for e in read_demonstrations(run))) for run in kinds]
    work_bytes = max(size.work_bytes for size in sizes)
    replay_bytes = max(size.replay_bytes for size in sizes)
    threads = max(run.values["threads"] for run in runs)
    uses_carla = any(run.spec.needs_server for run in runs)
    wanted = min(machine.workers or max(usable_cores() // threads, 1), len(runs))
    device = _choose_device(machine.device)
    servers = _servers(runs, machine, wanted)
    memory = free_memory()
    disk = _free_disk(runs)

    count = min(wanted, len(servers))
    count = _reduce_to_fit(
        count,
        "memory",
        each=work_bytes,
        free=memory,
        advice="Lower batch_size, or use --profile small.",
    )
    count = _reduce_to_fit(
        count,
        "disk",
        each=replay_bytes + _DISK_MARGIN,
        free=disk,
        advice="Lower replay_size, or choose another --out.",
    )
    # Decide whether periodic evaluations get a process of their own. That pays only when training
    # is on a GPU. It is ruled out on CARLA, whose server holds one episode at a time.
    evaluates_aside = (
        device != "cpu"
        and not gpus.is_exclusive()
        and not uses_carla
        and count * (threads + 1) <= usable_cores()
        and count * (work_bytes + WORKER_BYTES) <= memory
    )
    gpu_bytes = gpus.CONTEXT_BYTES + max(size.update_bytes for size in sizes)
    evaluator_bytes = 0
    if evaluates_aside:
        gpu_bytes += gpus.CONTEXT_BYTES
        evaluator_bytes = WORKER_BYTES
    if uses_carla:
        gpu_bytes += _CARLA_SERVER_BYTES  # which may not have started yet

    with ExitStack() as held:
        places = [(device, 0)] * count  # each slot's device, and its room for a replay there
        if device != "cpu":
            advice = "Lower batch_size, or use --device cpu."
            chosen = held.enter_context(gpus.reserved(device, gpu_bytes, count, advice))
            places = [
                (gpu.name, int(_REPLAY_SHARE * (gpu.free_bytes / gpu.users - gpu_bytes)))
                for gpu in chosen
            ]
        budget = int(_REPLAY_SHARE * (memory / len(places) - work_bytes - evaluator_bytes))
        if machine.replay_gigabytes is not None:
            budget = min(budget, int(machine.replay_gigabytes * GIGABYTE))
        _note_replay(replay_bytes, budget, [room for name, room in places if name != "cpu"])
        yield [
            WorkerSlot(
                device=name,
                replay_bytes=budget,
                carla=server,
                carla_root=machine.carla_root,
                device_replay_bytes=room,
                evaluates_aside=evaluates_aside,
            )
            for (name, room), server in zip(places, servers, strict=False)
        ]


def _reduce_to_fit(count: int, resource: str, *, each: int, free: int, advice: str) -> int:
    """Return how many of `count` runs fit into `free` bytes, and refuse if none does."""
    figures = f"needs {each / GIGABYTE:.1f} GB of {resource}, and {free / GIGABYTE:.1f} GB are free"
    if each > free:
        raise InputError(f"A run {figures}. {advice}")
    if free // each < count:
        count = free // each
        note(f"Training {count} at a time: each run {figures}.")
    return count


def _note_replay(size: int, in_memory: int, on_gpus: Sequence[int]) -> None:
    """Tell the user if the replay does not fit where it would be fastest."""
    takes = f"A replay buffer takes {size / GIGABYTE:.1f} GB"
    if on_gpus and size <= min(on_gpus):
        return
    if on_gpus:
        room = max(min(on_gpus), 0) / GIGABYTE
        note(f"{takes}, over its {room:.1f} GB of a GPU, so each batch is copied there.")
    if size > in_memory:
        note(
            f"{takes}, over its {in_memory / GIGABYTE:.1f} GB of memory, so it is mapped from its "
            "file. That needs a fast local disk."
        )


def _choose_device(asked: str | None) -> str:
    """Return `cpu`, `cuda` or `cuda:N`. GPUs are the default, unless torch cannot use them."""
    try:
        device = find_device(asked or ("cuda" if torch.cuda.device_count() else "cpu"))
    except InputError as unusable:
        if asked:
            raise
        note(f"Training on the CPU: {unusable}")
        return "cpu"
    return "cpu" if device.type == "cpu" else str(device)


def _servers(runs: Sequence[TrainingRun], machine: Machine, wanted: int) -> list[str | None]:
    """Return each slot's CARLA address, or None where it needs no server or starts its own.

    Each run on CARLA has a server to itself. Without addresses, there is one server unless
    `--workers` asks for more.
    """
    if not any(run.spec.needs_server for run in runs):
        if machine.carla or machine.carla_root:
            raise InputError("--carla and --carla-root are for carla/highway. Leave them out.")
        return [None] * wanted
    from vigen.tasks.carla.servers import find_servers

    servers = find_servers(machine.carla, machine.carla_root, machine.workers or 1)
    return [str(server.address) if machine.carla else None for server in servers]


def _free_disk(runs: Sequence[TrainingRun]) -> int:
    """Return the free bytes of disk, counting the replay files that interrupted runs hold."""
    nearest = next(place for place in runs[0].folder.absolute().parents if place.exists())
    held = [file for run in runs for file in (run.folder / RESUME_FOLDER).glob("replay.*")]
    return shutil.disk_usage(nearest).free + sum(file.stat().st_size for file in held)
