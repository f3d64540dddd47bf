"""Find CARLA's servers: ones that the user runs, or ones that we start and stop.

`tick_seconds()` is the time-out of one step of the simulator. Longer waits are multiples of it.
"""

import itertools
import os
import random
import shlex
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

import psutil

from vigen.errors import InputError, RunError
from vigen.log import log
from vigen.tasks.carla.addresses import LOADING_TICKS, Address, claim, tick_seconds
from vigen.tasks.carla.link import Link, Unreachable, connect
from vigen.tasks.carla.logs import log_tail
from vigen.tasks.carla.versions import RELEASE, check_client

SCRIPT = "CarlaUE4.sh"
FLAGS = ("-RenderOffScreen", "-nosound", "-quality-level=Epic")
HOW_TO_START = (
    f"Unpack CARLA {RELEASE} and give its folder as --carla-root DIR (or CARLA_ROOT), and vigen "
    f"starts it headless. Or run `./{SCRIPT} -RenderOffScreen -nosound` yourself, and give "
    "--carla localhost:2000. In Python they are carla_root= and carla=. A server needs a GPU but "
    "no display; docs/carla.md has the steps, also for Docker."
)
RESTART_TICKS = LOADING_TICKS  # a user's server has this many times `tick_seconds()` to come back
# vigen sets these, so VIGEN_CARLA_FLAGS may not.
_FIXED_FLAGS = ("-quality-level", "-carla-rpc-port", "-carla-port", "-world-port")
_PORTS = range(20000, 32000, 3)  # a server takes three; Linux hands out none of these by itself
# The keeper is a shell that runs the server. It kills its whole process group when the server
# exits, or when our end of its standard input closes, as it does even after `kill -9`.
_KEEPER = '("$@" </dev/null; echo "(exit status $?)"; kill -KILL 0) & read -r _; kill -KILL 0'


class Server:
    """A server that the user runs. We neither start nor stop it."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self._has_answered = False

    def start(self) -> None:
        """Return once `address` can be used. A server that answered before may be restarting."""
        seconds = RESTART_TICKS * tick_seconds() if self._has_answered else 0
        deadline = time.monotonic() + seconds
        for attempt in itertools.count():
            try:
                connect(self.address).close()
            except Unreachable:
                if time.monotonic() > deadline:
                    raise
                if attempt == 0:
                    log.info(f"Waiting {seconds:g} s for CARLA at {self.address} to restart.")
                time.sleep(0.2)
            else:
                break
        self._has_answered = True
        if attempt > 0:
            Link(self.address, starting=True).close()  # it listens long before it answers

    def stop(self) -> None:
        pass


class OwnedServer(Server):
    """A server that we start from CARLA's folder `root`, and that ends when this process does."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._keeper: subprocess.Popen[bytes] | None = None
        self._resources = ExitStack()

    def start(self) -> None:
        if self._keeper and self._keeper.poll() is None:
            return
        self.stop()
        self.address = Address("127.0.0.1", self._claim_ports())
        output = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        port = f"-carla-rpc-port={self.address.port}"
        flags = [port, *FLAGS, *_read_users_flags()]
        if not any(flag.lower().startswith("-graphicsadapter") for flag in flags):
            flags += self._claim_least_used_gpu()
        self._keeper = subprocess.Popen(
            ["/bin/sh", "-c", _KEEPER, "carla", self.root / SCRIPT, *flags],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            self._wait_until_listening(output)
            Link(self.address, starting=True).close()  # it listens long before it answers
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        if self._keeper:
            processes = self._processes()
            if self._keeper.poll() is None:
                os.killpg(self._keeper.pid, signal.SIGKILL)  # a hung server heeds nothing less
            self._keeper.communicate()
            self._keeper = None
            deadline = time.monotonic() + tick_seconds()  # it takes a while to free the GPU
            while any(map(_is_alive, processes)) and time.monotonic() < deadline:
                time.sleep(0.02)
        self._resources.close()

    def _wait_until_listening(self, output: IO[bytes]) -> None:
        assert self._keeper
        seconds = LOADING_TICKS * tick_seconds()
        deadline = time.monotonic() + seconds
        while not self._is_listening():
            if self._keeper.poll() is not None:
                problem = "ended before it was ready"
            elif time.monotonic() > deadline:
                problem = f"did not listen within {seconds:g} s"
            else:
                time.sleep(0.1)
                continue
            raise RunError(
                f"{self.root / SCRIPT} {problem}.{log_tail(output)} It needs a GPU with a "
                "Vulkan driver, and refuses to run as root: see docs/carla.md."
            )

    def _processes(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            if self._keeper and self._keeper.poll() is None:
                return psutil.Process(self._keeper.pid).children(recursive=True)
        return []

    def _is_listening(self) -> bool:
        """Tell whether one of the server's processes listens on its port.

        This asks the kernel, since a connection could reach another program that took the port.
        """
        for process in self._processes():
            with suppress(psutil.Error):
                for found in process.net_connections("tcp"):
                    if found.status == psutil.CONN_LISTEN and found.laddr[1] == self.address.port:
                        return True
        return False

    def _claim_least_used_gpu(self) -> list[str]:
        """Return the flag that chooses a GPU, since Vulkan ignores CUDA_VISIBLE_DEVICES."""
        gpus = _gpu_numbers()
        if not gpus:
            return []
        # Each server holds a numbered lock on its GPU. Try every GPU's lock 0, then lock 1, ...
        sharers = 0
        while True:
            for gpu in gpus:
                if lock := claim(f"gpu-{gpu}-{sharers}"):
                    self._resources.enter_context(lock)
                    log.info(f"The CARLA server at {self.address} draws on GPU {gpu}.")
                    return [f"-graphicsadapter={gpu}"]
            sharers += 1

    def _claim_ports(self) -> int:
        """Reserve three free ports in a row, and return the first."""
        # Our own generator: the global one may be an agent's, and seeded alike in each process.
        for first in random.SystemRandom().sample(_PORTS, 100):
            with ExitStack() as bound, suppress(OSError):
                for port in range(first, first + _PORTS.step):
                    bound.enter_context(socket.socket()).bind(("127.0.0.1", port))
                if lock := claim(f"ports-{first}"):
                    self._resources.enter_context(lock)
                    return first
        raise RunError(f"No ports from {_PORTS.start} to {_PORTS.stop} are free for CARLA.")


def find_servers(addresses: Sequence[str], root: str | Path | None, owned: int = 1) -> list[Server]:
    """Return the servers at `addresses`, or else `owned` servers to start from the folder `root`.

    None is started or contacted yet.
    """
    if addresses and root:
        raise InputError("Give --carla for a running server or --carla-root for ours, not both.")
    parsed = list(dict.fromkeys(map(Address.parse, addresses)))
    check_client()
    tick_seconds()  # refuses a bad time-out now
    if parsed:
        return [Server(address) for address in parsed]
    root = root or os.environ.get("CARLA_ROOT")
    if not root:
        raise InputError(f"The carla suite needs a CARLA server, and none is given. {HOW_TO_START}")
    folder = Path(root).expanduser().absolute()
    if folder.name == SCRIPT:
        folder = folder.parent
    if not (folder / SCRIPT).is_file():
        raise InputError(f"{folder} has no {SCRIPT}. Name the folder that CARLA was unpacked in.")
    if not os.access(folder / SCRIPT, os.X_OK):
        raise InputError(f"{folder / SCRIPT} may not be run. Allow it with chmod +x.")
    _read_users_flags()  # refuses bad flags now
    return [OwnedServer(folder) for _ in range(owned)]


def _read_users_flags() -> list[str]:
    try:
        flags = shlex.split(os.environ.get("VIGEN_CARLA_FLAGS", ""))
    except ValueError as error:
        raise InputError(f"VIGEN_CARLA_FLAGS cannot be read: {error}. Check its quotes.") from None
    for flag in flags:
        if flag.lower().startswith(_FIXED_FLAGS):
            raise InputError(f"Drop {flag} from VIGEN_CARLA_FLAGS: vigen sets quality and ports.")
    return flags


def _gpu_numbers() -> list[int]:
    """Return the GPUs that CUDA_VISIBLE_DEVICES numbers or names, or else all of NVIDIA's."""
    import pynvml

    listed = os.environ.get("CUDA_VISIBLE_DEVICES", "").replace(" ", "").split(",")
    if all(map(str.isdecimal, listed)):
        return list(map(int, listed))
    with suppress(pynvml.NVMLError):
        pynvml.nvmlInit()
        numbers = range(pynvml.nvmlDeviceGetCount())
        uuids = [pynvml.nvmlDeviceGetUUID(pynvml.nvmlDeviceGetHandleByIndex(k)) for k in numbers]
        return [k for k in numbers if uuids[k].startswith(tuple(listed))]  # a UUID may be cut short
    return []


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
