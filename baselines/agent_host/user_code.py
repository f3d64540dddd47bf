"""Import and call a user's code, and explain its failures in one line.

A factory is the user's function or class that builds an agent from an observation space and an
action space.
"""

from __future__ import annotations

import hashlib
import importlib
import inspect
import re
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np


class UserCodeError(Exception):
    """This error is a message for the user, who needs no traceback."""


def import_factory(source: str) -> tuple[Any, Path | None]:
    """Return the callable that `file.py:name` or `module:name` names, and its file."""
    location, _, name = source.rpartition(":")
    if location.endswith(".py") and not Path(location).is_file():
        raise UserCodeError(f"there is no file {location}. Check the path.")
    try:
        module = _run_file(Path(location)) if location.endswith(".py") else _import(location)
    except (Exception, SystemExit) as error:
        raise UserCodeError(f"importing {location} failed: {explain_failure(error)}") from error
    factory = getattr(module, name, None)
    if not callable(factory):
        own = [
            key
            for key, value in vars(module).items()
            if callable(value) and getattr(value, "__module__", None) == module.__name__
        ]
        raise UserCodeError(
            f"{location} has no function or class '{name}'. It has: {', '.join(own) or 'none'}."
        )
    file = getattr(module, "__file__", None)
    return factory, Path(file) if file else None


def call_factory(factory: Any, spaces: tuple[Any, Any], offered: dict[str, Any]) -> Any:
    """Build an agent from the observation and action `spaces`.

    Of the keywords in `offered`, the factory gets `weights`, and any that its signature names.
    """
    named: Any = {}
    with suppress(ValueError):  # a compiled factory may have no signature
        named = inspect.signature(factory).parameters
    keywords = {key: value for key, value in offered.items() if key in named or key == "weights"}
    try:
        agent = factory(*spaces, **keywords)
    except (Exception, SystemExit) as error:
        arguments = ", ".join(["observation_space", "action_space", *(f"{k}=" for k in keywords)])
        raise UserCodeError(
            f"calling it with ({arguments}) failed: {explain_failure(error)}"
        ) from error
    if not callable(getattr(agent, "act", None)):
        raise UserCodeError(
            f"it returned a {type(agent).__name__}. Return an object with act(observation)."
        )
    return agent


def as_numbers(action: Any) -> np.ndarray:
    if hasattr(action, "detach"):  # a tensor, on any device and of any precision
        action = action.detach().cpu().double()
    return np.asarray(action).astype(np.float64, casting="same_kind")


def explain_failure(error: BaseException) -> str:
    """Describe an error in one line, with the last place in its traceback outside any library."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)[1:]
        if not re.search(r"^<|site-packages|importlib|agent_host", frame.filename)
    ]
    where = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {' '.join(str(error).split())}{where}"


def _import(name: str) -> ModuleType:
    _NEIGHBOURS.switch_to(Path.cwd())
    return importlib.import_module(name)


def _run_file(path: Path) -> ModuleType:
    path = path.resolve()
    _NEIGHBOURS.switch_to(path.parent)
    code = path.read_bytes()
    # Named by content, so that an edited file runs again and `random.py` replaces no module.
    name = f"vigen_agent_{hashlib.sha256(bytes(path) + code).hexdigest()[:12]}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            exec(compile(code, path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


class _Neighbours:
    """This class lets an agent import the files beside it, and never another agent's.

    Two agents may each have a `utils.py`, so one folder's modules are set aside for the next's.
    """

    def __init__(self) -> None:
        self._folder: Path | None = None
        self._imported_before: set[str] = set()
        self._set_aside: dict[Path, dict[str, ModuleType]] = {}

    def switch_to(self, folder: Path) -> None:
        """Make `folder` importable, and set aside the modules of the previous folder."""
        if folder == self._folder:
            return
        if self._folder:
            own = [name for name in sys.modules if self._is_neighbour(name.partition(".")[0])]
            self._set_aside[self._folder] = {name: sys.modules.pop(name) for name in own}
            with suppress(ValueError):
                sys.path.remove(str(self._folder))
        self._folder = folder
        self._imported_before = set(sys.modules)
        sys.modules.update(self._set_aside.pop(folder, {}))
        sys.path.insert(0, str(folder))

    def _is_neighbour(self, name: str) -> bool:
        """Tell whether this top-level module was imported from the current folder."""
        spec = getattr(sys.modules.get(name), "__spec__", None)
        if name in self._imported_before or spec is None:
            return False
        places = spec.submodule_search_locations or [spec.origin or ""]
        return any(Path(place).parent == self._folder for place in places)


_NEIGHBOURS = _Neighbours()
