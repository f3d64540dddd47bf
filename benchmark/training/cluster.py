"""Train runs on a Dask cluster: send each its inputs, and bring its files back as they appear.

The workers share no disk with the user's command. To *stage* a run is to send its input files to a
*workspace*, a scratch folder on the worker. `_ClusterQueue` lives in the command's process, and
`_StagedTraining` is the job that a worker runs.
"""

import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from vigen.benchmark.messages import note
from vigen.benchmark.parallel.cluster import connect
from vigen.benchmark.parallel.dask_pool import DaskPool, Files
from vigen.benchmark.parallel.pool import Report, WorkerCache, WorkerSlot
from vigen.benchmark.parallel.resources import GIGABYTE
from vigen.benchmark.training.launch import TrainingJob, TrainingQueue
from vigen.benchmark.training.loop import TrainingProgress
from vigen.benchmark.training.runs import FINAL_FILE, RESUME_FOLDER, SETTINGS_FILE, TrainingRun
from vigen.benchmark.training.saving import tidy
from vigen.benchmark.training.sizes import sizes_of
from vigen.benchmark.training.slots import Machine, find_slots
from vigen.benchmark.training.staging import Stager, unpack
from vigen.benchmark.training.study import SLOW_ON_A_CPU, unfinished
from vigen.errors import InputError, RunError
from vigen.files import file_stamp
from vigen.results.render.output import write_files

_REPORT_SECONDS = 5.0
# A worker writes this in an error in place of its scratch path, and the command puts in the run's
# folder on the user's machine.
_FOLDER_MARK = "<run>"


class _WithFiles(NamedTuple):
    """A worker's answer, together with the run's files that changed since its last answer."""

    value: Any  # a TrainingProgress; or at the end, the error or None
    files: dict[Path, bytes]  # contents, by path within the run's folder


def train_on_cluster(runs: Sequence[TrainingRun], machine: Machine, scheduler: str) -> None:
    """Train the unfinished runs on Dask's workers. A lost worker's run starts again."""
    if any(run.spec.needs_server for run in runs) or machine.carla or machine.carla_root:
        raise InputError("CARLA's servers are not reached through Dask. Leave --scheduler out.")
    with connect(scheduler) as cluster, ExitStack() as locks:
        if left := unfinished(runs):
            simulators = {name for run in left for name in run.spec.simulators}
            renderer = "gl" if any(run.values["renderer"] == "gl" for run in left) else "portable"
            cluster.require(simulators, renderer, max(_memory_needed(run, machine) for run in left))
            write_files(left[0].folder, {})  # fails now if --out cannot be written
            queue = _ClusterQueue(left, machine, locks)
            queue.train_in(DaskPool(cluster, queue.stage, machine.workers))
    for run in runs:
        tidy(run)


def _memory_needed(run: TrainingRun, machine: Machine) -> int:
    sizes = sizes_of(run, 0)
    if machine.replay_gigabytes is None:
        return sizes.work_bytes + sizes.replay_bytes
    return sizes.work_bytes + min(sizes.replay_bytes, int(machine.replay_gigabytes * GIGABYTE))


class _ClusterQueue(TrainingQueue):
    def __init__(self, runs: Sequence[TrainingRun], machine: Machine, locks: ExitStack) -> None:
        super().__init__(runs)
        self._machine = machine
        self._locks = locks
        stager = Stager(list(sys.path))
        self._inputs = {run.folder: stager.inputs_of(run) for run in runs}
        self._locked: set[TrainingJob] = set()

    def stage(self, job: TrainingJob, send: Callable[[Files], None]) -> "_StagedTraining":
        """Lock the run's folder, send its inputs, and return the job for its worker."""
        run = job.training
        write_files(run.folder, {})  # creates the folder
        if job not in self._locked:
            try:
                self._locks.enter_context(FileLock(run.folder / ".lock", timeout=0))
            except Timeout:
                raise InputError(f"Another process is training {run.folder}.") from None
            self._locked.add(job)
        if run.is_finished:
            raise InputError(f"Another process has finished {run.folder} meanwhile.")
        run.check_folder()
        write_files(run.folder, {SETTINGS_FILE: run.document_text()})
        staged, files = self._inputs[run.folder]
        send(files)
        return _StagedTraining(
            training=staged,
            machine=replace(self._machine, workers=1),
            wanted_bytes=_memory_needed(run, self._machine),
            work_bytes=sizes_of(run, 0).work_bytes,
        )

    def on_progress(self, job: TrainingJob, value: Any) -> None:
        run = job.training
        progress = _store_files(run, value)
        if job not in self._steps:  # its first report
            message = f"{job.label} trains on its worker's {progress.device}."
            if progress.device == "cpu" and run.profile == "paper":
                message += f" {SLOW_ON_A_CPU}"
            note(message)
        super().on_progress(job, progress)

    def on_result(self, job: TrainingJob, result: Any) -> None:
        if error := _store_files(job.training, result):
            error = type(error)(str(error).replace(_FOLDER_MARK, str(job.training.folder)))
        super().on_result(job, error)


def _store_files(run: TrainingRun, answer: _WithFiles) -> Any:
    """Write the files of a worker's answer into the run's folder, and return its value."""
    # `final.pt` comes last, since it marks the run as finished.
    for name in sorted(answer.files, key=lambda name: name.name == FINAL_FILE):
        if name.is_absolute() or ".." in name.parts:
            raise RunError(f"The worker named a file outside the run: {name}")
        write_files((run.folder / name).parent, {name.name: answer.files[name]})
    return answer.value


@dataclass(frozen=True, eq=False)
class _StagedTraining:
    """A training job as it is sent to a Dask worker."""

    training: TrainingRun  # with paths that are relative to the workspace
    machine: Machine
    wanted_bytes: int  # memory in all, with the replay buffer
    work_bytes: int  # memory without the replay buffer
    group: None = None  # tells the pool to give each job a new process

    @property
    def label(self) -> str:
        return self.training.label

    def run(self, slot: WorkerSlot, cache: WorkerCache, report: Report) -> _WithFiles:
        machine = self.machine
        folder = slot.workspace / self.training.folder
        if slot.memory_limit:  # other jobs and workers share the machine
            spare = max(min(slot.memory_limit, self.wanted_bytes) - self.work_bytes, 0)
            machine = replace(machine, replay_gigabytes=spare / GIGABYTE)
        stamps: dict[Path, object] = {}
        reported = -_REPORT_SECONDS

        def report_with_files(progress: TrainingProgress) -> None:
            nonlocal reported
            if time.monotonic() - reported >= _REPORT_SECONDS:
                report(_WithFiles(progress, _changed_files(folder, stamps, is_finished=False)))
                reported = time.monotonic()

        try:
            run = unpack(self.training, slot.workspace)
            with find_slots([run], machine) as (own,):
                error = TrainingJob(run).run(own, cache, report_with_files)
        except InputError as refusal:
            error = InputError(f"On its worker: {refusal}")
        if error:
            error = type(error)(str(error).replace(str(folder), _FOLDER_MARK))
        return _WithFiles(error, _changed_files(folder, stamps, is_finished=not error))


def _changed_files(
    folder: Path, stamps: dict[Path, object], *, is_finished: bool
) -> dict[Path, bytes]:
    """Return the content of each file that changed since `stamps`, and update those."""
    # The command has its own settings file, with its own paths.
    skipped = {RESUME_FOLDER, SETTINGS_FILE}
    if not is_finished:
        skipped.add(FINAL_FILE)
    changed = {}
    for path in filter(Path.is_file, folder.rglob("[!.]*")):
        name = path.relative_to(folder)
        stamp = file_stamp(path)
        if name.parts[0] not in skipped and stamps.get(name) != stamp:
            changed[name] = path.read_bytes()
            stamps[name] = stamp
    return changed
