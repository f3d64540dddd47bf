"""What a command tells the user while it works."""

import logging
import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from vigen.baselines.loading import hub
from vigen.log import log
from vigen.results.render.text import one_line


def note(text: str) -> None:
    log.info(one_line(text))


@contextmanager
def each_note_once() -> Iterator[None]:
    """For a command that runs several evaluations of the same agents."""
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        before = len(said)
        said.add(record.getMessage())
        return len(said) > before

    with _filtered(is_new):
        yield


@contextmanager
def held_notes() -> Iterator[list[str]]:
    """Collect the notes, and show none."""
    notes: list[str] = []
    with _filtered(lambda record: bool(notes.append(record.getMessage()))):  # type: ignore[func-returns-value]
        yield notes


@contextmanager
def _filtered(is_shown: Callable[[logging.LogRecord], bool]) -> Iterator[None]:
    log.filters.insert(0, is_shown)  # the innermost block sees a note first
    try:
        yield
    finally:
        log.removeFilter(is_shown)


def without_home(text: str | Path) -> str:
    """Shorten a path for messages and for records, which get published."""
    text = hub.as_address(str(text))
    for folder, short in ((Path.cwd(), ""), (Path.home(), "~" + os.sep)):
        prefix = str(folder) + os.sep
        flag, equals, value = text.partition("=") if text.startswith("--") else ("", "", text)
        if value.startswith(prefix):
            text = flag + equals + (short + value.removeprefix(prefix) or ".")
    return text.encode(errors="backslashreplace").decode()  # a file's name may not be UTF-8


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "not timed"
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.1f} {unit}"
    return f"{math.ceil(seconds)} s"
