"""Call a function that runs a user's code in a process of its own, and see which files it needs."""

import queue
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from vigen import errors
from vigen.baselines.agent_host.file_watch import FileWatch
from vigen.benchmark.parallel.process import Child, Failure, serve
from vigen.benchmark.parallel.versions import package_folders
from vigen.errors import InputError, VigenError

_Result = TypeVar("_Result")


def call_in_subprocess(
    function: Callable[[], _Result],
    doing: str,
    timeout: float | None = None,
    search_path: list[str] | None = None,
    folder: Path | None = None,
) -> _Result:
    """Call the function in a new process, and return its result.

    Raise InputError if it raises a `VigenError`, crashes or hangs. `doing`, such as "Loading
    agent.py", starts the message for a crash or a hang. The process has `search_path` as its
    `sys.path`, and works in `folder`. The function and its result must be picklable.
    """
    answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
    child = Child(__name__, search_path or sys.path, answers.put, folder)
    try:
        child.send(function)
        answer = answers.get(timeout=timeout)
    except queue.Empty:
        raise InputError(f"{doing} took over {timeout:g} s. Raise --timeout.") from None
    finally:
        child.stop()
    if isinstance(answer, Failure):
        if answer.users_fault:
            raise InputError(answer.reason)
        raise InputError(f"{doing} failed. {answer.reason}")
    return answer


def files_read_by(function: Callable[[], object], doing: str, search_path: list[str]) -> list[Path]:
    """Call the function in a new process, and return the files it read outside of packages."""
    return call_in_subprocess(partial(_watch, function), doing, search_path=search_path)


def own_folders() -> list[Path]:
    """Return the folders of vigen's code, which in a clone is not among the installed packages."""
    return [Path(errors.__file__).parent, *package_folders(), *package_folders(["results"])]


def main() -> None:
    """Answer the parent's call. `Child` runs this in the new process."""
    serve(_call)


def _call(function: Callable[[], object], report: object) -> object:
    try:
        return function()
    except VigenError as error:
        return Failure(str(error), users_fault=True)


def _watch(function: Callable[[], object]) -> list[Path]:
    watch = FileWatch(map(str, own_folders()))
    function()
    return watch.files()
