"""Keywords are checked here as the command line's parser checks the same flags."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

from vigen.errors import InputError


def listed(value: Any) -> list[Any]:
    """Return one value, several or None as a list."""
    if value is None:
        return []
    is_several = isinstance(value, Iterable) and not isinstance(value, str)
    # A DataFrame is one source of scores, although it iterates over its columns.
    return list(value) if is_several and not hasattr(value, "columns") else [value]


def as_path(value: str | Path) -> Path:
    return Path(value).expanduser()


def check_choice(name: str, value: object, choices: Sequence[object]) -> None:
    if value is not None and value not in choices:
        raise InputError(f"{name} is {value!r}. Give one of: {', '.join(map(str, choices))}.")


def check_positive(**values: object) -> None:
    for name, value in values.items():
        if value is not None and not (isinstance(value, Integral) and int(value) > 0):
            raise InputError(f"{name} is {value!r}. Give a whole number above 0.")


def flagged_settings(
    others: Mapping[str, Any] | None,
    *,
    level: str | None,
    frames: int | str | None,
    demos: str | Path | None,
    overlays: str | Path | None,
    resnet: str | Path | None,
    compile: bool,
) -> dict[str, Any]:
    """Return the settings of training that were given, by their own flags or among `others`."""
    flagged = {
        "level": level,
        "frames": frames,
        "demonstrations": demos and str(demos),
        "overlays": overlays and str(overlays),
        "resnet": resnet and str(resnet),
        "compile": compile or None,
    }
    return dict(others or {}) | {key: value for key, value in flagged.items() if value is not None}
