"""Training curves: means over seeds, and their files."""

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
_METHOD = "Lines are means of training seeds, with 95% intervals, over the frames that all share."
_COLUMNS = ("algorithm", "level", "mean", "ci_low", "ci_high", "source", "task", "frame", "seeds")


class CurveName(NamedTuple):
    task: str
    level: str
    algorithm: str
    credit: str = ""  # whose published curve it is; empty for the user's own


Logs = Mapping[CurveName, Mapping[str, Mapping[int, float]]]  # by seed, and then by frame


@dataclass(frozen=True)
class Curve:
    name: CurveName
    seeds: int
    line: Line

    @property
    def test(self) -> str:
        task, level, *_ = self.name
        return task if level == TRAINING_LEVEL else f"{task} at {level}"

    @property
    def source(self) -> str:
        return "published" if self.name.credit else "measured"


def draw_curves(
    number: int, logs: Logs, remarks: Iterable[str], look: style.FigureStyle = style.SCREEN
) -> style.Drawing:
    ordered = sorted(logs, key=lambda c: (c.task, level_order(c.level), method_order(c.algorithm)))
    curves = [_curve(name, list(logs[name].values())) for name in ordered]
    title = f"Figure {number}. Training curves ({' and '.join(sorted({c.source for c in curves}))})"
    notes = [*_credits(curves), _METHOD]
    if lone := sorted({curve.line.label for curve in curves if curve.seeds == 1}):
        notes.append(f"One seed is too few for an interval: {', '.join(lone)}.")
    tests = grouped(curves, lambda curve: curve.test)
    panels = {test: [curve.line for curve in same] for test, same in tests.items()}
    chart = LineChart(title, [*notes, *remarks], panels, "training frames", "return")
    points = [
        [
            *(c.name.algorithm, c.name.level, mean, *(ends or (None, None))),
            *(c.source, c.name.task, frame, c.seeds, c.name.credit),
        ]
        for c in curves
        for frame, mean, ends in zip(c.line.xs, c.line.means, c.line.intervals, strict=True)
    ]
    table = csv_text([[*_COLUMNS, "credit"], *points])
    drawing = draw_lines(chart, look)
    drawing.files["csv"] = table
    if look.in_paper:
        caption = ["Training curves.", *notes]
        drawing.files["tex"] = style.latex_figure(f"figure-{number}", caption, look)
        return drawing
    last = [
        [
            *(c.test, c.line.label, str(c.seeds), str(c.line.xs[-1])),
            *(number_text(c.line.means[-1]), interval_text(c.line.intervals[-1])),
        ]
        for c in curves
    ]
    headings = ["task", "algorithm", "seeds", "last frame", "return", "95% interval"]
    drawing.files["tex"] = Table(headings, last, " ".join([f"{title}.", *chart.notes])).to_latex()
    return drawing


def _credits(curves: Sequence[Curve]) -> list[str]:
    notes = []
    for credit, same in sorted(grouped(curves, lambda curve: curve.name.credit).items()):
        origin = f"Published by {credit}" if credit else "Measured in our own training runs"
        notes.append(f"{origin}: {', '.join(dict.fromkeys(c.name.algorithm for c in same))}.")
    return notes


def _curve(name: CurveName, seeds: list[Mapping[int, float]]) -> Curve:
    # Outside the shared range the mean would jump whenever a seed drops out.
    start, end = max(map(min, seeds)), min(map(max, seeds))
    if start > end:
        raise InputError(f"The seeds of {name.algorithm} on {name.task} share no range of frames.")
    frames = np.unique([frame for seed in seeds for frame in seed if start <= frame <= end])
    frames = frames[
        np.linspace(0, len(frames) - 1, min(len(frames), _MOST_POINTS)).round().astype(int)
    ]
    values = [np.interp(frames, *np.array(sorted(seed.items())).T) for seed in seeds]
    samples = [statistics.independent_tasks([point]) for point in np.transpose(values)]
    suite, _, task = name.task.partition("/")
    possible = ranges.possible(suite, [task])
    intervals: list[Interval | None] = [
        statistics.within(statistics.mean_interval(sample), possible, sample) for sample in samples
    ]
    label = name.algorithm + PUBLISHED_SUFFIX if name.credit else name.algorithm
    line = Line(label, frames.tolist(), list(map(statistics.mean, samples)), intervals)
    return Curve(name, len(seeds), line)
