"""The CARLA servers of one evaluation. Each is lent to one worker at a time.

CARLA is the driving simulator, which runs as a separate program. A server is either the user's, at
an address from `--carla`, or an `OwnedServer`, which vigen starts from CARLA's folder.
"""

from collections.abc import Sequence
from contextlib import closing
from typing import Self

from vigen.benchmark.messages import note, without_home
from vigen.benchmark.request import EvaluationRequest
from vigen.difficulty_presets.schema import Level
from vigen.errors import InputError, RunError
from vigen.tasks.carla.levels import check_level, road_of
from vigen.tasks.carla.link import Link, ServerGone, Unreachable, wait_until_free
from vigen.tasks.carla.servers import HOW_TO_START, OwnedServer, Server, find_servers


class ServerPool:
    """A pool lends out the servers. Use it in a `with` block.

    At the block's end, the servers that it started are stopped and the others are free again.
    """

    def __init__(self, request: EvaluationRequest, levels: Sequence[Level]) -> None:
        for level in levels:
            check_level(level)
        self._levels = levels
        self._servers = find_servers(request.carla, request.carla_root, request.workers or 1)
        if len(self._servers) < (request.workers or 1):
            raise InputError(
                f"Each worker needs a server of its own, and --workers {request.workers} has "
                f"{len(self._servers)}. Give --carla more addresses, or leave --workers out."
            )
        self._servers = self._servers[: request.workers]
        self._lent: dict[str, Server] = {}  # by address
        self._used: list[Server] = []  # every server that was ever lent
        self.problems: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for server in self._servers:
            server.stop()
        for server in self._used:
            wait_until_free(server.address)

    @property
    def count(self) -> int:
        return len(self._servers)

    def check(self) -> str:
        """Return the servers' version, and find what is missing before any episode does."""
        # Our own servers all start from one folder, so the first speaks for the rest.
        owned = isinstance(self._servers[0], OwnedServer)
        to_check = self._servers[:1] if owned else list(self._servers)
        versions = {self._start_and_check(server) for server in to_check}
        if len(versions) > 1:
            raise InputError(
                f"The servers differ in version ({', '.join(sorted(versions))}), so their scores "
                "cannot be joined. Give servers of one build."
            )
        return versions.pop()

    def prepare(self, workers: int) -> None:
        """Start a server for each worker, and drop the others. The first is running already."""
        del self._servers[max(workers, 1) :]
        for server in self._servers[1:]:
            self._revive(server)

    def has_spare(self) -> bool:
        return len(self._lent) < self.count

    def lend(self) -> str:
        """Return the address of a server that no worker has, until `take_back`."""
        server = next(server for server in self._servers if server not in self._lent.values())
        self._lent[str(server.address)] = server
        if server not in self._used:
            self._used.append(server)
        return str(server.address)

    def take_back(self, address: str, *, failed: bool) -> None:
        """Make a lent server available again. If its job `failed`, it is restarted or awaited."""
        server = self._lent.pop(address)
        if failed:
            if isinstance(server, OwnedServer):
                note(f"Restarting the CARLA server at {server.address}.")
            server.stop()
            self._revive(server)

    def _revive(self, server: Server) -> None:
        """Start the server, or drop it from the pool if it does not start."""
        try:
            server.start()
        except RunError as error:
            server.stop()
            self._servers.remove(server)
            if self._servers:
                note(f"{error} The other servers go on.")
            else:
                self.problems.append(str(error))

    def _start_and_check(self, server: Server) -> str:
        """Start the server, check that it can play the levels, and return its version."""
        if isinstance(server, OwnedServer):
            note(f"Starting CARLA from {without_home(server.root)}.")
        try:
            server.start()
        except Unreachable as error:
            raise InputError(f"{error} {HOW_TO_START}") from None
        try:
            return self._version_after_checks(server)
        except ServerGone as error:  # CARLA is known to crash now and then as it loads a town
            note(f"{error} Trying once more.")
            server.stop()
            server.start()
            return self._version_after_checks(server)

    def _version_after_checks(self, server: Server) -> str:
        with closing(Link(server.address)) as link:
            link.take_over()
            for level in self._levels:
                link.call("check", dict(road_of(level, variant) for variant in level.variants))
        return link.version
