"""Draw training curves as means over seeds, and write their numbers as CSV and LaTeX."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vigen.errors import InputError
from vigen.results.figures import style
from vigen.results.figures.lines import PUBLISHED_SUFFIX, Line, LineChart, draw_lines
from vigen.results.grouping import grouped
from vigen.results.render.table import Table
from vigen.results.render.text import interval_text, number_text
from vigen.results.scores import statistics
from vigen.results.scores.pooling import method_order
from vigen.results.scores.statistics import Interval
from vigen.results.sources import ranges
from vigen.results.sources.cells import level_order
from vigen.results.spreadsheet_text import csv_text

TRAINING_LEVEL = "train"
_MOST_POINTS = 500
_AVERAGING_NOTE = (
    "Lines are means of training seeds, with 95% intervals, over the frames that all share."
)
_COLUMNS = (
    "algorithm",
    "level",
    "mean",
    "ci_low",
    "ci_high",
    "source",
    "task",
    "frame",
    "seeds",
    "credit",
)


class CurveName(NamedTuple):
    task: str
    level: str
    algorithm: str
    credit: str = ""  # whose published curve it is; empty for the user's own


# The returns of each curve: logs[name][training seed][frame].
Logs = Mapping[CurveName, Mapping[str, Mapping[int, float]]]


@dataclass(frozen=True)
class Curve:
    name: CurveName
    seeds: int
    line: Line

    @property
    def test(self) -> str:
        """Return the title of the curve's panel."""
        name = self.name
        return name.task if name.level == TRAINING_LEVEL else f"{name.task} at {name.level}"

    @property
    def source(self) -> str:
        return "published" if self.name.credit else "measured"


def draw_curves(
    number: int, logs: Logs, remarks: Iterable[str], look: style.FigureStyle = style.SCREEN
) -> style.Drawing:
    """Draw the figure of this number, with a panel for each task and level."""
    names = sorted(
        logs, key=lambda name: (name.task, level_order(name.level), method_order(name.algorithm))
    )
    curves = [_curve(name, list(logs[name].values())) for name in names]
    sources = " and ".join(sorted({curve.source for curve in curves}))
    title = f"Figure {number}. Training curves ({sources})"
    notes = [*_credits(curves), _AVERAGING_NOTE]
    if of_one_seed := sorted({curve.line.label for curve in curves if curve.seeds == 1}):
        notes.append(f"One seed is too few for an interval: {', '.join(of_one_seed)}.")
    tests = grouped(curves, lambda curve: curve.test)
    panels = {test: [curve.line for curve in same] for test, same in tests.items()}
    chart = LineChart(
        title, [*notes, *remarks], panels, x_label="training frames", y_label="return"
    )
    drawing = draw_lines(chart, look)
    drawing.files["csv"] = _points_csv(curves)
    if look.in_paper:
        caption = ["Training curves.", *notes]
        drawing.files["tex"] = style.latex_figure(f"figure-{number}", caption, look)
    else:
        drawing.files["tex"] = _last_points_latex(curves, " ".join([f"{title}.", *chart.notes]))
    return drawing


def _points_csv(curves: Sequence[Curve]) -> str:
    rows = []
    for curve in curves:
        name, line = curve.name, curve.line
        for frame, mean, interval in zip(line.xs, line.means, line.intervals, strict=True):
            ci_low, ci_high = interval or (None, None)
            rows.append(
                [
                    name.algorithm,
                    name.level,
                    mean,
                    ci_low,
                    ci_high,
                    curve.source,
                    name.task,
                    frame,
                    curve.seeds,
                    name.credit,
                ]
            )
    return csv_text([_COLUMNS, *rows])


def _last_points_latex(curves: Sequence[Curve], caption: str) -> str:
    headings = ["task", "algorithm", "seeds", "last frame", "return", "95% interval"]
    rows = [
        [
            curve.test,
            curve.line.label,
            str(curve.seeds),
            str(curve.line.xs[-1]),
            number_text(curve.line.means[-1]),
            interval_text(curve.line.intervals[-1]),
        ]
        for curve in curves
    ]
    return Table(headings, rows, caption).to_latex()


def _credits(curves: Sequence[Curve]) -> list[str]:
    notes = []
    for credit, same in sorted(grouped(curves, lambda curve: curve.name.credit).items()):
        origin = f"Published by {credit}" if credit else "Measured in our own training runs"
        notes.append(f"{origin}: {', '.join(dict.fromkeys(c.name.algorithm for c in same))}.")
    return notes


def _curve(name: CurveName, seeds: list[Mapping[int, float]]) -> Curve:
    """Average the seeds' returns, each interpolated to the frames that any of them logged."""
    # Outside the shared range the mean would jump whenever a seed drops out.
    start = max(min(seed) for seed in seeds)
    end = min(max(seed) for seed in seeds)
    if start > end:
        raise InputError(f"The seeds of {name.algorithm} on {name.task} share no range of frames.")
    frames = np.unique([frame for seed in seeds for frame in seed if start <= frame <= end])
    evenly_spaced = np.linspace(0, len(frames) - 1, min(len(frames), _MOST_POINTS))
    frames = frames[evenly_spaced.round().astype(int)]
    values = []
    for seed in seeds:
        logged_frames, returns = np.array(sorted(seed.items())).T
        values.append(np.interp(frames, logged_frames, returns))
    # `values` is (seeds, frames). Each frame's returns make one sample, of a single task.
    samples = [statistics.independent_tasks([point]) for point in np.transpose(values)]
    suite, _, task = name.task.partition("/")
    possible = ranges.possible(suite, [task])  # the lowest and highest return, to clip intervals
    intervals: list[Interval | None] = [
        statistics.within(statistics.mean_interval(sample), possible, sample) for sample in samples
    ]
    label = name.algorithm + PUBLISHED_SUFFIX if name.credit else name.algorithm
    line = Line(label, frames.tolist(), list(map(statistics.mean, samples)), intervals)
    return Curve(name, len(seeds), line)
