"""Decide what a bar figure holds. Bars share a panel only if they cover the same tasks.

A chart has a *panel* for each level, and a row of panels for each *scope*: the set of tasks and
variants (arms, roads or weathers) that its bars average. "The paper" is RL-ViGen's, and `own`
scores are the user's. A *floor* is the score of an agent that takes zero or random actions.

The input is `Evidence`, a list of *cells* with notes. A cell is one trained agent's score on one
task, level and variant, and a `Score` pools the cells of one method.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from vigen.results.figures.catalog import (
    PAPER_SETUPS,
    PRINTED_FRAMES_A_SECOND,
    SPEED_FIGURE,
    BarFigure,
)
from vigen.results.records.run_info import STANDARD_TRACK
from vigen.results.scores.floors import Floors
from vigen.results.scores.learning import NOT_LEARNT, NOT_LEARNT_NOTE, unlearnt_tasks
from vigen.results.scores.pooling import OVER_EPISODES, Score, level_scores, method_order
from vigen.results.scores.statistics import Interval
from vigen.results.scores.table import ScoreRow, tabulate
from vigen.results.sources import paper
from vigen.results.sources.cells import (
    CREDIT,
    DISTILLED_NOTE,
    MARK_NOTES,
    METRIC_LABELS,
    PARTIAL,
    Cell,
    Evidence,
    Setup,
)
from vigen.results.views.wording import training

_ROUNDING = 0.5 + 1e-9  # how far a printed whole number may lie from the mean


@dataclass(frozen=True)
class Bar:
    """A bar is one method's score in a panel, or a floor that is drawn as a line."""

    algorithm: str
    mean: float
    source: str  # "published", "measured" by vigen, "supplied" in a user's table, or "cited"
    interval: Interval | None = None
    interval_over: str | None = None  # what the interval is over: training seeds or episodes
    seeds: int | None = None  # None for a value that the paper only prints
    seed_means: tuple[float, ...] = ()
    kind: str = ""  # the sort of agent, such as "floor" or "reference"
    protocol_id: str = ""
    assets: str = ""  # the pack of textures and clips, if the level uses one
    marks: tuple[str, ...] = ()  # warnings such as "partial", and any track but the standard one
    floor: float | None = None  # the better floor on the same test
    standing: str = ""  # "best" or "tied" among the scores that it is ranked with, or else ""
    unlearnt: tuple[str, ...] = ()  # its tasks that the method does not solve even at `train`

    @property
    def remarks(self) -> tuple[str, ...]:
        """Return all that a reader is told beside the bar's name."""
        if not self.unlearnt:
            return self.marks
        return (*self.marks, f"{NOT_LEARNT} {' or '.join(self.unlearnt)}")


@dataclass(frozen=True)
class Panel:
    """A panel holds the bars of one level, all over the same tasks."""

    level: str
    scope: str  # "all", or the tasks and variants that it is limited to
    bars: list[Bar]
    floors: list[Bar]


@dataclass(frozen=True)
class BarChart:
    figure: BarFigure
    metric: str
    rows: list[list[Panel]]  # one row a scope, one panel a level
    notes: list[str]
    cautions: Sequence[str] = ()  # those of the notes that even a short caption must have

    @property
    def details(self) -> list[str]:
        """Return the notes that may be left to an appendix."""
        return [note for note in self.notes if note not in self.cautions]

    @property
    def panels(self) -> list[Panel]:
        return [panel for row in self.rows for panel in row]

    @property
    def subject(self) -> str:
        """Return the figure's title, with the tasks if every panel is limited to the same ones."""
        scope, *others = {panel.scope for panel in self.panels}
        if others or scope == "all":
            return self.figure.title
        return f"{self.figure.title}, on {scope}"

    @property
    def title(self) -> str:
        sources = dict.fromkeys(bar.source for panel in self.panels for bar in panel.bars)
        kinds = " and ".join(sources)
        return f"Figure {self.figure.number}. {self.subject} ({kinds} bars)"


@dataclass(frozen=True, order=True)
class _Scope:
    """A scope is the tasks and variants that a row of panels covers."""

    tasks: tuple[str, ...]
    variants: tuple[str, ...] = ()  # empty for the paper's own


def cells_for(figure: BarFigure, evidence: Evidence) -> list[Cell]:
    """Return the user's cells that belong on `figure`, scored as the paper scores."""
    return [
        paper.as_published(cell)
        for cell in evidence.cells
        if (cell.suite, cell.metric) == (figure.suite, paper.metric(figure.suite))
        and paper.published_level(cell.suite, cell.level) in figure.levels
        and cell.setup.source != "published"
    ]


def bar_chart(
    figure: BarFigure, evidence: Evidence, per_task: bool = False, tasks: Sequence[str] = ()
) -> BarChart:
    """Return the figure's published bars, with the user's scores from `evidence` beside them.

    With `tasks`, every bar is over those alone. `per_task` adds a row of panels for each task.
    """
    if tasks:
        evidence = Evidence([cell for cell in evidence.cells if cell.task in tasks], evidence.notes)
    if figure.number == SPEED_FIGURE:
        bars = [Bar(name, speed, "published") for name, speed in PRINTED_FRAMES_A_SECOND.items()]
        panel = Panel(level="", scope="all", bars=bars, floors=[])
        return BarChart(figure, "training frames a second", [[panel]], _notes(figure, [panel], []))
    levels, grouping_notes = level_scores(Evidence(cells_for(figure, evidence)))
    own = [level.overall for level in levels]
    whole = _Scope(tuple(sorted(tasks)) or paper.tasks(figure.suite))
    scopes = {_scope(score) for score in own}
    if per_task:
        own += [score for level in levels if len(level.tasks) > 1 for score in level.tasks]
        scopes |= {_Scope((task,)) for task in whole.tasks} | {_scope(score) for score in own}
    floors = Floors(evidence.cells)
    unlearnt = {score: unlearnt_tasks(score, evidence.cells, floors) for score in own}
    rows = [
        [_panel(figure, level, scope, unlearnt, floors, per_task, whole) for level in figure.levels]
        for scope in [whole, *sorted(scopes - {whole})]
    ]
    notes = _notes(figure, [panel for row in rows for panel in row], own)
    shown = Evidence(cells_for(figure, evidence), evidence.notes if own else [])
    published = [cell for cell in paper.cells() if cell.suite == figure.suite]
    cautions = [*training(tabulate(own, floors)), *shown.all_notes, *paper.caveats(published)]
    notes += [*_errata(figure, [] if tasks else rows[0]), *grouping_notes, *cautions]
    return BarChart(figure, METRIC_LABELS[paper.metric(figure.suite)], rows, notes, cautions)


def with_methods(chart: BarChart, methods: Sequence[str]) -> BarChart:
    """Return the chart with only these methods' bars, in this order."""

    def kept(panel: Panel) -> Panel:
        bars = [bar for name in methods for bar in panel.bars if bar.algorithm == name]
        return replace(panel, bars=bars)

    rows = [list(map(kept, row)) for row in chart.rows]
    rows_with_bars = [row for row in rows if any(panel.bars for panel in row)]
    return replace(chart, rows=rows_with_bars or rows)


def _scope(score: Score) -> _Scope:
    """Return the score's scope, which names its variants only if they are not the paper's."""
    published = paper.variants(score.first.suite, score.first.level)
    if published and published != score.variants:
        return _Scope(score.tasks, score.variants)
    return _Scope(score.tasks)


def _panel(
    figure: BarFigure,
    level: str,
    scope: _Scope,
    own: Mapping[Score, list[str]],
    floors: Floors,
    per_task: bool,
    asked: _Scope,
) -> Panel:
    """Return the published bars, the user's bars and the floors of one level and scope.

    `own` holds the user's scores, each with the tasks that its method did not learn. `asked` is the
    scope of the whole chart, in which no score counts as partial.
    """
    published_variants = paper.variants(figure.suite, level)
    variants = scope.variants or published_variants
    # Variants that the paper lacks stand beside the paper's own.
    compared = variants if set(variants) <= set(published_variants) else published_variants
    cells = [
        cell
        for cell in paper.cells()
        if (cell.suite, cell.level) == (figure.suite, level)
        and cell.task in scope.tasks
        and cell.variant in compared
    ]
    own_scores = [
        score
        for score in own
        if (paper.published_level(figure.suite, score.first.level), _scope(score)) == (level, scope)
    ]
    published = []
    if {cell.task for cell in cells} == set(scope.tasks):
        # Robosuite's levels also exist as RL-ViGen's code had them in 2023. The published cells
        # are copied to such a level, so that a score there is ranked with them, as in a table.
        cells += paper.twins_at({score.first.level for score in own_scores}, cells)
        published_levels, _ = level_scores(Evidence(cells))
        published = [scores.overall for scores in published_levels]
    rows = {row.score: row for row in tabulate([*published, *own_scores], floors)}
    bars = [_bar(rows[score], frozenset()) for score in published if score.first.level == level]
    if not published and scope.tasks == paper.tasks(figure.suite):
        bars = _printed_bars(figure, level)
    for score in own_scores:
        marks = score.marks
        if scope == asked:
            marks -= {PARTIAL}
        elif not (score.covers_suite or (per_task and _is_part_of_suite_score(score, own))):
            marks |= {PARTIAL}
        if score.first.level != level:
            marks |= {f"at {score.first.level}"}
        bar = replace(_bar(rows[score], marks), unlearnt=tuple(own[score]))
        bars.insert(_place_of(bar, bars), bar)
    floor_scores = [
        Score(tuple(map(paper.as_published, floor.cells)))
        for floor in floors.at(figure.suite, level, scope.tasks, variants)
    ]
    floor_lines = [_bar(row, frozenset()) for row in tabulate(floor_scores, floors)]
    return Panel(level, _scope_text(scope, figure.suite), bars, floor_lines)


def _printed_bars(figure: BarFigure, level: str) -> list[Bar]:
    """Return bars of the values printed in the paper, for a level without per-seed scores."""
    bars = [
        Bar(algorithm, value, "published")
        for (algorithm, printed_level), value in paper.printed(figure.number).items()
        if printed_level == level
    ]
    return sorted(bars, key=lambda bar: method_order(bar.algorithm))


def _scope_text(scope: _Scope, suite: str) -> str:
    tasks = "all" if scope.tasks == paper.tasks(suite) else " + ".join(scope.tasks)
    if not scope.variants:
        return tasks
    return f"{tasks} ({', '.join(variant or 'no variant' for variant in scope.variants)})"


def _place_of(bar: Bar, bars: Sequence[Bar]) -> int:
    """Return the place after the bars of the same algorithm of the paper, or else the last."""
    algorithm = paper.algorithm_of(bar.algorithm)
    alike = [k for k, other in enumerate(bars) if paper.algorithm_of(other.algorithm) == algorithm]
    return alike[-1] + 1 if algorithm and alike else len(bars)


def _is_part_of_suite_score(score: Score, own: Iterable[Score]) -> bool:
    return any(other.covers_suite and score.first in other.cells for other in own)


def _bar(row: ScoreRow, marks: frozenset[str]) -> Bar:
    tracks = [] if row.track == STANDARD_TRACK else [row.track]
    return Bar(
        algorithm=row.method,
        mean=row.mean,
        source=row.source,
        interval=row.interval,
        interval_over=row.ci_over,
        seeds=row.score.seed_counts[0],
        seed_means=row.score.seed_means,
        kind=row.kind or "",
        protocol_id=row.protocol_id,
        assets=row.assets or "",
        marks=(*sorted(marks), *tracks),
        floor=row.floor,
        standing=row.standing,
    )


def _notes(figure: BarFigure, panels: list[Panel], own: list[Score]) -> list[str]:
    """Return the sentences that explain the panels' sources, intervals and marks."""
    bars = [bar for panel in panels for bar in panel.bars]
    notes = [f"Published: {CREDIT}."]
    if any(bar.seeds is None for bar in bars):
        notes.append(
            "The published bars are the values printed in the paper. It gives no per-seed scores "
            "for them, so they have no intervals."
        )
    if any((bar.seeds or 0) > 1 for bar in bars):
        notes.append("Intervals are 95%, over training seeds.")
    if any(bar.interval_over == OVER_EPISODES for bar in bars):
        notes.append(
            "A measured bar of one seed has an interval over episodes, which describes that "
            "checkpoint only."
        )
    if any(bar.seeds and not bar.interval and bar.source != "cited" for bar in bars):
        notes.append("A bar without an interval has too few seeds for one.")
    if any(panel.floors for panel in panels):
        notes.append(
            "Floors: agents that do nothing (zero) or act at random, measured by vigen on the same "
            "tasks."
        )
    setups = [score.first.setup for score in own if score.first.setup.source == "measured"]
    if setups:
        theirs = PAPER_SETUPS.get(figure.suite, "the authors' code, simulators and assets")
        notes.append(f"The set-ups differ. Published: {theirs}.")
        notes += map(_measured_note, setups)
        notes += figure.measured_notes
    if any(bar.source == "supplied" for bar in bars):
        notes.append("Supplied: from the user's table, not measured by vigen.")
    for score in own:
        if score.is_cited:
            citation = score.first.setup.description or "another paper"
            notes.append(f"Cited from {citation}, without an interval: {score.first.method}.")
    if any(bar.kind == "reference" for bar in bars):
        notes.append(DISTILLED_NOTE)
    if any(bar.unlearnt for bar in bars):
        notes.append(NOT_LEARNT_NOTE)
    marks = {mark for bar in bars for mark in bar.marks}
    notes += [note for mark, note in MARK_NOTES.items() if mark in marks]
    return [*dict.fromkeys(notes), *figure.notes]


def _measured_note(setup: Setup) -> str:
    assets = f"; {setup.assets} assets" if setup.assets else ""
    return f"Measured: vigen with {setup.details}{assets}."


def _errata(figure: BarFigure, panels: list[Panel]) -> list[str]:
    """Return a note on the bars whose printed value is not the mean of their per-seed scores."""
    printed = paper.printed(figure.number)
    errata = [
        f"{printed[bar.algorithm, panel.level]:g} for {bar.algorithm} at {panel.level}"
        for panel in panels
        for bar in panel.bars
        if bar.source == "published"
        and abs(printed[bar.algorithm, panel.level] - bar.mean) > _ROUNDING
    ]
    if not errata:
        return []
    return [f"Bars follow the per-seed scores; the paper prints {', '.join(errata)}."]
