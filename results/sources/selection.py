"""Narrow scores to the suite, levels, methods and tasks that a user named.

The scores are held as `Evidence`: a list of cells and notes on them (`cells.py`). The user's own
scores are those that vigen measured or that their table supplied, not the published or cited ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from vigen.errors import InputError
from vigen.results.catalog import Catalog
from vigen.results.sources.cells import FLOOR, Cell, Evidence, level_order
from vigen.results.sources.loading import narrowed


@dataclass(frozen=True)
class Selection:
    """A selection holds the chosen scores, and the names that chose them.

    The names are spelled as the scores have them, in the user's order. A list is empty if the user
    named none.
    """

    evidence: Evidence
    named_levels: list[str]
    methods: list[str]
    tasks: list[str]

    @property
    def levels(self) -> list[str]:
        """Return the levels that were named, or else those of the user's own scores."""
        return self.named_levels or sorted({cell.level for cell in self._own}, key=level_order)

    def of_one_suite(self) -> Evidence:
        """Return the scores at `levels`. Raise InputError if they are of several suites."""
        suites = sorted({cell.suite for cell in self._own})
        if len(suites) > 1:
            raise InputError(f"The scores are of {', '.join(suites)}. Choose one with --suite.")
        cells = [c for c in self.evidence.cells if c.suite in suites and c.level in self.levels]
        return Evidence(cells, self.evidence.notes)

    @property
    def _own(self) -> list[Cell]:
        """Return the cells of the user's own methods, or else their floors, or else all cells."""
        cells = self.evidence.cells
        own = [cell for cell in cells if cell.setup.source in ("measured", "supplied")]
        return [cell for cell in own if cell.kind != FLOOR] or own or cells


def select(
    evidence: Evidence,
    catalog: Catalog,
    suite: str | None,
    levels: Sequence[str] | None,
    methods: Sequence[str] | None,
    tasks: Sequence[str] | None = None,
) -> Selection:
    """Return the scores that have the given names. Raise InputError for a name that none has."""
    cells = narrowed(evidence.cells, catalog, suite=suite)
    cells, named_levels = _keep_named(cells, "level", levels, catalog)
    cells, named_methods = _keep_named(cells, "method", methods, catalog)
    cells, named_tasks = _keep_named(cells, "task", tasks, catalog)
    return Selection(Evidence(cells, evidence.notes), named_levels, named_methods, named_tasks)


def _keep_named(
    cells: list[Cell], attribute: str, typed: Sequence[str] | None, catalog: Catalog
) -> tuple[list[Cell], list[str]]:
    """Return the cells whose attribute has a typed name, and those names as the cells have them."""
    if not typed:
        return cells, []
    matches = [narrowed(cells, catalog, **{attribute: name}) for name in typed]
    names = list(dict.fromkeys(getattr(matching[0], attribute) for matching in matches))
    return [cell for cell in cells if getattr(cell, attribute) in names], names
