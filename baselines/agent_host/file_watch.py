"""Find the files that a user's code imports and reads, so that an agent's hash can cover them."""

from __future__ import annotations

import os
import re
import site
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path
from types import FrameType

_WEIGHT_EXTENSIONS = (
    "pt",
    "pth",
    "pt2",
    "ckpt",
    "safetensors",
    "onnx",
    "h5",
    "keras",
    "msgpack",
    "zip",
    "npz",
    "npy",
    "pkl",
    "bin",
)
_WEIGHT_SUFFIXES = tuple(f".{suffix}" for suffix in _WEIGHT_EXTENSIONS)
# Compiled libraries open weights unseen by Python. Their names show in the source, or in the
# arguments of the functions that wrap those libraries.
_QUOTED_WEIGHTS = re.compile(
    rf"""["']([^"'\n\0]{{1,200}}\.(?:{"|".join(_WEIGHT_EXTENSIONS)}))["']"""
)
_LOADER_NAMES = re.compile("load|open|read|restore|__init__")
_SYSTEM_FOLDERS = ("/etc", "/usr/lib", "/usr/share", "/var/cache", "/run")
_VIRTUAL_FOLDERS = ("/proc", "/sys", "/dev")
_GENERATED_SUFFIXES = (".pyc", ".nbi", ".nbc", ".lock")  # by Python, numba and file locks


class FileWatch:
    """A watch notes which files this process imports, reads and writes.

    It lasts from its creation to the end of the process, which it slows down.
    """

    def __init__(self, ignored: Iterable[str]) -> None:
        """`ignored` are folders of code that is not the user's, beside the installed packages."""
        self._ignored = list(ignored)
        self._working_folder = Path.cwd()
        self._modules_before = set(sys.modules)
        self._read: set[str] = set()
        self._written: set[str] = set()
        sys.addaudithook(self._on_event)
        sys.settrace(self._on_call)

    def files(self, package: str = "") -> list[Path]:
        """Return the user's source and data files that have been imported or read so far.

        The modules of `package` count even if it is installed.
        """
        # Iterate over copies, since the hooks go on adding to the sets.
        read = {Path(name) for name in list(self._read)}
        written = {Path(name) for name in list(self._written)}
        modules = self._new_modules()
        installed = {file for file, top in modules.items() if top == package and file.is_file()}
        sources = self._keep_users_files(modules) | installed
        homes = {self._working_folder, *(source.parent for source in sources)}
        # The files of weights that the source names in quotes, wherever they might lie.
        quoted = {
            home / name
            for source in sources
            for name in _QUOTED_WEIGHTS.findall(source.read_text(errors="replace"))
            for home in (self._working_folder, source.parent)
        }
        package_folders = {source.parent for source in installed}
        package_data = {path for path in read if not package_folders.isdisjoint(path.parents)}
        data = self._keep_users_files(read | quoted) | package_data
        return sorted(sources | {path for path in data - written if _is_input(path, homes)})

    def _new_modules(self) -> dict[Path, str]:
        """Return the file of each module imported during the watch, with its top-level package."""
        modules = {}
        for name, module in list(sys.modules.items()):
            if name not in self._modules_before:
                file = getattr(module, "__dict__", {}).get("__file__")
                if isinstance(file, str):
                    modules[Path(file)] = name.partition(".")[0]
        return modules

    def _on_event(self, event: str, details: tuple) -> None:
        """Note the files that Python opens or renames. This is an audit hook."""
        if event == "open" and isinstance(details[0], (str, bytes, os.PathLike)):
            flags = details[2]
            if flags & os.O_ACCMODE == os.O_WRONLY or flags & os.O_CREAT:
                self._written.add(_absolute(details[0]))
            else:
                self._read.add(_absolute(details[0]))
        elif event == "os.rename":
            self._written.add(_absolute(details[1]))

    def _on_call(self, frame: FrameType, event: str, argument: object) -> None:
        """Note the files of weights that are passed to a function with a loader's name."""
        if _LOADER_NAMES.search(frame.f_code.co_name):
            for value in list(frame.f_locals.values()):
                if issubclass(type(value), (str, Path)) and _names_weights(value):
                    self._read.add(_absolute(value))

    def _keep_users_files(self, paths: Iterable[Path]) -> set[Path]:
        """Return the paths that are files outside the installed packages and ignored folders."""
        places = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
        others = {Path(place).resolve() for place in (*places, *self._ignored, *_VIRTUAL_FOLDERS)}
        return {
            path
            for path in (Path(_absolute(path)) for path in paths)
            if os.path.isfile(path) and others.isdisjoint(path.resolve().parents)  # noqa: PTH113
        }


def _names_weights(value: str | Path) -> bool:
    try:
        return str(value).endswith(_WEIGHT_SUFFIXES)
    except AttributeError:  # a path that is still being built
        return False


def _absolute(path: str | bytes | os.PathLike) -> str:
    return os.path.abspath(os.fsdecode(path))  # noqa: PTH100 (links stay)


def _is_input(path: Path, homes: set[Path]) -> bool:
    """Tell whether the file may be the agent's data, and is no cache or system setting.

    `homes` are the folders of the user's code, and the working folder.
    """
    if path.suffix in _GENERATED_SUFFIXES or path.parent.suffix in (".egg-info", ".dist-info"):
        return False
    home = next((folder for folder in path.parents if folder in homes), None)
    within = path.relative_to(home) if home else path
    is_hidden = any(part.startswith(".") and part != ".hydra" for part in within.parts)
    is_system_file = not home and not {*map(Path, _SYSTEM_FOLDERS)}.isdisjoint(path.parents)
    return path.is_file() and (path.suffix in _WEIGHT_SUFFIXES or not (is_hidden or is_system_file))
