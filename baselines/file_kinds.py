"""Tell what an agent's file is, or why it is none, without loading torch."""

import zipfile
from pathlib import Path
from typing import Literal

from vigen.errors import InputError

FileKind = Literal["pickle", "torchscript", "export"]

_ZIP = b"PK\x03\x04"
_PICKLE = b"\x80"
_NOT_AGENTS = {
    b"version https://git-lfs": "a Git LFS pointer, not the file itself. Run `git lfs pull`.",
    b"\xfd7zXZ": "compressed with xz. Unpack it first.",
    b"\x1f\x8b": "compressed with gzip. Unpack it first.",
    b"<": "a web page, as a failed download leaves. Download it again.",
}


def file_kind(path: Path) -> FileKind:
    if path.is_dir():
        raise InputError("it is a folder. Give one checkpoint in it.")
    try:
        with path.open("rb") as file:
            start = file.read(64)
    except FileNotFoundError:
        raise InputError("there is no such file. Check the path.") from None
    except OSError as error:
        raise InputError(f"{error.strerror}.") from None
    if start.startswith(_ZIP):
        return _archive_kind(path)
    if start.startswith(_PICKLE):
        return "pickle"
    if not start:
        raise InputError("it is empty. Copy or save it again.")
    for signature, what in _NOT_AGENTS.items():
        if start.lstrip().startswith(signature):
            raise InputError(f"it is {what}")
    raise InputError(
        f"it is not a PyTorch file (it starts with {start[:16]!r}). "
        "Score other formats with --agent file.py:factory."
    )


def _archive_kind(path: Path) -> FileKind:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise InputError(
            f"it is truncated or damaged ({path.stat().st_size} bytes). Copy or save it again."
        ) from None
    inside = {member.partition("/")[2] or member for member in members}
    if inside & {"archive_format", "serialized_exported_program.json"}:
        return "export"
    if "constants.pkl" in inside:
        return "torchscript"
    if "data.pkl" in inside:
        return "pickle"
    raise InputError(
        f"it is a zip archive of other files ({', '.join(map(ascii, members[:3]))}). Unpack it, "
        "or score other formats with --agent file.py:factory."
    )
