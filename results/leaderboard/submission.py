"""Add rows to a leaderboard, and their records beside it.

An entry is a `LeaderboardRow`. Its records are copies of the evaluation runs that it was computed
from, so that anyone can check it.
"""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import filelock

from vigen.errors import InputError, RunError
from vigen.files import remove_drafts
from vigen.results.catalog import Catalog
from vigen.results.leaderboard import board
from vigen.results.leaderboard.board import LeaderboardRow
from vigen.results.leaderboard.checking import Sources, differences, same_checkpoint, with_stated
from vigen.results.leaderboard.entries import record_id
from vigen.results.records.runs import EPISODES_FILE, INFO_FILE, Run
from vigen.results.render.output import write_files
from vigen.results.scores.pooling import ALL_TASKS
from vigen.results.sources.cells import FLOOR

_LOCK_SECONDS = 120
# The columns that decide whether a submitted row differs from the stored one. Those that name the
# runs are left out: the same episodes, scored again in another folder, are the same result.
_RESULT_COLUMNS = [c for c in board.COLUMNS if c not in ("agents", "records", "records_sha256")]
# A change to one of these needs --replace. What the submitter states, such as links, does not.
_MEASURED_COLUMNS = [column for column in _RESULT_COLUMNS if column not in board.STATED]


def submit(
    path: Path,
    entries: Sequence[LeaderboardRow],
    runs: Sequence[Run],
    catalog: Catalog,
    *,
    may_replace: bool = False,
    start_from: Path | None = None,
) -> list[LeaderboardRow]:
    """Add rows to the leaderboard at `path`, and return those that were new or changed.

    `runs` are the evaluation runs from which `entries` were computed. `may_replace` is the flag
    --replace: it lets a new score take the place of a stored one. A new leaderboard begins as a
    copy of `start_from`.
    """
    if path.suffix.lower() in (".xlsx", ".xls") or path.is_dir():
        raise InputError(f"Submissions go to a CSV file, and {path} is none. Name a .csv file.")
    write_files(path.parent, {})  # makes the folder, or says why it cannot
    try:
        with filelock.FileLock(path.with_name(f".{path.name}.lock"), timeout=_LOCK_SECONDS):
            # Drafts are the temporary files that a killed submission left behind.
            remove_drafts(path.parent, of=path.name)
            for record in board.records_folder(path).glob("*/"):
                remove_drafts(record)
            source = path if path.exists() and path.stat().st_size else start_from
            # This reads the stored rows, and brings those of an older format up to date.
            stored = Sources(source, catalog).rows() if source else []
            kept, added = _merge(stored, entries, may_replace)
            if not added and source == path:
                return []
            # Records first: a crash then leaves spare files, and never a row without its records.
            if source and source != path and board.records_folder(source).is_dir():
                shutil.copytree(
                    board.records_folder(source),
                    board.records_folder(path),
                    copy_function=shutil.copyfile,
                    dirs_exist_ok=True,
                )
            _store(runs, added, board.records_folder(path))
            write_files(path.parent, {path.name: board.board_csv(kept + added)})
            return added
    except filelock.Timeout:
        raise RunError(f"Another submission still holds {path}. Try again.") from None


def _merge(
    stored: list[LeaderboardRow], entries: Sequence[LeaderboardRow], may_replace: bool
) -> tuple[list[LeaderboardRow], list[LeaderboardRow]]:
    """Return the stored rows that stay, and the submitted rows that are new or changed."""
    earlier = {entry.key: entry for entry in stored}
    added = []
    rescored = []
    for entry in entries:
        _check_not_listed(entry, stored)
        old = earlier.get(entry.key)  # the same method under the same protocol id
        if not old:
            added.append(entry)
            continue
        # Keep what was stated before (training level, frames, links) unless it is given again.
        # If the checkpoints have changed, keep only the links.
        same_checkpoints = old.checkpoints_sha256 == entry.checkpoints_sha256
        lasting = board.STATED if same_checkpoints else board.LINKS.values()
        entry = with_stated(entry, {name: getattr(old, name) for name in lasting})
        if not differences(old, entry, _RESULT_COLUMNS):
            continue
        if differences(old, entry, _MEASURED_COLUMNS):
            if not may_replace:
                raise InputError(
                    f"{old.method} already has another result for {old.test}. Choose another "
                    "--name, or submit all of the method's runs with --replace."
                )
            rescored.append(old)
        added.append(replace(entry, remarks=old.remarks))
    added_keys = {entry.key for entry in added}
    # A suite's average goes too if one of the scores that it was computed from is replaced.
    kept = [
        row
        for row in stored
        if row.key not in added_keys and not any(_rests_on(row, old) for old in rescored)
    ]
    for entry in added:
        _check_same_agents(entry, kept)
    return kept, added


def _check_same_agents(entry: LeaderboardRow, kept: Sequence[LeaderboardRow]) -> None:
    """Raise InputError if the method has other checkpoints on this task in another row.

    One row may have more of the training seeds than another, as long as it includes the other's.
    """
    own = set(entry.checkpoints_sha256.split())
    for other in kept:
        if (other.method, other.suite, other.task) != (entry.method, entry.suite, entry.task):
            continue
        theirs = set(other.checkpoints_sha256.split())
        if entry.kind != FLOOR and not (own <= theirs or theirs <= own):
            raise InputError(
                f"{other.method} has other checkpoints for {other.test}, so its levels would not "
                "be of one agent. Choose another --name, or submit every level with --replace."
            )


def _rests_on(entry: LeaderboardRow, replaced: LeaderboardRow) -> bool:
    """Tell whether `entry` is a score over the whole suite that includes the replaced row."""

    def level(e: LeaderboardRow) -> tuple[str, ...]:
        return e.method, e.source, e.suite, e.level, e.setup, e.assets, e.track

    whole_suite = entry.task == ALL_TASKS and entry.source == "measured"
    return whole_suite and level(entry) == level(replaced)


def _check_not_listed(entry: LeaderboardRow, stored: Sequence[LeaderboardRow]) -> None:
    """Raise InputError if another method in the ranking has one of the row's checkpoints."""
    if other := same_checkpoint(entry, stored):
        raise InputError(
            f"These runs overlap with the row of {other.method} for {other.test}: it has the "
            "same checkpoint. A checkpoint is listed under one name."
        )


def _store(runs: Sequence[Run], entries: Sequence[LeaderboardRow], folder: Path) -> None:
    """Copy the runs that the rows name as their records into `folder`."""
    needed = {name for entry in entries for name in entry.records.split()}
    for run in runs:
        if record_id(run) in needed:
            files = {name: (run.folder / name).read_bytes() for name in (EPISODES_FILE, INFO_FILE)}
            write_files(folder / record_id(run), files, are_records=True)
