"""Match the names people type to canonical ones."""

import difflib
import re
from collections.abc import Iterable, Mapping

from vigen.errors import InputError


def fold(name: str) -> str:
    """Drop case and separators, so that `TwoArmPegInHole` equals `two-arm-peg-in-hole`."""
    return re.sub(r"[\s_\-]+", "", name).casefold()


def resolve(
    name: str, valid: Iterable[str], kind: str, aliases: Mapping[str, str] | None = None
) -> str:
    """Return the valid name that `name` spells, or list the valid ones and the nearest."""
    names = list(valid)
    spellings = {fold(alias): to for alias, to in (aliases or {}).items() if to in names}
    spellings |= {fold(canonical): canonical for canonical in names}
    if fold(name) in spellings:
        return spellings[fold(name)]
    nearest = difflib.get_close_matches(fold(name), spellings, n=1, cutoff=0.4)
    hint = f" Did you mean '{spellings[nearest[0]]}'?" if nearest else ""
    raise InputError(f"Unknown {kind} '{name}'.{hint} Choose from: {', '.join(names) or 'none'}.")
