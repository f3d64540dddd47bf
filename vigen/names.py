"""Match the names people type to canonical ones."""

import difflib
import re
from collections.abc import Iterable, Mapping

from vigen.errors import InputError, UnknownName

_SEPARATORS = re.compile(r"[\s_\-]+")


def fold(name: str) -> str:
    """Drop case and separators, so that `TwoArmPegInHole` equals `two-arm-peg-in-hole`.

    Numbers stay apart: `level -1` is not `level 1`, and `0_5` is not `05`.
    """
    return _SEPARATORS.sub(_what_matters, name).casefold()


def _what_matters(separators: re.Match[str]) -> str:
    text, start, end = separators.string, separators.start(), separators.end()
    if not text[end : end + 1].isdigit():
        return ""
    if separators[0].endswith("-") and not text[: end - 1][-1:].isalnum():
        return "-"
    return "_" if text[:start][-1:].isdigit() else ""


def nearest(name: str, valid: Iterable[str]) -> str | None:
    """The valid name that `name` is most like, if any is near."""
    spellings = {fold(each): each for each in valid}
    found = difflib.get_close_matches(fold(name), spellings, n=1, cutoff=0.4)
    return spellings[found[0]] if found else None


def resolve(
    name: str, valid: Iterable[str], kind: str, aliases: Mapping[str, str] | None = None
) -> str:
    """Return the valid name that `name` spells, or list the valid ones and the nearest."""
    names = list(dict.fromkeys(valid))
    spelled = [name] if name in names else [each for each in names if fold(each) == fold(name)]
    if len(spelled) > 1:
        raise InputError(f"The {kind} '{name}' could be {' or '.join(spelled)}. Write one exactly.")
    others = {fold(alias): to for alias, to in (aliases or {}).items() if to in names}
    if spelled or fold(name) in others:
        return spelled[0] if spelled else others[fold(name)]
    near = nearest(name, [*others, *names])
    hint = f" Did you mean '{near if near in names else others[near]}'?" if near else ""
    error = UnknownName(
        f"Unknown {kind} '{name}'.{hint} Choose from: {', '.join(names) or 'none'}."
    )
    error.nearest = near
    raise error
