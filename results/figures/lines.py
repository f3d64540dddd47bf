"""Draw panels with a line and a band for each method."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from matplotlib.artist import Artist
from matplotlib.patheffects import withStroke
from matplotlib.ticker import EngFormatter, MaxNLocator

from vigen.results.figures import style
from vigen.results.render.text import one_line
from vigen.results.scores.statistics import Interval

_MOST_COLUMNS = 3
_MARKERS = "osD^vPX*<>"
PUBLISHED_SUFFIX = " (published)"  # of a line's label


@dataclass(frozen=True)
class Line:
    label: str
    xs: Sequence[float]
    means: Sequence[float]
    intervals: Sequence[Interval | None]


@dataclass(frozen=True)
class LineChart:
    title: str
    notes: Sequence[str]
    panels: Mapping[str, Sequence[Line]]  # by title
    x_label: str
    y_label: str
    floors: Mapping[str, float] | None = None  # by panel title: the height of a dashed baseline


def draw_lines(chart: LineChart, look: style.FigureStyle) -> style.Drawing:
    """Draw the chart's panels in a grid, with one legend for all."""
    labels = list(dict.fromkeys(line.label for lines in chart.panels.values() for line in lines))
    colours = _colours(chart)
    markers = dict(zip(labels, cycle(_MARKERS), strict=False))
    columns = min(len(chart.panels), 2 if look.is_narrow else _MOST_COLUMNS)
    rows = math.ceil(len(chart.panels) / columns)
    width = max(3.6 * columns, 5.5) + 1.5
    height = rows * _panel_height(look, columns)
    handles: dict[str, Artist] = {}
    with style.page(chart.title, chart.notes, width, height, look) as figure:
        for place, (title, lines) in enumerate(chart.panels.items()):
            axes = figure.add_subplot(rows, columns, place + 1)
            for line in lines:
                colour = colours[line.label]
                [handles[line.label]] = axes.plot(
                    line.xs,
                    line.means,
                    color=colour,
                    linestyle="--" if line.label.endswith(PUBLISHED_SUFFIX) else "-",
                    marker=markers[line.label],
                    markersize=3 if look.in_paper else 4,
                    path_effects=[withStroke(linewidth=1.8, foreground="#555555")],  # for yellow
                    markevery=max(1, len(line.xs) // 8),
                )
                if all(line.intervals):
                    low, high = np.array(line.intervals).T
                    axes.fill_between(line.xs, low, high, color=colour, alpha=0.18, lw=0)
            if chart.floors and title in chart.floors:
                floor = chart.floors[title]
                handles["floor"] = axes.axhline(floor, color=style.INK, ls="--", lw=0.8)
            axes.set_title(one_line(title))
            # A paper has room for axis labels only along the grid's bottom and left edges.
            is_lowest = place + columns >= len(chart.panels)
            is_leftmost = place % columns == 0
            if is_lowest or not look.in_paper:
                axes.set_xlabel(chart.x_label)
            if is_leftmost or not look.in_paper:
                axes.set_ylabel(chart.y_label)
            axes.xaxis.set_major_locator(MaxNLocator(4 if look.in_paper else 6))
            if max(max(line.xs) for line in lines) >= 1000:
                axes.xaxis.set_major_formatter(EngFormatter(sep=""))
            axes.grid()
        order = [*labels, *(handles.keys() - labels)]
        style.add_legend(figure, [(handles[label], label) for label in order], look)
        return style.drawing(figure)


def _panel_height(look: style.FigureStyle, columns: int) -> float:
    """Return a panel's height in inches. In a paper it follows the width, within limits."""
    if not look.inches:
        return 2.9
    return min(max(0.62 * look.inches / columns, 1.35), 2.3)


def _colours(chart: LineChart) -> dict[str, str]:
    """Return each label's colour. A method's published and measured lines share one."""
    lines = [line for panel in chart.panels.values() for line in panel]
    methods = {line.label: line.label.removesuffix(PUBLISHED_SUFFIX) for line in lines}
    colours = style.colours(methods.values())
    return {label: colours[method] for label, method in methods.items()}
