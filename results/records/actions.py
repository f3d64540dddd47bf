"""Store the actions of a run's episodes, from which `vigen verify` and a resumed run replay them.

They lie in the run's folder, with a file for each group of episodes that a worker played. No table
reads them, so they may be deleted.

A `row` is a row of `episodes.csv`. A test is one checkpoint on one task, level and variant.
"""

import io
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vigen.errors import InputError
from vigen.files import short_id, write_atomically

ACTIONS_FOLDER = "actions"
FORMAT_VERSION = 1
_TEST_COLUMNS = ("agent", "checkpoint", "protocol_id", "variant")  # these identify a test


@dataclass(frozen=True, eq=False)
class StoredActions:
    actions: np.ndarray  # (steps, action size)
    machine: str  # a description of the machine that played them


def write_actions(
    folder: Path, row: Mapping[str, Any], episodes: Mapping[int, Sequence[np.ndarray]], machine: str
) -> None:
    """Store the actions of some episodes of the test that `row` belongs to.

    `episodes` maps each episode's number to its actions, one array for each step.
    """
    arrays: dict[str, Any] = {
        str(episode): _narrowed(np.array(actions)) for episode, actions in episodes.items()
    }
    content = io.BytesIO()
    np.savez_compressed(content, format_version=FORMAT_VERSION, machine=machine, **arrays)
    (folder / ACTIONS_FOLDER).mkdir(exist_ok=True)
    path = folder / ACTIONS_FOLDER / f"{_test_id(row)}-{min(episodes)}.npz"
    write_atomically(path, content.getvalue())


def read_actions(folder: Path, row: Mapping[str, Any]) -> StoredActions | None:
    """Return the actions of the episode in `row`, or None if the run has not kept them."""
    episode = str(row["episode"])
    for path in sorted((folder / ACTIONS_FOLDER).glob(f"{_test_id(row)}-*.npz")):
        try:
            with np.load(path) as arrays:
                if arrays["format_version"] > FORMAT_VERSION:
                    raise InputError(f"A later release wrote {path}. Upgrade rl-vigen.")
                if episode in arrays:
                    return StoredActions(arrays[episode].astype(float), str(arrays["machine"]))
        except InputError:
            raise
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            raise InputError(f"{path} is damaged. Restore it, or delete it.") from None
    return None


def _test_id(row: Mapping[str, Any]) -> str:
    return short_id([str(row[name]) for name in _TEST_COLUMNS])


def _narrowed(actions: np.ndarray) -> np.ndarray:
    """Return the actions as float32 if that loses nothing, as for most networks."""
    narrow = actions.astype(np.float32)
    return narrow if np.array_equal(narrow, actions) else actions
