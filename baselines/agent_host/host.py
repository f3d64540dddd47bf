"""This is the agent's process. It answers each request with the `Host` method of that name.

`load`, `build` and `isolate` come once. Each episode is then `fork` (where that is safe), `begin`,
an `act` for each step, and `end`.

The requests come from `hosted_agent.HostedAgent`. A factory is the user's function or class that
builds the agent, and `vigen_options` is an optional dict on either that states the agent's needs.
"""

from __future__ import annotations

import gc
import io
import json
import multiprocessing
import os
import random
import sys
from contextlib import suppress
from pathlib import Path
from socket import socket
from typing import Any

import numpy as np

from . import messages
from .file_watch import FileWatch
from .user_code import UserCodeError, as_numbers, call_factory, explain_failure, import_factory

_THREADS = Path("/proc/self/task")
_BUFFERED_FILES = io.TextIOWrapper, io.BufferedWriter
_ANSWERED = object()  # the result of a request that a fork has already answered


class Host:
    def __init__(self, channel: messages.Channel) -> None:
        self._channel = channel
        self._agent: Any = None
        self._is_fork = False

    def serve(self) -> None:
        """Answer each request with an outcome and a value, until the connection ends.

        The outcome is `ok` with the result, `refused` with a message for the user, or `raised` with
        a description of the exception.
        """
        while True:
            name, *arguments = self._channel.receive()
            try:
                outcome, value = "ok", getattr(self, name)(*arguments)
            except UserCodeError as error:
                outcome, value = "refused", str(error)
            except (Exception, SystemExit) as error:
                outcome, value = "raised", explain_failure(error)
            if value is not _ANSWERED:
                self._channel.send(outcome, value)
            if name == "end" and self._is_fork:
                os._exit(0)  # without clean-ups, since the host still needs what they would remove

    def load(self, source: str, ignored_folders: list[str] | None) -> Any:
        """Import the factory, `file.py:name` or `module:name`, and return its `vigen_options`.

        If `ignored_folders` is given, the files that the agent uses are watched from here on.
        """
        location = source.rpartition(":")[0]
        package = location.partition(".")[0]
        is_users_package = not location.endswith(".py") and package not in ("vigen", __package__)
        self._package = package if is_users_package else ""
        if ignored_folders is not None:
            self._watch = FileWatch(ignored_folders)
        seed_generators(0)
        self._factory, _ = import_factory(source)
        return _options_of(self._factory)

    def build(self, observations: Any, actions: Any, offered: dict[str, Any]) -> dict[str, Any]:
        """Call the factory. Return the agent's options, and whether it takes batches.

        The spaces are as `messages.describe_space` gives them. `offered` holds the keywords that
        the factory may take.
        """
        spaces = messages.build_space(observations), messages.build_space(actions)
        self._new_agent = lambda: call_factory(self._factory, spaces, offered)
        had_torch = "torch" in sys.modules
        seed_generators(0)
        states = _generator_states()
        self._agent = self._new_agent()
        if "torch" in sys.modules and not had_torch:
            # The factory imported torch after the seeding, so build again with torch seeded.
            self.close()
            return self.build(observations, actions, offered)
        # One agent serves every episode only if it has `reset`, and building it drew nothing from
        # the global generators of Python and NumPy. Any other is built anew with each episode's
        # seed, since it may seed a generator of its own from those.
        self._is_reused = hasattr(self._agent, "reset") and _generator_states() == states
        batched = hasattr(self._agent, "act_batch")
        return {"batched": batched, "options": _options_of(self._agent)}

    def files(self) -> list[str]:
        return [str(path) for path in self._watch.files(self._package)]

    def isolate(self) -> bool:
        """Prepare for episodes that share no state. Return whether a fork can play each."""
        if not self._is_reused:
            self.close()
        gc.collect()
        if not _can_fork():
            return False
        # If a fork's collector visited a library's million objects, every page that holds one
        # would be copied. Frozen objects are not listed either, so find their open files first.
        self._open_files = _open_files()
        gc.freeze()
        return True

    def fork(self) -> object:
        """Fork a process for one episode, and wait until it ends.

        The fork answers with its id, and serves each request up to `end`. Its state ends with it.
        """
        _flush(self._open_files)
        process = os.fork()
        if not process:
            self._is_fork = True
            return os.getpid()
        status = os.waitpid(process, 0)[1]
        if status:
            code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
            self._channel.send("died", code)
        return _ANSWERED

    def begin(self, seed: int) -> None:
        """Seed the global generators for an episode, build the agent if need be, and reset it."""
        seed_generators(seed)
        if self._agent is None:
            self._agent = self._new_agent()
        if hasattr(self._agent, "reset"):
            self._agent.reset()

    def renew(self) -> None:
        """Build the agent again, as it was built at first."""
        if self._is_reused:
            self.close()
            seed_generators(0)
            self._agent = self._new_agent()

    def act(self, method: str, observation: Any) -> np.ndarray | str:
        """Call the agent's `method`, which is `act` or `act_batch`, and return the action.

        If the result is not numbers, return the name of its type.
        """
        action = getattr(self._agent, method)(observation)
        try:
            return as_numbers(action)
        except (TypeError, ValueError, RuntimeError):
            return type(action).__name__

    def end(self) -> None:
        if not self._is_reused:
            self.close()
        if self._is_fork:
            for child in multiprocessing.active_children():
                child.terminate()
            _flush([*self._open_files, *_open_files()])

    def close(self) -> None:
        agent = self._agent
        self._agent = None
        if hasattr(agent, "close"):
            agent.close()

    def exit(self) -> None:
        """Leave as a program does, so that temporary files are removed."""
        self.close()
        self._channel.close()


def seed_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
        torch.set_num_threads(1)  # the count changes the last digits of a convolution


def _generator_states() -> object:
    _, key, *rest = np.random.get_state()
    return random.getstate(), np.asarray(key).tolist(), rest


def _options_of(owner: object) -> Any:
    """Return the `vigen_options` as plain data, which another Python can unpickle."""
    return json.loads(json.dumps(getattr(owner, "vigen_options", None), default=str))


def _can_fork() -> bool:
    """Tell whether this process has one thread and no children, and so uses no GPU either.

    A fork would have none of the other threads or children.
    """
    if not _THREADS.is_dir() or len(list(_THREADS.iterdir())) > 1:
        return False
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return True
    return False


def _open_files() -> list[Any]:
    return [each for each in gc.get_objects() if type(each) in _BUFFERED_FILES]


def _flush(files: list[Any]) -> None:
    for file in files:
        with suppress(OSError, ValueError):
            file.flush()


def main(connection: int, *files: int) -> None:
    """Serve on inherited descriptors: a socket, and the files of requests and of answers."""
    for descriptor in (connection, *files):
        os.set_inheritable(descriptor, False)
    requests, answers = (os.fdopen(file, "r+b") for file in files)
    with suppress(EOFError, OSError):  # the connection has ended
        Host(messages.Channel(socket(fileno=connection), requests, answers)).serve()
