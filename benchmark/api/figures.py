"""`vigen.figure` draws one of the paper's figures, with the user's own scores beside it.

There are three kinds: bar figures of scores, training curves from logs, and aggregates, which
summarize normalised scores over a suite. Scores are read into `Evidence`, a list of cells, each of
which is one trained agent's score on one task, level and variant.
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from matplotlib.figure import Figure

from vigen import names
from vigen.benchmark.api.arguments import as_path, check_choice, check_positive, listed
from vigen.errors import InputError
from vigen.results.figures import bar_drawing
from vigen.results.figures.aggregates import draw_aggregate
from vigen.results.figures.bar_tables import bar_csv, bar_latex
from vigen.results.figures.catalog import AGGREGATES, BAR_FIGURES, CURVE_FIGURES, BarFigure
from vigen.results.figures.curves import draw_curves
from vigen.results.figures.panels import bar_chart, cells_for, with_methods
from vigen.results.figures.paper_bars import draw_paper_bars
from vigen.results.figures.style import Drawing, FigureStyle, figure_style
from vigen.results.render.output import write_files
from vigen.results.scores.floors import Floors
from vigen.results.scores.normalised import normalise
from vigen.results.sources.cells import Evidence
from vigen.results.sources.loading import ScoreSource, load_evidence
from vigen.results.sources.selection import select
from vigen.tasks import registry

if TYPE_CHECKING:
    from vigen.benchmark.logs.reading import LogMetadata

Names = str | Sequence[str] | None


def figure(
    number: int | str,
    *,
    runs: ScoreSource | Sequence[ScoreSource] | None = None,
    style: Literal["screen", "paper"] | None = None,
    width: str | float | None = None,
    methods: Names = None,
    task: Names = None,
    per_task: bool = False,
    suite: str | None = None,
    level: Names = None,
    out: str | Path | None = None,
    name: str | None = None,
    seed: int | None = None,
    counts: Literal["frames", "steps"] | None = None,
    action_repeat: int | None = None,
    column: str | None = None,
    step_column: str | None = None,
    credit: str | None = None,
) -> Figure:
    """Return a Matplotlib figure, which shows itself in a notebook.

    Args:
        number: The figure's number in the paper, or the name of an aggregate: `intervals`,
            `profiles` or `improvement`.
        runs: Your own scores, as for `vigen.scores`. For training curves, give training logs.
        style: `screen`, or `paper`, which sizes the figure for print, without a title or notes.
        width: The figure's width in a paper: `column`, `page`, or a number of inches.
        methods: Keeps only these methods, in this order.
        task: Keeps only these tasks. For a log that names no task, it states the task.
        per_task: Adds a panel for each task.
        suite: Chooses the suite of an aggregate.
        level: Chooses the levels of an aggregate. For a log that names none, it states the level.
        out: A folder that also gets the PNG, PDF, LaTeX and CSV.
        name: The method's name, for a log that does not state it.
        seed: The training seed, for a log that does not state it.
        counts: Whether a log's steps count `frames`, or `steps` of the agent.
        action_repeat: The number of frames in each step, for a log that counts the agent's steps.
        column: The name of the column that holds a log's returns.
        step_column: The name of the column that holds a log's steps.
        credit: The source to cite if a log is a published curve, or `ours` if it is your own.
    """
    key = str(number)
    numbers = sorted([*BAR_FIGURES, *CURVE_FIGURES])
    check_choice("The figure", key, [*map(str, numbers), *AGGREGATES])
    check_choice("counts", counts, ["frames", "steps"])
    check_positive(action_repeat=action_repeat)
    look = figure_style(style, width)
    sources = listed(runs)
    about_logs = {
        "name": name,
        "seed": seed,
        "counts": counts,
        "action_repeat": action_repeat,
        "column": column,
        "step_column": step_column,
        "credit": credit,
    }
    check_flags(key, suite=suite, level=level, per_task=per_task, about_logs=about_logs)
    if key in AGGREGATES:
        everything = load_evidence(sources, registry)
        chosen = select(everything, registry, suite, listed(level), listed(methods), listed(task))
        found, notes = normalise(chosen.of_one_suite(), Floors(everything.cells), chosen.methods)
        drawing = draw_aggregate(key, found, notes, look)
    elif int(key) in CURVE_FIGURES:
        from vigen.benchmark.logs.reading import LogMetadata  # it imports the agents' loaders

        tasks = listed(task)
        levels = listed(level)
        if len(tasks) > 1 or len(levels) > 1:
            raise InputError("--task and --level say what logs lack. For several, use a manifest.")
        flags = LogMetadata(
            algorithm=name,
            task=tasks[0] if tasks else None,
            level=levels[0] if levels else None,
            seed=None if seed is None else str(seed),
            counts=counts,
            action_repeat=action_repeat,
            column=column,
            step_column=step_column,
            credit=credit,
        )
        drawing = _draw_logs(int(key), sources, flags, listed(methods), look)
    else:
        bars = [BAR_FIGURES[int(key)]]
        [drawing] = draw_bar_figures(bars, sources, look, listed(methods), listed(task), per_task)
    if out:
        write_drawing(as_path(out), key, drawing)
    return drawing.figure


def check_flags(
    key: str, *, suite: object, level: object, per_task: bool, about_logs: Mapping[str, object]
) -> None:
    """Refuse each flag that this kind of figure would ignore.

    Args:
        key: The figure's number as text, or the name of an aggregate.
        suite: The value of `--suite`, which only aggregates take.
        level: The value of `--level`, which aggregates and training curves take.
        per_task: The value of `--per-task`, which only bar figures take.
        about_logs: The flags that describe a log, by name, which only training curves take.
    """
    is_curves = key in map(str, CURVE_FIGURES)
    for flag, value in about_logs.items():
        if value is not None and not is_curves:
            raise InputError(f"--{flag.replace('_', '-')} is for training curves. Drop it.")
    if key not in AGGREGATES and (suite or (level and not is_curves)):
        raise InputError(f"Figure {key} has its own suite and levels. Drop those flags.")
    if per_task and (is_curves or key in AGGREGATES):
        raise InputError("--per-task is for the bar figures. Drop it.")


def draw_bar_figures(
    figures: Sequence[BarFigure],
    sources: Sequence[ScoreSource],
    look: FigureStyle,
    methods: Sequence[str],
    tasks: Sequence[str],
    per_task: bool,
) -> list[Drawing]:
    """Return a drawing of each bar figure, with the user's scores beside the published ones.

    Args:
        figures: The paper's figures to draw.
        sources: The user's own scores, if any.
        look: The style and width.
        methods: The methods to keep, in order. Empty keeps all.
        tasks: The tasks to keep, which needs a single figure. Empty keeps all.
        per_task: Whether to add a panel for each task.
    """
    evidence = load_own_scores(figures, sources)
    if tasks and (len(figures) > 1 or figures[0].suite not in registry.suites()):
        raise InputError("--task takes one figure, of a suite that vigen has.")
    tasks = [registry.find_task(task, figures[0].suite).name for task in tasks]
    charts = [bar_chart(each, evidence, per_task, tasks) for each in figures]
    shown = (bar.algorithm for chart in charts for panel in chart.panels for bar in panel.bars)
    if methods := _resolve_methods(methods, shown):
        charts = [with_methods(chart, methods) for chart in charts]
    drawings = []
    for chart in charts:
        if look.in_paper:
            drawing = draw_paper_bars(chart, look)
        else:
            drawing = bar_drawing.draw_bars(chart)
            drawing.files["tex"] = bar_latex(chart)
        drawing.files["csv"] = bar_csv(chart)
        drawings.append(drawing)
    return drawings


def load_own_scores(figures: Sequence[BarFigure], sources: Sequence[ScoreSource]) -> Evidence:
    """Read the user's scores, and refuse them if none belongs on any of the figures.

    Args:
        figures: The paper's figures that will be drawn.
        sources: Runs or tables of scores, as for `vigen.scores`.
    """
    if not sources:
        return Evidence()
    evidence = load_evidence(sources, registry)
    if not any(cells_for(each, evidence) for each in figures):
        tests = sorted({f"{cell.suite} {cell.level} ({cell.metric})" for cell in evidence.cells})
        shown = [f"{f.suite} {level}" for f in figures if f.suite for level in f.levels]
        which = figures[0].number if len(figures) == 1 else "all"
        raise InputError(
            f"--runs has no scores of your own for Figure {which}, which shows "
            f"{', '.join(shown) or 'no score'}. It holds {', '.join(tests)}."
        )
    return evidence


def write_drawing(folder: Path, key: int | str, drawing: Drawing) -> None:
    """Write a drawing's files as `figure-KEY.png` and so on, and print their paths.

    Args:
        folder: Where to write them.
        key: The figure's number, or the name of an aggregate.
        drawing: The figure and the contents of its files.
    """
    named = {f"figure-{key}.{suffix}": content for suffix, content in drawing.files.items()}
    print("Wrote", *write_files(folder, named))


def _draw_logs(
    number: int,
    sources: Sequence[ScoreSource],
    flags: "LogMetadata",
    methods: Sequence[str],
    look: FigureStyle,
) -> Drawing:
    """Draw training curves from logs, or from runs that scored every checkpoint."""
    from vigen.benchmark.logs.checkpoints import curves_of_runs, is_scored_run
    from vigen.benchmark.logs.reading import read_logs

    if not sources or not all(isinstance(source, str | Path) for source in sources):
        raise InputError(
            f"Figure {number} shows training curves, of which no data was published. Give your "
            "own logs with --runs (RUNS= for make), such as curve.csv, eval.csv or eval.log. "
            "Or add --train (TRAIN=1)."
        )
    paths = list(map(as_path, sources))
    if scored := [path for path in paths if is_scored_run(path)]:
        if len(scored) < len(paths) or any(vars(flags).values()):
            raise InputError(f"{scored[0]} is a scored run. Draw it without logs or their flags.")
        logs, notes = curves_of_runs(scored)
    else:
        logs, notes = read_logs(paths, flags)
    if methods := _resolve_methods(methods, (name.algorithm for name in logs)):
        logs = {name: seeds for name, seeds in logs.items() if name.algorithm in methods}
    return draw_curves(number, logs, notes, look)


def _resolve_methods(given: Sequence[str], known: Iterable[str]) -> list[str]:
    """Return the methods that the user named, once each and spelled as in `known`."""
    known = list(known)
    return list(dict.fromkeys(names.resolve(name, known, "method") for name in given))
