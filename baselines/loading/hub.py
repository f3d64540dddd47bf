"""Fetch what an `hf://owner/repo@revision/path` address names from the Hugging Face hub."""

import re
from functools import cache
from pathlib import Path, PurePosixPath

from vigen.errors import InputError

PREFIX = "hf://"
_ADDRESS = re.compile(r"hf://(?P<repo>[\w.-]+/[\w.-]+)(@(?P<revision>[^/]+))?(/(?P<path>.*))?")
# Matches a path in the hub's local cache.
_CACHED = re.compile(r".*/models--(?P<owner>[^/]+?)--(?P<repo>[^/]+)/snapshots/(?P<commit>\w{40})")
# Beside a checkpoint, these say how it was trained.
_COMPANIONS = ("*.yaml", "*.yml", "*.json", "*.log", "*.csv", "*normalize*.pkl")


def is_address(source: object) -> bool:
    return isinstance(source, str) and source.startswith(PREFIX)


def local_path(source: str | Path) -> Path:
    """Return the path that a user's value names, which for an address is in the hub's cache."""
    return _download(str(source)) if is_address(source) else Path(source).expanduser()


@cache
def _download(address: str) -> Path:
    import huggingface_hub

    parts = _ADDRESS.fullmatch(address)
    if not parts:
        raise InputError(f"{address} is no address. Write hf://owner/repo@revision/path.")
    path = (parts["path"] or "").strip("/")
    try:
        snapshot = huggingface_hub.snapshot_download(
            parts["repo"], revision=parts["revision"], allow_patterns=_patterns(path)
        )
    except Exception as error:  # its errors share no class across its releases
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"Cannot fetch {address} ({type(error).__name__}: {reason}). Check the address, and "
            "for a private repository run: hf auth login"
        ) from None
    return Path(snapshot, path)


def as_address(text: str) -> str:
    """Write a path in the hub's cache as its address, with the commit that was fetched."""
    return _CACHED.sub(r"hf://\g<owner>/\g<repo>@\g<commit>", text)


def _patterns(path: str) -> list[str] | None:
    """Return the patterns to download: the path, and the companions in two folders above it.

    None stands for the whole repository.
    """
    if not path:
        return None
    folders = [str(folder) for folder in PurePosixPath(path).parents][:2]
    beside = [str(PurePosixPath(folder, name)) for folder in folders for name in _COMPANIONS]
    return [path, f"{path}/*", *beside]
