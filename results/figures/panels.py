"""Decide what a bar figure holds. Bars share a panel only if they cover the same tasks."""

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
    algorithm: str
    mean: float
    source: str
    interval: Interval | None = None
    interval_over: str | None = None
    seeds: int | None = None  # None for a value that the paper only prints
    seed_means: tuple[float, ...] = ()
    kind: str = ""
    protocol_id: str = ""
    assets: str = ""
    marks: tuple[str, ...] = ()
    floor: float | None = None
    standing: str = ""
    unlearnt: tuple[str, ...] = ()  # its tasks that the method does not solve even at `train`

    @property
    def remarks(self) -> tuple[str, ...]:
        """All that a reader is told beside the bar's name."""
        if not self.unlearnt:
            return self.marks
        return (*self.marks, f"{NOT_LEARNT} {' or '.join(self.unlearnt)}")


@dataclass(frozen=True)
class Panel:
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
        return [note for note in self.notes if note not in self.cautions]

    @property
    def panels(self) -> list[Panel]:
        return [panel for row in self.rows for panel in row]

    @property
    def subject(self) -> str:
        """It names the tasks, where every panel is limited to the same ones."""
        scope, *others = {panel.scope for panel in self.panels}
        return self.figure.title + ("" if others or scope == "all" else f", on {scope}")

    @property
    def title(self) -> str:
        sources = dict.fromkeys(bar.source for panel in self.panels for bar in panel.bars)
        kinds = " and ".join(sources)
        return f"Figure {self.figure.number}. {self.subject} ({kinds} bars)"


@dataclass(frozen=True, order=True)
class _Scope:
    tasks: tuple[str, ...]
    variants: tuple[str, ...] = ()  # empty for the paper's own


def cells_for(figure: BarFigure, evidence: Evidence) -> list[Cell]:
    """The user's cells that belong on `figure`."""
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
    """With `tasks`, every bar is over those alone."""
    evidence = Evidence([c for c in evidence.cells if not tasks or c.task in tasks], evidence.notes)
    if figure.number == SPEED_FIGURE:
        bars = [Bar(name, speed, "published") for name, speed in PRINTED_FRAMES_A_SECOND.items()]
        panel = Panel("", "all", bars, [])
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
    """Only these methods' bars, in this order."""

    def kept(panel: Panel) -> Panel:
        return replace(
            panel, bars=[b for name in methods for b in panel.bars if b.algorithm == name]
        )

    rows = [list(map(kept, row)) for row in chart.rows]
    return replace(chart, rows=[row for row in rows if any(p.bars for p in row)] or rows)


def _scope(score: Score) -> _Scope:
    published = paper.variants(score.first.suite, score.first.level)
    return _Scope(score.tasks, score.variants if published not in ((), score.variants) else ())


def _panel(
    figure: BarFigure,
    level: str,
    scope: _Scope,
    own: Mapping[Score, list[str]],
    floors: Floors,
    per_task: bool,
    asked: _Scope,
) -> Panel:
    """`own` holds the user's scores, each with the tasks that its method did not learn."""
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
        # A score at a level of 2023 is ranked with the published ones, as in a table.
        cells += paper.twins_at({score.first.level for score in own_scores}, cells)
        published = [scores.overall for scores in level_scores(Evidence(cells))[0]]
    rows = {row.score: row for row in tabulate([*published, *own_scores], floors)}
    bars = [_bar(rows[score], frozenset()) for score in published if score.first.level == level]
    if not published and scope.tasks == paper.tasks(figure.suite):
        printed = paper.printed(figure.number)
        bars = [Bar(name, printed[name, at], "published") for name, at in printed if at == level]
        bars.sort(key=lambda bar: method_order(bar.algorithm))
    for score in own_scores:
        marks = score.marks
        if scope == asked:
            marks -= {PARTIAL}
        elif not (score.covers_suite or (per_task and _has_whole(score, own))):
            marks |= {PARTIAL}
        if score.first.level != level:
            marks |= {f"at {score.first.level}"}
        bar = replace(_bar(rows[score], marks), unlearnt=tuple(own[score]))
        bars.insert(_place_of(bar, bars), bar)
    floor_scores = [
        Score(tuple(map(paper.as_published, floor.cells)))
        for floor in floors.at(figure.suite, level, scope.tasks, variants)
    ]
    lines = [_bar(row, frozenset()) for row in tabulate(floor_scores, floors)]
    tasks = "all" if scope.tasks == paper.tasks(figure.suite) else " + ".join(scope.tasks)
    only = f" ({', '.join(v or 'no variant' for v in scope.variants)})" if scope.variants else ""
    return Panel(level, tasks + only, bars, lines)


def _place_of(bar: Bar, bars: Sequence[Bar]) -> int:
    """Return the place after the bars of the same algorithm of the paper, or else the last."""
    algorithm = paper.algorithm_of(bar.algorithm)
    alike = [k for k, other in enumerate(bars) if paper.algorithm_of(other.algorithm) == algorithm]
    return alike[-1] + 1 if algorithm and alike else len(bars)


def _has_whole(score: Score, own: Iterable[Score]) -> bool:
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
    bars = [bar for panel in panels for bar in panel.bars]
    marks = {mark for bar in bars for mark in bar.marks}
    setups = dict.fromkeys(s.first.setup for s in own if s.first.setup.source == "measured")
    theirs = PAPER_SETUPS.get(figure.suite, "the authors' code, simulators and assets")
    notes = {
        f"Published: {CREDIT}.": True,
        "The published bars are the values printed in the paper. It gives no per-seed scores for "
        "them, so they have no intervals.": any(bar.seeds is None for bar in bars),
        "Intervals are 95%, over training seeds.": any((bar.seeds or 0) > 1 for bar in bars),
        "A measured bar of one seed has an interval over episodes, which describes that "
        "checkpoint only.": any(bar.interval_over == OVER_EPISODES for bar in bars),
        "A bar without an interval has too few seeds for one.": any(
            bar.seeds and not bar.interval and bar.source != "cited" for bar in bars
        ),
        "Floors: agents that do nothing (zero) or act at random, measured by vigen on the same "
        "tasks.": any(panel.floors for panel in panels),
        f"The set-ups differ. Published: {theirs}.": bool(setups),
        **dict.fromkeys(map(_measured_note, setups), True),
        **dict.fromkeys(figure.measured_notes, bool(setups)),
        "Supplied: from the user's table, not measured by vigen.": any(
            bar.source == "supplied" for bar in bars
        ),
        **{
            f"Cited from {s.first.setup.description or 'another paper'}, without an interval: "
            f"{s.first.method}.": s.is_cited
            for s in own
        },
        DISTILLED_NOTE: any(bar.kind == "reference" for bar in bars),
        NOT_LEARNT_NOTE: any(bar.unlearnt for bar in bars),
        **{note: mark in marks for mark, note in MARK_NOTES.items()},
    }
    return [*(note for note, applies in notes.items() if applies), *figure.notes]


def _measured_note(setup: Setup) -> str:
    assets = f"; {setup.assets} assets" if setup.assets else ""
    return f"Measured: vigen with {setup.details}{assets}."


def _errata(figure: BarFigure, panels: list[Panel]) -> list[str]:
    printed = paper.printed(figure.number)
    errata = [
        f"{printed[bar.algorithm, panel.level]:g} for {bar.algorithm} at {panel.level}"
        for panel in panels
        for bar in panel.bars
        if bar.source == "published"
        and abs(printed[bar.algorithm, panel.level] - bar.mean) > _ROUNDING
    ]
    return [f"Bars follow the per-seed scores; the paper prints {', '.join(errata)}."] * bool(
        errata
    )
