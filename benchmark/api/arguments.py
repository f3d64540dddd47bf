"""Check and convert the API's keywords, as the command line's parser does the same flags."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

from vigen.errors import InputError


def listed(value: Any) -> list[Any]:
    """Return one value, several or None as a list.

    Args:
        value: An iterable of values, a single value such as a string, or None for no value.
    """
    if value is None:
        return []
    if isinstance(value, str) or not isinstance(value, Iterable):
        return [value]
    if hasattr(value, "columns"):  # a DataFrame is one source of scores, although it iterates
        return [value]
    return list(value)


def as_path(value: str | Path) -> Path:
    """Return a path in which `~` is expanded, as a shell would have done for a flag.

    Args:
        value: The path as the user gave it.
    """
    return Path(value).expanduser()


def check_choice(name: str, value: object, choices: Sequence[object]) -> None:
    """Refuse a value that is not one of the choices.

    Args:
        name: The argument's name, for the message.
        value: What the user gave. None passes.
        choices: The values that are allowed.
    """
    if value is not None and value not in choices:
        raise InputError(f"{name} is {value!r}. Give one of: {', '.join(map(str, choices))}.")


def check_positive(**values: object) -> None:
    """Refuse any value that is not a whole number above 0.

    Args:
        **values: What the user gave, by the name of the argument. None passes.
    """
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
    """Return the training settings that were given. Those with their own flags win over `others`.

    Args:
        others: The settings of `--set`, by name.
        level: The level to train on.
        frames: How many control steps to train for.
        demos: A folder of demonstrations.
        overlays: A folder of images to blend into the frames.
        resnet: PIE-G's ResNet-18, as a model on the Hugging Face hub or a file.
        compile: Whether to use `torch.compile`. False leaves the setting as it is.
    """
    flagged = {
        "level": level,
        "frames": frames,
        "demonstrations": demos and str(demos),
        "overlays": overlays and str(overlays),
        "resnet": resnet and str(resnet),
        "compile": compile or None,
    }
    return dict(others or {}) | {key: value for key, value in flagged.items() if value is not None}
