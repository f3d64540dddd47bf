"""Tell the user what a command is doing while it works."""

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
    """Log a note for the user, on one line."""
    log.info(one_line(text))


@contextmanager
def each_note_once() -> Iterator[None]:
    """Show each note only once, for a command that evaluates the same agents several times."""
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        message = record.getMessage()
        if message in said:
            return False
        said.add(message)
        return True

    with _filtered(is_new):
        yield


@contextmanager
def held_notes() -> Iterator[list[str]]:
    """Collect the notes, and show none."""
    notes: list[str] = []

    def hold(record: logging.LogRecord) -> bool:
        notes.append(record.getMessage())
        return False

    with _filtered(hold):
        yield notes


@contextmanager
def _filtered(is_shown: Callable[[logging.LogRecord], bool]) -> Iterator[None]:
    log.filters.insert(0, is_shown)  # the innermost block sees a note first
    try:
        yield
    finally:
        log.removeFilter(is_shown)


def without_home(text: str | Path) -> str:
    """Shorten a path for messages and for records, which get published.

    A path becomes relative to the working folder, or starts with `~`. One in the Hugging Face cache
    becomes its `hf://` address.
    """
    text = hub.as_address(str(text))
    flag = ""
    if text.startswith("--"):  # a word of a command, such as --out=/home/me/runs
        name, equals, text = text.partition("=")
        flag = name + equals
    for folder, short in ((Path.cwd(), ""), (Path.home(), "~" + os.sep)):
        prefix = str(folder) + os.sep
        if text.startswith(prefix):
            text = (short + text.removeprefix(prefix)) or "."
    # A file's name may not be UTF-8.
    return (flag + text).encode(errors="backslashreplace").decode()


def duration(seconds: float | None) -> str:
    """Return a time in words, such as "2.5 h", in the largest unit of which it has two."""
    if seconds is None:
        return "not timed"
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.1f} {unit}"
    return f"{math.ceil(seconds)} s"
