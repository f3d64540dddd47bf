"""Give one name to what a typed table spells in several ways."""

import unicodedata

from vigen.errors import InputError
from vigen.names import fold
from vigen.results import paper
from vigen.results.table_reader import Row

HEADING_ALIASES = {
    **dict.fromkeys(("method", "agent", "algo"), "algorithm"),
    "train_seed": "seed",
    "protocol_id": "protocol",
}
_UPSTREAM_PREFIXES = {"level": "eval", "variant": "custom"}  # eval-hard, custom_soft_high_light
_NO_VARIANT = ("", "na", "n/a", "#n/a", "nan", "none", "null")
_DASHES = str.maketrans("\u2010\u2013\u2014\u2212", "----")


def _plain(text: str) -> str:
    """Without what keyboards and autocorrect add: wide letters, dashes, a full stop."""
    return unicodedata.normalize("NFKC", text).translate(_DASHES).removesuffix(".")


class Spellings:
    """The paper's name where there is one, and otherwise the first spelling met."""

    def __init__(self) -> None:
        columns = ("suite", "task", "level", "variant")
        self._names = {(c, fold(name)): name for c in columns for name in paper.names(c)}
        self._names |= {("variant", word): "" for word in _NO_VARIANT} | {
            ("level", "train"): "train",
            ("level", "scenestructure"): "scene-structure",
            ("suite", "dmc"): "dmc",
        }
        self._algorithms = {fold(name): name for name in paper.ALGORITHMS}
        self._methods: dict[str, str] = {}

    def name(self, column: str, text: str) -> str:
        key = fold(_plain(text))
        bare = key.removeprefix(_UPSTREAM_PREFIXES.get(column, ""))
        if bare and (column, bare) in self._names:
            return self._names[column, bare]
        return self._names.setdefault((column, key), text)

    def method(self, text: str) -> str:
        # In a user's own names a separator can matter (a=-1, a=1), so only case is ignored.
        text = " ".join(text.split())
        key = _plain(text).casefold()
        return self._algorithms.get(fold(key)) or self._methods.setdefault(key, text)

    def seed(self, row: Row) -> str:
        try:
            return str(row.integer("seed"))
        except InputError:
            label = row.text("seed").casefold()
        if any(character.isdigit() for character in label) or len(label) == 1:
            return label
        raise row.error(f"'seed' is '{row['seed']}'. Give each seed's row, and no summary rows.")
