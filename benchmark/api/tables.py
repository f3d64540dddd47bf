"""`vigen.scores`, `vigen.table` and `vigen.compare` turn runs and tables into scores.

Every source is read into `Evidence`: a list of cells, with notes for the reader. A cell is one
trained agent's score on one task, level and variant. Floors are the scores of the `zero` and
`random` agents.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import pandas as pd

from vigen import names
from vigen.benchmark.api.arguments import as_path, check_choice, listed
from vigen.errors import InputError
from vigen.results.scores.floors import Floors
from vigen.results.scores.pooling import one_checkpoint_a_seed
from vigen.results.scores.statistics import IntervalMethod
from vigen.results.scores.table import as_frame, score_table
from vigen.results.sources import paper
from vigen.results.sources.cells import Evidence
from vigen.results.sources.loading import PUBLISHED, ScoreSource, load_evidence, narrowed
from vigen.results.sources.selection import select
from vigen.results.views import comparison
from vigen.results.views.paper_formats import PaperTable
from vigen.results.views.paper_table import grid_of
from vigen.tasks import registry

Names = str | Sequence[str] | None


def scores(
    *sources: ScoreSource,
    suite: str | None = None,
    level: Names = None,
    methods: Names = None,
    tasks: Names = None,
    interval: IntervalMethod = "t",
) -> pd.DataFrame:
    """Return a row for each method, level and task, and one whose `task` is `all`.

    Args:
        *sources: Runs, folders of runs, tables of scores, what `vigen.evaluate` returned, or the
            word `published`.
        suite: Keeps only this suite.
        level: Keeps only these levels.
        methods: Keeps only these methods.
        tasks: Keeps only these tasks. `all` is then the mean over them.
        interval: How the 95% intervals are computed. `t` keeps its coverage with few seeds, and
            `percentile` is the plain bootstrap that other papers use.
    """
    check_choice("interval", interval, ["t", "percentile"])
    everything = load_evidence(sources, registry)
    if tasks:
        everything = select(everything, registry, suite, None, None, listed(tasks)).evidence
    chosen = select(everything, registry, suite, listed(level), listed(methods))
    # The rows are those of `chosen`. The scores that were not chosen still supply the floors.
    rows, _ = score_table(everything, interval, chosen.evidence)
    return as_frame(rows)


def table(
    *sources: ScoreSource,
    suite: str | None = None,
    level: Names = None,
    methods: Names = None,
    tasks: Names = None,
    spread: Literal["std", "interval"] = "std",
    columns: Literal["tasks", "levels"] | None = None,
    digits: int | None = None,
    width: Literal["column", "page"] | None = None,
    label: str | None = None,
) -> PaperTable:
    """Return the table of a paper, which has `to_latex()` and shows itself in a notebook.

    Args:
        *sources: Runs or tables of scores, as for `vigen.scores`.
        suite: The suite to show. It is needed if your own scores come from several.
        level: The levels to show, in order. The default is the levels of your own scores.
        methods: The methods to show, in order. The default is all of them.
        tasks: The tasks to show, in order. The default is the tasks of your own scores.
        spread: What stands beside each mean: `std`, the standard deviation over seeds, or
            `interval`, the 95% interval.
        columns: Whether the columns are `tasks` or `levels`. The default is the tasks, or the
            levels if there is only one task.
        digits: The number of decimals. By default, scores that run into the hundreds have none.
        width: The width of the LaTeX float, `column` or `page`. The default is whichever fits.
        label: The label of the LaTeX float. The default is `tab:SUITE-LEVELS`.
    """
    check_choice("spread", spread, ["std", "interval"])
    check_choice("columns", columns, ["tasks", "levels"])
    check_choice("width", width, ["column", "page"])
    check_choice("digits", digits, range(7))
    everything = load_evidence(sources, registry)
    chosen = select(everything, registry, suite, listed(level), listed(methods), listed(tasks))
    grid = grid_of(
        chosen.of_one_suite(), Floors(everything.cells), chosen.levels, chosen.tasks, chosen.methods
    )
    return PaperTable(grid, spread=spread, columns=columns, width=width, digits=digits, label=label)


def compare(
    a: ScoreSource,
    b: ScoreSource,
    *,
    runs: ScoreSource | Sequence[ScoreSource] | None = None,
    suite: str | None = None,
    level: str | None = None,
    across_protocols: bool = False,
) -> comparison.Comparison:
    """Return the difference between two methods, on each test that both have taken.

    Args:
        a: A source that holds one method, or a method's name in `runs`.
        b: The other method, given in either way.
        runs: The runs or tables in which names are looked up. The default is the published scores.
        suite: Keeps only this suite.
        level: Keeps only this level.
        across_protocols: Also compares scores from different protocols, which tables rank apart.
    """
    pool = load_evidence(listed(runs) or [PUBLISHED], registry)
    sides = [_load_method(side, pool, names_first=bool(listed(runs))) for side in (a, b)]
    all_levels = {cell.level for side in sides for cell in side.cells}
    for side in sides:
        missing_levels = all_levels - {cell.level for cell in side.cells}
        # A published score at `easy` also stands for `easy-2023`, if the other side has that.
        side.cells += paper.twins_at(missing_levels, side.cells)
        side.cells = narrowed(side.cells, registry, suite=suite, level=level)
    return comparison.compare(sides[0], sides[1], across_protocols)


def _load_method(given: ScoreSource, pool: Evidence, *, names_first: bool) -> Evidence:
    """Return the scores of a method of `pool` by its name, or else those that the source holds.

    With `names_first`, a method's name wins over a file of the same name.
    """
    if isinstance(given, pd.DataFrame | Path):
        return load_evidence([given], registry)
    cells, notes = one_checkpoint_a_seed(pool.cells)
    methods = dict.fromkeys(cell.method for cell in cells)
    is_name = names_first and given in methods
    if not is_name and as_path(given).exists():
        return load_evidence([given], registry)
    published = {names.fold(cell.method) for cell in paper.cells()}
    if names.fold(given) in published - set(map(names.fold, methods)):
        raise InputError(
            f"The runs hold no {given}, only {', '.join(methods)}. For the paper's scores, "
            f"add the word {PUBLISHED} to --runs."
        )
    method = given if is_name else names.resolve(given, methods, "file or method")
    return Evidence([cell for cell in cells if cell.method == method], pool.notes + notes)
