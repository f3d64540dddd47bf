"""Write a report's or a figure's files."""

from collections.abc import Mapping
from pathlib import Path

from vigen.errors import InputError
from vigen.files import write_atomically


def write_files(folder: Path, files: Mapping[str, bytes | str]) -> list[Path]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            write_atomically(folder / name, content)
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. Choose another place."
        ) from None
    return [folder / name for name in files]
