"""The child process in which CARLA's client runs.

The environment (the caller) sends a method's name and arguments down a pipe. This process calls
that method of a `Session`, which talks to the server, and sends the answer back. `link.py` starts
it, and says why it is a separate process.
"""

import fcntl
import os
import signal
from contextlib import suppress
from multiprocessing.connection import Connection, wait

from vigen.errors import InputError, RunError
from vigen.tasks.carla.addresses import tick_seconds


def main(host: str, port: str, pipe_number: str, watch_number: str) -> None:
    """Answer the caller's requests until it sends None or is gone, then tidy the server.

    `pipe_number` and `watch_number` are inherited file descriptors: the pipe to the caller, and an
    idle socket to the server, which closes if the server dies. To tidy is to remove our actors and
    restore the server's settings.
    """
    _end_with_server(int(watch_number))
    from vigen.tasks.carla.session import Session

    pipe = Connection(int(pipe_number))
    session = Session(host, int(port))
    with suppress(EOFError, OSError):  # the caller is gone
        while request := pipe.recv():
            pipe.send(_answer(session, *request))
    signal.alarm(5 + int(2 * tick_seconds()))  # ends a tidying that hangs
    session.close()
    os._exit(0)  # at an ordinary exit, the client's destructors wait for the server, or crash


def _answer(session: object, method: str, arguments: tuple[object, ...]) -> object:
    """Call a method of the session. Return its result in a tuple, or else its error."""
    try:
        return (getattr(session, method)(*arguments),)
    except InputError as error:
        return error
    except RuntimeError as error:  # CARLA's client raises no other kind
        return RunError(str(error))
    except Exception as error:
        return RunError(f"{type(error).__name__}: {error}")


def _end_with_server(watch: int) -> None:
    """Have a signal end this process when the server closes the socket `watch`.

    A thread would not do: the client can hold Python's lock while it waits for a dead server.
    """
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(watch, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(watch, fcntl.F_SETFL, fcntl.fcntl(watch, fcntl.F_GETFL) | os.O_ASYNC)
    if wait([watch], 0):
        os._exit(1)
