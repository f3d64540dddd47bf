"""Pass messages between vigen and the host, the process in which a user's agent runs.

Arrays travel as raw bytes, since two releases of NumPy cannot share pickled arrays.
"""

from __future__ import annotations

import pickle
from mmap import mmap
from socket import MSG_WAITALL, socket
from types import SimpleNamespace
from typing import IO, Any

import numpy as np

_PROTOCOL = 5  # from Python 3.8
_ARRAY = "__array__"


class Channel:
    """A channel is one end of a two-way connection between two processes.

    A message lies in a file that both ends map, which for frames is quicker than a socket. The
    socket carries its size, and tells when the other end has gone.
    """

    def __init__(self, connection: socket, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._connection = connection
        self._incoming = incoming
        self._outgoing = outgoing
        # The memory maps of the two files. Each is made again when a message outgrows it.
        self._received: Any = b""
        self._sent: Any = b""

    def send(self, *message: Any) -> None:
        content = pickle.dumps(list(map(_pack, message)), _PROTOCOL)
        if len(content) > len(self._sent):
            self._outgoing.seek(0)
            self._outgoing.write(content)  # which grows the file, or fails on a full disk
            self._outgoing.flush()
            self._sent = mmap(self._outgoing.fileno(), 0)
        self._sent[: len(content)] = content
        self._connection.sendall(len(content).to_bytes(8, "little"))

    def receive(self) -> list[Any]:
        size = int.from_bytes(self._connection.recv(8, MSG_WAITALL), "little")
        if not size:
            raise EOFError
        if size > len(self._received):
            self._received = mmap(self._incoming.fileno(), 0)
        return list(map(_unpack, pickle.loads(self._received)))

    def close(self) -> None:
        for end in (self._connection, self._incoming, self._outgoing):
            end.close()


def describe_space(space: Any) -> dict[str, Any]:
    """Return a space's bounds as plain data, from which `build_space` rebuilds it."""
    if hasattr(space, "spaces"):
        return {name: describe_space(part) for name, part in space.spaces.items()}
    return {"low": space.low, "high": space.high}


def build_space(described: dict[str, Any]) -> Any:
    """Return a Gymnasium space, or without Gymnasium an object with the same plain attributes."""
    try:
        from gymnasium.spaces import Box, Dict
    except ImportError:
        Box, Dict = SimpleNamespace, _Spaces  # type: ignore[assignment, misc]
    if "low" not in described:
        return Dict({name: build_space(part) for name, part in described.items()})
    return Box(**described, shape=described["low"].shape, dtype=described["low"].dtype)


class _Spaces(dict):
    """This class stands in for Gymnasium's `Dict`."""

    @property
    def spaces(self) -> dict[str, Any]:
        return self


def _pack(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        content = pickle.PickleBuffer(np.require(value, None, ["C", "W"]).data)  # arrives writable
        return {_ARRAY: (value.dtype.str, value.shape, content)}
    if isinstance(value, dict):
        return {key: _pack(part) for key, part in value.items()}
    return value


def _unpack(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if _ARRAY in value:
        dtype, shape, content = value[_ARRAY]
        return np.frombuffer(content, dtype).reshape(shape)
    return {key: _unpack(part) for key, part in value.items()}
