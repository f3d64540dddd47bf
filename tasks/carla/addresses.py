"""Define a CARLA server's address, its time-outs, and the lock that gives it to one process."""

import math
import os
import re
import socket
import time
from dataclasses import dataclass
from typing import Self

from vigen.errors import InputError

TIMEOUT_VARIABLE = "VIGEN_CARLA_TIMEOUT"
TICK_SECONDS = 10.0  # the default time-out of one tick, which is one step of the simulator
LOADING_TICKS = 18  # starting a server or loading a town may take this many times a tick's time-out


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    @classmethod
    def parse(cls, text: object) -> Self:
        match = re.fullmatch(r"([A-Za-z0-9_.-]+):(\d{1,5})", str(text).strip(), re.ASCII)
        if not match or not 0 < int(match[2]) < 2**16:
            raise InputError(
                f"'{text}' is no address of a CARLA server. Write HOST:PORT, as in localhost:2000."
            )
        return cls(match[1], int(match[2]))

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def tick_seconds() -> float:
    """Return the time-out of one tick, which the environment variable may set."""
    text = os.environ.get(TIMEOUT_VARIABLE) or TICK_SECONDS
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 3600:
        raise InputError(f"{TIMEOUT_VARIABLE} is '{text}'. Give seconds, above 0 and up to 3600.")
    return seconds


def claim(name: str, seconds: float = 0) -> socket.socket | None:
    """Take a lock among this machine's processes. Return None if it stays taken for `seconds`.

    The lock is the returned socket: close it to release it. Only one socket can be bound to a
    name. The leading NUL puts the name in Linux's abstract namespace, so the lock leaves no file,
    a child can inherit it, and it ends with its last holder.
    """
    lock = socket.socket(socket.AF_UNIX)
    deadline = time.monotonic() + seconds
    while True:
        try:
            lock.bind(f"\0vigen-carla-{name}")
        except OSError:
            if time.monotonic() >= deadline:
                lock.close()
                return None
            time.sleep(0.05)
        else:
            return lock
