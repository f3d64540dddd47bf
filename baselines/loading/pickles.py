"""Read a `torch.save` file without running any code that it names.

Torch's `weights_only` unpickler does the reading. Each class or function that it does not know is
replaced by a stand-in that only keeps its attributes.
"""

import pickle
import re
import warnings
from collections import OrderedDict
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from vigen.baselines.agents import USE_ITS_CODE
from vigen.baselines.loading.file_kinds import is_mappable
from vigen.baselines.loading.known_classes import KNOWN_CLASSES
from vigen.errors import InputError

# Torch's error when a pickle adds items to a stand-in, whose real class is thus a dict or a list.
_CANNOT_FILL = re.compile(
    rf"Can only (?:SETITEM|(?P<list>append|extend)).* got <class '{__name__}\.(?P<name>.*)'>"
)


class StandIn:
    """A stand-in takes the place of a pickled object, and keeps its attributes but no code."""

    pickled_name: str
    attributes: dict[str, Any] = {}  # noqa: RUF012 - replaced, never changed

    def __init__(self, *ignored: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        if isinstance(state, dict):
            self.attributes = state


def _stand_in_class(name: str) -> type:
    return type(name.rpartition(".")[2], (StandIn,), {"pickled_name": name, "__qualname__": name})


def _container_class(container: type) -> type:
    """Return a class whose instances are empty containers, whatever it is called with."""
    return type("Plain", (), {"__new__": lambda *_: container()})


def unknown_class(name: str) -> str:
    """Return the message for a file that names a class which we do not know."""
    return (
        f"it names {name!a}, which belongs to no known layout, so it was not loaded. {USE_ITS_CODE}"
    )


def read_pickle(path: Path) -> object:
    """Return the file's content. Tensors are mapped, so those that nobody reads take no memory."""
    names = set(KNOWN_CLASSES)
    with suppress(Exception):  # `torch.load` then says what is wrong with the file
        names |= set(torch.serialization.get_unsafe_globals_in_checkpoint(path))
    replacements: dict[str, Any] = {name: _stand_in_class(name) for name in names}
    replacements["collections.defaultdict"] = _container_class(dict)
    while True:
        allowed: list[Any] = [(replacement, name) for name, replacement in replacements.items()]
        with torch.serialization.safe_globals(allowed), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # torch's advice is about its own API
            try:
                return torch.load(path, "cpu", weights_only=True, mmap=is_mappable(path))
            except Exception as error:  # a damaged file can fail in any way
                filled = _CANNOT_FILL.search(str(error))
                if not (filled and filled["name"] in replacements):
                    raise InputError(_explain(error, path)) from None
        # Torch fills only plain containers, and only now is this class known to be one.
        replacements[filled["name"]] = _container_class(list if filled["list"] else OrderedDict)


def _explain(error: Exception, path: Path) -> str:
    refused = re.search(r"GLOBAL (\S+)", str(error))
    if isinstance(error, pickle.UnpicklingError) and refused:
        return unknown_class(refused[1])
    if re.search("Unsupported operand|Only persistent_load of storage", str(error)):
        return (
            "it is not in the default format of torch 1.6 or later. Save it again with torch.save, "
            "or load it in a function of your own and pass --agent file.py:factory."
        )
    return (
        f"it is damaged, or torch.save did not write it ({path.stat().st_size} bytes, "
        f"{type(error).__name__}). Copy or save it again."
    )
