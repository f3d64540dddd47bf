"""Train runs on a Dask cluster: send each its inputs, and bring its files back as they appear."""

import queue
import shutil
import sys
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from vigen.baselines.agents import file_stamp
from vigen.benchmark.children import Child, Failure, serve
from vigen.benchmark.cluster import connect
from vigen.benchmark.messages import note
from vigen.benchmark.resources import GIGABYTE
from vigen.benchmark.rooms import DASKS_VARIABLES, Room, copy_of
from vigen.benchmark.seats import Lost, Seat
from vigen.benchmark.training.launch import Report, attempt, progress_bar, raise_failures
from vigen.benchmark.training.loop import Progress
from vigen.benchmark.training.parcels import RUN_FOLDER, Packer, Parcel, unpack
from vigen.benchmark.training.runs import FINAL_FILE, RESUME_FOLDER, SETTINGS_FILE, Run
from vigen.benchmark.training.saving import tidy
from vigen.benchmark.training.sizes import sizes_of
from vigen.benchmark.training.slots import Machine, find_slots
from vigen.benchmark.training.study import SLOW_ON_A_CPU, unfinished
from vigen.errors import InputError, RunError, VigenError
from vigen.results.output import write_files

ATTEMPTS = 3
_VISIT_SECONDS = 5.0  # between two reports of a run, with its new files
_TRAINER = "trainer"
_FOLDER_MARK = "<run>"  # in a worker's message, for the command's own folder of the run

_Stamps = dict[Path, tuple[int, int] | None]


def train_on_cluster(runs: Sequence[Run], machine: Machine, scheduler: str) -> None:
    """A run that fails leaves the others to finish. A lost worker's run starts again."""
    if any(run.spec.needs_server for run in runs) or machine.carla or machine.carla_root:
        raise InputError("CARLA's servers are not reached through Dask. Leave --scheduler out.")
    with connect(scheduler) as cluster:
        if left := unfinished(runs):
            simulators = {name for run in left for name in run.spec.simulators}
            renderer = "gl" if any(run.values["renderer"] == "gl" for run in left) else "portable"
            cluster.admit(simulators, renderer, max(_memory(run, machine) for run in left))
            packer = Packer(list(sys.path))
            parcels = {run.folder: packer.pack(run) for run in left}
            write_files(left[0].folder, {})
            with progress_bar(left) as report:
                training = _Training(left, parcels, machine, report)
                cluster.share_out(training, machine.workers)
            raise_failures(iter(training.outcomes), len(left))
    for run in runs:
        tidy(run)


def _memory(run: Run, machine: Machine) -> int:
    sizes = sizes_of(run, 0)
    if machine.replay_gigabytes is None:
        return sizes.work_bytes + sizes.replay_bytes
    return sizes.work_bytes + min(sizes.replay_bytes, int(machine.replay_gigabytes * GIGABYTE))


class _Training:
    def __init__(
        self, runs: Sequence[Run], parcels: dict[Path, Parcel], machine: Machine, report: Report
    ) -> None:
        self.outcomes: list[tuple[Run, VigenError | None]] = []
        self._waiting = deque(runs)
        self._parcels, self._machine, self._report = parcels, machine, report
        self._reporting = threading.Lock()
        self._attempts: Counter[Path] = Counter()
        self._locks: dict[Path, FileLock] = {}

    def has_work(self) -> bool:
        return bool(self._waiting)

    def next_item(self, last: Run | None) -> Run:
        return self._waiting.popleft()

    def receive(self, item: Run, result: Lost | VigenError | None) -> None:
        if isinstance(result, Lost):
            self._attempts[item.folder] += 1
            if self._attempts[item.folder] < ATTEMPTS:
                note(f"{item.label} starts again: {result.reason}")
                self._waiting.appendleft(item)
                return
            result = RunError(f"Gave up after {ATTEMPTS} tries: {result.reason}")
        if lock := self._locks.pop(item.folder, None):
            lock.release()
        if result and len(self.outcomes) + 1 < len(self._parcels):
            note(f"{item.label} failed, and the other runs go on. {result}")
        self.outcomes.append((item, result))

    def perform(self, seat: Seat, item: Run) -> VigenError | None:
        try:
            self._claim(item)
            return None if item.is_finished else self._train(seat, item)
        except InputError as error:  # such as a full disk here
            seat.ask(_clear)
            return error

    def _claim(self, run: Run) -> None:
        """The lock is held across attempts, so a lost seat's thread cannot hold it up."""
        write_files(run.folder, {})
        if run.folder not in self._locks:
            lock = FileLock(run.folder / ".lock", timeout=0, thread_local=False)
            try:
                lock.acquire()
            except Timeout:
                raise InputError(
                    f"Another process is training {run.folder}. Let it finish."
                ) from None
            self._locks[run.folder] = lock
        run.check_folder()

    def _train(self, seat: Seat, run: Run) -> VigenError | None:
        parcel = self._parcels[run.folder]
        write_files(run.folder, {SETTINGS_FILE: run.document_text()})
        seat.ask(_clear)
        seat.send(parcel.files)
        folders = [copy_of(Path(folder)) for folder in parcel.search_path]
        needs = self._machine, _memory(run, self._machine), sizes_of(run, 0).work_bytes
        seat.call(_begin, replace(parcel, files={}), copy_of(Path.cwd()), folders, *needs)
        fetched: _Stamps = {}
        device = None
        while True:
            answer, got, stamps = seat.call(_visit)
            # `final.pt` comes last, since it marks the run as finished.
            for name in sorted(stamps, key=lambda name: name.name == FINAL_FILE):
                is_due = answer is None or name.name != FINAL_FILE
                if is_due and stamps[name] != fetched.get(name):
                    _fetch(seat, name, run.folder)
                    fetched[name] = stamps[name]
            if got and not device:
                device = got
                slow = f" {SLOW_ON_A_CPU}" * (device == "cpu" and run.profile == "paper")
                note(f"{run.label} trains on its worker's {device}.{slow}")
            if not isinstance(answer, Progress):
                break
            if answer.step:
                with self._reporting:
                    self._report(run, answer)
        seat.ask(_clear)
        if answer is None:
            tidy(run)
            return None
        return type(answer)(str(answer).replace(_FOLDER_MARK, str(run.folder)))


def _fetch(seat: Seat, name: Path, folder: Path) -> None:
    if name.is_absolute() or ".." in name.parts:
        raise RunError(f"The worker named a file outside the run: {name}")
    if (content := seat.ask(_read, name)) is not None:
        write_files((folder / name).parent, {name.name: content})


# The functions below run on the worker.


class _Trainer(Child):
    def __init__(self, search_path: list[str], folder: Path) -> None:
        self.answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
        super().__init__(__name__, search_path, self.answers.put, folder, DASKS_VARIABLES)


def _clear(room: Room) -> None:
    room.keep(_TRAINER, None)
    for folder in room.folder.iterdir():
        shutil.rmtree(folder)


def _begin(
    room: Room,
    parcel: Parcel,
    working: Path,
    search_path: list[Path],
    machine: Machine,
    wanted_bytes: int,
    work_bytes: int,
) -> None:
    from distributed import get_worker

    worker = get_worker()
    if limit := worker.memory_manager.memory_limit:  # other seats and workers share the machine
        machine = replace(
            machine, replay_gigabytes=max(min(limit, wanted_bytes) - work_bytes, 0) / GIGABYTE
        )
    trainer = _Trainer(*room.start_as(working, search_path))
    room.keep(_TRAINER, trainer)
    trainer.send((parcel, room.folder, replace(machine, workers=1)))


def _visit(room: Room) -> tuple[Progress | VigenError | None, str | None, _Stamps]:
    """Wait a little, and tell how far the run is or how it ended, its device, and its files."""
    answer, deadline = Progress(0, None), time.monotonic() + _VISIT_SECONDS
    answers, folder = room.processes[_TRAINER].answers, room.folder / RUN_FOLDER
    device = None
    with suppress(queue.Empty):
        while isinstance(answer, Progress):
            device = answer.device or device
            answer = answers.get(timeout=max(deadline - time.monotonic(), 0))
    if isinstance(answer, Failure):
        raise RunError(answer.reason)
    if isinstance(answer, VigenError):
        answer = type(answer)(str(answer).replace(str(folder), _FOLDER_MARK))
    names = [path.relative_to(folder) for path in folder.rglob("[!.]*") if path.is_file()]
    # The command has its own settings file, with its own paths.
    wanted = [name for name in names if name.parts[0] not in (RESUME_FOLDER, SETTINGS_FILE)]
    return answer, device, {name: file_stamp(folder / name) for name in wanted}


def _read(room: Room, name: Path) -> bytes | None:
    """Whole, since the trainer may replace the file at any time."""
    with suppress(FileNotFoundError):
        return (room.folder / RUN_FOLDER / name).read_bytes()
    return None


def main() -> None:
    serve(_train_here)


def _train_here(
    request: tuple[Parcel, Path, Machine], report: Callable[[Progress], None]
) -> VigenError | None:
    parcel, room, machine = request
    try:
        run = unpack(parcel, room)
        with find_slots([run], machine) as (slot,):
            return attempt(run, slot, report)
    except InputError as error:  # `attempt` raises none
        return InputError(f"On its worker: {error}")
