"""Keep compiled models and their geometry on disk: building them is a third of start-up time."""

import hashlib
import pickle
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import numpy as np

from vigen import lanes
from vigen.files import cache_dir, write_atomically
from vigen.tasks.engine import mujoco

Built = TypeVar("Built")
MOST_BYTES = 500 * 2**20  # about four Robosuite scenes
# These sources are part of every key, so an edit to any of them forces a new build.
_FILES = Path(lanes.__file__), *sorted(Path(__file__).parent.rglob("*.py"))
_SOURCES = [path.read_bytes() for path in _FILES]


def cached(build: Callable[[], Built], inputs: Iterable[bytes]) -> Built:
    """Return what `build` returns, from the disk if it was built before.

    `inputs` must hold all that decides the result, except the source of `vigen.tasks` and the
    versions of MuJoCo and NumPy, which are added here.
    """
    parts = *_SOURCES, f"{mujoco.__version__} {np.__version__}".encode(), *inputs
    key = hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts))
    path = cache_dir() / "scenes" / key.hexdigest()
    with suppress(Exception), path.open("rb") as file:  # a damaged pickle can fail in any way
        return pickle.load(file)
    built = build()
    with suppress(OSError):  # the disk may be full or read-only, or another process may be tidying
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, pickle.dumps(built, pickle.HIGHEST_PROTOCOL))
        _delete_oldest(path.parent)
    return built


def _delete_oldest(folder: Path) -> None:
    """Keep the newest files that fit in `MOST_BYTES`."""
    total = 0
    for file in sorted(folder.iterdir(), key=lambda file: -file.stat().st_mtime):
        total += file.stat().st_size
        if total > MOST_BYTES:
            file.unlink()
