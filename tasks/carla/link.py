"""CARLA's client, run in a child process.

The client aborts its process when a server dies under its traffic manager, cannot be interrupted
while it waits, and ticks every traffic manager of its process at once. A child keeps all that from
the caller. It also outlives a caller that is killed, and then tidies the server.

To tidy is to destroy the cars and sensors that we spawned, and to restore the server's settings. A
tick is one step of the simulator. `tick_seconds()` is how long we wait for one, and most other
time-outs grow with it.
"""

import os
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from multiprocessing import Pipe
from multiprocessing.connection import wait
from typing import Any

from vigen.errors import InputError, RunError, VigenError
from vigen.tasks.carla.addresses import LOADING_TICKS, Address, claim, tick_seconds
from vigen.tasks.carla.logs import log_tail
from vigen.tasks.carla.versions import check_server

CONNECT_SECONDS = 5
_IMPORT_SECONDS = 30  # for the child to start, on a busy machine
# The child's program. It takes the four arguments of `child.main`, and then our `sys.path`.
_START = """
import sys
arguments, sys.path[:] = sys.argv[1:5], sys.argv[5:]
from vigen.tasks.carla.child import main
main(*arguments)
"""


class Unreachable(RunError):
    """Nothing accepts connections at the address."""


class ServerGone(RunError):
    """The server closed the connection, as it does when it crashes."""


class Link:
    """The one client of a server. `call` runs a method of `vigen.tasks.carla.session.Session`."""

    def __init__(self, address: Address, *, starting: bool = False) -> None:
        """Connect, lock the server against other links, and check its release.

        `starting` allows a server that has only just been started longer to answer.
        """
        self.address = address
        self._resources = ExitStack()
        self._child: subprocess.Popen[bytes] | None = None
        self._original_settings: object = None  # the server's, once we have changed them
        try:
            # Nothing is sent on this. It closes when the server dies, which the client would
            # notice only by timing out.
            self._watch = self._resources.enter_context(connect(address))
            self._lock = self._resources.enter_context(_claim(self._watch, address))
            self._start_child()
            seconds = tick_seconds() * (LOADING_TICKS if starting else 0.5)
            self.version: str = self.call("version", seconds)
            check_server(self.version, address)
        except BaseException:
            self.close()
            raise

    def take_over(self) -> None:
        """Make the server move only when we tick it (synchronous mode), until `close`."""
        if self._original_settings is None:
            self._original_settings = self.call("settings")
            self.call("take_over", self._original_settings)

    def call(self, method: str, *arguments: object) -> Any:
        """Return what the session's method returns.

        Any failure closes the link, since the server's state is then unknown.
        """
        try:
            return self._exchange(method, arguments)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Return once our actors are gone and the settings are back, if the server still runs."""
        if self._child:
            has_tidied = self._stop_child()
            if not has_tidied and self._original_settings and not self._server_is_gone():
                with suppress(VigenError):  # the child died or hung, so another tidies up
                    self._start_child()
                    self._exchange("adopt", (self._original_settings,))
                self._stop_child()
        self._resources.close()

    def _start_child(self) -> None:
        self._log = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._pipe, child_pipe = Pipe()
        # By number, so that the client cannot choose another of the name's addresses.
        host, port = self._watch.getpeername()
        arguments = (host, port, child_pipe.fileno(), self._watch.fileno())
        with child_pipe:
            self._child = subprocess.Popen(
                [sys.executable, "-c", _START, *map(str, arguments), *sys.path],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=(child_pipe.fileno(), self._watch.fileno(), self._lock.fileno()),
                env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,  # Ctrl-C must not cut its tidying short
            )

    def _stop_child(self) -> bool:
        """Stop the child, and tell whether it lived to tidy the server."""
        child, self._child = self._child, None
        assert child
        with suppress(OSError):
            self._pipe.send(None)  # a fork of this process may hold the pipe open
        self._pipe.close()
        if not self._server_is_gone():
            with suppress(subprocess.TimeoutExpired):
                child.wait(CONNECT_SECONDS + 2 * tick_seconds())
        child.kill()
        return child.wait() == 0

    def _exchange(self, method: str, arguments: tuple[object, ...]) -> Any:
        """Send one call to the child, and return its result or raise the reason for its failure."""
        if not self._child:
            raise RunError(f"The connection to CARLA at {self.address} is closed.")
        # The client has time-outs of its own. This one is for a deadlock inside it.
        ticks = 3 if method == "drive" else 3 * LOADING_TICKS
        seconds = _IMPORT_SECONDS + tick_seconds() * ticks
        answer = None
        with suppress(OSError, EOFError):
            self._pipe.send((method, arguments))
            ready = wait([self._pipe, self._watch], seconds)
            if not ready:
                self._child.kill()
                raise RunError(f"CARLA's client hung for {seconds:g} s on {self.address}.")
            answer = self._pipe.recv() if self._pipe in ready else None
        # The child sends a result in a tuple of one, and an error bare. None means no answer.
        if isinstance(answer, tuple):
            return answer[0]
        if isinstance(answer, InputError):
            raise answer
        if self._server_is_gone():
            raise ServerGone(f"The CARLA server at {self.address} closed the connection.")
        if answer is None:
            raise RunError(f"CARLA's client crashed on {self.address}.{log_tail(self._log)}")
        raise RunError(f"CARLA at {self.address} failed: {str(answer).rstrip('.')}.")

    def _server_is_gone(self) -> bool:
        """Tell whether the idle socket has become readable, which it does only by closing."""
        return bool(wait([self._watch], 0))


def connect(address: Address) -> socket.socket:
    connection = socket.socket()  # IPv4, as CARLA's servers are
    try:
        connection.settimeout(CONNECT_SECONDS)
        connection.connect((address.host, address.port))
    except (OSError, UnicodeError) as error:
        connection.close()
        reason = getattr(error, "strerror", None) or error
        raise Unreachable(f"No CARLA server answers at {address} ({reason}).") from None
    connection.settimeout(None)
    return connection


def wait_until_free(address: Address) -> None:
    """Wait for the child of a caller that was killed, which may still be tidying the server."""
    with suppress(OSError):
        name = f"{socket.gethostbyname(address.host)}:{address.port}"
        if lock := claim(name, 2 * tick_seconds()):
            lock.close()


def _claim(connection: socket.socket, address: Address) -> socket.socket:
    """Return the lock that keeps this machine's other links off the server."""
    host, port = connection.getpeername()
    if lock := claim(f"{host}:{port}", tick_seconds()):
        return lock
    raise InputError(
        f"Another environment or run is using the CARLA server at {address}, and two would move "
        "each other's clock. Close that one, or start another server."
    )
