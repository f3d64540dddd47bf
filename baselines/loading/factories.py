"""Run, in this process, the code that a user names as `file.py:factory` or `module:factory`.

That text is the source. A factory is a function or class that builds an agent.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from vigen.baselines.agent_host import user_code
from vigen.errors import InputError


def names_a_factory(source: str) -> bool:
    return re.fullmatch(r"(.+\.py|\w+(\.\w+)*):[^\W\d]\w*", source) is not None


def import_factory(source: str) -> Any:
    with _as_input_error():
        return user_code.import_factory(source)[0]


def call_factory(source: str, spaces: tuple[Any, Any], offered: dict[str, Any]) -> Any:
    with _as_input_error():
        return user_code.call_factory(import_factory(source), spaces, offered)


def make_absolute(source: str) -> tuple[str, Path | None]:
    """Return the source as any working directory finds it, and its file if it names one."""
    location, _, name = source.rpartition(":")
    path = Path(location).expanduser().absolute() if location.endswith(".py") else None
    return f"{path or location}:{name}", path


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except user_code.UserCodeError as error:
        raise InputError(str(error)) from error.__cause__
