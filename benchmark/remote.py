"""Score jobs on a cluster. Each seat has a worker process, and a copy of one agent's files."""

import queue
import shutil
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from vigen.baselines.agents import Description, file_stamp
from vigen.baselines.hosted_agent import are_alike
from vigen.benchmark.executors import Worker
from vigen.benchmark.fingerprint import trial
from vigen.benchmark.jobs import Job, Scored
from vigen.benchmark.ledger import Ledger
from vigen.benchmark.messages import note, without_home
from vigen.benchmark.rooms import COPIES, DASKS_VARIABLES, Room, copy_of
from vigen.benchmark.seats import Lost, Seat
from vigen.benchmark.tracing import called_apart
from vigen.benchmark.worker import Answer, Failure, Progress
from vigen.difficulty_presets import paper_pack
from vigen.difficulty_presets.loader import load_level
from vigen.errors import InputError

_AGENT, _ASSETS, _PROCESS = "agent", "assets", "process"
_TOLERANCE = 0.01  # of an action that another machine repeats


class RemoteScoring:
    """The errands of one evaluation."""

    def __init__(self, ledger: Ledger, search_path: list[str]) -> None:
        self._ledger = ledger
        self._search_path = search_path
        self._announced: set[str] = set()

    def has_work(self) -> bool:
        return self._ledger.has_jobs()

    def next_item(self, last: Job | None) -> Job:
        return self._ledger.next_job_after(last)

    def receive(self, item: Job, result: Answer | Lost) -> None:
        self._ledger.receive(item, Failure(result.reason) if isinstance(result, Lost) else result)

    def perform(self, seat: Seat, item: Job) -> Answer:
        if seat.sent.get(_AGENT) != item.agent:
            seat.sent[_AGENT] = None
            try:
                self._send_agent(seat, item)
            except InputError as error:
                return Failure(str(error).rstrip("."), agents_fault=True)
            seat.sent[_AGENT] = item.agent
        if item.setting.assets == "paper" and seat.sent.get(_ASSETS) != item.setting:
            _send_paper_assets(seat, item.setting.level.pack_files(item.setting.task.scene))
            seat.sent[_ASSETS] = item.setting
        return seat.call(_score, item)

    def _send_agent(self, seat: Seat, job: Job) -> None:
        agent = job.agent
        is_code = agent.kind == "code"
        files = sorted({*filter(None, [agent.path]), *(path for path, _ in agent.files)})
        if is_code and agent.sha256 not in self._announced:
            self._announced.add(agent.sha256)
            sent = ", ".join(map(without_home, files)) or "no file"
            note(f"For {without_home(agent.source)}, the workers get {sent}.")
        seat.ask(_clear, is_code)
        try:
            seat.send({copy_of(path): path for path in files})
        finally:
            agent.check_unchanged()
        if is_code and not agent.failure:
            folders = [copy_of(Path(folder)) for folder in self._search_path]
            seat.call(_settle, job, copy_of(Path.cwd()), folders)


def _send_paper_assets(seat: Seat, files: list[str]) -> None:
    """Into the worker's cache: a cluster's nodes seldom reach the internet."""
    if missing := seat.ask(_missing_assets, files):
        seat.send({Path(_ASSETS, name): path for name, path in paper_pack.fetch(missing).items()})
        seat.call(_cache_assets, missing)


# The functions below run on the worker.


def _missing_assets(room: Room, files: list[str]) -> list[str]:
    return paper_pack.missing(files)


def _cache_assets(room: Room, files: list[str]) -> None:
    paper_pack.fetch(files, str(room.folder / _ASSETS))
    shutil.rmtree(room.folder / _ASSETS)


def _clear(room: Room, for_code: bool) -> None:
    """An agent that is code gets a process of its own, since it may import anything."""
    if room.settings.pop(_PROCESS, None) or for_code:
        room.keep(_PROCESS, None)
    shutil.rmtree(room.folder / COPIES, ignore_errors=True)


def _settle(room: Room, job: Job, working: Path, search_path: list[Path]) -> None:
    """Check that the agent found all that it needs, by its actions on fixed observations."""
    start = room.start_as(working, search_path)
    expected = job.agent.trial
    advice = "Put what it reads beside its file, or on a disk that the workers share."
    try:
        found = called_apart(
            partial(_actions, _copied(room, job.agent), job), "Its trial", None, *start
        )
    except InputError as error:
        reason = str(error).replace(str(room.folder / COPIES), "").rstrip(".")
        raise InputError(f"on a worker: {reason}. {advice}") from None
    if expected is not None and not are_alike(expected, found, _TOLERANCE):
        raise InputError(f"it acts differently on a worker, so its weights may differ. {advice}")
    room.settings[_PROCESS] = start


def _actions(agent: Description, job: Job) -> list[Any]:
    plain = replace(job.setting, level=load_level(job.setting.task.suite, "train"), variant="")
    return trial(agent, job.setting.task, plain.observation_space()).actions


def _copied(room: Room, agent: Description) -> Description:
    def copied(path: Path | None) -> Path | None:
        return path and room.folder / copy_of(path)

    path, agent = copied(agent.path), replace(agent, weights=copied(agent.weights), files=())
    if path is None:
        return agent
    source = f"{path}:{agent.source.rpartition(':')[2]}" if agent.kind == "code" else str(path)
    return replace(agent, source=source, path=path, stamp=file_stamp(path))


class _Process(Worker):
    def __init__(self, search_path: list[str], folder: Path) -> None:
        self.answers: queue.SimpleQueue[Answer] = queue.SimpleQueue()
        super().__init__(
            search_path, lambda _, answer: self.answers.put(answer), folder, DASKS_VARIABLES
        )


def _score(room: Room, job: Job) -> Scored | Failure:
    """Not in Dask's own process, where jobs would share random generators and crashes."""
    process = room.processes.get(_PROCESS)
    if process is None or process.is_too_full_for(job):
        process = _Process(*room.settings.get(_PROCESS, (sys.path, room.folder)))
        room.keep(_PROCESS, process)
    process.start(replace(job, agent=_copied(room, job.agent)))
    while isinstance(answer := process.answers.get(), Progress):
        pass
    process.job = None
    if isinstance(answer, Failure):
        room.keep(_PROCESS, None)
    return answer
