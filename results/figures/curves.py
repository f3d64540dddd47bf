"""Training curves, from the user's own logs."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.ticker import EngFormatter

from vigen.errors import InputError
from vigen.results import ranges, statistics
from vigen.results.catalog import Catalog
from vigen.results.figures import style
from vigen.results.scores import grouped, level_order, method_order
from vigen.results.sources import distinct
from vigen.results.spellings import HEADING_ALIASES, Spellings
from vigen.results.spreadsheet_text import csv_text
from vigen.results.statistics import Interval
from vigen.results.table_reader import read_table
from vigen.results.text_tables import interval_text, latex_table, number_text, one_line

LOG_FILE = "curve.csv"
_REQUIRED = ("algorithm", "task", "seed", "frame", "return")
_ALIASES = HEADING_ALIASES | {"frames": "frame", "episode_reward": "return", "reward": "return"}
_TRAINING_LEVEL = "train"
_MOST_POINTS = 500
_MOST_COLUMNS = 3
_NOTES = (
    "Measured in the user's own training runs: the paper's curves were not published as data.",
    "Lines are means of training seeds, with 95% intervals, over the frames that all seeds share.",
)


@dataclass(frozen=True)
class Curve:
    algorithm: str
    task: str
    level: str
    seeds: int
    frames: np.ndarray
    means: list[float]
    intervals: list[Interval | None]

    @property
    def test(self) -> str:
        return self.task if self.level == _TRAINING_LEVEL else f"{self.task} at {self.level}"


def read_curves(paths: Sequence[Path], catalog: Catalog) -> tuple[list[Curve], list[str]]:
    """The curves, and notes. Each path is a log, or a folder in which every `curve.csv` is one."""
    spellings, notes = Spellings(catalog), {}
    logs: dict[tuple[str, str, str], dict[str, dict[int, float]]] = defaultdict(dict)
    for file in distinct([log for path in paths for log in _logs(path)]):
        for row in read_table(file, _REQUIRED, ["suite", "level"], _ALIASES):
            suite, task = spellings.task_of(row)
            if not (row["suite"] or "/" in row["task"]) and spellings.is_in_two_suites(task):
                notes[
                    f"'{row['task']}' is taken as {suite}/{task}. To change that, name its suite."
                ] = 0
            level = spellings.level(row["level"] or _TRAINING_LEVEL, suite)
            method = spellings.method(row.text("algorithm"))
            curve = "/".join(filter(None, [suite, task])), level, method
            points = logs[curve].setdefault(spellings.seed(row), {})
            frame, value = row.integer("frame"), row.number("return")
            if points.setdefault(frame, value) != value:
                raise row.error(f"this seed has another return at frame {frame}. Keep one.")
    if not logs:
        raise InputError("The logs have no rows yet. Wait for the first evaluation.")
    ordered = sorted(logs, key=lambda c: (c[0], level_order(c[1]), method_order(c[2])))
    return [_curve(*curve, list(logs[curve].values())) for curve in ordered], list(notes)


def curve_files(
    number: int, curves: Sequence[Curve], remarks: Sequence[str]
) -> dict[str, bytes | str]:
    title = f"Figure {number}. Training curves (measured)"
    notes = [*_NOTES, *remarks]
    if lone := sorted({curve.algorithm for curve in curves if curve.seeds == 1}):
        notes.append(f"One seed is too few for an interval: {', '.join(lone)}.")
    columns = (
        "algorithm",
        "level",
        "mean",
        "ci_low",
        "ci_high",
        "source",
        "task",
        "frame",
        "seeds",
    )
    points = [
        [c.algorithm, c.level, mean, *(ends or (None, None)), "measured", c.task, frame, c.seeds]
        for c in curves
        for frame, mean, ends in zip(c.frames.tolist(), c.means, c.intervals, strict=True)
    ]
    last = [
        [
            *(c.test, c.algorithm, str(c.seeds), str(c.frames[-1])),
            *(number_text(c.means[-1]), interval_text(c.intervals[-1])),
        ]
        for c in curves
    ]
    headings = ["task", "algorithm", "seeds", "last frame", "return", "95% interval"]
    return {
        **_draw(title, notes, curves),
        "csv": csv_text([columns, *points]),
        "tex": latex_table(headings, last, " ".join([f"{title}.", *notes])),
    }


def _logs(path: Path) -> list[Path]:
    logs = sorted(path.rglob(LOG_FILE)) if path.is_dir() else [path]
    if not logs:
        raise InputError(f"{path} holds no {LOG_FILE}. Give training logs: {', '.join(_REQUIRED)}.")
    return logs


def _curve(task: str, level: str, algorithm: str, seeds: list[dict[int, float]]) -> Curve:
    # Outside the shared range the mean would jump whenever a seed drops out.
    start, end = max(map(min, seeds)), min(map(max, seeds))
    if start > end:
        raise InputError(f"The seeds of {algorithm} on {task} share no range of frames.")
    frames = np.unique([frame for seed in seeds for frame in seed if start <= frame <= end])
    frames = frames[
        np.linspace(0, len(frames) - 1, min(len(frames), _MOST_POINTS)).round().astype(int)
    ]
    values = [np.interp(frames, *np.array(sorted(seed.items())).T) for seed in seeds]
    samples = [statistics.independent_tasks([point]) for point in np.transpose(values)]
    means = [statistics.mean(sample) for sample in samples]
    possible = ranges.possible(task.partition("/")[0])
    intervals = [ranges.within(statistics.mean_interval(s), possible, s) for s in samples]
    return Curve(algorithm, task, level, len(seeds), frames, means, intervals)


def _draw(title: str, notes: list[str], curves: Sequence[Curve]) -> dict[str, bytes]:
    tasks = grouped(curves, lambda curve: curve.test)
    algorithms = sorted({curve.algorithm for curve in curves}, key=method_order)
    markers = dict(zip(algorithms, cycle("osD^vPX*<>"), strict=False))
    columns = min(len(tasks), _MOST_COLUMNS)
    rows = math.ceil(len(tasks) / columns)
    lines: dict[str, Line2D] = {}
    with style.page(title, notes, max(3.6 * columns, 5.5) + 1.5, 2.9 * rows) as figure:
        for place, (task, members) in enumerate(tasks.items(), start=1):
            axes = figure.add_subplot(rows, columns, place)
            for curve in members:
                colour = style.colour(curve.algorithm)
                [lines[curve.algorithm]] = axes.plot(
                    curve.frames,
                    curve.means,
                    color=colour,
                    marker=markers[curve.algorithm],
                    markersize=4,
                    path_effects=[withStroke(linewidth=2.3, foreground="#555555")],  # for yellow
                    markevery=max(1, len(curve.frames) // 8),
                )
                if curve.seeds > 1:
                    low, high = np.array(curve.intervals).T
                    axes.fill_between(curve.frames, low, high, color=colour, alpha=0.18, lw=0)
            axes.set(title=one_line(task), xlabel="training frames", ylabel="return")
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
            axes.grid()
        handles = [lines[algorithm] for algorithm in algorithms]
        legend = figure.legend(handles, ["-"] * len(handles), loc="outside right center")
        for text, algorithm in zip(legend.get_texts(), algorithms, strict=True):
            text.set_text(one_line(algorithm))  # given directly, a name like _x would be dropped
        return style.images(figure)
