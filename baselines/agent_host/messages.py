"""What passes between vigen and the host. Two releases of NumPy cannot share pickled arrays."""

from __future__ import annotations

import pickle
from multiprocessing.connection import Connection
from types import SimpleNamespace
from typing import Any

import numpy as np

_PROTOCOL = 5  # from Python 3.8
_ARRAY = "__array__"


def send(connection: Connection, *message: Any) -> None:
    connection.send_bytes(pickle.dumps(list(map(_packed, message)), _PROTOCOL))


def receive(connection: Connection) -> list[Any]:
    return list(map(_unpacked, pickle.loads(connection.recv_bytes())))


def describe_space(space: Any) -> dict[str, Any]:
    if hasattr(space, "spaces"):
        return {name: describe_space(part) for name, part in space.spaces.items()}
    return {"low": space.low, "high": space.high}


def build_space(described: dict[str, Any]) -> Any:
    """Gymnasium's space where that is installed, and else one with its plain attributes."""
    try:
        from gymnasium.spaces import Box, Dict
    except ImportError:
        Box, Dict = SimpleNamespace, _Spaces  # type: ignore[assignment, misc]
    if "low" not in described:
        return Dict({name: build_space(part) for name, part in described.items()})
    return Box(**described, shape=described["low"].shape, dtype=described["low"].dtype)


class _Spaces(dict):
    @property
    def spaces(self) -> dict[str, Any]:
        return self


def _packed(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        content = pickle.PickleBuffer(np.require(value, None, ["C", "W"]).data)  # arrives writable
        return {_ARRAY: (value.dtype.str, value.shape, content)}
    return {k: _packed(v) for k, v in value.items()} if isinstance(value, dict) else value


def _unpacked(value: Any) -> Any:
    if isinstance(value, dict) and _ARRAY in value:
        dtype, shape, content = value[_ARRAY]
        return np.frombuffer(content, dtype).reshape(shape)
    return {k: _unpacked(v) for k, v in value.items()} if isinstance(value, dict) else value
