"""Narrow scores to the suite, levels, methods and tasks that a user named."""

from collections.abc import Sequence
from dataclasses import dataclass

from vigen.errors import InputError
from vigen.results.catalog import Catalog
from vigen.results.sources.cells import FLOOR, Cell, Evidence, level_order
from vigen.results.sources.loading import narrowed


@dataclass(frozen=True)
class Selection:
    """The names are the scores' own, in the user's order. None were named where a list is empty."""

    evidence: Evidence
    named_levels: list[str]
    methods: list[str]
    tasks: list[str]

    @property
    def levels(self) -> list[str]:
        """By default, those of the user's own scores."""
        return self.named_levels or sorted({cell.level for cell in self._own}, key=level_order)

    def of_one_suite(self) -> Evidence:
        suites = sorted({cell.suite for cell in self._own})
        if len(suites) > 1:
            raise InputError(f"The scores are of {', '.join(suites)}. Choose one with --suite.")
        cells = [c for c in self.evidence.cells if c.suite in suites and c.level in self.levels]
        return Evidence(cells, self.evidence.notes)

    @property
    def _own(self) -> list[Cell]:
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
    cells, found = narrowed(evidence.cells, catalog, suite=suite), []
    for attribute, given in (("level", levels), ("method", methods), ("task", tasks)):
        each = [narrowed(cells, catalog, **{attribute: name}) for name in given or ()]
        found.append(list(dict.fromkeys(getattr(same[0], attribute) for same in each)))
        cells = [cell for cell in cells if not given or getattr(cell, attribute) in found[-1]]
    return Selection(Evidence(cells, evidence.notes), *found)
