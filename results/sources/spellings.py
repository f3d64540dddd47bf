"""Give one name to each suite, task, level and method, however a user's table spells it.

Names are compared after `fold`, which drops case and separators.
"""

import unicodedata
from contextlib import suppress
from functools import cache

from vigen import names
from vigen.difficulty_presets.loader import level_named
from vigen.errors import InputError
from vigen.names import fold
from vigen.results.catalog import Catalog, known_task
from vigen.results.reading.table_reader import Row
from vigen.results.sources import paper

HEADING_ALIASES = {
    **dict.fromkeys(("method", "agent", "algo"), "algorithm"),
    "train_seed": "seed",
    "protocol_id": "protocol",
}
# RL-ViGen's own code puts these before a name, as in eval-hard and custom_soft_high_light.
_UPSTREAM_PREFIXES = {"level": "eval", "variant": "custom"}
_NO_VARIANT = ("", "na", "n/a", "#n/a", "nan", "none", "null")
_DASHES = str.maketrans("\u2010\u2013\u2014\u2212", "----")


def _plain(text: str) -> str:
    """Remove what keyboards and autocorrect add: wide letters, typographic dashes, a full stop."""
    return unicodedata.normalize("NFKC", text).translate(_DASHES).removesuffix(".")


class _Conflict(Exception):
    """A task's name starts with another suite than the one that is given beside it."""


class Spellings:
    """This class maps a spelling to the name that `vigen.make` or the paper uses.

    A name that neither knows keeps the spelling in which it was first seen, so tables that are to
    be compared must share one instance.
    """

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        columns = ("suite", "task", "level", "variant")
        # Each dictionary maps a normalised spelling to the name to use.
        self._names = {
            (column, fold(name)): name for column in columns for name in paper.names(column)
        }
        self._names |= {("variant", word): "" for word in _NO_VARIANT}
        self._names["level", "train"] = "train"
        self._algorithms = {fold(name): name for name in paper.ALGORITHMS}
        self._methods: dict[str, str] = {}  # the user's own, as first seen
        # These three are public methods. They are cached, since every row of a table calls them.
        self.suite = cache(self._suite)
        self.task = cache(self._task)
        self.level = cache(self._level)

    def _suite(self, text: str) -> str:
        with suppress(InputError):
            return self.catalog.find_suite(_plain(text))
        return self._published_or_first("suite", text)

    def _task(self, text: str, suite: str) -> tuple[str, str]:
        """Return the suite and the task. `suite` may be empty, and `text` may start with one."""
        prefix, _, short = text.rpartition("/")
        if suite:
            suite = self.suite(suite)
        if suite and prefix and self.suite(prefix) != suite:
            # It is a conflict only if the prefix is a real suite. If not, `find_suite` raises, and
            # the prefix is ignored as a folder's name or the like.
            with suppress(InputError):
                self.catalog.find_suite(_plain(prefix))
                raise _Conflict(f"the task {text} is not in the suite {suite}. Correct either.")
        if prefix and not suite:
            suite = self.suite(prefix)
        if task := known_task(self.catalog, _plain(short), suite or None):
            return task.suite, task.name
        return suite, self._published_or_first("task", short)

    def _level(self, text: str, suite: str) -> str:
        with suppress(InputError):  # a suite that we lack has no levels either
            if level := level_named(self.catalog.find_suite(suite), _plain(text)):
                return level
        return self._published_or_first("level", text)

    def task_of(self, row: Row) -> tuple[str, str]:
        """Return the row's suite and task."""
        try:
            return self.task(row.text("task"), row["suite"])
        except _Conflict as conflict:
            raise row.error(str(conflict)) from None

    def variant(self, text: str) -> str:
        return self._published_or_first("variant", text)

    def is_in_two_suites(self, task: str) -> bool:
        return sum(each.name == task for each in self.catalog.all_tasks()) > 1

    def unknown_task(self, suite: str, task: str) -> str | None:
        """Return a note if the suite is one of ours and lacks the task."""
        own = [each.name for each in self.catalog.all_tasks() if each.suite == suite]
        if not own or task in own:
            return None
        nearest = names.nearest(task, own)
        hint = f"; did you mean '{nearest}'?" if nearest else ""
        return f"Unknown task: {suite} has no '{task}', so it is in no mean{hint}"

    def _published_or_first(self, column: str, text: str) -> str:
        """Return the paper's name for `text`, or else its first spelling in this column."""
        key = fold(_plain(text))
        bare = key.removeprefix(_UPSTREAM_PREFIXES.get(column, ""))
        if bare and (column, bare) in self._names:
            return self._names[column, bare]
        return self._names.setdefault((column, key), text)

    def method(self, text: str) -> str:
        """Return the paper's name for an algorithm, or else the method's first spelling."""
        # In a user's own names a separator can matter (a=-1, a=1), so only case is ignored.
        text = " ".join(text.split())
        key = _plain(text).casefold()
        # The paper's algorithms match whatever their inner separators, as PIEG does PIE-G. A sign
        # at either end makes another method: SVEA- is an ablation of SVEA.
        if key[-1:].isalnum() and key[0].isalnum() and fold(key) in self._algorithms:
            return self._algorithms[fold(key)]
        return self._methods.setdefault(key, text)

    def seed(self, row: Row) -> str:
        """Return the row's seed: a number, or a label such as `run3` or `b`, but not `mean`."""
        try:
            return str(row.integer("seed"))
        except InputError:
            label = row.text("seed").casefold()
        if any(character.isdigit() for character in label) or len(label) == 1:
            return label
        raise row.error(f"'seed' is '{row['seed']}'. Give each seed's row, and no summary rows.")
