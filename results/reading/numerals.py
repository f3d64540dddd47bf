"""Parse numbers as people type them, with a decimal point or a decimal comma."""

import math
import re
from collections.abc import Callable

# The decimal mark of a table in which no number settles it. Then 1.234 is read with a decimal
# point, but 1,234 is refused as ambiguous.
PROBABLY_POINT = "probably ."

# A pattern for each decimal mark: a sign; digits, which may be grouped in threes, or none before a
# fraction; the fraction; and an exponent.
_SPELLINGS = {
    mark: re.compile(
        rf"[+-]?(\d+|[1-9]\d{{0,2}}([{groups}]\d{{3}})+|(?=[{mark}]\d))([{mark}]\d*)?(e[+-]?\d+)?",
        re.IGNORECASE,
    )
    for mark, groups in {".": ", '", ",": ". '"}.items()
}
# Typographic minus signs, points, commas, spaces and apostrophes, mapped to their ASCII forms.
_PLAIN_SIGNS = str.maketrans("\u2212\u2013\uff0d\uff0e\uff0c\u00a0\u202f\u2009\u2019", "---.,   '")


def parse(text: str, decimal_mark: Callable[[], str | None]) -> float:
    """Return the number in `text`. `decimal_mark` is asked only if it can be read in two ways.

    It returns the table's mark: ".", ",", `PROBABLY_POINT`, or None if that is in doubt.
    The message of a ValueError is the end of a sentence that the caller begins.
    """
    readings = _readings(text)
    if not readings:
        raise ValueError("which is not a number. Write one such as 12.5, or delete the line.")
    if len(set(readings.values())) == 1:
        return next(iter(readings.values()))
    mark = decimal_mark()
    if mark == PROBABLY_POINT and "." in text:
        mark = "."
    if mark not in readings:
        small, large = sorted(readings.values(), key=abs)
        raise ValueError(f"which could be {small:g} or {large:g}. Write {small:.4f} or {large:g}.")
    return readings[mark]


def evident_mark(text: str) -> str | None:
    """Return the decimal mark of a number that can be read in one way only."""
    text = text.partition("±")[0].strip()
    readings = _readings(text.removesuffix("%")) if "." in text or "," in text else {}
    return next(iter(readings)) if len(readings) == 1 else None


def _readings(text: str) -> dict[str, float]:
    """Return the number that `text` would be under each decimal mark that fits it."""
    text = text.translate(_PLAIN_SIGNS).strip()
    readings = {
        mark: float(re.sub(rf"[^\d{mark}eE+-]", "", text).replace(",", "."))
        for mark, spelling in _SPELLINGS.items()
        if spelling.fullmatch(text)
    }
    return {mark: number for mark, number in readings.items() if math.isfinite(number)}
