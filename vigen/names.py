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
    return _SEPARATORS.sub(_fold_separators, name).casefold()


def _fold_separators(separators: re.Match[str]) -> str:
    """Return what is kept of a run of separators: a minus sign, a gap between digits, or none."""
    text = separators.string
    start, end = separators.span()
    if not text[end : end + 1].isdigit():
        return ""
    # A hyphen straight after a letter or digit only joins, as in `level-1`.
    is_minus_sign = separators[0].endswith("-") and not text[: end - 1][-1:].isalnum()
    if is_minus_sign:
        return "-"
    follows_digit = text[:start][-1:].isdigit()
    return "_" if follows_digit else ""


def nearest(name: str, valid: Iterable[str]) -> str | None:
    """Return the valid name that `name` is most like, or None if none is near."""
    spellings = {fold(each): each for each in valid}
    found = difflib.get_close_matches(fold(name), spellings, n=1, cutoff=0.4)
    return spellings[found[0]] if found else None


def resolve(
    name: str, valid: Iterable[str], kind: str, aliases: Mapping[str, str] | None = None
) -> str:
    """Return the valid name that `name` spells, or raise an error that lists the valid ones.

    `kind` says what is being named, such as "renderer". `aliases` maps other spellings to valid
    names.
    """
    names = list(dict.fromkeys(valid))
    if name in names:
        return name
    spelled = [each for each in names if fold(each) == fold(name)]
    if len(spelled) > 1:
        raise InputError(f"The {kind} '{name}' could be {' or '.join(spelled)}. Write one exactly.")
    if spelled:
        return spelled[0]
    by_alias = {fold(alias): to for alias, to in (aliases or {}).items() if to in names}
    if fold(name) in by_alias:
        return by_alias[fold(name)]

    near = nearest(name, [*by_alias, *names])
    hint = ""
    if near:
        suggestion = near if near in names else by_alias[near]
        hint = f" Did you mean '{suggestion}'?"
    error = UnknownName(
        f"Unknown {kind} '{name}'.{hint} Choose from: {', '.join(names) or 'none'}."
    )
    error.nearest = near
    raise error
