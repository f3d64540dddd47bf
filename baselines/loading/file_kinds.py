"""Tell what an agent's file is, or why it is none, without loading torch."""

import re
import zipfile
from pathlib import Path
from typing import Literal

from vigen import limits
from vigen.errors import InputError

# "pickle" is a file of `torch.save`, "export" of `torch.export`, and "sb3" of Stable-Baselines3.
FileKind = Literal["pickle", "safetensors", "onnx", "torchscript", "export", "sb3"]
PROGRAMS = ("torchscript", "export")  # loading one of these runs its code

_ZIP = b"PK\x03\x04"
_PICKLE = b"\x80"
_SAVE_LESS = "Save the policy alone, or load it in your own code and pass --agent file.py:factory."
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
    # Safetensors starts with the length of its index, in eight bytes, and that index is JSON.
    is_safetensors = start[4:9] == b"\0\0\0\0{"
    if is_safetensors or start.startswith((_ZIP, _PICKLE)):
        _check_size("it is", path.stat().st_size, limits.CHECKPOINT_BYTES)
    if is_safetensors:
        return "safetensors"
    # ONNX is a protobuf message that starts with its version, and then another field's tag.
    if re.match(rb"\x08[\x01-\x1f][\x12\x1a\x22\x28\x32\x3a]", start):
        return "onnx"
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
        f"it is not a PyTorch, safetensors, ONNX or SB3 file (it starts with {start[:16]!r}). "
        "Score other formats with --agent file.py:factory."
    )


def is_mappable(path: Path) -> bool:
    """Tell whether the file's tensors are uncompressed, and so can be memory-mapped.

    Torch would map compressed bytes too, without any error.
    """
    if not zipfile.is_zipfile(path):  # torch 1.5 and earlier wrote plain pickles
        return False
    return all(member.compress_type == zipfile.ZIP_STORED for member in _list_members(path))


def check_intact(path: Path) -> None:
    """Compare an archive with its checksums. Torch does not, and damaged weights still act."""
    if not zipfile.is_zipfile(path):
        return
    try:
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                if member.CRC:  # torch can be told to write none
                    with archive.open(member) as content:
                        while content.read(limits.MEGABYTE):
                            pass
    except Exception:  # each way of packing has errors of its own
        raise _damage_error(path) from None


def _damage_error(path: Path) -> InputError:
    return InputError(
        f"it is truncated or damaged ({path.stat().st_size} bytes). Copy or save it again."
    )


def _check_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{what} {limits.over(size, limit)}. {_SAVE_LESS}")


def _list_members(path: Path) -> list[zipfile.ZipInfo]:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError):
        raise _damage_error(path) from None


def _archive_kind(path: Path) -> FileKind:
    listed = _list_members(path)
    members = [member.filename for member in listed]
    _check_size("it unpacks to", sum(m.file_size for m in listed), limits.CHECKPOINT_BYTES)
    index = sum(m.file_size for m in listed if m.filename.endswith("/data.pkl"))
    _check_size("beside its tensors it holds", index, limits.CHECKPOINT_INDEX_BYTES)
    # Torch puts all of an archive's members in one folder, whose name varies.
    inside = {member.partition("/")[2] or member for member in members}
    if inside & {"archive_format", "serialized_exported_program.json"}:
        return "export"
    if {"data", "policy.pth"} <= set(members):
        return "sb3"
    if "constants.pkl" in inside:
        return "torchscript"
    if "data.pkl" in inside:
        return "pickle"
    raise InputError(
        f"it is a zip archive of other files ({', '.join(map(ascii, members[:3]))}). Unpack it, "
        "or score other formats with --agent file.py:factory."
    )
