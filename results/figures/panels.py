"""Decide what a bar figure holds. Bars share a panel only if they cover the same tasks."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from vigen.results import paper
from vigen.results.figures.catalog import (
    PAPER_SETUPS,
    PRINTED_FRAMES_A_SECOND,
    SPEED_FIGURE,
    BarFigure,
)
from vigen.results.floors import Floors
from vigen.results.runs.run_info import STANDARD_TRACK
from vigen.results.scoring.cells import (
    DISTILLED_NOTE,
    MARK_NOTES,
    METRIC_LABELS,
    PARTIAL,
    Cell,
    Evidence,
)
from vigen.results.scoring.learning import NOT_LEARNT, NOT_LEARNT_NOTE, unlearnt_tasks
from vigen.results.scoring.scores import OVER_EPISODES, Score, level_scores, method_order
from vigen.results.statistics import Interval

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
        and cell.level in figure.levels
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
    floors = Floors()
    unlearnt = {score: unlearnt_tasks(score, evidence.cells, floors) for score in own}
    rows = [
        [_panel(figure, level, scope, unlearnt, floors, per_task, whole) for level in figure.levels]
        for scope in [whole, *sorted(scopes - {whole})]
    ]
    notes = _notes(figure, [panel for row in rows for panel in row], own)
    shown = Evidence(cells_for(figure, evidence), evidence.notes if own else [])
    notes += [*_errata(figure, [] if tasks else rows[0]), *grouping_notes, *shown.all_notes]
    return BarChart(figure, METRIC_LABELS[paper.metric(figure.suite)], rows, notes)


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
    bars = []
    if {cell.task for cell in cells} == set(scope.tasks):
        bars = [_bar(scores.overall, frozenset()) for scores in level_scores(Evidence(cells))[0]]
    elif scope.tasks == paper.tasks(figure.suite):
        printed = paper.printed(figure.number)
        bars = [Bar(name, printed[name, at], "published") for name, at in printed if at == level]
        bars.sort(key=lambda bar: method_order(bar.algorithm))
    for score, unlearnt in own.items():
        if (score.first.level, _scope(score)) == (level, scope):
            whole = score.covers_suite or (per_task and _has_whole(score, own))
            marks = score.marks - {PARTIAL} if scope == asked else score.marks
            bar = _bar(score, marks if whole or scope == asked else score.marks | {PARTIAL})
            bars.insert(_place_of(bar, bars), replace(bar, unlearnt=tuple(unlearnt)))
    lines = [
        _bar(Score(tuple(map(paper.as_published, floor.cells))), frozenset())
        for floor in floors.at(figure.suite, level, scope.tasks, variants)
    ]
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


def _bar(score: Score, marks: frozenset[str]) -> Bar:
    track = score.first.setup.track
    return Bar(
        algorithm=score.first.method,
        mean=score.mean,
        source=score.first.setup.source,
        interval=score.interval,
        interval_over=score.interval_over,
        seeds=score.seed_counts[0],
        seed_means=score.seed_means,
        kind=score.first.kind,
        protocol_id=score.protocol_id,
        assets=score.first.setup.assets,
        marks=(*sorted(marks), *[track] * (track != STANDARD_TRACK)),
    )


def _notes(figure: BarFigure, panels: list[Panel], own: list[Score]) -> list[str]:
    bars = [bar for panel in panels for bar in panel.bars]
    marks = {mark for bar in bars for mark in bar.marks}
    setups = dict.fromkeys(s.first.setup for s in own if s.first.setup.source == "measured")
    theirs = PAPER_SETUPS.get(figure.suite, "the authors' code, simulators and assets")
    notes = {
        f"Published: {paper.CREDIT}.": True,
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
        **{
            f"Measured: vigen with {setup.description}; assets: {setup.assets or 'none'}.": True
            for setup in setups
        },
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
