"""File and hash helpers shared by every layer."""

import glob
import hashlib
import json
import os
import uuid
from importlib import metadata
from pathlib import Path

import platformdirs


def cache_dir() -> Path:
    """Return the folder for downloads, compiled code and scenes.

    It is `VIGEN_CACHE` if that is set, and otherwise in the user's cache folder.
    """
    chosen = os.environ.get("VIGEN_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("vigen")


def decoded(content: bytes) -> str:
    """Decode a user's text file: by its byte-order mark, or as UTF-8, or as Windows saves it."""
    from bs4 import UnicodeDammit

    return UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


def write_atomically(path: Path, content: bytes | str) -> None:
    """Write so that a reader, or a crash, finds the old file or the new one and never a part."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(folder: Path, of: str | None = None) -> None:
    """Remove the temporary files that a killed `write_atomically` left in a folder.

    `of` names the one file whose drafts to remove. Only the files' one writer may call this, since
    it would also remove a draft that is being written.
    """
    name = glob.escape(of) if of else "*"
    random_part = "[0-9a-f]" * 8
    for draft in folder.glob(f".{name}.{random_part}.tmp"):
        draft.unlink(missing_ok=True)


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def short_id(parts: object) -> str:
    """Return a 12-digit hash of JSON data that does not depend on the order of keys."""
    text = json.dumps(parts, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def file_stamp(path: Path) -> tuple[int, int] | None:
    """Return a file's size and the time of its last change, or None if it is gone."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def installed_version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None
