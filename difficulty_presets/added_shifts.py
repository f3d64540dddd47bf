"""The shifts that plug-ins add, as a level's field `shifts` names them.

A shift is one kind of change to the scene. A plug-in defines its own as a subclass of
`vigen.Shift`, and a level's YAML turns it on by giving its settings under its name.
"""

import inspect
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, model_serializer

from vigen import names
from vigen.files import file_sha256

REGISTERED: dict[str, Any] = {}  # subclasses of `vigen.Shift`, by name


class AddedShift(BaseModel):
    """A plug-in's shift, with the settings that a level gives it."""

    model_config = ConfigDict(frozen=True)

    kind: str  # "module:class", by which a worker finds it
    code_sha256: str  # a hash of the class's file, so that an edit changes the protocol id
    settings: dict[str, Any]

    @model_serializer
    def _as_written(self) -> dict[str, Any]:
        return self.settings


def added_shifts(written: Any) -> Any:
    """Check a level's mapping from names to settings against the registered shifts."""
    if not isinstance(written, dict):
        return written
    shifts = {}
    for name, settings in written.items():
        kind = REGISTERED[names.resolve(name, REGISTERED, "plug-in's shift")]
        if settings is not None:  # null removes a shift that the extended level has
            shifts[kind.name] = AddedShift(
                kind=f"{kind.__module__}:{kind.__qualname__}",
                code_sha256=file_sha256(Path(inspect.getfile(kind))),
                settings=kind.Settings.model_validate(settings).model_dump(mode="json"),
            )
    return dict(sorted(shifts.items()))
