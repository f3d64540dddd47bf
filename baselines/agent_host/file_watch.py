"""Find the files that a user's code imports and reads."""

from __future__ import annotations

import os
import re
import site
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path
from types import FrameType

_WEIGHTS = (
    *("pt", "pth", "pt2", "ckpt", "safetensors", "onnx", "h5", "keras", "msgpack", "zip"),
    *("npz", "npy", "pkl", "bin"),
)
_SUFFIXES = tuple(f".{suffix}" for suffix in _WEIGHTS)
# Compiled libraries open weights unseen by Python. Their names show in the source, or in the
# arguments of the functions that wrap those libraries.
_QUOTED_WEIGHTS = re.compile(rf"""["']([^"'\n\0]{{1,200}}\.(?:{"|".join(_WEIGHTS)}))["']""")
_LOADERS = re.compile("load|open|read|restore|__init__")
_SYSTEM = ("/etc", "/usr/lib", "/usr/share", "/var/cache", "/run")
_NO_FILES = ("/proc", "/sys", "/dev")
_GENERATED = (".pyc", ".nbi", ".nbc", ".lock")  # by Python, numba and file locks


class FileWatch:
    """Watches from its creation to the end of the process, which it slows down."""

    def __init__(self, ignored: Iterable[str]) -> None:
        """`ignored` are folders of code that is not the user's, beside the installed packages."""
        self._ignored, self._working = list(ignored), Path.cwd()
        self._modules_before = set(sys.modules)
        self._read: set[str] = set()
        self._written: set[str] = set()
        sys.addaudithook(self._on_event)
        sys.settrace(self._on_call)

    def files(self, package: str = "") -> list[Path]:
        """Those so far. The modules of `package` count even if it is installed."""
        read, written = ({Path(name) for name in list(n)} for n in (self._read, self._written))
        modules = {
            Path(file): name.partition(".")[0]
            for name, module in list(sys.modules.items())
            if name not in self._modules_before
            and isinstance(file := getattr(module, "__dict__", {}).get("__file__"), str)
        }
        installed = {file for file, top in modules.items() if top == package and file.is_file()}
        sources = self._own(modules) | installed
        homes = {self._working, *(source.parent for source in sources)}
        named = {
            home / name
            for source in sources
            for name in _QUOTED_WEIGHTS.findall(source.read_text(errors="replace"))
            for home in (self._working, source.parent)
        }
        beside = {source.parent for source in installed}
        data = self._own(read | named) | {p for p in read if not beside.isdisjoint(p.parents)}
        return sorted(sources | {path for path in data - written if _is_input(path, homes)})

    def _on_event(self, event: str, details: tuple) -> None:
        if event == "open" and isinstance(details[0], (str, bytes, os.PathLike)):
            writes = details[2] & os.O_ACCMODE == os.O_WRONLY or details[2] & os.O_CREAT
            (self._written if writes else self._read).add(_absolute(details[0]))
        elif event == "os.rename":
            self._written.add(_absolute(details[1]))

    def _on_call(self, frame: FrameType, event: str, argument: object) -> None:
        if _LOADERS.search(frame.f_code.co_name):
            for value in list(frame.f_locals.values()):
                if issubclass(type(value), (str, Path)) and _names_weights(value):
                    self._read.add(_absolute(value))

    def _own(self, paths: Iterable[Path]) -> set[Path]:
        places = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
        others = {Path(place).resolve() for place in (*places, *self._ignored, *_NO_FILES)}
        return {
            path
            for path in (Path(_absolute(path)) for path in paths)
            if os.path.isfile(path) and others.isdisjoint(path.resolve().parents)  # noqa: PTH113
        }


def _names_weights(value: str | Path) -> bool:
    try:
        return str(value).endswith(_SUFFIXES)
    except AttributeError:  # a path that is still being built
        return False


def _absolute(path: str | bytes | os.PathLike) -> str:
    return os.path.abspath(os.fsdecode(path))  # noqa: PTH100 (links stay)


def _is_input(path: Path, homes: set[Path]) -> bool:
    """Whether it may be the agent's data, and is no cache or setting of the system's."""
    if path.suffix in _GENERATED or path.parent.suffix in (".egg-info", ".dist-info"):
        return False
    home = next((folder for folder in path.parents if folder in homes), None)
    within = path.relative_to(home) if home else path
    is_hidden = any(part.startswith(".") and part != ".hydra" for part in within.parts)
    is_the_systems = not home and not {*map(Path, _SYSTEM)}.isdisjoint(path.parents)
    return path.is_file() and (path.suffix in _SUFFIXES or not (is_hidden or is_the_systems))
