"""Write and read a run's folder: `episodes.csv`, which grows as episodes finish, and `run.json`.

A run is one evaluation, not a training run. `episodes.csv` has a row for each episode, and
`docs/results.md` describes its columns. `run.json` lists the agents and the protocols, which are
the settings under which each task and level was scored (`run_info.py`).
"""

import errno
import hashlib
import io
import math
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import filelock
import numpy as np
import pandas as pd

from vigen.errors import InputError, RunError
from vigen.files import remove_drafts, write_atomically
from vigen.results.reading.table_reader import Row, read_table
from vigen.results.records.actions import ACTIONS_FOLDER
from vigen.results.records.run_info import RunInfo, combined_id, read_run_info
from vigen.results.spreadsheet_text import csv_text, unguard

EPISODES_FILE = "episodes.csv"
INFO_FILE = "run.json"
VIDEOS_FOLDER = "videos"
DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_LOCK_FILE = ".lock"
_ROWS_A_CHUNK = 20_000  # parsed at once; more fall out of the processor's cache

_TYPES = {
    "agent": "str",
    "train_seed": "Int64",
    "suite": "str",
    "task": "str",
    "level": "str",
    "variant": "str",
    "episode": "int64",
    "return": "float64",
    "success": "float64",  # 1 or 0, and empty where a task defines none
    "length": "Int64",
    "scene": "str",  # which of the level's scenes was shown
    "clipped": "Int64",  # how many action values were outside [-1, 1]
    "checkpoint": "str",  # a short hash of the agent, not a path
    "protocol_id": "str",
}
COLUMNS = tuple(_TYPES)
# Further columns, which only the runs of tasks that measure them have.
MEASURES = ("distance", "collisions")
# A further column, if every checkpoint of a training run was scored: the frames it was trained for.
FRAME = "frame"
_TYPES |= {"distance": "float64", "collisions": "Int64", FRAME: "Int64"}
# Further columns of the DataFrame that `vigen.evaluate` returns. They repeat facts from `run.json`,
# so that a table saved from that DataFrame keeps them.
TERMS = ("assets", "track", "marks")
# What tells one episode from another, in the order of a finished file.
EPISODE_KEY = (
    "agent",
    "train_seed",
    "checkpoint",
    "suite",
    "task",
    "level",
    "protocol_id",
    "variant",
    "episode",
)
_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


@dataclass(frozen=True, eq=False)
class Run:
    """A run is an evaluation's folder once read: `run.json` as `info`, and `episodes.csv`."""

    folder: Path
    info: RunInfo
    episodes: pd.DataFrame
    altered: bool = False  # the episodes no longer have the hash that the run recorded


class RunWriter:
    """Create a run folder, or reopen the one of the same agents and protocols to resume it.

    `info` has the fields of `run.json`; the writer fills in `format_version`, `protocol_id`,
    `complete` and `episodes_sha256`. Use it in a `with` block: it locks the folder.
    `measures` names the optional columns to write, among `MEASURES` and `FRAME`.
    """

    def __init__(
        self, folder: Path, info: RunInfo | Mapping[str, Any], measures: Collection[str] = ()
    ) -> None:
        self.folder = folder
        self._columns = _columns(measures)
        self.info = RunInfo.model_validate(info).model_copy(deep=True)
        self.info.protocol_id = combined_id(protocol.id for protocol in self.info.protocols)
        names = [agent.agent for agent in self.info.agents]
        for name in names + [protocol.level for protocol in self.info.protocols]:
            if not name.isprintable():  # a line break would hide where a torn line starts
                raise InputError(f"The name {name!r} has a control character. Rename it.")
        self._lock = filelock.FileLock(folder / _LOCK_FILE, timeout=0, thread_local=False)
        _earlier_run(folder, self.info)  # before the lock, so that a refused folder stays untouched
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
            self._start()
        except filelock.Timeout:
            raise InputError(
                f"Another process is writing to {folder}. Wait for it, or choose another --out"
                f"{': each shard needs its own' if self.info.shard else ''}."
            ) from None
        except OSError as error:
            self.close()
            fix = "Make room there" if error.errno in DISK_FULL else "Choose another --out"
            raise InputError(f"Cannot write to {folder}: {error.strerror}. {fix}.") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def is_done(self, episode: Mapping[str, Any]) -> bool:
        """Tell whether the episode with these `EPISODE_KEY` fields is stored."""
        return _key(episode) in self._done

    def append(self, episodes: Iterable[Mapping[str, Any]]) -> None:
        """Store episodes durably. One that is already stored is passed over."""
        new = {_key(episode): episode for episode in episodes if not self.is_done(episode)}
        if not new:
            return
        lines = csv_text(map(self._cells, new.values())).encode()
        if self.info.episodes_sha256:
            self._write_info(complete=False, episodes_sha256=None)
        path = self.folder / EPISODES_FILE
        try:
            with path.open("r+b") as file:
                file.seek(self._size)  # overwrites anything that a failed write left
                file.write(lines)
                file.truncate()  # this also flushes
                os.fsync(file.fileno())
        except OSError:
            with suppress(OSError):  # another reader would take half a row for a score
                os.truncate(path, self._size)
            raise
        self._size += len(lines)
        self._done.update(new)

    def finish(self, complete: bool = True) -> Run:
        """Sort the episodes, record their hash in `run.json`, and return the run.

        Sorting makes the file the same whatever the workers or interruptions were.
        """
        content = episodes_csv([read_run(self.folder)]).encode()
        write_atomically(self.folder / EPISODES_FILE, content)
        self._size = len(content)
        self._write_info(complete=complete, episodes_sha256=_sha256(content))
        return read_run(self.folder)

    def close(self) -> None:
        self._lock.release()

    def _cells(self, episode: Mapping[str, Any]) -> list[object]:
        return [_cell(episode, column) for column in self._columns]

    def _start(self) -> None:
        """Clear away what a crash left, and take up the stored episodes. The lock must be held."""
        earlier = _earlier_run(self.folder, self.info)
        videos = self.folder.glob(f"{VIDEOS_FOLDER}/*/")
        for folder in (self.folder, self.folder / ACTIONS_FOLDER, *videos):
            remove_drafts(folder)
        path = self.folder / EPISODES_FILE
        if earlier:
            self.info = earlier.info
        else:
            self._write_info(complete=False, episodes_sha256=None)
        content = _whole_lines(path, self._columns)
        self._columns = _columns_of(content)
        write_atomically(path, content)
        self._size = len(content)
        # The `EPISODE_KEY` values of the stored episodes.
        self._done = _keys(earlier)

    def _write_info(self, *, complete: bool, episodes_sha256: str | None) -> None:
        self.info.complete = complete
        self.info.episodes_sha256 = episodes_sha256
        text = self.info.model_dump_json(indent=2, exclude=None if self.info.shard else {"shard"})
        write_atomically(self.folder / INFO_FILE, text + "\n")


def stored_in(folder: Path, info: RunInfo) -> Callable[[Mapping[str, Any]], bool]:
    """Return the `is_done` that a writer would start with. Nothing is written."""
    done = _keys(_earlier_run(folder, info))
    return lambda episode: _key(episode) in done


def episodes_csv(runs: Sequence[Run]) -> str:
    """Return each episode of the runs once, as a finished `episodes.csv` has them."""
    episodes = pd.concat([run.episodes for run in runs]).drop_duplicates(list(EPISODE_KEY))
    columns = _columns(episodes.columns)
    rows = episodes.sort_values(list(EPISODE_KEY)).to_dict("records")
    lines = [[_cell(row, column) for column in columns] for row in rows]
    return csv_text([columns, *lines])


def _earlier_run(folder: Path, info: RunInfo) -> Run | None:
    """Return the run to resume in `folder`, if any. Raise InputError if it holds another run."""
    if not (folder / INFO_FILE).exists():
        if (folder / EPISODES_FILE).exists():
            raise InputError(
                f"{folder} has an {EPISODES_FILE} of another run. Choose another --out."
            )
        return None
    earlier = read_run(folder)
    if earlier.altered:
        difference = f"its {EPISODES_FILE} was edited"
    elif earlier.info.agent_identities() != info.agent_identities():
        difference = "its agents, or their files, differ"
    elif earlier.info.protocol_id != combined_id(protocol.id for protocol in info.protocols):
        difference = "its tasks, levels, settings or versions differ"
    elif earlier.info.shard != info.shard:
        part = f"shard {earlier.info.shard}" if earlier.info.shard else "the whole evaluation"
        difference = f"it is {part}, and each shard needs a folder of its own"
    else:
        return earlier
    raise InputError(f"{folder} holds another run: {difference}. Choose another --out.")


def read_run(folder: Path) -> Run:
    """Read a run, finished or not. A last line that a crash cut short is left out."""
    if not (folder / INFO_FILE).is_file():
        raise InputError(f"{folder} has no {INFO_FILE}. Give a folder that vigen-eval wrote.")
    info = read_run_info(folder / INFO_FILE)
    path = folder / EPISODES_FILE
    if info.episodes_sha256:
        if not path.is_file():
            raise InputError(f"{folder} has no {EPISODES_FILE}. Restore it, or score again.")
        content = path.read_bytes().replace(b"\r\n", b"\n")  # as git checks it out on Windows
        if _sha256(content) != info.episodes_sha256:
            return Run(folder, info, read_episode_table(path), altered=True)
    else:
        content = _whole_lines(path)
    try:
        return Run(folder, info, _parse(content))
    except (ValueError, TypeError, OverflowError):
        return Run(folder, info, read_episode_table(path), altered=True)


def read_episode_table(path: Path) -> pd.DataFrame:
    """Read episodes that may have been through a spreadsheet."""
    required = ("agent", "suite", "task", "level", "episode", "return")
    table = read_table(path, required, (*COLUMNS, *MEASURES, FRAME, *TERMS))
    readers_by_type = {"str": Row.__getitem__, "Int64": Row.optional_integer, "int64": Row.integer}
    readers_by_column = {"return": Row.number, "success": _success, "distance": Row.optional_number}
    columns = {}
    for column in _columns(table.columns):
        kind = _TYPES[column]
        read: Any = readers_by_column.get(column) or readers_by_type[kind]
        columns[column] = pd.Series([read(row, column) for row in table.rows], dtype=kind)
    for column in TERMS:
        if column in table.columns:
            columns[column] = pd.Series([row[column] for row in table.rows], dtype="str")
    return pd.DataFrame(columns)


def _success(row: Row, column: str) -> float | None:
    word = row[column].casefold()
    return _TRUTH[word] if word in _TRUTH else row.optional_number(column)


def _columns(present: Collection[str]) -> tuple[str, ...]:
    """Return the columns of every run, and then the optional ones that are `present`."""
    return (*COLUMNS, *(name for name in (*MEASURES, FRAME) if name in present))


def _columns_of(content: bytes) -> tuple[str, ...]:
    header = io.BytesIO(content).readline().decode(errors="replace")
    return _columns(header.strip().split(","))


def _parse(content: bytes) -> pd.DataFrame:
    """Parse an `episodes.csv` just as we wrote it, which is much faster than `read_table`."""
    columns = _columns_of(content)
    # Read as text, since pandas would round a return and take the name 007 for a number.
    chunks = pd.read_csv(
        io.BytesIO(content),
        usecols=columns,
        dtype=dict.fromkeys(columns, object),
        na_filter=False,
        chunksize=_ROWS_A_CHUNK,
    )
    typed = (pd.DataFrame({c: _typed(chunk[c], c) for c in columns}) for chunk in chunks)
    episodes = pd.concat(typed, ignore_index=True)
    if not np.isfinite(episodes["return"]).all():
        raise ValueError("a return is not finite")
    return episodes


def _typed(texts: pd.Series, column: str) -> Any:
    """Convert a column's text to the column's type."""
    if column == "return":
        return texts.to_numpy().astype(float)
    if column == "distance":
        return texts.replace("", "nan").to_numpy().astype(float)
    kind = _TYPES[column]
    codes, distinct = pd.factorize(texts, use_na_sentinel=False)  # so each is converted once
    values: list[Any]
    if kind == "str":
        values = [unguard(text) for text in distinct]
    else:
        values = [int(text) if text else None for text in distinct]
    return pd.Series(values, dtype=kind).array.take(codes)


def _whole_lines(path: Path, columns: Sequence[str] = COLUMNS) -> bytes:
    """Return the file up to its last line break, or a header if it has no whole line."""
    content = path.read_bytes() if path.exists() else b""
    return content[: content.rfind(b"\n") + 1] or csv_text([columns]).encode()


def _cell(episode: Mapping[str, Any], column: str) -> str | int | float | None:
    """Return an episode's value in one column, as the file stores it."""
    value = episode.get(column)
    if _TYPES[column] == "str":
        return "" if value is None else str(value)
    if column == "return":
        if not math.isfinite(episode[column]):
            raise RunError(f"Episode {episode['episode']} of {episode['task']} returned {value}.")
        return float(episode[column])
    if pd.isna(value) or value == "":
        return None
    return float(episode[column]) if column == "distance" else int(episode[column])


def _key(episode: Mapping[str, Any]) -> tuple[object, ...]:
    return tuple(_cell(episode, column) for column in EPISODE_KEY)


def _keys(run: Run | None) -> set[tuple[object, ...]]:
    return set(map(_key, run.episodes.to_dict("records"))) if run else set()


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
