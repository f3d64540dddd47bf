"""The interface through which `results` looks tasks up.

`results` does not import the task registry, so its callers pass that in as a `Catalog`.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Protocol

from vigen.errors import InputError


class Catalog(Protocol):
    """A catalog finds suites and `TaskSpec`s by name. The module `vigen.tasks.registry` is one."""

    def find_suite(self, name: str) -> str: ...

    def find_task(self, name: str, suite: str | None = None) -> Any: ...

    def all_tasks(self) -> Sequence[Any]: ...

    # These are the tasks whose mean is the suite's score.
    def default_tasks(self, suite: str) -> Sequence[Any]: ...


def known_task(catalog: Catalog, name: str, suite: str | None = None) -> Any | None:
    """Return the task that `vigen.make` would build, or None if it is not installed here."""
    with suppress(InputError):
        return catalog.find_task(name, suite)
    return None
